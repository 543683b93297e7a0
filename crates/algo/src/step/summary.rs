//! A linked track as small tables.

use std::collections::BTreeMap;

use super::track::{Class, Phase, Task};
use super::{Kind, NONE, Track};

/// The runs of one op type at one shape in one round.
#[derive(Debug, Clone)]
pub struct Work<'a> {
    pub round: i64,
    pub name: &'a str,
    pub shapes: &'a str,
    pub runs: i64,
    pub ns: i64,
}

/// A fused kernel counts without its wait.
pub fn work(track: &Track) -> Vec<Work<'_>> {
    let mut totals: BTreeMap<(i64, u32), (i64, i64)> = BTreeMap::new();
    for task in track.tasks.iter().filter(|task| track.kind(task).is_kernel()) {
        if let Some(iteration) = track.iteration(task).filter(|iteration| !iteration.is_partial) {
            let total = totals.entry((iteration.round, task.class)).or_default();
            *total = (total.0 + 1, total.1 + task.own);
        }
    }
    let row = |((round, class), (runs, ns)): ((i64, u32), (i64, i64))| {
        let class = &track.classes[class as usize];
        Work { round, name: &class.name, shapes: &class.detail, runs, ns }
    };
    totals.into_iter().map(row).collect()
}

/// A rank's part in one meeting.
#[derive(Debug, Clone)]
pub struct Attended<'a> {
    pub meeting: u32,
    pub step: Option<i64>,
    /// The group of a call; else the op type of a fused kernel, or `barrier`.
    pub group: &'a str,
    /// On the rank's own clock.
    pub start: i64,
    pub end: i64,
    /// The time since its last meeting in which it computed, or waited for its host.
    pub own_work: i64,
}

pub fn attended(track: &Track) -> Vec<Attended<'_>> {
    let (mut attended, mut own_work) = (Vec::new(), track.preparing);
    for task in &track.tasks {
        let (class, iteration) = (track.class(task), track.iteration(task));
        let delay = track.delay(task).max(0);
        own_work +=
            delay - iteration.map(|iteration| iteration.no_work).filter(|&no_work| no_work <= delay).unwrap_or(0);
        if task.meetings[0] == NONE {
            own_work += if class.kind == Kind::Kernel { task.own } else { 0 };
            continue;
        }
        let group = if class.kind.is_call() { &class.detail } else { &class.name };
        let (step, start, end) =
            (iteration.and_then(|iteration| iteration.step), track.origin + task.start, track.origin + task.end);
        attended.push(Attended {
            meeting: task.meetings[0],
            step,
            group,
            start,
            end,
            own_work: std::mem::take(&mut own_work),
        });
    }
    attended
}

/// Each with its step. The time between requests is no gap.
pub fn gaps(track: &Track) -> impl Iterator<Item = (Option<i64>, std::ops::Range<i64>)> {
    let first = (!track.tasks.is_empty()).then_some((-track.preparing..0, 0));
    let has_whole = track.iterations.iter().any(|iteration| !iteration.is_partial);
    first.into_iter().chain(track.idle_times()).filter_map(move |(gap, next)| {
        let iteration = track.iteration(&track.tasks[next]).filter(|iteration| !(has_whole && iteration.is_partial))?;
        let gap = if next == 0 { gap } else { gap.start.max(iteration.start)..gap.end };
        (!gap.is_empty()).then_some((iteration.step, gap))
    })
}

/// One class of task in a rank's whole iterations of one phase.
#[derive(Debug, Clone)]
pub struct Share<'a> {
    pub phase: Phase,
    pub class: &'a Class,
    pub runs: i64,
    /// Without its waits for other ranks.
    pub own: i64,
    /// The part of `own` that the budget books for it. The rest ran beside a kernel, or beside a later task of its sort.
    pub exposed: i64,
}

pub fn shares(track: &Track) -> Vec<Share<'_>> {
    let has_whole = track.iterations.iter().any(|iteration| !iteration.is_partial);
    let counted = |task: &&Task| {
        track.kind(task) != Kind::Barrier
            && track.iteration(task).is_some_and(|iteration| !(has_whole && iteration.is_partial))
    };
    let span = |task: &Task| (1 + i64::from(track.kind(task).is_call()), task.end - task.own + task.outside, task.end);
    let spans: Vec<_> = track.tasks.iter().filter(counted).map(span).chain([(0, 0, i64::MAX)]).collect();
    let mut totals: BTreeMap<(Phase, u32), [i64; 3]> = BTreeMap::new();
    for (task, exposed) in track.tasks.iter().filter(counted).zip(super::claim_time(&spans)) {
        let total = totals.entry((track.iterations[task.iteration as usize].phase, task.class)).or_default();
        *total = [total[0] + 1, total[1] + task.own - task.outside, total[2] + exposed];
    }
    let share = |((phase, class), [runs, own, exposed]): ((Phase, u32), [i64; 3])| Share {
        phase,
        class: &track.classes[class as usize],
        runs,
        own,
        exposed,
    };
    totals.into_iter().map(share).collect()
}
