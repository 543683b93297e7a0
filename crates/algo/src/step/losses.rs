//! Records that one rank lacks and its peers have: the start or the end of the capture, or a whole step.

use std::collections::{BTreeMap, BTreeSet};

use super::outline::Outline;
use super::rounds::Contents;
use super::{NONE, Phase, Track, median};

/// Ranks that lost nothing begin and end a round within this share of it.
const APART_SHARE: f64 = 0.01;

/// One rank's part in one round, on the common clock.
#[derive(Clone, Copy, Default)]
struct Extent {
    start: i64,
    end: i64,
    tasks: i64,
    calls: i64,
}

/// What the ranks that run together have between them.
pub struct Capture {
    rounds: BTreeSet<i64>,
    earliest: i64,
}

/// Marks the iterations that are partial beside those of the peers.
pub fn mark_partial(ranks: &mut [&mut Outline], contents: &[&Contents]) -> Capture {
    let extents: Vec<_> = ranks.iter().zip(contents).map(|(track, contents)| extents(track, &contents.calls)).collect();
    let mut peers: BTreeMap<_, Vec<Extent>> = BTreeMap::new();
    for (key, extent) in extents.iter().flatten() {
        peers.entry(*key).or_default().push(*extent);
    }
    let usual = |all: &Vec<Extent>| {
        let middle = |of: fn(&Extent) -> i64| median(all.iter().map(of).collect()).unwrap_or(0);
        Extent {
            start: -middle(|one| -one.start),
            end: middle(|one| one.end),
            tasks: middle(|one| one.tasks),
            calls: middle(|one| one.calls),
        }
    };
    let usual: BTreeMap<_, _> = peers.iter().map(|(key, all)| (*key, usual(all))).collect();
    let rounds: BTreeSet<_> =
        ranks.iter().flat_map(|track| &track.iterations).map(|iteration| iteration.round).collect();
    let earliest = ranks.iter().map(|track| track.shift).min().unwrap_or(0);
    for (track, extents) in ranks.iter_mut().zip(&extents) {
        let last = track.iterations.len() - 1;
        for edge in [0, last] {
            let key = (track.stage, track.iterations[edge].round, track.iterations[edge].phase);
            let (own, usual) = (extents[&key], usual[&key]);
            let apart = (APART_SHARE * (usual.end - usual.start) as f64) as i64;
            let began_late = edge == 0 && own.tasks < usual.tasks && own.start > usual.start + apart;
            let ended_early = edge == last && own.calls < usual.calls && own.end < usual.end - apart;
            let is_whole_round = track.iterations.iter().filter(|other| other.round == key.1).count() == 1;
            track.iterations[edge].is_partial |= is_whole_round && (began_late || ended_early);
        }
    }
    Capture { rounds, earliest }
}

fn extents(track: &Outline, calls: &[i64]) -> BTreeMap<(i64, i64, Phase), Extent> {
    let extent = |(iteration, &calls): (&super::Iteration, &i64)| {
        let (start, end) = (iteration.start + track.shift, iteration.end + track.shift);
        ((track.stage, iteration.round, iteration.phase), Extent { start, end, tasks: iteration.tasks, calls })
    };
    track.iterations.iter().zip(calls).map(extent).collect()
}

/// Marks the tasks that follow a loss.
/// In a replay the rank then comes early to its next meeting, where a fixed delay would hold all the others in place.
pub fn mark_resumptions(track: &mut Track, Capture { rounds, earliest }: &Capture) {
    let Some(last_meeting) = track.tasks.iter().rposition(|task| task.meetings[0] != NONE) else { return };
    let mut before: Option<u32> = None;
    for index in 0..=last_meeting {
        let number = track.tasks[index].iteration;
        let Some(iteration) = track.iterations.get(number as usize).filter(|_| before < Some(number)) else { continue };
        let since = before.map_or(i64::MIN, |before| track.iterations[before as usize].round + 1);
        let has_lost = since < iteration.round && rounds.range(since..iteration.round).next().is_some();
        if before.is_none() && (has_lost || iteration.is_partial) {
            (track.tasks[0].resumes, track.tasks[0].lead) = (true, track.shift - earliest);
        } else {
            track.tasks[index].resumes = has_lost;
        }
        before = Some(number);
    }
}
