//! DataFusion's session, and the one place where plans run.

use std::sync::Arc;

use anyhow::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::runtime_env::RuntimeEnv;
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SessionConfig;

use super::{memory, plain_error, repairs};
use crate::answer::RowSet;
use crate::distributed::{Cluster, WorkerStats};
use crate::options::Options;
use crate::scan::ScanContext;

pub(super) struct Executor {
    state: SessionState,
    cluster: Option<Cluster>,
}

/// What all queries of a process share, on a worker too.
pub(crate) fn build_runtime(options: &Options) -> Result<Arc<RuntimeEnv>> {
    memory::runtime(memory::limit(options), options.thread_count())
}

/// Functions and settings. The coordinator and its workers both get theirs here, so that they agree.
pub(crate) fn build_state(
    config: SessionConfig,
    runtime: Arc<RuntimeEnv>,
    options: &Options,
    scans: Arc<ScanContext>,
) -> datafusion::common::Result<SessionState> {
    let config =
        config.with_target_partitions(options.thread_count()).with_information_schema(true).with_extension(scans);
    let config = memory::configure(config, memory::limit(options));
    let mut state = repairs::state_builder(config).with_runtime_env(runtime).build();
    ascq_udfs::register(&mut state)?;
    Ok(state)
}

/// Runs `plan` in this process.
pub(crate) async fn run_here(plan: &LogicalPlan, state: &SessionState) -> Result<SendableRecordBatchStream> {
    let physical = state.create_physical_plan(plan).await.map_err(plain_error)?;
    execute_stream(physical, state.task_ctx()).map(memory::watched).map_err(plain_error)
}

impl Executor {
    pub fn new(options: &Options, scans: Arc<ScanContext>) -> Result<Self> {
        let cluster = Cluster::new(&options.workers, &options.link, scans.clone())?;
        Ok(Executor { state: build_state(SessionConfig::new(), build_runtime(options)?, options, scans)?, cluster })
    }

    pub fn worker_stats(&self) -> Vec<WorkerStats> {
        self.cluster.iter().flat_map(Cluster::stats).collect()
    }

    /// Functions and settings, but no tables.
    pub fn state(&self) -> &SessionState {
        &self.state
    }

    pub async fn stream(&self, plan: &LogicalPlan) -> Result<SendableRecordBatchStream> {
        if let Some(cluster) = &self.cluster
            && let Some(rows) = cluster.run(plan, &self.state).await?
        {
            return Ok(rows);
        }
        run_here(plan, &self.state).await
    }

    /// An empty booking for results that are kept.
    pub fn reservation(&self) -> MemoryReservation {
        MemoryConsumer::new(memory::RESULTS).register(&self.state.runtime_env().memory_pool)
    }

    pub async fn collect(&self, plan: &LogicalPlan, kept: &MemoryReservation) -> Result<RowSet> {
        let stream = self.stream(plan).await?;
        let schema = stream.schema();
        Ok(RowSet { schema, batches: memory::collect(stream, kept).await.map_err(plain_error)? })
    }
}
