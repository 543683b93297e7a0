//! `ascq simulate`: the files it writes, the physics behind them, and the truth it records.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use ascq::simulate::{Fault, Job, P2p, Scenario, truth_of};
use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{self, files_under, read_json, simulate, simulated};

/// Four ranks on one host, for two short steps.
const SMALL: &str = "--tp 2 --dp 2 --pp 1 --layers 1 --micro-batches 2 --steps 2";
/// Sixteen ranks on two hosts, for one short step.
const TWO_HOSTS: &str = "--tp 2 --dp 8 --pp 1 --layers 1 --micro-batches 1 --steps 1";

type Row = BTreeMap<String, String>;

/// A capture in a temporary folder.
pub struct Simulated(TempDir);

impl Simulated {
    pub fn new(flags: &str) -> Self {
        Self(simulated(flags))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn truth(&self) -> Value {
        read_json(self.path().join("truth.json"))
    }

    fn folder(&self, rank: usize) -> Option<PathBuf> {
        let mut folders = fs::read_dir(self.path()).unwrap().map(|entry| entry.unwrap().path());
        folders.find(|folder| folder.join(format!("profiler_info_{rank}.json")).exists())
    }

    fn file(&self, rank: usize, name: &str) -> PathBuf {
        self.folder(rank).unwrap().join("ASCEND_PROFILER_OUTPUT").join(name)
    }

    fn csv(&self, rank: usize, name: &str) -> Vec<Row> {
        csv::Reader::from_path(self.file(rank, name)).unwrap().deserialize().map(Result::unwrap).collect()
    }

    /// The sum of a column of `step_trace_time.csv`.
    fn time(&self, rank: usize, column: &str) -> f64 {
        self.csv(rank, "step_trace_time.csv").iter().map(|row| number(row, column)).sum()
    }

    fn query(&self, rank: usize, sql: &str) -> f64 {
        let database = Connection::open(self.file(rank, &format!("ascend_pytorch_profiler_{rank}.db"))).unwrap();
        database.execute("ATTACH ? AS analysis", [self.file(rank, "analysis.db").to_str()]).unwrap();
        database.query_row(sql, [], |row| row.get(0)).unwrap()
    }

    /// The name and the end of each communication call, by the rank's own clock.
    fn calls(&self, rank: usize) -> Vec<(String, f64)> {
        let calls = self.csv(rank, "kernel_details.csv").into_iter().filter(|row| row["Name"].starts_with("hcom_"));
        calls.map(|row| (row["Name"].clone(), number(&row, "Start Time(us)") + number(&row, "Duration(us)"))).collect()
    }
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].trim().parse().unwrap()
}

fn contents(root: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entry = |file: &PathBuf| (file.strip_prefix(root).unwrap().to_owned(), fs::read(file).unwrap());
    files_under(root).iter().map(entry).collect()
}

#[track_caller]
fn assert_near(actual: f64, expected: f64, share: f64) {
    assert!((actual - expected).abs() <= share * expected.abs(), "{actual} is not within {share} of {expected}");
}

fn truth(job: Job, faults: &[&str]) -> ascq::simulate::Truth {
    let faults = faults.iter().map(|fault| fault.parse().unwrap()).collect();
    truth_of(&Scenario { job, faults, ..Scenario::default() }).unwrap()
}

#[test]
fn the_sample_capture_is_what_its_command_writes() {
    let testdata = support::project("testdata");
    let readme = fs::read_to_string(testdata.join("README.md")).unwrap();
    let flags = readme.lines().find_map(|line| line.strip_prefix("ascq simulate testdata/slow-card ")).unwrap();
    let kept = contents(&testdata.join("slow-card"));
    assert!(kept == contents(Simulated::new(flags).path()), "write it again, as testdata/README.md says");
    assert!(kept.values().map(Vec::len).sum::<usize>() < 600_000);
}

