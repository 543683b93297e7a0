//! A rank's tasks come in any order, and from several readers. Each reader packs a piece, and the pieces make the track.

use std::collections::BTreeSet;
use std::io;
use std::sync::Arc;

use foldhash::HashMap;

use super::packed::{Packed, unpack};
use super::{Class, Kind, NONE, Task, Track};

/// Instants beyond this are damage, and sums of them would overflow.
const LATEST_NS: i64 = i64::MAX / 2;
/// No capture lasts this long, so a task that does is damage too.
const LONGEST_NS: i64 = 1 << 48;

const PIECE_MARK: &[u8] = b"ascq tasks\0";

/// One task as a table has it.
#[derive(Debug, Clone, Copy)]
pub struct Recorded<'a> {
    pub kind: Kind,
    pub name: &'a str,
    pub detail: &'a str,
    pub dtypes: &'a str,
    pub is_cube: bool,
    pub step: Option<i64>,
    pub start: i64,
    pub end: i64,
    pub launch: Option<i64>,
    pub stream: Option<i64>,
    pub meeting: Option<i64>,
    pub bytes: f64,
    pub outside: i64,
}

#[derive(Debug, Default)]
pub struct PieceBuilder {
    origin: i64,
    classes: Vec<Class>,
    tasks: Packed,
    /// Classes by the hash of their fields, so that looking one up builds no text.
    by_hash: HashMap<u64, Vec<u32>>,
    hasher: foldhash::fast::RandomState,
    /// For each class, the one that came after it last time. A model repeats itself, so that is mostly the next.
    followers: Vec<u32>,
    last_class: u32,
}

struct Piece {
    origin: i64,
    classes: Vec<Class>,
    tasks: Vec<Task>,
}

impl PieceBuilder {
    pub fn push(&mut self, recorded: Recorded) {
        let Recorded { start, end, .. } = recorded;
        if self.tasks.is_empty() {
            self.origin = start;
        }
        let origin = self.origin;
        if !(0..LATEST_NS).contains(&start)
            || !(0..LONGEST_NS).contains(&end.saturating_sub(start))
            || start.abs_diff(origin) > LONGEST_NS as u64
        {
            return;
        }
        let class = self.class(recorded.kind, recorded.name, recorded.detail, recorded.dtypes, recorded.is_cube);
        self.tasks.push(&Task {
            launch: recorded
                .launch
                .filter(|launch| launch.abs_diff(start) < LONGEST_NS as u64)
                .map(|launch| launch - origin),
            outside: recorded.outside.clamp(0, end - start),
            bytes: recorded.bytes as f32,
            step: recorded.step.and_then(|step| i32::try_from(step).ok()).filter(|&step| step >= 0),
            meetings: [recorded.meeting.and_then(|id| u32::try_from(id).ok()).unwrap_or(NONE), NONE, NONE, NONE],
            ..Task::new(start - origin, end - origin, class, recorded.stream.map_or(NONE, |stream| stream as u32))
        });
    }

    fn class(&mut self, kind: Kind, name: &str, detail: &str, dtypes: &str, is_cube: bool) -> u32 {
        let (fields, classes) = ((kind, name, detail, dtypes, is_cube), &mut self.classes);
        let is_it = |class: &Class| (class.kind, &*class.name, &*class.detail, &*class.dtypes, class.is_cube) == fields;
        let guess = self.followers.get(self.last_class as usize).copied();
        let class = guess.filter(|&guess| is_it(&classes[guess as usize])).unwrap_or_else(|| {
            let alike = self.by_hash.entry(std::hash::BuildHasher::hash_one(&self.hasher, fields)).or_default();
            alike.iter().copied().find(|&index| is_it(&classes[index as usize])).unwrap_or_else(|| {
                classes.push(Class { kind, name: name.into(), detail: detail.into(), dtypes: dtypes.into(), is_cube });
                self.followers.push(0);
                alike.push(classes.len() as u32 - 1);
                classes.len() as u32 - 1
            })
        });
        self.followers[std::mem::replace(&mut self.last_class, class) as usize] = class;
        class
    }

    /// `None` if it has no task.
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        (!self.tasks.is_empty()).then(|| self.tasks.after(PIECE_MARK, &(self.origin, &self.classes)))
    }
}

/// The same track whatever the order of the tasks was. A piece that lies far from the largest is damage.
pub fn join(pieces: &[impl AsRef<[u8]>]) -> io::Result<Track> {
    let piece = |bytes| unpack(PIECE_MARK, bytes).map(|((origin, classes), tasks)| Piece { origin, classes, tasks });
    let mut pieces = pieces.iter().map(AsRef::as_ref).map(piece).collect::<io::Result<Vec<_>>>()?;
    pieces.sort_by_key(|piece| piece.origin);
    let largest = pieces.iter().max_by_key(|piece| piece.tasks.len()).map_or(0, |piece| piece.origin);
    pieces.retain(|piece| piece.origin.abs_diff(largest) <= LONGEST_NS as u64);
    let classes: Vec<_> =
        pieces.iter().flat_map(|piece| &piece.classes).collect::<BTreeSet<_>>().into_iter().cloned().collect();
    let first = |piece: &Piece| Some(piece.origin + piece.tasks.iter().map(|task| task.start).min()?);
    let origin = pieces.iter().filter_map(first).min().unwrap_or(0);
    for piece in &mut pieces {
        let numbers: Vec<_> =
            piece.classes.iter().map(|own| classes.partition_point(|class| class < own) as u32).collect();
        let by = piece.origin - origin;
        for task in &mut piece.tasks {
            (task.start, task.end, task.launch) = (task.start + by, task.end + by, task.launch.map(|at| at + by));
            task.class = numbers[task.class as usize];
        }
    }
    // Tasks are large, so their places are sorted, and each moves once.
    let mut order: Vec<_> = pieces.iter().flat_map(|piece| &piece.tasks).collect();
    order.sort_by_key(|task| (task.start, task.end, task.class, task.stream));
    Ok(Track::new(origin, classes.into_iter().map(Arc::new).collect(), order.into_iter().copied().collect()))
}
