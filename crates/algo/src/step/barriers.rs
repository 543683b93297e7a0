//! Hosts that wait for each other, as in gloo or at the end of a rollout, leave no task. Their cards' idle times end together.

use std::collections::BTreeMap;
use std::io;
use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use rayon::prelude::*;

use super::job::Open;
use super::meetings::{Meetings, Place};
use super::outline::{Outline, Part};
use super::{Class, Kind, Member, NONE, Task, Track};

/// Hosts that a barrier lets go launch their next tasks within this time.
const TOGETHER_NS: i64 = 2_000_000;
/// A shorter wait cannot be told from that.
const LEAST_WAIT_NS: i64 = 2_400_000;
/// The last to come is idle too, while its host passes the barrier.
const LEAST_IDLE_NS: i64 = 20_000;
const SHARE_OF_RANKS: f64 = 0.9;
/// How far a rank is followed to its next meeting with another.
const TASKS_FOLLOWED: u32 = 4096;
/// So many ranks are opened before the barriers that too many of them lack are given up.
const RANKS_AT_ONCE: usize = 64;

#[derive(Clone, Copy)]
pub struct Idle {
    start: i64,
    end: i64,
    /// The task that ended it, and that task's step.
    next: u32,
    step: Option<i32>,
}

/// A track's number, and its idle time on the common clock.
type Waiting = (usize, Idle);

impl Idle {
    fn length(&self) -> i64 {
        self.end - self.start
    }
}

fn idle_times(track: &Track, least: i64) -> impl Iterator<Item = Idle> {
    let long = track.idle_times().filter(move |(idle, _)| idle.end - idle.start >= least);
    long.map(|(Range { start, end }, next)| Idle { start, end, next: next as u32, step: track.tasks[next].step })
}

/// Those that may be a wait at a barrier.
pub fn long_idle_times(track: &Track) -> Vec<Idle> {
    idle_times(track, LEAST_WAIT_NS + 1).collect()
}

/// Adds each rank's part in each barrier.
pub fn discover(tracks: &mut [Outline], long_idle: Vec<Vec<Idle>>, open: &Open) -> io::Result<()> {
    let meetings = Meetings::of(tracks);
    let mut components: BTreeMap<i64, Vec<usize>> = BTreeMap::new();
    for (number, track) in tracks.iter().enumerate().filter(|(_, track)| track.has_kernels()) {
        components.entry(track.component).or_default().push(number);
    }
    let components: Vec<_> = components.into_values().filter(|ranks| ranks.len() > 1).collect();
    let search = Search { tracks, meetings: &meetings, open };
    let barriers =
        components.par_iter().map(|ranks| search.among(ranks, &long_idle)).collect::<io::Result<Vec<_>>>()?;
    let none = String::new;
    let class = Class { kind: Kind::Barrier, name: "barrier".into(), detail: none(), dtypes: none(), is_cube: false };
    let class = Arc::new(class);
    let mut counts = vec![0; tracks.len()];
    barriers.iter().flatten().flatten().for_each(|(number, _)| counts[*number] += 1);
    tracks.iter_mut().zip(counts).for_each(|(track, count)| track.tasks.reserve_exact(count));
    for (members, id) in barriers.iter().flatten().zip(meetings.len() as u32..) {
        let all_came = members.iter().map(|(_, idle)| idle.start).max().unwrap_or(0);
        for (number, idle) in members {
            let track = &mut tracks[*number];
            if track.classes.last() != Some(&class) {
                track.classes.push(class.clone());
            }
            let task =
                Task::new(idle.start - track.shift, idle.end - track.shift, track.classes.len() as u32 - 1, NONE);
            let (own, meetings) = ((idle.end - all_came).max(0), [id, NONE, NONE, NONE]);
            track.tasks.push(Part::of(NONE as usize, &Task { own, meetings, step: idle.step, ..task }));
        }
    }
    Ok(())
}

/// The longer the wait, the less it is chance that idle times end at about the same time.
fn together(wait: i64) -> i64 {
    (wait / 4).min(TOGETHER_NS).max(wait / 20)
}

/// The stretches in which a barrier may end, from the ends of long idle times and how close others must be to each.
fn windows(mut ends: Vec<(i64, i64)>) -> Vec<RangeInclusive<i64>> {
    ends.sort_unstable();
    let mut windows: Vec<RangeInclusive<i64>> = Vec::new();
    for (first, &(end, together)) in ends.iter().enumerate() {
        if windows.last().is_none_or(|tried| end > *tried.end()) {
            let near = &ends[first..ends.partition_point(|&(other, _)| other <= end + together)];
            let end = near[near.len() / 2].0;
            windows.push(end - together..=end + together);
        }
    }
    windows
}

struct Search<'a> {
    tracks: &'a [Outline],
    meetings: &'a Meetings,
    open: &'a Open<'a>,
}

