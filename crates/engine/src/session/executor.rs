//! DataFusion's session, and the one place where plans run.

use std::sync::Arc;

use anyhow::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionConfig;
use tokio_util::sync::CancellationToken;

use crate::answer::RowSet;
use crate::distributed::{Cluster, WorkerStats};
use crate::options::Options;
use crate::scan::ScanContext;
use crate::state::{build_runtime, build_state, run_here};
use crate::{memory, plain_error};

pub(super) struct Executor {
    state: SessionState,
    cluster: Option<Cluster>,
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

    pub async fn stream(&self, plan: &LogicalPlan, stop: &CancellationToken) -> Result<SendableRecordBatchStream> {
        if let Some(cluster) = &self.cluster
            && let Some(rows) = cluster.run(plan, &self.state, stop).await?
        {
            return Ok(rows);
        }
        run_here(plan, &self.state, stop).await
    }

    /// An empty booking for results that are kept.
    pub fn reservation(&self) -> MemoryReservation {
        MemoryConsumer::new(memory::RESULTS).register(&self.state.runtime_env().memory_pool)
    }

    pub async fn collect(
        &self,
        plan: &LogicalPlan,
        kept: &MemoryReservation,
        stop: &CancellationToken,
    ) -> Result<RowSet> {
        let stream = self.stream(plan, stop).await?;
        let schema = stream.schema();
        Ok(RowSet { schema, batches: memory::collect(stream, kept).await.map_err(plain_error)? })
    }
}
