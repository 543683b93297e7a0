//! Connections have threads of their own, so that a busy query cannot stall them.

use std::sync::LazyLock;

use anyhow::Result;
use ascq_base::Error;
use ascq_base::sync::STACK_BYTES;
use futures::FutureExt;
use tokio::runtime::{Builder, Runtime};
use tokio_util::task::AbortOnDropHandle;

use super::turn;

static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(|| {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).div_ceil(4).min(8);
    Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_name("network")
        // Plans are decoded on these threads.
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()
});

pub fn runtime() -> Result<&'static Runtime> {
    Ok(RUNTIME.as_ref().map_err(|error| Error::store(format!("cannot start a thread: {error}")))?)
}

/// Starts `work` on the network's threads. Dropping the task stops it.
pub fn start<T: Send + 'static>(work: impl Future<Output = T> + Send + 'static) -> Result<AbortOnDropHandle<T>> {
    Ok(AbortOnDropHandle::new(runtime()?.spawn(work)))
}

/// Blocks until `task` is done.
pub(super) fn finish<T: Send + 'static>(mut task: AbortOnDropHandle<Result<T>>) -> Result<T> {
    let joined = (&mut task).now_or_never().unwrap_or_else(|| turn::without_core(|| futures::executor::block_on(task)));
    joined.map_err(Error::store)?
}

/// Blocks until `work` is done.
pub(super) fn wait<T: Send + 'static>(work: impl Future<Output = Result<T>> + Send + 'static) -> Result<T> {
    finish(start(work)?)
}
