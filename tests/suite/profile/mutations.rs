//! Seeded mutations of each kind of file must give an answer or a message, and never a panic or a hang.
//!
//! One run of the binary reads many ranks, each with one file mutated, so the whole path from discovery to rows is tried.

use std::fs::{self, File};
use std::path::Path;
use std::time::Duration;

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Data, OUTPUT, STEP_HEADER};
use crate::support::{command, wait_at_most};

/// Each kind of file, the unharmed files beside it, and the tables that read it.
const KINDS: [(&str, &[&str], &str); 15] = [
    ("step_trace_time.csv", &[], "step_trace ranks raw.step_trace_time"),
    ("kernel_details.csv", &[], "kernels step_trace op_statistic comm_ops comm_groups"),
    ("op_statistic.csv", &[], "op_statistic"),
    ("api_statistic.csv", &[], "api_statistic"),
    ("operator_details.csv", &[], "framework_ops"),
    ("memory_record.csv", &[], "memory_usage"),
    ("operator_memory.csv", &[], "memory_allocations"),
    ("communication.json", &["communication_matrix.json"], "comm_ops comm_packets"),
    ("communication_matrix.json", &["communication.json"], "comm_links comm_groups comm_ops"),
    ("../profiler_metadata.json", &["communication_matrix.json"], "ranks comm_groups comm_links"),
    ("../profiler_info_0.json", &["step_trace_time.csv"], "ranks"),
    ("analysis.db", &[], "step_trace comm_ops comm_links comm_packets"),
    (
        "ascend_pytorch_profiler_0.db",
        &[],
        "ranks step_trace kernels comm_ops comm_links comm_waits api_statistic framework_ops",
    ),
    ("cluster_step_trace_time.csv", &[], "ranks step_trace"),
    ("cluster_communication.json", &[], "ranks comm_ops comm_groups"),
];

const RANKS_PER_RUN: usize = 100;
/// A run can hold only one cluster summary, so those files get fewer mutations.
const RANK_FILES_PER_SUMMARY: usize = 20;

