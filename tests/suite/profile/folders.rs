//! Folders as they really arrive.

use std::ffi::OsStr;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::symlink;

use rusqlite::Connection;
use serde_json::json;

use super::{Data, OUTPUT, STEP_HEADER, query};
use crate::support::files_under;

const COMPUTING: &str = "SELECT rank, computing_us FROM step_trace ORDER BY 1";

#[test]
fn captures_are_found_by_content_however_they_are_named() {
    let data = Data::new();
    data.capture("慢卡 [copy] (2)/host #1?/50%", 10, 100);
    data.capture("a/b/c/d/e/rank_7", 2, 200);
    data.capture("__MACOSX/x", 2, 999);
    data.write(format!("a/b/c/d/e/rank_7/{OUTPUT}/._step_trace_time.csv"), "litter");
    data.write("a/b/c/d/e/rank_7/PROF_000001/mindstudio_profiler_output/op_summary_1.csv", "the same data again");
    symlink(data.text(), data.path("a/loop")).unwrap();
    data.write("profiler_info_0.json", "{}");
    let elsewhere = Data::new();
    elsewhere.capture("x", 3, 300);
    fs::rename(elsewhere.path("x").join(OUTPUT), elsewhere.path("x/output")).unwrap();
    symlink(elsewhere.path("x"), data.path("linked")).unwrap();
    data.sql(COMPUTING).exits(0).gives(json!([[2, 200.0], [3, 300.0], [10, 100.0]]));
}

#[test]
fn a_folder_without_a_profile_says_what_was_looked_for() {
    let data = Data::new();
    data.write("notes.csv", "a,b\n1,2\n");
    data.sql(COMPUTING).exits(2).says("ASCEND_PROFILER_OUTPUT").says("cluster_analysis_output");
    data.write("raw/profiler_info_0.json", "{}");
    data.sql(COMPUTING).exits(2).says("parse step");
}

#[test]
fn archives_are_pointed_out_where_nothing_else_is_found() {
    let data = Data::new();
    data.write("rank_0.tar.gz", "");
    for sql in [COMPUTING, "SELECT * FROM dump_nodes"] {
        data.sql(sql).exits(2).says("rank_0.tar.gz was not opened: give it as DATA");
    }
    data.write("host/rank_1.ZIP", "");
    data.sql(COMPUTING).exits(2).says("and 1 more archives were not opened: unpack them");
    data.capture("a", 0, 100);
    assert_eq!(data.sql(COMPUTING).exits(0).stderr, "");
}

#[test]
fn a_link_to_a_folder_above_is_not_followed() {
    let data = Data::new();
    data.capture("job/a", 0, 100);
    data.capture("other job/a", 0, 999);
    symlink("..", data.path("job/up")).unwrap();
    symlink("/", data.path("job/top")).unwrap();
    let elsewhere = Data::new();
    elsewhere.capture("host/b", 1, 200);
    elsewhere.capture("other host/b", 2, 999);
    symlink("..", elsewhere.path("host/up")).unwrap();
    symlink(elsewhere.path("host"), data.path("job/linked")).unwrap();
    let outcome = query(COMPUTING, data.path("job").to_str().unwrap()).exits(0);
    outcome.says("job/up was skipped: it links to a folder above itself").gives(json!([[0, 100.0], [1, 200.0]]));
}

#[test]
fn a_rank_under_a_name_that_is_not_utf8_is_not_lost_in_silence() {
    let data = Data::new();
    data.capture("a", 0, 100);
    data.write("notes/plan.txt", "");
    fs::rename(data.path("notes"), data.path(OsStr::from_bytes(b"\xce\xc4\xb5\xb5"))).unwrap();
    data.sql(COMPUTING).exits(0).says("文档 was skipped");
    data.capture("host/b", 1, 200);
    fs::rename(data.path("host"), data.path(OsStr::from_bytes(b"\xd0\xd4\xc4\xdc"))).unwrap();
    data.sql(COMPUTING).exits(3).says("性能: its name is not UTF-8").gives(json!([[0, 100.0]]));
}

#[test]
fn control_characters_in_a_name_change_nothing() {
    let data = Data::simulated("--tp 2 --dp 1 --pp 1 --layers 1 --steps 1 --export both");
    let sql =
        "SELECT (SELECT count(*) FROM kernels) AS a, (SELECT count(*) FROM comm_waits) AS b, sum(level) FROM ranks";
    let whole = data.sql(sql).exits(0).cells();
    let capture = data.file(1, "").parent().unwrap().to_owned();
    fs::rename(capture, data.path("rank\t1\n\x1b")).unwrap();
    assert_eq!(data.sql(sql).exits(0).gives(whole).stderr, "");
}

#[test]
fn an_unparsed_rank_is_listed_and_noted() {
    let data = Data::new();
    data.capture("a", 0, 100);
    data.write("b/profiler_info_1.json", "{}");
    data.sql("SELECT rank, source FROM ranks ORDER BY 1")
        .exits(0)
        .says("empty on rank 1")
        .gives(json!([[0, "text"], [1, "unparsed"]]));
}

