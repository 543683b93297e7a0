//! The SQL functions of ascq: each declares its arguments, and hands Arrow columns to an algorithm.

mod arg_extreme;
mod blame;
mod chain;
mod classify;
mod components;
mod dispatch;
mod fail_with;
mod function;
mod group_hash;
mod map_layers;
mod match_calls;
mod message;
mod pick_expert;
mod reference;
mod step;
mod text;
mod trace_spread;

use ascq_base::Type;
use datafusion::common::Result;
use datafusion::execution::FunctionRegistry;
pub use function::{Args, Body, Function, array_of, at, struct_of};

pub static FUNCTIONS: &[&Function] = &[
    // One function on each line.
    &pick_expert::PICK_EXPERT,
    &dispatch::PLAN_DISPATCH,
    &dispatch::PLAN_SLOT_LOADS,
    &fail_with::FAIL_WITH,
    &classify::CLASSIFY_BOTTLENECK,
    &match_calls::MATCH_CALLS,
    &chain::CALL_TIMING,
    &chain::LATE_BY_OWN_DOING,
    &chain::REPLAY,
    &step::TRACK,
    &step::STEP_MODEL,
    &step::WORK_OF,
    &step::MEETINGS_OF,
    &step::PRICE_FIXES,
    &blame::IS_PERSISTENT,
    &reference::FASTER_HALF_MEDIAN,
    &components::COMPONENT,
    &group_hash::GROUP_HASH,
    &map_layers::MAP_LAYERS,
    &message::MESSAGE,
    &text::LOCALIZED,
    &text::MS,
    &text::FILL,
    &text::RANK_LIST,
    &trace_spread::TRACE_SPREAD,
    &arg_extreme::ARG_MAX,
    &arg_extreme::ARG_MIN,
    &arg_extreme::MAX_BY,
    &arg_extreme::MIN_BY,
];

pub fn register(registry: &mut dyn FunctionRegistry) -> Result<()> {
    FUNCTIONS.iter().try_for_each(|function| function.register(registry))
}
