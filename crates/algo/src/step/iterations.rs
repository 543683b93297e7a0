//! Cuts a track into iterations: by its step marks, or else by the period of its kernels.

use std::collections::BTreeSet;

use super::{Iteration, NONE, Phase, Priors, Track, median, shapes};

/// The round of ranks that do not keep in step, and of a capture that is one piece.
const WHOLE_CAPTURE: i64 = -1;
/// Two iterations run about the same ops: they differ in at most this share of their tasks.
const UNLIKE_SHARE: f64 = 0.2;
/// An iteration at an end of the capture with less than this share of the tasks of the others has lost records.
const WHOLE_SHARE: f64 = 0.97;

pub fn find(track: &mut Track, priors: &Priors) {
    cut(track, priors);
    describe(track, priors);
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
