//! Edits of a logical plan that several repairs make.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, LogicalPlanBuilder};

use super::rules::Rewritten;

/// Rewrites every part of those expressions of `node` that need it. Its columns keep their names.
pub(super) fn rewrite_parts(
    node: LogicalPlan,
    needs_it: impl Fn(&Expr) -> Result<bool>,
    rewrite: impl Fn(Expr) -> Result<Transformed<Expr>>,
) -> Rewritten {
    let names = NamePreserver::new(&node);
    let in_column = |expr: Expr| {
        if !needs_it(&expr)? {
            return Ok(Transformed::no(expr));
        }
        let name = names.save(&expr);
        Ok(expr.transform_up(&rewrite)?.update_data(|expr| name.restore(expr)))
    };
    node.map_expressions(|expr| match expr {
        // Each of its keys is a column.
        Expr::GroupingSet(_) => expr.map_children(in_column),
        _ => in_column(expr),
    })
}

/// `rows` with one column, which `value` makes from their first.
pub(super) fn select_from_first(
    rows: Arc<LogicalPlan>,
    value: impl FnOnce(Expr) -> Result<Expr>,
) -> Result<LogicalPlanBuilder> {
    let first = Expr::Column(rows.schema().qualified_field(0).into());
    LogicalPlanBuilder::from(rows).project([value(first)?])
}
