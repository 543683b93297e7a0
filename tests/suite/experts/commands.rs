//! The expert queries and export, as a user runs them on files.

use std::fs;

use serde_json::{Value, json};

use super::Files;
use crate::support::{ascq, read_json, rows};

const SAMPLE: &str = "testdata/experts";
const MAP: &str = r#"{"physical_to_logical_map": [[0, 1, 0, 2]]}"#;
const LOAD: &str = r#"{"logical_count": [[60, 10, 30]]}"#;
const DEPLOYMENT: &str = r#"{"layer_list": [{"device_list": [{"device_expert": [0, 1]}, {"device_expert": [0, 2]}]}]}"#;

#[test]
fn the_sample_is_recognised_and_its_rows_do_not_depend_on_threads() {
    for query in ["expert-policies", "expert-traffic", "expert-hotspots", "expert-dispatch"] {
        let [one, five] =
            ["1", "5"].map(|threads| ascq(&["run", query, SAMPLE, "--json", "--threads", threads]).exits(0));
        assert!(one.stdout == five.stdout && !one.json().as_array().unwrap().is_empty(), "{query}");
        one.says("equal traffic from each source").says("8 GPUs per node are assumed").says("expert_map.json");
    }
}

#[test]
fn the_export_holds_the_rows_of_the_dispatch() {
    let folder = Files::new(&[]);
    let path = folder.0.path().join("out.json");
    let export = |flags: &[&str]| {
        let outcome = ascq(&[&["export", "dispatch", SAMPLE, "-o", path.to_str().unwrap()], flags].concat()).exits(0);
        (outcome, read_json(&path))
    };
    let index = |row: &Value| ["layer", "source_gpu", "logical_expert"].map(|key| row[key].as_u64().unwrap() as usize);

    let (_, file) = export(&[]);
    for row in rows("SELECT * FROM expert_dispatch", SAMPLE) {
        let [layer, source, expert] = index(&row);
        let replica =
            file["replicas"][layer][expert].as_array().unwrap().iter().position(|slot| *slot == row["physical_expert"]);
        assert_eq!(file["weights"][layer][source][expert][replica.unwrap()].as_f64(), row["weight"].as_f64());
    }

    let (outcome, rounded) = export(&["--static"]);
    outcome.says("takes the mean imbalance from");
    assert_eq!(rounded["figures_before_rounding"], file["figures"]);
    let picks = rows("SELECT * FROM expert_dispatch(static => true)", SAMPLE);
    assert_eq!(picks.len(), 4 * 16 * 64);
    for row in picks {
        let [layer, source, expert] = index(&row);
        assert_eq!(rounded["slots"][layer][source][expert], row["physical_expert"]);
    }
}

#[test]
fn a_missing_load_and_a_hopeless_placement_are_said() {
    let files = Files::new(&[("map.json", MAP), ("counts.json", LOAD)]);
    let named = files.run("run expert-policies --placement map.json --param gpus=2 --gpus-per-node 2");
    named.exits(0).says("even load").says("nothing to gain");
    let found = files.run("run expert-policies --gpus 2 --gpus-per-node 1").exits(0).says("counts.json");
    assert!(!found.stderr.contains("even load") && !found.stderr.contains("nothing to gain"));
}

#[test]
fn different_candidates_are_never_chosen_between() {
    let files = Files::new(&[("a.json", MAP), ("copy.json", &format!("\u{feff}{MAP}")), ("x.json", LOAD)]);
    files.run("run expert-policies --gpus 2").exits(0);
    fs::write(files.0.path().join("y.json"), LOAD.replace("60", "61")).unwrap();
    files.run("run expert-policies --gpus 2").exits(2).says("--load FILE").says("x.json").says("y.json");
    fs::write(files.0.path().join("b.json"), MAP.replace("0, 2", "2, 0")).unwrap();
    files.sql("SELECT * FROM expert_placement", &[]).exits(2).says("3 files could be the placement");
}

#[test]
fn a_damaged_load_is_not_taken_for_a_missing_one() {
    for load in [&LOAD[..25], ""] {
        Files::new(&[("map.json", MAP), ("load.json", load)])
            .run("run expert-policies --gpus 2")
            .exits(2)
            .says("load.json");
    }
}

#[test]
fn what_does_not_fit_is_refused_with_both_numbers() {
    let files = Files::new(&[
        ("map.json", MAP),
        ("devices.json", DEPLOYMENT),
        ("load.json", LOAD),
        ("tall.json", "[[1, 2, 3], [4, 5, 6]]"),
        ("wide.json", "[[1, 2, 3, 4, 5]]"),
        ("narrow.json", "[[1, 2]]"),
        ("idle.json", "[[0, 0, 0]]"),
    ]);
    for (flags, message) in [
        ("map.json --gpus 3", "4 slots do not divide by 3 GPUs"),
        ("map.json --gpus 4 --gpus-per-node 3", "4 GPUs do not divide into nodes of 3"),
        ("map.json", "give --gpus N"),
        ("devices.json --gpus 4", "--gpus is 4, but the placement lists 2 devices"),
        ("devices.json --load tall.json", "the load has 2 layers and the placement 1"),
        ("devices.json --load wide.json", "the load has 5 experts, but a layer of the placement holds only 3"),
        ("devices.json --load narrow.json", "the load has 2 experts, but the placement has 3"),
        ("devices.json --load idle.json", "counts no token"),
        ("devices.json --slack -1", "slack is -1"),
        ("load.json", "holds a load"),
        ("trivial --load load.json --slots 2 --gpus 2", "2 slots cannot hold 3 experts"),
        ("trivial --slots 4 --gpus 2", "needs --load or --experts"),
    ] {
        files.run(&format!("run expert-policies --placement {flags}")).exits(2).says(message);
    }
}

