//! The one operator that reads every table: a list of parts in, projected batches out.

mod exec;
mod provider;
mod prune;
mod reader;

use std::sync::Arc;

use ascq_base::{Diagnostics, Progress};
use ascq_read::store::Input;
pub use exec::{ScanExec, ScanSpec, share_out};
pub(crate) use provider::{PartsFn, is_lazy_table, lazy_table};
pub(crate) use prune::selection_of;
use tokio::sync::Semaphore;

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
    pub fn sharing_cores(&self, input: Input, diagnostics: Diagnostics) -> Self {
        ScanContext { input, diagnostics, progress: Progress::default(), cores: self.cores.clone() }
    }
}
