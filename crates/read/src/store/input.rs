//! Blocking access to input files, for discovery and readers.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind, Read};
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, bail};
use ascq_base::sync::{lock, map_in_parallel};
use ascq_base::{Diagnostics, Error, say};
use bytes::{Buf, Bytes};

use super::archive::{Window, spool_failure};
use super::bucket::{Bucket, Object};
use super::cache::Cache;
use super::listing::Skips;
use super::network::wait;
use super::open_archives::Archives;
use super::{
    Allowed, FileRef, Folder, Listing, LocalFile, Meter, StoreOptions, Url, compression, limits, listing, turn,
};

/// Call its methods on blocking threads only.
#[derive(Clone)]
pub struct Input {
    stores: Arc<Stores>,
    allowed: Option<Arc<Allowed>>,
    /// The files were listed on another machine.
    on_worker: bool,
    meter: Meter,
    /// The files that no output may replace.
    protected: Arc<Mutex<HashSet<FileRef>>>,
}

struct Stores {
    options: StoreOptions,
    buckets: Mutex<HashMap<String, Arc<Bucket>>>,
    cache: Arc<Cache>,
    archives: Archives,
    threads: usize,
    /// The process's memory limit, in bytes.
    memory: u64,
    skips: Skips,
}

impl fmt::Debug for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Input")
    }
}

impl Input {
    pub fn new(options: &StoreOptions, threads: usize, memory: usize, skips: Skips) -> Self {
        let stores = Stores {
            options: options.clone(),
            buckets: Mutex::default(),
            cache: Arc::new(Cache::new(options.cache_size)),
            archives: Archives::default(),
            threads,
            memory: memory as u64,
            skips,
        };
        Input {
            stores: Arc::new(stores),
            allowed: options.allowed.clone(),
            on_worker: false,
            meter: Meter::default(),
            protected: Arc::default(),
        }
    }

    /// The same connections and caches, with its own meter and nothing protected yet.
    pub fn apart(&self) -> Self {
        Input { meter: Meter::default(), protected: Arc::default(), ..self.clone() }
    }

    /// For one query on a worker.
    pub fn for_worker(&self) -> Self {
        Input { on_worker: true, ..self.apart() }
    }

    pub(super) fn skips(&self) -> Skips {
        self.stores.skips
    }

    pub fn threads(&self) -> usize {
        self.stores.threads
    }

    /// The memory limit, in bytes.
    pub fn memory(&self) -> u64 {
        self.stores.memory
    }

    pub fn meter(&self) -> &Meter {
        &self.meter
    }

