//! What all runs of a session share.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Result, bail};
use ascq_base::sync::lock;
use ascq_base::{Diagnostics, Error, ErrorKind, say};
use ascq_read::registry;
use ascq_read::source::Discovery;
use ascq_read::store::Input;

use super::executor::Executor;
use super::scope::Scope;
use crate::library::Library;
use crate::memory;
use crate::options::Options;
use crate::scan::ScanContext;

pub(super) struct Engine {
    pub options: Arc<Options>,
    pub library: Library,
    pub executor: Executor,
    pub diagnostics: Diagnostics,
    pub scans: Arc<ScanContext>,
    scopes: Mutex<HashMap<String, Arc<Scope>>>,
}

impl Engine {
    pub fn new(options: Options) -> Result<Self> {
        let diagnostics = Diagnostics::new(options.lang);
        let input = Input::new(&options.store, options.thread_count(), memory::limit(&options), registry::skips);
        let scans = Arc::new(ScanContext::new(input, diagnostics.clone(), options.thread_count()));
        Ok(Engine {
            library: Library::load(&options.query_dirs)?.in_language(options.lang),
            executor: Executor::new(&options, scans.clone())?,
            options: Arc::new(options),
            diagnostics,
            scans,
            scopes: Mutex::default(),
        })
    }

    pub fn discovery(&self, location: &str) -> Discovery {
        Discovery::new(
            location.to_owned(),
            self.options.selection(),
            self.scans.input.clone(),
            self.diagnostics.clone(),
        )
    }

    pub fn scope_at(&self, location: &str) -> Arc<Scope> {
        let open = || Scope::new(Some(self.discovery(location)), self.options.clone());
        lock(&self.scopes).entry(location.to_owned()).or_insert_with(open).clone()
    }

    /// The run that `data` is compared with. A session without data is compared with itself.
    pub fn baseline(&self, data: &Arc<Scope>) -> Result<Arc<Scope>> {
        match &self.options.baseline {
            Some(location) => Ok(self.scope_at(location)),
            None if data.location().is_empty() => Ok(data.clone()),
            None => bail!(say!("query.needs_baseline")),
        }
    }

    /// The error as callers get it. Its cause may be gone by their next call, so nothing of it is kept.
    pub fn failed(&self, error: &anyhow::Error) -> Error {
        lock(&self.scopes).values().for_each(|scope| scope.look_again());
        Error::of(error, ErrorKind::BadQuery).in_language(self.options.lang)
    }

    /// With `ASCQ_TRACE` set, each named query reports its rows and times, and the process's memory. It does not count waiting for the queries that it uses.
    pub fn record_time(&self, query: &str, rows: usize, planning: Duration, running: Duration) {
        if std::env::var_os("ASCQ_TRACE").is_some() {
            let [planning, running] = [planning, running].map(|time| time.as_secs_f64() * 1e3);
            let held = memory::held_bytes().unwrap_or_default() >> 20;
            self.diagnostics.note(format!(
                "{query}: {rows} rows, planned in {planning:.1} ms, run in {running:.1} ms, then {held} MiB held"
            ));
        }
    }
}
