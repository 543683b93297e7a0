use serde_json::{Value, json};

use super::planted::*;

/// A module whose weight is the draw `draw`, with `change` added to its Mean.
fn module(path: &str, draw: usize, change: f64) -> Node {
    let mut call = node(&format!("Module.{path}.Linear.forward.0"), &[t(1.0)], &[t(1.0)]);
    let weight = with(matrix("torch.float32", 1.0, 1.0), json!({ "Mean": 0.02 * draw as f64 + change }));
    call.record["parameters"] = json!({ "weight": weight });
    call
}

/// Three sharded layers and a whole embedding. `change` is added to the second layer's.
fn model(shard: usize, change: f64) -> Vec<Node> {
    vec![module("embed", 0, 0.0), module("qkv", shard, 0.0), module("up", shard, change), module("down", shard, 0.0)]
}

fn parted(dump: &Dump) -> Vec<String> {
    lines(&dump.run("replica-drift", &[]).exits(0), "step parameter ranks replicas")
}

fn with_sum(mut nodes: Vec<Node>, ranks: &[i64], tensor: Value) -> Vec<Node> {
    nodes.push(dist("all_reduce.0", &[tensor], json!({ "group": group(ranks) }), None));
    nodes
}

#[test]
fn a_pair_is_named_whole_and_once_and_shards_are_not_compared() {
    let step =
        |change: f64| std::array::from_fn::<_, 4, _>(|rank| model(rank % 2, if rank == 2 { change } else { 0.0 }));
    assert_eq!(parted(&Dump::of(step(0.0)).with_step(1, step(0.0))), [""; 0]);
    let dump = Dump::of(step(0.0)).with_step(1, step(1e-6)).with_step(2, step(2e-6));
    assert_eq!(parted(&dump), ["1 up.weight [0,2] [0,2]"]);
    assert_eq!(lines(&dump.run("replica-drift", &["--steps", "2", "--fail-on-finding"]).exits(1), "step"), ["2"]);
}

#[test]
fn of_three_the_odd_one_is_named_even_if_it_shares_no_weight() {
    assert_eq!(parted(&Dump::of([model(0, 0.0), model(0, 1e-6), model(0, 0.0)])), ["0 up.weight [1] [0,1,2]"]);
    let seeded = Dump::of([0, 0, 1].map(|seed| with_sum(vec![module("fc", seed, 0.0)], &[0, 1, 2], t(1.0))));
    assert_eq!(parted(&seeded), ["0 fc.weight [2] [0,1,2]"]);
}

#[test]
fn ranks_that_sum_their_gradients_are_replicas_whatever_they_hold() {
    let job = |summed: Value| Dump::of([0, 1].map(|seed| with_sum(model(seed, 0.0), &[0, 1], summed.clone())));
    assert_eq!(parted(&job(matrix("torch.float32", 1.0, 1.0))).len(), 3);
    job(t(1.0)).run("replica-drift", &[]).exits(2).says("cannot tell: no two dumped ranks are replicas");
}

#[test]
fn experts_differ_between_replicas_and_a_dump_of_apis_cannot_tell() {
    let rank = |rank: usize| {
        model(0, 0.0).into_iter().chain([0, 1].map(|own| module(&format!("moe.{own}"), 2 * rank + own, 0.0))).collect()
    };
    assert_eq!(
        Dump::of([0, 1].map(rank)).run("replica-drift", &[]).exits(0).says("shards or experts").json(),
        json!([])
    );
    let apis = Dump::of([(); 2].map(|()| vec![all_reduce(0, 1.0, 2.0)]));
    apis.run("replica-drift", &[]).exits(2).says("levels L0 and mix");
}
