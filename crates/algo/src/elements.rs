//! Two tensors of one shape compared element by element, in memory that does not grow with them.

use std::ops::Range;

/// Sums are kept this many times over, so that the compiler can use vector instructions.
const LANES: usize = 4;
/// Along a longer axis, neighbouring indices share a bin.
const MAX_BINS: usize = 1 << 16;

#[derive(Debug, Clone, Copy, Default)]
pub struct Totals {
    pub product: f64,
    pub squares: f64,
    pub baseline_squares: f64,
    pub error_squares: f64,
    /// The largest magnitude on either side.
    pub largest: f64,
    pub max_error: f64,
    pub max_relative_error: f64,
    /// Counts of elements: that differ at all, by the tolerance or more, and by five times that.
    pub differing: [f64; 3],
}

/// How an element's relative error is taken.
#[derive(Debug, Clone, Copy)]
pub struct Measure {
    /// An element is counted from this error on, relative to the baseline's element.
    pub tolerance: f64,
    /// Stands in for a baseline's element that is zero.
    pub epsilon: f64,
}

pub struct Comparison {
    shape: Vec<usize>,
    measure: Measure,
    seen: usize,
    pub totals: Totals,
    /// Places where one side has a NaN or an infinity and the other has something else.
    pub nonfinite_differences: usize,
    worst: (f64, usize),
    /// For each axis, the bits dropped from an index to give its bin, and the largest error in each bin.
    profiles: Vec<(u32, Vec<f64>)>,
}

impl Comparison {
    pub fn new(shape: &[usize], measure: Measure) -> Self {
        let profile = |&length: &usize| {
            let shift = length.div_ceil(MAX_BINS).next_power_of_two().ilog2();
            (shift, vec![0.0; length.div_ceil(1 << shift)])
        };
        Comparison {
            shape: shape.to_vec(),
            measure,
            seen: 0,
            totals: Totals::default(),
            nonfinite_differences: 0,
            worst: (0.0, 0),
            profiles: shape.iter().map(profile).collect(),
        }
    }

    /// Takes the next elements of both, and leaves scratch values in their place.
    pub fn add(&mut self, values: &mut [f64], baseline: &mut [f64]) {
        let mut totals = totals_of(values, baseline, self.measure);
        let mut unlike = Vec::new();
        if !(totals.squares + totals.baseline_squares).is_finite() {
            for (index, (a, b)) in values.iter_mut().zip(&mut *baseline).enumerate() {
                if !a.is_finite() || !b.is_finite() {
                    unlike.extend((a != b && !(a.is_nan() && b.is_nan())).then_some(index));
                    (*a, *b) = (0.0, 0.0);
                }
            }
            totals = totals_of(values, baseline, self.measure);
            totals.differing = totals.differing.map(|count| count + unlike.len() as f64);
            self.nonfinite_differences += unlike.len();
        }
        if totals.differing[0] > 0.0 {
            values.iter_mut().zip(&*baseline).for_each(|(a, b)| *a = (*a - b).abs());
            unlike.iter().for_each(|&index| values[index] = f64::INFINITY);
            self.place(values, if unlike.is_empty() { totals.max_error } else { f64::INFINITY });
        }
        self.totals.merge(totals);
        self.seen += values.len();
    }

    fn place(&mut self, mut errors: &[f64], largest: f64) {
        if largest > self.worst.0 {
            self.worst = (largest, self.seen + errors.iter().position(|&error| error == largest).unwrap_or(0));
        }
        let (Some((&width, outer)), Some(((shift, columns), rows))) =
            (self.shape.split_last(), self.profiles.split_last_mut())
        else {
            return;
        };
        let (mut row, mut column) = (self.seen / width, self.seen % width);
        while let Some(run) = errors.split_off(..errors.len().min(width - column)).filter(|run| !run.is_empty()) {
            if *shift == 0 {
                columns[column..].iter_mut().zip(run).for_each(|(bin, &error)| *bin = larger(*bin, error));
            } else {
                (column..)
                    .zip(run)
                    .for_each(|(at, &error)| columns[at >> *shift] = larger(columns[at >> *shift], error));
            }
            let (largest, mut rest) = (largest_of(run), row);
            for (length, (shift, bins)) in outer.iter().zip(&mut *rows).rev() {
                let bin = &mut bins[(rest % length) >> *shift];
                (*bin, rest) = (larger(*bin, largest), rest / length);
            }
            (row, column) = (row + 1, 0);
        }
    }

