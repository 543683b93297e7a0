//! A damaged file is named with its place, the other ranks answer, and no rank is left looking fast.

use std::fs;

use serde_json::json;

use super::{Data, KERNEL_HEADER, STEP_HEADER, cut};
use crate::support::utf16;

const TWO_RANKS: &str = "--tp 2 --dp 1 --pp 1 --layers 1 --micro-batches 2 --steps 2";

fn at_a_line_end(bytes: &[u8]) -> usize {
    bytes[..bytes.len() / 2].iter().rposition(|&byte| byte == b'\n').unwrap() + 1
}

#[test]
fn a_cut_file_leaves_out_its_rank_and_no_other() {
    let text = Data::simulated(TWO_RANKS);
    let cases = [
        ("step_trace_time.csv", "step_trace", "line 3: "),
        ("kernel_details.csv", "kernels", "cut or corrupt"),
        ("api_statistic.csv", "api_statistic", "cut or corrupt"),
        ("communication.json", "comm_ops", "line 1, column "),
        ("communication_matrix.json", "comm_links", "cut short"),
    ];
    for (name, table, place) in cases {
        let data = Data::copy_of(text.text(), |_| true);
        cut(&data.file(1, name), |bytes| bytes.len() - 30);
        data.sql(&format!("SELECT DISTINCT rank FROM {table}"))
            .exits(3)
            .says("rank 1: ")
            .says(name)
            .says(place)
            .gives(json!([[0]]));
    }
}

#[test]
fn a_cut_at_a_line_end_is_told_from_the_summaries() {
    let whole = Data::simulated(TWO_RANKS);
    let data = Data::copy_of(whole.text(), |_| true);
    cut(&data.file(1, "kernel_details.csv"), at_a_line_end);
    data.sql("SELECT DISTINCT rank FROM kernels").exits(3).says("where op_statistic.csv counts").gives(json!([[0]]));
    fs::remove_file(data.file(1, "op_statistic.csv")).unwrap();
    data.sql("SELECT count(*) FROM op_statistic").exits(0).says("seems cut short");

    let data = Data::copy_of(whole.text(), |_| true);
    cut(&data.file(1, "op_statistic.csv"), |bytes| at_a_line_end(&bytes[..bytes.len() * 2 / 3]));
    let sql = "SELECT rank, sum(count) FROM op_statistic GROUP BY 1 ORDER BY 1";
    data.sql(sql).exits(3).says("ratios add up to only").gives(whole.sql(sql).cells());
}

#[test]
fn the_database_stands_in_for_damaged_text() {
    let data = Data::simulated(&format!("{TWO_RANKS} --export both"));
    let sql = "SELECT rank, count(*) FROM comm_ops GROUP BY 1 ORDER BY 1";
    let whole = data.sql(sql).exits(0).cells();
    cut(&data.file(0, "communication.json"), |bytes| bytes.len() / 2);
    data.sql(sql).exits(3).says("communication.json").gives(whole);
}

#[test]
fn a_damaged_database_is_named() {
    let data = Data::simulated(&format!("{TWO_RANKS} --export db"));
    let file = data.file(1, "ascend_pytorch_profiler_1.db");
    let whole = fs::read(&file).unwrap();
    let mut scrambled = whole.clone();
    scrambled[4096..].fill(0xAB);
    let cases = [
        (&whole[..whole.len() - 100], "cut short"),
        (&[], "empty"),
        (b"<html>", "not a SQLite database"),
        (&scrambled, "malformed"),
    ];
    for (bytes, cause) in cases {
        fs::write(&file, bytes).unwrap();
        data.sql("SELECT DISTINCT rank FROM kernels")
            .exits(3)
            .says("ascend_pytorch_profiler_1.db")
            .says(cause)
            .gives(json!([[0]]));
    }
}

#[test]
fn damaged_metadata_costs_no_rank() {
    let data = Data::simulated(TWO_RANKS);
    for name in ["../profiler_metadata.json", "../profiler_info_1.json"] {
        cut(&data.file(1, name), |bytes| bytes.len() / 2);
    }
    let outcome = data.sql("SELECT rank, level, stage FROM ranks ORDER BY 1").exits(3);
    outcome.says("profiler_metadata.json").says("profiler_info_1.json").gives(json!([[0, 1, 0], [1, null, 0]]));
}

#[test]
fn each_fault_and_limit_has_its_own_message() {
    let row = "1,10,2,0,2,3,0,0,0";
    let cases = [
        ("step_trace_time.csv", String::new(), "the file is empty"),
        ("step_trace_time.csv", format!("{STEP_HEADER}\n"), "a header but no rows"),
        ("step_trace_time.csv", format!("{}\n{row}\n", STEP_HEADER.replace("Free", "Idle")), "no column 'Free'"),
        ("step_trace_time.csv", format!("{STEP_HEADER}\n{row}\n{row}1\n"), "step 1 of rank 3 has two different rows"),
        (
            "step_trace_time.csv",
            format!("{STEP_HEADER}\n{row}\n\0\0\0\0"),
            "line 3: the header has 9 cells and this row has 1",
        ),
        ("step_trace_time.csv", format!("{STEP_HEADER}\n1,10,2,0,2,3,0,0,\"0\n{row}\n"), "a quote is never closed"),
        ("step_trace_time.csv", format!("{}\n", "a,".repeat(5000)), "over the limit of 4096"),
        ("step_trace_time.csv", format!("{STEP_HEADER}\n{}", "1".repeat(17 << 20)), "longer than the limit of 16 MiB"),
        (
            "kernel_details.csv",
            format!("{KERNEL_HEADER}\n1,a,A,AI_CORE,1,1,,1\n1,a,A,AI_CORE,1,1,"),
            "line 3: the header has 8",
        ),
        ("step_trace_time.csv", format!("{STEP_HEADER},{}\n", "a".repeat(40_000)), "longer than the limit of 32 KiB"),
        ("step_trace_time.csv", format!("{}{STEP_HEADER}\n{row}\n", "title\n".repeat(51)), "in the first 50 lines"),
        ("communication.json", "{\"step\":".repeat(100_000), "nested deeper than the limit of 200"),
    ];
    let data = Data::new();
    for (rank, (name, content, _)) in cases.iter().enumerate() {
        data.output(&format!("r{rank}"), rank, name, content);
    }
    data.capture("far", 1 << 20, 1);
    let outcome = data.sql("SELECT rank FROM step_trace UNION ALL SELECT rank FROM comm_ops").exits(3).gives(json!([]));
    for (rank, (_, _, cause)) in cases.iter().enumerate() {
        let names_it = |line: &str| line.contains(&format!("rank {rank}: ")) && line.contains(cause);
        assert!(outcome.stderr.lines().any(names_it), "no '{cause}' in {}", outcome.stderr);
    }
    outcome.says("rank 1048576 is outside the limit");
}

#[test]
fn a_file_that_is_too_large_to_hold_is_refused() {
    let data = Data::new();
    let header = utf16(&format!("{STEP_HEADER}\n"));
    for (name, start, table) in
        [("step_trace_time.csv", &header[..], "step_trace"), ("communication.json", b"{", "comm_ops")]
    {
        fs::File::options().write(true).open(data.output("r", 0, name, start)).unwrap().set_len(5 << 30).unwrap();
        data.sql(&format!("SELECT * FROM {table}"))
            .exits(3)
            .says(&format!("{name}: its 5368709120 bytes are over the limit"));
    }
}
