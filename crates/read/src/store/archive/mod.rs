//! A `.zip` or `.tar.gz` as a folder: its members have paths such as `/data/job.zip/rank_0/step_trace_time.csv`.
//!
//! Members are unpacked side by side into one temporary file that has no name. So no member's name ever
//! reaches the file system, and nothing is left behind however the process ends.

mod window;

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, anyhow, bail, ensure};
use ascq_base::text::{decode_lossy, excerpt};
use ascq_base::{Diagnostics, Error, ErrorKind, Message, say, size};
use flate2::bufread::MultiGzDecoder;
pub use window::Window;
use zip::ZipArchive;
use zip::unstable::read::ZipIterable;

use super::listing::{Skips, is_litter};
use super::{FileRef, Folder, Listing, LocalFile};
use crate::limits::{MAX_ARCHIVE_MEMBERS, MAX_MEMBER_NAME_BYTES, max_unpacked_bytes};

const COPY_BYTES: usize = 256 << 10;
/// What a tar may say about one member: its name and attributes, which the `tar` crate holds in memory whole.
const MAX_TAR_HEADER_BYTES: u64 = 16 << 20;

pub struct Archive {
    skips: Skips,
    pub file: FileRef,
    members: BTreeMap<String, Member>,
    zip: Option<(ZipArchive<Window>, LocalFile)>,
    spool: Arc<File>,
    spooled: AtomicU64,
    /// What was left out.
    skipped: Diagnostics,
}

#[derive(Clone)]
struct Member {
    size: u64,
    /// A zip's members are unpacked when they are first read.
    zip_index: usize,
    /// Its start in the spool, or what is wrong with it.
    start: OnceLock<Result<u64, Error>>,
}

impl Archive {
    /// `local` is `file` on this machine. Its kind is told by its content.
    pub fn open(file: FileRef, local: LocalFile, skips: Skips) -> Result<Self> {
        let content = Arc::new(File::open(local.path())?);
        let spool = Arc::new(tempfile::tempfile().map_err(|error| Error::store(spool_failure(&error)))?);
        let whole = Window::new(content, 0..file.size);
        let mut bytes = BufReader::with_capacity(COPY_BYTES, whole.clone());
        let (members, skipped) = Default::default();
        let mut archive = Archive { file, members, zip: None, spool, spooled: AtomicU64::new(0), skipped, skips };
        match bytes.fill_buf()? {
            [b'P', b'K', 3 | 5, ..] => archive.zip = Some((archive.index_zip(whole)?, local)),
            [0x1f, 0x8b, ..] => archive.unpack_tar(MultiGzDecoder::new(bytes))?,
            start if start.get(257..262) == Some(b"ustar") => archive.unpack_tar(bytes)?,
            _ => bail!(say!("archive.foreign")),
        }
        Ok(archive)
    }

    fn check_size(&self, unpacked: u64) -> Result<()> {
        let limit = max_unpacked_bytes(self.file.size);
        let limit_text = size::format(limit);
        ensure!(unpacked <= limit, Error::limit(say!("limit.unpacked", limit_text)));
        Ok(())
    }

    fn index_zip(&mut self, content: Window) -> Result<ZipArchive<Window>> {
        // The stated count comes first, since the index of so many members would take gigabytes.
        check_members(ZipIterable::try_new(content.clone(), Default::default()).map_or(0, |stated| stated.len()))?;
        let mut zip = ZipArchive::new(content).map_err(|error| anyhow!(say!("archive.cut_or_corrupt", error)))?;
        let mut total = 0u64;
        for zip_index in 0..zip.len() {
            let entry = zip
                .by_index_raw(zip_index)
                .map_err(|error| anyhow!(say!("archive.member_corrupt", zip_index, error)))?;
            let is_folder = entry.name_raw().ends_with(b"/") || entry.name_raw().ends_with(b"\\");
            match self.admit(entry.name_raw(), zip_index)?.filter(|_| !is_folder) {
                Some(name) if entry.is_symlink() => self.skip_link(&name),
                Some(name) => {
                    total = total.saturating_add(entry.size());
                    self.check_size(total)?;
                    self.members.insert(name, Member { size: entry.size(), zip_index, start: OnceLock::new() });
                }
                None => {}
            }
        }
        Ok(zip)
    }

