//! A committed state of a database that another program may be writing.
//!
//! SQLite's own locks would make that program's commits fail, and its readers write beside the file. So the file is read
//! where it lies and checked for changes, or copied with its journal, which SQLite then replays on the copy.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use ascq_base::cleanup::AtExit;
use ascq_base::say;
use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use super::pages::{self, HEADER_BYTES, Pages};
use super::{JOURNAL_SUFFIXES, MAGIC, plain};
use crate::store::{FileRef, Input, LocalFile};

const ATTEMPTS: usize = 5;

pub struct Snapshot {
    file: LocalFile,
    copy: Option<PrivateCopy>,
    /// What must stay as it is, where the input itself is read.
    watched: Option<(Live, State)>,
    pub may_lack_log: bool,
}

impl Snapshot {
    pub fn take(input: &Input, file: &FileRef, neighbours: &[FileRef]) -> Result<Snapshot> {
        let local = input.local_file(file)?;
        let mut snapshot = Snapshot { file: local, copy: None, watched: None, may_lack_log: false };
        if snapshot.file.is_in_place() {
            snapshot.settle(Live::new(input, snapshot.file.path())?)?;
        } else if let Some((suffix, journal)) = listed_journal(file, neighbours) {
            snapshot.copy = Some(PrivateCopy::of(snapshot.file.path(), suffix, || input.open(journal))?);
        }
        if snapshot.copy.is_none() {
            snapshot.may_lack_log = snapshot.vouch(keeps_log(snapshot.file.path()))?;
        }
        Ok(snapshot)
    }

    /// The database is copied before its journal. If that is still the same journal afterwards, it covers every page that
    /// changed meanwhile.
    fn settle(&mut self, live: Live) -> Result<()> {
        for _ in 0..ATTEMPTS {
            let before = live.state()?;
            if let Some(journal @ Journal { path, suffix, .. }) = &before.journal {
                let copy = PrivateCopy::of(self.file.path(), suffix, || Ok(Box::new(File::open(path)?)));
                let copy = copy.and_then(|copy| copy.drop_torn_end(path, suffix).map(|()| copy));
                if live.state()?.journal.as_ref() == Some(journal) {
                    self.copy = Some(copy?);
                    return Ok(());
                }
            } else if !live.is_write_locked() {
                self.watched = Some((live, before));
                return Ok(());
            }
        }
        bail!(say!("sqlite.being_written"))
    }

    pub fn connect(&self) -> Result<Connection> {
        if let Some(copy) = &self.copy {
            return Connection::open(&copy.path).map_err(plain);
        }
        let url = url::Url::from_file_path(std::path::absolute(self.file.path())?);
        let url = url.map_err(|()| anyhow!(say!("sqlite.bad_path")))?;
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        Connection::open_with_flags(format!("{url}?immutable=1"), flags).map_err(plain)
    }

    /// `None` where a journal holds some of them.
    pub fn pages(&self) -> Result<Option<Pages>> {
        if self.copy.is_some() { Ok(None) } else { Pages::open(File::open(self.file.path())?) }
    }

    /// What was just read, unless the file has changed. That would also explain an error.
    pub fn vouch<T>(&self, read: Result<T>) -> Result<T> {
        if let Some((live, before)) = &self.watched {
            // A file's time moves in ticks, so a write just after a commit may show only by its lock.
            ensure!(!live.is_write_locked() && live.state()? == *before, say!("sqlite.being_written"));
        }
        read
    }
}

fn listed_journal<'a>(file: &FileRef, neighbours: &'a [FileRef]) -> Option<(&'static str, &'a FileRef)> {
    let folder = |file: &FileRef| file.path.rsplit_once('/').map(|(folder, _)| folder.to_owned());
    JOURNAL_SUFFIXES.into_iter().find_map(|suffix| {
        let is_it = |other: &&FileRef| {
            other.size > 0 && other.name().strip_prefix(file.name()) == Some(suffix) && folder(other) == folder(file)
        };
        Some((suffix, neighbours.iter().find(is_it)?))
    })
}

struct PrivateCopy {
    path: PathBuf,
    _folder: (TempDir, AtExit),
}

impl PrivateCopy {
    fn of(database: &Path, suffix: &str, journal: impl FnOnce() -> Result<Box<dyn Read + Send>>) -> Result<Self> {
        let folder = tempfile::Builder::new().prefix("ascq-").tempdir()?;
        let (place, path) = (folder.path().to_owned(), folder.path().join("copy"));
        let removal = AtExit::new(move || drop(std::fs::remove_dir_all(place)));
        io::copy(&mut File::open(database)?, &mut File::create(&path)?)?;
        io::copy(&mut journal()?, &mut File::create(folder.path().join(format!("copy{suffix}")))?)?;
        Ok(PrivateCopy { path, _folder: (folder, removal) })
    }

