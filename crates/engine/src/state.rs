//! DataFusion's state, the same on the coordinator and on workers.

use std::sync::Arc;

use anyhow::Result;
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::{ExecutionPlan, execute_stream};
use datafusion::prelude::SessionConfig;
use tokio_util::sync::CancellationToken;

use crate::options::Options;
use crate::scan::ScanContext;
use crate::{memory, plain_error, repairs, spool, stop};

/// What all queries of a process share, on a worker too.
pub(crate) fn build_runtime(options: &Options) -> Result<Arc<RuntimeEnv>> {
    memory::runtime(memory::limit(options), memory::partitions(options))
}

/// Functions and settings. The coordinator and its workers both get theirs here, so that they agree.
pub(crate) fn build_state(
    config: SessionConfig,
    runtime: Arc<RuntimeEnv>,
    options: &Options,
    scans: Arc<ScanContext>,
) -> datafusion::common::Result<SessionState> {
    let config =
        config.with_target_partitions(memory::partitions(options)).with_information_schema(true).with_extension(scans);
    let config = memory::configure(config, memory::limit(options));
    let mut state = repairs::state_builder(config).with_runtime_env(runtime).build();
    ascq_udfs::register(&mut state)?;
    Ok(state)
}

/// Runs `plan` in this process.
pub(crate) async fn run_here(
    plan: &LogicalPlan,
    state: &SessionState,
    stop: &CancellationToken,
) -> Result<SendableRecordBatchStream> {
    let physical = state.create_physical_plan(plan).await.map_err(plain_error)?;
    start(physical, state, stop).map_err(plain_error)
}

pub(crate) fn start(
    plan: Arc<dyn ExecutionPlan>,
    state: &SessionState,
    stop: &CancellationToken,
) -> datafusion::common::Result<SendableRecordBatchStream> {
    let plan = stop::stoppable(spool::in_two_passes(plan)?.data, stop, false)?.data;
    execute_stream(plan, state.task_ctx()).map(memory::watched)
}

/// `usual`, planning for another number of threads.
pub(crate) fn with_partitions(usual: &SessionState, partitions: usize) -> SessionState {
    let config = usual.config().clone().with_target_partitions(partitions);
    SessionStateBuilder::new_from_existing(usual.clone()).with_config(config).build()
}
