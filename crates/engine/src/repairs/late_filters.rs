//! DataFusion moves a filter below an aggregate or a window whenever it names no column but their keys.
//!
//! `random()` then drops input rows, not groups. And a total over all rows keeps its row, though the filter is false.

use datafusion::common::tree_node::Transformed;
use datafusion::logical_expr::utils::split_conjunction;
use datafusion::logical_expr::{Aggregate, Expr, LogicalPlan};
use datafusion::optimizer::OptimizerConfig;

use super::rules::{Rewritten, Rule};

/// The rule that moves filters, kept from those that must stay where they are.
pub(super) fn late_filters_stay(plan: LogicalPlan, rule: &Rule, config: &dyn OptimizerConfig) -> Rewritten {
    if must_stay(&plan) { Ok(Transformed::no(plan)) } else { rule.rewrite(plan, config) }
}

fn must_stay(mut plan: &LogicalPlan) -> bool {
    // The rule merges a filter with those just below it.
    let mut conditions = Vec::new();
    while let LogicalPlan::Filter(filter) = plan {
        conditions.extend(split_conjunction(&filter.predicate));
        plan = &filter.input;
    }
    conditions.iter().any(|condition| match plan {
        LogicalPlan::Aggregate(groups) => {
            condition.is_volatile() || (has_total(groups) && !condition.any_column_refs())
        }
        LogicalPlan::Window(_) => condition.is_volatile(),
        _ => false,
    })
}

/// Whether it may give a row where its input has none.
fn has_total(groups: &Aggregate) -> bool {
    groups.group_expr.iter().all(|key| matches!(key, Expr::GroupingSet(_)))
}
