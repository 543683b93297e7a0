//! Planning and scoring a placement, as SQL aggregates over the experts of all layers.

use ascq_algo::expert::MAX_SLOTS;
use ascq_algo::expert::placement::{Job, Placement, bounds, fewest_moves, keep_in_place, plan_afresh, replan, score};
use datafusion::arrow::array::{Array, ArrayRef, AsArray, new_empty_array};
use datafusion::arrow::datatypes::Int64Type;
use datafusion::common::{Result, exec_err};
use serde::Serialize;

use super::given::{Arg, ENGINE, GPUS, GPUS_PER_NODE, Given, LAYER, TENSOR_PARALLEL};
use crate::function::{Args, array_of, at};
use crate::{Body, Function, Type};

const SLOTS: Arg = ("slots", Type::Bigint, "Slots in each layer, dealt to GPUs in equal runs.");
const GROUPS: Arg = ("groups", Type::Bigint, "Equal runs of experts, among which a token chooses first.");
const TOP_GROUPS: Arg = ("top_groups", Type::Bigint, "The groups that a token chooses.");
const EXPERT: Arg = ("logical_expert", Type::Bigint, "The row's expert. Every expert of every layer needs a row.");
const TOKENS: Arg = ("tokens", Type::Double, "That expert's tokens.");

const PLAN_ARGS: &[Arg] = &[
    ENGINE,
    TENSOR_PARALLEL,
    GPUS,
    GPUS_PER_NODE,
    SLOTS,
    (
        "top_k",
        Type::Bigint,
        "With a token's number of experts, traffic is the remote nodes that it reaches. May be NULL.",
    ),
    GROUPS,
    TOP_GROUPS,
    ("max_imbalance", Type::Double, "The bound on each layer's largest GPU load over its mean."),
    ("imbalance_price", Type::Double, "Where that is missed: the share of traffic that a unit of imbalance is worth."),
    ("max_moves", Type::BIGINT_LIST, "A plan is made within each of these numbers of moves; for a NULL, afresh."),
    ("load", Type::Bigint, "The row's load, from 0. The plan is for all loads."),
    LAYER,
    EXPERT,
    TOKENS,
    ("old_slots", Type::BIGINT_LIST, "The slots that hold the expert now; NULL with no running placement."),
];

const PLANNED: Type =
    Type::Struct(&[("max_moves", Type::Bigint), ("layer", Type::Bigint), ("experts", Type::BIGINT_LIST)]);

pub static PLAN_PLACEMENT: Function = Function {
    name: "plan_placement",
    about: "Plans the expert in each slot of each layer, for least traffic under an engine's own picks within a bound on imbalance.",
    args: PLAN_ARGS,
    returns: Type::List(&PLANNED),
    example: "SELECT plan_placement('sglang', 1, 2, 1, 4, NULL, 1, 1, 1.01, 10, [NULL], 0, 0, expert, tokens, NULL) \
        FROM (VALUES (0, 60), (1, 20), (2, 20)) AS t(expert, tokens)",
    body: Body::Aggregate(plan_placement),
};

const SCORE_ARGS: &[Arg] = &[
    ENGINE,
    TENSOR_PARALLEL,
    GPUS,
    GPUS_PER_NODE,
    SLOTS,
    ("top_k", Type::Bigint, "The experts that a token chooses; if NULL, so is `remote_nodes`."),
    GROUPS,
    TOP_GROUPS,
    LAYER,
    EXPERT,
    TOKENS,
    (
        "held_in",
        Type::BIGINT_LIST,
        "The slots that hold the expert. With NULL in all rows, the figures are lower bounds.",
    ),
];

const FIGURES: Type = Type::Struct(&[
    ("cross_node", Type::Double),
    ("imbalance_mean", Type::Double),
    ("imbalance_worst", Type::Double),
    ("remote_nodes", Type::Double),
    ("layers", Type::List(&Type::Double)),
]);

pub static SCORE_PLACEMENT: Function = Function {
    name: "score_placement",
    about: "The traffic and imbalance of a placement under one load and an engine's own picks, as a list of one item. \
        `layers` has each layer's imbalance.",
    args: SCORE_ARGS,
    returns: Type::List(&FIGURES),
    example: "SELECT score_placement('sglang', 1, 2, 1, 4, NULL, 1, 1, 0, expert, tokens, slots) \
        FROM (VALUES (0, 60, [0, 2]), (1, 20, [1]), (2, 20, [3])) AS t(expert, tokens, slots)",
    body: Body::Aggregate(score_placement),
};

#[derive(Serialize)]
struct PlannedLayer {
    max_moves: Option<i64>,
    layer: usize,
    experts: Vec<usize>,
}

fn plan_placement(args: &Args) -> Result<ArrayRef> {
    let given = Given { args, declared: PLAN_ARGS };
    let Some(limits) = (args.rows() > 0).then(|| at(args.list(given.index("max_moves")), 0)).flatten() else {
        return Ok(new_empty_array(&PLANNED.arrow()));
    };
    let (topology, loads) = (given.topology()?, given.loads(&given.ids("load", MAX_SLOTS)?)?);
    let experts = loads[0][0].len();
    let job = Job {
        engine: given.engine()?,
        topology,
        slots: given.slots(topology, experts)?,
        max_imbalance: given.number("max_imbalance", 1.0)?,
        imbalance_price: given.number("imbalance_price", 1.0)?,
        once_per_node: given.routing(experts)?,
    };
    if job.slots / topology.gpus > experts {
        return exec_err!("a GPU cannot fill {} slots with {experts} different experts", job.slots / topology.gpus);
    }
    let old = given.placement("old_slots", &loads[0], job.slots)?;
    let limited: Vec<i64> = limits.as_primitive::<Int64Type>().iter().flatten().collect();
    let mut plans: Vec<(Option<i64>, Placement)> = Vec::new();
    if let Some(&least) = limited.iter().min() {
        let Some(old) = &old else { return exec_err!("max_moves needs old_slots to count moves from") };
        let fewest = fewest_moves(old, topology.gpus);
        if least < fewest as i64 {
            return exec_err!("max_moves is {least}, but it takes {fewest} to leave no expert twice on a GPU");
        }
        let budgets: Vec<_> = limited.iter().map(|&moves| moves as usize).collect();
        plans.extend(limited.iter().copied().map(Some).zip(replan(job, &loads, old, &budgets)));
    }
    if limits.null_count() > 0 {
        let mut new = plan_afresh(job, &loads);
        old.iter().for_each(|old| keep_in_place(&mut new, old, topology.gpus));
        plans.push((None, new));
    }
    let layers = |(max_moves, plan): (_, Placement)| {
        plan.into_iter().enumerate().map(move |(layer, experts)| PlannedLayer { max_moves, layer, experts })
    };
    array_of(PLANNED, &plans.into_iter().flat_map(layers).collect::<Vec<_>>())
}

fn score_placement(args: &Args) -> Result<ArrayRef> {
    if args.rows() == 0 {
        return Ok(new_empty_array(&FIGURES.arrow()));
    }
    let given = Given { args, declared: SCORE_ARGS };
    let (topology, load) = (given.topology()?, given.loads(&vec![0; args.rows()])?.remove(0));
    let slots = given.slots(topology, load[0].len())?;
    let figures = match given.placement("held_in", &load, slots)? {
        Some(placement) => score(given.engine()?, topology, &placement, &load, given.routing(load[0].len())?),
        None => bounds(topology, slots, &load),
    };
    array_of(FIGURES, &[figures])
}
