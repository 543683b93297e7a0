//! Gives each instant of an iteration one part.

use std::ops::Range;

use super::meetings::Meetings;
use super::outline::Outline;
use super::{Budget, Kind, Member, Task, Track};

/// Disjoint spans in order, with the time covered before each.
struct Cover(Vec<(Range<i64>, i64)>);

impl Cover {
    fn of(spans: impl Iterator<Item = Range<i64>>) -> Self {
        let mut spans: Vec<_> = spans.filter(|span| !span.is_empty()).collect();
        spans.sort_by_key(|span| span.start);
        let mut merged: Vec<(Range<i64>, i64)> = Vec::new();
        for span in spans {
            match merged.last_mut() {
                Some((last, _)) if span.start <= last.end => last.end = last.end.max(span.end),
                last => {
                    let before = last.map_or(0, |(last, before)| *before + last.end - last.start);
                    merged.push((span, before));
                }
            }
        }
        Cover(merged)
    }

    fn and(&self, more: Vec<Range<i64>>) -> Self {
        Self::of(self.0.iter().map(|(span, _)| span.clone()).chain(more))
    }

    fn within(&self, start: i64, end: i64) -> i64 {
        let until = |instant: i64| {
            let begun = &self.0[..self.0.partition_point(|(span, _)| span.start < instant)];
            begun.last().map_or(0, |(span, before)| before + span.end.min(instant) - span.start)
        };
        until(end) - until(start)
    }
}

/// A send or receive within a stage, as in ring attention, is no part of a pipeline's schedule.
fn crosses_stages(track: &Track, task: &Task, spans_stages: &[bool]) -> bool {
    match track.kind(task) {
        Kind::Transfer | Kind::Exchange if !task.meets() => true,
        Kind::Barrier => false,
        _ => task.meetings().any(|meeting| spans_stages[meeting]),
    }
}

/// For each meeting, whether it joins ranks of different stages.
pub fn spans_stages(tracks: &[Outline]) -> Vec<bool> {
    let meetings = Meetings::of(tracks);
    let stage = |member: &(u32, u32)| tracks[member.0 as usize].stage;
    (0..meetings.len())
        .map(|id| meetings.members(id).windows(2).any(|pair| stage(&pair[0]) != stage(&pair[1])))
        .collect()
}

/// From when it waits for no other rank.
fn at_work(task: &Task) -> Range<i64> {
    task.end - task.own + task.outside..task.end
}

pub fn mark_overlapped(track: &mut Track) {
    let transfers = Cover::of(track.tasks.iter().filter(|task| track.kind(task).is_call()).map(at_work));
    let mut ahead = &transfers.0[..];
    for task in &mut track.tasks {
        ahead = &ahead[ahead.iter().take_while(|(span, _)| span.end <= task.start).count()..];
        let touched = ahead.iter().take_while(|(span, _)| span.start < task.end);
        let beside: i64 = touched.map(|(span, _)| span.end.min(task.end) - span.start.max(task.start)).sum();
        task.is_overlapped = beside * 2 > task.length();
    }
}

/// Where streams overlap, compute wins, then transfer, then waiting for peers.
pub fn fill(track: &mut Track, spans_stages: &[bool]) {
    let [mut computing, mut moving, mut for_peers, mut for_stages] = [const { Vec::new() }; 4];
    for task in &track.tasks {
        let all_came = at_work(task).start;
        if all_came > task.start {
            let waits = if crosses_stages(track, task, spans_stages) { &mut for_stages } else { &mut for_peers };
            waits.push(task.start..all_came);
        }
        match track.kind(task) {
            Kind::Kernel | Kind::Fused => computing.push(all_came..task.end),
            Kind::Barrier => {}
            _ => moving.push(all_came..task.end),
        }
    }
    let computing = Cover::of(computing.into_iter());
    let working = computing.and(moving);
    let with_peers = working.and(for_peers);
    let busy = with_peers.and(for_stages);
    let late =
        track.tasks.iter().filter(|task| track.kind(task).is_kernel() && track.delay(task) > super::edges::QUEUED_NS);
    let late: Vec<_> = late.map(|task| task.start - track.delay(task)..task.start).collect();
    let (computing_or_late, busy_or_late) = (computing.and(late.clone()), busy.and(late));
    for iteration in &mut track.iterations {
        let [compute, working, with_peers, busy, compute_or_late, busy_or_late] =
            [&computing, &working, &with_peers, &busy, &computing_or_late, &busy_or_late]
                .map(|cover| cover.within(iteration.start, iteration.end));
        let host = iteration.end - iteration.start - busy;
        iteration.budget = Budget {
            compute,
            transfer: working - compute,
            peer_wait: with_peers - working,
            pipeline_wait: busy - with_peers,
            host,
            hidden_host: (compute_or_late - compute) - (busy_or_late - busy),
        };
    }
}