#[test]
fn the_seed_decides_every_byte() {
    let write = |more: &str| contents(Simulated::new(&format!("{SMALL} --export both {more}")).path());
    let first = write("--seed 1 --threads 1");
    assert!(first == write("--seed 1 --threads 3"));
    assert!(first != write("--seed 2"));
}

#[test]
fn text_and_database_tell_the_same_story() {
    let capture = Simulated::new("--dp 8 --pp 1 --micro-batches 1 --steps 1 --export both --overlap --sample 9");
    let kernels = capture.csv(9, "kernel_details.csv");
    assert_eq!(kernels[0].len(), 47);
    assert!(kernels[0]["Start Time(us)"].ends_with('\t'));
    assert!(capture.time(9, "Overlapped") > 0.0);

    let computing = capture.time(9, "Computing");
    let compute_rows = kernels.iter().filter(|row| row["Accelerator Core"] != "COMMUNICATION");
    for other in [
        compute_rows.map(|row| number(row, "Duration(us)")).sum(),
        capture.csv(9, "op_statistic.csv").iter().map(|row| number(row, "Total Time(us)")).sum(),
        capture.query(9, "SELECT sum(endNs - startNs) / 1e3 FROM TASK JOIN COMPUTE_TASK_INFO USING (globalTaskId)"),
        capture.query(9, "SELECT sum(computing) FROM StepTraceTime"),
    ] {
        assert_near(other, computing, 1e-9);
    }

    let totals = &read_json(capture.file(9, "communication.json"))["step1"]["collective"]["Total Op Info"];
    for (transport, link_type) in [("HCCS", 1), ("RDMA", 3)] {
        let megabytes = totals["Communication Bandwidth Info"][transport]["Transit Size(MB)"].as_f64().unwrap();
        let in_matrix = format!(
            "SELECT sum(transit_size) FROM CommAnalyzerMatrix
             WHERE hccl_op_name LIKE '%-total' AND transport_type = '{transport}'"
        );
        let in_pieces = format!("SELECT sum(size) / 1e6 FROM COMMUNICATION_TASK_INFO WHERE linkType = {link_type}");
        assert_near(capture.query(9, &in_matrix), megabytes, 1e-9);
        assert_near(capture.query(9, &in_pieces), megabytes, 1e-5);
    }
}

#[test]
fn a_healthy_job_is_even_and_not_host_bound() {
    for shape in ["--tp 1 --dp 2 --pp 1", "--tp 8 --dp 1 --pp 1", "--tp 1 --dp 2 --pp 4"] {
        let capture = Simulated::new(&format!("{shape} --layers 1 --micro-batches 1 --steps 2"));
        let truth = capture.truth();
        assert_eq!((&truth["healthy"], &truth["findings"]), (&json!(true), &json!([])));
        let host_us = capture.time(0, "Free") + capture.time(0, "Preparing");
        assert!(host_us < 0.1 * 2e3 * truth["step_ms"].as_f64().unwrap(), "{shape}: {host_us}");
        assert_near(capture.time(1, "Computing"), capture.time(0, "Computing"), 0.02);
    }
}

#[test]
fn members_of_a_collective_end_together_and_the_slow_card_waits_least() {
    let capture = Simulated::new(&format!("{SMALL} --fault degraded_hardware:rank=1,factor=1.5"));
    let partner: BTreeMap<_, _> = capture.calls(0).into_iter().collect();
    let shared: Vec<f64> = capture.calls(1).iter().filter_map(|(name, end)| Some(end - partner.get(name)?)).collect();
    assert_eq!(shared.len(), 2 * (2 * 4 + 1), "the tensor group's calls and the world's");
    assert!(shared.iter().all(|difference| difference.abs() < 5.0));
    assert_near(capture.time(1, "Computing"), 1.5 * capture.time(0, "Computing"), 0.02);
    for victim in [0, 2, 3] {
        assert!(capture.time(victim, "Communication") > 1.5 * capture.time(1, "Communication"));
    }
}