    /// A rollback journal that is used again can be copied with a record half old and half new, and its checksum is too weak to
    /// show that. The record's page was not yet changed, so the copy may end where a second reading differs.
    fn drop_torn_end(&self, journal: &Path, suffix: &str) -> Result<()> {
        if suffix == "-journal" {
            let copy = File::options().read(true).write(true).open(format!("{}{suffix}", self.path.display()))?;
            let (mut own, mut live) = (BufReader::new(&copy), BufReader::new(File::open(journal)?));
            let mut agreed = 0;
            while let (block @ [_, ..], again) = (own.fill_buf()?, live.fill_buf()?) {
                if !again.starts_with(block) {
                    return Ok(
                        copy.set_len((agreed + block.iter().zip(again).take_while(|(a, b)| a == b).count()) as u64)?
                    );
                }
                let length = block.len();
                own.consume(length);
                live.consume(length);
                agreed += length;
            }
        }
        Ok(())
    }
}

/// A database on this machine, and where its journal would be.
struct Live {
    database: File,
    journals: Vec<(PathBuf, &'static str)>,
}

#[derive(PartialEq)]
struct State {
    size: u64,
    modified: (i64, i64),
    commits: [u8; 4],
    journal: Option<Journal>,
}

#[derive(PartialEq)]
struct Journal {
    path: PathBuf,
    suffix: &'static str,
    /// Random bytes of its header, drawn anew for each log and each transaction.
    salt: [u8; 12],
}

impl Live {
    /// SQLite keeps the journal beside a link's target. A tree of links may have it beside the link.
    fn new(input: &Input, path: &Path) -> Result<Live> {
        let mut places = vec![path.to_owned()];
        if path.is_symlink() {
            places.insert(0, path.canonicalize()?);
        }
        let beside = |place: &PathBuf| JOURNAL_SUFFIXES.map(|suffix| (format!("{}{suffix}", place.display()), suffix));
        let may_read = |(journal, _): &(String, _)| !Path::new(journal).is_symlink() || input.locate(journal).is_ok();
        let journals =
            places.iter().flat_map(beside).filter(may_read).map(|(journal, suffix)| (journal.into(), suffix));
        Ok(Live { database: File::open(path)?, journals: journals.collect() })
    }

    fn state(&self) -> Result<State> {
        let mut journal = None;
        for (path, suffix) in &self.journals {
            let mut salt = [0; 12];
            match File::open(path).and_then(|file| file.read_exact_at(&mut salt, 12)) {
                Ok(()) if salt != [0; 12] => _ = journal.get_or_insert(Journal { path: path.clone(), suffix, salt }),
                Err(error) if error.kind() == io::ErrorKind::PermissionDenied => {
                    bail!(say!("file.cannot_read_because", file = path.display(), error))
                }
                _ => {}
            }
        }
        let (metadata, mut commits) = (self.database.metadata()?, [0; 4]);
        self.database.read_at(&mut commits, 24)?;
        Ok(State { size: metadata.len(), modified: (metadata.mtime(), metadata.mtime_nsec()), commits, journal })
    }

    /// A writer that keeps no journal on disk shows only by its lock. Asking takes none.
    fn is_write_locked(&self) -> bool {
        const PENDING_BYTE: libc::off_t = 1 << 30;
        // SAFETY: all zeros is a valid `flock`, and the call writes to nothing else.
        unsafe {
            let mut lock: libc::flock = std::mem::zeroed();
            (lock.l_type, lock.l_start, lock.l_len) = (libc::F_RDLCK as _, PENDING_BYTE, 1);
            libc::fcntl(self.database.as_raw_fd(), libc::F_GETLK, &mut lock) == 0
                && lock.l_type != libc::F_UNLCK as libc::c_short
        }
    }
}

/// Whether it is in WAL mode. The header is checked here, since
/// SQLite takes an empty file for an empty database, and reads the lost end of a page as zeros.
fn keeps_log(path: &Path) -> Result<bool> {
    let mut file = File::open(path)?;
    let size = file.metadata()?.len();
    ensure!(size > 0, say!("file.empty"));
    let mut header = [0; HEADER_BYTES];
    ensure!(file.read_exact(&mut header).is_ok() && header.starts_with(MAGIC), say!("sqlite.foreign"));
    let (field, page) = (|at: usize| pages::unsigned(&header[at..at + 4]), pages::page_size(&header));
    // The page count holds only while the two change counters agree.
    let expected = if field(24) == field(92) { page * field(28) } else { size.next_multiple_of(page.max(1)) };
    ensure!(size >= expected, say!("sqlite.cut", size, expected));
    Ok(header[18] == 2)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copied_journal_ends_where_the_live_one_now_differs() {
        let folder = tempfile::tempdir().unwrap();
        let (database, journal) = (folder.path().join("a.db"), folder.path().join("a.db-journal"));
        let copied: Vec<u8> = (0..30_000u32).map(|place| (place % 251) as u8).collect();
        std::fs::write(&database, "pages").unwrap();
        let changed_at = |place: usize| [&copied[..place], &[255], &copied[place + 1..]].concat();
        let grown = [&copied[..], b"more"].concat();
        for (live, kept) in
            [(grown, 30_000), (changed_at(20_000), 20_000), (changed_at(0), 0), (copied[..9000].into(), 9000)]
        {
            std::fs::write(&journal, &copied).unwrap();
            let copy = PrivateCopy::of(&database, "-journal", || Ok(Box::new(File::open(&journal)?))).unwrap();
            std::fs::write(&journal, live).unwrap();
            copy.drop_torn_end(&journal, "-journal").unwrap();
            assert_eq!(std::fs::read(format!("{}-journal", copy.path.display())).unwrap(), copied[..kept]);
        }
    }
}
