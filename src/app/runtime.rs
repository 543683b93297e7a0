//! Where a command waits for its work.

use anyhow::Result;
use ascq_engine::memory;

use super::console::is_closed_pipe;
use super::memory_watch;
use crate::{Error, ErrorKind, Options};

/// Runs `work` under the memory watch, and does not wait for reads that it abandoned. Sessions compute on their own threads.
pub fn block_on<T>(options: &Options, work: impl Future<Output = Result<T>>) -> Result<T> {
    memory_watch::start(options);
    // Each of these threads holds one rank's tasks. The pool is the process's, so the library leaves it alone.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(memory::partitions(options)).build_global();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    let told = |error| {
        if is_closed_pipe(&error) {
            error
        } else {
            Error::of(&error, ErrorKind::BadQuery).in_language(options.lang).into()
        }
    };
    result.map_err(told)
}