    /// One that is cut short keeps its whole members. A corrupt one is refused, since its checksum covers them all.
    fn unpack_tar(&mut self, content: impl Read) -> Result<()> {
        let most = max_unpacked_bytes(self.file.size) + 1;
        let allowance = Cell::new(MAX_TAR_HEADER_BYTES);
        let mut tar = tar::Archive::new(Watched { inner: content.take(most), has_ended: false, allowance: &allowance });
        let unpacked = self.unpack_entries(&mut tar, &allowance);
        let mut rest = tar.into_inner();
        ensure!(
            allowance.replace(u64::MAX) > 0,
            Error::limit(say!("limit.tar_header", mib = MAX_TAR_HEADER_BYTES >> 20))
        );
        // A whole archive has its end mark before the end of its bytes.
        let is_cut = rest.has_ended;
        let unpacked = unpacked.and_then(|()| Ok(io::copy(&mut rest, &mut io::sink())?));
        self.check_size(most - rest.inner.limit())?;
        match unpacked {
            Err(error) if Error::ends_query(&error) || !error.is::<io::Error>() => Err(error),
            _ if is_cut => {
                ensure!(!self.members.is_empty(), say!("archive.cut_or_foreign"));
                self.problem(say!("archive.cut"));
                Ok(())
            }
            Err(error) => bail!(say!("archive.corrupt", error = excerpt(&error.to_string()))),
            Ok(_) => Ok(()),
        }
    }

    fn unpack_entries(&mut self, tar: &mut tar::Archive<impl Read>, allowance: &Cell<u64>) -> Result<()> {
        for (index, entry) in tar.entries()?.enumerate() {
            let mut entry = entry?;
            allowance.set(entry.size().saturating_add(MAX_TAR_HEADER_BYTES));
            let Some(name) = self.admit(&entry.path_bytes(), index)? else { continue };
            let (kind, size) = (entry.header().entry_type(), entry.size());
            if kind.is_file() || kind.is_gnu_sparse() {
                self.check_size(self.spooled.load(Ordering::Relaxed).saturating_add(size))?;
                let start = match self.spool(&mut entry, size) {
                    Err(error) if Error::ends_query(&error) => return Err(error),
                    start => start,
                };
                let outcome =
                    start.as_ref().copied().map_err(|_| Error::new(ErrorKind::BadInput, say!("archive.ends_inside")));
                self.members.insert(name, Member { size, zip_index: 0, start: outcome.into() });
                start?;
            } else if kind.is_hard_link() || kind.is_symlink() {
                let target = entry.link_name_bytes().filter(|_| kind.is_hard_link()).and_then(|name| clean_name(&name));
                match target.and_then(|target| self.members.get(&target).cloned()) {
                    Some(member) => drop(self.members.insert(name, member)),
                    None => self.skip_link(&name),
                }
            }
        }
        Ok(())
    }

    /// A member's path, unless it is of no use or climbs out of the archive.
    fn admit(&self, raw_name: &[u8], index: usize) -> Result<Option<String>> {
        check_members(index + 1)?;
        ensure!(
            raw_name.len() <= MAX_MEMBER_NAME_BYTES,
            Error::limit(say!("limit.member_name", max_member_name_bytes = MAX_MEMBER_NAME_BYTES))
        );
        let Some(name) = clean_name(raw_name) else {
            self.problem(say!("archive.climbs_out", name = excerpt(&decode_lossy(raw_name))));
            return Ok(None);
        };
        let mut folder = Folder { path: self.file.to_string(), ..Folder::default() };
        for step in name.split('/') {
            if step.is_empty() || is_litter(step) || (self.skips)(&folder, step) {
                return Ok(None);
            }
            folder.path.extend(["/", step]);
        }
        Ok(Some(name))
    }

    fn skip_link(&self, name: &str) {
        self.skipped.note(say!("archive.link", archive = self.file, name));
    }

    fn problem(&self, cause: Message) {
        self.skipped.unreadable(None, &self.file, None, cause);
    }

    /// Copies exactly `size` bytes to a place of their own in the spool, and gives its start.
    fn spool(&self, content: &mut impl Read, size: u64) -> Result<u64> {
        let start = self.spooled.fetch_add(size, Ordering::Relaxed);
        let (mut buffer, mut copied) = (vec![0; COPY_BYTES.min(size as usize + 1)], 0);
        while let count @ 1.. = content.read(&mut buffer)? {
            ensure!(copied + count as u64 <= size, say!("archive.too_long"));
            self.spool
                .write_all_at(&buffer[..count], start + copied)
                .map_err(|error| Error::store(spool_failure(&error)))?;
            copied += count as u64;
        }
        if copied < size { Err(io::Error::from(io::ErrorKind::UnexpectedEof).into()) } else { Ok(start) }
    }

