//! Sharing between threads.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use anyhow::{Result, anyhow};

/// For every thread that plans or runs SQL: deeply nested SQL recurses deeply.
pub const STACK_BYTES: usize = 16 << 20;

/// Locks `mutex`, also after a panic: what these guard is valid at every step.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A result that is worked out when first needed. An error is kept too, as its text.
#[derive(Debug)]
pub struct Memo<T>(OnceLock<Result<T, String>>);

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo(OnceLock::new())
    }
}

impl<T> Memo<T> {
    pub fn get(&self, compute: impl FnOnce() -> Result<T>) -> Result<&T> {
        let outcome = self.0.get_or_init(|| compute().map_err(|error| format!("{error:#}")));
        outcome.as_ref().map_err(|message| anyhow!("{message}"))
    }
}
