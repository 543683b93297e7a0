//! Exported placements and the engines' policies, against the loaders and picks in SGLang's and vllm-ascend's own wheels.

use std::process::Command;

use serde_json::{Value, json};

use super::{Files, skewed_load};
use crate::support::{Outcome, project, skip};

fn python() -> Option<String> {
    let python = std::env::var("SGLANG_PYTHON").ok();
    if python.is_none() {
        skip("SGLANG_PYTHON is not set to the Python that .ci/install-sglang prints");
    }
    python
}

/// What the engine's code makes of `plan.json` under `load.json`.
fn in_engine(python: &str, files: &Files, engine: &str, sizes: &str) -> Value {
    let mut command = Command::new(python);
    command
        .arg(project("tests/python/engines.py"))
        .args(["score", engine, "plan.json", "load.json"])
        .args(sizes.split(' '));
    Outcome::of(command.current_dir(files.0.path())).exits(0).json()
}

fn assert_same_picks(files: &Files, real: &Value, flags: &str) {
    let routes =
        files.run(&format!("run expert-dispatch --placement plan.json --load even --json {flags}")).exits(0).json();
    let picks: Vec<_> = routes.as_array().unwrap().iter().map(|route| route["physical_expert"].clone()).collect();
    assert!(real["picks"] == json!(picks), "{flags}");
}

#[test]
fn the_engines_load_an_export_and_give_its_figures() {
    let Some(python) = python() else { return };
    let files = Files::new(&[("load.json", &skewed_load(2, 3, 64, 7))]);
    for (engine, tensor_parallel, layers) in [("sglang", 1, 5), ("vllm-ascend", 1, 3), ("vllm-ascend", 4, 3)] {
        let cluster = format!("--gpus 16 --gpus-per-node 4 --tensor-parallel {tensor_parallel}");
        let flags = format!("--for {engine} --load load.json --slots 80 {cluster}");
        files.run(&format!("export placement {flags} -o plan.json")).exits(0);
        let stated = files.run(&format!("run expert-plan-figures {flags} --json")).exits(0).json();
        let real = in_engine(&python, &files, engine, &format!("16 4 {tensor_parallel}"));
        assert_eq!((&real["layers"], &real["misrouted_layers"]), (&json!(layers), &json!(0)));
        for figure in ["cross_node", "imbalance_mean", "imbalance_worst"] {
            assert!((real[figure].as_f64().unwrap() - stated[0][figure].as_f64().unwrap()).abs() < 1e-8, "{flags}");
        }
        assert_same_picks(&files, &real, &format!("--policy {engine} {cluster}"));
    }
}

#[test]
fn sglangs_draws_are_matched_on_any_placement() {
    let Some(python) = python() else { return };
    // Repeats on a card, all replicas on one node, and so many replicas that Python samples in its other way.
    let crowded = |slot: usize| if slot % 4 == 3 && slot < 100 { 0 } else { 1 + slot * 5 % 63 };
    let mut layers: Vec<Vec<usize>> = vec![(0..128).map(crowded).collect(), (0..128).map(|slot| slot / 2).collect()];
    layers.push((0..128).map(|slot| slot * 37 % 64).collect());
    let mut spare = 1..64;
    layers[0].iter_mut().filter(|expert| **expert != 0).for_each(|expert| *expert = spare.next().unwrap_or(*expert));
    let plan = json!({ "physical_to_logical_map": layers }).to_string();
    let files = Files::new(&[("load.json", &skewed_load(0, 3, 64, 7)), ("plan.json", &plan)]);
    assert_same_picks(
        &files,
        &in_engine(&python, &files, "sglang", "32 4"),
        "--policy sglang --gpus 32 --gpus-per-node 4",
    );
}

#[test]
fn vllm_ascend_misroutes_just_where_the_check_says_so() {
    let Some(python) = python() else { return };
    let layer = |held: [[i32; 2]; 2]| json!({ "device_list": held.map(|held| json!({ "device_expert": held })) });
    let plan = json!({ "moe_layer_count": 2, "layer_list": [layer([[0, 0], [1, 2]]), layer([[1, 2], [0, 0]])] });
    let files = Files::new(&[("load.json", &skewed_load(0, 2, 3, 1)), ("plan.json", &plan.to_string())]);
    assert_eq!(in_engine(&python, &files, "vllm-ascend", "2 2")["misrouted_layers"], 1);
    let faults = files.sql("SELECT layer FROM expert_check WHERE detail LIKE '%misroute%'", &[]).exits(0).json();
    assert_eq!(faults, json!([{ "layer": 0 }]));
}
