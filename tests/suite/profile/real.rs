//! Figures that were checked on real captures, and the traps that those captures hold.

use serde_json::json;

use super::{Data, OUTPUT, assert_close, query};
use crate::support::{Outcome, files_under, shared};

/// The path of a real capture, or the end of the test.
macro_rules! real {
    ($name:expr) => {
        match shared(&format!("real/ascend/{}", $name)) {
            Some(path) => path,
            None => return,
        }
    };
}

#[track_caller]
fn clean(sql: &str, data: &str) -> Outcome {
    query(sql, data).exits(0)
}

/// Asserts that `sql` gives the same without the files whose names hold `removed`.
#[track_caller]
fn assert_derived(sql: &str, data: &str, removed: &[&str], tolerance: f64) {
    let rest = Data::copy_of(data, |name| !removed.iter().any(|part| name.contains(part)));
    assert_close(&clean(sql, data), &clean(sql, rest.text()), tolerance);
}

#[test]
fn every_table_of_every_capture_is_readable() {
    let tables = "ranks step_trace op_statistic api_statistic kernels comm_ops comm_packets comm_links comm_waits comm_groups \
                  api_calls framework_ops core_frequency memory_usage memory_allocations";
    let sql = tables
        .split_whitespace()
        .map(|table| format!("(SELECT count(*) FROM {table}) AS {table}"))
        .collect::<Vec<_>>()
        .join(", ");
    let ranks = [
        ("pp2-dp2", 4),
        ("text-level0", 2),
        ("text-level1", 2),
        ("db-level0", 2),
        ("db-level1", 2),
        ("old-2rank", 2),
        ("cluster-8rank", 8),
        ("cluster-16rank", 16),
        ("msprof", 1),
    ];
    for (name, count) in ranks {
        let counts = &clean(&format!("SELECT {sql}"), &real!(name)).json()[0];
        assert_eq!((&counts["ranks"], &counts["step_trace"]), (&json!(count), &json!(count)), "{name}");
    }
}

#[test]
fn step_times_follow_from_the_main_database_to_the_nanosecond() {
    for name in ["db-level0", "db-level1"] {
        assert_derived("SELECT * FROM step_trace ORDER BY rank", &real!(name), &["analysis.db"], 0.0005);
    }
}

#[test]
fn step_times_follow_from_the_kernel_list() {
    let sql = "SELECT * EXCEPT (preparing_us) FROM step_trace WHERE rank IN (0, 2) ORDER BY rank";
    for name in ["text-level0", "text-level1", "pp2-dp2"] {
        assert_derived(sql, &real!(name), &["step_trace_time", "analysis.db"], 0.12);
    }
}

#[test]
fn op_statistics_follow_from_the_kernel_list() {
    for name in ["text-level1", "pp2-dp2"] {
        assert_derived("SELECT * FROM op_statistic ORDER BY 1, 2, 3", &real!(name), &["op_statistic"], 0.01);
    }
}

#[test]
fn the_database_has_the_same_ops_apis_and_shapes_as_the_text() {
    let (text, database) = (real!("text-level1"), real!("db-level1"));
    for sql in [
        "SELECT op_type, core_type, count FROM op_statistic WHERE rank = 0 ORDER BY 1, 2",
        "SELECT level, api_name, count FROM api_statistic WHERE rank = 0 AND api_name <> 'aclrtQueryEventStatus' ORDER BY 1, 2",
        "SELECT step, name, input_shapes, output_shapes FROM kernels WHERE rank = 0 ORDER BY 2, 3, 4",
        "SELECT name, count(*) FROM framework_ops WHERE rank = 0 AND kind = 'op' GROUP BY 1 ORDER BY 1",
        "SELECT bytes FROM memory_allocations WHERE rank = 0 ORDER BY 1",
    ] {
        assert_close(&clean(sql, &text), &clean(sql, &database), 0.0);
    }
}

