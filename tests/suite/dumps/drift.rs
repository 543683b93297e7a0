//! Faults among the errors of rounding.

use serde_json::{Value, json};

use super::planted::*;

fn bf16(max: f64, norm: f64) -> Value {
    matrix("torch.bfloat16", max, norm)
}

/// A chain of ops. Each has the factors by which its output's Max and Norm are off, at a `strength` of 1.
fn chain(ops: &[(&str, f64, f64)], strength: f64) -> Dump {
    let mut input = bf16(1.0, 1.0);
    let link = |&(name, max, norm): &(&str, f64, f64)| {
        let output = bf16(max.powf(strength), norm.powf(strength));
        node(&format!("Torch.{name}.0.forward"), &[std::mem::replace(&mut input, output.clone())], &[output])
    };
    Dump::of([ops.iter().map(link).collect()])
}

fn origins(job: impl Fn(f64) -> Dump) -> Vec<String> {
    lines(&job(1.0).against(&job(0.0), "drift-origin").exits(0), "node cause")
}

const NOISE: [(&str, f64, f64); 3] = [("matmul", 1.016, 1.0), ("softmax", 1.03, 1.007), ("bmm", 0.99, 1.0)];

#[test]
fn rounding_gives_a_note_and_trips_no_gate() {
    let (run, baseline) = (chain(&NOISE, 1.0), chain(&NOISE, 0.0));
    for query in ["drift-origin", "drift-suspects"] {
        run.run(query, &["--baseline", &baseline.path(""), "--fail-on-finding"]).exits(0).says("within rounding");
    }
    // What follows the first difference by one step of rounding is no second origin.
    let ops = [("matmul", 1.0001, 1.0), ("bmm", 1.007, 1.007)];
    let strict = chain(&ops, 1.0).run("drift-origin", &["--baseline", &chain(&ops, 0.0).path(""), "--tolerance", "0"]);
    assert_eq!(lines(&strict.exits(0), "node"), ["Torch.matmul.0"]);
}

#[test]
fn a_fault_after_noise_is_first_and_a_later_jump_is_reported_too() {
    let ops = [&NOISE[..], &[("gelu", 1.05, 1.05), ("square", 1.1, 1.1), ("layer_norm", 1.02, 1.0)]].concat();
    let suspects = chain(&ops, 1.0).against(&chain(&ops, 0.0), "drift-suspects").exits(0);
    assert_eq!(lines(&suspects, "node is_origin")[..2], ["Torch.gelu.0 true", "Torch.square.0 false"]);
    let ops = [&ops[..], &[("silu", 1.3, 1.3)]].concat();
    assert_eq!(origins(|strength| chain(&ops, strength)), ["Torch.gelu.0 computed", "Torch.silu.0 computed"]);
}

#[test]
fn what_a_sound_op_makes_of_noise_is_no_origin() {
    let after_noise = |last: &dyn Fn(f64) -> Vec<Node>| {
        origins(|on| {
            let noisy = node("Torch.matmul.0.forward", &[bf16(1.0, 1.0)], &[bf16(1.0 + 0.008 * on, 1.0)]);
            Dump::of([[noisy].into_iter().chain(last(on)).collect()])
        })
    };
    let sized = |shape: Value, size: f64| {
        with(bf16(1.0, 1.0), json!({ "shape": shape, "Max": size, "Min": -size, "Mean": 0, "Norm": size }))
    };
    let x = || bf16(1.0, 1.0);
    let one = |name: &str, outputs: &[Value]| vec![node(name, &[x(), x()], outputs)];
    let nothing = [""; 0];
    assert_eq!(after_noise(&|on| one("Torch.sub.0.forward", &[sized(json!([64, 64]), 0.1 + 0.1 * on)])), nothing);
    assert_eq!(after_noise(&|on| one("Torch.mean.0.forward", &[sized(json!([]), 1e-4 + 1e-4 * on)])), nothing);
    // The gradient of a key's bias is zero but for rounding.
    assert_eq!(
        after_noise(&|on| one("Functional.linear.0.backward", &[x(), sized(json!([64]), 1e-3 + 1e-3 * on)])),
        nothing
    );
    let index = with(x(), json!({ "dtype": "torch.int64", "Max": 7, "Min": 0, "Mean": null, "Norm": null }));
    let routed = |on: f64, norm: f64| {
        let expert = node("Functional.linear.0.forward", &[x()], &[bf16(1.0 + 0.3 * on, 1.0 + norm * on)]);
        one("Torch.topk.0.forward", std::slice::from_ref(&index)).into_iter().chain([expert]).collect()
    };
    assert_eq!(after_noise(&|on| routed(on, 0.0)), nothing);
    assert_eq!(after_noise(&|on| routed(on, 0.05)), ["Functional.linear.0 computed"]);
}

