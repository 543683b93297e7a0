//! The one operator that reads every table: a list of parts in, projected batches out.

mod exec;
mod provider;
mod prune;
mod reader;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::Semaphore;

use crate::problem::Diagnostics;
use crate::store::Input;

pub use exec::{ScanExec, ScanSpec, share_out};
pub(crate) use provider::{PartsFn, is_lazy_table, lazy_table, readable_parts};

/// What scans need from the process they run in. It is an extension of the session's configuration, on workers too.
#[derive(Debug)]
pub struct ScanContext {
    pub input: Input,
    pub diagnostics: Diagnostics,
    pub progress: Progress,
    /// One permit for each core, so that scans that run together still keep to `--threads`.
    cores: Arc<Semaphore>,
}

impl ScanContext {
    pub fn new(input: Input, diagnostics: Diagnostics, threads: usize) -> Self {
        ScanContext { input, diagnostics, progress: Progress::default(), cores: Arc::new(Semaphore::new(threads)) }
    }

    /// A context for another query in this process, with its own diagnostics and progress.
    pub fn sharing_cores(&self, input: Input) -> Self {
        ScanContext {
            input,
            diagnostics: Diagnostics::default(),
            progress: Progress::default(),
            cores: self.cores.clone(),
        }
    }
}

/// How many parts scans have taken on, and finished.
#[derive(Debug, Default)]
pub struct Progress {
    planned: AtomicU64,
    done: AtomicU64,
}

impl Progress {
    pub(crate) fn add_planned(&self, parts: usize) {
        self.planned.fetch_add(parts as u64, Ordering::Relaxed);
    }

    pub(crate) fn add_done(&self, parts: usize) {
        self.done.fetch_add(parts as u64, Ordering::Relaxed);
    }

    pub fn planned(&self) -> u64 {
        self.planned.load(Ordering::Relaxed)
    }

    pub fn done(&self) -> u64 {
        self.done.load(Ordering::Relaxed)
    }
}
