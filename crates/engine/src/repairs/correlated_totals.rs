//! An aggregate with no `GROUP BY` gives one row, even over no rows.
//!
//! In a correlated subquery, DataFusion loses that row where an outer row has no match, and misplaces a `HAVING`.
//! It is right about one bare aggregate, so each becomes a subquery of its own, and the rest is computed outside.

use std::sync::Arc;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TransformedResult, TreeNode};
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::{Distinct, Expr, LogicalPlan, LogicalPlanBuilder, Subquery, lit, when};

use super::rewrites::{rewrite_parts, select_from_first};
use super::rules::Rewritten;

/// It must come before the simplifier, which takes a `count` for never NULL even where a `HAVING` drops it.
pub(super) fn bare_totals(plan: LogicalPlan) -> Rewritten {
    if !matches!(plan, LogicalPlan::Filter(_) | LogicalPlan::Projection(_)) {
        return Ok(Transformed::no(plan));
    }
    rewrite_parts(plan, |expr| expr.exists(|part| Ok(correlated_subquery(part).is_some())), computed_outside)
}

fn correlated_subquery(expr: &Expr) -> Option<&Subquery> {
    let (Expr::ScalarSubquery(subquery)
    | Expr::Exists(Exists { subquery, .. })
    | Expr::InSubquery(InSubquery { subquery, .. })) = expr
    else {
        return None;
    };
    (!subquery.outer_ref_columns.is_empty()).then_some(subquery)
}

fn computed_outside(expr: Expr) -> Result<Transformed<Expr>> {
    let Some(subquery) = correlated_subquery(&expr) else { return Ok(Transformed::no(expr)) };
    let Some(Total { is_kept, values }) = Total::of(&subquery.subquery, subquery)? else {
        return Ok(Transformed::no(expr));
    };
    let negate = |test: Expr, negated: bool| if negated { !test } else { test };
    Ok(Transformed::yes(match (expr, values.into_iter().next()) {
        (Expr::Exists(test), _) => negate(is_kept, test.negated),
        (Expr::InSubquery(test), Some(item)) => negate(is_kept.and((*test.expr).eq(item)), test.negated),
        (_, Some(value)) if is_kept == lit(true) => value,
        (_, Some(value)) => when(is_kept, value).end()?,
        (expr, None) => expr,
    }))
}

/// A subquery's one row, as expressions of the outer query.
struct Total {
    /// Never NULL.
    is_kept: Expr,
    values: Vec<Expr>,
}

impl Total {
    fn of(plan: &LogicalPlan, subquery: &Subquery) -> Result<Option<Self>> {
        let input = match plan {
            LogicalPlan::Aggregate(node) if node.group_expr.is_empty() => {
                let bare = |aggregate: &Expr| {
                    let rows = LogicalPlanBuilder::from(node.input.clone())
                        .aggregate(Vec::<Expr>::new(), [aggregate.clone()])?
                        .build()?;
                    let outer_ref_columns = rows.all_out_ref_exprs();
                    let rows = select_from_first(Arc::new(rows), |total| Ok(total.alias("__total")))?.build()?;
                    Ok(Expr::ScalarSubquery(Subquery {
                        subquery: Arc::new(rows),
                        outer_ref_columns,
                        ..subquery.clone()
                    }))
                };
                let values = node.aggr_expr.iter().map(bare).collect::<Result<_>>()?;
                return Ok(Some(Self { is_kept: lit(true), values }));
            }
            LogicalPlan::Projection(node) => &node.input,
            LogicalPlan::Filter(node) => &node.input,
            LogicalPlan::SubqueryAlias(node) => &node.input,
            LogicalPlan::Distinct(Distinct::All(input)) => input,
            _ => return Ok(None),
        };
        let Some(Self { mut is_kept, mut values }) = Self::of(input, subquery)? else { return Ok(None) };
        let outside = |expr: &Expr| {
            let replace = |part| match part {
                Expr::Column(column) => Ok(Transformed::yes(values[input.schema().index_of_column(&column)?].clone())),
                Expr::OuterReferenceColumn(_, column) => Ok(Transformed::yes(Expr::Column(column))),
                _ => Ok(Transformed::no(part)),
            };
            expr.clone().unalias_nested().data.transform_up(replace).data()
        };
        match plan {
            LogicalPlan::Projection(node) => values = node.expr.iter().map(outside).collect::<Result<_>>()?,
            LogicalPlan::Filter(node) => is_kept = is_kept.and(outside(&node.predicate)?.is_true()),
            _ => {}
        }
        Ok(Some(Self { is_kept, values }))
    }
}
