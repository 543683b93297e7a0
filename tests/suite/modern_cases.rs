//! `slow-card` and the step model on captures from a simulator that shares no code with ours.

use serde_json::json;

use crate::support::{Verdict, ascq, rows, shared};

const SLOW_CARD_2: &str = "rank [2] compute degraded_hardware";

fn case(path: &str) -> Option<String> {
    shared(&format!("cases/{path}"))
}

#[test]
fn modern_jobs_have_their_culprit_and_its_cost() {
    for (job, finding, ms) in [
        ("fsdp-slow-card", SLOW_CARD_2, 13.5),
        ("fsdp-slow-host", "rank [5] host_dispatch slow_launch", 82.0),
        ("interleaved-slow-card", "rank [3] compute degraded_hardware", 46.4),
        ("moe-hot-per-layer", "rank [2,3,4] compute dynamic_shape", 57.2),
        ("moe-slow-port", "link [4] slow_link degraded_link", 59.0),
        ("rollout-long-tail", "rank [6,7] compute uneven_load", 107.5),
    ] {
        let Some(data) = case(&format!("modern/{job}.tar.gz")) else { return };
        Verdict::on(data).blames_only(finding, ms);
    }
}

#[test]
fn healthy_jobs_have_no_card_blamed() {
    for job in ["modern/fsdp-varying-lengths.tar.gz", "modern/decode-idle-replica.tar.gz", "host-runs-ahead"] {
        let Some(data) = case(job) else { return };
        assert_eq!(Verdict::on(data).says("conclusion", "No slow card").blames(), [""; 0], "{job}");
    }
}

#[test]
fn kernels_that_wait_are_found_whatever_their_name() {
    for job in [
        "fused-moe-kernels/DispatchFFNCombine",
        "fused-moe-kernels/MoeLowLatencyDispatchV2",
        "mindspore-no-schedule/mindspore",
    ] {
        let Some(data) = case(job) else { return };
        Verdict::on(data).blames_only(SLOW_CARD_2, 15.0);
    }
    let Some(data) = case("fused-moe-late-host/data") else { return };
    Verdict::on(data).blames_only("rank [2] host_dispatch undetermined", 62.0);
}

#[test]
fn a_server_is_cut_into_iterations_and_waiting_for_a_request_is_no_fault() {
    let Some(data) = case("serving-without-steps") else { return };
    let (baseline, slower) = (format!("{data}/baseline.tar.gz"), format!("{data}/slower.tar.gz"));
    assert_eq!(Verdict::on(&baseline).findings(), [""; 0]);
    let phases = "SELECT phase, count(*) AS n, round(median(duration_us) / 1e3, 1) AS ms FROM iterations WHERE rank = 0 GROUP BY 1 ORDER BY 1";
    let phases = rows(phases, &baseline);
    assert_eq!(phases[0], json!({"phase": "decode", "n": 100, "ms": 5.2}));
    assert_eq!((&phases[1]["phase"], &phases[1]["n"]), (&json!("prefill"), &json!(2)));
    let idle = "SELECT round(duration_us / 1e6) AS s FROM time_budget WHERE part = 'no_work' AND rank = 0";
    assert_eq!(rows(idle, &baseline), [json!({"s": 2.0})]);
    let step = &ascq(&["run", "run-diff", &slower, "--baseline", &baseline, "--json"]).exits(0).json()[0];
    assert!((step["ratio"].as_f64().unwrap() - 6.10 / 5.19).abs() < 0.02, "{step}");
}

#[test]
fn preparing_under_the_step_before_is_no_lost_time() {
    let Some(data) = case("host-runs-ahead") else { return };
    let scratch = crate::support::Scratch::new();
    crate::support::copy_files(&data, scratch.at("summaries"), |name| name != "kernel_details.csv");
    for data in [data, scratch.at("summaries")] {
        let steps = rows("SELECT DISTINCT round(step_ms, 1) AS ms FROM step_summary", &data);
        assert_eq!((steps, Verdict::on(data).blames()), (vec![json!({"ms": 1.7})], vec![]));
    }
}

#[test]
fn summaries_cannot_tell_many_slow_cards_from_a_few_light_ones() {
    let Some(data) = case("quarter-of-ranks-lighter/data") else { return };
    assert_eq!(
        Verdict::on(data)
            .says("conclusion", "Cannot tell")
            .says("conclusion", "ranks 12-15,28-31 are ahead")
            .findings(),
        [""; 0]
    );
}

#[test]
fn a_small_stall_of_all_ranks_is_a_remark() {
    let Some(data) = case("periodic-gc-all-ranks/data") else { return };
    assert_eq!(Verdict::on(&data).says("conclusion", "in steps 13,17,21,25, for up to 130 ms").findings(), [""; 0]);
    assert_eq!(Verdict::with(&data, &["--min-share", "0.005"]).findings(), ["cluster [] host_dispatch host_gaps"]);
}

#[test]
fn usual_rates_follow_the_chip() {
    let Some(data) = case("a3-link-rate/small-packets") else { return };
    assert_eq!(Verdict::on(&data).says("not_checked", "A2 was assumed").findings(), [""; 0]);
    assert_eq!(Verdict::with(&data, &["--chip", "a3"]).findings(), ["cluster [] slow_link small_packets"]);
    Verdict::with(&data, &["--chip", "950"]).says("not_checked", "compared only with each other");
}
