//! Cuts each track into iterations: by its step marks, or else by the period of its kernels.

use std::collections::{BTreeMap, BTreeSet};

use rayon::prelude::*;

use super::{Iteration, Kind, NONE, Phase, Priors, Track, median, shapes};

/// The round of ranks that do not keep in step, and of a capture that is one piece.
const WHOLE_CAPTURE: i64 = -1;
/// Two iterations run about the same ops: they differ in at most this share of their tasks.
const UNLIKE_SHARE: f64 = 0.2;
/// An iteration at an end of the capture with less than this share of the tasks of the others has lost records.
const WHOLE_SHARE: f64 = 0.97;
/// A server that is idle this many times as long as usual between two iterations, and for longer than one, has no request.
const NO_WORK_FACTOR: i64 = 20;

pub fn find(tracks: &mut [Track], priors: &Priors) {
    tracks.par_iter_mut().for_each(|track| {
        cut(track, priors);
        describe(track, priors);
    });
    let mut components: BTreeMap<i64, Vec<&mut Track>> = BTreeMap::new();
    tracks
        .iter_mut()
        .filter(|track| track.has_kernels())
        .for_each(|track| components.entry(track.component).or_default().push(track));
    let is_one_job = components.len() == 1;
    for ranks in components.values_mut() {
        set_aside_no_work(ranks);
        if is_one_job
            || ranks.iter().flat_map(|track| &track.iterations).all(|iteration| iteration.phase != Phase::Train)
        {
            number_rounds(ranks);
        }
        mark_dummy_batches(ranks);
        super::losses::mark(ranks);
    }
}

/// Gives each task its iteration, and each iteration its number.
fn cut(track: &mut Track, priors: &Priors) {
    spread_marks(track);
    let marks = track.tasks.chunk_by(|a, b| a.step == b.step).filter_map(|run| run[0].step);
    let steps: Vec<_> = marks.collect::<BTreeSet<_>>().into_iter().collect();
    let trains = track.classes.iter().any(|class| (priors.trains)(&class.name));
    // A server's one step is only the profiler's.
    let starts = if steps.len() > 1 || steps.len() == 1 && trains { Vec::new() } else { period_starts(track) };
    if starts.len() > 1 || steps.is_empty() {
        let step = steps.first().map(|&step| i64::from(step));
        let round = step.unwrap_or(WHOLE_CAPTURE);
        track.iterations = (0..starts.len().max(1) as i64)
            .map(|number| Iteration { number, step, round, ..Default::default() })
            .collect();
        (0..).zip(&mut track.tasks).for_each(|(index, task)| {
            task.iteration = starts.partition_point(|&start| start <= index).max(1) as u32 - 1
        });
        return;
    }
    let marked = |&step: &i32| Iteration {
        number: step.into(),
        step: Some(step.into()),
        round: step.into(),
        ..Default::default()
    };
    track.iterations = steps.iter().map(marked).collect();
    for task in &mut track.tasks {
        task.iteration = task.step.and_then(|step| steps.binary_search(&step).ok()).map_or(NONE, |index| index as u32);
    }
}

/// Some frameworks mark the calls but not the kernels. Otherwise an unmarked task before or after all steps is in none.
fn spread_marks(track: &mut Track) {
    let is_marked = |task: &super::Task| task.step.is_some();
    let (Some(first), Some(last)) = (track.tasks.iter().position(is_marked), track.tasks.iter().rposition(is_marked))
    else {
        return;
    };
    let kernels_are_marked = track.tasks.iter().any(|task| is_marked(task) && track.kind(task).is_kernel());
    let mut next = track.tasks[last].step;
    let span = if kernels_are_marked { first..last + 1 } else { 0..track.tasks.len() };
    for task in track.tasks[span].iter_mut().rev() {
        next = task.step.or(next);
        task.step = next;
    }
}

/// The first task of each iteration. The anchor is the rarest op type that has like stretches between its runs.
fn period_starts(track: &Track) -> Vec<usize> {
    let (type_of, types) = track.types();
    let sequence: Vec<_> = track.tasks.iter().map(|task| type_of[task.class as usize]).collect();
    let mut places = vec![Vec::new(); types.len()];
    sequence.iter().enumerate().for_each(|(index, &kind)| places[kind].push(index));
    let is_kernel = |places: &&Vec<usize>| places.len() >= 2 && track.kind(&track.tasks[places[0]]).is_kernel();
    let mut anchors: Vec<_> = places.iter().filter(is_kernel).collect();
    anchors.sort_by_key(|places| (places.len(), places[0]));
    let Some((anchor, period)) =
        anchors.into_iter().find_map(|places| Some((places, period_of(&sequence, places, types.len())?)))
    else {
        return Vec::new();
    };
    // An op type that only runs outside the repeats, such as an optimizer's after a model's layers, shows a longer period.
    let phase = usual_first(track, anchor, period);
    let mut starts: Vec<_> = anchor.iter().filter_map(|place| place.checked_sub(phase)).collect();
    let outside = starts[0] + sequence.len().saturating_sub(starts[starts.len() - 1] + period);
    let only_outside = |places: &Vec<usize>| {
        places.iter().all(|&place| place < starts[0] || place >= starts[starts.len() - 1] + period)
    };
    if outside < period * 2 && places.iter().any(only_outside) {
        return Vec::new();
    }
    // What follows the last of a series is an iteration of another kind, such as training after a rollout.
    let ends = starts.iter().zip(starts.iter().skip(1).copied().chain([sequence.len()]));
    let others: Vec<_> =
        ends.filter(|(start, next)| *next - **start >= 2 * period).map(|(start, _)| start + period).collect();
    starts.extend(others.into_iter().chain([0]));
    starts.sort_unstable();
    starts.dedup();
    starts
}

