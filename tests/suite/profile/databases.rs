//! Databases that are being written, that lost their logs, or that are of a newer schema.

use std::fs;
use std::os::unix::fs::symlink;
use std::sync::atomic::{AtomicBool, Ordering};

use rusqlite::Connection;
use serde_json::json;

use super::{Data, OUTPUT};
use crate::support::{files_under, shared};

const JOB: &str = "--tp 1 --dp 3 --pp 1 --layers 1 --micro-batches 1 --steps 3 --export db";
const STEPS: &str = "CREATE TABLE StepTraceTime (step, computing, communication_not_overlapped, free, filler);";

fn edit(data: &Data, rank: usize, sql: &str) {
    Connection::open(data.file(rank, &format!("ascend_pytorch_profiler_{rank}.db")))
        .unwrap()
        .execute_batch(sql)
        .unwrap();
}

#[test]
fn a_log_beside_a_links_target_is_read() {
    let (data, elsewhere) = (Data::new(), Data::new());
    let writer = Connection::open(elsewhere.path("real.db")).unwrap();
    writer
        .execute_batch(&format!("PRAGMA journal_mode = WAL; {STEPS} INSERT INTO StepTraceTime VALUES (1, 10, 2, 3, 0)"))
        .unwrap();
    let link = data.output("a", 0, "analysis.db", "");
    fs::remove_file(&link).unwrap();
    symlink(elsewhere.path("real.db"), link).unwrap();
    data.sql("SELECT total_us FROM step_trace").exits(0).gives(json!([[15.0]]));
}

/// Each commit gives all rows one new value, so a state that was committed has only one.
#[test]
fn a_database_that_is_being_written_gives_a_committed_state_or_the_cause() {
    for mode in ["WAL", "DELETE", "TRUNCATE", "PERSIST", "MEMORY"] {
        let data = Data::new();
        let writer = Connection::open(data.output("a", 0, "analysis.db", "")).unwrap();
        let rows = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000) SELECT i, 0, 0, 0, zeroblob(500) FROM n";
        let settings = format!("PRAGMA journal_mode = {mode}; PRAGMA synchronous = OFF; PRAGMA cache_size = 5;");
        writer.execute_batch(&format!("{settings} {STEPS} INSERT INTO StepTraceTime {rows}")).unwrap();
        let is_done = &AtomicBool::new(false);
        let outcomes: Vec<_> = std::thread::scope(|scope| {
            scope.spawn(move || {
                while !is_done.load(Ordering::Relaxed) {
                    writer.execute_batch("UPDATE StepTraceTime SET computing = computing + 1").unwrap();
                    std::thread::sleep(std::time::Duration::from_millis(3));
                }
            });
            let outcomes =
                (0..8).map(|_| data.sql("SELECT count(*), count(DISTINCT computing_us) FROM step_trace")).collect();
            is_done.store(true, Ordering::Relaxed);
            outcomes
        });
        for outcome in outcomes {
            match outcome.status {
                0 => outcome.gives(json!([[2000, 1]])),
                _ => outcome.exits(3).says("another program is writing it").gives(json!([[0, 0]])),
            };
        }
    }
}

#[test]
fn a_database_without_its_log_is_held_against_its_capture_and_its_peers() {
    let cut = "(SELECT max(startNs) FROM STEP_TIME)";
    let tables =
        ["TASK", "CANN_API", "COMMUNICATION_OP"].map(|table| format!("DELETE FROM {table} WHERE startNs >= {cut};"));
    let orphans = ["COMPUTE_TASK_INFO", "COMMUNICATION_TASK_INFO"]
        .map(|table| format!("DELETE FROM {table} WHERE globalTaskId NOT IN (SELECT globalTaskId FROM TASK);"));
    let earlier_state =
        format!("{} {} DELETE FROM STEP_TIME WHERE startNs = {cut};", tables.concat(), orphans.concat());
    for (has_analysis, witness) in [(true, "analysis.db"), (false, "other ranks")] {
        let data = Data::copy_of(Data::simulated(JOB).text(), |name| has_analysis || name != "analysis.db");
        (0..3).for_each(|rank| edit(&data, rank, "PRAGMA journal_mode = WAL"));
        let ranks = "SELECT DISTINCT rank FROM kernels ORDER BY 1";
        data.sql(ranks).exits(0);
        edit(&data, 1, &earlier_state);
        data.sql(ranks).exits(3).says("fewer steps").says(witness).says("-wal").gives(json!([[0], [2]]));
    }
}

#[test]
fn a_real_database_that_was_closed_in_wal_mode_is_whole() {
    for real in
        ["db-level0", "db-level1", "pp2-dp2"].into_iter().filter_map(|name| shared(&format!("real/ascend/{name}")))
    {
        let data = Data::copy_of(real, |_| true);
        for file in files_under(data.text())
            .iter()
            .filter(|file| file.parent().unwrap().ends_with(OUTPUT) && file.extension().is_some_and(|end| end == "db"))
        {
            Connection::open(file).unwrap().execute_batch("PRAGMA journal_mode = WAL").unwrap();
        }
        data.sql("SELECT (SELECT count(*) FROM kernels) + (SELECT count(*) FROM step_trace), count(*) FROM comm_ops")
            .exits(0);
    }
}

#[test]
fn new_and_unknown_transports_are_shown() {
    let data = Data::copy_of(Data::simulated(JOB).text(), |name| name != "analysis.db");
    for (rank, change) in
        ["transportType = 3, linkType = 7", "transportType = 4", "linkType = 42"].into_iter().enumerate()
    {
        edit(
            &data,
            rank,
            &format!("UPDATE COMMUNICATION_TASK_INFO SET {change} WHERE transportType = 0 AND linkType = 1"),
        );
    }
    let outcome = data.sql("SELECT DISTINCT rank, transport FROM comm_links ORDER BY 1");
    outcome.exits(0).gives(json!([[0, "UB"], [1, "ROCE"], [2, "LINK_42"]]));
}
