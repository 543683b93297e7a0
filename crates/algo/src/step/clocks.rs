//! Relates the ranks' clocks through their meetings.

use std::collections::BTreeMap;

use super::meetings::Meetings;
use super::outline::Outline;
use super::{Kind, median};

/// The meetings of two ranks that are looked at.
const SAMPLES: usize = 255;
/// Members end this closely together.
const TOGETHER_NS: i64 = 100_000;

/// Sets each track's `component` and `shift`.
pub fn relate(tracks: &mut [Outline]) {
    let mut differences: foldhash::HashMap<(u32, u32, bool), Vec<i64>> = Default::default();
    for members in Meetings::of(tracks).all() {
        let end = |(track, task): (u32, u32)| tracks[track as usize].tasks[task as usize].end;
        let first = &tracks[members[0].0 as usize];
        let is_sure = first.kind(&first.tasks[members[0].1 as usize]) != Kind::Exchange;
        for &other in &members[1..] {
            let known = differences.entry((members[0].0, other.0, is_sure)).or_default();
            if known.len() < SAMPLES {
                known.push(end(members[0]) - end(other));
            }
        }
    }
    // Each edge has how many meetings agree on it, so that the surest is followed first. Batches may be mismatched.
    let mut edges = vec![Vec::new(); tracks.len()];
    for ((first, other, is_sure), seen) in differences {
        let (shift, agreeing) = densest(seen);
        let agreeing = agreeing + usize::from(is_sure && agreeing > 1) * SAMPLES;
        edges[first as usize].push((agreeing, other as usize, shift));
        edges[other as usize].push((agreeing, first as usize, -shift));
    }
    let mut is_placed = vec![false; tracks.len()];
    for root in 0..tracks.len() {
        let mut open = BTreeMap::from([((usize::MAX, root), 0)]);
        while let Some(((_, track), shift)) = open.pop_last() {
            if !std::mem::replace(&mut is_placed[track], true) {
                (tracks[track].component, tracks[track].shift) = (tracks[root].rank, shift);
                open.extend(edges[track].iter().map(|&(agreeing, other, step)| ((agreeing, other), shift + step)));
            }
        }
    }
}

/// The middle of the largest cluster, and its size. Exchanges with two partners end together only some of the time.
fn densest(mut values: Vec<i64>) -> (i64, usize) {
    values.sort_unstable();
    let cluster = |first: usize| &values[first..values.partition_point(|&value| value <= values[first] + TOGETHER_NS)];
    let best = (0..values.len()).map(cluster).max_by_key(|cluster| cluster.len()).unwrap_or_default();
    (median(best.to_vec()).unwrap_or(0), best.len())
}
