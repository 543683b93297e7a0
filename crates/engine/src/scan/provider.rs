//! A table that looks for its files only when a plan scans it.

use std::fmt;
use std::sync::Arc;

use ascq_base::Diagnostics;
use ascq_base::selection::Selection;
use ascq_read::table::{Part, readable_parts};
use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::view::ViewTable;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{Result, TableReference};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, TableProviderFilterPushDown, TableSource, TableType};
use datafusion::physical_plan::ExecutionPlan;

use super::prune::{filter_for, selection_of};
use super::{ScanContext, ScanExec, ScanSpec};
use crate::error::of_input;

/// Gives a table's parts. It may block.
pub type PartsFn = Arc<dyn Fn(&Selection) -> anyhow::Result<Vec<Part>> + Send + Sync>;

/// The table `name`, narrowed to `selection` in those of `rank` and `step` that it has.
pub fn lazy_table(
    name: &str,
    schema: SchemaRef,
    parts: PartsFn,
    selection: &Selection,
    diagnostics: &Diagnostics,
) -> Result<Arc<dyn TableProvider>> {
    let narrowing = [("rank", &selection.ranks), ("step", &selection.steps)]
        .into_iter()
        .filter(|(column, _)| schema.index_of(column).is_ok())
        .filter_map(|(column, ids)| Some(filter_for(column, ids.as_ref()?)))
        .reduce(Expr::and);
    let table = Arc::new(LazyTable { name: name.to_owned(), schema, parts, diagnostics: diagnostics.clone() });
    let Some(filter) = narrowing else { return Ok(table) };
    let scan = LogicalPlanBuilder::scan(TableReference::bare(name), provider_as_source(table), None)?;
    Ok(Arc::new(ViewTable::new(scan.filter(filter)?.build()?, None)))
}

/// Whether scanning `source` reads input files.
pub fn is_lazy_table(source: &Arc<dyn TableSource>) -> bool {
    source_as_provider(source).is_ok_and(|table| table.is::<LazyTable>())
}

struct LazyTable {
    name: String,
    schema: SchemaRef,
    parts: PartsFn,
    diagnostics: Diagnostics,
}

impl fmt::Debug for LazyTable {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

#[async_trait]
impl TableProvider for LazyTable {
    fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    fn table_type(&self) -> TableType {
        TableType::Base
    }

    fn supports_filters_pushdown(&self, filters: &[&Expr]) -> Result<Vec<TableProviderFilterPushDown>> {
        Ok(vec![TableProviderFilterPushDown::Inexact; filters.len()])
    }

    async fn scan(
        &self,
        state: &dyn Session,
        projection: Option<&Vec<usize>>,
        filters: &[Expr],
        _limit: Option<usize>,
    ) -> Result<Arc<dyn ExecutionPlan>> {
        let selection = selection_of(filters);
        let (find, wanted) = (self.parts.clone(), selection.clone());
        let found = tokio::task::spawn_blocking(move || find(&wanted)).await.map_err(anyhow::Error::from).flatten();
        let parts = readable_parts(&self.name, found.map_err(|error| of_input(&error))?, &selection, &self.diagnostics);
        if let Some(context) = state.config().get_extension::<ScanContext>() {
            context.input.protect(parts.iter().flat_map(|part| &part.files));
        }
        let projection = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let partitions = state.config().target_partitions().min(parts.len());
        let spec = ScanSpec { table: self.name.clone(), schema: self.schema.clone(), projection, selection };
        Ok(Arc::new(ScanExec::new(spec, parts, partitions)?))
    }
}
