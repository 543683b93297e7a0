use serde_json::{Value, json};

use super::planted::*;
use crate::support::Outcome;

fn against(baseline: &Dump, dump: &Dump, query: &str, flags: &[&str]) -> Outcome {
    dump.run(query, &[&["--baseline", &baseline.path("")], flags].concat())
}

fn op(name: &str, input: f64, output: f64) -> Node {
    node(name, &[t(input)], &[t(output)])
}

#[test]
fn rounding_noise_hides_no_drift_and_makes_none() {
    // The drift is in a backward kernel of rank 1, and reaches rank 0, whose own calls come earlier in its file.
    let run = |noise: f64, drift: f64| {
        Dump::of([
            vec![
                recv(0, 3.0 * drift, 1),
                op("Torch.relu.0.forward", 3.0 * drift, 4.0 * drift),
                op("Torch.relu.0.backward", 1.0, drift),
            ],
            vec![
                node("Torch.empty.0.forward", &[], &[t(drift * 1e9)]),
                op("Torch.matmul.0.forward", 1.0, 2.0 * noise),
                op("Torch.matmul.0.backward", 2.0 * noise, 3.0 * drift),
                send(0, 3.0 * drift, 0),
            ],
        ])
    };
    let baseline = run(1.0, 1.0);
    let found = against(&baseline, &run(1.000001, 1.01), "drift-origin", &[]).exits(0);
    assert_eq!(lines(&found, "rank node cause ranks_reached"), ["1 Torch.matmul.0.backward computed [0,1]"]);
    let noisy = against(&baseline, &run(1.000001, 1.000001), "drift-origin", &[]).exits(0).says("--tolerance 0");
    assert_eq!(noisy.json(), json!([]));
}

#[test]
fn a_link_is_not_blamed_for_what_a_rank_outside_the_comparison_sent() {
    let (baseline, dump) =
        (Dump::of([vec![recv(0, 1.0, 1)]]), Dump::of([vec![recv(0, 2.0, 1)], vec![send(0, 2.0, 0)]]));
    assert_eq!(lines(&against(&baseline, &dump, "drift-origin", &[]).exits(0), "rank cause"), ["0 peer not dumped"]);
}

#[test]
fn checksums_show_what_equal_statistics_hide() {
    let summed = |md5: &str| {
        let mut tensor = t(1.0);
        tensor["md5"] = md5.into();
        tensor
    };
    let run = |sum| {
        let calls = [
            ("Torch.relu.0.forward", "aa", "aa"),
            ("Torch.sort.0.forward", "aa", sum),
            ("Torch.relu.1.forward", sum, sum),
        ];
        Dump::of([calls.map(|(name, input, output)| node(name, &[summed(input)], &[summed(output)])).into()])
    };
    let (baseline, dump) = (run("bb"), run("cc"));
    let compared = lines(&against(&baseline, &dump, "dump-compare", &[]).exits(0), "status precision_index mode");
    assert_eq!(compared, ["equal 1.0 md5", "differs 0.0 md5", "differs 0.0 md5"]);
    assert_eq!(lines(&against(&baseline, &dump, "drift-origin", &[]).exits(0), "node"), ["Torch.sort.0"]);
}

#[test]
fn a_checksum_taken_after_its_tensor_was_overwritten_is_ignored() {
    let run = |sum: &str| {
        let [mut before, mut after] = [t(1.0), t(2.0)];
        (before["md5"], after["md5"]) = (sum.into(), "bb".into());
        Dump::of([vec![
            node("Torch.ones.0.forward", &[], &[before.clone()]),
            node("Tensor.mul_.0.forward", &[before], &[after]),
        ]])
    };
    assert_eq!(against(&run("aa"), &run("bb"), "drift-origin", &[]).exits(0).json(), json!([]));
}

#[test]
fn fuzzy_matching_survives_an_extra_call() {
    const BLOCK: &str = "Module.block.Block.forward.0";
    let block = |index: usize, output| {
        vec![op(&format!("Torch.add.{index}.forward"), 1.0, output).inside(BLOCK), op(BLOCK, 1.0, output)]
    };
    let extra = op("Torch.add.0.forward", 5.0, 5.0);
    let (baseline, dump) = (Dump::of([block(0, 2.0)]), Dump::of([[extra].into_iter().chain(block(1, 3.0)).collect()]));
    let pairs = |flags| {
        lines(
            &against(&baseline, &dump, "dump-compare", flags).exits(0).says("could not be paired"),
            "baseline_node precision_index",
        )
    };
    assert_eq!(pairs(&[]), ["null null", "null null", &format!("{BLOCK} 0.5")]);
    assert_eq!(pairs(&["--fuzzy_match"]), ["null null", "Torch.add.0 0.5", &format!("{BLOCK} 0.5")]);
}

