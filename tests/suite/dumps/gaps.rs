//! Dumps that show less than they seem to, and those of graph mode.

use serde_json::{Value, json};

use super::planted::*;
use crate::support::ascq;

fn bare(fields: Value) -> Value {
    with(json!({ "type": "torch.Tensor", "dtype": "torch.float32", "shape": [4] }), fields)
}

fn op(name: &str, input: f64, output: f64) -> Node {
    node(name, &[t(input)], &[t(output)])
}

#[test]
fn without_statistics_there_is_no_all_clear() {
    let of =
        |tensor: Value| vec![node("Torch.log.0.forward", std::slice::from_ref(&tensor), std::slice::from_ref(&tensor))];
    let nulls = || of(bare(json!({ "Max": null, "Min": null })));
    let sound = || vec![op("Torch.log.0.forward", 1.0, 1.0)];
    let checksums = Dump::of([of(bare(json!({ "md5": "0x00000000deadbeef" })))]);
    let one_saved_again =
        Dump::of([sound().into_iter().chain([op("Torch.exp.0.forward", 1.0, 1.0)]).collect(), sound()]);
    let text = one_saved_again.read("step0/rank0/dump.json").replacen(r#""Max":1.0"#, r#""Max":null"#, 1);
    one_saved_again.write("step0/rank0/dump.json", text);
    for dump in [&checksums, &Dump::of([sound(), nulls()]), &one_saved_again] {
        for query in ["nan-origin", "nan-spread", "dump-overflow"] {
            dump.run(query, &[]).exits(2).says("cannot tell");
        }
        assert!(ascq(&["report", &dump.path(""), "-o", "-"]).exits(0).stdout.contains("Cannot tell"));
    }
    assert_eq!(checksums.against(&checksums, "drift-origin").exits(0).json(), json!([]));
    checksums.against(&Dump::of([sound()]), "dump-compare").exits(2).says("cannot tell");
    Dump::of([sound(), sound()]).against(&Dump::of([sound(), nulls()]), "drift-origin").exits(2).says("cannot tell");

    let found = Dump::of([vec![op("Torch.exp.0.forward", 1.0, INF)], nulls()]).run("nan-origin", &[]);
    assert_eq!(lines(&found.exits(0).says("may be an earlier origin"), "node"), ["Torch.exp.0"]);
}

#[test]
fn the_first_call_with_is_nan_is_the_origin() {
    let flagged = |name: &str, outputs: &[Value], flag: i64| {
        let mut call = node(name, &[bare(json!({}))], outputs);
        call.record["is_nan"] = flag.into();
        call
    };
    let rank = |flags: [i64; 3]| {
        let output = [bare(json!({}))];
        let names = [
            ("Torch.add.0.forward", &output[..]),
            ("Tensor.__setitem__.0.forward", &[]),
            ("Torch.mul.0.forward", &output),
        ];
        names.into_iter().zip(flags).map(|((name, outputs), flag)| flagged(name, outputs, flag)).collect()
    };
    let found = Dump::of([rank([0, 0, 1]), rank([0, 1, 1])]).run("nan-origin", &[]).exits(0).says("is_nan");
    assert_eq!(lines(&found, "rank node"), ["1 Tensor.__setitem__.0"]);
    assert_eq!(Dump::of([rank([0; 3])]).run("nan-origin", &[]).exits(0).json(), json!([]));
}

#[test]
fn after_lost_calls_no_second_origin_is_claimed() {
    let rank = |is_culprit: bool| {
        vec![
            all_reduce(0, 1.0, NAN),
            Node { record: json!({ "input_args": [t(1.0)] }), ..op("Functional.linear.0.forward", 1.0, 1.0) },
            op("Torch.sqrt.0.backward", 1.0, if is_culprit { INF } else { 1.0 }),
            op("Module.up.Shard.backward.0", 1.0, NAN),
        ]
    };
    let found = Dump::of([rank(false), rank(true)]).run("nan-origin", &[]).exits(0).says("lost calls on ranks 0,1");
    assert_eq!(lines(&found, "rank node"), ["1 Torch.sqrt.0.backward"]);
}

#[test]
fn a_gap_deep_in_a_long_file_has_its_position() {
    let call = |index: usize| {
        let direction = if index > 2500 { "backward" } else { "forward" };
        let mut record = json!({ "input_args": [t(1.0)], "output": [t(1.0)] });
        record.as_object_mut().unwrap().retain(|key, _| key != "output" || index != 2500);
        (format!("Torch.relu.{index}.{direction}"), record)
    };
    let mut text = Vec::new();
    let document = json!({ "task": "statistics", "data": (0..4000).map(call).collect::<Value>() });
    let one_space = serde_json::ser::PrettyFormatter::with_indent(b" ");
    serde::Serialize::serialize(&document, &mut serde_json::Serializer::with_formatter(&mut text, one_space)).unwrap();
    let dump = Dump::empty();
    dump.write("rank0/dump.json", text);
    let gaps = dump.sql("SELECT * FROM dump_gaps", &[]).exits(0);
    assert_eq!(lines(&gaps, "gap position node"), ["lost calls 2500 Torch.relu.2500"]);
}

#[test]
fn a_graphs_modules_come_after_their_children_under_any_name_and_in_a_pid_folder() {
    let calls = [
        ("net.a.Block", 1.0, NAN),
        ("net.a.up.Linear", 1.0, 1.0),
        ("net.a.act.Gelu", 1.0, NAN),
        ("net.b.Block", NAN, NAN),
    ];
    let written =
        Dump::of([calls.map(|(path, input, output)| op(&format!("Module.{path}.forward.0"), input, output)).into()]);
    for (file, location) in [("step3/pid77/dump.json", ""), ("x/model_dump.json", ""), ("kept.txt", "kept.txt")] {
        let dump = Dump::empty();
        dump.write(file, written.read("step0/rank0/dump.json"));
        let found = ascq(&["run", "nan-origin", &dump.path(location), "--json"]).exits(0);
        assert_eq!(lines(&found, "node cause"), ["Module.net.a.act.Gelu.forward.0 computed"], "{file}");
    }
    let two = Dump::empty();
    ["a_dump.json", "b_dump.json"].iter().for_each(|file| two.write(file, written.read("step0/rank0/dump.json")));
    two.run("nan-origin", &[]).exits(2).says("different runs");
}

#[test]
fn mindspores_group_may_be_passed_by_position() {
    let text = |value: &str| json!({ "type": "str", "value": value });
    let rank =
        |group: &str| vec![dist("reduce_scatter_tensor.0", &[t(1.0), text("sum"), text(group)], json!({}), None)];
    let matches = Dump::of(["a", "a", "b", "b"].map(rank)).run("dump-matches", &[]).exits(0);
    assert_eq!(lines(&matches, "rank peer_rank"), ["0 1", "1 0", "2 3", "3 2"]);
}
