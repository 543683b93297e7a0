//! A verdict depends on the run alone: not on its format, its hosts' clocks, its folders' names or the thread count.

use std::fs;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::support::{ascq, simulated};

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
