//! Real timelines. The figures for BERT are those of TraceLens; the other answers are model-labelled.

use serde_json::json;

use super::cells;
use crate::support::{Scratch, Verdict, ascq, copy_files, shared};

#[test]
fn an_ascend_timeline_has_the_kernels_of_the_list_beside_it() {
    for capture in ["real/ascend/text-level0", "real/ascend/text-level1"] {
        let (Some(data), scratch) = (shared(capture), Scratch::new()) else { return };
        copy_files(&data, scratch.at("alone"), |name| {
            name.ends_with("trace_view.json") || name.contains("profiler_info")
        });
        for sql in [
            "SELECT rank, name, start_ns, end_ns, duration_us FROM kernels ORDER BY rank, start_ns",
            "SELECT rank, step, round(total_us), round(computing_us), round(free_us) FROM step_trace ORDER BY rank",
            "SELECT rank, peer, transport, bytes FROM comm_links ORDER BY rank, peer",
        ] {
            assert_eq!(cells(sql, &scratch.at("alone")), cells(sql, &data), "{capture}: {sql}");
        }
    }
}

#[test]
fn a_timeline_names_the_module_the_line_and_the_late_rank() {
    let Some(data) = shared("real/ascend/text-level1") else { return };
    let addmm = "SELECT op, module, source LIKE '%main.py(354): train', stack LIKE '%alexnet.py(51)%', \
        python_calls LIKE '%alexnet.py(47)%main.py(375)%' FROM kernel_sources WHERE start_ns = 1736408883716197363";
    assert_eq!(cells(addmm, &data), json!([["aten::addmm", "Linear_0", true, true, true]]));
    Verdict::on(&data).says("root_cause", "ascq run slow-card DATA --timeline");
    assert_eq!(Verdict::with(&data, &["--timeline"]).blames(), ["rank [5] unknown not_captured"]);
}

#[test]
fn a_database_leads_from_kernels_and_gaps_to_lines() {
    let Some(data) = shared("real/ascend/db-level1") else { return };
    let kernels = "SELECT count(op), max(duration_us), arg_max(source, duration_us) LIKE '%main.py(366)%', \
        arg_max(stack, duration_us) LIKE '%sgd.py(308)%', count(module) FILTER (WHERE is_backward) FROM kernel_sources WHERE rank = 0";
    assert_eq!(cells(kernels, &data), json!([[187, 695.074, true, true, 92]]));
    let slowest = "SELECT name LIKE '%main.py(485)%' FROM module_time WHERE rank = 0 ORDER BY own_host_us DESC LIMIT 1";
    assert_eq!(cells(slowest, &data), json!([[true]]));
    let gaps = ascq(&["run", "idle-gaps", &data, "--rank", "0", "--json"]).exits(0).json();
    let lines = gaps[0]["lines"].as_str().unwrap();
    assert!(
        gaps[0]["gap_us"] == 18055.693 && lines.contains("main.py(345)") && lines.contains("main.py(350)"),
        "{}",
        gaps[0]
    );
}

#[test]
fn gpu_traces_give_the_figures_of_another_tool() {
    for (capture, computing, total, addmm) in
        [("bert-h100", 307.2, 3907.8, 197.6), ("bert-mi300", 388.3, 3496.0, 174.1)]
    {
        let Some(data) = shared(&format!("real/kineto/{capture}")) else { return };
        let sql = "SELECT round(computing_us, 1), round(s.total_us, 1), round(o.total_us, 1), count \
            FROM step_trace s CROSS JOIN op_statistic o WHERE op_type = 'aten::addmm'";
        assert_eq!(cells(sql, &data), json!([[computing, total, addmm, 26]]));
    }
}

#[test]
fn a_slow_loader_on_gloo_is_found_and_a_healthy_run_blames_nobody() {
    let Some(data) = shared("real/kineto") else { return };
    let verdict = Verdict::on(format!("{data}/gloo-slow-loader"));
    assert_eq!(verdict.blames(), ["rank [2] host_dispatch host_gaps"]);
    verdict.says("root_cause", "trace.py(20): read_sample");
    for healthy in ["gloo-healthy", "two-of-128", "ddp-rank0-of-2"] {
        assert_eq!(Verdict::on(format!("{data}/{healthy}")).blames(), [""; 0], "{healthy}");
    }
}
