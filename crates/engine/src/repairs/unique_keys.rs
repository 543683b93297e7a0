//! Hides the unique keys ("functional dependencies") that DataFusion infers from a `GROUP BY` or a `row_number()`.
//!
//! It still trusts them after an `unnest`, and after a join that is grouped again. It then drops a `DISTINCT` or keys of a
//! sort or a grouping, and takes tied rows of a window for distinct. Every rebuilt node infers them anew, so they are
//! removed just before each place that reads them.

use std::cell::Cell;
use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchemaRef, FunctionalDependencies, Result};
use datafusion::logical_expr::planner::{PlannedRelation, RelationPlanner, RelationPlannerContext, RelationPlanning};
use datafusion::logical_expr::{Distinct, LogicalPlan};
use datafusion::optimizer::OptimizerConfig;
use datafusion::sql::sqlparser::ast::TableFactor;

use super::rules::{Rewritten, Rule};

/// Hides them from the SQL planner, which would add the columns that a key determines to a `GROUP BY`.
#[derive(Debug)]
pub(super) struct KeylessRelations;

impl RelationPlanner for KeylessRelations {
    fn plan_relation(
        &self,
        relation: TableFactor,
        context: &mut dyn RelationPlannerContext,
    ) -> Result<RelationPlanning> {
        // `context.plan` starts by offering the same relation to this planner again.
        thread_local!(static IS_SECOND_OFFER: Cell<bool> = const { Cell::new(false) });
        if IS_SECOND_OFFER.replace(false) {
            return Ok(RelationPlanning::Original(Box::new(relation)));
        }
        IS_SECOND_OFFER.set(true);
        let plan = forget_keys(context.plan(relation)?)?.data;
        Ok(RelationPlanning::Planned(Box::new(PlannedRelation::new(plan, None))))
    }
}

/// Hides them from an optimiser rule.
pub(super) fn without_keys(plan: LogicalPlan, rule: &Rule, config: &dyn OptimizerConfig) -> Rewritten {
    let plan = match rule.apply_order() {
        Some(_) => plan.map_children(forget_keys)?,
        // The rule walks the whole plan by itself.
        None => plan.transform_down_with_subqueries(forget_keys)?,
    };
    rule.rewrite(plan.data, config)
}

/// `plan` with no keys in its schema, nor in those that they came from.
fn forget_keys(mut plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    if plan.schema().functional_dependencies().is_empty() {
        return Ok(Transformed::no(plan));
    }
    if let Some(schema) = own_schema(&mut plan) {
        *schema = Arc::new(schema.as_ref().clone().with_functional_dependencies(FunctionalDependencies::empty())?);
    }
    Ok(Transformed::yes(plan.map_children(forget_keys)?.data))
}

/// `None` for a node that shows its input's schema, or never has keys.
fn own_schema(plan: &mut LogicalPlan) -> Option<&mut DFSchemaRef> {
    Some(match plan {
        LogicalPlan::Aggregate(node) => &mut node.schema,
        LogicalPlan::Distinct(Distinct::On(node)) => &mut node.schema,
        LogicalPlan::EmptyRelation(node) => &mut node.schema,
        LogicalPlan::Join(node) => &mut node.schema,
        LogicalPlan::Projection(node) => &mut node.schema,
        LogicalPlan::RecursiveQuery(node) => &mut node.schema,
        LogicalPlan::SubqueryAlias(node) => &mut node.schema,
        LogicalPlan::Union(node) => &mut node.schema,
        LogicalPlan::Unnest(node) => &mut node.schema,
        LogicalPlan::Window(node) => &mut node.schema,
        _ => return None,
    })
}