    /// Keeps output from replacing these files. Those that are read whole are protected anyway.
    pub fn protect<'a>(&self, files: impl IntoIterator<Item = &'a FileRef>) {
        let mut protected = lock(&self.protected);
        for file in files {
            if !protected.contains(file) {
                protected.insert(file.clone());
            }
        }
    }

    pub(super) fn protects(&self, is_it: impl Fn(&FileRef) -> bool) -> bool {
        lock(&self.protected).iter().any(is_it)
    }

    /// Fails if `location` is in a bucket for which keys or an endpoint are lacking. It makes no request.
    pub fn check_settings(&self, location: &str) -> Result<()> {
        Url::parse(location)?.map_or(Ok(()), |url| self.bucket(&url).map(drop))
    }

    pub(super) fn bucket(&self, url: &Url) -> Result<Arc<Bucket>> {
        let mut buckets = lock(&self.stores.buckets);
        if let Some(bucket) = buckets.get(&url.store()) {
            return Ok(bucket.clone());
        }
        let bucket = Bucket::open(url, &self.stores.options, &self.meter).map_err(Error::store)?;
        Ok(buckets.entry(url.store()).or_insert(Arc::new(bucket)).clone())
    }

    /// Every location passes here. `None` for a local one.
    fn resolve(&self, location: &str) -> Result<Option<(Arc<Bucket>, Url)>> {
        self.allowed
            .iter()
            .try_for_each(|allowed| allowed.check(location))
            .with_context(|| say!("file.cannot_open", location))?;
        Url::parse(location)?.map(|url| Ok((self.bucket(&url)?, url))).transpose()
    }

    /// Every file passes here. `None` for a local one.
    fn object(&self, file: &FileRef) -> Result<Option<Object>> {
        self.allowed.iter().try_for_each(|allowed| allowed.check_file(file))?;
        if file.is_local() {
            // Otherwise a path that is not shared would pass for damaged input.
            if self.on_worker && !std::fs::metadata(&file.path).is_ok_and(|own| own.len() == file.size) {
                bail!(Error::store(say!("worker.path_differs")));
            }
            return Ok(None);
        }
        let url = Url::parse(&file.store)?.filter(|url| url.key.is_empty());
        let bucket = self.bucket(&url.with_context(|| format!("{} is not a bucket", file.store))?)?;
        Ok(Some(Object { bucket, file: Arc::new(file.clone()), meter: self.meter.clone() }))
    }

    pub fn list(&self, location: &str, diagnostics: &Diagnostics) -> Result<Listing> {
        if let Some((archive, inside)) = self.stores.archives.around(self, location.trim_end_matches('/'), None)? {
            return archive.list(&inside, diagnostics);
        }
        let Some((bucket, url)) = self.resolve(location)? else {
            return listing::local(location, self.allowed.as_deref(), self.skips(), diagnostics);
        };
        let (skips, diagnostics) = (self.skips(), diagnostics.clone());
        wait(
            async move { bucket.list(&url, skips, &diagnostics).await.with_context(|| say!("file.cannot_list_url", url)) },
        )
    }

    /// The files and the folders' names in one folder.
    pub fn look_into(&self, folder: &str) -> Result<Folder> {
        let (skips, diagnostics): (Skips, _) = (|_, _| true, Diagnostics::default());
        let listing = match self.resolve(folder)? {
            Some((bucket, url)) => wait(async move { bucket.list(&url, skips, &diagnostics).await }),
            None => listing::local(folder, self.allowed.as_deref(), skips, &diagnostics),
        };
        Ok(listing?.root)
    }

    /// The one file at a location that the user typed.
    pub fn locate(&self, location: &str) -> Result<FileRef> {
        let folder = location.rsplit_once('/').map_or("", |(folder, _)| folder);
        match self.stores.archives.around(self, folder, None)? {
            Some((archive, inside)) => {
                let member = format!("{inside}{}", &location[folder.len()..]);
                archive
                    .member(member.trim_start_matches('/'))
                    .with_context(|| say!("archive.no_file", archive = archive.file, member))
            }
            None => self.locate_stored(location),
        }
    }

    /// Like [`Input::locate`], without looking into archives.
    pub(super) fn locate_stored(&self, location: &str) -> Result<FileRef> {
        let Some((bucket, url)) = self.resolve(location)? else { return listing::local_file(location) };
        let found = wait(async move { bucket.find(&url.key).await });
        found
            .and_then(|file| file.with_context(|| say!("bucket.no_object")))
            .with_context(|| say!("file.cannot_open", location))
    }

    /// The content of `file`, if it is a member of an archive.
    fn member(&self, file: &FileRef) -> Result<Option<Window>> {
        let path = file.to_string();
        let (folder, name) = path.rsplit_once('/').unwrap_or_default();
        let Some((archive, inside)) = self.stores.archives.around(self, folder, Some(file))? else { return Ok(None) };
        self.allowed.iter().try_for_each(|allowed| allowed.check_file(file))?;
        turn::without_core(|| archive.content(format!("{inside}/{name}").trim_start_matches('/'))).map(Some)
    }

    /// Deletes a file that this program wrote.
    pub fn remove(&self, file: &FileRef) -> Result<()> {
        let Some(object) = self.object(file)? else { return Ok(std::fs::remove_file(&file.path)?) };
        wait(async move { object.bucket.remove(&object.file.path).await })
    }

    /// The file's content as a stream, expanded if it is compressed.
    pub fn open(&self, file: &FileRef) -> Result<Box<dyn Read + Send>> {
        const ENOUGH_TO_TELL: usize = 32 << 10;
        let buffer = ENOUGH_TO_TELL.min(file.size as usize + 8);
        compression::expanded(BufReader::with_capacity(buffer, self.open_stored(file)?), file.size)
    }

    /// The whole content, or its first `most` bytes.
    pub fn content(&self, file: &FileRef, most: u64) -> Result<Bytes> {
        let stored = if file.size <= most { self.bytes(file)? } else { self.range(file, 0..most)? };
        if compression::codec(&stored).is_none() {
            return Ok(stored);
        }
        let stream =
            if file.size <= most { compression::expanded(stored.reader(), file.size)? } else { self.open(file)? };
        let mut content = Vec::new();
        stream.take(most).read_to_end(&mut content)?;
        Ok(content.into())
    }

    /// The first bytes of the content. Looking at them does not make the file count as read.
    pub fn head(&self, file: &FileRef, most: u64) -> Result<Bytes> {
        Input { protected: Arc::default(), ..self.clone() }.content(file, most)
    }

    fn open_stored(&self, file: &FileRef) -> Result<Box<dyn Read + Send>> {
        self.protect([file]);
        if let Some(content) = self.member(file)? {
            return Ok(Box::new(content));
        }
        if let Some(object) = self.object(file)? {
            return Ok(Box::new(object.stream()?));
        }
        Ok(Box::new(File::open(&file.path)?))
    }

    /// The file as it is stored.
    pub fn bytes(&self, file: &FileRef) -> Result<Bytes> {
        if !file.is_local() {
            self.protect([file]);
            return self.range(file, 0..file.size);
        }
        let mut content = Vec::with_capacity(file.size as usize + 1);
        self.open_stored(file)?.read_to_end(&mut content)?;
        Ok(content.into())
    }

    /// The stored bytes of `range` that lie inside the file.
    pub fn range(&self, file: &FileRef, range: Range<u64>) -> Result<Bytes> {
        let range = range.start..range.end.min(file.size);
        if let Some(content) = self.member(file)? {
            return content.slice(range);
        }
        match self.object(file)? {
            _ if range.is_empty() => Ok(Bytes::new()),
            Some(object) => object.range(range),
            None => local_range(file, range),
        }
    }

    /// For SQLite, which needs a path. The file must not be written to.
    pub fn local_file(&self, file: &FileRef) -> Result<LocalFile> {
        self.protect([file]);
        if file.is_compressed() || self.member(file)?.is_some() {
            return LocalFile::copy_of(self.open(file)?).map_err(|error| match error.get_ref() {
                Some(cause) if cause.is::<Error>() => error.into(),
                _ => Error::store(spool_failure(&error)).into(),
            });
        }
        self.local_stored(file)
    }

    /// Like [`Input::local_file`], without looking into archives.
    pub(super) fn local_stored(&self, file: &FileRef) -> Result<LocalFile> {
        let Some(object) = self.object(file)? else { return Ok(LocalFile::in_place(&file.path)) };
        // No less than the download needs, which must not wait for room while others wait for it.
        turn::make_room((limits::ROOM_BYTES / limits::databases() as u64).max(file.size.min(limits::RANGE_BYTES)));
        self.stores.cache.get(object.bucket.address(), file, |write| {
            let mut stream = object.clone().download();
            while let bytes @ [_, ..] = stream.fill_buf()? {
                write(bytes)?;
                let length = bytes.len();
                stream.consume(length);
            }
            Ok(())
        })
    }

    /// How many files like this one each core should read at once.
    pub fn reads_per_core(&self, file: &FileRef) -> usize {
        if file.is_local() {
            return 1;
        }
        let Stores { threads, memory, .. } = *self.stores;
        let may_open = if file.name().ends_with(".db") { limits::databases() } else { usize::MAX };
        let that_fit = ((limits::ROOM_BYTES / 2).min(memory / 8) / file.size.max(1)) as usize;
        (limits::readers(memory).min(may_open).min(that_fit) / threads).max(2)
    }

    /// `work` on every item, many at a time; results are in the items' order.
    pub fn each<T: Sync, R: Send>(&self, items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
        let Stores { threads, memory, buckets, .. } = &*self.stores;
        let at_once = if lock(buckets).is_empty() { *threads } else { limits::readers(*memory).max(*threads) };
        turn::stand_aside(|| map_in_parallel(items, at_once, |item| turn::take(None, || work(item))))
    }
}

fn local_range(file: &FileRef, range: Range<u64>) -> Result<Bytes> {
    let mut content = vec![0; (range.end - range.start) as usize];
    match File::open(&file.path)?.read_exact_at(&mut content, range.start) {
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => bail!(say!("file.shrunk")),
        read => Ok(read.map(|()| content.into())?),
    }
}
