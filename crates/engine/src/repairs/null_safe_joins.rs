//! Keeps `IS NOT DISTINCT FROM` apart from `=` in joins.
//!
//! A join has one setting for whether NULL keys match. DataFusion keeps that setting as it moves keys from other joins and
//! from `WHERE` into the join, so `=` comes to match NULLs, or `IS NOT DISTINCT FROM` ceases to.

use datafusion::common::tree_node::Transformed;
use datafusion::common::{NullEquality, Result};
use datafusion::logical_expr::utils::conjunction;
use datafusion::logical_expr::{JoinType, LogicalPlan, Operator, binary_expr};
use datafusion::optimizer::OptimizerConfig;

use super::rules::{Rewritten, Rule};

/// The rule that finds a join's keys, but with null-safe ones left in the join's filter.
pub(super) fn null_safe_keys_as_filter(plan: LogicalPlan, rule: &Rule, config: &dyn OptimizerConfig) -> Rewritten {
    keys_as_filter(plan)?.transform_data(|plan| rule.rewrite(plan, config))?.transform_data(keys_as_filter)
}

fn keys_as_filter(plan: LogicalPlan) -> Result<Transformed<LogicalPlan>> {
    use JoinType::{Full, Inner, Left, Right};
    match plan {
        LogicalPlan::Join(mut join)
            if join.null_equality == NullEquality::NullEqualsNull
                && matches!(join.join_type, Inner | Left | Right | Full) =>
        {
            let keys = join.on.drain(..).map(|(left, right)| binary_expr(left, Operator::IsNotDistinctFrom, right));
            join.filter = conjunction(keys.chain(join.filter.take()));
            join.null_equality = NullEquality::NullEqualsNothing;
            Ok(Transformed::yes(LogicalPlan::Join(join)))
        }
        plan => Ok(Transformed::no(plan)),
    }
}
