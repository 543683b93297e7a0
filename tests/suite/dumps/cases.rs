//! The shared cases, most of which msprobe wrote of real jobs.

use super::planted::lines;
use crate::support::{Outcome, ascq, shared};

/// `command` is a query, its data and perhaps a baseline, both below the shared `folder`.
fn run(folder: &str, command: &str) -> Option<Outcome> {
    let folder = shared(folder)?;
    let (query, data) = command.split_once(' ')?;
    let paths: Vec<_> = data.split(' ').map(|name| format!("{folder}/{name}")).collect();
    let baseline = paths.get(1).into_iter().flat_map(|path| ["--baseline", path]);
    Some(ascq(&["run", query, &paths[0], "--json"].into_iter().chain(baseline).collect::<Vec<_>>()))
}

#[test]
fn each_has_its_one_origin_or_none() {
    for (folder, command, origin) in [
        (
            "cases/bf16-noise-hides-fault",
            "drift-origin faulty.tar.gz baseline.tar.gz",
            "1 3 Functional.gelu.1 computed",
        ),
        ("cases/bf16-noise-hides-fault", "drift-origin healthy.tar.gz baseline.tar.gz", ""),
        ("cases/fp16-one-ulp", "drift-origin run baseline", "0 0 Tensor.__mul__.0 computed"),
        ("cases/md5-stale-checksum", "drift-origin same.tar.gz baseline.tar.gz", ""),
        ("cases/md5-stale-checksum", "drift-origin faulty.tar.gz baseline.tar.gz", "1 2 Functional.linear.6 input"),
        ("cases/recompute-vs-plain", "drift-origin recompute.tar.gz baseline.tar.gz", ""),
        ("cases/cross-framework-apis", "drift-origin run baseline", ""),
        ("cases/cell-against-module", "drift-origin run baseline", "0 0 Cell.relu.ReLU.forward.0 computed"),
        ("cases/graph-mode-dump", "drift-origin drift good", "0 0 Module.blocks.1.gate.Linear.forward.0 computed"),
        ("cases/graph-mode-dump", "nan-origin nan", "0 0 Module.blocks.1.gate.Linear.forward.0 computed"),
        ("cases/graph-mode-dump", "nan-origin healthy-apis", ""),
        ("cases/checkpoint-second-origin", "nan-origin nan.tar.gz", "1 2 Torch.sqrt.1.backward computed"),
        ("cases/dump-without-statistics", "nan-origin nan_check", "0 0 Torch.log.0 computed"),
        (
            "real/dumps/npu",
            "drift-origin llama2-faulty.tar.gz llama2-baseline.tar.gz",
            "0 0 Tensor.__mul__.16 computed",
        ),
        ("real/dumps/tensors", "drift-origin swapped healthy", "0 1 Functional.linear.2 computed"),
    ] {
        let Some(outcome) = run(folder, command) else { return };
        assert_eq!(lines(&outcome.exits(0), "step rank node cause").join("; "), origin, "{folder}: {command}");
    }
}

#[test]
fn replicas_part_and_dumps_without_statistics_cannot_tell() {
    let Some(parted) = run("cases/replica-diverges", "replica-drift weight.tar.gz") else { return };
    assert_eq!(lines(&parted.exits(0), "step parameter ranks"), ["1 layers.1.mlp.up.weight [0,2]"]);
    for command in
        ["nan-origin xor.tar.gz", "nan-origin structure.tar.gz", "drift-origin structure.tar.gz structure.tar.gz"]
    {
        run("cases/no-statistics-all-clear", command).unwrap().exits(2).says("cannot tell");
    }
}

#[test]
fn the_exchanged_rows_have_the_figures_that_msprobe_gives() {
    let Some(outcome) = run("real/dumps/tensors", "tensor-compare swapped healthy") else { return };
    let rows = outcome.exits(0).json();
    let row = rows.as_array().unwrap().iter().find(|row| row["rank"] == 1 && row["differs"] == true).unwrap();
    assert_eq!(
        [&row["node"], &row["tensor"], &row["region"]],
        ["Functional.linear.2.forward", "output.0", "[0, 2:4, :]"]
    );
    for (column, figure) in
        [("cosine", 0.8878), ("distance", 10.139074), ("max_abs_error", 4.451355), ("share_within_tolerance", 0.875)]
    {
        assert!((row[column].as_f64().unwrap() - figure).abs() < 1e-6, "{row}");
    }
}
