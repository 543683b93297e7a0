//! Scalar subqueries are computed first, and stand in the plan as values.
//!
//! The distributed planner would turn them into joins, which fails in some clauses and multiplies rows where it should refuse.

use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode, TreeNodeRecursion};
use datafusion::common::{Result, ScalarValue, exec_err};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::logical_expr::expr_rewriter::NamePreserver;
use datafusion::logical_expr::{Expr, LogicalPlan, Subquery, lit};
use futures::TryStreamExt;

/// The first scalar subquery in `plan` that does not depend on the rows around it.
pub fn first(plan: &LogicalPlan) -> Result<Option<Subquery>> {
    let mut found = None;
    let mut visit = |expr: &Expr| match expr {
        Expr::ScalarSubquery(subquery) if subquery.outer_ref_columns.is_empty() => {
            found = Some(subquery.clone());
            Ok(TreeNodeRecursion::Stop)
        }
        _ => Ok(TreeNodeRecursion::Continue),
    };
    plan.apply_with_subqueries(|node| node.apply_expressions(|expr| expr.apply(&mut visit)))?;
    Ok(found)
}

/// `plan` with the value in `rows` wherever it had `subquery`.
pub async fn replace(
    plan: LogicalPlan,
    subquery: &Subquery,
    mut rows: SendableRecordBatchStream,
) -> Result<LogicalPlan> {
    let (mut value, mut count) = (ScalarValue::try_new_null(rows.schema().field(0).data_type())?, 0);
    while let Some(batch) = rows.try_next().await? {
        count += batch.num_rows();
        if count > 1 {
            return exec_err!("Scalar subquery returned more than one row");
        } else if batch.num_rows() == 1 {
            value = ScalarValue::try_from_array(batch.column(0), 0)?;
        }
    }
    let substitute = |expr| match expr {
        Expr::ScalarSubquery(other) if other == *subquery => Ok(Transformed::yes(lit(value.clone()))),
        expr => Ok(Transformed::no(expr)),
    };
    let in_node = |node: LogicalPlan| {
        let names = NamePreserver::new(&node);
        node.map_expressions(|expr| {
            let name = names.save(&expr);
            Ok(expr.transform_down(substitute)?.update_data(|expr| name.restore(expr)))
        })
    };
    plan.transform_down_with_subqueries(in_node).data()
}
