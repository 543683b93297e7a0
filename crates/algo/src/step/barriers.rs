//! Hosts that wait for each other, as in gloo or at the end of a rollout, leave no task. Their cards' idle times end together.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;

use super::meetings::Meetings;
use super::{Class, Kind, NONE, Task, Track};

/// Hosts that a barrier lets go launch their next tasks within this time.
const TOGETHER_NS: i64 = 2_000_000;
/// A shorter wait cannot be told from that.
const LEAST_WAIT_NS: i64 = 2_400_000;
/// The last to come is idle too, while its host passes the barrier.
const LEAST_IDLE_NS: i64 = 20_000;
const SHARE_OF_RANKS: f64 = 0.9;
/// How far a rank is followed to its next meeting with another.
const TASKS_FOLLOWED: usize = 4096;

/// An idle time on the common clock, and the task that ended it.
type Idle = (Range<i64>, usize);

/// Adds a task for each rank's part in each barrier.
pub fn discover(tracks: &mut [Track]) {
    let meetings = Meetings::of(tracks);
    let mut components: BTreeMap<i64, Vec<(usize, Vec<Idle>)>> = BTreeMap::new();
    let idle_of = |(number, track): (usize, &Track)| {
        let idle = track.idle_times().filter(|(idle, _)| idle.end - idle.start >= LEAST_IDLE_NS);
        let idle = idle.filter(|idle| !is_waited_for(tracks, &meetings, number, idle));
        let shifted = idle.map(|(idle, task)| (idle.start + track.shift..idle.end + track.shift, task));
        (number, shifted.collect())
    };
    let idle: Vec<_> = tracks.par_iter().enumerate().filter(|(_, track)| track.has_kernels()).map(idle_of).collect();
    idle.into_iter().for_each(|rank| components.entry(tracks[rank.0].component).or_default().push(rank));
    let barriers: Vec<_> =
        components.values().filter(|ranks| ranks.len() > 1).flat_map(|ranks| among(ranks, tracks, &meetings)).collect();
    let mut added = vec![Vec::new(); tracks.len()];
    for (members, id) in barriers.iter().zip(meetings.len() as u32..) {
        let all_came = members.iter().map(|(_, (idle, _))| idle.start).max().unwrap_or(0);
        for (number, (idle, next)) in members {
            let (track, next) = (&tracks[*number], &tracks[*number].tasks[*next]);
            let task = Task::new(idle.start - track.shift, idle.end - track.shift, track.classes.len() as u32, NONE);
            added[*number].push(Task {
                own: (idle.end - all_came).max(0),
                step: next.step,
                meetings: [id, NONE, NONE, NONE],
                ..task
            });
        }
    }
    for (track, added) in tracks.iter_mut().zip(added).filter(|(_, added)| !added.is_empty()) {
        let (name, none) = ("barrier".to_owned(), String::new);
        track.classes.push(Class { kind: Kind::Barrier, name, detail: none(), dtypes: none(), is_cube: false });
        track.tasks.extend(added);
        track.tasks.sort_by_key(|task| task.start);
    }
}

/// The longer the wait, the less it is chance that idle times end at about the same time.
fn together(wait: i64) -> i64 {
    (wait / 4).min(TOGETHER_NS).max(wait / 20)
}

fn among(ranks: &[(usize, Vec<Idle>)], tracks: &[Track], meetings: &Meetings) -> Vec<Vec<(usize, Idle)>> {
    let long = ranks.iter().flat_map(|(_, idle)| idle).filter(|idle| length(idle) > LEAST_WAIT_NS);
    let mut ends: Vec<_> = long.map(|idle| (idle.0.end, together(length(idle)))).collect();
    ends.sort_unstable();
    let (mut candidates, mut tried_until) = (Vec::new(), i64::MIN);
    for (first, &(end, together)) in ends.iter().enumerate() {
        if end <= tried_until {
            continue;
        }
        let near = &ends[first..ends.partition_point(|&(other, _)| other <= end + together)];
        let end = near[near.len() / 2].0;
        tried_until = end + together;
        let member = |(number, idle): &(usize, Vec<Idle>)| {
            let around = idle[idle.partition_point(|(idle, _)| idle.end < end - together)..].iter();
            let longest = around.take_while(|(idle, _)| idle.end <= end + together).max_by_key(|idle| length(idle))?;
            Some((*number, longest.clone()))
        };
        let mut absent = 0;
        let may_miss = ((1.0 - SHARE_OF_RANKS) * ranks.len() as f64) as usize;
        let found = ranks.iter().map(member).take_while(|member| {
            absent += usize::from(member.is_none());
            absent <= may_miss
        });
        let members: Vec<_> = found.flatten().collect();
        candidates.extend((absent <= may_miss).then_some(members));
    }
    // From the last on, since a barrier that follows also shows whether the ranks were in step.
    let mut barriers: Vec<Vec<(usize, Idle)>> = Vec::new();
    for members in candidates.into_iter().rev() {
        if is_barrier(&members, barriers.last().map_or(&[], |next| next), tracks, meetings) {
            barriers.push(members);
        }
    }
    barriers
}

fn length((idle, _): &Idle) -> i64 {
    idle.end - idle.start
}

/// Had the idle ranks merely stalled, the busy one would go on to wait for them.
fn is_barrier(
    members: &[(usize, Idle)],
    next_barrier: &[(usize, Idle)],
    tracks: &[Track],
    meetings: &Meetings,
) -> bool {
    let (Some(last), Some(first)) =
        (members.iter().min_by_key(|(_, idle)| length(idle)), members.iter().max_by_key(|(_, idle)| length(idle)))
    else {
        return false;
    };
    let wait = length(&first.1) - length(&last.1);
    let idlers: Vec<_> =
        members.iter().filter(|(_, idle)| 2 * length(idle) > length(&first.1)).map(|(number, _)| *number).collect();
    let (mut waited, mut until) = (0, last.1.1);
    for task in tracks[last.0].tasks[until..].iter().take(TASKS_FOLLOWED) {
        (waited, until) = (waited + task.wait(), until + 1);
        if task
            .meetings()
            .flat_map(|meeting| meetings.members(meeting))
            .any(|member| idlers.binary_search(&(member.0 as usize)).is_ok())
        {
            break;
        }
    }
    let at_barrier = next_barrier.iter().find(|(number, (_, next))| *number == last.0 && *next < until);
    let waited = waited + at_barrier.map_or(0, |(_, idle)| length(idle));
    wait > LEAST_WAIT_NS && first.1.0.start + LEAST_WAIT_NS < last.1.0.start && 4 * waited < wait
}

/// Its host stalled, and no barrier held it, if a partner in its next meeting had long been waiting.
fn is_waited_for(tracks: &[Track], meetings: &Meetings, number: usize, (idle, next): &Idle) -> bool {
    let mut following = tracks[number].tasks[*next..].iter().take(TASKS_FOLLOWED);
    let is_long = idle.end - idle.start > LEAST_WAIT_NS;
    let Some(task) = is_long.then(|| following.find(|task| task.meetings[0] != NONE)).flatten() else { return false };
    let mut waits = task
        .meetings()
        .flat_map(|meeting| meetings.members(meeting))
        .map(|&(track, task)| tracks[track as usize].tasks[task as usize].wait());
    waits.any(|wait| 2 * wait > idle.end - idle.start)
}