#[test]
fn one_rank_its_output_or_one_file_may_be_the_data() {
    let data = Data::new();
    data.capture("job/x", 5, 100);
    let file = format!("job/x/{OUTPUT}/step_trace_time.csv");
    for path in ["job/x", &format!("job/x/{OUTPUT}"), &file] {
        query(COMPUTING, data.path(path).to_str().unwrap()).exits(0).gives(json!([[5, 100.0]]));
    }
    let renamed = data.write("slow card.txt", "OP Type,Count,Total Time(us)\nAdd,4,10\n");
    query("SELECT rank, op_type, avg_us FROM op_statistic", renamed.to_str().unwrap())
        .exits(0)
        .gives(json!([[0, "Add", 2.5]]));
}

#[test]
fn a_renamed_or_gathered_database_keeps_its_rank() {
    let job = Data::simulated("--tp 2 --dp 1 --pp 1 --layers 1 --micro-batches 1 --steps 1 --export db");
    let data = Data::new();
    for rank in 0..2 {
        let name = format!("ascend_pytorch_profiler_{rank}.db");
        data.write(format!("all #1/{name}"), fs::read(job.file(rank, &name)).unwrap());
    }
    let sql = "SELECT DISTINCT rank FROM kernels ORDER BY 1";
    data.sql(sql).exits(0).gives(json!([[0], [1]]));
    fs::rename(data.path("all #1/ascend_pytorch_profiler_1.db"), data.path("slow?.sqlite")).unwrap();
    query(sql, data.path("slow?.sqlite").to_str().unwrap()).exits(0).gives(json!([[1]]));
}

#[test]
fn the_newest_capture_of_a_rank_is_read() {
    let data = Data::new();
    data.capture("w_1_20260101100000000_ascend_pt", 0, 100);
    data.capture("w_1_20260101100500000_ascend_pt", 0, 101);
    data.capture("w_2_20260101100000000_ascend_pt", 1, 200);
    data.sql(COMPUTING).exits(0).says("only the newest").gives(json!([[0, 101.0], [1, 200.0]]));

    let renamed = Data::new();
    for (folder, end, computing) in [("a", 9_000_000, 1), ("b", 2_000_000, 2)] {
        renamed.capture(folder, 0, computing);
        renamed.write(
            format!("{folder}/profiler_info_0.json"),
            json!({"end_info": {"collectionTimeEnd": end}}).to_string(),
        );
    }
    renamed.sql(COMPUTING).exits(0).gives(json!([[0, 1.0]]));
}

#[test]
fn a_rerun_with_fewer_ranks_is_not_filled_up_from_the_run_before() {
    let data = Data::new();
    (0..4).for_each(|rank| data.capture(&format!("w_{rank}_20260101100000000_ascend_pt"), rank, 100));
    (0..2).for_each(|rank| data.capture(&format!("w_{rank}_20260101110000000_ascend_pt"), rank, 200));
    data.sql(COMPUTING).exits(0).says("earlier run: ranks 2-3").gives(json!([[0, 200.0], [1, 200.0]]));
}

#[test]
fn two_jobs_are_refused_and_two_hosts_are_not() {
    let data = Data::new();
    (0..4).for_each(|rank| data.capture(&format!("monday/host{}/r{rank}", rank / 2), rank, 100));
    data.sql("SELECT count(*) FROM step_trace").exits(0).gives(json!([[4]]));
    (0..2).for_each(|rank| data.capture(&format!("tuesday/r{rank}"), rank, 200));
    data.sql(COMPUTING).exits(2).says("more than one job").says("monday, ").says("tuesday");

    let disjoint = Data::new();
    for (rank, world_size) in [(0, 4), (5, 8)] {
        disjoint.capture(&format!("job{rank}/r"), rank, 100);
        disjoint.write(
            format!("job{rank}/r/profiler_metadata.json"),
            json!({"distributed_args": {"world_size": world_size}}).to_string(),
        );
    }
    disjoint.sql(COMPUTING).exits(2).says("more than one job");
}

#[test]
fn a_stray_file_or_a_capture_without_a_rank_is_no_rank() {
    let data = Data::new();
    data.capture("a", 0, 100);
    data.write("step_trace_time.csv", format!("{STEP_HEADER}\n1,7,0,0,0,0,0,0,0\n"));
    data.sql(COMPUTING).exits(0).says("belong to no rank").gives(json!([[0, 100.0]]));
    data.capture("b", 1, 200);
    fs::remove_file(data.path("b/profiler_info_1.json")).unwrap();
    data.sql(COMPUTING).exits(3).says("which rank").gives(json!([[0, 100.0]]));
    data.write("b/profiler_info.json", r#"{"rank_id": "9"}"#);
    data.sql(COMPUTING).exits(0).gives(json!([[0, 100.0], [9, 200.0]]));
}

#[test]
fn a_database_that_is_being_written_is_read_with_its_log_and_not_touched() {
    let data = Data::new();
    let writer = Connection::open(data.output("a", 0, "analysis.db", "")).unwrap();
    let sql =
        "PRAGMA journal_mode = WAL; CREATE TABLE StepTraceTime (step, computing, communication_not_overlapped, free);
               INSERT INTO StepTraceTime VALUES ('1', 10, 2, 3), ('2', 10.5, 2, 3); BEGIN; DELETE FROM StepTraceTime;";
    writer.execute_batch(sql).unwrap();
    let contents =
        || files_under(data.text()).into_iter().map(|file| (fs::read(&file).unwrap(), file)).collect::<Vec<_>>();
    let before = contents();
    data.sql("SELECT step, total_us FROM step_trace ORDER BY 1").exits(0).gives(json!([[1, 15.0], [2, 15.5]]));
    assert!(contents() == before);
}
