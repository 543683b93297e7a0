//! How long a card takes for the same work as the others, whatever it was given.
//!
//! The logarithm of a kernel's time is taken as that of its class plus that of its card. Kernels of equal type, shapes and
//! dtypes are one class. Where shapes vary with the tokens, a line through time against size stands for the class.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use rayon::prelude::*;

use super::outline::Outline;
use super::{Class, Kind, NONE, Priors, Track, median, shapes};

/// A class whose time varies this much on one card does work that its shapes do not show.
const RAGGED_SPREAD: f64 = 0.12;
/// A size that this share of the ranks has belongs to the model, and not to the batch.
const COMMON_SHARE: f64 = 0.75;
/// The fewest sizes that a line is drawn through.
const LEAST_SIZES: usize = 4;
/// A pace needs this share of a card's compute time behind it.
const LEAST_COVER: f64 = 0.05;
/// If the other op types are this share of the time and show under a quarter of the slowness, one slow type has more to do.
const WITNESS_SHARE: f64 = 0.15;

/// One rank's runs of one class, beside or not beside a transfer.
#[derive(Debug, Clone, Copy, Default)]
pub struct Runs {
    count: f64,
    total: f64,
    squares: f64,
    /// What one run takes on a card of pace 1.
    expected: Option<f64>,
}

impl Runs {
    fn mean(&self) -> f64 {
        self.total / self.count
    }

    fn spread(&self) -> f64 {
        (self.squares / self.count / self.mean().powi(2) - 1.0).max(0.0).sqrt()
    }
}

/// A track, and the slot of its runs: twice the class, and one more if overlapped.
type Place = (usize, usize);

/// Gives each rank's runs the time that they take on a usual card.
pub fn expect_times(tracks: &[Outline], runs: &mut [Vec<Runs>], priors: &Priors) {
    let families = families(tracks, runs, priors);
    let mut paces = vec![1.0; tracks.len()];
    // A slow card bends the classes that it is in less with each pass.
    for _ in 0..3 {
        let expected: Vec<_> = families.par_iter().flat_map_iter(|family| expect(family, runs, &paces)).collect();
        expected.into_iter().for_each(|((track, slot), time)| runs[track][slot].expected = Some(time));
        paces = runs.iter().map(|runs| ratio(runs.iter()).unwrap_or(1.0)).collect();
        let usual = median(paces.clone()).unwrap_or(1.0);
        paces.iter_mut().for_each(|pace| *pace /= usual);
    }
}

fn slot(task: &super::Task) -> usize {
    2 * task.class as usize + usize::from(task.is_overlapped)
}

pub fn runs_of(track: &Track) -> Vec<Runs> {
    let mut runs = vec![Runs::default(); 2 * track.classes.len()];
    for task in track.tasks.iter().filter(|task| task.length() > 0) {
        let (runs, time) = (&mut runs[slot(task)], task.length() as f64);
        (runs.count, runs.total, runs.squares) = (runs.count + 1.0, runs.total + time, runs.squares + time * time);
    }
    runs
}

fn ratio<'a>(runs: impl Iterator<Item = &'a Runs>) -> Option<f64> {
    let (total, expected) = runs
        .filter_map(|runs| Some((runs.total, runs.expected? * runs.count)))
        .fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
    (expected > 0.0).then(|| total / expected)
}

/// The classes that differ only in sizes of the batch, each with the logarithm of its size.
fn families(tracks: &[Outline], runs: &[Vec<Runs>], priors: &Priors) -> Vec<Vec<(Place, f64)>> {
    let tells = |class: &Class| class.kind == Kind::Kernel && !class.detail.is_empty();
    let mut classes: HashMap<&Class, Vec<(usize, usize)>> = HashMap::default();
    for (number, track) in tracks.iter().enumerate() {
        track
            .classes
            .iter()
            .enumerate()
            .filter(|(_, class)| tells(class))
            .for_each(|(index, class)| classes.entry(class).or_default().push((number, index)));
    }
    let ragged: HashSet<_> = classes
        .keys()
        .map(|class| &class.name)
        .collect::<HashSet<_>>()
        .into_iter()
        .filter(|name| (priors.is_ragged)(name))
        .collect();
    let mut ranks_with: HashMap<u64, HashSet<usize>> = HashMap::default();
    for (class, places) in &classes {
        for size in shapes::tensors(&class.detail).into_iter().flatten().collect::<HashSet<_>>() {
            ranks_with.entry(size).or_default().extend(places.iter().map(|place| place.0));
        }
    }
    let common = (COMMON_SHARE * tracks.iter().filter(|track| track.has_kernels()).count() as f64).max(2.0);
    let mut families: BTreeMap<_, Vec<(Place, f64)>> = BTreeMap::new();
    for (class, places) in classes.into_iter().filter(|(class, _)| !ragged.contains(&class.name)) {
        let tensors = shapes::tensors(&class.detail);
        let fixed = |size: &u64| Some(*size).filter(|size| ranks_with[size].len() as f64 >= common);
        let outline: Vec<Vec<_>> = tensors.iter().map(|tensor| tensor.iter().map(fixed).collect()).collect();
        let varying = |tensor: &Vec<u64>| {
            shapes::elements(&tensor.iter().copied().filter(|size| fixed(size).is_none()).collect::<Vec<_>>())
        };
        let size = tensors.iter().map(varying).fold(1.0, f64::max).ln();
        for overlapped in 0..2 {
            let slots = places.iter().map(|&(track, class)| (track, 2 * class + overlapped));
            let run = slots.filter(|&(track, slot)| runs[track][slot].count > 0.0).map(|place| (place, size));
            families.entry((&class.name, &class.dtypes, outline.clone(), overlapped)).or_default().extend(run);
        }
    }
    let is_steady = |family: &Vec<(Place, f64)>| {
        let repeated = family.iter().map(|&((track, slot), _)| runs[track][slot]).filter(|runs| runs.count > 2.0);
        median(repeated.map(|runs| runs.spread()).collect()).is_none_or(|spread| spread <= RAGGED_SPREAD)
    };
    let mut families: Vec<_> = families.into_values().filter(is_steady).collect();
    families.iter_mut().for_each(|family| family.sort_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0))));
    families
}

