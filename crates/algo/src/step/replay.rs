//! Runs the tasks again, in the order that their streams, meetings and hosts demand, with some times changed.

use std::ops::Range;

use super::edges::QUEUED_NS;
use super::meetings::Meetings;
use super::{NONE, Track};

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
        let timing = |(index, task): (usize, &super::Task)| Timing {
            delay: if index == 0 { track.preparing } else { track.delay(task) },
            own: task.own,
            keeps_lead: true,
            needs_call: true,
        };
        track.tasks.iter().enumerate().map(timing).collect()
    }
}

pub struct Replay<'a> {
    tracks: &'a [Track],
    pub(super) meetings: Meetings,
    /// Runs of tasks of one track, each after all that it depends on.
    order: Vec<(usize, Range<usize>)>,
}

impl<'a> Replay<'a> {
    pub fn new(tracks: &'a [Track]) -> Self {
        let meetings = Meetings::of(tracks);
        Replay { order: causal_order(tracks, &meetings), meetings, tracks }
    }

    /// When each track ends, on the common clock. `timings` has those that changed.
    pub fn ends(&self, timings: &[Option<Vec<Timing>>]) -> Vec<i64> {
        let mut starts: Vec<Vec<i64>> = self.tracks.iter().map(|track| Vec::with_capacity(track.tasks.len())).collect();
        let mut all_came = vec![i64::MIN; self.meetings.len()];
        let mut ends = vec![i64::MIN; self.tracks.len()];
        let end = |number: usize, index: usize, starts: &[i64], all_came: &[i64]| {
            let task = &self.tracks[number].tasks[index];
            let own = timings[number].as_ref().map_or(task.own, |timings| timings[index].own);
            let all_came = task.meets().then(|| task.meetings().map(|meeting| all_came[meeting]));
            all_came.map_or(starts[index], |all_came| all_came.fold(starts[index], i64::max)) + own
        };
        for (number, run) in &self.order {
            let (track, starts) = (&self.tracks[*number], &mut starts[*number]);
            for index in run.clone() {
                let (task, timing) = (&track.tasks[index], timings[*number].as_ref().map(|timings| timings[index]));
                let is_needed = |&earlier: &usize| {
                    timing.is_none_or(|timing| timing.needs_call) || !track.kind(&track.tasks[earlier]).is_call()
                };
                let ready =
                    task.after().filter(is_needed).map(|earlier| end(*number, earlier, starts, &all_came)).max();
                let delay = timing.map_or_else(|| track.delay(task), |timing| timing.delay);
                let start = match (ready, starts.first()) {
                    (None, None) if task.resumes => track.shift - task.lead,
                    (None, None) => track.shift + timing.map_or(0, |timing| timing.delay - track.preparing),
                    (None, Some(first)) => first + task.start,
                    (Some(ready), _) if task.behind != NONE && timing.is_none_or(|timing| timing.keeps_lead) => {
                        (ready + delay.min(QUEUED_NS)).max(starts[task.behind as usize] + task.lead)
                    }
                    (Some(ready), _) => ready + delay,
                };
                starts.push(start);
                ends[*number] = ends[*number].max(start + timing.map_or(task.own, |timing| timing.own));
                if task.meets() {
                    task.meetings().for_each(|meeting| all_came[meeting] = all_came[meeting].max(start));
                }
            }
        }
        for &(number, index) in self.meetings.all().flatten() {
            let number = number as usize;
            ends[number] = ends[number].max(end(number, index as usize, &starts[number], &all_came));
        }
        ends.into_iter().map(|end| if end == i64::MIN { 0 } else { end }).collect()
    }

    /// How far the replay with nothing changed is from what was measured, as a share of that. The worst track counts.
    pub fn error(&self, ends: &[i64]) -> f64 {
        let error = |(track, end): (&Track, &i64)| {
            let measured = track.tasks.iter().map(|task| task.end).max().unwrap_or(0);
            (end - track.shift - measured).abs() as f64 / measured.max(1) as f64
        };
        self.tracks.iter().zip(ends).map(error).fold(0.0, f64::max)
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

fn causal_order(tracks: &[Track], meetings: &Meetings) -> Vec<(usize, Range<usize>)> {
    let mut missing: Vec<_> = (0..meetings.len()).map(|meeting| meetings.members(meeting).len()).collect();
    let mut waiting = vec![Vec::new(); meetings.len()];
    let (mut next, mut order) = (vec![0; tracks.len()], Vec::new());
    let mut open: Vec<_> = (0..tracks.len()).collect();
    let blocking = |track: &Track, index: usize, missing: &[usize]| {
        track.tasks[index]
            .after()
            .filter(|&earlier| track.tasks[earlier].meets())
            .flat_map(|earlier| track.tasks[earlier].meetings())
            .find(|&meeting| missing[meeting] > 0)
    };
    loop {
        while let Some(number) = open.pop() {
            let (track, first) = (&tracks[number], next[number]);
            while next[number] < track.tasks.len() {
                if let Some(meeting) = blocking(track, next[number], &missing) {
                    waiting[meeting].push(number);
                    break;
                }
                for meeting in track.tasks[next[number]].meetings() {
                    missing[meeting] = missing[meeting].saturating_sub(1);
                    if missing[meeting] == 0 {
                        open.append(&mut waiting[meeting]);
                    }
                }
                next[number] += 1;
            }
            order.push((number, first..next[number]));
        }
        // Calls that were matched wrongly can wait for each other in a circle. The earliest then goes on without its partners.
        let stuck = (0..tracks.len()).filter(|&number| next[number] < tracks[number].tasks.len());
        let Some(earliest) =
            stuck.min_by_key(|&number| tracks[number].tasks[next[number]].start + tracks[number].shift)
        else {
            return order;
        };
        if let Some(meeting) = blocking(&tracks[earliest], next[earliest], &missing) {
            missing[meeting] = 0;
            open.append(&mut waiting[meeting]);
        }
    }
}
