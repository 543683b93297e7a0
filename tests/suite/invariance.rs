//! A verdict depends on the run alone: not on its format, clocks, names, rank numbers, optional files or the thread count.

use std::fs;

use regex::{Captures, Regex};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{Verdict, ascq, edit_files, files_under, remove_files, simulated, true_cost};

/// Two hosts, a pipeline and no metadata, so that the clocks and the matcher matter.
const JOB: &str = "--tp 2 --dp 4 --pp 2 --layers 1 --micro-batches 2 --steps 2 --no-metadata --fault uneven_load";

fn simulate(seed: u32, flags: &str) -> TempDir {
    simulated(&format!("{JOB} --seed {seed} {flags}"))
}

/// Costs are cut to 10 µs, since text rounds instants.
fn verdict(folder: &TempDir, threads: &str) -> Vec<Value> {
    let sql =
        "SELECT scope, ranks, cause, reason, culprit, steps, round(lost_ms_per_step, 2) AS ms FROM slow_card_findings";
    let found = ascq(&["sql", sql, folder.path().to_str().unwrap(), "--threads", threads, "--json"]).exits(0).json();
    found.as_array().unwrap().clone()
}

fn reverse_folder_names(folder: &TempDir) {
    let mut captures: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    captures.retain(|path| path.is_dir());
    captures.sort();
    for (index, capture) in captures.iter().rev().enumerate() {
        fs::rename(capture, folder.path().join(format!("{index:02} 副本"))).unwrap();
    }
}

#[test]
fn the_same_run_gets_the_same_verdict() {
    for seed in [1, 2] {
        let text = simulate(seed, "--export text");
        let expected = verdict(&text, "1");
        assert_eq!(expected[0]["reason"], json!("uneven_load"));
        assert_eq!(verdict(&simulate(seed, "--export db"), "2"), expected, "as databases");
        assert_eq!(verdict(&simulate(seed, "--export text --clock-skew-ms 60"), "2"), expected, "with skewed clocks");
        reverse_folder_names(&text);
        assert_eq!(verdict(&text, "7"), expected, "renamed, on seven threads");
    }
}

/// Reverses the letters of every kernel's and call's name. The calls get the form of a graph's nodes.
fn rename_everything(job: &TempDir) {
    let reversed = |word: &str| format!("X{}", word.to_lowercase().chars().rev().collect::<String>());
    let (call, kernel) = (
        Regex::new(r"hcom_([A-Za-z]+)_+").unwrap(),
        Regex::new(r"\b(aclnn\w+|[A-Z][a-z]+(?:[A-Z][a-z0-9]*)*),").unwrap(),
    );
    let calls = |text: &str| {
        call.replace_all(text, |found: &Captures| format!("net/{}-op7_", reversed(&found[1]))).into_owned()
    };
    edit_files(job, |path| path.contains("communication"), calls);
    edit_files(
        job,
        |path| path.ends_with("kernel_details.csv") || path.ends_with("op_statistic.csv"),
        |text| {
            let (header, rows) = text.split_once('\n').unwrap();
            format!("{header}\n{}", calls(&kernel.replace_all(rows, |found: &Captures| reversed(&found[1]) + ",")))
        },
    );
}

#[test]
fn names_clocks_and_optional_files_change_no_verdict() {
    for (workload, reason) in [
        ("moe --fused --fault degraded_hardware:rank=1", "compute degraded_hardware"),
        ("decode --fused --micro-batches 2 --fault degraded_hardware:rank=1", "compute degraded_hardware"),
        ("fsdp --length-spread 20 --fault degraded_hardware:rank=1,cost=0.25", "compute degraded_hardware"),
        ("interleaved --fault host_gaps:rank=1", "host_dispatch host_gaps"),
        ("pipeline --p2p send-receive --no-metadata --fault host_gaps:rank=1", "host_dispatch host_gaps"),
    ] {
        let job = simulated(&format!("--tp 1 --dp 6 --steps 3 --clock-skew-ms 40 --workload {workload}"));
        let finding = format!("rank [1] {reason}");
        rename_everything(&job);
        Verdict::on(&job).blames_only(&finding, true_cost(&job));
        remove_files(&job, |path| {
            ["step_trace_time.csv", "communication_matrix.json", "op_statistic.csv"]
                .iter()
                .any(|name| path.ends_with(name))
        });
        Verdict::on(&job).blames_only(&finding, true_cost(&job));
    }
}

#[test]
fn the_verdict_follows_a_card_to_its_new_rank() {
    let job = simulated("--workload fsdp --tp 1 --dp 4 --steps 2 --no-metadata --fault degraded_hardware:rank=1");
    for info in files_under(&job).iter().filter(|file| file.to_string_lossy().contains("profiler_info_")) {
        let mut content = crate::support::read_json(info);
        let rank = (content["rank_id"].as_i64().unwrap() * 3 + 2) % 8;
        content["rank_id"] = rank.into();
        fs::remove_file(info).unwrap();
        fs::write(info.with_file_name(format!("profiler_info_{rank}.json")), content.to_string()).unwrap();
    }
    Verdict::on(&job).blames_only("rank [5] compute degraded_hardware", true_cost(&job));
}

#[test]
fn sends_with_the_names_of_graph_nodes_still_show_the_stages() {
    let job = simulated("--tp 1 --dp 4 --pp 2 --p2p send-receive --no-metadata --fault stage_imbalance");
    let before = Verdict::on(&job);
    rename_everything(&job);
    let after = Verdict::on(&job);
    assert_eq!(after.findings(), ["stage [4,5,6,7] compute stage_imbalance"]);
    let cost = |verdict: &Verdict| verdict.0["findings"][0]["lost_ms_per_step"].as_f64().unwrap();
    assert!((cost(&after) - cost(&before)).abs() < 0.05);
}