#[test]
fn a_layer_mapping_pairs_renamed_modules_and_their_apis() {
    let model = |prefix: &str, api: &str, top: &str, child: &str, output| {
        let (outer, inner) =
            (format!("{prefix}.{top}.Block.forward.0"), format!("{prefix}.{top}.{child}.Dense.forward.0"));
        Dump::of([vec![
            op(api, 1.0, output).inside(&inner),
            op(&inner, 1.0, output).inside(&outer),
            op(&outer, 1.0, output),
        ]])
    };
    let baseline = model("Module", "Functional.linear.0.forward", "decoder", "ffn.fc1", 2.0);
    let dump = model("Cell", "MintFunctional.linear.0.forward", "net", "mlp.up", 2.2);
    against(&baseline, &dump, "dump-compare", &[]).exits(2).says("--layer-mapping");

    let mapping = dump.path("names.yaml");
    dump.write(
        "names.yaml",
        "\u{feff}TopLayer:\r\n  net: decoder\r\nBlock: {mlp: wrong, mlp.up: ffn.fc1}\r\nUnused:\r\n",
    );
    let found = against(&baseline, &dump, "drift-origin", &["--layer_mapping", &mapping]).exits(0);
    assert_eq!(lines(&found, "node baseline_node"), ["MintFunctional.linear.0 Functional.linear.0"]);

    dump.write("names.yaml", "Block:\n  - mlp\n");
    against(&baseline, &dump, "dump-compare", &["--layer-mapping", &mapping]).exits(2).says("names.yaml: line 2");
    for (content, cause) in [(String::new(), "the file is empty"), ("#".repeat((1 << 20) + 1), "limit of 1 MiB")] {
        dump.write("names.yaml", content);
        against(&baseline, &dump, "dump-compare", &["--layer-mapping", &mapping]).exits(2).says(cause);
    }
}

#[test]
fn under_a_mapping_a_stages_layers_pair_whatever_their_first_number_is() {
    let stage = |name: &str, first: usize| {
        let layer = |index: usize| {
            op(&format!("Module.{name}.layers.{}.Layer.forward.0", first + index), 1.0, 2.0 + index as f64)
        };
        Dump::of([vec![layer(0), layer(1), op(&format!("Module.{name}.ParallelTransformer.forward.0"), 1.0, 3.0)]])
    };
    let dump = stage("encoder", 8);
    dump.write("names.YML", "TopLayer: {encoder: decoder}");
    let compared =
        against(&stage("decoder", 0), &dump, "dump-compare", &["--layer-mapping", &dump.path("names.YML")]).exits(0);
    assert_eq!(lines(&compared, "status"), ["equal"; 3]);
}

#[test]
fn runs_are_compared_where_they_overlap_and_a_tensor_dump_says_how() {
    let (baseline, dump) = (Dump::sample("healthy"), Dump::sample("drift"));
    std::fs::remove_dir_all(baseline.path("step0/rank3")).unwrap();
    dump.write("step0/rank0/dump.json", dump.read("step0/rank0/dump.json").replace("\"statistics\"", "\"tensor\""));
    let outcome = against(&baseline, &dump, "dump-compare", &["--steps", "0", "--complete-stack"]).exits(0);
    let rows = outcome.says("not compared: ranks 3").says("by its recorded statistics").json();
    let rows = rows.as_array().unwrap();
    assert!(rows.iter().all(|row| row["rank"] != 3 && row["mode"] == "statistics of a tensor dump"));
    assert_eq!(rows.iter().filter_map(|row| row["stack"].as_array()).map(Vec::len).min(), Some(2));

    let with_index = against(&baseline, &dump, "dump-matches", &[]).exits(0).json();
    assert!(with_index.as_array().unwrap().iter().any(|row: &Value| row["peer_precision_index"].as_f64() > Some(0.0)));
}
