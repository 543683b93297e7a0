use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringViewArray};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::common::{Result, exec_err};

use super::{Replica, Tier};
use crate::function::{Args, at, struct_of};
use crate::{Body, Function, Type};

const PICK: &[(&str, Type)] = &[("physical_expert", Type::Bigint), ("gpu", Type::Bigint), ("tier", Type::Text)];

pub static PICK_EXPERT: Function = Function {
    name: "pick_expert",
    about: "The replica of an expert that a GPU sends to: the first on that GPU, else the first on its node, else one of all. \
        The GPUs with no replica on their node are dealt to the replicas in turn, in a seeded order, so shares differ by at most one GPU. \
        `tier` is `same_gpu`, `same_node` or `cross_node`. With no replica the members are NULL. \
        `expert_replicas` gives the lists for any placement.",
    args: &[
        ("source_gpu", Type::Bigint, "The GPU that sends."),
        ("slots", Type::BIGINT_LIST, "The slots that hold the expert, in any order. Padding of -1 is skipped."),
        ("gpus", Type::BIGINT_LIST, "The GPU of each of those slots."),
        ("gpus_per_node", Type::Bigint, "GPU `g` is on node `g / gpus_per_node`."),
        ("seed...", Type::Bigint, "Any numbers, such as a seed and the layer. They choose the fallback's order."),
    ],
    returns: Type::Struct(PICK),
    example: "SELECT pick_expert(5, [0, 2, 8], [0, 1, 4], 4, 42)",
    body: Body::Scalar(pick_each_row),
};

/// The replica that `source` sends to. `replicas` must be sorted.
pub fn pick_expert(source: usize, replicas: &[Replica], gpus_per_node: usize, seed: u64) -> Option<Replica> {
    if let Some(index) = nearby(source, replicas, gpus_per_node) {
        return Some(replicas[index]);
    }
    let nodes = replicas.chunk_by(|a, b| a.gpu / gpus_per_node == b.gpu / gpus_per_node);
    let served_nearby = nodes.filter(|on_node| on_node[0].gpu < source).count() * gpus_per_node;
    let turn = (source - served_nearby).checked_rem(replicas.len())?;
    let mut order = replicas.to_vec();
    order.sort_by_key(|replica| mix(seed, replica.slot));
    Some(order[turn])
}

/// The index of the first replica on `source`, else on its node.
pub(super) fn nearby(source: usize, replicas: &[Replica], gpus_per_node: usize) -> Option<usize> {
    let first_in = |tier| replicas.iter().position(|replica| Tier::between(source, replica.gpu, gpus_per_node) == tier);
    first_in(Tier::SameGpu).or_else(|| first_in(Tier::SameNode))
}

/// A SplitMix64 step. It is spelled out because picks must be the same in every version and on every worker.
fn mix(state: u64, value: i64) -> u64 {
    let z = (state ^ value as u64).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

fn pick_each_row(args: &Args) -> Result<ArrayRef> {
    let picks = (0..args.rows()).map(|row| pick_row(args, row)).collect::<Result<Vec<_>>>()?;
    let slots: Int64Array = picks.iter().map(|pick| pick.map(|(replica, _)| replica.slot)).collect();
    let gpus: Int64Array = picks.iter().map(|pick| pick.map(|(replica, _)| replica.gpu as i64)).collect();
    let tiers: StringViewArray = picks.iter().map(|pick| pick.map(|(_, tier)| tier.name())).collect();
    struct_of(PICK, vec![Arc::new(slots), Arc::new(gpus), Arc::new(tiers)])
}

fn pick_row(args: &Args, row: usize) -> Result<Option<(Replica, Tier)>> {
    let given = (at(args.bigint(0), row), at(args.list(1), row), at(args.list(2), row), at(args.bigint(3), row));
    let (Some(source), Some(slots), Some(gpus), Some(gpus_per_node)) = given else { return Ok(None) };
    let (Ok(source), Ok(gpus_per_node @ 1..)) = (usize::try_from(source), usize::try_from(gpus_per_node)) else {
        return exec_err!(
            "pick_expert needs a source_gpu from 0 and gpus_per_node from 1, not {source} and {gpus_per_node}"
        );
    };
    if slots.len() != gpus.len() {
        return exec_err!("pick_expert was given {} slots but {} GPUs", slots.len(), gpus.len());
    }
    let mut replicas = Vec::with_capacity(slots.len());
    for (slot, gpu) in slots.as_primitive::<Int64Type>().iter().zip(gpus.as_primitive::<Int64Type>()) {
        match (slot, gpu.and_then(|gpu| usize::try_from(gpu).ok())) {
            (None | Some(..0), _) => {}
            (Some(slot), Some(gpu)) => replicas.push(Replica { gpu, slot }),
            (Some(slot), None) => return exec_err!("pick_expert was given no GPU for slot {slot}; is --gpus missing?"),
        }
    }
    replicas.sort_unstable();
    let seed = (4..args.0.len()).fold(0, |state, index| mix(state, at(args.bigint(index), row).unwrap_or(0)));
    let pick = pick_expert(source, &replicas, gpus_per_node, seed);
    Ok(pick.map(|replica| (replica, Tier::between(source, replica.gpu, gpus_per_node))))
}
