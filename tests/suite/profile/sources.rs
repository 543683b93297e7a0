//! One simulated run gives the same tables from each kind of file.

use std::fs;

use serde_json::json;

use super::{Data, KERNEL_HEADER, assert_close, query};
use crate::support::{ascq, files_under};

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

#[test]
fn a_kernel_that_carries_a_call_out_is_not_compute() {
    let data = Data::new();
    let rows = "1,MatMul,MatMul,AI_CORE,1000,10,,1\n1,hcom_allReduce__586_0_1,hcom_allReduce_,HCCL,1010,90,,0\n\
        1,allreduceAicpuKernel,allreduceAicpuKernel,AI_CPU,1010,90,,1\n";
    data.output("rank", 0, "kernel_details.csv", format!("{}\n{rows}", super::KERNEL_HEADER));
    let found = crate::support::rows(
        "SELECT computing_us AS own, communication_not_overlapped_us AS waiting FROM step_trace",
        data.text(),
    );
    assert_eq!(found, [serde_json::json!({"own": 10.0, "waiting": 90.0})]);
}

#[test]
fn a_summary_without_stage_rows_has_its_pipeline_index() {
    let data = Data::new();
    let header = "Step,Type,Index,Computing,Communication(Not Overlapped),Free,DP Index,PP Index,TP Index";
    data.write(
        "cluster_step_trace_time.csv",
        format!("{header}\n1,rank,0,2,4,1,0,0,0\n1,rank,1,4,2,1,0,1,0\n1,rank,2,2,4,1,1,0,0\n"),
    );
    let found = crate::support::rows("SELECT array_agg(stage ORDER BY rank) AS stages FROM ranks", data.text());
    assert_eq!(found, [serde_json::json!({"stages": [0, 1, 0]})]);
}

#[test]
fn an_unsimplified_summary_database_has_links() {
    let data = Data::new();
    let tables = "CREATE TABLE ClusterCommAnalyzerMatrix(rank_set, step, hccl_op_name, group_name, src_rank, dst_rank, transit_size,
            transit_time, bandwidth, transport_type, op_name);
        INSERT INTO ClusterCommAnalyzerMatrix VALUES ('(0,1)', 'step1', 'allreduce-total', '77', 0, 1, 20, 1, 20, 'HCCS', '');
        CREATE TABLE ClusterStepTraceTime(step, type, \"index\", computing, communication_not_overlapped, free);
        INSERT INTO ClusterStepTraceTime VALUES (1, 'rank', 0, 5, 5, 5), (1, 'rank', 1, 5, 5, 5);";
    rusqlite::Connection::open(data.path("cluster_analysis.db")).unwrap().execute_batch(tables).unwrap();
    let found = crate::support::rows("SELECT peer, bytes FROM comm_links", data.text());
    assert_eq!(found, [serde_json::json!({"peer": 1, "bytes": 20_000_000})]);
}

#[test]
fn a_database_needs_no_connection_ids() {
    let data = Data::simulated("--tp 1 --dp 2 --pp 1 --layers 1 --steps 1 --export db");
    for file in files_under(data.text()).into_iter().filter(|file| file.extension().is_some_and(|e| e == "db")) {
        if file.ends_with("analysis.db") {
            std::fs::remove_file(file).unwrap();
        } else {
            rusqlite::Connection::open(file)
                .unwrap()
                .execute_batch("ALTER TABLE COMMUNICATION_OP DROP COLUMN connectionId")
                .unwrap();
        }
    }
    assert_eq!(crate::support::rows("SELECT rank FROM step_trace WHERE communication_us > 0", data.text()).len(), 2);
}
