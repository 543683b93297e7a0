//! The SQL functions of ascq: each declares its arguments, and hands Arrow columns to an algorithm.

mod arg_extreme;
mod blame;
mod chain;
mod classify;
mod components;
mod dump;
mod expert;
mod fail_with;
mod frames;
mod function;
mod group_hash;
mod match_calls;
mod message;
mod reference;
mod step;
mod text;

use ascq_base::Type;
use datafusion::common::Result;
use datafusion::execution::FunctionRegistry;
pub use function::{Answers, Args, Body, Function, Gather, array_of, at, gatherer_of, struct_of};

static OTHERS: &[&Function] = &[
    // One function on each line.
    &fail_with::FAIL_WITH,
    &classify::CLASSIFY_BOTTLENECK,
    &match_calls::MATCH_CALLS,
    &chain::CALL_TIMING,
    &chain::LATE_BY_OWN_DOING,
    &chain::REPLAY,
    &step::TRACK_PIECES,
    &step::STEP_MODEL,
    &step::WORK_OF,
    &step::MEETINGS_OF,
    &step::GAPS_OF,
    &step::SHARES_OF,
    &step::PRICE_FIXES,
    &step::CRITICAL_CHAIN,
    &step::CLAIM_TIME,
    &frames::OWN_FRAME,
    &blame::IS_PERSISTENT,
    &reference::FASTER_HALF_MEDIAN,
    &components::COMPONENT,
    &group_hash::GROUP_HASH,
    &message::MESSAGE,
    &text::LOCALIZED,
    &text::MS,
    &text::FILL,
    &text::RANK_LIST,
    &arg_extreme::ARG_MAX,
    &arg_extreme::ARG_MIN,
    &arg_extreme::MAX_BY,
    &arg_extreme::MIN_BY,
];

pub fn functions() -> impl Iterator<Item = &'static Function> {
    [expert::FUNCTIONS, dump::FUNCTIONS, OTHERS].into_iter().flatten().copied()
}

pub fn register(registry: &mut dyn FunctionRegistry) -> Result<()> {
    functions().try_for_each(|function| function.register(registry))
}