#[test]
fn subnormals_are_rounded_in_large_steps() {
    let job = |steps: f64| {
        let size = steps * 2f64.powi(-24);
        let tiny = json!({ "shape": [4, 4], "Max": size, "Min": -size, "Mean": 0, "Norm": 2.0 * size });
        let input = matrix("torch.float16", 1.0, 1.0);
        Dump::of([vec![node("Torch.matmul.0.forward", std::slice::from_ref(&input), &[with(input.clone(), tiny)])]])
    };
    assert_eq!(origins(|on| job(12.0 + on)), [""; 0]);
    assert_eq!(lines(&job(13.0).against(&job(12.0), "dump-compare").exits(0), "status"), ["close"]);
    assert_eq!(origins(|on| job(1200.0 + 100.0 * on)), ["Torch.matmul.0 computed"]);
}

#[test]
fn views_of_a_buffer_whose_allocation_was_not_dumped_are_no_origins_and_hide_none() {
    let job = |garbage: f64, factor: f64| {
        Dump::of([vec![
            node("Tensor.narrow.0.forward", &[t(NAN)], &[t(garbage)]),
            node("Torch._foreach_copy_.0.forward", &[json!([t(garbage), t(garbage)]), json!([t(1.0), t(1.0)])], &[]),
            node("Tensor.__getitem__.0.forward", &[t(garbage)], &[t(garbage)]),
            node("Torch.tanh.0.forward", &[t(1.0)], &[t(factor)]),
        ]])
    };
    assert_eq!(lines(&job(NAN, 1.0).run("nan-origin", &[]).exits(0), "node"), [""; 0]);
    assert_eq!(lines(&job(NAN, 1.01).against(&job(1e30, 1.0), "drift-origin").exits(0), "node"), ["Torch.tanh.0"]);
}

#[test]
fn a_sum_is_not_blamed_where_its_terms_may_have_had_their_elements_in_other_places() {
    let job = |received: Value| {
        let sum = || vec![dist("all_reduce.0", &[t(1.0)], json!({ "group": group(&[0, 1]) }), Some(received.clone()))];
        Dump::of([sum(), sum()])
    };
    let moved = job(with(t(2.0), json!({ "Max": 1.7, "Norm": 1.9 }))).against(&job(t(2.0)), "drift-origin");
    assert_eq!(lines(&moved.exits(0).says("Equal statistics do not prove"), "cause"), ["input"]);
    assert_eq!(lines(&job(t(2.5)).against(&job(t(2.0)), "drift-origin").exits(0), "cause"), ["communication"]);
}

#[test]
fn a_parameter_that_differs_points_to_the_optimizer() {
    let job = |weight: f64| {
        let mut module = node("Module.fc.Linear.forward.0", &[t(1.0)], &[t(weight)]);
        module.record["parameters"] = json!({ "weight": t(weight) });
        Dump::of([vec![
            node("Functional.linear.0.forward", &[t(1.0), t(weight)], &[t(weight)]).inside(&module.name),
            module,
        ]])
    };
    for outcome in [job(1.1).against(&job(1.0), "drift-origin"), job(NAN).run("nan-origin", &[])] {
        let outcome = outcome.exits(0).says("a parameter was already wrong").says("previous optimizer step");
        assert_eq!(lines(&outcome, "node cause"), ["Functional.linear.0 input"]);
    }
}

