//! DataFusion's session, and the one place where plans run.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, SessionState};
use datafusion::logical_expr::LogicalPlan;
use datafusion::prelude::SessionConfig;
use tokio_util::sync::CancellationToken;

use crate::distributed::{Cluster, WorkerStats};
use crate::options::Options;
use crate::scan::ScanContext;
use crate::state::{build_runtime, build_state, run_here, with_partitions};
use crate::{by_rank, memory, plain_error, small, spool};

pub(super) struct Executor {
    state: SessionState,
    small_state: OnceLock<SessionState>,
    cluster: Option<Cluster>,
}

impl Executor {
    pub fn new(options: &Options, scans: Arc<ScanContext>) -> Result<Self> {
        let cluster = Cluster::new(&options.workers, &options.link, scans.clone())?;
        let state = build_state(SessionConfig::new(), build_runtime(options)?, options, scans)?;
        Ok(Executor { state, small_state: OnceLock::new(), cluster })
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

    /// A built-in query's work follows the size of its input. Anyone else's may be a join of small tables that needs every thread.
    pub async fn stream_built_in(
        &self,
        plan: LogicalPlan,
        stop: &CancellationToken,
    ) -> Result<SendableRecordBatchStream> {
        if small::can_be_skipped(&plan).map_err(plain_error)? {
            return small::no_rows(plan, &self.state).map_err(plain_error);
        }
        let spooled = spool::spooled_in(&plan).map_err(plain_error)?;
        // Partitions exchange thousands of rows at a time, which of tracks is too much. Their functions use every thread anyway.
        if spooled.iter().any(|table| spool::has_blobs(table.schema.fields()))
            || small::is_small(&plan).map_err(plain_error)?
        {
            run_here(&plan, self.small_state.get_or_init(|| with_partitions(&self.state, 1)), stop).await
        } else if spooled.is_empty() {
            self.stream(&plan, stop).await
        } else {
            run_here(&plan, &self.state, stop).await
        }
    }

    /// `None` if it is small enough to be run like any other.
    pub async fn stream_by_rank(
        &self,
        plan: &LogicalPlan,
        stop: &CancellationToken,
    ) -> Result<Option<SendableRecordBatchStream>> {
        by_rank::run(plan, &self.state, self.allowance(), stop).await.map_err(plain_error)
    }

    /// How much of one result stays in memory while other queries use it.
    pub fn allowance(&self) -> usize {
        spool::allowance(&*self.state.runtime_env().memory_pool)
    }

    /// An empty booking for results that are kept.
    pub fn reservation(&self) -> MemoryReservation {
        MemoryConsumer::new(memory::RESULTS).register(&self.state.runtime_env().memory_pool)
    }
}
