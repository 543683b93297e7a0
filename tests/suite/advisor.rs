//! `why-slow`, `op-efficiency` and `memory-peak` on whole captures. The answers on real ones are model-labelled.

use serde_json::{Value, json};

use crate::support::{SAMPLE, Verdict, ascq, shared, simulated};
use crate::timelines::cells;

struct Report(Value);

impl Report {
    fn on(data: impl AsRef<std::path::Path>) -> Self {
        let report = ascq(&["run", "why-slow", data.as_ref().to_str().unwrap(), "--json"]).exits(0).json();
        let shares: f64 = report["budget"].as_array().unwrap().iter().map(|row| row["share"].as_f64().unwrap()).sum();
        assert!((shares - 1.0).abs() < 0.002, "{}", report["budget"]);
        Report(report)
    }

    fn all(&self, kind: &str) -> Vec<&Value> {
        self.0["opportunities"].as_array().unwrap().iter().filter(|row| row["kind"] == kind).collect()
    }

    fn finds(&self, kind: &str, texts: &[&str]) -> &Self {
        let found = self.all(kind).iter().any(|row| texts.iter().all(|text| row.to_string().contains(text)));
        assert!(found, "no {kind} with {texts:?} in {:#}", self.0["opportunities"]);
        self
    }
}

#[test]
fn communication_is_found_by_its_role_and_the_bubble_with_its_micro_batches() {
    let flags = "--tp 2 --dp 2 --layers 4 --steps 2";
    Report::on(simulated(&format!("{flags} --pp 2 --micro-batches 2 --fault small_packets")))
        .finds("exposed_communication", &["\"tensor\""])
        .finds("exposed_communication", &["\"data\""])
        .finds("pipeline_bubble", &["2 micro-batches on 2 stages"])
        .finds("small_packets", &["HCCS"]);
    let plain = Report::on(simulated(&format!("{flags} --pp 1")));
    assert!(plain.all("pipeline_bubble").is_empty() && plain.all("small_packets").is_empty());
    let roles = |flags| -> Vec<_> {
        Report::on(simulated(flags)).all("exposed_communication").iter().map(|row| row["culprit"].clone()).collect()
    };
    assert_eq!(roles("--dp 4 --layers 8 --steps 2"), ["tensor", "data"]);
    assert_eq!(roles("--dp 4 --layers 8 --steps 2 --overlap"), ["tensor"]);
}

#[test]
fn a_server_is_shown_by_phase_and_a_slow_card_comes_first() {
    let report = Report::on(simulated("--workload decode --tp 2 --dp 1 --layers 2"));
    let decode = &report.0["phases"][0];
    assert!(decode["phase"] == "decode" && decode["p99_ms"].as_f64() >= decode["p50_ms"].as_f64(), "{decode}");
    assert!(!report.0["opportunities"].to_string().contains("TASK_QUEUE_ENABLE"));
    assert_eq!(Report::on(SAMPLE).0["opportunities"][0]["ranks"], json!([2]));
    assert!(ascq(&["run", "why-slow", SAMPLE, "--lang", "zh"]).exits(0).stdout.contains("处理慢卡"));
}

#[test]
fn a_real_pipeline_gets_its_bubble_its_launches_its_loss_and_its_matmul() {
    let Some(data) = shared("real/ascend/pp2-dp2") else { return };
    Report::on(&data)
        .finds("pipeline_bubble", &["Rank 0 spends 313.9 ms", "2 micro-batches"])
        .finds("launch_overhead", &["147.0 of rank 0's 158.6 ms"])
        .finds("exposed_communication", &["none of it is overlapped"])
        .finds("unfused_loss", &["Rank 2 runs 108."])
        .finds("slow_kernel", &["4096,151936;151936,1024", "36.8 ms", "69.2 TFLOP/s", "172.2, 231.7"]);
    let matmuls = "SELECT round(sum(tflops * total_us) / 1e6, 2), round(sum(total_us) / 1e3, 2), max(peak_tflops) \
        FROM op_efficiency WHERE rank = 0 AND op_type LIKE 'MatMul%'";
    assert_eq!(cells(matmuls, &data), json!([[10.82, 58.02, 270.3]]));
    let memory = "SELECT round(max(peak_allocated_bytes) / 1048576e0), round(sum(bytes) / 1048576e0), \
        round(sum(bytes) FILTER (WHERE holder = 'before the capture') / 1048576e0), max(hccl_bytes) > 0 FROM memory_peak WHERE rank = 2";
    assert_eq!(cells(memory, &data), json!([[10818.0, 10818.0, 4305.0, true]]));
}

#[test]
fn real_captures_show_compilation_an_unfused_optimizer_and_a_bubble() {
    let Some(data) = shared("real/ascend") else { return };
    Report::on(format!("{data}/db-level1"))
        .finds("compilation", &["19 calls of aclopCompileAndExecute take 27.6 ms", "jit_compile=False", "medium"])
        .finds("unfused_optimizer", &["main.py(366)"]);
    Report::on(format!("{data}/cluster-16rank")).finds("pipeline_bubble", &["178.3 to 19"]);
}

#[test]
fn uncovered_communication_is_in_the_conclusion_of_both_reports() {
    let Some(data) = shared("cases/communication-bound/data") else { return };
    Verdict::on(&data).says("conclusion", "70% of the step");
    assert_eq!(Report::on(&data).0["opportunities"][0]["kind"], "exposed_communication");
}
