//! A spool as a table for other queries.

use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::{DataType, Fields, SchemaRef};
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::stats::Precision;
use datafusion::common::tree_node::TreeNodeRecursion;
use datafusion::common::{Result, Statistics};
use datafusion::config::ConfigOptions;
use datafusion::datasource::source_as_provider;
use datafusion::execution::{SendableRecordBatchStream, TaskContext};
use datafusion::logical_expr::{Expr, LogicalPlan, TableProviderFilterPushDown, TableType};
use datafusion::physical_expr::{EquivalenceProperties, PhysicalExpr};
use datafusion::physical_plan::coop::make_cooperative;
use datafusion::physical_plan::execution_plan::{Boundedness, EmissionType};
use datafusion::physical_plan::{
    DisplayAs, DisplayFormatType, ExecutionPlan, Partitioning, PlanProperties, StatisticsArgs,
};

use super::Spool;
use crate::scan::selection_of;

#[derive(Debug)]
pub struct SpooledTable(pub Arc<Spool>);

/// Those that `plan` reads.
pub fn spooled_in(plan: &LogicalPlan) -> Result<Vec<Arc<Spool>>> {
    let mut spools = Vec::new();
    plan.apply_with_subqueries(|node| {
        if let LogicalPlan::TableScan(scan) = node
            && let Ok(table) = source_as_provider(&scan.source)
        {
            spools.extend(table.downcast_ref::<SpooledTable>().map(|table| table.0.clone()));
        }
        Ok(TreeNodeRecursion::Continue)
    })?;
    Ok(spools)
}

pub fn has_blobs(fields: &Fields) -> bool {
    fields.iter().any(|field| match field.data_type() {
        DataType::Struct(members) => has_blobs(members),
        kind => *kind == DataType::LargeBinary,
    })
}

#[async_trait]
impl TableProvider for SpooledTable {
    fn schema(&self) -> SchemaRef {
        self.0.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        _: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let columns = projection.cloned().unwrap_or_else(|| (0..self.0.schema.fields().len()).collect());
        SpoolExec::plan(self.0.clone(), self.0.chunks_of(selection_of(filters).ranks.as_ref()), columns, 1)
    }
}

#[derive(Debug)]
struct SpoolExec {
    spool: Arc<Spool>,
    chunks: Vec<usize>,
    columns: Vec<usize>,
    properties: Arc<PlanProperties>,
}

impl SpoolExec {
    fn plan(
        spool: Arc<Spool>,
        chunks: Vec<usize>,
        columns: Vec<usize>,
        partitions: usize,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let properties = PlanProperties::new(
            EquivalenceProperties::new(Arc::new(spool.schema.project(&columns)?)),
            Partitioning::UnknownPartitioning(partitions),
            EmissionType::Incremental,
            Boundedness::Bounded,
        );
        Ok(Arc::new(SpoolExec { spool, chunks, columns, properties: Arc::new(properties) }))
    }
}

impl DisplayAs for SpoolExec {
    fn fmt_as(&self, _: DisplayFormatType, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "SpoolExec: rows={}", self.spool.rows())
    }
}

impl ExecutionPlan for SpoolExec {
    fn name(&self) -> &str {
        "SpoolExec"
    }

    fn properties(&self) -> &Arc<PlanProperties> {
        &self.properties
    }

    fn children(&self) -> Vec<&Arc<dyn ExecutionPlan>> {
        Vec::new()
    }

    fn apply_expressions(
        &self,
        _: &mut dyn FnMut(&Arc<dyn PhysicalExpr>) -> Result<TreeNodeRecursion>,
    ) -> Result<TreeNodeRecursion> {
        Ok(TreeNodeRecursion::Continue)
    }

    fn with_new_children(self: Arc<Self>, _: Vec<Arc<dyn ExecutionPlan>>) -> Result<Arc<dyn ExecutionPlan>> {
        Ok(self)
    }

    fn repartitioned(&self, partitions: usize, _: &ConfigOptions) -> Result<Option<Arc<dyn ExecutionPlan>>> {
        Self::plan(self.spool.clone(), self.chunks.clone(), self.columns.clone(), partitions).map(Some)
    }

    /// They choose the side of a join that is held in memory.
    fn statistics_from_inputs(&self, _: &[Arc<Statistics>], args: &StatisticsArgs) -> Result<Arc<Statistics>> {
        let parts = args.partition().map_or(1, |_| self.properties.partitioning.partition_count());
        let rows = self.chunks.iter().map(|&chunk| self.spool.chunks[chunk].rows()).sum::<usize>() / parts;
        let row_bytes =
            self.spool.bytes * self.columns.len() / (self.spool.schema.fields().len() * self.spool.rows()).max(1);
        Ok(Arc::new(Statistics {
            num_rows: Precision::Inexact(rows),
            total_byte_size: Precision::Inexact(rows * row_bytes),
            ..Statistics::new_unknown(&self.schema())
        }))
    }

    fn execute(&self, partition: usize, _: Arc<TaskContext>) -> Result<SendableRecordBatchStream> {
        let chunks =
            self.chunks.clone().into_iter().skip(partition).step_by(self.properties.partitioning.partition_count());
        Ok(make_cooperative(self.spool.clone().stream_of(chunks, (self.schema(), self.columns.clone()))))
    }
}
