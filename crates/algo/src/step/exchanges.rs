//! Batches of sends and receives that serve both neighbours at once, as in an interleaved pipeline or a ring.

use std::collections::{BTreeMap, BTreeSet};

use super::meetings::Meetings;
use super::outline::Outline;
use super::track::NO_MEETINGS;
use super::{Kind, Member, NONE};

/// A pair of calls that were each other's only partner ends this closely together.
const TOGETHER_NS: i64 = 250_000;
/// The ends of one transfer are this far apart however short it is.
const JITTER_NS: i64 = 20_000;
/// Where fewer of a group's batches have such a partner, they have several.
const SHARE_IN_PAIRS: f64 = 0.95;

/// Partners overlap for their transfer, which takes at least this share of a group's shortest batch.
const SHARE_OF_SHORT: f64 = 0.7;

/// A task's index, and its start and end on the common clock.
type Batch = (usize, i64, i64);

/// The matcher gives a batch one partner. Where that does not fit, each is paired with the batches of its neighbours instead.
pub fn pair_with_neighbours(tracks: &mut [Outline]) {
    let mut groups: BTreeMap<(i64, String), BTreeMap<usize, Vec<Batch>>> = BTreeMap::new();
    let exchanges = |track: &Outline| track.classes.iter().any(|class| class.kind == Kind::Exchange);
    for (number, track) in tracks.iter().enumerate().filter(|(_, track)| exchanges(track)) {
        for (index, task) in track.tasks.iter().enumerate().filter(|(_, task)| track.kind(task) == Kind::Exchange) {
            let group = groups.entry((track.component, track.class(task).detail.clone())).or_default();
            group.entry(number).or_default().push((index, task.start + track.shift, task.end + track.shift));
        }
    }
    if groups.is_empty() {
        return;
    }
    let meetings = Meetings::of(tracks);
    let mut next = meetings.len() as u32;
    for group in groups.values().filter(|group| group.len() > 1) {
        let shortest = group.values().flatten().map(|(_, start, end)| end - start).min().unwrap_or(0);
        let transfer = (SHARE_OF_SHORT * shortest as f64) as i64;
        let neighbours = neighbours(group, transfer);
        if neighbours.is_empty()
            || is_in_pairs(tracks, &meetings, group) && (group.len() == 2 || !are_equally_many(group))
        {
            continue;
        }
        for (&track, batches) in group {
            batches.iter().for_each(|&(index, ..)| tracks[track].tasks[index].meetings = NO_MEETINGS);
        }
        for pair in partners(group, &neighbours, transfer) {
            if pair.iter().all(|&(track, index)| tracks[track].tasks[index].meetings.contains(&NONE)) {
                for (track, index) in pair {
                    tracks[track].tasks[index]
                        .meetings
                        .iter_mut()
                        .filter(|meeting| **meeting == NONE)
                        .take(1)
                        .for_each(|free| *free = next);
                }
                next += 1;
            }
        }
    }
}

