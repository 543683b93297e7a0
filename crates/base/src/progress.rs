use std::sync::atomic::{AtomicU64, Ordering};

/// How many parts scans have taken on, and finished.
#[derive(Debug, Default)]
pub struct Progress {
    planned: AtomicU64,
    done: AtomicU64,
}

impl Progress {
    #[doc(hidden)]
    pub fn add_planned(&self, parts: usize) {
        self.planned.fetch_add(parts as u64, Ordering::Relaxed);
    }

    #[doc(hidden)]
    pub fn add_done(&self, parts: usize) {
        self.done.fetch_add(parts as u64, Ordering::Relaxed);
    }

    pub fn planned(&self) -> u64 {
        self.planned.load(Ordering::Relaxed)
    }

    pub fn done(&self) -> u64 {
        self.done.load(Ordering::Relaxed)
    }
}
