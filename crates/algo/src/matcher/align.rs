//! Lines up two ranks' lists of call ends, which differ by the offset between their clocks.

/// Members of a call end within some 70 µs of each other on real clusters.
pub(super) const TOGETHER_NS: i64 = 250_000;
/// The most that two hosts' clocks are taken to differ.
pub(super) const MAX_SKEW_NS: i64 = 500_000_000;
const SAMPLES: usize = 48;
/// How far each sampled end looks for its partner, in calls.
const REACH: usize = 256;
/// Fewer ends than this agree on any offset by chance.
const CONVINCING: usize = 3;

#[derive(Debug, PartialEq)]
pub(super) struct Alignment {
    /// Indexes into the two lists.
    pub pairs: Vec<(usize, usize)>,
    /// The second clock minus the first.
    pub offset: i64,
}

/// How well an offset fits: the ends that it brings together, and how closely.
#[derive(Debug, Clone, Copy)]
pub(super) struct Vote {
    pub offset: i64,
    pub count: usize,
    pub score: f64,
}

/// `hint` is a pair of indexes that their labels suggest. `None` if the lists are not of the same calls.
pub(super) fn align(first: &[i64], second: &[i64], hint: Option<(usize, usize)>) -> Option<Alignment> {
    let shorter = first.len().min(second.len());
    let in_order = (first.len() == second.len()).then(|| {
        let offset = median(first.iter().zip(second).map(|(a, b)| b.saturating_sub(*a)).collect());
        Alignment { pairs: (0..shorter).map(|index| (index, index)).collect(), offset }
    });
    let agreeing = |alignment: &Alignment| {
        let agrees = |&&(a, b): &&(usize, usize)| distance(first[a], second[b], alignment.offset) <= TOGETHER_NS;
        alignment.pairs.iter().filter(agrees).count()
    };
    let agree_in_order = in_order.as_ref().map_or(0, agreeing);
    if in_order.is_some() && (shorter < CONVINCING || agree_in_order * 10 >= shorter * 9) {
        return in_order;
    }
    let voted = best_offset(differences(second, first)).map(|vote| vote.offset);
    let hinted = hint.map(|(a, b)| second[b].saturating_sub(first[a]));
    // The last of equals wins, so a hint beats a vote that does no better.
    let by_time =
        [voted, hinted].into_iter().flatten().map(|offset| nearest(first, second, offset)).max_by_key(agreeing);
    let is_better =
        |count: usize| count * 2 > shorter && count > agree_in_order && (in_order.is_none() || count >= CONVINCING);
    by_time.filter(|alignment| is_better(agreeing(alignment))).or(in_order)
}

fn distance(first: i64, second: i64, offset: i64) -> i64 {
    second.saturating_sub(first).saturating_sub(offset).saturating_abs()
}

fn median(mut values: Vec<i64>) -> i64 {
    let middle = values.len() / 2;
    if values.is_empty() { 0 } else { *values.select_nth_unstable(middle).1 }
}

/// Each sampled end of `own` minus each end of `others` that could be its partner. `others` is sorted.
pub(super) fn differences(own: &[i64], others: &[i64]) -> Vec<i64> {
    let mut found = Vec::new();
    for &end in own.iter().step_by(own.len().div_ceil(SAMPLES).max(1)) {
        let middle = others.partition_point(|&other| other < end);
        let near = &others[middle.saturating_sub(REACH)..others.len().min(middle + REACH)];
        found.extend(near.iter().map(|&other| end.saturating_sub(other)).filter(|d| d.saturating_abs() <= MAX_SKEW_NS));
    }
    found
}

/// The offset around which most differences gather. Regular calls give several such; the tightest, then the smallest, wins.
pub(super) fn best_offset(mut differences: Vec<i64>) -> Option<Vote> {
    differences.sort_unstable();
    let vote = |&offset: &i64| {
        let low = differences.partition_point(|&d| d < offset - TOGETHER_NS / 2);
        let near = &differences[low..differences.partition_point(|&d| d <= offset + TOGETHER_NS / 2)];
        let score = near.iter().map(|d| 1.0 - (d - offset).abs() as f64 / TOGETHER_NS as f64).sum();
        Vote { offset, count: near.len(), score }
    };
    differences.iter().map(vote).max_by(|a, b| a.score.total_cmp(&b.score).then(b.offset.abs().cmp(&a.offset.abs())))
}

/// Walks both lists, and pairs two ends unless the next one on either side is closer.
fn nearest(first: &[i64], second: &[i64], offset: i64) -> Alignment {
    let apart = |a: usize, b: usize| Some(distance(*first.get(a)?, *second.get(b)?, offset));
    let (mut a, mut b, mut pairs) = (0, 0, Vec::new());
    while let Some(here) = apart(a, b) {
        if apart(a + 1, b).is_some_and(|next| next < here) {
            a += 1;
        } else if apart(a, b + 1).is_some_and(|next| next < here) {
            b += 1;
        } else {
            pairs.push((a, b));
            (a, b) = (a + 1, b + 1);
        }
    }
    Alignment { pairs, offset }
}
