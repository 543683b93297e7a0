//! `regression`, and what `--fail-on-finding` does for want of data.

use std::fs;
use std::path::Path;

use serde_json::Value;

use crate::support::{Outcome, SAMPLE, Scratch, ascq, edit_files, shared, simulated};
use crate::timelines::writer::{ASCEND, Job, KINETO};

const JOB: &str = "--tp 2 --dp 2 --layers 4 --steps 6";

fn gate(new: impl AsRef<Path>, old: impl AsRef<Path>, flags: &[&str]) -> Outcome {
    let [new, old] = [new.as_ref(), old.as_ref()].map(|path| path.to_str().unwrap());
    ascq(&[&["run", "regression", new, "--baseline", old, "--fail-on-finding", "--json"], flags].concat())
}

fn figure(report: &Value, name: &str) -> Value {
    report["verdict"].as_array().unwrap().iter().find(|row| row["figure"] == name).cloned().unwrap_or_default()
}

#[test]
fn another_seed_passes_and_a_slow_card_fails_with_its_rank() {
    let (old, scratch) = (simulated(JOB), Scratch::new());
    let same = gate(simulated(&format!("{JOB} --seed 9")), &old, &[]).exits(0).json();
    assert!(figure(&same, "step")["outcome"] == "same" && figure(&same, "memory").is_null(), "{same}");

    let new = simulated(&format!("{JOB} --seed 9 --fault degraded_hardware:rank=3,cost=0.12"));
    ascq(&["pack", old.path().to_str().unwrap(), &scratch.at("pack")]).exits(0);
    let worse = gate(&new, scratch.at("pack"), &[]).exits(1).json();
    let step = figure(&worse, "step");
    assert!(step["cause"].as_str().unwrap().contains("waiting for rank 3, whose kernels take"), "{step}");
    let parts: f64 = worse["parts"].as_array().unwrap().iter().map(|row| row["diff_ms"].as_f64().unwrap()).sum();
    assert!((parts - (step["current"].as_f64().unwrap() - step["baseline"].as_f64().unwrap())).abs() < 0.01);
    gate(&new, &old, &["--max-regression", "30%"]).exits(0);
    gate(&new, &old, &["--max-regression", "5"]).exits(2).says("write it as 5% or 0.05");
    assert_eq!(figure(&gate(&old, &new, &[]).exits(0).json(), "step")["outcome"], "better");
    gate(&new, &old, &["--steps", "2"]).exits(2).says("could not be judged");
    gate(&new, scratch.at("missing"), &[]).exits(2);
}

#[test]
fn more_calls_are_told_from_slower_calls_and_jobs_of_two_sizes_are_compared_by_their_means() {
    let old = simulated(JOB);
    for (fault, how) in [("uneven_load", "more_calls"), ("degraded_hardware", "slower")] {
        let report = gate(simulated(&format!("{JOB} --fault {fault}:host=0,factor=1.5")), &old, &[]).exits(1).json();
        assert_eq!([&report["details"][0]["kind"], &report["details"][0]["how"]], ["kernel", how], "{report:#}");
    }
    let larger = gate(simulated("--tp 2 --dp 4 --layers 4 --steps 6"), &old, &[]).json();
    assert!(larger["notes"].to_string().contains("This job has 16 ranks and the baseline 8"), "{larger}");
}

#[test]
fn a_port_is_paired_with_its_gpu_run_by_op_shapes_and_module() {
    let scratch = Scratch::new();
    let [npu, gpu] =
        [(ASCEND, "npu"), (KINETO, "gpu")].map(|(job, name)| Job { slow_rank: None, ..job }.write(&scratch.at(name)));
    edit_files(&gpu, |_| true, |text| text.replace("Conv2D1", "cutlass").replace("\"dur\":3000", "\"dur\":1000"));
    let report = gate(&npu, &gpu, &[]).json();
    assert!(
        report["details"][0]["name"] == "aten::conv2d 8,16 Conv2d_0" && report["details"][0]["diff_ms"] == 2.0,
        "{report:#}"
    );
}

#[test]
fn a_rule_of_the_users_does_not_pass_for_want_of_data() {
    let rules = Scratch::new();
    for (name, sql) in [
        ("huge", "-- @finding\nSELECT * FROM memory_usage WHERE allocated_bytes > 1e12"),
        ("_helper", "SELECT * FROM memory_usage"),
        ("through", "-- @finding\nSELECT * FROM _helper"),
        ("long", "-- @finding\nWITH own AS (SELECT * FROM kernels) SELECT * FROM own WHERE duration_us > 1e9"),
        ("links", "-- @finding\nSELECT * FROM slow_card_findings WHERE scope = 'link'"),
    ] {
        fs::write(rules.at(&format!("{name}.sql")), sql).unwrap();
    }
    let run = |name, flags: &[&str]| ascq(&[&["run", name, SAMPLE, "--queries", &rules.at("")], flags].concat());
    run("huge", &[]).exits(0);
    for name in ["huge", "through"] {
        run(name, &["--fail-on-finding"]).exits(2).says("memory_usage has no rows to judge by");
    }
    for name in ["long", "links"] {
        run(name, &["--fail-on-finding"]).exits(0);
    }
    run("long", &["--fail-on-finding", "--ranks", "77"]).exits(2);
}

#[test]
fn a_server_is_judged_phase_by_phase() {
    let Some(case) = shared("cases/serving-without-steps") else { return };
    let report = gate(format!("{case}/slower.tar.gz"), format!("{case}/baseline.tar.gz"), &[]).exits(1).json();
    assert!((0.17..0.18).contains(&figure(&report, "decode")["change"].as_f64().unwrap()));
    assert_eq!(figure(&report, "prefill")["outcome"], "same");
}

#[test]
fn one_real_step_is_too_few_but_more_memory_fails_the_gate() {
    let Some(real) = shared("real/ascend") else { return };
    let report = gate(format!("{real}/text-level1"), format!("{real}/text-level0"), &[]).exits(2).json();
    let first = report["conclusion"][0]["text"].as_str().unwrap();
    assert!(["waiting for a peer", "unchanged (+0.6%)", "too few"].iter().all(|text| first.contains(text)), "{first}");

    let (old, scratch) = (format!("{real}/pp2-dp2"), Scratch::new());
    let new = scratch.copy(&old, "new");
    let more = |line: &str| {
        let raised = |(index, cell): (usize, &str)| {
            cell.parse::<f64>().ok().filter(|_| index == 2).map_or(cell.to_owned(), |mib| (mib + 2048.0).to_string())
        };
        line.split(',').enumerate().map(raised).collect::<Vec<_>>().join(",") + "\n"
    };
    edit_files(
        format!("{new}/rank_2_ascend_pt"),
        |name| name.ends_with("memory_record.csv"),
        |text| text.lines().map(more).collect(),
    );
    let memory = figure(&gate(&new, &old, &[]).exits(1).json(), "memory");
    assert!(memory["outcome"] == "worse" && memory["cause"].as_str().unwrap().starts_with("rank 2"), "{memory}");

    let apis = ascq(&["run", "run-diff", &old, "--baseline", &format!("{real}/text-level1"), "--top", "500"]).exits(0);
    assert!(!apis.says("at the level runtime").stdout.contains(" StreamSynchronize"));
}
