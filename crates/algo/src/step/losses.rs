//! Records that one rank lacks and its peers have: the start or the end of the capture, or a whole step.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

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

/// Marks the iterations that are partial beside those of the peers, and the tasks that follow a loss.
pub fn mark(ranks: &mut [&mut Track]) {
    let extents: Vec<_> = ranks.par_iter().map(|track| extents(track)).collect();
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
    ranks.par_iter_mut().zip(&extents).for_each(|(track, extents)| {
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
        mark_resumptions(track, &rounds, earliest);
    });
}

fn extents(track: &Track) -> BTreeMap<(i64, i64, Phase), Extent> {
    let mut calls = vec![0; track.iterations.len()];
    for task in track.tasks.iter().filter(|task| task.iteration != NONE && track.kind(task).is_call()) {
        calls[task.iteration as usize] += 1;
    }
    let extent = |(iteration, calls): (&super::Iteration, i64)| {
        let (start, end) = (iteration.start + track.shift, iteration.end + track.shift);
        ((track.stage, iteration.round, iteration.phase), Extent { start, end, tasks: iteration.tasks, calls })
    };
    track.iterations.iter().zip(calls).map(extent).collect()
}

/// In a replay the rank then comes early to its next meeting, where a fixed delay would hold all the others in place.
fn mark_resumptions(track: &mut Track, rounds: &BTreeSet<i64>, earliest: i64) {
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
