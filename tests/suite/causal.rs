//! The causal queries on simulated clusters, against the simulator's truth.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{ascq, read_json, rows, simulated};

struct Cluster(TempDir);

impl Cluster {
    fn simulate(flags: &str) -> Self {
        Cluster(simulated(&format!("--layers 1 --steps 2 {flags}")))
    }

    fn path(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    fn run(&self, query: &str, flags: &[&str]) -> Value {
        ascq(&[&["run", query, self.path(), "--json"], flags].concat()).exits(0).json()
    }

    fn true_cost(&self) -> f64 {
        read_json(self.0.path().join("truth.json"))["findings"][0]["lost_ms_per_step"].as_f64().unwrap()
    }
}

#[test]
fn a_victim_is_followed_back_to_the_culprit() {
    let cluster =
        Cluster::simulate("--tp 2 --dp 2 --pp 1 --fault degraded_hardware:rank=3 --no-metadata --sequence-drift");
    let waits = cluster.run("late-arrivals", &["--min-wait-ms", "2"]);
    let waits = waits.as_array().unwrap();
    assert!(waits.iter().all(|row| row["origin_rank"] == 3), "{waits:?}");
    assert!(waits.iter().any(|row| row["late_rank"] == 2 && row["waiting_ranks"] == json!([0])), "{waits:?}");
}

#[test]
fn every_call_of_a_skewed_pipeline_finds_its_partners() {
    let cluster = Cluster::simulate("--tp 2 --dp 2 --pp 4 --no-metadata --sequence-drift --clock-skew-ms 40");
    let sql = "SELECT min(members) AS least, max(members) AS most FROM comm_matches WHERE kind IN ('send', 'receive', 'batchsendrecv')";
    assert_eq!(rows(sql, cluster.path()), [json!({"least": 2, "most": 2})]);
    let stages = rows("SELECT count(*) AS placed FROM step_summary WHERE stage = rank / 4", cluster.path());
    assert_eq!(stages, [json!({"placed": 16})]);
}

#[test]
fn what_if_prices_the_culprit_and_not_its_victims() {
    let cluster = Cluster::simulate("--dp 2 --pp 2 --fault uneven_load:rank=1");
    let saved = |ranks| cluster.run("what-if", &["--fix", ranks])[0]["saved_ms_per_step"].as_f64().unwrap();
    assert!((saved("1") / cluster.true_cost() - 1.0).abs() < 0.05);
    assert!(saved("3") < 0.1 * cluster.true_cost());
}

#[test]
fn two_faults_that_hide_each_other_are_both_reported() {
    let cluster = Cluster::simulate(
        "--tp 1 --dp 4 --pp 1 --fault degraded_hardware:rank=1,factor=1.4 --fault host_gaps:rank=2,ms=60",
    );
    let findings = cluster.run("slow-card", &["--section", "findings"]);
    let mut ranks: Vec<_> = findings.as_array().unwrap().iter().map(|row| row["ranks"].to_string()).collect();
    ranks.sort();
    assert_eq!(ranks, ["[1]", "[2]"]);
    assert!(findings.to_string().contains("Another fault hides this one"));
}

#[test]
fn a_gap_is_named_by_what_filled_it() {
    for (fill, named) in [
        ("gc", "garbage collection"),
        ("data", "data loading"),
        ("compile", "operator compilation"),
        ("queue", "dispatch queue"),
    ] {
        let cluster =
            Cluster::simulate(&format!("--tp 1 --dp 2 --pp 1 --export db --fault host_gaps:rank=1,fill={fill}"));
        let finding = &cluster.run("slow-card", &["--section", "findings"])[0];
        assert_eq!((&finding["ranks"], &finding["reason"]), (&json!([1]), &json!("host_gaps")));
        assert!(finding["evidence"].as_str().unwrap().contains(named), "{finding}");
    }
}

#[test]
fn idle_gaps_shows_the_stall_on_the_slow_rank() {
    let cluster = Cluster::simulate("--dp 2 --export db --fault host_gaps:rank=1,fill=allocator");
    let gap = &cluster.run("idle-gaps", &[])[0];
    assert_eq!((&gap["rank"], &gap["filled_by"]), (&json!(1), &json!("aclrtMalloc")));
}

#[test]
fn run_diff_shows_what_a_fix_changed() {
    let (before, after) = (Cluster::simulate("--dp 2 --fault degraded_hardware:rank=1"), Cluster::simulate("--dp 2"));
    let changes = after.run("run-diff", &["--baseline", before.path()]);
    assert_eq!(changes[0]["name"], "step");
    assert!((changes[0]["diff_ms"].as_f64().unwrap() / before.true_cost() + 1.0).abs() < 0.1);
    let op = changes.as_array().unwrap().iter().find(|row| row["kind"] == "op").unwrap();
    assert_eq!((&op["name"], &op["most_changed_rank"]), (&json!("MatMulV3"), &json!(1)));
    ascq(&["run", "run-diff", after.path()]).exits(2).says("--baseline");
}

#[test]
fn a_phase_within_other_hosts_is_no_late_rank() {
    let cluster = Cluster::simulate("--tp 4 --dp 3 --pp 1 --micro-batches 1 --no-metadata --sample 7,9,11");
    assert_eq!(cluster.run("slow-card", &["--section", "findings"]), json!([]));
}

#[test]
fn a_neighbour_on_another_host_is_not_named_for_passing_a_delay_on() {
    let cluster = Cluster::simulate("--tp 1 --dp 16 --pp 1 --export db --sample 4,5 --fault host_gaps:rank=9,cost=0.4");
    let finding = &cluster.run("slow-card", &["--section", "findings"])[0];
    assert_eq!((&finding["reason"], &finding["ranks"]), (&json!("not_captured"), &json!([])));
}
