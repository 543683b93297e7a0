//! One simulated run gives the same tables from each kind of file.

use std::fs;

use serde_json::json;

use super::{Data, KERNEL_HEADER, assert_close, query};
use crate::support::ascq;

/// Two hosts, so that there is RDMA, and calls that overlap kernels.
const JOB: &str =
    "--tp 2 --dp 4 --pp 2 --layers 1 --micro-batches 2 --steps 2 --p2p send-receive --sharded-optimizer --overlap";

const TABLES: [&str; 9] = [
    "SELECT rank, device, stage, level, world_size FROM ranks ORDER BY 1",
    "SELECT * FROM step_trace ORDER BY 1, 2",
    "SELECT * FROM op_statistic ORDER BY 1, 2, 3",
    "SELECT * FROM api_statistic ORDER BY 1, 2, 3",
    "SELECT rank, step, name, op_type, core_type, start_ns, end_ns, duration_us, input_shapes, output_shapes, stream FROM kernels ORDER BY 1, 6",
    "SELECT * EXCEPT (start_ns, end_ns, bytes, transit_us, retry, payload_bytes) FROM comm_ops ORDER BY 1, 2, 3, 5",
    "SELECT * FROM comm_packets ORDER BY 1, 2, 3, 5, 6, 7",
    "SELECT * FROM comm_links ORDER BY 1, 2, 3, 4, 10",
    "SELECT * FROM comm_groups ORDER BY 1, 4",
];

#[test]
fn text_and_database_give_equal_tables() {
    let both = Data::simulated(&format!("{JOB} --export both"));
    let text = Data::copy_of(both.text(), |name| !name.ends_with(".db"));
    let databases = Data::copy_of(both.text(), |name| name.ends_with(".db") || name.starts_with("profiler_"));
    let main_only = Data::copy_of(databases.text(), |name| name != "analysis.db");
    for sql in TABLES {
        let expected = text.sql(sql).exits(0);
        for other in [&both, &databases, &main_only] {
            assert_close(&expected, &other.sql(sql).exits(0), 0.02);
        }
    }
}

#[test]
fn level0_calls_come_from_the_kernel_list_beside_an_analysis_database() {
    let both = Data::simulated(&format!("{JOB} --export both --level 0"));
    let text = Data::copy_of(both.text(), |name| !name.starts_with("ascend_pytorch_profiler"));
    let sql = "SELECT rank, step, name, group_id, start_ns, duration_us FROM comm_ops ORDER BY 1, 5, 3";
    assert_close(&both.sql(sql).exits(0), &text.sql(sql).exits(0), 0.001);
}

#[test]
fn peers_are_the_same_without_metadata() {
    let listed = Data::simulated(&format!("{JOB} --export db"));
    let unlisted = Data::copy_of(listed.text(), |name| name != "profiler_metadata.json");
    for sql in
        ["SELECT rank, step, name, peer FROM comm_ops WHERE kind IN ('send', 'receive') ORDER BY 1, 2, 3", TABLES[7]]
    {
        assert_close(&listed.sql(sql).exits(0), &unlisted.sql(sql).exits(0), 0.0);
    }
}

#[test]
fn a_step_filter_gives_that_steps_rows() {
    let data = Data::simulated("--tp 2 --dp 1 --pp 1 --layers 1 --micro-batches 1 --steps 3 --export db");
    for table in ["kernels", "comm_ops", "comm_waits", "api_calls", "framework_ops"] {
        let filtered =
            ascq(&["sql", &format!("SELECT count(*) FROM {table}"), data.text(), "--steps", "2", "--json"]).exits(0);
        assert_ne!(filtered.cells(), json!([[0]]), "{table}");
        data.sql(&format!("SELECT count(*) FILTER (WHERE step = 2) FROM {table}")).gives(filtered.cells());
    }
}

#[test]
fn a_large_kernel_file_gives_each_row_once_and_true_line_numbers() {
    const ROWS: usize = 9000;
    let name = "k".repeat(4000);
    let rows = (1..=ROWS).map(|row| format!("1,{name},Add,AI_CORE,{row},1.5,\"\"\"2,3\"\"\",1\n"));
    let content = format!("{KERNEL_HEADER}\n{}", rows.collect::<String>());
    let data = Data::new();
    let file = data.output("a", 0, "kernel_details.csv", &content);
    let sql = "SELECT count(*), count(DISTINCT start_ns), sum(duration_us) FROM kernels";
    data.sql(sql).exits(0).gives(json!([[ROWS, ROWS, 1.5 * ROWS as f64]]));

    fs::write(&file, content.replace(",8000,1.5,", ",8000,oops,")).unwrap();
    query(sql, data.text()).exits(3).says("line 8001: column 'Duration(us)': 'oops'").gives(json!([[0, 0, null]]));
}
