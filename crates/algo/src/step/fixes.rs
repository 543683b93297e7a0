//! What each fix would change in the tasks, and what the replay then saves.

use std::cell::LazyCell;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::edges::QUEUED_NS;
use super::usual::{Usual, rounds};
use super::{Kind, Phase, Replay, Task, Timing, Track};

/// The times of one kernel on ranks with equal work differ by less than this.
pub const UNEVEN_SHARE: f64 = 0.05;

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    /// Its kernels take this share of their time.
    Scale(f64),
    /// Its kernels take as long as those of its peers. Without kernels, this many nanoseconds go from between its calls.
    WorkLikePeers(f64),
    /// Its host keeps it waiting as long as those of its peers do; likewise.
    HostLikePeers(f64),
    /// This many nanoseconds of waiting for the host go, the longest waits first.
    HostLess(f64),
    /// Each kernel, and each call's traffic, is within this share of the mean of its stage's.
    Even(f64),
    /// The calls of one group and kind take this many nanoseconds less together.
    TransferLess { group: String, kind: String, ns: f64 },
    /// The kernels of one op type, and at these shapes if they are given, take this share of their time.
    Faster { op_type: String, shapes: Option<String>, share: f64 },
    /// Its host launches in time, but for pauses longer than this many nanoseconds.
    LaunchAhead(f64),
    /// No call waits for a rank that was not captured.
    NoOutsideWait,
}

/// One change to one rank.
#[derive(Debug, Clone)]
pub struct Fix {
    pub name: String,
    /// Faults hide each other, so a fix is priced with the others of its level, and all of lower levels, already made.
    /// With no level, it is priced alone.
    pub level: Option<i64>,
    pub rank: i64,
    /// A round, or for a transfer a step. All, if `None`.
    pub round: Option<i64>,
    pub change: Change,
}

#[derive(Debug, Clone)]
pub struct Price {
    pub fix: String,
    pub saved: i64,
    /// With no other fix made.
    pub saved_alone: i64,
    /// All the time that it takes out of tasks and gaps.
    pub removed: i64,
}

/// Each fix's price, and the error of the replay with nothing changed.
pub fn price(tracks: &[Track], fixes: &[Fix]) -> (Vec<Price>, f64) {
    let (replay, levels) =
        (Replay::new(tracks), fixes.iter().map(|fix| (fix.name.as_str(), fix.level)).collect::<BTreeMap<_, _>>());
    let made = |name: &str, with_it: bool| {
        levels
            .iter()
            .filter(|(other, level)| if **other == name { with_it } else { level.is_some() && **level <= levels[name] })
            .map(|(name, _)| *name)
            .collect()
    };
    let mut sets: BTreeSet<BTreeSet<&str>> =
        levels.keys().flat_map(|&name| [made(name, true), made(name, false), [name].into()]).collect();
    sets.insert(BTreeSet::new());
    let unhealthy: HashSet<_> = fixes
        .iter()
        .filter(|fix| matches!(fix.change, Change::WorkLikePeers(_) | Change::HostLikePeers(_)))
        .map(|fix| (fix.rank, fix.round))
        .collect();
    let healthy = (!unhealthy.is_empty()).then(|| {
        let paces: Vec<_> = fixes.iter().filter(|fix| matches!(fix.change, Change::Scale(_))).collect();
        let is_healthy = |rank, round| !unhealthy.contains(&(rank, Some(round))) && !unhealthy.contains(&(rank, None));
        Usual::of(tracks, &changed(tracks, &paces, None), is_healthy)
    });
    let run = |names: &BTreeSet<&str>| {
        let chosen: Vec<_> = fixes.iter().filter(|fix| names.contains(fix.name.as_str())).collect();
        let mut timings = changed(tracks, &chosen, healthy.as_ref());
        change_transfers(tracks, &replay, &chosen, &mut timings);
        (replay.ends(&timings), if names.len() == 1 { removed(tracks, &timings) } else { 0 })
    };
    let outcomes: BTreeMap<_, _> = sets.par_iter().map(|names| (names.clone(), run(names))).collect();
    let unchanged = &outcomes[&BTreeSet::new()].0;
    let price = |&name: &&str| {
        let ((with, _), (without, _), (alone, removed)) =
            (&outcomes[&made(name, true)], &outcomes[&made(name, false)], &outcomes[&[name].into()]);
        let saved_alone = replay.gain(unchanged, alone);
        debug_assert!(saved_alone <= *removed, "{name} saves {saved_alone} ns, and removes only {removed}");
        Price { fix: name.to_owned(), saved: replay.gain(without, with).min(*removed), saved_alone, removed: *removed }
    };
    (levels.keys().map(price).collect(), replay.error(unchanged))
}

