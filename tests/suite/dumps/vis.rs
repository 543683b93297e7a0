use std::fs;

use serde_json::{Value, json};

use super::planted::Dump;
use crate::support::{ascq, read_json};

/// The file of step 1 and rank 1.
fn export(data: &str, flags: &[&str], kind: &str) -> Value {
    let out = Dump::empty();
    let written =
        ascq(&[&["export", "vis", data, "--steps", "1", "-o", &out.path("graphs")], flags].concat()).exits(0).stdout;
    assert_eq!(fs::read_dir(out.path("graphs")).unwrap().count(), 4);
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
