//! The SQL functions of ascq: the algorithms that SQL cannot say well. Thresholds come in as arguments.

mod blame;
mod classify;
mod components;
pub mod expert;
mod fail_with;
mod function;
mod group_hash;
mod map_layers;
mod matcher;
mod reference;
mod text;
mod timeline;
mod trace_spread;
mod types;

use datafusion::common::Result;
use datafusion::execution::FunctionRegistry;

pub use function::{Args, Body, Function, at, struct_of};
pub use group_hash::group_hash;
pub use types::Type;

pub static FUNCTIONS: &[&Function] = &[
    // One function on each line.
    &expert::PICK_EXPERT,
    &expert::PLAN_DISPATCH,
    &expert::PLAN_SLOT_LOADS,
    &fail_with::FAIL_WITH,
    &classify::CLASSIFY_BOTTLENECK,
    &matcher::MATCH_CALLS,
    &timeline::CALL_TIMING,
    &timeline::LATE_BY_OWN_DOING,
    &timeline::REPLAY,
    &blame::IS_PERSISTENT,
    &reference::FASTER_HALF_MEDIAN,
    &components::COMPONENT,
    &group_hash::GROUP_HASH,
    &map_layers::MAP_LAYERS,
    &text::LOCALIZED,
    &text::MS,
    &text::FILL,
    &text::RANK_LIST,
    &trace_spread::TRACE_SPREAD,
];

pub fn register(registry: &mut dyn FunctionRegistry) -> Result<()> {
    FUNCTIONS.iter().try_for_each(|function| function.register(registry))
}
