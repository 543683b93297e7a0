//! DataFusion hands `ORDER BY n, name` down to the threads that sort a subquery by `n`, but still merges their rows by `n` alone.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_optimizer::output_requirements::OutputRequirementExec;
use datafusion::physical_plan::expressions::lit;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::limit::GlobalLimitExec;
use datafusion::physical_plan::sorts::sort::SortExec;

use super::outer_constants::opaque;
use super::rules::Operators;

/// It must come before sorts are moved.
pub(super) fn fence_inner_sorts(plan: Operators) -> Result<Transformed<Operators>> {
    fence(plan, false)
}

fn fence(node: Operators, is_sorted_again: bool) -> Result<Transformed<Operators>> {
    let (is_sort, is_limit) = (node.is::<SortExec>(), node.is::<GlobalLimitExec>());
    let needs_order = !node.is::<OutputRequirementExec>() && node.required_input_ordering().iter().any(Option::is_some);
    // A limit stays next to its sort, and the fence goes above both.
    let node = node.map_children(|input| fence(input, is_sort || needs_order || (is_sorted_again && !is_limit)))?;
    if !(is_sorted_again && (is_sort || is_limit)) {
        return Ok(node);
    }
    // No order is handed down through a filter. A wrong unique key, as in `window_ties`, would make `n` pass for enough.
    Ok(Transformed::yes(Arc::new(FilterExec::try_new(lit(true), opaque(node.data)?.data)?)))
}
