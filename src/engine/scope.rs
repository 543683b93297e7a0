//! The tables of one location.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Result, anyhow};
use datafusion::arrow::datatypes::SchemaRef;
use datafusion::catalog::TableProvider;

use crate::problem::NotFound;
use crate::scan::{PartsFn, lazy_table};
use crate::selection::Selection;
use crate::source::{Discovery, Source};
use crate::suggest;
use crate::sync::lock;
use crate::table::{Domain, RAW_PREFIX, Table};

/// A source, or why there is none: the message, and whether the location simply holds no such input.
type Found = Result<Arc<dyn Source>, (String, bool)>;

pub(super) struct Scope {
    /// `None` in a session without data, whose tables are empty until they are defined.
    discovery: Option<Discovery>,
    selection: Selection,
    sources: [OnceLock<Found>; Domain::ALL.len()],
    defined: Mutex<HashMap<String, Arc<dyn TableProvider>>>,
}

impl Scope {
    pub fn new(discovery: Option<Discovery>, selection: Selection) -> Arc<Self> {
        Arc::new(Scope { discovery, selection, sources: Default::default(), defined: Mutex::default() })
    }

    pub fn location(&self) -> &str {
        self.discovery.as_ref().map_or("", |discovery| &discovery.location)
    }

    pub fn define(&self, name: String, table: Arc<dyn TableProvider>) {
        lock(&self.defined).insert(name, table);
    }

    pub fn defined(&self, name: &str) -> Option<Arc<dyn TableProvider>> {
        lock(&self.defined).get(name).cloned()
    }

    pub fn all_defined(&self) -> Vec<(String, SchemaRef)> {
        let defined = lock(&self.defined);
        defined.iter().map(|(name, table)| (name.clone(), table.schema())).collect()
    }

    /// Blocks the first time, while the location is searched.
    pub fn source(&self, domain: Domain) -> Result<Arc<dyn Source>> {
        let Some(discovery) = &self.discovery else { return Err(NotFound("this session has no data".into()).into()) };
        let found = self.sources[domain as usize]
            .get_or_init(|| discovery.source(domain).map_err(|error| (format!("{error:#}"), error.is::<NotFound>())));
        found.clone().map_err(|(message, absent)| if absent { NotFound(message).into() } else { anyhow!(message) })
    }

    pub fn table(self: &Arc<Self>, table: &'static Table) -> Result<Arc<dyn TableProvider>> {
        let Some(discovery) = &self.discovery else {
            return Ok(Arc::new(datafusion::datasource::empty::EmptyTable::new(table.schema())));
        };
        let scope = self.clone();
        let parts: PartsFn = Arc::new(move |selection| scope.source(table.domain)?.parts(table, selection));
        let selection = if table.whole_job { &Selection::default() } else { &self.selection };
        Ok(lazy_table(table.name, table.schema(), parts, selection, &discovery.diagnostics)?)
    }

    /// Blocks, since the columns come from the files.
    pub fn raw_table(&self, name: &str) -> Result<Arc<dyn TableProvider>> {
        let source = self.source(Domain::Profile)?;
        let (Some(discovery), Some((schema, parts))) = (&self.discovery, source.raw(name, &self.selection)?) else {
            let known = source.raw_names()?.into_iter().map(|name| format!("{RAW_PREFIX}{name}"));
            return Err(suggest::unknown("table", &format!("{RAW_PREFIX}{name}"), known));
        };
        let parts: PartsFn = Arc::new(move |_| Ok(parts.clone()));
        Ok(lazy_table(&format!("{RAW_PREFIX}{name}"), schema, parts, &self.selection, &discovery.diagnostics)?)
    }
}