impl Search<'_> {
    fn among(&self, ranks: &[usize], long_idle: &[Vec<Idle>]) -> io::Result<Vec<Vec<Waiting>>> {
        let long = ranks.iter().flat_map(|&number| self.unexplained(number, long_idle[number].iter().copied()));
        let windows = windows(long.map(|idle| (idle.end, together(idle.length()))).collect());
        let mut candidates: Vec<(_, Vec<Waiting>)> = windows.into_iter().map(|window| (window, Vec::new())).collect();
        let (may_miss, mut seen) = (((1.0 - SHARE_OF_RANKS) * ranks.len() as f64) as usize, 0);
        for some in ranks.chunks(RANKS_AT_ONCE) {
            if candidates.is_empty() {
                break;
            }
            let attended = |&number: &usize| {
                let track = (self.open)(number, &self.tracks[number])?;
                let idle: Vec<_> = self.unexplained(number, idle_times(&track, LEAST_IDLE_NS)).collect();
                let longest = |window: &RangeInclusive<i64>| {
                    let around = idle[idle.partition_point(|idle| idle.end < *window.start())..].iter();
                    around.take_while(|idle| window.contains(&idle.end)).max_by_key(|idle| idle.length())
                };
                let each = candidates.iter().enumerate();
                Ok(each.filter_map(|(nth, (window, _))| Some((nth, (number, *longest(window)?)))).collect())
            };
            let attended = some.par_iter().map(attended).collect::<io::Result<Vec<Vec<_>>>>()?;
            attended.into_iter().flatten().for_each(|(nth, member)| candidates[nth].1.push(member));
            seen += some.len();
            candidates.retain(|(_, members)| seen - members.len() <= may_miss);
        }
        // From the last on, since a barrier that follows also shows whether the ranks were in step.
        let mut barriers: Vec<Vec<Waiting>> = Vec::new();
        for (_, members) in candidates.into_iter().rev() {
            if self.is_barrier(&members, barriers.last().map_or(&[], |next| next)) {
                barriers.push(members);
            }
        }
        Ok(barriers)
    }

    /// Those that are no stall of the rank's own, on the common clock.
    fn unexplained(&self, number: usize, idle: impl Iterator<Item = Idle>) -> impl Iterator<Item = Idle> {
        let shift = self.tracks[number].shift;
        let idle = idle.filter(move |idle| idle.length() <= LEAST_WAIT_NS || !self.is_waited_for(number, idle));
        idle.map(move |idle| Idle { start: idle.start + shift, end: idle.end + shift, ..idle })
    }

    fn following(&self, number: usize, idle: &Idle) -> &[Part] {
        let parts = &self.tracks[number].tasks;
        let from = |task: u32| parts.partition_point(|part| part.task < task);
        &parts[from(idle.next)..from(idle.next.saturating_add(TASKS_FOLLOWED))]
    }

    fn partners(&self, part: &Part) -> impl Iterator<Item = Place> {
        part.meetings().flat_map(|meeting| self.meetings.members(meeting)).copied()
    }

    /// Had the idle ranks merely stalled, the busy one would go on to wait for them.
    fn is_barrier(&self, members: &[Waiting], next_barrier: &[Waiting]) -> bool {
        let length = |(_, idle): &&Waiting| idle.length();
        let (Some(&(busy, last)), Some((_, first))) =
            (members.iter().min_by_key(length), members.iter().max_by_key(length))
        else {
            return false;
        };
        let wait = first.length() - last.length();
        let idlers = members.iter().filter(|(_, idle)| 2 * idle.length() > first.length());
        let idlers: Vec<_> = idlers.map(|(number, _)| *number).collect();
        let (mut waited, mut until) = (0, last.next.saturating_add(TASKS_FOLLOWED));
        for part in self.following(busy, &last) {
            waited += part.wait();
            if self.partners(part).any(|member| idlers.binary_search(&(member.0 as usize)).is_ok()) {
                until = part.task + 1;
                break;
            }
        }
        let at_barrier = next_barrier.iter().find(|(number, idle)| *number == busy && idle.next < until);
        let waited = waited + at_barrier.map_or(0, |(_, idle)| idle.length());
        wait > LEAST_WAIT_NS && first.start + LEAST_WAIT_NS < last.start && 4 * waited < wait
    }

    /// Its host stalled, and no barrier held it, if a partner in its next meeting had long been waiting.
    fn is_waited_for(&self, number: usize, idle: &Idle) -> bool {
        let next = self.following(number, idle).iter().find(|part| part.meetings[0] != NONE);
        let wait = |(track, part): Place| self.tracks[track as usize].tasks[part as usize].wait();
        next.is_some_and(|part| self.partners(part).any(|partner| 2 * wait(partner) > idle.length()))
    }
}