/// First each batch with the one that it ended with, or else waited for. Then, so that no fix runs through them, those that it did not have to wait for.
fn partners(
    group: &BTreeMap<usize, Vec<Batch>>,
    neighbours: &BTreeSet<(usize, usize)>,
    transfer: i64,
) -> Vec<[(usize, usize); 2]> {
    let in_order = |&(a, b): &(usize, usize)| {
        group[&a]
            .iter()
            .zip(&group[&b])
            .map(move |(first, second)| ([(a, first.0), (b, second.0)], first.2.min(second.2) > first.1.max(second.1)))
    };
    // In a ring, the nth batches of all members go together.
    if are_equally_many(group) && neighbours.iter().flat_map(in_order).all(|(_, overlap)| overlap) {
        return neighbours.iter().flat_map(in_order).map(|(pair, _)| pair).collect();
    }
    let with_tracks = |&(a, b): &(usize, usize)| {
        overlapping(&group[&a], &group[&b], transfer).into_iter().map(move |(first, second)| [(a, first), (b, second)])
    };
    let possible: Vec<_> = neighbours.iter().flat_map(with_tracks).collect();
    let ends_together =
        |[(_, a), (_, b)]: &[(usize, Batch); 2]| (a.2 - b.2).abs() <= TOGETHER_NS.min(transfer / 8).max(JITTER_NS);
    let explained: BTreeSet<_> =
        possible.iter().filter(|pair| ends_together(pair)).flatten().map(|(track, batch)| (*track, batch.0)).collect();
    let mut awaited: BTreeMap<(usize, usize), (i64, usize)> = BTreeMap::new();
    for (nth, &[a, b]) in possible.iter().enumerate() {
        for ((track, own), (_, other)) in [(a, b), (b, a)] {
            if other.1 > own.1 && other.2 >= own.2 && !explained.contains(&(track, own.0)) {
                awaited
                    .entry((track, own.0))
                    .and_modify(|latest| *latest = (other.1, nth).max(*latest))
                    .or_insert((other.1, nth));
            }
        }
    }
    let awaited: BTreeSet<_> = awaited
        .into_values()
        .map(|(_, nth)| nth)
        .chain((0..possible.len()).filter(|&nth| ends_together(&possible[nth])))
        .collect();
    let (mut served, mut pairs) = (BTreeSet::new(), Vec::new());
    for nth in awaited.iter().copied().chain((0..possible.len()).filter(|nth| !awaited.contains(nth))) {
        let [(a, first), (b, second)] = possible[nth];
        let ends = [(a, first.0, b), (b, second.0, a)];
        if awaited.contains(&nth) || ends.iter().all(|end| !served.contains(end)) {
            served.extend(ends);
            pairs.push([(a, first.0), (b, second.0)]);
        }
    }
    pairs
}

fn is_in_pairs(tracks: &[Outline], meetings: &Meetings, group: &BTreeMap<usize, Vec<Batch>>) -> bool {
    let end =
        |&(track, task): &(u32, u32)| tracks[track as usize].tasks[task as usize].end + tracks[track as usize].shift;
    let has_partner = |track: usize, &(index, _, own_end): &Batch| {
        let mut members =
            tracks[track].tasks[index].meetings().flat_map(|meeting| meetings.members(meeting)).peekable();
        members.peek().is_some() && members.all(|member| (end(member) - own_end).abs() <= TOGETHER_NS)
    };
    let paired = group.iter().flat_map(|(&track, batches)| batches.iter().map(move |batch| has_partner(track, batch)));
    paired.clone().filter(|&paired| paired).count() as f64 >= SHARE_IN_PAIRS * paired.count() as f64
}

/// As in a healthy ring, where any two would pass for a pair. The ends of a pipeline make fewer batches than its middle.
fn are_equally_many(group: &BTreeMap<usize, Vec<Batch>>) -> bool {
    group.values().map(Vec::len).collect::<BTreeSet<_>>().len() == 1
}

/// Members are neighbours in the order of their ranks. The last and the first are if many of their batches overlap too.
fn neighbours(group: &BTreeMap<usize, Vec<Batch>>, transfer: i64) -> BTreeSet<(usize, usize)> {
    let members: Vec<_> = group.keys().copied().collect();
    let around = members.iter().zip(members.iter().cycle().skip(1)).map(|(&a, &b)| (a.min(b), a.max(b)));
    let talk = |&(a, b): &(usize, usize)| {
        4 * overlapping(&group[&a], &group[&b], transfer).len() >= group[&a].len().min(group[&b].len())
    };
    around.filter(talk).collect()
}

/// The pairs of batches that ran side by side for long enough.
fn overlapping(first: &[Batch], second: &[Batch], transfer: i64) -> Vec<(Batch, Batch)> {
    let (mut pairs, mut first, mut second) = (Vec::new(), first.iter().peekable(), second.iter().peekable());
    while let (Some(&&a), Some(&&b)) = (first.peek(), second.peek()) {
        if a.2.min(b.2) - a.1.max(b.1) > transfer {
            pairs.push((a, b));
        }
        first.next_if(|_| a.2 <= b.2);
        second.next_if(|_| a.2 > b.2);
    }
    pairs
}