#[test]
fn the_true_cost_is_the_difference_between_two_captures() {
    let step_ms = |capture: &Simulated| {
        let sum = ["Stage", "Bubble", "Preparing"].map(|column| capture.time(0, column)).iter().sum::<f64>();
        sum / 2e3
    };
    let healthy = Simulated::new(SMALL);
    for fault in
        ["slow_launch", "extra_sync", "host_gaps", "uneven_load", "dynamic_shape", "degraded_link", "unaligned"]
    {
        let faulty = Simulated::new(&format!("{SMALL} --fault {fault}"));
        let truth = faulty.truth();
        assert_eq!(truth["findings"][0]["reason"], fault);
        assert_eq!(truth["step_ms_without_faults"], healthy.truth()["step_ms"]);
        assert!(truth["findings"][0]["share_of_step"].as_f64().unwrap() > 0.1, "{truth}");
        assert_near(
            truth["findings"][0]["lost_ms_per_step"].as_f64().unwrap(),
            step_ms(&faulty) - step_ms(&healthy),
            0.01,
        );
    }
}

#[test]
fn each_card_fault_leaves_its_own_mark() {
    const MS: &str = "total(endNs - startNs) / 1e6";
    let api = |measure: &str, name: &str| {
        format!("SELECT {measure} FROM CANN_API JOIN STRING_IDS ON id = name WHERE value = '{name}'")
    };
    let op =
        |name: &str| format!("SELECT {MS} FROM PYTORCH_API JOIN STRING_IDS ON id = name WHERE value LIKE '{name}'");
    let shaped =
        "SELECT count(*) FROM COMPUTE_TASK_INFO JOIN STRING_IDS ON id = inputShapes WHERE value LIKE '\"8192,11264\"'";
    // The fault, a figure, and how far rank 1's is above rank 0's over the two steps.
    let marks = [
        ("slow_launch:ms=20", api(MS, "launch"), 40.0),
        ("extra_sync:calls=30", api("count(*)", "aclrtSynchronizeStream"), 60.0),
        ("host_gaps:ms=20,fill=gc", format!("SELECT {MS} FROM GC_RECORD"), 40.0),
        ("host_gaps:ms=20,fill=data,step=2", op("%DataLoader%"), 20.0),
        ("host_gaps:ms=20,fill=allocator", api(MS, "aclrtMalloc"), 40.0),
        ("host_gaps:ms=20,fill=compile", api(MS, "opCompile"), 40.0),
        ("host_gaps:ms=20,fill=queue", op("Enqueue"), 40.0),
        ("uneven_load:factor=2", api("count(*)", "aclnnSwiGlu"), 4.0),
        ("dynamic_shape:factor=2", shaped.to_owned(), 4.0),
        ("degraded_hardware:factor=1.5", "SELECT min(freq) FROM AICORE_FREQ".to_owned(), -600.0),
    ];
    for (fault, sql, excess) in marks {
        let capture = Simulated::new(&format!("{SMALL} --export db --sample 0-1 --fault {fault},rank=1"));
        assert_near(capture.query(1, &sql) - capture.query(0, &sql), excess, 0.1);
    }
}