#[test]
fn level0_guesses_op_types_and_claims_no_links() {
    let types = "SELECT op_type, sum(count) FROM op_statistic WHERE rank = 0 GROUP BY 1 ORDER BY 1";
    let links = "SELECT count(link_bytes), count(link_us), min(bytes), (SELECT count(*) FROM comm_links) FROM comm_ops";
    for (name, bytes) in [("text-level0", None), ("db-level0", Some(9_878_784))] {
        assert_close(&clean(types, &real!(name)), &clean(types, &real!("text-level1")), 0.0);
        clean(links, &real!(name)).gives(json!([[0, 0, bytes, 0]]));
    }
}

#[test]
fn links_hold_no_subtotal_in_json_or_database() {
    let data = real!("pp2-dp2");
    let sql = "SELECT (SELECT sum(bytes) FROM comm_links WHERE rank = 0) AS links, \
               (SELECT sum(link_bytes) FROM comm_ops WHERE rank = 0) AS calls, \
               (SELECT sum(bytes) FROM comm_packets WHERE rank = 0) AS packets";
    for removed in ["analysis.db", "communication"] {
        let rest = Data::copy_of(&data, |name| !name.contains(removed) && !name.contains("mem"));
        clean(sql, rest.text()).gives(json!([[1_766_554_400, 1_766_554_400, 1_766_554_400]]));
    }
    assert_derived("SELECT * FROM comm_links ORDER BY 1, 3, 4, 5", &data, &["communication"], 1e-6);
    assert_derived("SELECT * EXCEPT (start_ns, end_ns) FROM comm_ops ORDER BY 1, 3", &data, &["communication"], 1e-6);
}

#[test]
fn links_follow_from_the_tasks_of_the_main_database() {
    let data = real!("db-level1");
    assert_derived("SELECT * FROM comm_links ORDER BY rank, peer", &data, &["analysis.db"], 0.01);
    assert_derived("SELECT * EXCEPT (transit_us) FROM comm_ops ORDER BY 1, 3", &data, &["analysis.db"], 0.01);
    let calls = "SELECT rank, step, name, group_id, duration_us FROM comm_ops ORDER BY 1, 3";
    assert_derived(calls, &data, &["ascend_pytorch_profiler"], 0.001);
}

#[test]
fn instants_are_exact_to_the_nanosecond() {
    let sql = "SELECT start_ns, end_ns, input_shapes FROM kernels WHERE rank = 0 ORDER BY 1 LIMIT 1";
    clean(sql, &real!("text-level1")).gives(json!([[
        1_736_408_883_704_643_212_i64,
        1_736_408_883_704_696_953_i64,
        "32,3,224,224"
    ]]));
}

#[test]
fn a_destroyed_stamp_is_missing_and_said_to_be() {
    let sql = "SELECT count(timestamp_ns), count(*) > 0 FROM memory_usage WHERE rank = 1";
    clean(sql, &real!("old-2rank")).gives(json!([[0, true]])).says("1.69512E+15");
}

#[test]
fn ranks_are_not_devices_and_have_stages() {
    let sql = "SELECT rank, device, stage, level, source FROM ranks ORDER BY 1";
    let rank = |rank, device, stage| json!([rank, device, stage, 2, "text"]);
    clean(sql, &real!("pp2-dp2")).gives(json!([rank(0, 0, 0), rank(1, 1, 0), rank(2, 4, 1), rank(3, 5, 1)]));
    let sql = "SELECT stage, min(rank), max(rank), min(source) FROM ranks GROUP BY 1 ORDER BY 1";
    clean(sql, &real!("cluster-16rank")).gives(json!([[0, 0, 7, "cluster"], [1, 8, 15, "cluster"]]));
    clean("SELECT DISTINCT host, host_name FROM ranks", &real!("db-level1"))
        .gives(json!([["3538958389648580163", "ubuntu"]]));
}

#[test]
fn peers_are_global_ranks_with_or_without_metadata() {
    let data = real!("pp2-dp2");
    let sql = "SELECT kind, peer, group_rank, peer_group_rank FROM comm_links WHERE rank = 2 AND kind IN ('batchsendrecv', 'reducescatter') ORDER BY 1";
    clean(sql, &data).gives(json!([["batchsendrecv", 0, 1, 0], ["reducescatter", 3, 0, 1]]));
    assert_derived("SELECT * FROM comm_links ORDER BY 1, 3, 4, 5", &data, &["metadata"], 0.0);
}

