//! Runs the ranks' routes again, in the order that their meetings demand.

use super::meetings::Meetings;
use super::outline::Outline;
use super::route::{Bound, Route};
use super::{Member, NONE};

pub struct Replay<'a> {
    tracks: &'a [Outline],
    pub(super) meetings: Meetings,
}

/// How far one replay has got.
struct Progress<'a> {
    tracks: &'a [Outline],
    routes: &'a [Route],
    /// Of each track's stops.
    starts: Vec<Vec<i64>>,
    /// For each meeting, how many have yet to come, and when the last of the others came.
    meetings: Vec<(u32, i64)>,
    /// Each meeting's first waiting track, and each track's next.
    first_waiting: Vec<u32>,
    next_waiting: Vec<u32>,
    may_go_on: Vec<usize>,
}

impl<'a> Replay<'a> {
    pub fn new(tracks: &'a [Outline]) -> Self {
        Replay { meetings: Meetings::of(tracks), tracks }
    }

    /// When each track ends, on the common clock.
    pub fn ends(&self, routes: &[Route]) -> Vec<i64> {
        let expected = |meeting| (self.meetings.members(meeting).len() as u32, i64::MIN);
        let mut progress = Progress {
            tracks: self.tracks,
            routes,
            starts: routes.iter().map(|route| Vec::with_capacity(route.stops.len())).collect(),
            meetings: (0..self.meetings.len()).map(expected).collect(),
            first_waiting: vec![NONE; self.meetings.len()],
            next_waiting: vec![NONE; routes.len()],
            may_go_on: (0..routes.len()).collect(),
        };
        loop {
            while let Some(number) = progress.may_go_on.pop() {
                progress.advance(number);
            }
            // Calls that were matched wrongly can wait for each other in a circle. The earliest then goes on without its partners.
            match progress.earliest_stuck().map(|number| progress.next_start(number)) {
                Some(Err(meeting)) => progress.release(meeting),
                _ => return progress.starts.iter().map(|starts| starts.last().copied().unwrap_or(0)).collect(),
            }
        }
    }

    /// Ranks that no meeting joins, such as replicas, run apart, and the part that gains most counts.
    pub fn gain(&self, before: &[i64], after: &[i64]) -> i64 {
        let mut parts: foldhash::HashMap<i64, (i64, i64)> = Default::default();
        for ((track, before), after) in self.tracks.iter().zip(before).zip(after) {
            let ends = parts.entry(track.component).or_insert((*before, *after));
            *ends = (ends.0.max(*before), ends.1.max(*after));
        }
        parts.values().map(|(before, after)| before - after).max().unwrap_or(0)
    }
}

