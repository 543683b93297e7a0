//! When each of a rank's kernels ran, by op type, in a form that needs no decoding: a rank is compared with many others.

use std::collections::BTreeMap;
use std::ops::Range;

use ascq_base::shelf::{Shelf, Shelved};

use super::outline::Outline;
use super::{Kind, Track};

/// An op type with less of every rank's time hides no wait that matters.
const LEAST_SHARE: f64 = 0.005;

/// A start and an end on the rank's own clock.
pub type Run = [u8; 16];

pub fn span(run: &Run) -> (i64, i64) {
    let both = i128::from_le_bytes(*run);
    (both as i64, (both >> 64) as i64)
}

pub struct Spans {
    /// In the order of their names.
    types: Vec<OpType>,
    pub runs: Shelved,
}

struct OpType {
    class: u32,
    is_costly: bool,
    runs: Range<u32>,
}

impl Spans {
    pub fn of(track: &Track, shelf: &Shelf) -> Self {
        let mut by_name: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        for (number, class) in track.classes.iter().enumerate().filter(|(_, class)| class.kind == Kind::Kernel) {
            by_name.entry(&class.name).or_default().push(number);
        }
        let mut type_of = vec![usize::MAX; track.classes.len()];
        for (nth, classes) in by_name.values().enumerate() {
            classes.iter().for_each(|&class| type_of[class] = nth);
        }
        let mut runs: Vec<(i64, Vec<Run>)> = vec![Default::default(); by_name.len()];
        for task in &track.tasks {
            if let Some((time, runs)) = runs.get_mut(type_of[task.class as usize]) {
                let (start, end) = (track.origin + task.start, track.origin + task.end);
                runs.push((i128::from(end) << 64 | i128::from(start as u64)).to_le_bytes());
                *time += task.length();
            }
        }
        let (least, mut all) = (runs.iter().map(|(time, _)| time).sum::<i64>() as f64 * LEAST_SHARE, Vec::new());
        let op_type = |(classes, (time, runs)): (&Vec<usize>, (i64, Vec<Run>))| {
            let first = all.len() as u32;
            all.extend(runs);
            OpType { class: classes[0] as u32, is_costly: time as f64 >= least, runs: first..all.len() as u32 }
        };
        Spans { types: by_name.values().zip(runs).map(op_type).collect(), runs: shelf.put(all.as_flattened()) }
    }

    pub fn costly<'a>(&self, track: &'a Outline) -> impl Iterator<Item = &'a str> {
        self.types.iter().filter(|op| op.is_costly).map(|op| track.classes[op.class as usize].name.as_str())
    }

    /// `runs` are its own, as they were read back.
    pub fn of_type<'a>(&self, track: &Outline, name: &str, runs: &'a [u8]) -> &'a [Run] {
        let found = self.types.binary_search_by_key(&name, |op| &track.classes[op.class as usize].name);
        found.map_or(&[], |nth| {
            let Range { start, end } = self.types[nth].runs;
            &runs.as_chunks().0[start as usize..end as usize]
        })
    }
}
