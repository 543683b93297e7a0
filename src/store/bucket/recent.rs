//! Small ranges kept in memory, since the queries of one report read the same small files.

use std::collections::{HashMap, VecDeque};
use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use tokio::sync::OnceCell;

use crate::store::FileRef;
use crate::sync::lock;

pub const LARGEST_BYTES: u64 = 1 << 20;
const TOTAL_BYTES: u64 = 64 << 20;

/// What an entry costs beside its content.
const ENTRY_BYTES: u64 = 512;

/// A `FileRef` names one version of an object, so no entry goes stale.
type Key = (FileRef, Range<u64>);

#[derive(Default)]
pub struct Recent(Mutex<Entries>);

#[derive(Default)]
struct Entries {
    cells: HashMap<Key, Arc<OnceCell<Bytes>>>,
    oldest_first: VecDeque<Key>,
    bytes: u64,
}

impl Recent {
    /// Where the range is kept, or is to be put by whoever first fetches it.
    pub fn cell(&self, file: &FileRef, range: &Range<u64>) -> Arc<OnceCell<Bytes>> {
        let cost = |range: &Range<u64>| range.end - range.start + ENTRY_BYTES;
        let (key, mut entries) = ((file.clone(), range.clone()), lock(&self.0));
        if let Some(cell) = entries.cells.get(&key) {
            return cell.clone();
        }
        entries.bytes += cost(range);
        while entries.bytes > TOTAL_BYTES
            && let Some(oldest) = entries.oldest_first.pop_front()
        {
            entries.bytes -= cost(&oldest.1);
            entries.cells.remove(&oldest);
        }
        entries.oldest_first.push_back(key.clone());
        entries.cells.entry(key).or_default().clone()
    }
}
