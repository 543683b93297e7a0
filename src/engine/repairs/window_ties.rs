//! An operator's plan, too, knows a `GROUP BY` key as unique, but by its position, which a projection does not update.
//!
//! When a window's `rank()` takes that position, it passes for free of ties, and `ORDER BY place, name` loses `name`.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::physical_optimizer::PhysicalOptimizerRule;
use datafusion::physical_plan::windows::{BoundedWindowAggExec, WindowAggExec};
use datafusion::physical_plan::{ExecutionPlan, ExecutionPlanProperties};

use super::outer_constants::opaque;

/// It must come before sorts are removed.
#[derive(Debug)]
pub(super) struct HideKeysFromWindows;

impl PhysicalOptimizerRule for HideKeysFromWindows {
    fn name(&self) -> &str {
        "HideKeysFromWindows"
    }

    fn schema_check(&self) -> bool {
        true
    }

    fn optimize(&self, plan: Arc<dyn ExecutionPlan>, _: &ConfigOptions) -> Result<Arc<dyn ExecutionPlan>> {
        plan.transform_up(|node| {
            let is_window = node.is::<BoundedWindowAggExec>() || node.is::<WindowAggExec>();
            if is_window && !node.equivalence_properties().constraints().is_empty() {
                node.map_children(opaque)
            } else {
                Ok(Transformed::no(node))
            }
        })
        .data()
    }
}