    /// `None` where just one side is all zeros. As in msprobe, two tensors of zeros have a cosine of 1.
    pub fn cosine(&self) -> Option<f64> {
        let Totals { product, squares, baseline_squares, error_squares, .. } = self.totals;
        let cosine = if error_squares == 0.0 { 1.0 } else { product / (squares.sqrt() * baseline_squares.sqrt()) };
        (cosine.is_finite() && self.nonfinite_differences == 0).then(|| cosine.clamp(-1.0, 1.0))
    }

    /// The index of the largest error, if there is any.
    pub fn worst_index(&self) -> Option<Vec<usize>> {
        let (error, place) = self.worst;
        let along = |axis: usize| place / self.shape[axis + 1..].iter().product::<usize>() % self.shape[axis];
        (error > 0.0).then(|| (0..self.shape.len()).map(along).collect())
    }

    /// For each axis, the runs of indices that hold an error above `floor`; or any error, if none is above it.
    pub fn region(&self, floor: f64) -> Option<Vec<Vec<Range<usize>>>> {
        let floor = if self.worst.0 > floor { floor } else { 0.0 };
        let runs = |(&length, (shift, bins)): (&usize, &(u32, Vec<f64>))| {
            let mut runs: Vec<Range<usize>> = Vec::new();
            for bin in (0..bins.len()).filter(|&bin| bins[bin] > floor) {
                let (start, end) = (bin << shift, length.min((bin + 1) << shift));
                match runs.last_mut() {
                    Some(last) if last.end == start => last.end = end,
                    _ => runs.push(start..end),
                }
            }
            runs
        };
        (self.worst.0 > 0.0).then(|| self.shape.iter().zip(&self.profiles).map(runs).collect())
    }
}

impl Totals {
    fn merge(&mut self, other: Totals) {
        self.product += other.product;
        self.squares += other.squares;
        self.baseline_squares += other.baseline_squares;
        self.error_squares += other.error_squares;
        self.largest = larger(self.largest, other.largest);
        self.max_error = larger(self.max_error, other.max_error);
        self.max_relative_error = larger(self.max_relative_error, other.max_relative_error);
        self.differing = std::array::from_fn(|index| self.differing[index] + other.differing[index]);
    }
}

/// One instruction, unlike `f64::max`.
#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if a > b { a } else { b }
}

fn largest_of(values: &[f64]) -> f64 {
    let [largest] = fold(values, values, |[largest], value, _| [larger(largest, value)]);
    largest.into_iter().fold(0.0, larger)
}

/// `step` on every pair of elements, in lanes that start from zero.
#[inline(always)]
fn fold<const N: usize>(a: &[f64], b: &[f64], step: impl Fn([f64; N], f64, f64) -> [f64; N]) -> [[f64; LANES]; N] {
    let mut lanes = [[0.0; LANES]; N];
    let mut take = |lane: usize, a: f64, b: f64| {
        let next = step(std::array::from_fn(|figure| lanes[figure][lane]), a, b);
        (0..N).for_each(|figure| lanes[figure][lane] = next[figure]);
    };
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    a.iter().zip(b).for_each(|(a, b)| (0..LANES).for_each(|lane| take(lane, a[lane], b[lane])));
    a_rest.iter().zip(b_rest).for_each(|(&a, &b)| take(0, a, b));
    lanes
}

