//! Layouts of which there is no real sample, written after the vendor's documentation.

use std::path::Path;

use rusqlite::Connection;
use serde_json::json;

use super::{Data, KERNEL_HEADER, OUTPUT, STEP_HEADER};

fn database(path: &Path, sql: &str) {
    Connection::open(path).unwrap().execute_batch(sql).unwrap();
}

const SUMMARY_HEADER: &str = "Device_id,Op Name,OP Type,Task Type,Task Start Time(us),Task Duration(us)";

#[test]
fn msprof_joins_slices_and_drops_older_exports() {
    let data = Data::new();
    let folder = "PROF_000001_20250109120000000_ABCDEF";
    data.write(format!("{folder}/device_3/info.json.3"), r#"{"rank_id": 11, "hostUid": "9223372036854775899"}"#);
    let output =
        |name: &str, content: String| data.write(format!("{folder}/mindstudio_profiler_output/{name}"), content);
    for (name, start, duration) in [
        ("slice_2_20250109130000", 100, 999),
        ("slice_2_20250109140000", 100, 10),
        ("slice_10_20250109140001", 130, 20),
    ] {
        output(&format!("op_summary_{name}.csv"), format!("{SUMMARY_HEADER}\n3,k,Add,AI_CORE,{start}\t,{duration}\n"));
    }
    output(
        "memory_record_20250109140000.csv",
        "Component,Timestamp(us),Total Allocated(KB),Total Reserved(KB),Device\nGE,1,2,4,NPU:3\n".into(),
    );
    let call = json!({"Communication Time Info": {"Start Timestamp(us)": 5, "Elapse Time(ms)": 2}});
    data.write(
        format!("{folder}/analyze/communication.json"),
        json!({"hcom_allGather__123_0_1@99123": call, "Total HCCL Operators": call}).to_string(),
    );

    data.sql("SELECT rank, host, device, source FROM ranks").exits(0).gives(json!([[
        11,
        "9223372036854775899",
        3,
        "msprof"
    ]]));
    data.sql("SELECT step, total_us, computing_us, free_us FROM step_trace")
        .exits(0)
        .gives(json!([[null, 50.0, 30.0, 20.0]]));
    data.sql("SELECT count(*), sum(duration_us) FROM kernels").exits(0).gives(json!([[2, 30.0]]));
    data.sql("SELECT kind, group_id, duration_us FROM comm_ops").exits(0).gives(json!([[
        "allgather",
        "99123",
        2000.0
    ]]));
    data.sql("SELECT allocated_bytes FROM memory_usage").exits(0).gives(json!([[2048]]));
}

#[test]
fn the_cards_of_one_msprof_process_are_ranks_of_their_own() {
    let data = Data::new();
    for device in [2, 5] {
        data.write(format!("PROF_1/device_{device}/info.json.{device}"), r#"{"rank_id": -1, "hostUid": "7"}"#);
    }
    data.write(
        "PROF_1/mindstudio_profiler_output/op_summary_1.csv",
        format!("{SUMMARY_HEADER}\n5,k,Add,AI_CORE,1,50\n2,k,Add,AI_CORE,1,20\n"),
    );
    let sql = "SELECT rank, device, total_us FROM op_statistic JOIN ranks USING (rank) ORDER BY 1";
    data.sql(sql).exits(0).says("numbered 0 to 1").gives(json!([[0, 2, 20.0], [1, 5, 50.0]]));
}

#[test]
fn the_cards_of_one_ranks_step_file_are_not_added_up() {
    let data = Data::new();
    data.output(
        "a",
        0,
        "step_trace_time.csv",
        format!("Device_id,{STEP_HEADER}\n0,1,1,0,0,0,0,0,0,0\n1,1,90,0,0,0,0,0,0,0\n"),
    );
    data.sql("SELECT computing_us FROM step_trace").exits(0).says("2 cards").gives(json!([[90.0]]));
}

#[test]
fn mindspore_has_no_steps_and_its_own_databases() {
    let data = Data::new();
    let folder = "rank_4/node_77_20250109120000_ascend_ms";
    data.output(
        folder,
        4,
        "kernel_details.csv",
        "Name,Type,Accelerator Core,Start Time(us),Duration(us)\nDefault/MatMul-op1/MatMul3,N/A,N/A,1,2\n",
    );
    database(
        &data.output(folder, 4, "communication_analyzer.db", ""),
        "CREATE TABLE CommAnalyzerTime (hccl_op_name, group_name, start_timestamp, elapse_time, transit_time);
         INSERT INTO CommAnalyzerTime VALUES ('hcom_allReduce__123_0_1', '99123', 10.25, 2, 0.5);
         CREATE TABLE CommAnalyzerMatrix (hccl_op_name, group_name, src_rank, dst_rank, transport_type, transit_size, transit_time);
         INSERT INTO CommAnalyzerMatrix VALUES ('hcom_allReduce__123_0_1', '99123', '0', '1', 'RDMA', 1.5, 0.5);",
    );
    let sql = "SELECT ranks.rank, host, step, op_type, computing_us FROM ranks, step_trace, op_statistic";
    data.sql(sql).exits(0).gives(json!([[4, "node", null, "MatMul", 2.0]]));
    data.sql("SELECT step, start_ns, transit_us FROM comm_ops").exits(0).gives(json!([[null, 10250, 500.0]]));
    data.sql("SELECT peer, peer_group_rank, bytes FROM comm_links").exits(0).gives(json!([[null, 1, 1_500_000]]));
}

#[test]
fn a_cluster_database_alone_fills_the_tables() {
    let data = Data::new();
    database(
        &data.write("cluster_analysis_output/cluster_analysis.db", ""),
        r#"CREATE TABLE ClusterStepTraceTime (step, type, "index", computing, communication_not_overlapped, free);
           INSERT INTO ClusterStepTraceTime VALUES ('2', 'rank', '2', 1, 2, 3), ('2', 'rank', '10', 4, 5, 6),
             ('2', 'stage', '(10,)', 4, 5, 6), ('2', 'stage', '(2,)', 1, 2, 3);
           CREATE TABLE ClusterCommunicationTime (step, rank_id, hccl_op_name, group_name, start_timestamp, elapsed_time);
           INSERT INTO ClusterCommunicationTime VALUES ('step2', 2, 'hcom_send__123_0_1', '99123', 1, 3), ('step2', 2, 'Total Op Info', '99123', 0, 3);
           CREATE TABLE ClusterCommunicationBandwidth (step, rank_id, hccl_op_name, group_name, band_type, transit_size, transit_time);
           INSERT INTO ClusterCommunicationBandwidth VALUES ('step2', 2, 'hcom_send__123_0_1', '99123', 'RDMA', 2, 1);
           CREATE TABLE ClusterCommunicationMatrix (step, hccl_op_name, group_name, src_rank, dst_rank, transport_type, transit_size, transit_time);
           INSERT INTO ClusterCommunicationMatrix VALUES ('step2', 'send-total', '99123', 2, 10, 'RDMA', 2, 1), ('step2', 'send-top1', '99123', 2, 10, 'RDMA', 2, 1);
           CREATE TABLE CommunicationGroupMapping (type, rank_set, group_name, group_id, pg_name);
           INSERT INTO CommunicationGroupMapping VALUES ('p2p', '(10,2)', '99123', '', 'pp');"#,
    );
    let sql = "SELECT rank, stage, source, total_us FROM ranks JOIN step_trace USING (rank) ORDER BY 1";
    data.sql(sql).exits(0).gives(json!([[2, 0, "cluster", 6.0], [10, 1, "cluster", 15.0]]));
    data.sql("SELECT rank, step, peer, link_bytes FROM comm_ops").exits(0).gives(json!([[2, 2, 10, 2_000_000]]));
    data.sql("SELECT rank, peer, bytes FROM comm_links").exits(0).gives(json!([[2, 10, 2_000_000]]));
    data.sql("SELECT role, rank, group_rank FROM comm_groups ORDER BY 2")
        .exits(0)
        .gives(json!([["pp", 2, 0], ["pp", 10, 1]]));
}

#[test]
fn a_summary_adds_the_ranks_that_have_no_capture_if_it_is_of_the_same_run() {
    let data = Data::new();
    data.capture("a", 0, 100);
    let summarise = |computing: u32| {
        let rows = format!("rank,0,1,{computing},20,0,20,5,0,0,1\nrank,1,1,300,20,0,20,5,0,0,1\n");
        data.write("cluster_analysis_output/cluster_step_trace_time.csv", format!("Type,Index,{STEP_HEADER}\n{rows}"));
        data.sql("SELECT rank, source, computing_us FROM ranks JOIN step_trace USING (rank) ORDER BY 1").exits(0)
    };
    summarise(100).gives(json!([[0, "text", 100.0], [1, "cluster", 300.0]]));
    summarise(777).says("another run").gives(json!([[0, "text", 100.0]]));
}

#[test]
fn three_digits_that_fit_two_groups_stay_three_digits() {
    let names = ["a", "b"].map(|prefix| {
        let mut names = (0..).map(|number| format!("{prefix}{number}"));
        names.find(|name| ascq_base::names::group_hash(name) % 1000 == 97).unwrap()
    });
    let data = Data::new();
    data.output("r", 0, "kernel_details.csv", format!("{KERNEL_HEADER}\n1,hcom_allReduce__097_0_1,N/A,HCCL,1,1,,0\n"));
    for (listed, group_id) in
        [(&names[..1], ascq_base::names::group_hash(&names[0]).to_string()), (&names[..], "097".to_owned())]
    {
        let groups: serde_json::Map<_, _> =
            listed.iter().map(|name| (name.clone(), json!({"global_ranks": [0, 1]}))).collect();
        data.write("r/profiler_metadata.json", json!({"parallel_group_info": groups}).to_string());
        data.sql("SELECT group_id FROM comm_ops").exits(0).gives(json!([[group_id]]));
    }
}

#[test]
fn host_events_have_kinds_steps_and_their_own_time() {
    let data = Data::new();
    database(
        &data.write(format!("a/{OUTPUT}/ascend_pytorch_profiler_0.db"), ""),
        "CREATE TABLE STRING_IDS (id, value); INSERT INTO STRING_IDS VALUES (1, 'outer'), (2, 'inner'), (3, 'ProfilerStep#4');
         CREATE TABLE STEP_TIME (id, startNs, endNs); INSERT INTO STEP_TIME VALUES (4, 0, 100000);
         CREATE TABLE PYTORCH_API (startNs TEXT, endNs TEXT, globalTid, name, type);
         INSERT INTO PYTORCH_API VALUES (0, 100000, 4294967303, 3, 50001), (1000, 9000, 4294967303, 1, 50001), (2000, 5000, 4294967303, 2, 50001);
         CREATE TABLE GC_RECORD (startNs, endNs, globalTid); INSERT INTO GC_RECORD VALUES (200000, 250000, 4294967303);",
    );
    let expected = json!([[4, "outer", "op", 7, 5.0], [4, "inner", "op", 7, 3.0], [null, "gc", "gc", 7, 50.0]]);
    data.sql("SELECT step, name, kind, thread, self_us FROM framework_ops ORDER BY start_ns").exits(0).gives(expected);
}
