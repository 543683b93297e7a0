use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use super::planted::Dump;
use crate::support::{ascq, project, read_json};

/// The file of step 1 and rank 1.
fn export(data: &str, flags: &[&str], kind: &str) -> Value {
    let out = Dump::empty();
    let written =
        ascq(&[&["export", "vis", data, "--steps", "1", "-o", &out.path("graphs")], flags].concat()).exits(0).stdout;
    assert_eq!(fs::read_dir(out.path("graphs")).unwrap().count(), 5);
    let file = written.lines().find(|path| path.contains(&format!("/{kind}_step1_rank1_2")) && path.ends_with(".vis"));
    read_json(file.unwrap())
}

fn keys(object: &Value) -> Vec<&str> {
    object.as_object().unwrap().keys().map(String::as_str).collect()
}

#[test]
fn a_build_file_has_the_tree_the_levels_and_the_partners() {
    let file = export("testdata/dumps/nan", &["--overflow_check"], "build");
    assert_eq!(keys(&file), ["root", "dump_data_dir", "node", "MicroSteps", "OverflowCheck"]);
    let nodes = &file["node"];
    let top = [
        "Distributed.broadcast.0.forward",
        "Module.attn.Attention.forward.0",
        "Module.mlp.GatedMlp.forward.0",
        "Apis_Between_Modules.0",
    ];
    assert_eq!((&nodes["DefaultModel"]["subnodes"], &nodes["DefaultModel"]["upnode"]), (&json!(top), &json!("None")));

    let exp = &nodes["Torch.exp.0.forward"];
    assert_eq!((&exp["upnode"], &exp["data"]), (&json!(top[2]), &json!({ "overflow_level": "critical" })));
    assert_eq!(exp["stack_info"].as_array().unwrap().len(), 1);
    let output = &exp["output_data"]["Torch.exp.0.forward.output.0"];
    assert_eq!([&output["Max"], &output["shape"], &output["data_name"]], ["inf", "[2, 4]", "-1"]);

    let partners = json!({ "communications_type": "send_receive", "nodes_info": { "0": ["critical", "Distributed.all_reduce.0.forward"] } });
    assert_eq!(nodes["Distributed.all_reduce.0.forward"]["matched_distributed"], partners);
}

#[test]
fn a_compare_file_links_both_graphs() {
    let file = export("testdata/dumps/nan", &["--baseline", "testdata/dumps/healthy"], "compare");
    assert_eq!(keys(&file), ["NPU", "Bench", "ToolTip", "Colors", "MicroSteps", "task", "OverflowCheck"]);
    let name = "Tensor.__mul__.0.forward";
    let (here, there) = (&file["NPU"]["node"][name], &file["Bench"]["node"][name]);
    let link = json!(["DefaultModel", "Module.mlp.GatedMlp.forward.0", name]);
    assert_eq!([&here["matched_node_link"], &there["matched_node_link"]], [&link, &link]);
    assert_eq!([&here["data"], &there["data"]], [&json!({ "precision_index": 1 }), &json!({})]);
    let scale = &here["input_data"][format!("{name}.input.1")];
    assert_eq!([&scale["Max diff"], &scale["MaxRelativeErr"]], ["1999.0", "199900.0%"]);
    assert_eq!(file["NPU"]["node"]["Distributed.send.0.forward"]["matched_distributed"]["nodes_info"]["3"][0], "1");
}

fn drift_graphs() -> (Dump, String) {
    let out = Dump::empty();
    let written = ascq(&[
        "export",
        "vis",
        "testdata/dumps/drift",
        "--baseline",
        "testdata/dumps/healthy",
        "-o",
        &out.path("run"),
    ]);
    (out, written.exits(0).stdout.lines().last().unwrap().to_owned())
}

#[test]
fn the_database_has_both_graphs_with_the_origin_as_an_error() {
    let (_out, file) = drift_graphs();
    assert!(file.contains("/compare_2") && file.ends_with(".vis.db"), "{file}");
    let database = rusqlite::Connection::open(file).unwrap();
    let text = |sql: &str| database.query_row(sql, [], |row| row.get::<_, String>(0)).unwrap();
    assert_eq!(
        text("SELECT graph_type || task || rank_list || step_list FROM tb_config"),
        "comparesummary[0,1,2,3][0,1]"
    );
    let errors = "SELECT group_concat(rank || node_name, ' ' ORDER BY node_order) FROM tb_nodes WHERE step = 0 AND precision_index = 1";
    assert!(text(errors).starts_with("2Torch.tanh.0.forward 2Module."), "{}", text(errors));
    let call = "FROM tb_nodes WHERE id = 'Bench_1_1_Distributed.all_reduce.0.forward'";
    assert!(text(&format!("SELECT matched_distributed {call}")).contains(r#""nodes_info":{"0":"#));
    assert!(
        text(&format!("SELECT (SELECT stack_info FROM tb_stack WHERE tb_stack.id = stack_id) {call}")).contains("line")
    );
}

#[test]
#[ignore = "needs ASCQ_TENSORBOARD, the program in an environment with mindstudio-probe and tensorboard"]
fn msprobes_viewer_shows_a_call_with_its_counterpart_and_its_partner() {
    const CALL: &str = "Distributed.all_reduce.1.forward";
    let (out, _) = drift_graphs();
    let picture =
        std::env::var("SCREENSHOTS").map_or_else(|_| out.path("viewer.png"), |folder| format!("{folder}/viewer.png"));
    let args = [&std::env::var("ASCQ_TENSORBOARD").unwrap(), &out.path(""), CALL, &picture];
    let seen = Command::new("python3").arg("-B").arg(project("tests/python/open_vis.py")).args(args).output().unwrap();
    assert!(seen.status.success(), "{}", String::from_utf8_lossy(&seen.stderr));
    let seen = String::from_utf8_lossy(&seen.stdout);
    assert!(seen.contains(&format!("Bench node: {CALL}")) && seen.contains("rank1"), "{seen}");
}
