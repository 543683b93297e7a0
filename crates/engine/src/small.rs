//! Most of a report's hundred queries work on a few rows that are already in memory, and planning them is all of their time.
//!
//! So one that can have no rows is not run. The rest are planned for one thread.

use datafusion::arrow::array::RecordBatch;
use datafusion::catalog::MemTable;
use datafusion::common::Result;
use datafusion::common::tree_node::{TreeNode, TreeNodeRecursion};
use datafusion::datasource::source_as_provider;
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::logical_expr::{Expr, JoinType, LogicalPlan, TableScan};
use datafusion::physical_plan::EmptyRecordBatchStream;

/// One thread gets through this much in less time than it takes to plan for several.
const SMALL_BYTES: usize = 2 << 20;

pub fn is_small(plan: &LogicalPlan) -> Result<bool> {
    let mut left = SMALL_BYTES;
    let mut fits = |batch: &RecordBatch| {
        let sizes = batch.columns().iter().map(|column| column.to_data().get_slice_memory_size().ok());
        sizes
            .sum::<Option<usize>>()
            .and_then(|bytes| left.checked_sub(bytes + batch.num_rows()))
            .map(|rest| left = rest)
            .is_some()
    };
    let walked = plan.apply_with_subqueries(|node| match node {
        LogicalPlan::TableScan(scan) if !batches(scan).is_some_and(|batches| batches.iter().all(&mut fits)) => {
            Ok(TreeNodeRecursion::Stop)
        }
        _ => Ok(TreeNodeRecursion::Continue),
    })?;
    Ok(walked == TreeNodeRecursion::Continue)
}

/// Whether its empty inputs show that it has no rows, and it calls no `fail_with`, which often stands beside just such an input.
///
/// DataFusion could prune them itself, but each mix of empty inputs would then make another plan, and some of those it gets wrong.
pub fn can_be_skipped(plan: &LogicalPlan) -> Result<bool> {
    if !is_empty(plan) {
        return Ok(false);
    }
    let fails = |expr: &Expr| Ok(matches!(expr, Expr::ScalarFunction(call) if call.name() == "fail_with"));
    let go_on =
        |expr: &Expr| Ok(if expr.exists(fails)? { TreeNodeRecursion::Stop } else { TreeNodeRecursion::Continue });
    Ok(plan.apply_with_subqueries(|node| node.apply_expressions(go_on))? == TreeNodeRecursion::Continue)
}

fn is_empty(plan: &LogicalPlan) -> bool {
    use JoinType::*;
    use LogicalPlan::*;
    match plan {
        TableScan(scan) => batches(scan).is_some_and(|batches| batches.is_empty()),
        Projection(_) | Filter(_) | Window(_) | Sort(_) | Limit(_) | Distinct(_) | SubqueryAlias(_) | Unnest(_)
        | Union(_) => plan.inputs().into_iter().all(is_empty),
        // A total has a row even of nothing.
        Aggregate(totals) => {
            let is_total = totals.group_expr.iter().all(|key| matches!(key, Expr::GroupingSet(_)));
            !is_total && is_empty(&totals.input)
        }
        Join(join) => match join.join_type {
            Inner | LeftSemi | RightSemi => is_empty(&join.left) || is_empty(&join.right),
            Left | LeftAnti | LeftMark => is_empty(&join.left),
            Right | RightAnti | RightMark => is_empty(&join.right),
            Full => is_empty(&join.left) && is_empty(&join.right),
        },
        _ => false,
    }
}

/// No rows, with the types that `plan` would give.
pub fn no_rows(plan: LogicalPlan, state: &SessionState) -> Result<SendableRecordBatchStream> {
    let typed = state.analyzer().execute_and_check(plan, state.config_options(), |_, _| {})?;
    Ok(Box::pin(EmptyRecordBatchStream::new(typed.schema().inner().clone())))
}

/// `None` unless it is a result in memory.
fn batches(scan: &TableScan) -> Option<Vec<RecordBatch>> {
    let (table, mut batches) = (source_as_provider(&scan.source).ok()?, Vec::new());
    for partition in &table.downcast_ref::<MemTable>()?.batches {
        batches.extend(partition.try_read().ok()?.iter().filter(|batch| batch.num_rows() > 0).cloned());
    }
    Some(batches)
}