fn removed(tracks: &[Track], timings: &[Option<Vec<Timing>>]) -> i64 {
    let of_track = |(track, timings): (&Track, &Option<Vec<Timing>>)| {
        let pairs =
            timings.iter().flat_map(|timings| Timing::as_recorded(track).into_iter().zip(timings).zip(&track.tasks));
        let lead = |new: &Timing, task: &Task| {
            let behind_calls =
                task.start - task.after().map(|earlier| track.tasks[earlier].end).min().unwrap_or(task.start);
            i64::from(!new.keeps_lead) * task.lead + i64::from(!new.needs_call) * behind_calls
        };
        pairs
            .map(|((old, new), task)| (old.delay - new.delay).max(0) + (old.own - new.own).max(0) + lead(new, task))
            .sum::<i64>()
    };
    tracks.iter().zip(timings).map(of_track).sum()
}

/// Each fix of a rank that was captured, with its track's number, in the order in which they are made.
fn placed<'a>(tracks: &[Track], fixes: &[&'a Fix]) -> Vec<(usize, &'a Fix)> {
    let placed =
        fixes.iter().filter_map(|fix| Some((tracks.binary_search_by_key(&fix.rank, |track| track.rank).ok()?, *fix)));
    let mut placed: Vec<_> = placed.collect();
    // Work is evened out once each card has its true pace and load.
    placed.sort_by_key(|(number, fix)| {
        (matches!(fix.change, Change::Even(_)), *number, !matches!(fix.change, Change::Scale(_)))
    });
    placed
}

/// The timings of the tracks whose kernels or gaps change.
fn changed(tracks: &[Track], fixes: &[&Fix], healthy: Option<&Usual>) -> Vec<Option<Vec<Timing>>> {
    let (mut timings, mut everyone) = (vec![None; tracks.len()], None);
    let mut placed = placed(tracks, fixes);
    placed.retain(|(_, fix)| !matches!(fix.change, Change::TransferLess { .. }));
    for same_rank in placed.chunk_by(|a, b| a.0 == b.0) {
        let (number, track) = (same_rank[0].0, &tracks[same_rank[0].0]);
        let rounds = rounds(track);
        for (_, fix) in same_rank {
            if let Change::Even(_) = fix.change {
                everyone.get_or_insert_with(|| Usual::of(tracks, &timings, |_, _| true));
            }
            let own = timings[number].get_or_insert_with(|| Timing::as_recorded(track));
            for (&round, tasks) in
                fix.round.map_or(rounds.range(..), |only| rounds.range((only, Phase::Train)..=(only, Phase::Idle)))
            {
                let of_kind =
                    |kind| tasks.iter().copied().filter(move |&index| track.kind(&track.tasks[index]) == kind);
                match &fix.change {
                    Change::WorkLikePeers(ns) | Change::HostLikePeers(ns) if !track.has_kernels() => {
                        shorten_gaps(own, tasks, *ns)
                    }
                    Change::Scale(share) if !track.has_kernels() => {
                        tasks.iter().for_each(|&index| own[index].delay = scaled(own[index].delay, *share))
                    }
                    Change::Scale(share) => {
                        of_kind(Kind::Kernel).for_each(|index| own[index].own = scaled(own[index].own, *share))
                    }
                    Change::WorkLikePeers(_) | Change::HostLikePeers(_) => {
                        healthy.iter().for_each(|usual| usual.imitate(track, round, tasks, own, &fix.change))
                    }
                    Change::Even(_) => {
                        everyone.iter().for_each(|usual| usual.imitate(track, round, tasks, own, &fix.change))
                    }
                    Change::HostLess(ns) => cut_longest_gaps(own, tasks, *ns),
                    Change::Faster { op_type, shapes, share } => {
                        let is_meant = |class: &super::Class| {
                            class.name == *op_type && shapes.as_ref().is_none_or(|shapes| class.detail == *shapes)
                        };
                        let meant: Vec<_> = track.classes.iter().map(is_meant).collect();
                        of_kind(Kind::Kernel)
                            .filter(|&index| meant[track.tasks[index].class as usize])
                            .for_each(|index| own[index].own = scaled(own[index].own, *share))
                    }
                    Change::LaunchAhead(ns) => {
                        for &index in tasks {
                            let delay = own[index].delay;
                            let delay = if (QUEUED_NS..*ns as i64).contains(&delay) { 0 } else { delay };
                            own[index] = Timing { delay, keeps_lead: false, ..own[index] };
                        }
                    }
                    Change::NoOutsideWait => {
                        tasks.iter().for_each(|&index| own[index].own -= track.tasks[index].outside.min(own[index].own))
                    }
                    Change::TransferLess { .. } => {}
                }
            }
        }
    }
    timings
}

