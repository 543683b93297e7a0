//! Real placements and loads, against figures computed with a general LP solver and picks made by SGLang itself.

use serde_json::{Value, json};

use crate::support::{Outcome, command, read_json, shared};

const POLICIES: [(&str, &str); 6] = [
    ("uniform", "a_uniform"),
    ("nearest", "b_nearest"),
    ("tier-even", "c_tier_even"),
    ("balanced-local", "d_lp_local"),
    ("least-loaded", "e_lp_balance"),
    ("sglang-dynamic", "b2_nearest_current"),
];

/// `flags` are split at spaces.
fn sql(folder: &str, sql: &str, flags: &str) -> Value {
    Outcome::of(command().current_dir(folder).args(["sql", sql, "--json"]).args(flags.split(' '))).exits(0).json()
}

fn assert_figures(found: &Value, expected: &Value, instance: &str) {
    for (policy, key) in POLICIES {
        let row = found.as_array().unwrap().iter().position(|row| row["policy"] == policy).unwrap();
        for (figure, expected) in expected[key].as_object().unwrap() {
            let value = found[row][figure].as_f64().unwrap();
            let agrees = match (policy, figure.starts_with("imbalance")) {
                ("balanced-local", true) => value <= found[0][figure].as_f64().unwrap(),
                _ => (value - expected.as_f64().unwrap()).abs() < 2e-6,
            };
            assert!(agrees, "{instance}, {policy}, {figure}: {value}, not {expected}");
        }
    }
}

#[test]
fn all_eight_instances_agree_for_every_policy() {
    let Some(folder) = shared("real/experts") else { return };
    let reference = read_json(format!("{folder}/reference.json"));
    let instances = reference["instances"].as_object().unwrap();
    assert_eq!(instances.len(), 8);
    for (name, instance) in instances {
        let [placement, load] = ["placement", "load"].map(|key| instance[key].as_str().unwrap());
        let slots = if placement == "trivial" { " --slots 288" } else { "" };
        let flags =
            format!("--placement {placement} --load {load} --gpus {} --gpus-per-node 8{slots}", instance["gpus"]);
        assert_figures(&sql(&folder, "SELECT * FROM expert_policies", &flags), &instance["policies"], name);
    }
}

#[test]
fn picks_equal_sglangs_wherever_those_are_not_random() {
    let Some(folder) = shared("real/experts") else { return };
    let expected = read_json(format!("{folder}/tiny/expected.json"));
    // The folder holds one placement in four containers and one load in two, which must all read alike.
    let flags = "tiny --gpus 8 --gpus-per-node 4";
    assert_figures(&sql(&folder, "SELECT * FROM expert_policies", flags), &expected["policies"], "tiny");
    for query in ["expert_picks", "expert_dispatch(policy => 'nearest', static => true)"] {
        let picks = sql(&folder, &format!("SELECT * FROM {query}"), flags);
        assert_eq!(picks.as_array().unwrap().len(), 64);
        for pick in picks.as_array().unwrap() {
            let [source, expert] = ["source_gpu", "logical_expert"].map(|key| pick[key].as_u64().unwrap() as usize);
            match &expected["sglang_0.5.5"]["nearest"][source][expert] {
                random if *random == -1 => assert_eq!(pick["tier"], "cross_node"),
                slot => assert_eq!(pick["physical_expert"], *slot),
            }
        }
    }
}

#[test]
fn real_ascend_files_are_read() {
    let Some(folder) = shared("real/experts") else { return };
    let faults = "SELECT kind, count(DISTINCT (layer, gpu)) AS places FROM expert_check GROUP BY kind";
    assert_eq!(sql(&folder, faults, "mindie --load even"), json!([{ "kind": "duplicate_on_gpu", "places": 49 }]));
    let sizes = "SELECT slots, count(*) AS layers FROM (SELECT count(*) AS slots FROM expert_placement GROUP BY layer) \
        GROUP BY slots ORDER BY slots";
    assert_eq!(sql(&folder, sizes, "omni"), json!([{ "slots": 256, "layers": 48 }, { "slots": 288, "layers": 10 }]));
    let counted = sql(&folder, "SELECT count(*) AS cells FROM expert_slot_load", "--load mindie/prefill_0.csv");
    assert_eq!(counted, json!([{ "cells": 58 * 4 }]));
}

#[test]
fn rounding_costs_little_balance_on_a_real_load() {
    let Some(folder) = shared("real/experts") else { return };
    let flags = "--placement derived/prefill_global_32.json --load sglang/prefill_in1024.json --gpus 32";
    let rounded = &sql(&folder, "SELECT * FROM expert_policies(policy => 'balanced-local', static => true)", flags)[0];
    assert!(
        rounded["imbalance_mean"].as_f64().unwrap() < 1.012 && rounded["cross_node"].as_f64().unwrap() < 0.7265,
        "{rounded}"
    );
}

#[test]
fn sglangs_table_is_the_one_that_it_made_itself() {
    let Some(folder) = shared("real/experts") else { return };
    let table = &read_json(format!("{folder}/tiny/expected.json"))["sglang_1.0.1"]["static_narrowed_per_rank"];
    let picks = sql(
        &folder,
        "SELECT * FROM expert_dispatch(policy => 'sglang') ORDER BY 1, 2, 3",
        "tiny --gpus 8 --gpus-per-node 4",
    );
    let picks: Vec<_> = picks.as_array().unwrap().iter().map(|pick| &pick["physical_expert"]).collect();
    assert_eq!(json!(picks.chunks(8).collect::<Vec<_>>()), *table);
}

#[test]
fn plans_for_real_loads_are_local_and_balanced() {
    let Some(folder) = shared("real/experts") else { return };
    let replan = "--from derived/prefill_global_32.json --load sglang/prefill_in4096.json --gpus 32";
    for (params, flags, cross_node, imbalance) in [
        ("", "--load sglang/prefill_in1024.json --gpus 32", 0.63, 1.01),
        ("for => 'vllm-ascend'", "--load sglang/prefill_in1024.json --gpus 32", 0.76, 1.005),
        ("", "--load sglang/decode_in2000out100.json --gpus 72", 0.85, 1.01),
        ("for => 'vllm-ascend', max_moves => 1503", replan, 0.76, 1.02),
    ] {
        let query = format!("SELECT * FROM expert_plan_figures({params}) WHERE placement = 'new'");
        let new = &sql(&folder, &query, &format!("{flags} --slots 288"))[0];
        assert!(new["cross_node"].as_f64().unwrap() <= cross_node, "{flags}: {new}");
        assert!(new["imbalance_mean"].as_f64().unwrap() <= imbalance && new["moves"].as_i64() <= Some(1503), "{new}");
    }
}

#[test]
fn the_reported_cases_get_their_answers() {
    let Some(cases) = shared("cases") else { return };
    for case in ["expert-load-long-csv", "expert-load-mindspeed-rl"] {
        let figures =
            sql(&cases, "SELECT imbalance_mean FROM expert_policies(policy => 'uniform')", &format!("{case}/data"));
        assert_eq!(figures, json!([{ "imbalance_mean": 1.6 }]));
    }
    let faults = sql(&cases, "SELECT detail FROM expert_check", "--placement duplicate-on-device-0/expert_map.json");
    assert!(faults[0]["detail"].as_str().unwrap().contains("vllm-ascend would misroute"), "{faults}");
}
