//! `--memory-limit`. Operators and kept results share a pool.

mod alarm;
mod batches;
mod capacity;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use alarm::{stop_queries, uncounted, watched};
use anyhow::Result;
use ascq_base::cleanup::AtExit;
use ascq_base::{Error, Message, say, size};
pub use batches::{collect, compacted, used_bytes};
pub use capacity::{CAPACITY, held_bytes};
use datafusion::common::DataFusionError;
use datafusion::execution::disk_manager::DiskManagerBuilder;
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool, MemoryReservation};
use datafusion::execution::runtime_env::{RuntimeEnv, RuntimeEnvBuilder};
use datafusion::prelude::SessionConfig;

use crate::error::as_text;
use crate::options::Options;

const MIB: usize = 1 << 20;
/// What the program may hold beside the limit: plans, stacks, read buffers and the allocator's spare pages.
pub const OVERHEAD: usize = 256 * MIB;
/// Spill files that all of one sort's merges keep open together.
const OPEN_SPILL_FILES: usize = 64;

/// The limit that `options` ask for, or else three quarters of what the machine or the cgroup allows.
pub fn limit(options: &Options) -> usize {
    options
        .memory_limit
        .map_or_else(|| (CAPACITY.saturating_sub(OVERHEAD) / 4 * 3).max(32 * MIB), |bytes| bytes as usize)
}

/// One for each thread, as far as the limit goes: each partition of a sort needs room to merge what it has spilled.
pub fn partitions(options: &Options) -> usize {
    const BYTES_PER_PARTITION: usize = 256 * MIB;
    options.thread_count().min((limit(options) / BYTES_PER_PARTITION).max(2))
}

/// A pool of `limit` bytes that spills to the temporary folder, for a session or a worker with `threads` partitions.
pub fn runtime(limit: usize, threads: usize) -> Result<Arc<RuntimeEnv>> {
    let disks = DiskManagerBuilder::default()
        .with_max_temp_directory_size(u64::MAX)
        .with_max_spill_merge_fan_in((OPEN_SPILL_FILES / threads).clamp(2, 8));
    let mut runtime = RuntimeEnvBuilder::new().with_disk_manager_builder(disks).build()?;
    let disks = Arc::downgrade(&runtime.disk_manager);
    let remove_spills = AtExit::new(move || {
        let folders = disks.upgrade().map(|disks| disks.temp_dir_paths());
        folders.into_iter().flatten().for_each(|folder| drop(std::fs::remove_dir_all(folder)));
    });
    runtime.memory_pool = Arc::new(Pool {
        limit,
        threads,
        used: AtomicUsize::new(0),
        pinned: AtomicUsize::new(0),
        _remove_spills: remove_spills,
    });
    Ok(Arc::new(runtime))
}

/// Under a small limit batches are smaller, since a merge holds some of every run.
pub fn configure(config: SessionConfig, limit: usize) -> SessionConfig {
    let rows = (limit / config.target_partitions() / (32 << 10)).clamp(1024, config.batch_size());
    // The pool never refuses a merge, so nothing need be set aside for one.
    config.with_batch_size(rows).with_sort_spill_reservation_bytes(0)
}

fn over_limit(what: Message, limit: usize) -> Error {
    Error::limit(say!("limit.memory", what, limit = size::format(limit as u64)))
}

#[derive(Debug)]
struct Pool {
    limit: usize,
    threads: usize,
    used: AtomicUsize,
    /// The part of `used` that cannot go to disk.
    pinned: AtomicUsize,
    _remove_spills: AtExit,
}

#[derive(PartialEq)]
enum Kind {
    Spills,
    /// Holds a few batches of each sorted run. Refusing it would fail the very sort that is making room.
    Merges,
    Pinned,
}

impl Kind {
    fn of(reservation: &MemoryReservation) -> Self {
        match reservation.consumer() {
            consumer if consumer.can_spill() => Kind::Spills,
            consumer if consumer.name().contains("Merge") => Kind::Merges,
            _ => Kind::Pinned,
        }
    }
}

impl fmt::Display for Pool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a pool of {}", size::format(self.limit as u64))
    }
}

impl MemoryPool for Pool {
    fn name(&self) -> &str {
        "ascq"
    }

    fn grow(&self, reservation: &MemoryReservation, additional: usize) {
        self.used.fetch_add(additional, Ordering::Relaxed);
        if Kind::of(reservation) == Kind::Pinned {
            self.pinned.fetch_add(additional, Ordering::Relaxed);
        }
    }

    fn shrink(&self, reservation: &MemoryReservation, bytes: usize) {
        self.used.fetch_sub(bytes, Ordering::Relaxed);
        if Kind::of(reservation) == Kind::Pinned {
            self.pinned.fetch_sub(bytes, Ordering::Relaxed);
        }
    }

    /// A large holder that can spill must do so once half the pool is in use, which leaves room for the spilling itself.
    /// A small one always makes progress. An even split would instead make a report's hundreds of tiny operators
    /// spill while the pool stands empty.
    fn try_grow(&self, reservation: &MemoryReservation, additional: usize) -> datafusion::common::Result<()> {
        let with_it = |total: &AtomicUsize| total.load(Ordering::Relaxed).saturating_add(additional);
        let held = reservation.size();
        let is_small = held == 0 || held.saturating_add(additional) <= self.limit / 8 / self.threads;
        // Batches that share their texts each book all of them, so the books can show many times what is held.
        let has_room =
            || with_it(&self.used) <= self.limit / 2 || held_bytes().is_some_and(|held| held <= self.limit / 2);
        let fits = match Kind::of(reservation) {
            Kind::Spills => (is_small && additional <= self.limit) || has_room(),
            Kind::Merges => true,
            Kind::Pinned => with_it(&self.pinned) <= self.limit,
        };
        if !fits {
            let consumer = reservation.consumer().name();
            let advice = as_text(&over_limit(plain_name(consumer), self.limit));
            // On `ResourcesExhausted`, a nested-loop join runs its input a second time, which panics, or repeats unmatched rows.
            return Err(if consumer.contains("Join") {
                DataFusionError::Execution(advice)
            } else {
                DataFusionError::ResourcesExhausted(advice)
            });
        }
        self.grow(reservation, additional);
        Ok(())
    }

    fn reserved(&self) -> usize {
        self.used.load(Ordering::Relaxed)
    }

    fn memory_limit(&self) -> MemoryLimit {
        MemoryLimit::Finite(self.limit)
    }
}

/// The consumer that stands for the rows which a run keeps.
pub const RESULTS: &str = "Results";

fn plain_name(consumer: &str) -> Message {
    let kinds = [
        (RESULTS, "memory.result"),
        ("Join", "memory.join"),
        ("Aggregate", "memory.aggregation"),
        ("Sort", "memory.sort"),
        ("TopK", "memory.top"),
    ];
    Message::new(kinds.iter().find(|(word, _)| consumer.contains(word)).map_or("memory.query", |(_, key)| key), &[])
}