fn change_transfers(tracks: &[Track], replay: &Replay, fixes: &[&Fix], timings: &mut [Option<Vec<Timing>>]) {
    let (mut traffic_slack, mut cuts) = (None, HashMap::default());
    for same_rank in placed(tracks, fixes).chunk_by(|a, b| a.0 == b.0) {
        let (number, track) = (same_rank[0].0, &tracks[same_rank[0].0]);
        let all_calls = LazyCell::new(|| {
            let calls = track.tasks.iter().enumerate().filter(|(_, task)| track.kind(task).is_call());
            calls.map(|(index, task)| (index, task.class as usize, task.step.map_or(-1, i64::from))).collect::<Vec<_>>()
        });
        for (_, fix) in same_rank {
            match &fix.change {
                Change::Even(slack) => traffic_slack = Some(*slack),
                Change::TransferLess { group, kind, ns } => {
                    let meant: Vec<_> =
                        track.classes.iter().map(|class| (&class.detail, &class.name) == (group, kind)).collect();
                    let calls = all_calls
                        .iter()
                        .filter(|(_, class, step)| meant[*class] && fix.round.is_none_or(|own| own == *step));
                    let calls: Vec<_> = calls.map(|&(index, ..)| index).collect();
                    super::transfers::shorten(tracks, (number, &calls), *ns, &mut cuts);
                }
                _ => {}
            }
        }
    }
    let mut less_in = super::transfers::shares(tracks, &replay.meetings, &cuts);
    if let Some(slack) = traffic_slack {
        super::transfers::even_out(tracks, &replay.meetings, slack, &mut less_in);
    }
    for ((number, index), share) in less_in {
        let timing = &mut timings[number as usize].get_or_insert_with(|| Timing::as_recorded(&tracks[number as usize]))
            [index as usize];
        timing.own = scaled(timing.own, 1.0 - share);
    }
}

pub fn scaled(time: i64, share: f64) -> i64 {
    (time as f64 * share) as i64
}

fn shorten_gaps(timings: &mut [Timing], tasks: &[usize], ns: f64) {
    let share = 1.0 - (ns / tasks.iter().map(|&index| timings[index].delay.max(0)).sum::<i64>().max(1) as f64).min(1.0);
    tasks.iter().for_each(|&index| timings[index].delay = scaled(timings[index].delay, share));
}

fn cut_longest_gaps(timings: &mut [Timing], tasks: &[usize], ns: f64) {
    let level = level_that_takes(ns, tasks.iter().map(|&index| timings[index].delay.max(0)).collect());
    for &index in tasks {
        timings[index] = Timing { delay: timings[index].delay.min(level), keeps_lead: false, ..timings[index] };
    }
}

/// The one level that takes `ns` out of the times that are lowered to it.
pub fn level_that_takes(ns: f64, mut times: Vec<i64>) -> i64 {
    times.sort_unstable_by(|a, b| b.cmp(a));
    let mut sum = 0;
    let mut levels = times.iter().enumerate().map(|(index, time)| {
        sum += time;
        ((sum - ns as i64) / (index as i64 + 1), times.get(index + 1).copied().unwrap_or(0))
    });
    levels.find(|(level, next)| level >= next).map_or(0, |(level, _)| level)
}
