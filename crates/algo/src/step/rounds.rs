//! Relates the iterations of ranks that run together: which ran side by side, and which served no request.

use std::collections::{BTreeMap, BTreeSet};

use super::losses::{self, Capture};
use super::outline::Outline;
use super::{Kind, NONE, Phase, Track, median, shapes};

/// A server that is idle this many times as long as usual between two iterations, and for longer than one, has no request.
const NO_WORK_FACTOR: i64 = 20;

/// The op types that an iteration runs, and how many plain matmuls.
type Program = (BTreeSet<String>, usize);

/// What is noted of each of a rank's iterations while its tasks are at hand.
pub struct Contents {
    first_starts: Vec<i64>,
    pub calls: Vec<i64>,
    /// Its place in `programs`, for one that decodes.
    program: Vec<u32>,
    programs: Vec<Program>,
}

impl Contents {
    pub fn of(track: &Track) -> Self {
        let count = track.iterations.len();
        let (mut first_starts, mut calls) = (vec![i64::MAX; count], vec![0; count]);
        let is_matmul: Vec<_> = track.classes.iter().map(|class| shapes::is_plain_matmul(class)).collect();
        let mut ops = vec![(BTreeSet::new(), 0); count];
        for task in track.tasks.iter().filter(|task| task.iteration != NONE && track.kind(task) != Kind::Barrier) {
            let nth = task.iteration as usize;
            first_starts[nth] = first_starts[nth].min(task.start);
            if track.kind(task).is_call() {
                calls[nth] += 1;
            } else if track.iterations[nth].phase == Phase::Decode {
                ops[nth].0.insert(track.class(task).name.as_str());
                ops[nth].1 += usize::from(is_matmul[task.class as usize]);
            }
        }
        let distinct: Vec<_> = ops.iter().collect::<BTreeSet<_>>().into_iter().collect();
        let owned =
            |(names, matmuls): &&(BTreeSet<&str>, usize)| (names.iter().map(|&name| name.into()).collect(), *matmuls);
        let program = ops.iter().map(|own| distinct.partition_point(|other| *other < own) as u32).collect();
        Contents { first_starts, calls, program, programs: distinct.iter().map(owned).collect() }
    }
}

/// Gives what each component captured.
pub fn relate(tracks: &mut [Outline], contents: &[Contents]) -> BTreeMap<i64, Capture> {
    let mut components: BTreeMap<i64, (Vec<&mut Outline>, Vec<&Contents>)> = BTreeMap::new();
    for (track, contents) in tracks.iter_mut().zip(contents).filter(|(track, _)| track.has_kernels()) {
        components.entry(track.component).or_default().extend([(track, contents)]);
    }
    let is_one_job = components.len() == 1;
    let relate = |(component, (mut ranks, contents)): (i64, (Vec<&mut Outline>, Vec<&Contents>))| {
        set_aside_no_work(&mut ranks, &contents);
        if is_one_job
            || ranks.iter().flat_map(|track| &track.iterations).all(|iteration| iteration.phase != Phase::Train)
        {
            number_rounds(&mut ranks);
        }
        mark_dummy_batches(&mut ranks, &contents);
        (component, losses::mark_partial(&mut ranks, &contents))
    };
    components.into_iter().map(relate).collect()
}

