//! A database whose export was interrupted is named, and a whole one never is.

use std::fs;

use rusqlite::Connection;
use serde_json::json;

use super::Data;
use crate::support::{ascq, files_under, shared};

const DATABASES: &str = "--tp 2 --dp 1 --pp 1 --layers 1 --micro-batches 2 --steps 2 --export db";
const ALL_TABLES: &str = "SELECT (SELECT count(*) FROM step_trace) + (SELECT count(*) FROM kernels) \
    + (SELECT count(*) FROM op_statistic) + (SELECT count(*) FROM comm_ops) + (SELECT count(*) FROM comm_links)";
const LATER_HALF: &str = "globalTaskId > (SELECT avg(globalTaskId) FROM COMPUTE_TASK_INFO)";

/// A copy that has main databases only, with `sql` run on that of rank 0.
fn edited(whole: &str, sql: &str) -> Data {
    let data = Data::copy_of(whole, |name| name != "analysis.db");
    Connection::open(data.file(0, "ascend_pytorch_profiler_0.db")).unwrap().execute_batch(sql).unwrap();
    data
}

/// Each interruption, what is said of it, and whether the kernels are still whole.
fn interruptions() -> Vec<(String, &'static str, bool)> {
    vec![
        ("DROP TABLE COMMUNICATION_OP".into(), "COMMUNICATION_OP lacks", true),
        ("DELETE FROM COMMUNICATION_OP".into(), "COMMUNICATION_OP lacks", true),
        ("DELETE FROM COMMUNICATION_OP WHERE opId > 2".into(), "COMMUNICATION_OP lacks", true),
        ("DROP TABLE COMMUNICATION_OP; DROP TABLE COMMUNICATION_TASK_INFO".into(), "COMMUNICATION_OP lacks", true),
        ("DROP TABLE COMMUNICATION_OP; DROP TABLE CANN_API".into(), "COMMUNICATION_OP lacks", true),
        (format!("DELETE FROM TASK WHERE {LATER_HALF}"), "TASK lacks", false),
        (format!("DELETE FROM TASK WHERE {LATER_HALF}; DROP TABLE COMMUNICATION_OP"), "TASK lacks", false),
        ("DROP TABLE TASK".into(), "TASK lacks", false),
        (format!("DELETE FROM COMPUTE_TASK_INFO WHERE {LATER_HALF}"), "COMPUTE_TASK_INFO lacks", false),
        ("DROP TABLE STRING_IDS".into(), "no table STRING_IDS", false),
    ]
}

fn assert_interruptions_are_named(whole: &str) {
    for (sql, cause, has_kernels) in interruptions() {
        let data = edited(whole, &sql);
        let steps = data.sql("SELECT DISTINCT rank FROM step_trace");
        steps.exits(3).says("rank 0: ").says("only partly written").says(cause).gives(json!([[1]]));
        let kernels = data.sql("SELECT DISTINCT rank FROM op_statistic ORDER BY 1");
        kernels.gives(if has_kernels { json!([[0], [1]]) } else { json!([[1]]) });
    }
}

#[test]
fn a_partly_written_database_is_left_out_of_what_it_cannot_support() {
    assert_interruptions_are_named(Data::simulated(DATABASES).text());
}

#[test]
fn so_is_a_real_one_at_either_level() {
    for whole in ["real/ascend/db-level0", "real/ascend/db-level1"].into_iter().filter_map(shared) {
        assert_interruptions_are_named(&whole);
    }
}

#[test]
fn no_rank_is_blamed_for_a_partly_written_database() {
    let data = edited(Data::simulated(DATABASES).text(), "DROP TABLE COMMUNICATION_OP");
    let report = ascq(&["run", "slow-card", data.text(), "--json"]).exits(3).json();
    assert!(report["findings"].as_array().unwrap().iter().all(|row| row["scope"] != "rank"), "{report}");
}

#[test]
fn the_analysis_database_stands_in_for_lost_calls() {
    let data = Data::simulated(DATABASES);
    let sql = "SELECT rank, count(*) FROM comm_ops GROUP BY 1 ORDER BY 1";
    let whole = data.sql(sql).exits(0).cells();
    let database = Connection::open(data.file(0, "ascend_pytorch_profiler_0.db")).unwrap();
    database.execute_batch("DELETE FROM COMMUNICATION_OP WHERE opId > 2").unwrap();
    data.sql(sql).exits(3).says("only partly written").gives(whole);
}

#[test]
fn the_loose_ends_of_a_whole_database_are_no_damage() {
    let whole = Data::simulated(DATABASES);
    let of_calls = "connectionId IN (SELECT connectionId FROM COMMUNICATION_OP)";
    let no_communication = format!(
        "DELETE FROM TASK WHERE {of_calls}; DELETE FROM CANN_API WHERE {of_calls};
         DROP TABLE COMMUNICATION_OP; DROP TABLE COMMUNICATION_TASK_INFO"
    );
    let graph_never_run =
        "INSERT INTO COMPUTE_TASK_INFO (name, globalTaskId) SELECT name, globalTaskId + 1000000 FROM COMPUTE_TASK_INFO";
    let launched_before_the_capture = format!("DELETE FROM CANN_API WHERE {of_calls}; DELETE FROM COMMUNICATION_OP");
    let stopped_while_the_card_was_behind = format!(
        "DELETE FROM TASK WHERE {LATER_HALF}; DROP TABLE STEP_TIME;
         DELETE FROM COMMUNICATION_OP WHERE connectionId NOT IN (SELECT connectionId FROM TASK)"
    );
    for sql in [&no_communication, graph_never_run, &launched_before_the_capture, &stopped_while_the_card_was_behind] {
        edited(whole.text(), sql).sql(ALL_TABLES).exits(0);
    }
    for flags in ["--tp 1 --dp 1 --pp 1", "--tp 1 --dp 2 --pp 2 --level 0"] {
        let data = Data::simulated(&format!("{flags} --layers 2 --steps 2 --export db"));
        fs::remove_file(data.file(0, "analysis.db")).unwrap();
        data.sql(ALL_TABLES).exits(0);
    }
}

#[test]
fn no_real_database_is_taken_for_partial() {
    let Some(real) = shared("real/ascend") else { return };
    let is_main = |name: &str| name.ends_with(".db") && !name.ends_with("analysis.db");
    let files: Vec<_> =
        files_under(real).iter().map(|file| file.display().to_string()).filter(|file| is_main(file)).collect();
    assert!(files.len() >= 5);
    for file in files {
        super::query(ALL_TABLES, &file).exits(0);
    }
}
