//! The planner as SQL aggregates over the slots of one layer.

use std::sync::Arc;

use ascq_algo::expert::{
    Layer, MAX_GPUS, MAX_SLOTS, Policy, Replica, Tier, Topology, Weights, plan, round_to_one_slot,
};
use datafusion::arrow::array::{ArrayRef, Float64Array, Int64Array, StringViewArray};
use datafusion::arrow::compute::take;
use datafusion::common::{Result, exec_err};

use crate::function::{Args, struct_of};
use crate::{Body, Function, Type};

const ARGS: &[(&str, Type, &str)] = &[
    ("policy", Type::Text, "`uniform`, `nearest`, `tier-even`, `balanced-local`, `least-loaded` or `sglang-dynamic`."),
    ("slack", Type::Double, "The fraction by which `balanced-local` may exceed the uniform split's largest load."),
    ("static", Type::Boolean, "Round to one slot for each source and expert."),
    ("gpus", Type::Bigint, "How many GPUs send and receive."),
    ("gpus_per_node", Type::Bigint, "GPU `g` is on node `g / gpus_per_node`."),
    ("physical_expert", Type::Bigint, "The row's slot."),
    ("gpu", Type::Bigint, "The slot's GPU."),
    ("logical_expert", Type::Bigint, "The expert in the slot."),
    ("tokens", Type::Double, "All tokens of that expert. A layer with none is planned as if its load were even."),
];

const ROUTE: &[(&str, Type)] = &[
    ("source_gpu", Type::Bigint),
    ("logical_expert", Type::Bigint),
    ("physical_expert", Type::Bigint),
    ("gpu", Type::Bigint),
    ("tier", Type::Text),
    ("weight", Type::Double),
    ("tokens", Type::Double),
];

const SLOT_LOAD: &[(&str, Type)] = &[
    ("logical_expert", Type::Bigint),
    ("physical_expert", Type::Bigint),
    ("gpu", Type::Bigint),
    ("same_gpu_tokens", Type::Double),
    ("same_node_tokens", Type::Double),
    ("cross_node_tokens", Type::Double),
];

pub static PLAN_DISPATCH: Function = Function {
    name: "plan_dispatch",
    about: "Plans one layer from a row for each of its slots, and gives each source's weight on each replica that it uses.",
    args: ARGS,
    returns: Type::List(&Type::Struct(ROUTE)),
    example: "SELECT plan_dispatch('balanced-local', 0, false, 2, 1, slot, slot, 0, 10) FROM (VALUES (0), (1)) AS t(slot)",
    body: Body::Aggregate(routes),
};

pub static PLAN_SLOT_LOADS: Function = Function {
    name: "plan_slot_loads",
    about: "The tokens that each slot receives under the plan of `plan_dispatch`, by how far they travel.",
    args: ARGS,
    returns: Type::List(&Type::Struct(SLOT_LOAD)),
    example: "SELECT plan_slot_loads('uniform', 0, false, 2, 1, slot, slot, 0, 10) FROM (VALUES (0), (1)) AS t(slot)",
    body: Body::Aggregate(slot_loads),
};

fn routes(args: &Args) -> Result<ArrayRef> {
    let (layer, plan) = plan_rows(args)?;
    let mut ids: [Vec<i64>; 5] = Default::default();
    let mut amounts: [Vec<f64>; 2] = Default::default();
    for source in 0..layer.topology.gpus {
        for (expert, weights) in layer.experts.iter().zip(&plan) {
            for (replica, &weight) in
                expert.replicas.iter().zip(weights.row(source)).filter(|(_, weight)| **weight > 0.0)
            {
                let tier = layer.topology.tier(source, replica.gpu);
                append(&mut ids, [source as i64, expert.id, replica.slot, replica.gpu as i64, tier as i64]);
                append(&mut amounts, [weight, weight * layer.tokens_per_source(expert)]);
            }
        }
    }
    let [source, expert, slot, gpu, tier] = ids.map(bigints);
    let [weight, tokens] = amounts.map(doubles);
    let tier_names =
        StringViewArray::from_iter_values([Tier::SameGpu, Tier::SameNode, Tier::CrossNode].map(Tier::name));
    struct_of(ROUTE, vec![source, expert, slot, gpu, take(&tier_names, &tier, None)?, weight, tokens])
}