/// Time between requests belongs to no iteration. One rank that is idle while the others wait for it is another matter.
fn set_aside_no_work(ranks: &mut [&mut Outline], contents: &[&Contents]) {
    if ranks.iter().flat_map(|track| &track.iterations).all(|iteration| iteration.phase == Phase::Train) {
        return;
    }
    let idle_before = |track: &Outline, contents: &Contents| {
        let gaps: Vec<_> = track
            .iterations
            .iter()
            .zip(&contents.first_starts)
            .map(|(iteration, &first)| first.min(iteration.end) - iteration.start)
            .collect();
        let usual = crate::peers::faster_half_median(gaps.iter().skip(1).map(|&gap| gap as f64).collect())
            .unwrap_or(0.0) as i64;
        let length = median(
            track.iterations.iter().zip(&gaps).map(|(iteration, gap)| iteration.end - iteration.start - gap).collect(),
        );
        let least = (NO_WORK_FACTOR * usual).max(length.unwrap_or(0));
        let serving = track
            .iterations
            .iter()
            .enumerate()
            .filter(|(index, iteration)| iteration.phase != Phase::Train && gaps[*index] > least);
        serving
            .map(|(index, iteration)| (index, iteration.start + track.shift, gaps[index] - usual.max(0)))
            .collect::<Vec<_>>()
    };
    let long: Vec<_> = ranks.iter().zip(contents).map(|(track, contents)| idle_before(track, contents)).collect();
    let is_shared = |middle: i64| {
        long.iter().all(|other| other.iter().any(|&(_, start, gap)| (start..start + gap).contains(&middle)))
    };
    let shared: BTreeSet<_> =
        long[0].iter().map(|(_, start, gap)| start + gap / 2).filter(|&middle| is_shared(middle)).collect();
    for (track, long) in ranks.iter_mut().zip(&long) {
        for &(index, _, gap) in long.iter().filter(|(_, start, gap)| shared.range(*start..start + gap).next().is_some())
        {
            track.iterations[index].no_work = gap;
            track.iterations[index].start += gap;
        }
    }
}

/// Where unmarked ranks keep in step, an iteration gets the number of the one that it ran beside on the rank with the most.
fn number_rounds(ranks: &mut [&mut Outline]) {
    let Some(most) = ranks.iter().rev().max_by_key(|track| track.iterations.len()) else { return };
    if most.iterations.len() < 2 || most.iterations[0].step != most.iterations[1].step {
        return;
    }
    let ends: Vec<_> = most.iterations.iter().map(|iteration| iteration.end + most.shift).collect();
    let numbers = |track: &Outline| -> Vec<i64> {
        track
            .iterations
            .iter()
            .map(|iteration| {
                ends.partition_point(|&end| end < (iteration.start + iteration.end) / 2 + track.shift) as i64
            })
            .collect()
    };
    let keeps_in_step = |track: &&mut Outline| {
        let whole: Vec<_> = numbers(track)
            .into_iter()
            .zip(&track.iterations)
            .filter(|(_, iteration)| !iteration.is_partial)
            .map(|(number, _)| number)
            .collect();
        whole.windows(2).all(|pair| pair[1] == pair[0] + 1)
    };
    if ranks.iter().all(keeps_in_step) {
        for track in ranks {
            let numbers = numbers(track);
            for (iteration, number) in track.iterations.iter_mut().zip(numbers) {
                iteration.round = number;
                iteration.number = if iteration.is_partial { iteration.number } else { number };
            }
        }
    }
}

/// A replica with no request runs the model to keep up with the others, but leaves out the logits and the sampling.
fn mark_dummy_batches(ranks: &mut [&mut Outline], contents: &[&Contents]) {
    let decodes = || {
        ranks.iter().zip(contents).enumerate().flat_map(|(rank, (track, contents))| {
            let each = track
                .iterations
                .iter()
                .zip(contents.program.iter().map(|&nth| &contents.programs[nth as usize]))
                .enumerate()
                .filter(|(_, (iteration, _))| iteration.phase == Phase::Decode && !iteration.is_partial);
            each.map(move |(index, (_, ops))| (track.stage, (rank, index), ops))
        })
    };
    let programs: BTreeSet<_> = decodes().map(|(stage, _, ops)| (stage, ops)).collect();
    let is_dummy = |stage: i64, (names, matmuls): &Program| {
        programs.iter().any(|(other, (more, more_matmuls))| {
            *other == stage && more.len() > names.len() && names.is_subset(more) && more_matmuls > matmuls
        })
    };
    let dummies: Vec<_> =
        decodes().filter(|(stage, _, ops)| is_dummy(*stage, ops)).map(|(_, place, _)| place).collect();
    dummies.into_iter().for_each(|(rank, index)| ranks[rank].iterations[index].phase = Phase::Idle);
}
