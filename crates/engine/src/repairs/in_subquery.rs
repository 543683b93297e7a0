//! Makes `x IN (subquery)` NULL where SQL says so: there is no match, and a NULL on either side might have been one.
//!
//! DataFusion gives false there, so `NOT IN` passes rows that it must not. It also mistakes a correlated `NOT IN`.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DFSchema, Result, ScalarValue};
use datafusion::logical_expr::expr::{Exists, InSubquery};
use datafusion::logical_expr::{
    BinaryExpr, Expr, ExprSchemable, LogicalPlan, LogicalPlanBuilder, Operator, Subquery, col, lit,
};

use super::rewrites::select_from_first;
use super::rules::Rewritten;

/// It must come just before the rule that turns subqueries into joins, or it would rewrite its own result.
pub(super) fn three_valued_in(plan: LogicalPlan) -> Rewritten {
    let LogicalPlan::Filter(filter) = &plan else { return Ok(Transformed::no(plan)) };
    let schema = filter.input.schema().clone();
    plan.map_expressions(|condition| in_conjunct(condition, &schema))
}

fn in_conjunct(condition: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    match &condition {
        Expr::BinaryExpr(BinaryExpr { op: Operator::And, .. }) => {
            condition.map_children(|side| in_conjunct(side, schema))
        }
        // DataFusion has a join for just this form, which is right and reads the subquery once.
        Expr::InSubquery(InSubquery { expr, subquery, negated: true })
            if matches!(**expr, Expr::Column(_)) && subquery.outer_ref_columns.is_empty() =>
        {
            Ok(Transformed::no(condition))
        }
        _ => in_condition(condition, schema),
    }
}

/// Rewrites an expression of which it only matters whether it is true.
fn in_condition(condition: Expr, schema: &DFSchema) -> Result<Transformed<Expr>> {
    match condition {
        Expr::BinaryExpr(BinaryExpr { op: Operator::And | Operator::Or, .. }) => {
            condition.map_children(|side| in_condition(side, schema))
        }
        Expr::InSubquery(InSubquery { negated: false, .. }) => Ok(Transformed::no(condition)),
        _ => condition.transform_up(|expr| match expr {
            Expr::InSubquery(test) => three_valued(test, schema).map(Transformed::yes),
            expr => Ok(Transformed::no(expr)),
        }),
    }
}

fn three_valued(test: InSubquery, schema: &DFSchema) -> Result<Expr> {
    let InSubquery { expr: value, subquery, negated } = test;
    let field = subquery.subquery.schema().field(0);
    // The join that stands for `IN` here cannot be planned unless the column has a name of its own.
    let items = select_from_first(subquery.subquery.clone(), |item| Ok(item.alias("__item")))?;
    let of =
        |rows: LogicalPlanBuilder| rows.build().map(|rows| Subquery { subquery: Arc::new(rows), ..subquery.clone() });
    let exists = |rows: LogicalPlanBuilder| -> Result<Expr> {
        // With nothing to join on, each outer row would meet all of them.
        let rows = if subquery.outer_ref_columns.is_empty() { rows.limit(0, Some(1))? } else { rows };
        Ok(Expr::Exists(Exists::new(of(rows)?, false)))
    };
    let null = || lit(ScalarValue::Boolean(None));
    let mut found = Expr::InSubquery(InSubquery::new(value.clone(), of(items.clone())?, false));
    if field.is_nullable() {
        found = found.or(exists(items.clone().filter(col("__item").is_null())?)?.and(null()));
    }
    if value.nullable(schema)? {
        found = found.or(value.is_null().and(exists(items)?).and(null()));
    }
    Ok(match found {
        _ if !negated => found,
        // Nothing is NULL. A bare `NOT` would bring back the join that refuses a correlated subquery.
        Expr::InSubquery(_) => found.is_false(),
        _ => !found,
    })
}
