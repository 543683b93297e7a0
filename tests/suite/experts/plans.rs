//! Planning a placement, as a user does it on files.

use serde_json::{Value, json};

use super::{Files, skewed_load};
use crate::support::ascq;

const CLUSTER: &str = "--gpus 8 --gpus-per-node 2 --slots 72";

fn two_loads() -> Files {
    Files::new(&[("a.json", &skewed_load(1, 3, 64, 7)), ("b.json", &skewed_load(1, 3, 64, 11))])
}

fn column(rows: &Value, name: &str) -> Vec<Value> {
    rows.as_array().unwrap().iter().map(|row| row[name].clone()).collect()
}

fn slots(file: &Value) -> Vec<Value> {
    file["physical_to_logical_map"].as_array().unwrap().iter().flat_map(|row| row.as_array().unwrap().clone()).collect()
}

#[test]
fn the_export_holds_the_plan_whatever_the_threads_and_passes_the_check() {
    let files = two_loads();
    for engine in ["sglang", "vllm-ascend"] {
        let flags = format!("--for {engine} --load a.json {CLUSTER}");
        let export = files.run(&format!("export placement {flags} --threads 1 -o out.json")).exits(0);
        assert!(export.says("lower bound").says("scored only on the load that it was made for").stdout.is_empty());
        let plan = files.run(&format!("run expert-plan {flags} --threads 5 --json")).exits(0).json();
        let sql = "SELECT layer, physical_expert AS slot, gpu, logical_expert, false AS moved FROM expert_placement ORDER BY 1, 2";
        assert!(files.sql(sql, &["--placement", "out.json", "--gpus", "8"]).exits(0).json() == plan, "{engine}");
        files.run("run expert-check --placement out.json --gpus 8 --fail-on-finding").exits(0);
    }
}

#[test]
fn each_engine_gets_the_rows_that_it_expects() {
    let files = Files::new(&[
        ("61.json", &skewed_load(3, 58, 256, 7)),
        ("58.json", &skewed_load(0, 58, 256, 7)),
        ("4.json", &skewed_load(0, 4, 8, 3)),
    ]);
    let export = |flags: &str| {
        files.run(&format!("export placement --gpus 2 -o out.json --for {flags}")).exits(0);
        files.json("out.json")
    };
    let sglang = export("sglang --load 58.json");
    assert!(sglang == export("sglang --load 61.json") && sglang.as_object().unwrap().len() == 1);
    assert_eq!(slots(&sglang).len(), 61 * 256);
    assert_eq!(export("vllm-ascend --load 61.json --load 58.json")["moe_layer_count"], 58);
    assert_eq!(slots(&export("sglang --load 4.json")).len(), 4 * 8);
    assert_eq!(slots(&export("sglang --load 4.json --dense-layers 1 --from trivial --max-moves 2")).len(), 5 * 8);
}

#[test]
fn a_check_load_shows_the_drift_and_a_plan_for_both_holds_for_both() {
    let files = two_loads();
    let figures =
        |loads: &str| files.run(&format!("run expert-plan-figures {CLUSTER} --json --load a.json {loads}")).exits(0);
    let of_new = |rows: Value| {
        let new = rows.as_array().unwrap().iter().filter(|row| row["placement"] == "new");
        new.map(|row| (row["role"].to_string(), row["imbalance_mean"].as_f64().unwrap())).collect::<Vec<_>>()
    };
    let checked = figures("--check-load b.json").says("on the check load b.json");
    assert!(!checked.stderr.contains("scored only") && !checked.stderr.contains("checks nothing"));
    let [planned, check] = &of_new(checked.json())[..] else { panic!("{checked:?}") };
    assert!(planned.1 <= 1.01 && check.1 > 1.1 && check.0.contains("check"));
    let both = of_new(figures("--load b.json").json());
    assert!(both.len() == 2 && both.iter().all(|load| load.1 < 1.03), "{both:?}");
    figures("--check-load a.json").says("a.json (2)").says("checks nothing");
}

