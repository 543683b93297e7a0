//! A column that is constant on one side of an outer join is not so after it, since unmatched rows have NULL there.
//!
//! DataFusion still takes it for constant, and skips sorting by it: in `ORDER BY`, a window or a grouping.

use std::sync::Arc;

use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{JoinType, Result};
use datafusion::physical_plan::ExecutionPlanProperties;
use datafusion::physical_plan::empty::EmptyExec;
use datafusion::physical_plan::joins::{HashJoinExec, NestedLoopJoinExec};
use datafusion::physical_plan::union::UnionExec;

use super::rules::Operators;

/// It must come after joins have chosen their sides, which changes what is known to be constant, and before sorts are removed.
pub(super) fn hide_outer_constants(plan: Operators) -> Result<Transformed<Operators>> {
    plan.transform_up(|node| {
        let by_hash = node.downcast_ref::<HashJoinExec>().map(HashJoinExec::join_type);
        let mut is_padded = match by_hash.or(node.downcast_ref().map(NestedLoopJoinExec::join_type)) {
            Some(JoinType::Left) => [false, true],
            Some(JoinType::Right) => [true, false],
            Some(JoinType::Full) => [true, true],
            _ => return Ok(Transformed::no(node)),
        }
        .into_iter();
        node.map_children(|side| {
            let has_constants = !side.equivalence_properties().constants().is_empty();
            if is_padded.next() == Some(true) && has_constants { opaque(side) } else { Ok(Transformed::no(side)) }
        })
    })
}

/// The same rows, with no known constant or key: a union with nothing. Unlike an operator of our own, workers know it already.
pub(super) fn opaque(rows: Operators) -> Result<Transformed<Operators>> {
    let no_rows = Arc::new(EmptyExec::new(rows.schema()));
    UnionExec::try_new(vec![rows, no_rows]).map(Transformed::yes)
}