fn totals_of(values: &[f64], baseline: &[f64], Measure { tolerance, epsilon }: Measure) -> Totals {
    let (sum, max) =
        (|lanes: [f64; LANES]| lanes.iter().sum(), |lanes: [f64; LANES]| lanes.into_iter().fold(0.0, larger));
    let [product, squares, baseline_squares, error_squares] =
        fold(values, baseline, |[ab, aa, bb, dd], a, b| [ab + a * b, aa + a * a, bb + b * b, dd + (a - b) * (a - b)])
            .map(sum);
    let [largest, max_error] = fold(values, baseline, |[largest, error], a, b| {
        [larger(largest, larger(a.abs(), b.abs())), larger(error, (a - b).abs())]
    })
    .map(max);
    let sums = Totals { product, squares, baseline_squares, error_squares, largest, max_error, ..Totals::default() };
    if max_error == 0.0 {
        return sums;
    }
    let tolerances = [tolerance, 5.0 * tolerance].map(|tolerance| tolerance.max(f64::MIN_POSITIVE));
    let [relative, any, beyond, far_beyond] = fold(values, baseline, |[largest, any, beyond, far_beyond], a, b| {
        let relative = (a - b).abs() / if b == 0.0 { epsilon } else { b.abs() };
        let one_if = |is_true: bool| if is_true { 1.0 } else { 0.0 };
        let [is_beyond, is_far_beyond] = tolerances.map(|tolerance| one_if(relative >= tolerance));
        [larger(largest, relative), any + one_if(a != b), beyond + is_beyond, far_beyond + is_far_beyond]
    });
    Totals { max_relative_error: max(relative), differing: [any, beyond, far_beyond].map(sum), ..sums }
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn compare(shape: &[usize], values: &[f64], baseline: &[f64], piece: usize) -> Comparison {
        let mut comparison = Comparison::new(shape, Measure { tolerance: 1e-3, epsilon: f64::EPSILON });
        let pieces = values.chunks(piece).zip(baseline.chunks(piece));
        pieces.for_each(|(values, baseline)| comparison.add(&mut values.to_vec(), &mut baseline.to_vec()));
        comparison
    }

    #[test]
    fn a_spoiled_box_is_found_whatever_the_shape_and_the_pieces() {
        for seed in 0..300 {
            let rng = &mut ChaCha8Rng::seed_from_u64(seed);
            let shape: Vec<usize> = (0..rng.random_range(0..4)).map(|_| rng.random_range(1..9)).collect();
            let mut run_in = |&length: &usize| {
                let start = rng.random_range(0..length);
                start..rng.random_range(start + 1..=length)
            };
            let spoiled: Vec<_> = shape.iter().map(&mut run_in).collect();
            let is_spoiled = |place: usize| {
                let along = |axis: usize| place / shape[axis + 1..].iter().product::<usize>() % shape[axis];
                (0..shape.len()).all(|axis| spoiled[axis].contains(&along(axis)))
            };
            let baseline: Vec<f64> = (0..shape.iter().product()).map(|_| rng.random_range(1.0..2.0)).collect();
            let error = |place: usize| if is_spoiled(place) { 0.5 } else { 1e-6 };
            let values: Vec<_> = baseline.iter().enumerate().map(|(place, value)| value + error(place)).collect();

            let found = compare(&shape, &values, &baseline, rng.random_range(1..40));
            let count = spoiled.iter().map(Range::len).product::<usize>() as f64;
            assert_eq!(found.totals.differing, [values.len() as f64, count, count], "seed {seed}");
            assert_eq!(found.region(0.01).unwrap().concat(), spoiled, "seed {seed}");
            assert!(found.worst_index().unwrap().iter().zip(&spoiled).all(|(index, run)| run.contains(index)));
            let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
            let cosine = dot(&values, &baseline) / (dot(&values, &values) * dot(&baseline, &baseline)).sqrt();
            assert!((found.cosine().unwrap() - cosine).abs() < 1e-12 && (found.totals.max_error - 0.5).abs() < 1e-12);
        }
    }

    #[test]
    fn masks_in_the_same_places_are_equal_and_a_lone_nan_is_the_worst_error() {
        let masked = [1.0, f64::NEG_INFINITY, f64::NAN, 2.0];
        let same = compare(&[2, 2], &masked, &masked, 3);
        assert_eq!((same.cosine(), same.totals.squares, same.region(0.0)), (Some(1.0), 5.0, None));
        let spoiled = compare(&[2, 2], &masked, &[9.0, f64::NEG_INFINITY, 0.0, 2.0], 3);
        assert_eq!((spoiled.cosine(), spoiled.nonfinite_differences), (None, 1));
        assert_eq!(spoiled.worst_index(), Some(vec![1, 0]));
    }

    #[test]
    fn a_long_axis_is_binned() {
        let baseline = vec![1.0; 4 * MAX_BINS];
        let mut values = baseline.clone();
        values[100_001] = 2.0;
        let found = compare(&[baseline.len()], &values, &baseline, 4096);
        let runs = found.region(0.0).unwrap().concat();
        assert_eq!((runs.len(), runs[0].clone(), found.worst_index()), (1, 100_000..100_004, Some(vec![100_001])));
    }
}
