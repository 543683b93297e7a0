//! The tables of one location.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use ascq_base::selection::Selection;
use ascq_base::sync::lock;
use ascq_base::{Error, ErrorKind, say, suggest};
use ascq_read::pack::Location;
use ascq_read::registry::{self, Domain, PairFn};
use ascq_read::source::{Discovery, Source};
use ascq_read::table::{RAW_PREFIX, Table};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;
use datafusion::datasource::MemTable;
use datafusion::datasource::empty::EmptyTable;
use once_cell::sync::OnceCell;

use super::partial::Scanned;
use crate::answer::RowSet;
use crate::options::Options;
use crate::repairs::with_plain_nans;
use crate::scan::{PartsFn, lazy_table};

/// Which of a table's rows a schema before its name asks for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum View {
    Usual,
    /// Whatever `--steps` says.
    AllSteps,
    /// Not those that only a timeline has, unless `--timeline` is given or a rank has nothing else.
    Summaries,
}

impl View {
    pub fn of(schema: &str) -> View {
        match schema {
            "all_steps" => View::AllSteps,
            "summaries" => View::Summaries,
            _ => View::Usual,
        }
    }
}

pub(super) struct Scope {
    name: String,
    /// `None` in a session without data, whose tables are empty until they are defined.
    location: Option<Mutex<Arc<Location>>>,
    options: Arc<Options>,
    sources: [OnceCell<Arc<dyn Source>>; Domain::ALL.len()],
    /// By their names in lower case.
    defined: Mutex<HashMap<String, Arc<dyn TableProvider>>>,
}

impl Scope {
    pub fn new(discovery: Option<Discovery>, options: Arc<Options>) -> Arc<Self> {
        let name = discovery.as_ref().map(|discovery| discovery.location.clone()).unwrap_or_default();
        let location = discovery.map(|discovery| Mutex::new(Arc::new(Location::new(discovery))));
        Arc::new(Scope { name, location, options, sources: Default::default(), defined: Mutex::default() })
    }

    pub fn location(&self) -> &str {
        &self.name
    }

    fn searched(&self) -> Option<Arc<Location>> {
        self.location.as_ref().map(|location| lock(location).clone())
    }

    /// Forgets the listing, so that input which was not found is looked for again. What was found stays.
    pub fn look_again(&self) {
        if let Some(mut location) = self.location.as_ref().map(lock) {
            *location = Arc::new(Location::new(location.discovery.at(self.name.clone())));
        }
    }

    /// In place of a declared table, columns left out are NULL.
    pub fn define(&self, name: &str, rows: RowSet) -> Result<()> {
        let name = name.to_lowercase();
        let mut rows = match registry::table(&name) {
            Some((_, table)) => rows.conformed(table.schema()).with_context(|| format!("cannot replace {name}"))?,
            None => rows,
        };
        for batch in rows.batches.iter_mut().filter(|batch| batch.num_columns() > 0) {
            *batch = RecordBatch::try_new(batch.schema(), batch.columns().iter().map(with_plain_nans).collect())?;
        }
        lock(&self.defined).insert(name, Arc::new(MemTable::try_new(rows.schema, vec![rows.batches])?));
        Ok(())
    }

    pub fn defined(&self, name: &str) -> Option<Arc<dyn TableProvider>> {
        lock(&self.defined).get(&name.to_lowercase()).cloned()
    }

    pub fn all_defined(&self) -> Vec<(String, SchemaRef)> {
        let defined = lock(&self.defined);
        defined.iter().map(|(name, table)| (name.clone(), table.schema())).collect()
    }

    /// Blocks while the location is searched.
    pub fn source(&self, domain: Domain) -> Result<Arc<dyn Source>> {
        let location = self.searched().ok_or_else(|| Error::absent(say!("query.no_data")))?;
        let found = self.sources[domain as usize].get_or_try_init(|| location.source(self.options.kind(domain)));
        Ok(found.map_err(|error| Error::of(&error, ErrorKind::BadInput))?.clone())
    }

    pub fn table(
        self: &Arc<Self>,
        domain: Domain,
        table: &'static Table,
        view: View,
        scanned: &Scanned,
    ) -> Result<Arc<dyn TableProvider>> {
        let Some(location) = self.searched() else { return Ok(Arc::new(EmptyTable::new(table.schema()))) };
        let (scope, Discovery { selection, diagnostics, .. }) = (self.clone(), &location.discovery);
        let scanned = scanned.clone();
        let parts: PartsFn = Arc::new(move |selection| {
            scanned.add(table.name, selection);
            let source = scope.source(domain)?;
            if view == View::Summaries && !scope.options.timeline {
                source.parts_in_summaries(table, selection)
            } else {
                source.parts(table, selection)
            }
        });
        let selection = &match (table.whole_job, view) {
            (true, _) => Selection::default(),
            (_, View::AllSteps) => Selection { steps: None, ..selection.clone() },
            _ => selection.clone(),
        };
        Ok(lazy_table(table.name, table.schema(), parts, selection, diagnostics)?)
    }

    /// A table whose parts `pair` makes from `pairs`, with files of this location and of `baseline`.
    pub fn paired_table(
        self: &Arc<Self>,
        (domain, table): (Domain, &'static Table),
        (pair, pairs): (PairFn, RowSet),
        baseline: Arc<Scope>,
        scanned: &Scanned,
    ) -> Result<Arc<dyn TableProvider>> {
        let Some(location) = self.searched().filter(|_| !pairs.is_empty()) else {
            return Ok(Arc::new(EmptyTable::new(table.schema())));
        };
        let (scope, scanned, diagnostics) = (self.clone(), scanned.clone(), location.discovery.diagnostics.clone());
        let parts: PartsFn = Arc::new(move |selection| {
            scanned.add(table.name, selection);
            pair(&pairs.batches, [&*scope.source(domain)?, &*baseline.source(domain)?], &location.discovery)
        });
        Ok(lazy_table(table.name, table.schema(), parts, &Selection::default(), &diagnostics)?)
    }

    /// Whether it is a pack of only some steps.
    pub async fn lacks_steps(&self) -> bool {
        let Some(location) = self.searched() else { return false };
        tokio::task::spawn_blocking(move || location.lacks_steps()).await.unwrap_or(false)
    }

    pub fn raw_source(&self) -> Result<Arc<dyn Source>> {
        self.source(registry::raw_domain().context("no kind of input has raw tables")?)
    }

    /// Blocks, since the columns come from the files.
    pub fn raw_table(&self, name: &str, scanned: &Scanned) -> Result<Arc<dyn TableProvider>> {
        let (source, selection) = (self.raw_source()?, self.options.selection());
        let (Some(location), Some((schema, parts))) = (self.searched(), source.raw(name, &selection)?) else {
            let known = source.raw_names()?.into_iter().map(|name| format!("{RAW_PREFIX}{name}"));
            return Err(suggest::unknown("table", &format!("{RAW_PREFIX}{name}"), known));
        };
        scanned.add(&format!("{RAW_PREFIX}{name}"), &selection);
        let parts: PartsFn = Arc::new(move |_| Ok(parts.clone()));
        Ok(lazy_table(&format!("{RAW_PREFIX}{name}"), schema, parts, &selection, &location.discovery.diagnostics)?)
    }
}
