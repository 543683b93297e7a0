//! The threads that plan and compute. They are the engine's own, so callers need no runtime, and no deep stacks.

use anyhow::Result;
use ascq_base::sync::STACK_BYTES;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio_util::task::AbortOnDropHandle;

pub struct Threads {
    handle: Handle,
    runtime: Option<Runtime>,
}

impl Threads {
    pub fn new(count: usize) -> Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(count)
            .thread_name("ascq")
            .thread_stack_size(STACK_BYTES)
            .enable_all()
            .build()?;
        Ok(Threads { handle: runtime.handle().clone(), runtime: Some(runtime) })
    }

    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// Dropping the future stops the work. A planner's future is large, so it is made there too, and never on the caller's stack.
    pub async fn run<T: Send + 'static, F>(&self, work: impl FnOnce() -> F + Send + 'static) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        AbortOnDropHandle::new(self.handle.spawn(async move { Box::pin(work()).await })).await?
    }
}

impl Drop for Threads {
    /// It may be dropped inside another runtime, where it must not wait.
    fn drop(&mut self) {
        if let Some(runtime) = self.runtime.take() {
            runtime.shutdown_background();
        }
    }
}