#[test]
fn sixty_one_rows_line_up_with_fifty_eight() {
    let load = |dense: usize| (0..dense + 58).map(|row| [(row + 1).saturating_sub(dense)]).collect::<Vec<_>>();
    let files = Files::new(&[("58.json", &json!(load(0)).to_string()), ("61.json", &json!(load(3)).to_string())]);
    for (layers, load, first) in [("58", "61.json", 0), ("61", "58.json", 3)] {
        let flags = ["--placement", "trivial", "--layers", layers, "--load", load];
        let outcome = files.sql("SELECT layer FROM expert_load WHERE tokens = 1", &flags).exits(0).says("dense layers");
        assert_eq!(outcome.json(), json!([{ "layer": first }]));
    }
}

#[test]
fn mindie_counts_are_joined_to_the_deployment_of_their_phase() {
    let files = Files::new(&[
        ("decode_global_deployment.json", DEPLOYMENT),
        ("model_gen_config.json", r#"{"num_moe_layers": 1}"#),
        ("decode_0.csv", "9,9\n25,10\n"),
        ("decode_1.csv", "9,9\n35,30\n"),
        ("prefill_0.csv", "1,1\n"),
    ]);
    let sql = "SELECT array_agg(CAST(tokens AS BIGINT) ORDER BY logical_expert) AS tokens FROM expert_load";
    for flags in [&[][..], &["--placement", "decode_global_deployment.json", "--load", "decode_1.csv"]] {
        assert_eq!(
            files.sql(sql, flags).exits(0).says("the last 1 are used").json(),
            json!([{ "tokens": [60, 10, 30] }])
        );
    }
    fs::remove_file(files.0.path().join("decode_1.csv")).unwrap();
    files.sql(sql, &[]).exits(2).says("it covers 1 ranks with 2 slots, but there are 2 GPUs with 4 slots");
}

#[test]
fn counts_by_layer_and_expert_are_summed_over_ranks_and_filled_up() {
    let sql = "SELECT array_agg(CAST(tokens AS BIGINT) ORDER BY layer, logical_expert) AS tokens FROM expert_load";
    let map = ("map.json", r#"{"physical_to_logical_map": [[0, 1, 0, 2], [0, 1, 0, 2]]}"#);
    for ranks in [
        [
            ("eplb_token_collects_0.json", r#"{"1": {"1": 4}}"#),
            ("eplb_token_collects_1.json", r#"{"1": {"0": 5, "1": 2}}"#),
        ],
        [
            ("expert_distribution_rank0_timestamp1.5.csv", "layer_id,expert_id,count\n"),
            ("expert_distribution_rank1_timestamp1.6.csv", "layer_id,expert_id,count\n1,1,6\n1,0,5\n"),
        ],
    ] {
        let files = Files::new(&[map, ranks[0], ranks[1]]);
        for flags in [&[][..], &["--placement", "map.json", "--load", ranks[1].0]] {
            assert_eq!(files.sql(sql, flags).exits(0).json(), json!([{ "tokens": [0, 0, 0, 5, 6, 0] }]));
        }
        files.sql(sql, &["--load", ranks[0].0]).exits(0).says("2 experts are read off its highest id");
        fs::remove_file(files.0.path().join(ranks[0].0)).unwrap();
        files.run("run expert-policies --gpus 2").exits(2).says("the file of rank 0 is missing");
    }
}

#[test]
fn a_load_that_is_not_understood_is_never_an_even_one() {
    for load in [
        ("expert_load.json", r#"{"hits": [[60, 10, 30]]}"#),
        ("eplb_token_collects_0.json", r#"{"layer 0": {"0": 60}}"#),
        ("Token Counts.csv", "layer,expert,share\n0,0,1\n"),
        ("moe_load.npz", "PK"),
    ] {
        let files = Files::new(&[("map.json", MAP), load]);
        files.run("run expert-policies --gpus 2").exits(2).says(load.0);
        files.run("run expert-policies --gpus 2 --placement map.json --load even").exits(0);
    }
    let files = Files::new(&[("map.json", MAP), ("counts.csv", "60,10,30\n"), ("load_notes.md", "")]);
    files.run("run expert-policies --gpus 2").exits(0).says("counts.csv");
    fs::write(files.0.path().join("a.json"), LOAD).unwrap();
    files.run("run expert-policies --gpus 2").exits(0).says("a.json");
}

#[test]
fn a_file_over_the_limit_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len((1 << 30) + 1).unwrap();
    let placement = file.path().to_str().unwrap();
    ascq(&["run", "expert-check", "--placement", placement]).exits(2).says("the file is over the limit of 1 GiB");
}

#[test]
fn damage_has_the_exit_statuses_of_other_input() {
    let scratch = crate::support::Scratch::new();
    let data = scratch.copy("testdata/experts", "experts");
    crate::support::cut_short(&data, "load.json", 0);
    ascq(&["run", "expert-check", &data]).exits(3).says("load.json");
    assert_eq!(ascq(&["sql", "SELECT * FROM expert_load", &data, "--json"]).exits(3).json(), serde_json::json!([]));
    ascq(&["run", "expert-policies", &data]).exits(2).says("a plan for an even load would mislead").says("cut short");
}