fn slot_loads(args: &Args) -> Result<ArrayRef> {
    let (layer, plan) = plan_rows(args)?;
    let mut ids: [Vec<i64>; 3] = Default::default();
    let mut amounts: [Vec<f64>; 3] = Default::default();
    for (expert, weights) in layer.experts.iter().zip(&plan) {
        for (index, replica) in expert.replicas.iter().enumerate() {
            let mut sources_by_tier = [0.0; 3];
            for (source, row) in weights.rows().enumerate() {
                sources_by_tier[layer.topology.tier(source, replica.gpu) as usize] += row[index];
            }
            append(&mut ids, [expert.id, replica.slot, replica.gpu as i64]);
            append(&mut amounts, sources_by_tier.map(|sources| sources * layer.tokens_per_source(expert)));
        }
    }
    struct_of(SLOT_LOAD, ids.map(bigints).into_iter().chain(amounts.map(doubles)).collect())
}

fn append<T, const N: usize>(columns: &mut [Vec<T>; N], row: [T; N]) {
    columns.iter_mut().zip(row).for_each(|(column, value)| column.push(value));
}

fn bigints(values: Vec<i64>) -> ArrayRef {
    Arc::new(Int64Array::from(values))
}

fn doubles(values: Vec<f64>) -> ArrayRef {
    Arc::new(Float64Array::from(values))
}

fn plan_rows(args: &Args) -> Result<(Layer, Vec<Weights>)> {
    if args.rows() == 0 {
        return Ok((Layer::new(Topology { gpus: 0, gpus_per_node: 1 }, Vec::new()), Vec::new()));
    }
    if let Some(index) = args.0.iter().position(|column| column.null_count() > 0) {
        return exec_err!("a dispatch cannot be planned where {} is NULL", ARGS[index].0);
    }
    let (name, slack, one_slot) = (args.text(0).value(0), args.double(1).value(0), args.boolean(2).value(0));
    let Some(policy) = Policy::ALL.into_iter().find(|policy| policy.name() == name) else {
        return exec_err!("no policy is named '{name}'; there are {}", Policy::ALL.map(Policy::name).join(", "));
    };
    if slack.is_nan() || slack < 0.0 {
        return exec_err!("slack is {slack}, but it must be 0 or more; 0.01 allows 1%");
    }
    let layer = read_layer(args)?;
    // Dividing by the largest count keeps sums finite and tolerances meaningful at any scale.
    let largest = layer.experts.iter().map(|expert| expert.tokens).fold(0.0, f64::max);
    let mut scaled = layer.clone();
    scaled
        .experts
        .iter_mut()
        .for_each(|expert| expert.tokens = if largest > 0.0 { expert.tokens / largest } else { 1.0 });
    let exact = plan(&scaled, policy, slack);
    Ok((layer, if one_slot { round_to_one_slot(&scaled, policy, &exact) } else { exact }))
}

fn read_layer(args: &Args) -> Result<Layer> {
    let (gpus, gpus_per_node) = (args.bigint(3).value(0), args.bigint(4).value(0));
    if !(1..=MAX_GPUS as i64).contains(&gpus) || gpus_per_node < 1 {
        return exec_err!(
            "a dispatch needs 1 to {MAX_GPUS} GPUs and at least 1 per node, not {gpus} and {gpus_per_node}"
        );
    }
    if args.rows() > MAX_SLOTS {
        return exec_err!(
            "a layer has {} slots, and the limit is {MAX_SLOTS}; is GROUP BY layer missing?",
            args.rows()
        );
    }
    let slot = |row: usize| {
        let (slot, gpu, tokens) = (args.bigint(5).value(row), args.bigint(6).value(row), args.double(8).value(row));
        if !(0..gpus).contains(&gpu) {
            return exec_err!("slot {slot} is on GPU {gpu}, but there are {gpus} GPUs");
        }
        if !tokens.is_finite() || tokens < 0.0 {
            return exec_err!("the expert in slot {slot} has {tokens} tokens");
        }
        Ok((Replica { gpu: gpu as usize, slot }, args.bigint(7).value(row), tokens))
    };
    let mut slots = args.bigint(5).values().to_vec();
    slots.sort_unstable();
    if let Some(pair) = slots.windows(2).find(|pair| pair[0] == pair[1]) {
        return exec_err!("slot {} is given twice; is GROUP BY layer missing?", pair[0]);
    }
    let topology = Topology { gpus: gpus as usize, gpus_per_node: gpus_per_node as usize };
    Ok(Layer::new(topology, (0..args.rows()).map(slot).collect::<Result<_>>()?))
}
