//! Temporary files that must go even if the process ends without running destructors.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use crate::sync::lock;

type Chores = BTreeMap<u64, Box<dyn FnOnce() + Send>>;

static CHORES: Mutex<Chores> = Mutex::new(BTreeMap::new());

/// Work to do if the process ends while this value lives, since its destructors will not run then.
#[derive(Debug)]
pub struct AtExit(u64);

impl AtExit {
    pub fn new(chore: impl FnOnce() + Send + 'static) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        lock(&CHORES).insert(id, Box::new(chore));
        AtExit(id)
    }

    pub fn remove_file(path: &std::path::Path) -> Self {
        let path = path.to_owned();
        Self::new(move || drop(std::fs::remove_file(path)))
    }
}

impl Drop for AtExit {
    fn drop(&mut self) {
        let _chore = lock(&CHORES).remove(&self.0);
    }
}

/// For the application to call just before the process ends.
pub fn tidy_up() {
    let pending = std::mem::take(&mut *lock(&CHORES));
    pending.into_values().for_each(|chore| chore());
}
