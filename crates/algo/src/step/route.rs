//! A rank's tasks, reduced to how soon each of its parts can start after the earlier ones.
//!
//! A task starts at the latest of some instants plus a time, and so does whatever follows it. So all the kernels between
//! two meetings fold into a few such bounds, and a replay needs nothing else of them.

use serde::{Deserialize, Serialize};

use super::edges::QUEUED_NS;
use super::{NONE, Task, Track};

/// What a replay takes one task to need.
#[derive(Debug, Clone, Copy)]
pub struct Timing {
    /// From the end of all that it waits for, to its start.
    pub delay: i64,
    /// Its length once all members of its meeting have come.
    pub own: i64,
    /// Whether its host is as far behind as it was.
    pub keeps_lead: bool,
    /// False if it only came after a call because its host was late.
    pub needs_call: bool,
}

impl Timing {
    pub fn as_recorded(track: &Track) -> Vec<Timing> {
        let timing = |(index, task): (usize, &Task)| Timing {
            delay: if index == 0 { track.preparing } else { track.delay(task) },
            own: task.own,
            keeps_lead: true,
            needs_call: true,
        };
        track.tasks.iter().enumerate().map(timing).collect()
    }
}

/// No sooner than `ns` after `event`.
#[derive(Debug, Clone, Copy, Default, Serialize, Deserialize)]
#[repr(C, packed(4))]
pub(super) struct Bound {
    /// Twice a stop's number for its start, and one more for its end; `NONE` for the zero of the common clock.
    pub event: u32,
    pub ns: i64,
}

/// A part; or an instant at which several bounds become one, so that kernels need not carry them all along.
#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub(super) struct Stop {
    /// Its place in the outline; else `NONE`.
    pub part: u32,
    bounds_end: u32,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Route {
    /// The last is the end of the track.
    pub(super) stops: Vec<Stop>,
    bounds: Vec<Bound>,
    /// For each part, its length once all members have come. It can still be changed.
    pub(super) owns: Vec<i64>,
}

const CARRIED: usize = 3;

/// The bounds of one task's start.
#[derive(Clone, Copy, Default)]
struct Start {
    ns: [i64; CARRIED],
    events: [u32; CARRIED],
    count: u8,
    is_part: bool,
    /// A later task is sure to end no sooner than it.
    is_outlasted: bool,
}

impl Start {
    /// `end` is 1 for the end of a part.
    fn add_to(&self, bounds: &mut Vec<Bound>, end: u32, later: i64) {
        for nth in 0..usize::from(self.count) {
            let (event, ns) = (self.events[nth] | end, self.ns[nth] + later);
            match bounds.iter_mut().find(|bound| bound.event == event) {
                Some(known) => known.ns = known.ns.max(ns),
                None => bounds.push(Bound { event, ns }),
            }
        }
    }

    fn add_end_to(&self, bounds: &mut Vec<Bound>, own: i64, later: i64) {
        self.add_to(bounds, self.is_part.into(), if self.is_part { later } else { own + later })
    }
}

impl Route {
    pub fn of(track: &Track, timings: &[Timing]) -> Self {
        let (mut route, mut bounds) = (Route::default(), Vec::new());
        let mut starts: Vec<Start> = Vec::with_capacity(track.tasks.len());
        for (task, timing) in track.tasks.iter().zip(timings) {
            let is_behind = task.behind != NONE && timing.keeps_lead;
            let delay = if is_behind { timing.delay.min(QUEUED_NS) } else { timing.delay };
            for earlier in task.after() {
                if timing.needs_call || !track.kind(&track.tasks[earlier]).is_call() {
                    starts[earlier].add_end_to(&mut bounds, timings[earlier].own, delay);
                    starts[earlier].is_outlasted |= delay >= 0;
                }
            }
            match starts.first() {
                None if task.resumes => bounds.push(Bound { event: NONE, ns: track.shift - task.lead }),
                None => bounds.push(Bound { event: NONE, ns: track.shift + timing.delay - track.preparing }),
                Some(first) if bounds.is_empty() => first.add_to(&mut bounds, 0, task.start),
                Some(_) if is_behind => starts[task.behind as usize].add_to(&mut bounds, 0, task.lead),
                Some(_) => {}
            }
            let is_part = track.is_part(task);
            if is_part || bounds.len() >= CARRIED {
                route.drop_implied(&mut bounds);
            }
            if is_part || bounds.len() > CARRIED {
                let event = route.stop(if is_part { route.owns.len() as u32 } else { NONE }, &mut bounds);
                route.owns.extend(is_part.then_some(timing.own));
                bounds.push(Bound { event, ns: 0 });
            }
            let mut start = Start { count: bounds.len() as u8, is_part, ..Start::default() };
            for (nth, bound) in bounds.drain(..).enumerate() {
                (start.events[nth], start.ns[nth]) = (bound.event, bound.ns);
            }
            starts.push(start);
        }
        for (start, timing) in starts.iter().zip(timings).filter(|(start, _)| !start.is_outlasted) {
            start.add_end_to(&mut bounds, timing.own, 0);
            route.bounds.append(&mut bounds);
        }
        route.stop(NONE, &mut bounds);
        route
    }

    /// Gives the event of its start.
    fn stop(&mut self, part: u32, bounds: &mut Vec<Bound>) -> u32 {
        self.bounds.append(bounds);
        self.stops.push(Stop { part, bounds_end: self.bounds.len() as u32 });
        2 * (self.stops.len() as u32 - 1)
    }

    pub(super) fn bounds_of(&self, stop: usize) -> &[Bound] {
        let first = stop.checked_sub(1).map_or(0, |before| self.stops[before].bounds_end);
        &self.bounds[first as usize..self.stops[stop].bounds_end as usize]
    }

    /// A bound says nothing new where the stop of another already keeps it.
    fn drop_implied(&self, bounds: &mut Vec<Bound>) {
        let implies = |later: &Bound, bound: &Bound| {
            let own = || self.bounds_of(later.event as usize / 2).iter();
            later.event != NONE && own().any(|own| own.event == bound.event && own.ns + later.ns >= bound.ns)
        };
        while let Some(needless) = bounds.iter().position(|bound| bounds.iter().any(|later| implies(later, bound))) {
            bounds.swap_remove(needless);
        }
    }
}
