//! DataFusion takes `a = 1 AND 1 = a` for a contradiction, and gives no rows.
//!
//! It writes the second form itself, as it moves a filter on `b = a` below a projection in which `b` is the constant.

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator};
use datafusion::optimizer::OptimizerConfig;

use super::rules::{Rewritten, Rule};

/// The rule that moves filters, with constants put on the right of `=` before it compares conditions.
pub(super) fn constants_on_the_right(plan: LogicalPlan, rule: &Rule, config: &dyn OptimizerConfig) -> Rewritten {
    in_filters(plan)?.transform_data(|plan| rule.rewrite(plan, config))
}

/// The rule merges a filter with those just below it.
fn in_filters(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    if !matches!(plan, LogicalPlan::Filter(_)) {
        return Ok(Transformed::no(plan));
    }
    plan.map_expressions(in_condition)?.transform_data(|plan| plan.map_children(in_filters))
}

fn in_condition(condition: Expr) -> Result<Transformed<Expr>> {
    match condition {
        Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => condition.map_children(in_condition),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq, right })
            if matches!((&*left, &*right), (Expr::Literal(..), Expr::Column(_))) =>
        {
            Ok(Transformed::yes((*right).eq(*left)))
        }
        _ => Ok(Transformed::no(condition)),
    }
}
