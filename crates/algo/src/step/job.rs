//! Relates the ranks of a job, with only a few ranks' kernels in memory at any time.
//!
//! Work on one rank opens its track. Work across ranks sees their outlines, and what was noted while each was open.

use std::collections::BTreeMap;
use std::io;

use ascq_base::shelf::{Shelf, Shelved};
use rayon::prelude::*;

use super::outline::{Outline, Part, SharedClasses};
use super::packed::{Packed, unpack};
use super::spans::Spans;
use super::{NONE, Priors, Task, Track};
use super::{barriers, budget, clocks, edges, exchanges, fused, iterations, losses, meetings, pace, rounds};

/// A job whose ranks are related.
pub struct Linked {
    outlines: Vec<Outline>,
    tasks: Vec<Shelved>,
    spans_stages: Vec<bool>,
    captures: BTreeMap<i64, losses::Capture>,
    sightings: edges::Sightings,
    runs: Vec<Vec<pace::Runs>>,
}

/// Finds the meetings, iterations, dependencies and paces of a job. `track` gives each of its `ranks`, lowest first.
pub fn link(ranks: usize, track: impl Fn(usize) -> io::Result<Track> + Sync, priors: &Priors) -> io::Result<Linked> {
    let (shelf, classes) = (Shelf::default(), SharedClasses::default());
    let take_in = |number| {
        let track = track(number)?;
        let noted = (Spans::of(&track, &shelf), barriers::long_idle_times(&track));
        Ok(((track.outline(&classes), shelve(&track, &shelf)), noted))
    };
    let ((mut outlines, tasks), (spans, idle)): ((Vec<_>, Vec<_>), (Vec<_>, Vec<_>)) =
        (0..ranks).into_par_iter().map(take_in).collect::<io::Result<_>>()?;
    let open = |number: usize, outline: &Outline| open(outline, &tasks[number]);

    meetings::drop_lone(&mut outlines);
    clocks::relate(&mut outlines);
    if fused::discover(&mut outlines, spans, priors, &classes, &open)? {
        clocks::relate(&mut outlines);
    }
    exchanges::pair_with_neighbours(&mut outlines);
    meetings::settle(&mut outlines);
    barriers::discover(&mut outlines, idle, &open)?;
    let spans_stages = budget::spans_stages(&outlines);

    let (shelf, sightings) = (Shelf::default(), edges::Counter::default());
    let study = |(number, outline): (usize, &mut Outline)| {
        let mut track = open(number, outline)?;
        iterations::find(&mut track, priors);
        edges::link_what_shows(&mut track, &sightings);
        budget::mark_overlapped(&mut track);
        *outline = track.with(Vec::new());
        Ok((shelve(&track, &shelf), (rounds::Contents::of(&track), pace::runs_of(&track))))
    };
    let (tasks, (contents, mut runs)): (Vec<_>, (Vec<_>, Vec<_>)) =
        outlines.par_iter_mut().enumerate().map(study).collect::<io::Result<_>>()?;
    let captures = rounds::relate(&mut outlines, &contents);
    pace::expect_times(&outlines, &mut runs, priors);
    Ok(Linked { outlines, tasks, spans_stages, captures, sightings: sightings.certain(), runs })
}

impl Linked {
    /// With its hidden waits, its budgets and its pace.
    pub fn track(&self, number: usize) -> io::Result<Track> {
        let mut track = open(&self.outlines[number], &self.tasks[number])?;
        if let Some(capture) = self.captures.get(&track.component).filter(|_| track.has_kernels()) {
            losses::mark_resumptions(&mut track, capture);
        }
        edges::assume_the_rest(&mut track, &self.sightings);
        budget::fill(&mut track, &self.spans_stages);
        pace::record(&mut track, self.runs[number].clone());
        Ok(track)
    }

    /// Added to the rank's instants, it gives those of the lowest rank that meetings join it to.
    pub fn clock(&self, number: usize) -> Option<i64> {
        let own = &self.outlines[number];
        let first = self.outlines.binary_search_by_key(&own.component, |other| other.rank).ok()?;
        Some(self.outlines[first].origin - own.origin + own.shift)
    }
}

/// Gives a rank's whole track, from its number and its outline.
pub type Open<'a> = dyn Fn(usize, &Outline) -> io::Result<Track> + Sync + 'a;

fn shelve(track: &Track, shelf: &Shelf) -> Shelved {
    shelf.put(&Packed::of(&track.tasks).after(&[], &()))
}

/// The tasks, with what has been learnt about their parts.
fn open(outline: &Outline, tasks: &Shelved) -> io::Result<Track> {
    let ((), mut tasks) = unpack(&[], &tasks.read()?)?;
    let count = tasks.len();
    for &Part { start, end, own, meetings, class, step, task, .. } in &outline.tasks {
        if let Some(task) = tasks[..count].get_mut(task as usize) {
            (task.own, task.meetings, task.outside) = (own, meetings, task.outside.min(own));
        } else {
            let step = Some(step).filter(|&step| step >= 0);
            tasks.push(Task { own, meetings, step, ..Task::new(start, end, class, NONE) });
        }
    }
    if tasks.len() > count {
        tasks.sort_by_key(|task| task.start);
    }
    Ok(outline.with(tasks))
}