#[test]
fn each_link_fault_leaves_its_own_mark() {
    let simulate = |fault: &str| Simulated::new(&format!("{TWO_HOSTS} --export db --sample 0,2 --fault {fault}"));
    let rate = |capture: &Simulated, rank: usize, local_peer: usize| {
        let link = format!("dst_rank = '{local_peer}' AND transit_size > 1 AND hccl_op_name = 'allreduce-total'");
        capture.query(rank, &format!("SELECT min(bandwidth) FROM CommAnalyzerMatrix WHERE {link}"))
    };
    // Ranks 0, 2, 4 and 6 are 0 to 3 in their data-parallel group.
    let one_link = simulate("degraded_link:link=0-4,factor=2");
    assert_near(rate(&one_link, 0, 2), rate(&one_link, 0, 3) / 2.0, 0.1);
    let one_card = simulate("degraded_link:rank=0,factor=4");
    assert_near(rate(&one_card, 0, 3), rate(&one_card, 2, 3) / 4.0, 0.1);
    assert_eq!(one_card.truth()["findings"][0]["ranks"], json!([0]));

    let packets = "SELECT max(package_size) * 1e6 FROM CommAnalyzerBandwidth WHERE transport_type = 'HCCS'";
    assert!(simulate("small_packets:factor=12").query(0, packets) < 32_768.0);
    assert_eq!(simulate("unaligned:factor=3").query(0, packets).round() % 512.0, 6.0);
    assert_eq!(one_link.query(0, packets).round() % 512.0, 0.0);

    let timeout = simulate("retransmission:link=0-8");
    assert_eq!([0, 2].map(|rank| timeout.query(rank, "SELECT sum(retry) FROM COMMUNICATION_OP")), [1.0, 0.0]);
    assert!(timeout.query(2, "SELECT max(elapse_time) FROM CommAnalyzerTime") > 4000.0);
}

#[test]
fn a_moving_fault_visits_another_rank_in_each_step() {
    for (fault, column) in [("host_gaps:rank=moving,ms=40", "Free"), ("long_sequences:factor=1.5", "Computing")] {
        let capture =
            Simulated::new(&format!("--tp 1 --dp 4 --pp 1 --layers 1 --micro-batches 1 --steps 4 --fault {fault}"));
        let steps: Vec<Vec<Row>> = (0..4).map(|rank| capture.csv(rank, "step_trace_time.csv")).collect();
        let worst = |step: usize| (0..4).max_by_key(|&rank| number(&steps[rank][step], column) as i64);
        assert_eq!((0..4).map(worst).collect::<BTreeSet<_>>().len(), 4);
        assert_eq!(capture.truth()["findings"][0]["scope"], "cluster");
    }
}

#[test]
fn conditions_change_the_files_and_not_the_job() {
    let plain = Simulated::new(TWO_HOSTS);
    let flags = "--clock-skew-ms 40 --no-metadata --sequence-drift --level 0 --sample 0-5,8";
    let awkward = Simulated::new(&format!("{TWO_HOSTS} {flags}"));
    assert_eq!(awkward.truth()["step_ms"], plain.truth()["step_ms"]);
    assert!(awkward.folder(6).is_none());
    assert!(!awkward.folder(0).unwrap().join("profiler_metadata.json").exists());
    assert!(!awkward.file(0, "communication.json").exists());
    assert_eq!(awkward.csv(0, "kernel_details.csv")[0]["Type"], "N/A");

    // The last call but one is the world's.
    let world_call = |capture: &Simulated, rank: usize| capture.calls(rank).into_iter().nth_back(1).unwrap();
    let names = |capture: &Simulated| (0..6).map(|rank| world_call(capture, rank).0).collect::<BTreeSet<_>>().len();
    assert!(names(&plain) == 1 && names(&awkward) > 1);
    let apart_us = |rank: usize| (world_call(&awkward, rank).1 - world_call(&awkward, 0).1).abs();
    assert!(apart_us(5) < 5.0 && apart_us(8) > 1000.0);
}

#[test]
fn a_culprit_outside_the_sample_is_named_only_where_the_files_allow() {
    let flags = format!("{SMALL} --sample 0,2 --fault degraded_hardware:rank=1");
    for (export, ranks) in [("text", json!([])), ("db", json!([1]))] {
        let finding = &Simulated::new(&format!("{flags} --export {export}")).truth()["findings"][0];
        assert_eq!((&finding["ranks"], &finding["reason"]), (&ranks, &json!("not_captured")));
    }
}