/// The time of one run at each place of a family, where other ranks show it.
fn expect(family: &[(Place, f64)], runs: &[Vec<Runs>], paces: &[f64]) -> Vec<(Place, f64)> {
    let time = |&((track, slot), _): &(Place, f64)| runs[track][slot].mean() / paces[track];
    let is_shared = |places: &[(Place, f64)]| places.iter().any(|(place, _)| place.0 != places[0].0.0);
    let sizes: Vec<_> = family.chunk_by(|a, b| a.1 == b.1).collect();
    let line = (sizes.len() >= LEAST_SIZES && is_shared(family))
        .then(|| line_through(family.iter().map(|place| (place.1, time(place).ln())).collect()));
    let mut expected = Vec::new();
    for places in sizes {
        let middle = || crate::peers::median(places.iter().map(time).collect()).filter(|_| is_shared(places));
        let on_line = line.filter(|_| places.len() < 3).map(|(at_zero, slope)| (at_zero + slope * places[0].1).exp());
        expected.extend(
            on_line.or_else(middle).into_iter().flat_map(|time| places.iter().map(move |(place, _)| (*place, time))),
        );
    }
    expected
}

/// By repeated medians, so that a slow card does not tilt it.
fn line_through(points: Vec<(f64, f64)>) -> (f64, f64) {
    const SAMPLES: usize = 48;
    let some: Vec<_> = points.iter().step_by(points.len().div_ceil(SAMPLES)).collect();
    let middle = crate::peers::median;
    let slope_from = |from: &&(f64, f64)| {
        middle(some.iter().filter(|to| to.0 != from.0).map(|to| (to.1 - from.1) / (to.0 - from.0)).collect())
    };
    let slope = middle(some.iter().filter_map(slope_from).collect()).unwrap_or(1.0);
    (middle(points.iter().map(|(x, y)| y - slope * x).collect()).unwrap_or(0.0), slope)
}

pub fn record(track: &mut Track, mut runs: Vec<Runs>) {
    leave_out_hidden_load(track, &mut runs);
    let Some(pace) = ratio(runs.iter()) else { return };
    let known = || runs.iter().filter_map(|runs| Some((runs.total, runs.expected? * runs.count)));
    let (paced, expected) = known().fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
    if paced < LEAST_COVER * track.iterations.iter().map(|iteration| iteration.budget.compute).sum::<i64>() as f64 {
        return;
    }
    let mut squares = 0.0;
    for task in track.tasks.iter_mut().filter(|task| task.iteration != NONE) {
        if let Some(expected) = runs[slot(task)].expected {
            task.is_paced = true;
            let iteration = &mut track.iterations[task.iteration as usize];
            iteration.paced += task.length() as f64;
            iteration.expected += expected;
            squares += (task.length() as f64 - pace * expected).powi(2);
        }
    }
    track.pace_error = Some(squares.sqrt() / expected);
}

/// A slow card is slow at most things. Where one or two op types alone differ, and are no plain matmuls, their work does.
fn leave_out_hidden_load(track: &Track, runs: &mut [Runs]) {
    let (type_of, types) = track.types();
    for _ in 0..2 {
        let mut times = vec![(0.0, 0.0); types.len()];
        for (slot, runs) in runs.iter().enumerate() {
            if let Some(expected) = runs.expected {
                let time = &mut times[type_of[slot / 2]];
                *time = (time.0 + runs.total, time.1 + expected * runs.count);
            }
        }
        let excess = |kind: &usize| (times[*kind].0 - times[*kind].1).abs();
        let suspects = (0..types.len()).filter(|&kind| !shapes::is_plain_matmul(types[kind]));
        let Some(worst) = suspects.max_by(|a, b| excess(a).total_cmp(&excess(b))) else { return };
        let (total, expected) = times.iter().fold((0.0, 0.0), |a, b| (a.0 + b.0, a.1 + b.1));
        let (own, others) = (times[worst], (total - times[worst].0, expected - times[worst].1));
        let slowness = |(total, expected): (f64, f64)| (total / expected - 1.0).abs();
        if !(others.1 >= WITNESS_SHARE * expected
            && slowness(own) > RAGGED_SPREAD
            && slowness(others) * 4.0 < slowness(own))
        {
            return;
        }
        runs.iter_mut()
            .enumerate()
            .filter(|(slot, _)| type_of[slot / 2] == worst)
            .for_each(|(_, runs)| runs.expected = None);
    }
}
