//! An engine's own picks, as a window over all slots of a placement.

use std::sync::Arc;

use ascq_algo::expert::{MAX_SLOTS, Picker};
use datafusion::arrow::array::{ArrayRef, Int64Array, ListArray, new_empty_array};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::common::Result;

use super::given::{Arg, ENGINE, GPUS, GPUS_PER_NODE, Given, LAYER, TENSOR_PARALLEL};
use crate::function::{Args, struct_of};
use crate::{Body, Function, Type};

const ARGS: &[Arg] = &[
    ENGINE,
    TENSOR_PARALLEL,
    GPUS,
    GPUS_PER_NODE,
    LAYER,
    ("physical_expert", Type::Bigint, "The row's slot."),
    ("gpu", Type::Bigint, "The slot's GPU."),
    ("logical_expert", Type::Bigint, "The expert in the slot."),
];

const PICKED_BY: &[(&str, Type)] = &[
    ("sources", Type::BIGINT_LIST),
    ("same_gpu", Type::Bigint),
    ("same_node", Type::Bigint),
    ("cross_node", Type::Bigint),
];

pub static ENGINE_PICKS: Function = Function {
    name: "engine_picks",
    about: "The GPUs that an unpatched engine makes send to each slot, and how many of them are at each distance. \
        The window must hold all layers, since SGLang's fallback is drawn from one random stream.",
    args: ARGS,
    returns: Type::Struct(PICKED_BY),
    example: "SELECT engine_picks('sglang', 1, 4, 2, 0, slot, slot, slot % 3) OVER () FROM (VALUES (0), (1), (2), (3)) AS t(slot)",
    body: Body::Window(engine_picks),
};

fn engine_picks(args: &Args) -> Result<ArrayRef> {
    if args.rows() == 0 {
        return Ok(new_empty_array(&Type::Struct(PICKED_BY).arrow()));
    }
    let given = Given { args, declared: ARGS };
    let topology = given.topology()?;
    let mut picker = Picker::new(given.engine()?, topology);
    let (layers, experts) = (given.ids("layer", MAX_SLOTS)?, given.ids("logical_expert", MAX_SLOTS)?);
    let (slots, gpus) = (given.ids("physical_expert", MAX_SLOTS)?, given.ids("gpu", topology.gpus)?);
    let mut rows: Vec<_> = (0..args.rows()).collect();
    rows.sort_by_cached_key(|&row| (layers[row], experts[row], gpus[row], slots[row]));

    let (mut sources, mut by_tier) = (vec![Vec::new(); rows.len()], [(); 3].map(|()| vec![0; rows.len()]));
    for replicas in rows.chunk_by(|&a, &b| (layers[a], experts[a]) == (layers[b], experts[b])) {
        let holders: Vec<_> = replicas.iter().map(|&row| gpus[row]).collect();
        for (source, index) in picker.pick(experts[replicas[0]], &holders).into_iter().enumerate() {
            sources[replicas[index]].push(Some(source as i64));
            by_tier[topology.tier(source, holders[index]) as usize][replicas[index]] += 1;
        }
    }
    let sources: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(sources.into_iter().map(Some)));
    let counts = by_tier.map(|counts| Arc::new(Int64Array::from(counts)) as ArrayRef);
    struct_of(PICKED_BY, [sources].into_iter().chain(counts).collect())
}
