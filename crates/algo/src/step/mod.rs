//! One model of where a step's time goes: iterations, meetings, a budget that adds up, pace, and a replay.
//!
//! Each rank is reduced to the pieces of a [`Track`] where its files are read. [`link`] relates the tracks to each other.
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
mod job;
mod losses;
mod meetings;
mod outline;
mod pace;
mod packed;
mod pieces;
mod prices;
mod replay;
mod rounds;
mod route;
mod shapes;
mod spans;
mod summary;
mod track;
mod transfers;
mod usual;

use std::io;
use std::sync::Arc;

pub use claims::claim_time;
pub use critical::{Stretch, critical_path};
pub use fixes::{Change, Fix};
pub use job::{Linked, link};
pub use outline::SharedClasses;
pub use pieces::{PieceBuilder, Recorded, join};
pub use prices::{Price, price};
pub use replay::Replay;
pub use route::{Route, Timing};
pub use summary::{Attended, Share, Work, attended, gaps, shares, work};
pub use track::{Budget, Class, Iteration, Kind, Member, NONE, Phase, Task, Track};

use crate::chain::Matched;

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

/// Linked tracks of calls alone, from each rank's calls in order of start.
pub fn chains(ranks: &[&[Matched]]) -> io::Result<Vec<Track>> {
    let none = String::new;
    let class =
        Arc::new(Class { kind: Kind::Collective, name: none(), detail: none(), dtypes: none(), is_cube: false });
    let track = |number: usize| {
        let (calls, Matched { rank, start: origin, .. }) = (ranks[number], ranks[number][0]);
        let task = |&Matched { match_id, start, end, .. }: &Matched| Task {
            meetings: [match_id as u32, NONE, NONE, NONE],
            ..Task::new(start.saturating_sub(origin), end.saturating_sub(origin), 0, 0)
        };
        Ok(Track { rank, ..Track::new(origin, vec![class.clone()], calls.iter().map(task).collect()) })
    };
    let never = &|_: &str| false;
    let linked = link(ranks.len(), track, &Priors { meets: never, is_ragged: never, trains: never, decode_tokens: 0 })?;
    (0..ranks.len()).map(|number| linked.track(number)).collect()
}

/// The middle value; of two, the upper.
fn median<T: Copy + PartialOrd>(mut values: Vec<T>) -> Option<T> {
    let middle = values.len() / 2;
    let order = |a: &T, b: &T| a.partial_cmp(b).unwrap_or(std::cmp::Ordering::Equal);
    (!values.is_empty()).then(|| *values.select_nth_unstable_by(middle, order).1)
}