/// The usual number of tasks from one of `places` to the next, if most such stretches are alike and cover much of the track.
fn period_of(sequence: &[usize], places: &[usize], types: usize) -> Option<usize> {
    let period = median(places.windows(2).map(|pair| pair[1] - pair[0]).collect())?;
    let counts = |pair: &[usize]| {
        let mut counts = vec![0i64; types];
        sequence[pair[0]..pair[1]].iter().for_each(|&kind| counts[kind] += 1);
        counts
    };
    let usual = counts(places.windows(2).find(|pair| pair[1] - pair[0] == period)?);
    let is_like = |pair: &&[usize]| {
        counts(pair).iter().zip(&usual).map(|(a, b)| (a - b).abs()).sum::<i64>() as f64
            <= 2.0 * UNLIKE_SHARE * period as f64
    };
    let alike = places.windows(2).filter(is_like).count();
    let covered = (alike + 1) * period;
    // Two runs have one stretch between them, which is like itself.
    let is_enough = if places.len() == 2 {
        covered.abs_diff(sequence.len()) * 10 <= sequence.len()
    } else {
        alike * 3 >= (places.len() - 1) * 2 && covered * 2 >= sequence.len()
    };
    (period >= 2 && is_enough).then_some(period)
}

/// How many tasks before the anchor an iteration begins: where the card is usually idle longest, as the host prepares a batch.
fn usual_first(track: &Track, anchor: &[usize], period: usize) -> usize {
    let gap = |index: usize| track.tasks[index].start - track.tasks[index - 1].end;
    let usual_gap = |back: usize| {
        median(
            anchor
                .iter()
                .skip(1)
                .take(64)
                .filter_map(|place| Some(gap(place.checked_sub(back).filter(|&index| index > 0)?)))
                .collect(),
        )
        .unwrap_or(0)
    };
    let gaps: Vec<_> = (0..period.min(anchor[1] - anchor[0])).map(usual_gap).collect();
    let longest = gaps.iter().copied().max().unwrap_or(0);
    // A capture mostly begins with an iteration.
    let from_start = gaps.get(anchor[0]).filter(|&&gap| gap * 4 >= longest || longest < 100_000).map(|_| anchor[0]);
    from_start.or_else(|| gaps.iter().position(|&gap| gap == longest)).unwrap_or(0)
}

/// Each iteration's span, tokens and phase.
fn describe(track: &mut Track, priors: &Priors) {
    let matmul_tokens: Vec<_> =
        track.classes.iter().map(|class| shapes::tokens(class).filter(|_| shapes::is_plain_matmul(class))).collect();
    let trains: Vec<_> = track.classes.iter().map(|class| (priors.trains)(&class.name)).collect();
    let (type_of, _) = track.types();
    let mut last_seen_in = vec![NONE; type_of.len()];
    let mut seen = vec![(i64::MAX, 0usize, false, BTreeSet::new()); track.iterations.len()];
    for task in track.tasks.iter().filter(|task| task.iteration != NONE) {
        let (iteration, (first, count, is_training, types)) =
            (&mut track.iterations[task.iteration as usize], &mut seen[task.iteration as usize]);
        (*first, iteration.end) = (task.start.min(*first), task.end.max(iteration.end));
        iteration.tokens = iteration.tokens.or(matmul_tokens[task.class as usize]);
        *count += 1;
        iteration.tasks += 1;
        *is_training |= trains[task.class as usize];
        if std::mem::replace(&mut last_seen_in[task.class as usize], task.iteration) != task.iteration {
            types.insert(type_of[task.class as usize]);
        }
    }
    let is_decode = |iteration: &Iteration| iteration.tokens.is_some_and(|tokens| tokens <= priors.decode_tokens);
    let is_cut_by_period = track.iterations.len() > 1 && track.iterations[0].step == track.iterations[1].step;
    let any_trains = seen.iter().any(|seen| seen.2);
    let serves = track.iterations.iter().zip(&seen).any(|(iteration, seen)| is_decode(iteration) && !seen.2)
        && (is_cut_by_period || !any_trains);
    let common = |keep: &dyn Fn(&Iteration) -> bool| {
        track
            .iterations
            .iter()
            .zip(&seen)
            .filter(|(iteration, _)| keep(iteration))
            .map(|(_, seen)| seen.3.clone())
            .reduce(|a, b| &a & &b)
            .unwrap_or_default()
    };
    let only_decode = &common(&is_decode) - &common(&|iteration| !is_decode(iteration));
    let mut previous: Option<(i64, Option<i64>)> = None;
    for (iteration, (first, _, is_training, types)) in track.iterations.iter_mut().zip(&seen) {
        iteration.phase = match () {
            () if *is_training || !serves => Phase::Train,
            () if is_decode(iteration) => Phase::Decode,
            () if !only_decode.is_empty() && only_decode.is_subset(types) => Phase::Mixed,
            () => Phase::Prefill,
        };
        // Between steps that were not read, nothing is known.
        let follows =
            |&(_, step): &(i64, Option<i64>)| iteration.step.zip(step).is_none_or(|(own, before)| own - before <= 1);
        iteration.start = previous.filter(follows).map_or(*first, |(end, _)| end);
        iteration.end = iteration.end.max(iteration.start);
        previous = Some((iteration.end, iteration.step));
    }
    let last = track.iterations.len().saturating_sub(1);
    for edge in [0, last].into_iter().filter(|_| last > 0) {
        let phase = track.iterations[edge].phase;
        let alike = |other: &usize| {
            *other != edge && (track.iterations[*other].phase == phase || track.iterations[edge].tokens.is_none())
        };
        let fewest = (0..=last)
            .filter(alike)
            .filter(|&other| last < 2 || (1..last).contains(&other))
            .map(|other| seen[other].1)
            .min();
        track.iterations[edge].is_partial =
            fewest.is_some_and(|fewest| (seen[edge].1 as f64) < WHOLE_SHARE * fewest as f64);
    }
}