    /// The bytes of the member at `path`.
    pub fn content(&self, path: &str) -> Result<Window> {
        let member = self.members.get(path).with_context(|| say!("archive.no_member"))?;
        let unzip = || {
            let mut zip = self.zip.as_ref().context("it was not unpacked")?.0.clone();
            self.spool(&mut zip.by_index(member.zip_index)?, member.size)
        };
        let failure = |error: anyhow::Error| match Error::ends_query(&error) {
            true => Error::of(&error, ErrorKind::Store),
            false => Error::new(ErrorKind::BadInput, say!("archive.member_damaged", error)),
        };
        let start = member.start.get_or_init(|| unzip().map_err(failure)).clone()?;
        Ok(Window::new(self.spool.clone(), start..start + member.size))
    }

    pub fn member(&self, path: &str) -> Option<FileRef> {
        let size = self.members.get(path)?.size;
        Some(FileRef { path: format!("{}/{path}", self.file.path), size, ..self.file.clone() })
    }

    /// The tree at `path`, as if the archive had been unpacked.
    pub fn list(&self, path: &str, diagnostics: &Diagnostics) -> Result<Listing> {
        self.skipped.notes().into_iter().for_each(|note| diagnostics.note(note));
        self.skipped.problems().into_iter().for_each(|problem| diagnostics.problem(problem));
        if let Some(file) = self.member(path) {
            let parent = file.to_string().rsplit_once('/').map(|(parent, _)| parent.to_owned()).unwrap_or_default();
            return Ok(Listing {
                root: Folder { path: parent, files: vec![file], folders: Vec::new() },
                single_file: true,
            });
        }
        let root = self.folder(&if path.is_empty() { String::new() } else { format!("{path}/") }, 0);
        ensure!(
            path.is_empty() || !(root.files.is_empty() && root.folders.is_empty()),
            say!("archive.no_path", archive = self.file, path)
        );
        Ok(Listing { root, single_file: false })
    }

    /// `prefix` is empty or ends in a slash.
    fn folder(&self, prefix: &str, depth: usize) -> Folder {
        let path_of = |prefix: &str| format!("{}/{prefix}", self.file).trim_end_matches('/').to_owned();
        let mut folder = Folder { path: path_of(prefix), ..Folder::default() };
        let below =
            self.members.range(prefix.to_owned()..).map_while(|(path, _)| Some((path, path.strip_prefix(prefix)?)));
        let mut children = std::collections::BTreeSet::new();
        for (path, rest) in below {
            match rest.split_once('/') {
                Some((child, _)) => drop(children.insert(child)),
                None => folder.files.extend(self.member(path)),
            }
        }
        let unwalked = |child| Folder { path: path_of(&format!("{prefix}{child}")), ..Folder::default() };
        folder.folders = children.iter().map(unwalked).collect();
        for child in folder.children_to_walk(depth, self.skips) {
            *child = self.folder(&format!("{prefix}{}/", child.name()), depth + 1);
        }
        folder
    }
}

fn check_members(count: usize) -> Result<()> {
    ensure!(
        count <= MAX_ARCHIVE_MEMBERS,
        Error::limit(say!("limit.members", max_archive_members = MAX_ARCHIVE_MEMBERS))
    );
    Ok(())
}

/// A relative path with forward slashes, whichever system wrote the name; `None` if it holds `..`.
fn clean_name(raw: &[u8]) -> Option<String> {
    let name = decode_lossy(raw);
    let steps: Vec<_> = name.split(['/', '\\']).filter(|step| !matches!(*step, "" | ".")).collect();
    (!steps.contains(&"..")).then(|| steps.join("/"))
}

pub fn spool_failure(error: &io::Error) -> Message {
    say!("archive.no_room", folder = std::env::temp_dir().display(), error)
}

/// Remembers whether its reader has run out, cleanly or in the middle of a compressed stream.
struct Watched<'a, R> {
    inner: R,
    has_ended: bool,
    /// The bytes that may still be read before the next member must have begun.
    allowance: &'a Cell<u64>,
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let result = self.inner.by_ref().take(self.allowance.get()).read(buffer);
        self.allowance.set(self.allowance.get() - result.as_ref().map_or(0, |&count| count as u64));
        self.has_ended |= match &result {
            Ok(count) => *count == 0 && !buffer.is_empty(),
            Err(error) => error.kind() == io::ErrorKind::UnexpectedEof,
        };
        result
    }
}
