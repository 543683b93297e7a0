use serde_json::{Value, json};

use super::planted::*;

fn origins(dump: &Dump) -> Vec<String> {
    lines(&dump.run("nan-origin", &[]).exits(0), "step rank node value cause ranks_reached")
}

fn overflow(index: usize) -> Node {
    node(&format!("Torch.exp.{index}.forward"), &[t(99.0)], &[t(INF)])
}

fn uses(name: &str, data: f64) -> Node {
    node(name, &[t(data)], &[t(data)])
}

#[test]
fn masks_and_uninitialised_buffers_are_no_origins() {
    let calls = |rank: i64| {
        vec![
            node("Torch.empty.0.forward", &[int(4)], &[t(NAN)]),
            uses("Tensor.__getitem__.0.forward", NAN),
            node("Tensor.copy_.0.forward", &[t(NAN), t(1.0)], &[t(1.0)]),
            node("Torch.baddbmm.0.forward", &[t(NAN), t(1.0), t(1.0)], &[t(1.0)]),
            node("Torch.full.0.forward", &[float(-INF)], &[masked(-INF)]),
            node("Tensor.masked_fill.0.forward", &[t(1.0), float(-INF)], &[masked(1.0)]),
            node("Torch.log.0.forward", &[t(1.0)], &[masked(0.0)]),
            node("Module.mask.Causal.forward.0", &[t(1.0)], &[masked(0.0)]),
            node("Tensor.__add__.0.forward", &[masked(1.0), masked(0.0)], &[masked(1.0)]),
            node("Functional.softmax.0.forward", &[masked(1.0)], &[t(1.0)]),
            node("Tensor.masked_fill.1.forward", &[t(1.0), float(INF)], &[t(INF)]),
            node("Tensor.min.0.forward", &[t(INF)], &[t(0.0)]),
            node("Torch.clamp.0.forward", &[t(1.0), float(INF)], &[t(1.0)]),
            dist("broadcast.0", &[t(if rank == 0 { 1.0 } else { NAN }), int(0)], json!({}), Some(t(1.0))),
            dist("broadcast.1", &[masked(0.0), int(0)], json!({}), None),
            batch(0, &[0, 1], &[("isend", 1.0, 1 - rank), ("irecv", NAN, 1 - rank)]),
        ]
    };
    let dump = Dump::of([calls(0), calls(1)]);
    assert_eq!(origins(&dump), [""; 0]);
}

#[test]
fn independent_origins_come_in_causal_order_and_repeats_are_counted() {
    let filler = |index| uses(&format!("Torch.relu.{index}.forward"), 1.0);
    let dump = Dump::of([
        vec![recv(0, 1.0, 1), node("Torch.log.0.forward", &[t(1.0)], &[t(NAN)])],
        vec![filler(0), filler(1), filler(2), overflow(0), overflow(1), send(0, 1.0, 0), send(1, INF, 2)],
        vec![recv(0, INF, 1), node("Tensor.__sub__.0.forward", &[t(INF), t(INF)], &[t(NAN)])],
    ]);
    let found = lines(&dump.run("nan-origin", &[]).exits(0), "rank node occurrences ranks_reached");
    assert_eq!(found, ["1 Torch.exp.0 2 [1,2]", "0 Torch.log.0 1 [0]"]);
}

#[test]
fn a_backward_node_is_an_origin_only_if_its_forward_was_finite() {
    let dump = Dump::of([vec![
        overflow(0),
        uses("Torch.sqrt.0.forward", 1.0),
        node("Torch.exp.0.backward", &[t(1.0)], &[t(NAN)]),
        node("Torch.sqrt.0.backward", &[t(1.0)], &[t(INF)]),
        node("Module.norm.Norm.backward.0", &[t(1.0)], &[t(NAN)]),
    ]]);
    assert_eq!(origins(&dump), ["0 0 Torch.exp.0 inf computed [0]", "0 0 Torch.sqrt.0.backward inf computed [0]"]);
}

#[test]
fn a_minus_infinity_that_does_harm_is_blamed_on_its_maker_unless_it_is_a_mask() {
    let dump = Dump::of([
        vec![
            node("Torch.log.0.forward", &[t(1.0)], &[masked(0.0)]),
            node("Torch.neg.0.forward", &[masked(0.0)], &[t(INF)]),
        ],
        vec![
            node("Tensor.masked_fill.0.forward", &[t(1.0), float(-INF)], &[masked(1.0)]),
            node("Functional.softmax.0.forward", &[masked(1.0)], &[t(NAN)]),
        ],
    ]);
    assert_eq!(origins(&dump), ["0 0 Torch.log.0 -inf computed [0]", "0 1 Functional.softmax.0 nan computed [1]"]);
}

