//! `slow-card` on a few small random clusters. `benches/accuracy.py` scores hundreds by the same rules.

use serde_json::Value;

use crate::simulate::Simulated;
use crate::support::ascq;

const MAX_RANKS: usize = 8;
/// A fault that costs less of the step than this may be reported or not.
const MUST_FIND_SHARE: f64 = 0.04;
const COST_TOLERANCE: f64 = 0.1;

fn rows(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn answers(reported: &Value, expected: &Value) -> bool {
    let is_same = |right: &Value| ["scope", "ranks", "cause", "reason"].iter().all(|key| reported[key] == right[key]);
    is_same(expected) || rows(&expected["alternatives"]).iter().any(is_same)
}

/// Fails on a wrong verdict. Returns the relative error of the cost, if the cluster has a single fault.
fn examine(workload: &str, seed: u64) -> Option<f64> {
    let flags = format!("--random --workload {workload} --seed {seed} --max-ranks {MAX_RANKS}");
    let capture = Simulated::new(&flags);
    let report = ascq(&["run", "slow-card", capture.path().to_str().unwrap(), "--json"]).exits(0).json();
    let truth = capture.truth();
    let (reported, expected) = (rows(&report["findings"]), rows(&truth["findings"]));

    let context = format!("{flags}\nexpected {:#}\nreported {:#}", truth["findings"], report["findings"]);
    let is_background =
        |said: &Value| said["scope"] == "cluster" && rows(&truth["background"]).contains(&said["cause"]);
    assert!(
        reported.iter().all(|said| is_background(said) || expected.iter().any(|row| answers(said, row))),
        "a false finding: {context}"
    );
    let mut cost_error = None;
    for row in expected.iter().filter(|row| row["share_of_step"].as_f64().unwrap() >= MUST_FIND_SHARE) {
        let said = reported.iter().find(|said| answers(said, row)).unwrap_or_else(|| panic!("a miss: {context}"));
        if expected.len() == 1 && row["scope"] != "stage" {
            let cost = |finding: &Value| finding["lost_ms_per_step"].as_f64().unwrap_or(0.0);
            cost_error = Some(cost(said) / cost(row) - 1.0);
        }
    }
    cost_error
}

fn check(clusters: impl Iterator<Item = (&'static str, u64)>) {
    let errors: Vec<_> =
        clusters.filter_map(|(workload, seed)| Some((workload, seed, examine(workload, seed)?))).collect();
    let mispriced = errors.iter().filter(|(.., error)| error.abs() > COST_TOLERANCE).count();
    assert!(errors.len() >= 6 && mispriced <= errors.len().div_ceil(5), "cost errors: {errors:?}");
}

#[test]
fn slow_card_is_right_on_random_pipelines() {
    check((0..12).map(|seed| ("pipeline", seed)));
}

#[test]
fn slow_card_is_right_on_the_other_workloads() {
    check(["interleaved", "fsdp", "moe", "ring", "decode", "rollout"].into_iter().cycle().zip(0..12));
}