#[test]
fn a_replan_lists_just_the_slots_that_differ_within_the_limit() {
    let files = two_loads();
    files.run(&format!("export placement --for sglang --load a.json {CLUSTER} -o old.json")).exits(0);
    let flags = format!("--for sglang --load b.json --from old.json --max-moves 20 {CLUSTER}");
    let export =
        files.run(&format!("export placement {flags} -o new.json")).exits(0).says("the old placement, on b.json");
    let (old, new) = (slots(&files.json("old.json")), slots(&files.json("new.json")));
    let changed: Vec<_> = (0..old.len()).filter(|&slot| old[slot] != new[slot]).collect();
    assert!((15..=20).contains(&changed.len()) && export.stdout.lines().count() == 2 + changed.len(), "{export:?}");

    let moves = files.run(&format!("run expert-moves {flags} --json")).exits(0).json();
    assert_eq!(column(&moves, "slot"), changed.iter().map(|slot| json!(slot % 72)).collect::<Vec<_>>());
    for (row, slot) in moves.as_array().unwrap().iter().zip(&changed) {
        let source = slot / 72 * 72 + 9 * row["from_gpu"].as_u64().unwrap() as usize;
        assert!(row["old_expert"] == old[*slot] && old[source..source + 9].contains(&new[*slot]), "{row}");
    }
    let curve = files.run(&format!("run expert-plan-tradeoff {flags} --json")).exits(0).json();
    let at_limit = curve.as_array().unwrap().iter().find(|row| row["max_moves"] == 20).unwrap();
    assert!(at_limit["moves"] == changed.len() && curve[0]["moves"] == 0);
    assert!(at_limit["imbalance_mean"].as_f64() < curve[0]["imbalance_mean"].as_f64());
}

#[test]
fn what_cannot_be_planned_is_refused_and_nothing_is_written() {
    let files = Files::new(&[
        ("load.json", "[[6, 1, 3, 2]]"),
        ("wide.json", "[[6, 1, 3, 2, 1]]"),
        ("idle.json", "[[0, 0, 0, 0]]"),
        ("cut.json", "[[6, 1"),
        ("twice.json", "[[0, 0, 1, 2, 3, 3]]"),
        ("lacking.json", "[[0, 1, 2, 1]]"),
        ("uneven.json", r#"{"layer_list": [{"device_list": [{"device_expert": [0]}, {"device_expert": [1, 2, 3]}]}]}"#),
    ]);
    for (flags, message) in [
        ("--slots 2", "2 slots cannot hold 4 experts"),
        ("--slots 5", "--slots 6 would"),
        ("--slots 10", "10 slots are more than 2 GPUs can fill"),
        ("--max-moves 1", "give --from FILE"),
        ("--from twice.json --max-moves 1", "it takes 2 to leave no expert twice"),
        ("--from lacking.json", "expert-check"),
        ("--from uneven.json", "differ in their number of slots"),
        ("--load wide.json", "load.json does not fit"),
        ("--load cut.json", "cannot be read whole"),
        ("--load even", "cannot be given with other loads"),
        ("--check-load idle.json", "idle.json counts no token"),
        ("--max-imbalance 0.01", "must be 1 or more"),
        ("--objective remote-nodes", "needs --top-k"),
        ("--top-k 2 --groups 3", "4 experts do not divide into 3 groups"),
        ("--top-k 3 --groups 2", "top_k is 3, but it must be from 1 to 2"),
    ] {
        files
            .run(&format!("export placement --for sglang --load load.json --gpus 2 {flags} -o out.json"))
            .exits(2)
            .says(message);
    }
    files.run("export placement --for sglang --from twice.json --gpus 2 -o out.json").exits(2).says("give --load FILE");
    files.run("export placement --for sglang --load load.json --gpus 2 -o out.pt").exits(2).says("ends in .json");
    assert!(!files.0.path().join("out.json").exists());
    for input in ["load.json", "twice.json"] {
        files
            .run(&format!("export placement --for sglang --load load.json --from twice.json --gpus 2 -o {input}"))
            .exits(2);
    }
    assert_eq!(files.json("twice.json"), json!([[0, 0, 1, 2, 3, 3]]));
}

#[test]
fn a_missed_bound_is_said() {
    let files = Files::new(&[("load.json", "[[90, 4, 3, 3]]")]);
    let figures = files.run("run expert-plan-figures --load load.json --gpus 2 --json").exits(0);
    assert_eq!(column(&figures.says("the worst has 1.860").json(), "imbalance_mean"), [1.86, 1.8]);
}

#[test]
fn the_page_shows_old_against_new_and_what_moves_buy() {
    let page = ascq(&["report", "testdata/experts", "--param", "for=vllm-ascend", "-o", "-"]).exits(0);
    for text in ["old, load.json", "new, load.json", "Moves against balance", "<code>vllm-ascend</code>, now"] {
        assert!(page.stdout.contains(text) && !page.stderr.contains("left out"), "{text}: {}", page.stderr);
    }
}

#[test]
fn a_pack_of_the_first_release_can_be_planned_on() {
    let moves = |data| ascq(&["run", "expert-moves", data, "--max-moves", "9", "--json"]).exits(0).json();
    assert_eq!(moves("testdata/packs/v1"), moves("testdata/experts"));
}
