//! A table that looks for its files only when a plan scans it.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use async_trait::async_trait;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::view::ViewTable;
use datafusion::catalog::{Session, TableProvider};
use datafusion::common::{DataFusionError, Result, TableReference};
use datafusion::datasource::{provider_as_source, source_as_provider};
use datafusion::logical_expr::{Expr, LogicalPlanBuilder, TableProviderFilterPushDown, TableSource, TableType};
use datafusion::physical_plan::ExecutionPlan;

use super::prune::{filter_for, selection_of};
use super::{ScanContext, ScanExec, ScanSpec};
use crate::problem::Diagnostics;
use crate::selection::Selection;
use crate::source::Part;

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

/// The selected parts, each damaged one replaced by its first sound fallback.
pub fn readable_parts(table: &str, parts: Vec<Part>, selection: &Selection, diagnostics: &Diagnostics) -> Vec<Part> {
    let is_selected = |part: &Part| {
        part.rank.is_none_or(|rank| selection.has_rank(rank)) && part.step.is_none_or(|step| selection.has_step(step))
    };
    let is_sound = |part: &Part| !diagnostics.is_damaged(table, &part.place());
    // The pieces of one large file share a fallback, which must be read once.
    let mut fallbacks = HashSet::new();
    let sound = |part: Part| {
        if is_sound(&part) {
            return Some(part);
        }
        let fallback = std::iter::successors(part.fallback.as_deref(), |part| part.fallback.as_deref())
            .find(|part| is_sound(part))?;
        fallbacks.insert((fallback.rank, fallback.place(), fallback.options.to_string())).then(|| fallback.clone())
    };
    parts.into_iter().filter(is_selected).filter_map(sound).collect()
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
        let parts = readable_parts(
            &self.name,
            found.map_err(|error| DataFusionError::External(error.into()))?,
            &selection,
            &self.diagnostics,
        );
        if let Some(context) = state.config().get_extension::<ScanContext>() {
            context.input.protect(parts.iter().flat_map(|part| &part.files));
        }
        let projection = projection.cloned().unwrap_or_else(|| (0..self.schema.fields().len()).collect());
        let partitions = state.config().target_partitions().min(parts.len());
        let spec = ScanSpec { table: self.name.clone(), schema: self.schema.clone(), projection, selection };
        Ok(Arc::new(ScanExec::new(spec, parts, partitions)?))
    }
}
