//! Reading one object, several ranges at a time.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::sync::Arc;

use anyhow::Result;
use ascq_base::{Error, ErrorKind};
use bytes::{Buf, Bytes};
use futures::{FutureExt, StreamExt, TryStreamExt};
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio_util::task::AbortOnDropHandle;

use super::Bucket;
use crate::store::limits::{RANGE_BYTES, RANGES_AHEAD};
use crate::store::network::{finish, start, wait};
use crate::store::{FileRef, Meter, turn};

static AHEAD: Semaphore = Semaphore::const_new(RANGES_AHEAD);

const RANGES_PER_FILE: usize = 4;

/// A stream fetches ahead only once this much is read, since many want a header and no more.
const HEADER_BYTES: u64 = 64 << 10;

const LARGEST_KEPT_BYTES: u64 = 1 << 20;

/// Small ranges, since the queries of one report read the same small files. A `FileRef` names one version, so none goes stale.
pub type Recent = moka::future::Cache<(Arc<FileRef>, Range<u64>), Bytes>;

pub fn recent() -> Recent {
    const TOTAL_BYTES: u64 = 64 << 20;
    const BYTES_BESIDE_CONTENT: u32 = 512;
    let weigh = |_: &_, content: &Bytes| content.len() as u32 + BYTES_BESIDE_CONTENT;
    Recent::builder()
        .max_capacity(TOTAL_BYTES)
        .eviction_policy(moka::policy::EvictionPolicy::lru())
        .weigher(weigh)
        .build()
}

#[derive(Clone)]
pub struct Object {
    pub bucket: Arc<Bucket>,
    pub file: Arc<FileRef>,
    pub meter: Meter,
}

impl Object {
    async fn get(self, range: Range<u64>) -> Result<Bytes> {
        self.bucket.get(&self.file, range, &self.meter).await
    }

    pub fn range(&self, range: Range<u64>) -> Result<Bytes> {
        let (length, object) = (range.end - range.start, self.clone());
        if length <= LARGEST_KEPT_BYTES {
            let (recent, key) = (self.bucket.recent.clone(), (self.file.clone(), range.clone()));
            if let Some(bytes) = recent.get(&key).now_or_never().flatten() {
                return Ok(bytes);
            }
            turn::make_room(length);
            let fetch = async move { object.get(range).await.map_err(|error| Error::of(&error, ErrorKind::BadInput)) };
            return wait(async move { Ok(recent.try_get_with(key, fetch).await.map_err(Arc::unwrap_or_clone)?) });
        }
        turn::make_room(length);
        wait(async move {
            let starts = futures::stream::iter(range.clone().step_by(RANGE_BYTES as usize));
            let pieces = starts.map(|start| object.clone().get(start..range.end.min(start + RANGE_BYTES)));
            let join = |mut all: Vec<u8>, piece: Bytes| {
                all.extend_from_slice(&piece);
                futures::future::ok(all)
            };
            Ok(pieces.buffered(RANGES_PER_FILE).try_fold(Vec::with_capacity(length as usize), join).await?.into())
        })
    }

    /// The first range is fetched at once, so that a failure is met here.
    pub fn stream(self) -> Result<Stream> {
        turn::make_room(self.file.size.min(RANGE_BYTES));
        let requested = self.file.size.min(LARGEST_KEPT_BYTES);
        let current = if requested == 0 { Bytes::new() } else { self.range(0..requested)? };
        Ok(Stream { current, requested, ..self.download() })
    }

    /// A stream for one who will read all of it, once.
    pub fn download(self) -> Stream {
        Stream { object: self, current: Bytes::new(), consumed: 0, requested: 0, coming: VecDeque::new() }
    }
}

pub struct Stream {
    object: Object,
    current: Bytes,
    consumed: u64,
    requested: u64,
    coming: VecDeque<(AbortOnDropHandle<Result<Bytes>>, Option<SemaphorePermit<'static>>)>,
}

impl Stream {
    /// Asks for the range that is needed now, and for later ones while other streams leave room.
    fn request(&mut self) -> Result<()> {
        while self.requested < self.object.file.size && self.coming.len() < RANGES_PER_FILE {
            let is_needed = self.current.is_empty() && self.coming.is_empty();
            let permit = (!is_needed && self.consumed >= HEADER_BYTES).then(|| AHEAD.try_acquire().ok()).flatten();
            if !is_needed && permit.is_none() {
                break;
            }
            let range = self.requested..self.object.file.size.min(self.requested + RANGE_BYTES);
            self.requested = range.end;
            self.coming.push_back((start(self.object.clone().get(range))?, permit));
        }
        Ok(())
    }

    fn advance(&mut self) -> Result<()> {
        self.request()?;
        if self.current.is_empty()
            && let Some((task, _permit)) = self.coming.pop_front()
        {
            self.current = finish(task).inspect_err(|_| {
                // Reading on must meet the failure again, not skip the range.
                self.coming.clear();
                self.requested = self.consumed;
            })?;
        }
        Ok(())
    }
}

impl BufRead for Stream {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.advance().map_err(|error| io::Error::other(Error::of(&error, ErrorKind::BadInput)))?;
        Ok(&self.current)
    }

    fn consume(&mut self, bytes: usize) {
        self.current.advance(bytes);
        self.consumed += bytes as u64;
    }
}

impl Read for Stream {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = self.fill_buf()?.read(buffer)?;
        self.consume(bytes);
        Ok(bytes)
    }
}