#[test]
fn a_nan_is_followed_through_unrecorded_arrivals_and_into_later_steps() {
    let posted =
        |from| dist("irecv.0", &[Value::Null, int(from)], json!({}), Some(t(if from == 2 { NAN } else { 1.0 })));
    let weights = || vec![uses("Functional.linear.0.forward", NAN)];
    let dump = Dump::of([
        vec![batch(0, &[0, 1, 2], &[("irecv", 0.0, 1)]), uses("Torch.relu.0.forward", NAN)],
        vec![posted(2), send(0, 1.0, 2), uses("Torch.relu.0.forward", NAN), batch(0, &[0, 1, 2], &[("isend", NAN, 0)])],
        vec![posted(1), overflow(0), send(0, NAN, 1)],
    ])
    .with_step(1, [weights(), weights()]);
    let expected = [
        "0 2 Torch.exp.0 null null 0 origin",
        "0 1 irecv.0 2 send.0 1 communication",
        "0 0 batch_isend_irecv.0 1 batch_isend_irecv.0 2 communication",
        "1 0 Functional.linear.0 0 Torch.relu.0 2 earlier step",
        "1 1 Functional.linear.0 1 batch_isend_irecv.0 1 earlier step",
    ];
    assert_eq!(lines(&dump.run("nan-spread", &[]).exits(0), "step rank node from_rank from_node hop via"), expected);
}

#[test]
fn a_value_with_no_recorded_maker_is_reported_as_such() {
    let sum = || vec![all_reduce(0, 2e38, INF)];
    assert_eq!(origins(&Dump::of([sum(), sum()])), ["0 0 all_reduce.0 inf communication [0,1]"]);
    assert_eq!(origins(&Dump::of([vec![recv(0, NAN, 5)]])), ["0 0 recv.0 nan peer not dumped [0]"]);
    assert_eq!(origins(&Dump::of([vec![uses("Torch.relu.0.forward", NAN)]])), ["0 0 Torch.relu.0 nan input [0]"]);
}

#[test]
fn a_node_whose_inputs_are_not_on_record_is_not_taken_to_have_sound_ones() {
    let output_only = |name: &str| Node { record: json!({ "output": [t(NAN)] }), ..uses(name, NAN) };
    let dump = Dump::of([
        vec![overflow(0), node("Torch.matmul.0.forward", &[json!({})], &[t(NAN)]), output_only("Torch.relu.0.forward")],
        vec![output_only("Torch.relu.0.forward"), output_only("Torch.tanh.0.forward")],
    ]);
    assert_eq!(origins(&dump), ["0 0 Torch.exp.0 inf computed [0]"]);
}

#[test]
fn with_modules_only_the_innermost_first_one_is_named() {
    let spoils = |path: &str| node(&format!("Module.{path}.forward.0"), &[t(1.0)], &[t(NAN)]);
    let dump = Dump::of([
        vec![uses("Module.ln.Norm.forward.0", NAN)],
        vec![uses("Module.ln.Norm.forward.0", 1.0), spoils("mlp.gate.Gate"), spoils("mlp.Mlp")],
        vec![uses("Module.ln.Norm.forward.0", 1.0), uses("Module.mlp.gate.Gate.forward.0", 1.0), spoils("mlp.Mlp")],
    ]);
    assert_eq!(origins(&dump), ["0 1 Module.mlp.gate.Gate.forward.0 nan computed [1]"]);
}

#[test]
fn overflow_levels_and_their_exemptions_are_the_vendors() {
    let dump = Dump::of([vec![
        overflow(0),
        uses("Torch.relu.0.forward", NAN),
        node("Torch.tanh.0.forward", &[t(INF)], &[t(1.0)]),
        node("Torch.pow.0.forward", &[t(2.0)], &[t(201.0)]),
        node("Torch.pow.1.forward", &[t(2.0)], &[t(200.0)]),
        node("Torch.empty.0.forward", &[], &[t(NAN)]),
        recv(0, NAN, 1),
        dist("all_gather_into_tensor.0", &[t(NAN), t(1.0)], json!({}), Some(t(1.0))),
        dist("all_gather_into_tensor.1", &[t(1.0), t(NAN)], json!({}), Some(t(NAN))),
    ]]);
    let expected = [
        "Torch.exp.0 critical",
        "Torch.relu.0 high",
        "Torch.tanh.0 medium",
        "Torch.pow.0 high",
        "all_gather_into_tensor.1 high",
    ];
    assert_eq!(lines(&dump.run("dump-overflow", &[]).exits(0), "node overflow_level"), expected);
}
