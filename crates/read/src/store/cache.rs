//! Copies of a bucket's files on this machine's disk, for SQLite.
//!
//! A copy gets its name only when it is whole. Whoever uses or writes one holds a shared lock on it, and only files that
//! can be locked exclusively are removed. So processes share the cache, and one that is killed leaves no lock.

use std::collections::HashMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use ascq_base::cleanup::AtExit;
use ascq_base::sync::lock;
use ascq_base::{Error, say};
use sha2::{Digest, Sha256};
use tempfile::TempPath;

use super::{FileRef, turn};

const DEFAULT_BYTES: u64 = 20 << 30;
const DRAFT_PREFIX: &str = "draft-";

/// An empty draft that is younger may belong to a process that is about to lock it.
const DRAFT_GRACE: Duration = Duration::from_secs(60);

pub struct Cache {
    folder: Option<PathBuf>,
    limit: u64,
    /// How many bytes may be added before the folder is measured again; negative while it is too full.
    headroom: Mutex<i64>,
    in_use: AtomicUsize,
    has_grown: AtomicBool,
    /// So that threads which want the same file download it once.
    downloads: Mutex<HashMap<PathBuf, Weak<Mutex<()>>>>,
}

/// A file on this machine, there for as long as this value lives.
pub struct LocalFile {
    path: PathBuf,
    held: Option<(File, Arc<Cache>)>,
    _temporary: Option<(TempPath, AtExit)>,
}

impl LocalFile {
    pub(super) fn in_place(path: &str) -> Self {
        LocalFile { path: path.into(), held: None, _temporary: None }
    }

    /// A temporary file with this content.
    pub(super) fn copy_of(content: impl io::Read) -> io::Result<Self> {
        let (mut file, path) = tempfile::Builder::new().prefix("ascq-").tempfile()?.into_parts();
        let removal = AtExit::remove_file(&path);
        io::copy(&mut io::BufReader::with_capacity(256 << 10, content), &mut file)?;
        Ok(LocalFile { path: path.to_path_buf(), held: None, _temporary: Some((path, removal)) })
    }

