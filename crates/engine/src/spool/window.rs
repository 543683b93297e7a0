//! `f(...) OVER ()` for the functions that take their rows as they come. DataFusion would hold all rows, and then copy them.

use std::fmt;
use std::sync::Arc;

use ascq_udfs::{Answers, Args, Gather, gatherer_of};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::common::runtime::SpawnedTask;
use datafusion::common::tree_node::{Transformed, TreeNode, TreeNodeRecursion};
use datafusion::common::{DataFusionError, Result};
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::physical_expr::PhysicalExpr;
use datafusion::physical_expr::window::StandardWindowExpr;
use datafusion::physical_plan::filter::FilterExec;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::windows::{WindowAggExec, WindowUDFExpr};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, PlanProperties, WindowExpr, execute_stream,
};
use datafusion_distributed::NetworkBoundaryExt;
use futures::{Stream, StreamExt, TryStreamExt, stream};

use super::{Spool, allowance, has_blobs};

type Plan = Arc<dyn ExecutionPlan>;

/// `plan`, in which such windows spool their rows, and no filter saves up rows that hold tracks.
pub fn in_two_passes(plan: Plan) -> Result<Transformed<Plan>> {
    // What lies below is sent to workers.
    if plan.is_network_boundary() {
        return Ok(Transformed::no(plan));
    }
    plan.map_children(in_two_passes)?.transform_data(|node| {
        if let Some(filter) = node.downcast_ref::<FilterExec>().filter(|_| has_blobs(node.schema().fields())) {
            return Ok(Transformed::yes(Arc::new(filter.with_batch_size(1)?) as Plan));
        }
        let Some(window) = node.downcast_ref::<WindowAggExec>() else { return Ok(Transformed::no(node)) };
        let Some(calls) = window.window_expr().iter().map(Call::of).collect() else { return Ok(Transformed::no(node)) };
        let (input, properties) = (window.input().clone(), window.properties().clone());
        Ok(Transformed::yes(Arc::new(TwoPassExec { input, calls, properties }) as Plan))
    })
}

#[derive(Debug, Clone)]
struct Call {
    expr: Arc<dyn WindowExpr>,
    start: fn() -> Box<dyn Gather>,
}

impl Call {
    fn of(expr: &Arc<dyn WindowExpr>) -> Option<Self> {
        let function = expr.as_any().downcast_ref::<StandardWindowExpr>()?.get_standard_func_expr();
        let start = gatherer_of(function.as_any().downcast_ref::<WindowUDFExpr>()?.fun())?;
        (expr.partition_by().is_empty() && expr.order_by().is_empty()).then(|| Call { expr: expr.clone(), start })
    }
}

#[derive(Debug, Clone)]
struct TwoPassExec {
    input: Plan,
    calls: Vec<Call>,
    properties: Arc<PlanProperties>,
}

impl TwoPassExec {
    async fn batches(self, task: Arc<TaskContext>) -> Result<impl Stream<Item = Result<RecordBatch>>> {
        let mut gathers: Vec<_> = self.calls.iter().map(|call| (call.start)()).collect();
        let gather = |batch: &RecordBatch| {
            let mut each = gathers.iter_mut().zip(&self.calls);
            each.try_for_each(|(gather, call)| gather.push(&Args(&call.expr.evaluate_args(batch)?)))
        };
        let rows = execute_stream(self.input.clone(), task.clone())?;
        let spool = Spool::of(rows, allowance(&**task.memory_pool()), gather).await?;
        let answers = blocking(|| gathers.into_iter().map(Gather::finish).collect::<Result<Vec<_>>>()).await?;
        let (chunks, mut next_row) = (spool.chunks.len(), 0);
        let second = Arc::new(SecondPass { schema: self.schema(), spool, answers });
        let batch = move |chunk: usize| {
            let (second, first_row) = (second.clone(), next_row);
            next_row += second.spool.chunks[chunk].rows();
            blocking(move || second.batch(chunk, first_row))
        };
        Ok(stream::iter(0..chunks).map(batch).buffered(rayon::current_num_threads() + 1))
    }
}

struct SecondPass {
    schema: SchemaRef,
    spool: Spool,
    answers: Vec<Answers>,
}

impl SecondPass {
    fn batch(&self, chunk: usize, first_row: usize) -> Result<RecordBatch> {
        let mut columns = self.spool.columns(chunk, 0..self.spool.schema.fields().len())?;
        for answers in &self.answers {
            columns.push(answers(first_row..first_row + self.spool.chunks[chunk].rows())?);
        }
        Ok(RecordBatch::try_new(self.schema.clone(), columns)?)
    }
}

async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    SpawnedTask::spawn_blocking(work)
        .join_unwind()
        .await
        .map_err(|error| DataFusionError::ExecutionJoin(error.into()))?
}

impl DisplayAs for TwoPassExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "TwoPassExec: {:?}", self.calls.iter().map(|call| call.expr.name()).collect::<Vec<_>>())
    }
}

impl ExecutionPlan for TwoPassExec {
    fn name(&self) -> &str {
        "TwoPassExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Plan> {
        vec![&self.input]
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, mut children: Vec<Plan>) -> Result<Plan> {
        Ok(Arc::new(TwoPassExec { input: children.remove(0), ..(*self).clone() }))
    }

    fn execute(&self, _: usize, task: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let batches = stream::once(self.clone().batches(task)).try_flatten();
        Ok(Box::pin(RecordBatchStreamAdapter::new(self.schema(), batches)))
    }
}
