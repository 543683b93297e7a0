//! DataFusion merges two `IN` lists on one value by how their items are written, not by what they hold.
//!
//! So `x IN (a, b) AND x IN (c, d)` gives no rows, and a NULL turns false. It also builds such lists from `x = 1 OR x = 2`.

use std::collections::HashMap;

use datafusion::common::Result;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::logical_expr::{BinaryExpr, Expr, LogicalPlan, Operator};
use datafusion::optimizer::OptimizerConfig;

use super::rewrites::rewrite_parts;
use super::rules::{Rewritten, Rule};

/// The simplifier works inside an alias, but matches no pattern across one.
const COVER: &str = "__covered_test";
/// A list counts as two items, the fewest from which the simplifier builds one.
const LIST_ITEMS: usize = 2;

/// The simplifier, with tests that could make two lists hidden from each other.
pub(super) fn lists_apart(plan: LogicalPlan, rule: &Rule, config: &dyn OptimizerConfig) -> Rewritten {
    let covered = rewrite_parts(plan, could_make_two_lists, cover)?;
    if !covered.transformed {
        return rule.rewrite(covered.data, config);
    }
    covered.transform_data(|plan| rule.rewrite(plan, config))?.transform_data(uncover)
}

fn cover(part: Expr) -> Result<Transformed<Expr>> {
    Ok(if as_test(&part).is_some() { Transformed::yes(part.alias(COVER)) } else { Transformed::no(part) })
}

fn uncover(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    // The simplifier may have put a projection on top of an aggregate.
    let plan = match plan {
        LogicalPlan::Projection(ref node) if matches!(*node.input, LogicalPlan::Aggregate(_)) => {
            plan.map_children(uncover)?.data
        }
        _ => plan,
    };
    let bare = plan.map_expressions(|expr| {
        expr.transform_up(|part| match part {
            Expr::Alias(alias) if alias.name == COVER => Ok(Transformed::yes(*alias.expr)),
            _ => Ok(Transformed::no(part)),
        })
    })?;
    Ok(Transformed::yes(bare.data))
}

/// Counts by column, since the simplifier may yet remove a cast that sets two tested values apart.
fn could_make_two_lists(expr: &Expr) -> Result<bool> {
    let mut items_of_column = HashMap::new();
    expr.apply(|part| {
        if let Some((value, items)) = as_test(part) {
            for column in value.column_refs() {
                *items_of_column.entry(column).or_insert(0) += items;
            }
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(items_of_column.values().any(|&items| items >= 2 * LIST_ITEMS))
}

/// The value that `expr` tests against a list or a constant, and how many items that counts as.
fn as_test(expr: &Expr) -> Option<(&Expr, usize)> {
    match expr {
        Expr::InList(list) => Some((&list.expr, LIST_ITEMS)),
        Expr::BinaryExpr(BinaryExpr { left, op: Operator::Eq | Operator::NotEq, right }) => {
            match (left.any_column_refs(), right.any_column_refs()) {
                (true, false) => Some((left, 1)),
                (false, true) => Some((right, 1)),
                _ => None,
            }
        }
        _ => None,
    }
}