impl Progress<'_> {
    fn advance(&mut self, number: usize) {
        let (track, route) = (&self.tracks[number], &self.routes[number]);
        while let Some(stop) = route.stops.get(self.starts[number].len()) {
            let start = match self.next_start(number) {
                Ok(start) => start,
                Err(meeting) => {
                    self.next_waiting[number] = std::mem::replace(&mut self.first_waiting[meeting], number as u32);
                    return;
                }
            };
            self.starts[number].push(start);
            for meeting in track.tasks.get(stop.part as usize).into_iter().flat_map(Member::meetings) {
                let (missing, all_came) = self.meetings[meeting];
                self.meetings[meeting] = (missing.saturating_sub(1), all_came.max(start));
                if missing == 1 {
                    self.release(meeting);
                }
            }
        }
    }

    /// Or else the meeting that it still waits for.
    fn next_start(&self, number: usize) -> Result<i64, usize> {
        let (route, starts) = (&self.routes[number], &self.starts[number]);
        let mut latest = None;
        for &Bound { event, ns } in route.bounds_of(starts.len()) {
            let mut instant = starts.get(event as usize / 2).copied().unwrap_or(0);
            if event != NONE && event % 2 == 1 {
                let part = route.stops[event as usize / 2].part as usize;
                for meeting in self.tracks[number].tasks[part].meetings() {
                    let (0, all_came) = self.meetings[meeting] else { return Err(meeting) };
                    instant = instant.max(all_came);
                }
                instant += route.owns[part];
            }
            latest = latest.max(Some(instant + ns));
        }
        Ok(latest.unwrap_or(0))
    }

    fn release(&mut self, meeting: usize) {
        self.meetings[meeting].0 = 0;
        let mut waiting = std::mem::replace(&mut self.first_waiting[meeting], NONE);
        while waiting != NONE {
            self.may_go_on.push(waiting as usize);
            waiting = self.next_waiting[waiting as usize];
        }
    }

    fn earliest_stuck(&self) -> Option<usize> {
        let left = |number: usize| &self.routes[number].stops[self.starts[number].len()..];
        let recorded_start = |&number: &usize| {
            let track = &self.tracks[number];
            let next = left(number).iter().find_map(|stop| track.tasks.get(stop.part as usize));
            next.map_or(i64::MAX, |part| part.start + track.shift)
        };
        (0..self.routes.len()).filter(|&number| !left(number).is_empty()).min_by_key(recorded_start)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::step::edges::QUEUED_NS;
    use crate::step::{Class, Kind, SharedClasses, Task, Timing, Track};

    const TASKS: usize = 120;

    /// The nth tasks of all ranks are a meeting, or all are kernels. Each waits for any few before it.
    fn any_track(meets: &[bool], random: &mut ChaCha8Rng) -> (Track, Vec<Timing>) {
        let none = String::new;
        let class = |kind| Arc::new(Class { kind, name: none(), detail: none(), dtypes: none(), is_cube: false });
        let task = |index: usize| {
            let mut earlier = |chance| {
                let back = random.random_range(1..20);
                index.checked_sub(back).filter(|_| random.random_bool(chance)).map_or(NONE, |other| other as u32)
            };
            let (after, behind) = ([earlier(0.95), earlier(0.4), earlier(0.2)], earlier(0.5));
            let meetings = [if meets[index] { index as u32 } else { NONE }, NONE, NONE, NONE];
            let task = Task { after, behind, meetings, ..Task::new(index as i64 * 1000, 0, meets[index].into(), 0) };
            let timing = Timing {
                delay: random.random_range(-2000..2 * QUEUED_NS),
                own: random.random_range(0..50_000),
                keeps_lead: random.random_bool(0.8),
                needs_call: random.random_bool(0.8),
            };
            (Task { lead: random.random_range(0..300_000), ..task }, timing)
        };
        let (tasks, timings) = (0..TASKS).map(task).unzip();
        (Track::new(0, vec![class(Kind::Kernel), class(Kind::Collective)], tasks), timings)
    }

    fn task_by_task(ranks: &[(Track, Vec<Timing>)], meets: &[bool]) -> Vec<i64> {
        let (mut starts, mut ends) = (vec![Vec::<i64>::new(); ranks.len()], vec![Vec::<i64>::new(); ranks.len()]);
        for index in 0..TASKS {
            for (((track, timings), starts), ends) in ranks.iter().zip(&mut starts).zip(&ends) {
                let (task, timing) = (track.tasks[index], timings[index]);
                let ready = task.after().filter(|&other| timing.needs_call || !meets[other]).map(|other| ends[other]);
                starts.push(match ready.max() {
                    None => starts.first().map_or(timing.delay, |first| first + task.start),
                    Some(ready) if task.behind != NONE && timing.keeps_lead => {
                        (ready + timing.delay.min(QUEUED_NS)).max(starts[task.behind as usize] + task.lead)
                    }
                    Some(ready) => ready + timing.delay,
                });
            }
            let all_came = starts.iter().map(|starts| starts[index]).max().filter(|_| meets[index]);
            for (((_, timings), starts), ends) in ranks.iter().zip(&starts).zip(&mut ends) {
                ends.push(all_came.unwrap_or(starts[index]) + timings[index].own);
            }
        }
        ends.iter().map(|ends| *ends.iter().max().unwrap()).collect()
    }

    fn by_routes(ranks: &[(Track, Vec<Timing>)]) -> Vec<i64> {
        let outlines: Vec<_> = ranks.iter().map(|(track, _)| track.outline(&SharedClasses::default())).collect();
        Replay::new(&outlines).ends(&ranks.iter().map(|(track, timings)| Route::of(track, timings)).collect::<Vec<_>>())
    }

    #[test]
    fn routes_end_when_their_tasks_would() {
        for seed in 0..200 {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            let meets: Vec<_> = (0..TASKS).map(|_| random.random_bool(0.2)).collect();
            let ranks: Vec<_> = (0..3).map(|_| any_track(&meets, &mut random)).collect();
            assert_eq!(by_routes(&ranks), task_by_task(&ranks, &meets), "seed {seed}");
        }
    }

    #[test]
    fn of_calls_that_wait_in_a_circle_the_earliest_goes_on() {
        let rank = |order: [u32; 2], start: i64| {
            let (mut track, mut timings) = any_track(&[true; TASKS], &mut ChaCha8Rng::seed_from_u64(0));
            let call = |nth: usize, after| Task {
                meetings: [order[nth], NONE, NONE, NONE],
                after,
                ..Task::new(start, 0, 1, 0)
            };
            track.tasks = vec![call(0, [NONE; 3]), call(1, [0, NONE, NONE])];
            timings = vec![Timing { delay: 0, own: 10, needs_call: true, ..timings[0] }; 2];
            (track, timings)
        };
        assert_eq!(by_routes(&[rank([0, 1], 0), rank([1, 0], 5)]), [20, 30]);
    }
}
