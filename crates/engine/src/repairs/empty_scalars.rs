//! A scalar subquery with no rows is NULL. DataFusion takes it for never NULL if its column is, and folds `IS NULL` to false.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::config::ConfigOptions;
use datafusion::functions::math::expr_fn::random;
use datafusion::logical_expr::{Expr, LogicalPlan, Subquery, lit, when};
use datafusion::optimizer::AnalyzerRule;

use super::rewrites::{rewrite_parts, select_from_first};

/// It must come before type coercion, which brings the schemas above each subquery up to date.
#[derive(Debug)]
pub(super) struct NullableScalars;

impl AnalyzerRule for NullableScalars {
    fn name(&self) -> &str {
        "nullable_scalars"
    }

    fn analyze(&self, plan: LogicalPlan, _: &ConfigOptions) -> Result<LogicalPlan> {
        let needs_it = |expr: &Expr| expr.exists(|part| Ok(matches!(part, Expr::ScalarSubquery(_))));
        plan.transform_up_with_subqueries(|node| rewrite_parts(node, needs_it, make_nullable)).data()
    }
}

fn make_nullable(expr: Expr) -> Result<Transformed<Expr>> {
    let subquery = match expr {
        Expr::ScalarSubquery(subquery) if may_be_misjudged(&subquery) => subquery,
        _ => return Ok(Transformed::no(expr)),
    };
    // Always true, but no rule can tell, so the column stays nullable however it is simplified.
    let nullable = |column| Ok(when(random().gt_eq(lit(0.0)), column).end()?.alias("__nullable"));
    let rows = select_from_first(subquery.subquery, nullable)?.build()?;
    Ok(Transformed::yes(Expr::ScalarSubquery(Subquery { subquery: Arc::new(rows), ..subquery })))
}

fn may_be_misjudged(Subquery { subquery: rows, outer_ref_columns, .. }: &Subquery) -> bool {
    // One with several columns is refused later.
    let [column] = &rows.schema().fields()[..] else { return false };
    // A nullable column may yet be proven never NULL, but a correlated subquery has become an outer join by then.
    !always_has_a_row(rows) && (outer_ref_columns.is_empty() || !column.is_nullable())
}

fn always_has_a_row(plan: &LogicalPlan) -> bool {
    match plan {
        LogicalPlan::Projection(node) => always_has_a_row(&node.input),
        LogicalPlan::SubqueryAlias(node) => always_has_a_row(&node.input),
        LogicalPlan::Aggregate(node) => node.group_expr.is_empty(),
        LogicalPlan::EmptyRelation(node) => node.produce_one_row,
        _ => false,
    }
}
