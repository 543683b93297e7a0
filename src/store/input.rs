//! Blocking access to input files, for discovery and readers.

use std::io::Read;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use object_store::local::LocalFileSystem;
use object_store::{GetResultPayload, ObjectStore, ObjectStoreExt};
use tokio::runtime::Handle;

use super::{FileRef, Listing, StoreOptions, listing};
use crate::problem::Diagnostics;

/// Call its methods on blocking threads only.
#[derive(Debug, Clone)]
pub struct Input {
    local: Arc<dyn ObjectStore>,
    runtime: Handle,
    threads: usize,
}

/// A file on this machine, there for as long as this value lives.
pub struct LocalFile(PathBuf);

impl LocalFile {
    pub fn path(&self) -> &Path {
        &self.0
    }
}

impl Input {
    /// Must be called inside a Tokio runtime.
    pub fn new(_options: &StoreOptions, threads: usize) -> Result<Self> {
        let runtime = Handle::try_current().context("ascq needs a Tokio runtime")?;
        Ok(Input { local: Arc::new(LocalFileSystem::new()), runtime, threads })
    }

    pub fn list(&self, location: &str, diagnostics: &Diagnostics) -> Result<Listing> {
        listing::local(location, diagnostics)
    }

    /// The one file at a location that the user typed.
    pub fn locate(&self, location: &str) -> Result<FileRef> {
        listing::local_file(location)
    }

    /// The whole file as a stream.
    pub fn open(&self, file: &FileRef) -> Result<Box<dyn Read + Send>> {
        match self.runtime.block_on(self.local.get(&key(file)?))?.payload {
            GetResultPayload::File(handle, _) => Ok(Box::new(handle)),
            GetResultPayload::Stream(_) => bail!("{file} is not a local file"),
        }
    }

    pub fn bytes(&self, file: &FileRef) -> Result<Bytes> {
        let mut content = Vec::with_capacity(file.size as usize + 1);
        self.open(file)?.read_to_end(&mut content)?;
        Ok(content.into())
    }

    /// The bytes of `range` that lie inside the file.
    pub fn range(&self, file: &FileRef, range: Range<u64>) -> Result<Bytes> {
        let range = range.start..range.end.min(file.size);
        if range.is_empty() {
            return Ok(Bytes::new());
        }
        Ok(self.runtime.block_on(self.local.get_range(&key(file)?, range))?)
    }

    /// For SQLite, which needs a path. The file must not be written to.
    pub fn local_file(&self, file: &FileRef) -> Result<LocalFile> {
        Ok(LocalFile(PathBuf::from(&file.path)))
    }

    /// How many files like this one each core should read at once.
    pub fn reads_per_core(&self, _file: &FileRef) -> usize {
        1
    }

    /// `work` on every item, many at a time; results are in the items' order.
    pub fn each<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let take_turns = || {
            let indexes = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
            indexes.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
        };
        let mut done: Vec<_> = std::thread::scope(|scope| {
            let threads: Vec<_> = (0..self.threads.min(items.len())).map(|_| scope.spawn(take_turns)).collect();
            let join = |thread: std::thread::ScopedJoinHandle<_>| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            };
            threads.into_iter().flat_map(join).collect()
        });
        done.sort_unstable_by_key(|(index, _): &(usize, R)| *index);
        done.into_iter().map(|(_, result)| result).collect()
    }
}

fn key(file: &FileRef) -> Result<object_store::path::Path> {
    Ok(object_store::path::Path::parse(&file.path)?)
}
