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
