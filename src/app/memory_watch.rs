//! Watches what the process really holds, since windows and readers' buffers are in no pool.

use std::time::Duration;

use ascq_engine::memory::{self, CAPACITY, OVERHEAD, held_bytes};

use super::console;
use crate::{Language, Options};

const WATCH_INTERVAL: Duration = Duration::from_millis(10);

pub fn start(options: &Options) {
    let (limit, language) = (memory::limit(options), options.lang);
    // Without this thread, the pool still holds the limit for all that it counts.
    let _ = std::thread::Builder::new().name("memory".into()).spawn(move || watch(limit, language));
}

/// Stops the queries when the process passes its limit, and ends it if it still grows towards being killed.
fn watch(limit: usize, language: Language) {
    let stop_at = limit.saturating_add(OVERHEAD);
    let exit_at = stop_at.saturating_add(stop_at / 2).min(*CAPACITY / 16 * 15).max(stop_at);
    while let Some(mut held) = held_bytes() {
        if held > stop_at {
            release_free_pages();
            held = held_bytes().unwrap_or(held);
        }
        if held > exit_at {
            console::abandon(&language.write(&memory::uncounted(limit)));
        } else if held > stop_at {
            memory::stop_queries(limit);
        }
        std::thread::sleep(WATCH_INTERVAL);
    }
}

fn release_free_pages() {
    use mimalloc as _;
    unsafe extern "C" {
        safe fn mi_collect(force: bool);
    }
    mi_collect(true);
}
