//! What each fix changes in a rank's tasks.

use std::sync::Arc;

use foldhash::HashMap;

use super::edges::QUEUED_NS;
use super::meetings::Meetings;
use super::outline::Outline;
use super::usual::{Rounds, Usual};
use super::{Class, Kind, Phase, Route, Task, Timing, Track, transfers};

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

impl Change {
    /// It changes some kernels or gaps of its rank, whatever other fixes are made.
    pub(super) fn is_local(&self) -> bool {
        !matches!(self, Change::TransferLess { .. } | Change::Even(_))
    }

    pub(super) fn imitates_peers(&self) -> bool {
        matches!(self, Change::WorkLikePeers(_) | Change::HostLikePeers(_))
    }
}

/// The tasks of the rounds that `fix` is about.
fn tasks_of<'a>(fix: &Fix, rounds: &'a Rounds) -> impl Iterator<Item = (&'a (i64, Phase), &'a Vec<usize>)> + use<'a> {
    fix.round.map_or(rounds.range(..), |only| rounds.range((only, Phase::Train)..=(only, Phase::Idle)))
}

/// Makes one of the track's fixes. `usual` is what it imitates, if it does.
pub fn make(fix: &Fix, track: &Track, rounds: &Rounds, usual: &Usual, own: &mut [Timing]) {
    for (&round, tasks) in tasks_of(fix, rounds) {
        let kernels = || tasks.iter().copied().filter(|&index| track.kind(&track.tasks[index]) == Kind::Kernel);
        match &fix.change {
            Change::WorkLikePeers(ns) | Change::HostLikePeers(ns) if !track.has_kernels() => {
                shorten_gaps(own, tasks, *ns)
            }
            Change::Scale(share) if !track.has_kernels() => {
                tasks.iter().for_each(|&index| own[index].delay = scaled(own[index].delay, *share))
            }
            Change::Scale(share) => kernels().for_each(|index| own[index].own = scaled(own[index].own, *share)),
            Change::WorkLikePeers(_) | Change::HostLikePeers(_) | Change::Even(_) => {
                usual.imitate(track, round, tasks, own, &fix.change)
            }
            Change::HostLess(ns) => cut_longest_gaps(own, tasks, *ns),
            Change::Faster { op_type, shapes, share } => {
                let is_meant = |class: &Arc<Class>| {
                    class.name == *op_type && shapes.as_ref().is_none_or(|shapes| class.detail == *shapes)
                };
                let meant: Vec<_> = track.classes.iter().map(is_meant).collect();
                kernels()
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
            // It reaches all members of a meeting, so `change_transfers` makes it in the routes.
            Change::TransferLess { .. } => return,
        }
    }
}

/// All the time that `timings` take out of gaps, and out of the tasks that are no parts.
pub fn removed(track: &Track, recorded: &[Timing], timings: &[Timing]) -> i64 {
    let less = |((old, new), task): ((&Timing, &Timing), &Task)| {
        let behind_calls =
            || task.start - task.after().map(|earlier| track.tasks[earlier].end).min().unwrap_or(task.start);
        (old.delay - new.delay).max(0)
            + if track.is_part(task) { 0 } else { (old.own - new.own).max(0) }
            + if new.keeps_lead { 0 } else { task.lead }
            + if new.needs_call { 0 } else { behind_calls() }
    };
    recorded.iter().zip(timings).zip(&track.tasks).map(less).sum()
}

/// `fixes` come with the numbers of their tracks.
pub fn change_transfers<'a>(
    tracks: &[Outline],
    meetings: &Meetings,
    fixes: impl Iterator<Item = (usize, &'a Fix)>,
    routes: &mut [Route],
) {
    let (mut traffic_slack, mut cuts) = (None, HashMap::default());
    for (number, fix) in fixes {
        let track = &tracks[number];
        match &fix.change {
            Change::Even(slack) => traffic_slack = Some(*slack),
            Change::TransferLess { group, kind, ns } => {
                let is_meant =
                    |class: &Arc<Class>| class.kind.is_call() && (&class.detail, &class.name) == (group, kind);
                let meant: Vec<_> = track.classes.iter().map(is_meant).collect();
                let calls = track.tasks.iter().enumerate().filter(|(_, part)| {
                    meant[part.class as usize] && fix.round.is_none_or(|step| step == i64::from(part.step))
                });
                let calls: Vec<_> = calls.map(|(index, _)| index).collect();
                transfers::shorten(tracks, (number, &calls), *ns, &mut cuts);
            }
            _ => {}
        }
    }
    let mut less_in = transfers::shares(tracks, meetings, &cuts);
    if let Some(slack) = traffic_slack {
        transfers::even_out(tracks, meetings, slack, &mut less_in);
    }
    for ((number, index), share) in less_in {
        let own = &mut routes[number as usize].owns[index as usize];
        *own = scaled(*own, 1.0 - share);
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