#[test]
fn faults_that_hide_each_other_are_each_priced_alone() {
    let job = Job { tp: 1, dp: 4, pp: 1, steps: 1, ..Job::default() };
    let faults = ["degraded_hardware:rank=0,factor=1.5", "dynamic_shape:rank=1,factor=1.2"];
    let both = truth(job.clone(), &faults);
    for (finding, fault) in both.findings.iter().zip(faults) {
        assert_eq!(finding.lost_ms_per_step, truth(job.clone(), &[fault]).findings[0].lost_ms_per_step);
    }
    assert_near(both.step_ms - both.step_ms_without_faults, both.findings[0].lost_ms_per_step, 0.01);

    let alike = truth(job, &["uneven_load:rank=3", "uneven_load:rank=1"]);
    assert_eq!((alike.findings.len(), &alike.findings[0].verdict.ranks[..]), (1, &[1, 3][..]));
}

#[test]
fn every_pipeline_runs_with_the_textbook_bubble() {
    for p2p in [P2p::Batch, P2p::SendReceive] {
        for (pp, micro_batches) in [(2, 1), (3, 2), (4, 3), (4, 8), (5, 1)] {
            let job = Job { tp: 1, dp: 1, pp, micro_batches, p2p, layers: 12, steps: 1, ..Job::default() };
            let unpipelined = Job { pp: 1, micro_batches: micro_batches + pp - 1, ..job.clone() };
            assert_near(truth(job, &[]).step_ms, truth(unpipelined, &[]).step_ms, 0.03);
        }
    }
}

#[test]
fn random_scenarios_are_valid_and_cover_every_fault() {
    let scenarios: Vec<Scenario> = (0..300).map(|seed| Scenario::random(seed, 256)).collect();
    let faults: Vec<&Fault> = scenarios.iter().flat_map(|scenario| &scenario.faults).collect();
    let kinds: BTreeSet<String> = faults.iter().map(|fault| format!("{:?}", fault.kind)).collect();
    assert_eq!(kinds.len(), 12, "{kinds:?}");
    assert!(faults.iter().all(|&fault| &fault.to_string().parse::<Fault>().unwrap() == fault));
    let ranks: BTreeSet<usize> = scenarios.iter().map(|scenario| scenario.job.ranks()).collect();
    assert_eq!((ranks.first(), ranks.last()), (Some(&2), Some(&256)));
    for seed in 0..24 {
        let truth = truth_of(&Scenario::random(seed, 2 + seed as usize / 3)).unwrap();
        assert_eq!(truth.healthy, seed % 4 == 0);
    }
}

#[test]
fn bad_requests_are_explained_and_write_nothing() {
    let folder = TempDir::new().unwrap();
    let dest = folder.path().join("capture");
    for (flags, explanation) in [
        ("--tp 0", "--tp must be at least 1"),
        ("--dp 99999999999", "must be at most"),
        ("--level 2", "--level must be 0 or 1"),
        ("--sample 3-8", "the last rank is 7"),
        ("--fault slow", "choose from slow_launch, extra_sync"),
        ("--fault slow_launch:rank=8", "the last rank is 7"),
        ("--fault slow_launch:factor=2", "it takes rank, host, step, ms, cost"),
        ("--fault slow_launch:rank=1,2", "rank=1+5"),
        ("--fault uneven_load:factor=NaN", "not a number from"),
        ("--fault uneven_load:step=6", "the steps are 1 to 5"),
        ("--fault degraded_link:link=0-7", "carries no such traffic"),
        ("--fault retransmission", "more than 8 ranks"),
        ("--pp 1 --fault stage_imbalance", "--pp of 2 or more"),
        ("--random --tp 4", "cannot be used with"),
    ] {
        simulate(&dest, flags).exits(2).says(explanation);
    }
    assert!(!dest.exists());

    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    simulate(folder.path(), "").exits(2).says("is not empty");
    assert_eq!(contents(folder.path()).len(), 1);
}