/// Time between requests belongs to no iteration. One rank that is idle while the others wait for it is another matter.
fn set_aside_no_work(ranks: &mut [&mut Track]) {
    if ranks.iter().flat_map(|track| &track.iterations).all(|iteration| iteration.phase == Phase::Train) {
        return;
    }
    let idle_before = |track: &Track| {
        let mut firsts = vec![i64::MAX; track.iterations.len()];
        for task in track.tasks.iter().filter(|task| task.iteration != NONE && track.kind(task) != Kind::Barrier) {
            firsts[task.iteration as usize] = firsts[task.iteration as usize].min(task.start);
        }
        let gaps: Vec<_> = track
            .iterations
            .iter()
            .zip(firsts)
            .map(|(iteration, first)| first.min(iteration.end) - iteration.start)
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
    let long: Vec<_> = ranks.iter().map(|track| idle_before(track)).collect();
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
fn number_rounds(ranks: &mut [&mut Track]) {
    let Some(most) = ranks.iter().rev().max_by_key(|track| track.iterations.len()) else { return };
    if most.iterations.len() < 2 || most.iterations[0].step != most.iterations[1].step {
        return;
    }
    let ends: Vec<_> = most.iterations.iter().map(|iteration| iteration.end + most.shift).collect();
    let numbers = |track: &Track| -> Vec<i64> {
        track
            .iterations
            .iter()
            .map(|iteration| {
                ends.partition_point(|&end| end < (iteration.start + iteration.end) / 2 + track.shift) as i64
            })
            .collect()
    };
    let keeps_in_step = |track: &&mut Track| {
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
fn mark_dummy_batches(ranks: &mut [&mut Track]) {
    fn ops(track: &Track) -> Vec<(BTreeSet<&str>, usize)> {
        let is_matmul: Vec<_> = track.classes.iter().map(shapes::is_plain_matmul).collect();
        let mut ops = vec![(BTreeSet::new(), 0); track.iterations.len()];
        for task in track.tasks.iter().filter(|task| task.iteration != NONE && track.kind(task).is_kernel()) {
            let (names, matmuls) = &mut ops[task.iteration as usize];
            names.insert(track.class(task).name.as_str());
            *matmuls += usize::from(is_matmul[task.class as usize]);
        }
        ops
    }
    if ranks.iter().flat_map(|track| &track.iterations).all(|iteration| iteration.phase != Phase::Decode) {
        return;
    }
    let all: Vec<_> = ranks.iter().map(|track| ops(track)).collect();
    let decodes = || {
        ranks.iter().zip(&all).enumerate().flat_map(|(rank, (track, ops))| {
            let each = track
                .iterations
                .iter()
                .zip(ops)
                .enumerate()
                .filter(|(_, (iteration, _))| iteration.phase == Phase::Decode && !iteration.is_partial);
            each.map(move |(index, (_, ops))| (track.stage, (rank, index), ops))
        })
    };
    let programs: BTreeSet<_> = decodes().map(|(stage, _, ops)| (stage, ops)).collect();
    let is_dummy = |stage: i64, (names, matmuls): &(BTreeSet<&str>, usize)| {
        programs.iter().any(|(other, (more, more_matmuls))| {
            *other == stage && more.len() > names.len() && names.is_subset(more) && more_matmuls > matmuls
        })
    };
    let dummies: Vec<_> =
        decodes().filter(|(stage, _, ops)| is_dummy(*stage, ops)).map(|(_, place, _)| place).collect();
    dummies.into_iter().for_each(|(rank, index)| ranks[rank].iterations[index].phase = Phase::Idle);
}