    /// It is the input itself, which another program may be writing.
    pub fn is_in_place(&self) -> bool {
        self.held.is_none() && self._temporary.is_none()
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for LocalFile {
    fn drop(&mut self) {
        if let Some((file, cache)) = self.held.take() {
            drop(file);
            // What was in use could not be removed, and other processes may have added more.
            if cache.in_use.fetch_sub(1, Ordering::Relaxed) == 1 && cache.has_grown.swap(false, Ordering::Relaxed) {
                *lock(&cache.headroom) = -1;
            }
            cache.reserve(0);
        }
    }
}

impl Cache {
    pub fn new(limit: Option<u64>) -> Self {
        Self::at(ascq_base::folders::cache().map(|folder| folder.join("objects")), limit.unwrap_or(DEFAULT_BYTES))
    }

    fn at(folder: Option<PathBuf>, limit: u64) -> Self {
        Cache {
            folder,
            limit,
            headroom: Mutex::new(-1),
            in_use: 0.into(),
            has_grown: false.into(),
            downloads: Mutex::default(),
        }
    }

    /// The copy of `file` from the service at `address`. If there is none, `download` writes it.
    pub fn get(
        self: &Arc<Self>,
        address: &str,
        file: &FileRef,
        download: impl FnOnce(&mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()>,
    ) -> Result<LocalFile> {
        let folder = self.folder.as_ref().ok_or_else(|| Error::store(say!("bucket.needs_cache")))?;
        // A full disk is no damage to the input.
        let unusable = |error: io::Error| Error::store(say!("bucket.bad_cache", folder = folder.display(), error));
        let version = file.etag.clone().unwrap_or_else(|| file.modified_ns.to_string());
        let digest = Sha256::digest(format!("{:?}", (address, &file.path, version, file.size)));
        let path = folder.join(digest[..20].iter().map(|byte| format!("{byte:02x}")).collect::<String>());
        let held = |copy| {
            self.in_use.fetch_add(1, Ordering::Relaxed);
            LocalFile { path: path.clone(), held: Some((copy, self.clone())), _temporary: None }
        };
        if let Some(copy) = hold(&path, file.size) {
            return Ok(held(copy));
        }
        let download_lock = self.download_lock(&path);
        let fill = || -> Result<File> {
            let _alone = lock(&download_lock);
            if let Some(copy) = hold(&path, file.size) {
                return Ok(copy);
            }
            DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(unusable)?;
            self.reserve(file.size);
            let mut draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).tempfile_in(folder).map_err(unusable)?;
            // Where the file system has no locks, nothing can be locked for removal either.
            let _ = draft.as_file().lock_shared();
            download(&mut |bytes| Ok(draft.write_all(bytes).map_err(unusable)?))?;
            draft.as_file().sync_data().map_err(unusable)?;
            self.has_grown.store(true, Ordering::Relaxed);
            match draft.persist_noclobber(&path) {
                Ok(copy) => Ok(copy),
                Err(beaten) => match hold(&path, file.size) {
                    Some(copy) => Ok(copy),
                    None => Ok(beaten.file.persist(&path).map_err(|failed| unusable(failed.error))?),
                },
            }
        };
        turn::without_core(fill).map(held)
    }

    fn download_lock(&self, path: &Path) -> Arc<Mutex<()>> {
        let mut downloads = lock(&self.downloads);
        downloads.retain(|_, download| download.strong_count() > 0);
        let download = downloads.get(path).and_then(Weak::upgrade).unwrap_or_default();
        downloads.insert(path.to_owned(), Arc::downgrade(&download));
        download
    }

    /// Books `bytes` that are about to be written, and makes room if they may not fit.
    fn reserve(&self, bytes: u64) {
        let mut headroom = lock(&self.headroom);
        *headroom = headroom.saturating_sub_unsigned(bytes);
        if *headroom < 0 {
            let kept = self.trim(self.limit.saturating_sub(bytes)).saturating_add(bytes);
            // Other processes add files too, so the folder is measured again after a tenth of the limit.
            *headroom = if kept > self.limit { -1 } else { (self.limit - kept).min(self.limit / 10) as i64 };
        }
    }

    /// Removes abandoned drafts, then the copies used longest ago until `limit` is kept. Gives the bytes left.
    fn trim(&self, limit: u64) -> u64 {
        let entries = self.folder.iter().flat_map(fs::read_dir).flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(|entry| Some((entry.metadata().ok()?, entry))).collect();
        files.sort_by_key(|(metadata, _)| metadata.modified().ok());
        let mut total: u64 = files.iter().map(|(metadata, _)| metadata.len()).sum();
        for (metadata, entry) in files {
            let is_old = || metadata.modified().ok().and_then(|time| time.elapsed().ok()) > Some(DRAFT_GRACE);
            let is_draft = entry.file_name().to_string_lossy().starts_with(DRAFT_PREFIX);
            let should_go = if is_draft { metadata.len() > 0 || is_old() } else { total > limit };
            if should_go && remove_if_unused(&entry.path()).is_ok() {
                total -= metadata.len();
            }
        }
        total
    }
}

/// The copy at `path`, locked and marked as just used, if it is there and whole.
fn hold(path: &Path, size: u64) -> Option<File> {
    let copy = File::open(path).ok()?;
    let _ = copy.lock_shared();
    let _ = copy.set_modified(SystemTime::now());
    copy.metadata().is_ok_and(|metadata| metadata.nlink() > 0 && metadata.len() == size).then_some(copy)
}

fn remove_if_unused(path: &Path) -> io::Result<()> {
    let file = File::options().write(true).open(path)?;
    file.try_lock()?;
    if file.metadata()?.nlink() == 0 { Ok(()) } else { fs::remove_file(path) }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The copy of a 100-byte file, and whether it had to be downloaded.
    fn get(cache: &Arc<Cache>, key: &str, etag: &str) -> (LocalFile, bool) {
        let file = FileRef { path: key.into(), size: 100, etag: Some(etag.into()), ..FileRef::default() };
        let mut downloaded = false;
        let download = |write: &mut dyn FnMut(&[u8]) -> Result<()>| {
            downloaded = true;
            write(&[7; 100])
        };
        (cache.get("service", &file, download).unwrap(), downloaded)
    }

    fn cache(folder: &tempfile::TempDir, limit: u64) -> Arc<Cache> {
        Arc::new(Cache::at(Some(folder.path().into()), limit))
    }

    #[test]
    fn a_copy_serves_until_its_etag_changes_or_it_is_cut() {
        let folder = tempfile::tempdir().unwrap();
        let fetches = |etag| get(&cache(&folder, 1000), "a", etag).1;
        assert_eq!([fetches("1"), fetches("1"), fetches("2")], [true, false, true]);
        fs::write(get(&cache(&folder, 1000), "a", "2").0.path(), "cut").unwrap();
        assert_eq!([fetches("2"), fetches("2")], [true, false]);
    }

    #[test]
    fn the_limit_spares_only_what_is_in_use() {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("draft-of-a-killed-process"), "half").unwrap();
        let (in_use, _) = get(&cache(&folder, 250), "a", "1");
        let other_process = cache(&folder, 250);
        for key in ["b", "c", "d"] {
            get(&other_process, key, "1");
        }
        assert_eq!(fs::read(in_use.path()).unwrap(), [7; 100]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
        assert!(!get(&other_process, "d", "1").1);
    }
}
