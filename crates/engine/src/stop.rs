//! Makes joins stoppable. One can work for minutes without giving a row, and until then its task cannot be aborted.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use ascq_base::Error;
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::{DataType, Schema};
use datafusion::common::tree_node::{Transformed, TreeNode};
use datafusion::common::{DataFusionError, Result};
use datafusion::logical_expr::ColumnarValue;
use datafusion::physical_plan::coop::CooperativeExec;
use datafusion::physical_plan::joins::utils::JoinFilter;
use datafusion::physical_plan::joins::{CrossJoinExec, HashJoinExec, NestedLoopJoinExec, NestedLoopJoinExecBuilder};
use datafusion::physical_plan::{ExecutionPlan, PhysicalExpr};
use datafusion_distributed::NetworkBoundaryExt;
use tokio_util::sync::CancellationToken;

use crate::error::as_text;

type Plan = Arc<dyn ExecutionPlan>;

/// `plan`, in which every join gives way between its batches, and its condition fails once `stop` is cancelled.
/// A plan that `is_measured` across workers must keep its shape, so it gets only the second.
pub fn stoppable(plan: Plan, stop: &CancellationToken, is_measured: bool) -> Result<Transformed<Plan>> {
    // What lies below is sent to workers, which do the same.
    if plan.is_network_boundary() {
        return Ok(Transformed::no(plan));
    }
    let checked = |filter: Option<&JoinFilter>| {
        let filter = filter?;
        let condition = Arc::new(Checked { condition: filter.expression().clone(), stop: stop.clone() });
        Some(JoinFilter::new(condition, filter.column_indices().to_vec(), filter.schema().clone()))
    };
    plan.map_children(|child| stoppable(child, stop, is_measured))?.transform_data(|node| {
        let join = if let Some(join) = node.downcast_ref::<HashJoinExec>() {
            join.builder().with_filter(checked(join.filter())).build_exec()?
        } else if let Some(join) = node.downcast_ref::<NestedLoopJoinExec>() {
            Arc::new(NestedLoopJoinExecBuilder::from(join).with_filter(checked(join.filter())).build()?)
        } else if node.is::<CrossJoinExec>() {
            node
        } else {
            return Ok(Transformed::no(node));
        };
        Ok(Transformed::yes(if is_measured { join } else { Arc::new(CooperativeExec::new(join)) }))
    })
}

#[derive(Debug)]
struct Checked {
    condition: Arc<dyn PhysicalExpr>,
    stop: CancellationToken,
}

impl PhysicalExpr for Checked {
    fn evaluate(&self, batch: &RecordBatch) -> Result<ColumnarValue> {
        if self.stop.is_cancelled() {
            return Err(DataFusionError::Execution(as_text(&Error::cancelled())));
        }
        self.condition.evaluate(batch)
    }

    fn data_type(&self, schema: &Schema) -> Result<DataType> {
        self.condition.data_type(schema)
    }

    fn nullable(&self, schema: &Schema) -> Result<bool> {
        self.condition.nullable(schema)
    }

    fn children(&self) -> Vec<&Arc<dyn PhysicalExpr>> {
        vec![&self.condition]
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Arc<dyn PhysicalExpr>>) -> Result<Arc<dyn PhysicalExpr>> {
        Ok(Arc::new(Checked { condition: children.remove(0), stop: self.stop.clone() }))
    }

    fn fmt_sql(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.condition.fmt_sql(f)
    }
}

impl fmt::Display for Checked {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.condition, f)
    }
}

impl PartialEq for Checked {
    fn eq(&self, other: &Self) -> bool {
        self.condition.eq(&other.condition)
    }
}

impl Eq for Checked {}

impl Hash for Checked {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.condition.hash(state);
    }
}
