//! Bytes that are put aside until they are needed again: the first few in memory, the rest in a temporary file without a name.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;

/// A small job never touches the disk.
const HELD_BYTES: u64 = 4 << 20;

#[derive(Debug)]
pub struct Shelf {
    held_bytes: u64,
    taken: AtomicU64,
    file: OnceLock<Option<Arc<File>>>,
}

/// The file goes with the last of these.
#[derive(Debug, Clone)]
pub enum Shelved {
    Held(Bytes),
    Filed { file: Arc<File>, offset: u64, length: usize },
}

impl Default for Shelf {
    fn default() -> Self {
        Shelf::holding(HELD_BYTES)
    }
}

impl Shelf {
    pub fn holding(held_bytes: u64) -> Self {
        Shelf { held_bytes, taken: AtomicU64::new(0), file: OnceLock::new() }
    }

    /// What the disk refuses stays in memory, where the memory limit applies to it.
    pub fn put(&self, bytes: &[u8]) -> Shelved {
        let length = bytes.len();
        let offset = self.taken.fetch_add(length as u64, Ordering::Relaxed);
        let filed = || {
            let file = self.file.get_or_init(|| tempfile::tempfile().ok().map(Arc::new)).clone()?;
            file.write_all_at(bytes, offset).ok().map(|()| Shelved::Filed { file, offset, length })
        };
        let is_beyond = offset + length as u64 > self.held_bytes;
        is_beyond.then(filed).flatten().unwrap_or_else(|| Shelved::Held(Bytes::copy_from_slice(bytes)))
    }
}

impl Shelved {
    pub fn read(&self) -> io::Result<Bytes> {
        match self {
            Shelved::Held(bytes) => Ok(bytes.clone()),
            Shelved::Filed { file, offset, length } => {
                let mut bytes = vec![0; *length];
                file.read_exact_at(&mut bytes, *offset)?;
                Ok(bytes.into())
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_beyond_the_allowance_comes_back_from_the_file() {
        let shelf = Shelf::holding(5);
        let shelved = ["held", "filed", "", "and this"].map(|text| shelf.put(text.as_bytes()));
        drop(shelf);
        assert_eq!(shelved.each_ref().map(|one| matches!(one, Shelved::Held(_))), [true, false, false, false]);
        assert_eq!(shelved.map(|one| one.read().unwrap()), ["held", "filed", "", "and this"]);
    }
}
