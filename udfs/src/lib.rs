//! The SQL functions of ascq: the algorithms that SQL cannot say well. Thresholds come in as arguments.

pub mod expert;
mod fail_with;
mod function;
mod group_hash;
mod text;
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
    &group_hash::GROUP_HASH,
    &text::FILL,
    &text::RANK_LIST,
];

pub fn register(registry: &mut dyn FunctionRegistry) -> Result<()> {
    FUNCTIONS.iter().try_for_each(|function| function.register(registry))
}