fn samples() -> Data {
    let data =
        Data::simulated("--tp 2 --dp 1 --pp 2 --layers 1 --micro-batches 1 --steps 1 --p2p send-receive --export both");
    let call = r#"{"Communication Time Info": {"Start Timestamp(us)": 1.5, "Elapse Time(ms)": 2}}"#;
    let unsimulated = [
        (
            "operator_details.csv",
            "Name,Call Stack,Host Self Duration(us),Host Total Duration(us)\nadd,\"a.py;\nb.py\",1.5,2\nmul,,3,4\n"
                .to_owned(),
        ),
        (
            "memory_record.csv",
            "Component;Timestamp(us);Total Allocated(MB);Total Reserved(MB)\nPTA;1736408883704643.212;1.234,5;2,5\n"
                .to_owned(),
        ),
        (
            "operator_memory.csv",
            "Name,Size(KB),Allocation Time(us),Device Type\nadd,0.5,1736408883704643.212\t,NPU:0\n".to_owned(),
        ),
        (
            "cluster_step_trace_time.csv",
            format!("Type,Index,{STEP_HEADER}\nrank,0,1,9,2,0,2,5,0,0,1\nstage,\"(0, 1)\",1,9,2,0,2,5,0,0,1\n"),
        ),
        (
            "cluster_communication.json",
            format!(r#"{{"(0, 1)": {{"step1": {{"hcom_send__123_0@99123": {{"0": {call}, "1": {call}}}}}}}}}"#),
        ),
    ];
    unsimulated.into_iter().for_each(|(name, content)| fs::write(data.file(0, name), content).unwrap());
    data
}

fn mutate(mut bytes: Vec<u8>, keep_length: bool, random: &mut ChaCha8Rng) -> Vec<u8> {
    const TOKENS: [&[u8]; 16] = [
        b"\"",
        b",",
        b"\n",
        b"\r",
        b";",
        b"{",
        b"]",
        b"-",
        b"\0",
        b"\xFF\xFE",
        b"\xE4\xB8",
        b"NaN",
        b"e308",
        b"9223372036854775807",
        b"\x7F\xFF\xFF\xFF\xFF\xFF\xFF\xFF",
        b"\x80\0\0\0\0\0\0\0",
    ];
    for _ in 0..random.random_range(1..=if keep_length { 24 } else { 4 }) {
        let at = random.random_range(0..=bytes.len());
        let end = bytes.len().min(at + random.random_range(1..40));
        let patch = match random.random_range(0..10) {
            0 if !keep_length => {
                bytes.truncate(at);
                continue;
            }
            0..=2 => vec![random.random()],
            3..=4 => vec![random.random_range(b'0'..=b'9'); random.random_range(1..20)],
            5 => bytes[random.random_range(0..=at)..end].iter().take(200).copied().collect(),
            6 => Vec::new(),
            _ => TOKENS.choose(random).unwrap().to_vec(),
        };
        let replaced = if keep_length { bytes.len().min(at + patch.len()) } else { *[at, end].choose(random).unwrap() };
        bytes.splice(at..replaced, patch);
    }
    bytes
}

fn assert_survives(data: &Data, tables: &str, label: &str) {
    // DISTINCT makes each reader decode every column.
    let whole = |table| format!("SELECT count(*) FROM (SELECT DISTINCT * FROM {table})");
    let sql = tables.split(' ').map(whole).collect::<Vec<_>>().join(" UNION ALL ");
    let log = data.path(".log");
    let file = File::create(&log).unwrap();
    let child =
        command().args(["sql", &sql, data.text()]).stdout(file.try_clone().unwrap()).stderr(file).spawn().unwrap();
    let status = wait_at_most(child, Duration::from_secs(300)).code();
    let said = String::from_utf8_lossy(&fs::read(log).unwrap()).into_owned();
    let is_explained = matches!(status, Some(0 | 3)) || status == Some(2) && said.contains("more than one job");
    assert!(is_explained && !said.contains("panic"), "{label}: exit {status:?}\n{said}");
}

/// Tries `count` mutations of each kind of a rank's file.
fn run(count: usize) {
    let samples = samples();
    for (seed, (name, neighbours, tables)) in KINDS.into_iter().enumerate() {
        let read = |name: &str| fs::read(samples.file(0, name)).unwrap();
        let (original, mut random) = (read(name), ChaCha8Rng::seed_from_u64(seed as u64));
        let neighbours: Vec<_> = neighbours.iter().map(|name| (name, read(name))).collect();
        let is_summary = name.starts_with("cluster");
        let (count, per_run) =
            if is_summary { (count.div_ceil(RANK_FILES_PER_SUMMARY), 1) } else { (count, RANKS_PER_RUN) };
        for first in (0..count).step_by(per_run) {
            let data = Data::new();
            for rank in 0..per_run.min(count - first) {
                let mutated = mutate(original.clone(), name.ends_with(".db"), &mut random);
                if is_summary {
                    data.write(name, mutated);
                    continue;
                }
                let folder = format!("r{rank}");
                data.output(&folder, rank, ".keep", "");
                neighbours.iter().for_each(|(name, content)| drop(data.output(&folder, rank, name, content)));
                data.write(Path::new(&folder).join(OUTPUT).join(name.replace("_0.", &format!("_{rank}."))), mutated);
            }
            assert_survives(&data, tables, &format!("{name}, mutations from {first}"));
        }
    }
}

#[test]
fn a_few_mutations_of_each_file() {
    run(40);
}

/// `ASCQ_MUTATIONS` sets how many of each kind of file.
#[test]
#[ignore = "takes minutes"]
fn many_mutations_of_each_file() {
    run(std::env::var("ASCQ_MUTATIONS").map_or(10_000, |count| count.parse().unwrap()));
}
