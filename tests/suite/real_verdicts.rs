//! `slow-card` on real captures. The right answers are model-labelled, except the moving case, which its publishers labelled.

use serde_json::Value;

use crate::support::{Verdict, shared};

const SLOW_LAUNCH: &str = "cluster [] host_dispatch slow_launch";
const HOST_GAPS: &str = "cluster [] host_dispatch host_gaps";
/// Cluster summaries do not show why.
const HOST_BOUND: &str = "cluster [] host_dispatch undetermined";

fn report(capture: &str) -> Option<Verdict> {
    Some(Verdict::on(shared(capture)?))
}

#[test]
fn a_heavy_last_stage_is_no_slow_card() {
    let Some(report) = report("real/ascend/pp2-dp2") else { return };
    assert_eq!(report.findings(), [SLOW_LAUNCH, "stage [2,3] compute stage_imbalance"]);
    report.says("conclusion", "No slow card");
    report.says("root_cause", "151936");
}

#[test]
fn a_database_names_the_late_rank_that_was_not_captured() {
    let Some(report) = report("real/ascend/db-level1") else { return };
    assert_eq!(report.findings(), ["rank [6] unknown not_captured", SLOW_LAUNCH]);
}

#[test]
fn text_shows_a_late_rank_without_naming_it() {
    let Some(report) = report("real/ascend/text-level1") else { return };
    assert_eq!(report.findings(), ["rank [] unknown not_captured", HOST_GAPS]);
}

#[test]
fn level0_blames_nobody_and_points_outside_the_capture() {
    for capture in ["real/ascend/text-level0", "real/ascend/db-level0"] {
        let Some(report) = report(capture) else { return };
        assert_eq!(report.findings(), ["rank [] unknown not_captured", SLOW_LAUNCH]);
        assert_eq!(report.0["findings"][0]["confidence"], "low");
        report.says("conclusion", "Cannot tell which card is slow: it may be a rank outside the capture");
        report.says("not_checked", "Level1");
    }
}

#[test]
fn the_rank_with_the_least_communication_is_the_worst() {
    let Some(report) = report("real/ascend/cluster-8rank") else { return };
    assert_eq!(report.findings()[0], HOST_BOUND);
    report.says("conclusion", "rank 1 the worst");
}

#[test]
fn stages_that_are_even_within_themselves_blame_no_rank() {
    for (capture, finding) in [("real/ascend/cluster-16rank", HOST_BOUND), ("real/ascend/old-2rank", HOST_GAPS)] {
        let Some(report) = report(capture) else { return };
        assert_eq!(report.findings(), [finding]);
        report.says("conclusion", "No slow card");
    }
}

#[test]
fn one_rank_alone_cannot_be_judged() {
    let Some(report) = report("real/ascend/msprof") else { return };
    report.says("conclusion", "Cannot tell");
}

#[test]
fn late_ranks_stand_out_of_a_host_bound_cluster() {
    for capture in ["cases/two-late-of-four", "cases/unparsed-rank"] {
        let Some(report) = report(capture) else { return };
        assert_eq!(report.findings(), [HOST_BOUND, "rank [1,2] host_dispatch undetermined"]);
        assert_eq!(
            report.0["not_checked"].to_string().contains("Rank 3: the profiler's output is empty"),
            capture.contains("unparsed")
        );
    }
}

#[test]
fn two_ranks_without_step_marks_are_enough() {
    let Some(report) = report("cases/two-ranks-no-steps") else { return };
    assert_eq!(report.findings(), ["rank [1] host_dispatch undetermined", HOST_BOUND]);
    assert_eq!(report.0["findings"][0]["lost_ms_per_step"], 140.9);
}

#[test]
fn long_sequences_that_move_are_the_clusters() {
    let Some(report) = report("cases/moving-long-sequences") else { return };
    let second_stage: Vec<_> = (64..128).step_by(2).collect();
    let stage = format!("stage {} compute stage_imbalance", Value::from(second_stage));
    assert_eq!(report.findings(), ["cluster [] compute undetermined", &stage]);
}