#[test]
fn frameworks_pair_where_only_spellings_differ() {
    let job = |[cell, api, dtype]: [&str; 3], shape: Value, factor: f64| {
        let tensor = |factor| with(matrix(dtype, factor, factor), json!({ "shape": shape }));
        let module = node(&format!("{cell}.forward.0"), &[tensor(1.0)], &[tensor(factor)]);
        Dump::of([vec![
            node(&format!("{api}.0.forward"), &[tensor(1.0)], &[tensor(factor)]).inside(&module.name),
            module,
        ]])
    };
    let baseline = job(["Module.fc.Linear", "Functional.linear", "torch.float32"], json!([21, 1, 64]), 1.0);
    let ported = |shape, factor| job(["Cell.fc.Dense", "MintFunctional.linear", "Float32"], shape, factor);
    assert_eq!(
        lines(&ported(json!([1, 21, 64]), 1.0).against(&baseline, "dump-compare").exits(0), "status"),
        ["equal"; 2]
    );
    assert_eq!(
        lines(&ported(json!([2, 64]), 1.0).against(&baseline, "dump-compare").exits(0), "status"),
        ["unpaired"; 2]
    );
    let found = ported(json!([21, 64, 1]), 1.1).against(&baseline, "drift-origin").exits(0);
    assert_eq!(lines(&found, "node baseline_node"), ["MintFunctional.linear.0 Functional.linear.0"]);
}

#[test]
fn with_modules_only_the_rank_that_gave_a_sharded_layer_the_difference_is_named() {
    let job = |off: f64| {
        Dump::of([1.0, off].map(|input| vec![node("Module.down.Shard.forward.0", &[t(input)], &[t(1.0 + off)])]))
    };
    assert_eq!(lines(&job(1.1).against(&job(1.0), "drift-origin").exits(0), "rank cause"), ["1 input"]);
}

#[test]
fn large_dumps_are_compared_rank_by_rank_with_the_same_answers() {
    let job = |fault: f64| {
        let rank = |rank: usize| {
            let size = |index: usize| if rank == 1 && index >= 300 { fault } else { 1.0 };
            let op = |index| node(&format!("Torch.gelu.{index}.forward"), &[t(size(index))], &[t(size(index + 1))]);
            (0..400).map(op).chain([all_reduce(0, size(400), 2.0 + fault)]).collect()
        };
        Dump::of([0, 1, 2].map(rank))
    };
    let (run, baseline) = (job(1.5), job(1.0));
    let answer = |query, limit| run.run(query, &["--baseline", &baseline.path(""), "--memory-limit", limit]).exits(0);
    assert_eq!(lines(&answer("drift-origin", "16M"), "rank node ranks_reached"), ["1 Torch.gelu.299 [0,1,2]"]);
    for query in ["drift-suspects", "dump-compare"] {
        assert_eq!(answer(query, "16M").json(), answer(query, "4G").json(), "{query}");
    }
}

#[test]
fn two_large_single_ranks_stay_paired_whatever_their_numbers() {
    let ops =
        |count| (0..count).map(|index| node(&format!("Torch.gelu.{index}.forward"), &[t(1.0)], &[t(1.0)])).collect();
    let (run, baseline) = (Dump::of([ops(1000)]), Dump::of([ops(1001)]));
    std::fs::rename(baseline.path("step0/rank0"), baseline.path("step0/rank3")).unwrap();
    let compared = run.run("dump-compare", &["--baseline", &baseline.path(""), "--memory-limit", "16M"]).exits(0);
    assert_eq!(lines(&compared, "status"), ["equal"; 1000]);
}
