//! Comparing a rank with its peers.

use foldhash::{HashMap, HashSet};

pub fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_unstable_by(f64::total_cmp);
    (!values.is_empty()).then(|| (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0)
}

/// The median of the smaller half. NaN is skipped.
pub fn faster_half_median(mut times: Vec<f64>) -> Option<f64> {
    times.retain(|time| !time.is_nan());
    times.sort_unstable_by(f64::total_cmp);
    times.truncate((times.len() / 2).max(1));
    median(times)
}

/// Of rows of rank, step and excess, the ranks that are near the worst in most steps; then the same without them.
pub fn persistent_ranks(
    mut left: Vec<(i64, Option<i64>, f64)>,
    share_of_worst: f64,
    share_of_steps: f64,
) -> HashSet<i64> {
    let mut blamed = HashSet::default();
    loop {
        let mut worst: HashMap<Option<i64>, f64> = HashMap::default();
        for &(_, step, excess) in &left {
            worst.entry(step).and_modify(|worst| *worst = worst.max(excess)).or_insert(excess);
        }
        let mut near_worst: HashMap<i64, usize> = HashMap::default();
        for (rank, ..) in left.iter().filter(|(_, step, excess)| *excess >= worst[step] * share_of_worst) {
            *near_worst.entry(*rank).or_default() += 1;
        }
        near_worst.retain(|_, steps| *steps as f64 / worst.len() as f64 >= share_of_steps);
        if near_worst.is_empty() {
            return blamed;
        }
        blamed.extend(near_worst.into_keys());
        left.retain(|(rank, ..)| !blamed.contains(rank));
    }
}
