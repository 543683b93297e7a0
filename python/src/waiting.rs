//! Waiting for the engine, without the GIL and with an ear for Ctrl-C.

use std::pin::pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use pyo3::prelude::*;

use crate::errors::Forked;

const BETWEEN_SIGNAL_CHECKS: Duration = Duration::from_millis(50);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// An exception from a signal's handler drops `work`, which cancels it.
pub fn wait<T: Send>(py: Python<'_>, work: impl Future<Output = T> + Send) -> PyResult<T> {
    refuse_fork()?;
    let (mut work, waker) = (pin!(work), Waker::from(Arc::new(Unpark(thread::current()))));
    loop {
        if let Poll::Ready(result) = py.detach(|| work.as_mut().poll(&mut Context::from_waker(&waker))) {
            return Ok(result);
        }
        py.detach(|| thread::park_timeout(BETWEEN_SIGNAL_CHECKS));
        py.check_signals()?;
    }
}

/// The first process to ask starts the engine's threads. A child that it forks has none of them.
pub fn owns_the_threads() -> bool {
    static OWNER: OnceLock<u32> = OnceLock::new();
    *OWNER.get_or_init(std::process::id) == std::process::id()
}

pub fn refuse_fork() -> PyResult<()> {
    if owns_the_threads() {
        return Ok(());
    }
    Err(Forked::new_err(
        "this process was forked after its parent used ascq, and lacks the engine's threads; \
        fork before the first ascq.open, or start it with multiprocessing's \"spawn\"",
    ))
}