#[test]
fn groups_with_the_same_members_stay_apart() {
    let sql = "SELECT name, role, size, listed FROM comm_groups WHERE rank = 3 AND role LIKE 'dp%' ORDER BY 1";
    clean(sql, &real!("pp2-dp2")).gives(json!([["group_name_3", "dp", 2, true], ["group_name_7", "dp_cp", 2, true]]));
}

#[test]
fn three_digits_are_completed_from_the_metadata() {
    let sql =
        "SELECT rank, step, name, kind, group_id, duration_us, peer FROM comm_ops WHERE rank IN (0, 2) ORDER BY 1, 3";
    assert_derived(sql, &real!("pp2-dp2"), &["communication", "analysis.db"], 0.001);
}

#[test]
fn a_partial_group_shows_its_size_and_its_late_member() {
    clean("SELECT DISTINCT size, listed FROM comm_groups", &real!("text-level1")).gives(json!([[8, false]]));
    let sql = "SELECT rank, peer FROM comm_waits WHERE duration_us > 50000 ORDER BY 1";
    clean(sql, &real!("db-level1")).gives(json!([[0, 6], [1, 6]]));
}

#[test]
fn sends_of_one_name_go_to_their_own_peers() {
    let sql = "SELECT rank, name, peer, transport FROM comm_ops WHERE kind = 'send' ORDER BY 1";
    clean(sql, &real!("old-2rank"))
        .gives(json!([[0, "hcom_send__822_0", 8, "RDMA"], [1, "hcom_send__822_0", 9, "RDMA"]]));
}

#[test]
fn kernels_are_compute_only_and_each_has_its_launch() {
    clean("SELECT count(*), count(*) FILTER (WHERE name LIKE 'hcom%') FROM kernels", &real!("pp2-dp2"))
        .gives(json!([[5012, 0]]));
    let sql = "SELECT count(*), count(launch_ns), count(*) FILTER (WHERE start_ns < launch_ns), round(max(aiv_time_us), -2) FROM kernels WHERE rank = 0";
    clean(sql, &real!("db-level1")).gives(json!([[187, 187, 5, 700.0]]));
}

#[test]
fn rows_without_a_step_are_kept_and_sums_are_not() {
    let sql =
        "SELECT count(*), count(step), (SELECT count(*) FROM comm_ops WHERE step IS NULL) AS calls FROM step_trace";
    clean(sql, &real!("cluster-8rank")).gives(json!([[8, 0, 4]]));
    for name in ["text-level1", "db-level1"] {
        clean("SELECT DISTINCT component FROM memory_usage ORDER BY 1", &real!(name)).gives(json!([
            ["APP"],
            ["GE"],
            ["PTA"]
        ]));
    }
}

#[test]
fn a_database_in_wal_mode_is_left_as_it_was() {
    let data = Data::copy_of(real!("db-level1"), |_| true);
    let before = files_under(data.text());
    data.sql("SELECT count(*) FROM kernels WHERE rank = 0").exits(0).gives(json!([[187]]));
    assert_eq!(files_under(data.text()), before);
}

#[test]
fn raw_tables_keep_their_own_columns() {
    let sql =
        r#"SELECT rank, "Task Id", "Hit Rate", "Victim Rate" FROM raw.l2_cache WHERE rank = 0 ORDER BY 2 LIMIT 1"#;
    clean(sql, &real!("text-level1")).gives(json!([[0, 11052, null, 0.23264]]));
    clean("SELECT rank, name FROM raw.npu_info ORDER BY 1", &real!("db-level1"))
        .gives(json!([[0, "Ascend910B"], [1, "Ascend910B"]]));
}

#[test]
fn a_kernel_row_that_lacks_a_cell_is_named_and_left_out() {
    let file = real!(format!("old-2rank/test_rank_0/{OUTPUT}/kernel_details.csv"));
    let sql = "SELECT count(*), min(duration_us) FROM kernels WHERE name = 'FlashAttentionScore'";
    clean(sql, &file).gives(json!([[3, 6969.308]])).says("line 17 lacks a cell");
}
