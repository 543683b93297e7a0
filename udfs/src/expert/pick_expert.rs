use std::sync::Arc;

use ascq_algo::expert::{Replica, Tier, mix, pick_expert};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, Int64Array, StringViewArray};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::common::{Result, exec_err};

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
