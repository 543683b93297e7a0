//! DataFusion's session, and the one place where plans run.

use std::sync::Arc;

use anyhow::Result;
use datafusion::execution::memory_pool::{MemoryConsumer, MemoryReservation};
use datafusion::execution::{SendableRecordBatchStream, SessionState, SessionStateBuilder};
use datafusion::logical_expr::LogicalPlan;
use datafusion::physical_plan::execute_stream;
use datafusion::prelude::SessionConfig;

use super::{memory, plain_error};
use crate::answer::RowSet;
use crate::options::Options;
use crate::scan::ScanContext;

pub(super) struct Executor {
    state: SessionState,
}

impl Executor {
    pub fn new(options: &Options, scans: Arc<ScanContext>) -> Result<Self> {
        let config = SessionConfig::new()
            .with_target_partitions(options.thread_count())
            .with_information_schema(true)
            .with_extension(scans);
        let limit = memory::limit(options);
        let mut state = SessionStateBuilder::new()
            .with_config(memory::configure(config, limit))
            .with_runtime_env(memory::runtime(limit, options.thread_count())?)
            .with_default_features()
            .build();
        ascq_udfs::register(&mut state)?;
        Ok(Executor { state })
    }

    /// Functions and settings, but no tables.
    pub fn state(&self) -> &SessionState {
        &self.state
    }

    pub async fn stream(&self, plan: &LogicalPlan) -> Result<SendableRecordBatchStream> {
        let physical = self.state.create_physical_plan(plan).await.map_err(plain_error)?;
        execute_stream(physical, self.state.task_ctx()).map(memory::watched).map_err(plain_error)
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
