//! An operator's plan, too, knows a `GROUP BY` key as unique, but by its position, which a projection does not update.
//!
//! When a window's `rank()` takes that position, it passes for free of ties, and `ORDER BY place, name` loses `name`.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};

use super::outer_constants::opaque;
use super::rules::Operators;

/// It must come before sorts are removed.
pub(super) fn hide_keys_from_windows(plan: Operators) -> Result<Transformed<Operators>> {
    plan.transform_up(|node| {
        let is_window = node.is::<BoundedWindowAggExec>() || node.is::<WindowAggExec>();
        if is_window && !node.equivalence_properties().constraints().is_empty() {
            node.map_children(opaque)
        } else {
            Ok(Transformed::no(node))
        }
    })
}
