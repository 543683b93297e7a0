//! `EXPLAIN` and `EXPLAIN ANALYZE` of a plan that is cut into stages.

use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, RecordBatch, StringArray};
use datafusion::common::Result;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion_distributed::{DistributedMetricsFormat, display_plan_ascii, rewrite_distributed_plan_with_metrics};
use futures::TryStreamExt;

use super::link::PATIENCE;

/// The statement that `plan` explains, or else `plan` itself.
pub fn subject(plan: &LogicalPlan) -> &LogicalPlan {
    match plan {
        LogicalPlan::Explain(explain) => &explain.plan,
        LogicalPlan::Analyze(analyze) => &analyze.input,
        plan => plan,
    }
}

/// The rows that `plan` asks for, given the `stages` of its subject.
pub async fn rows(
    plan: &LogicalPlan,
    stages: Arc<dyn ExecutionPlan>,
    task: Arc<TaskContext>,
) -> Result<SendableRecordBatchStream> {
    let text = match plan {
        LogicalPlan::Explain(_) => display_plan_ascii(stages.as_ref(), false),
        LogicalPlan::Analyze(_) => {
            execute_stream(stages.clone(), task)?.try_for_each(|_| futures::future::ok(())).await?;
            // A stage that was never needed sends no figures.
            let measured = rewrite_distributed_plan_with_metrics(stages.clone(), DistributedMetricsFormat::Aggregated);
            display_plan_ascii(tokio::time::timeout(PATIENCE, measured).await.unwrap_or(Ok(stages))?.as_ref(), true)
        }
        _ => return execute_stream(stages, task),
    };
    let cell = |text: &str| Arc::new(StringArray::from(vec![text])) as ArrayRef;
    let row = RecordBatch::try_new(LogicalPlan::explain_schema(), vec![cell("physical_plan"), cell(&text)])?;
    Ok(Box::pin(RecordBatchStreamAdapter::new(row.schema(), futures::stream::iter([Ok(row)]))))
}
