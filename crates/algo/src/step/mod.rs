//! One model of where a step's time goes: iterations, meetings, a budget that adds up, pace, and a replay.
//!
//! Each rank is reduced to a [`Track`] where its files are read. [`link`] relates the tracks to each other.
//! `docs/step-model.md` explains the model.

mod barriers;
mod budget;
mod claims;
mod clocks;
mod critical;
pub mod demand;
mod edges;
mod exchanges;
mod fixes;
mod fused;
mod iterations;
mod losses;
mod meetings;
mod pace;
mod packed;
mod pieces;
mod replay;
mod shapes;
mod summary;
mod track;
mod transfers;
mod usual;

pub use claims::claim_time;
pub use critical::{Stretch, critical_path};
pub use fixes::{Change, Fix, Price, price};
pub use pieces::{Piece, PieceBuilder, Recorded, join};
pub use replay::{Replay, Timing};
pub use summary::{Attended, Share, Work, attended, gaps, shares, work};
pub use track::{Budget, Class, Iteration, Kind, NONE, Phase, Task, Track};

/// What a name suggests, where the data cannot show it.
pub struct Priors<'a> {
    /// It waits for other ranks.
    pub meets: &'a (dyn Fn(&str) -> bool + Sync),
    /// Its shapes do not show how much work it does.
    pub is_ragged: &'a (dyn Fn(&str) -> bool + Sync),
    /// Only training runs it.
    pub trains: &'a (dyn Fn(&str) -> bool + Sync),
    /// An iteration of a server with more tokens than this holds a prompt.
    pub decode_tokens: u64,
}

/// Finds the meetings, iterations, dependencies, budgets and paces of a job. `tracks` are in the order of their ranks.
pub fn link(tracks: &mut [Track], priors: &Priors) {
    meetings::drop_lone(tracks);
    clocks::relate(tracks);
    if fused::discover(tracks, priors) {
        clocks::relate(tracks);
    }
    exchanges::pair_with_neighbours(tracks);
    meetings::settle(tracks);
    barriers::discover(tracks);
    iterations::find(tracks, priors);
    edges::infer(tracks);
    budget::fill(tracks);
    pace::measure(tracks, priors);
}

/// Linked tracks of calls alone, from each rank's match ids, starts and ends in order of start.
pub fn chains(ranks: impl Iterator<Item = (i64, Vec<(i64, i64, i64)>)>) -> Vec<Track> {
    let class = Class {
        kind: Kind::Collective,
        name: String::new(),
        detail: String::new(),
        dtypes: String::new(),
        is_cube: false,
    };
    let track = |(rank, calls): (i64, Vec<(i64, i64, i64)>)| {
        let origin = calls.first().map_or(0, |call| call.1);
        let task = |(id, start, end): (i64, i64, i64)| Task {
            meetings: [id as u32, NONE, NONE, NONE],
            ..Task::new(start.saturating_sub(origin), end.saturating_sub(origin), 0, 0)
        };
        Track {
            rank,
            origin,
            classes: vec![class.clone()],
            tasks: calls.into_iter().map(task).collect(),
            ..Track::default()
        }
    };
    let mut tracks: Vec<_> = ranks.map(track).collect();
    meetings::drop_lone(&mut tracks);
    clocks::relate(&mut tracks);
    meetings::settle(&mut tracks);
    edges::infer(&mut tracks);
    tracks
}

/// The middle value; of two, the upper.
fn median<T: Copy + PartialOrd>(mut values: Vec<T>) -> Option<T> {
    let middle = values.len() / 2;
    let order = |a: &T, b: &T| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal);
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, order).1)
}
