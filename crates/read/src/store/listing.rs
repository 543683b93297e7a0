//! The tree of folders and files under a location, without the trees that hold nothing to read.

use std::collections::HashSet;
use std::fs::{self, DirEntry, Metadata};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ascq_base::text::decode_lossy;
use ascq_base::{Diagnostics, Message, say};

use super::{Allowed, FileRef, LOCAL_STORE};

/// Folders deeper than this below the location are not searched.
pub const MAX_DEPTH: usize = 10;

/// Whether a folder's child, by its name, is not worth walking.
pub type Skips = fn(&Folder, &str) -> bool;

#[derive(Debug)]
pub struct Listing {
    pub root: Folder,
    /// The location is a file: `root` is its folder, and holds that file alone.
    pub single_file: bool,
}

impl Listing {
    /// What to add to a message that nothing was found, if there are archives that it may be in.
    pub fn archive_hint(&self) -> Message {
        let mut archives =
            self.root.walk().flat_map(|folder| &folder.files).filter(|file| has_archive_name(&file.path));
        match (archives.next(), archives.count()) {
            (None, _) => Message::default(),
            (Some(only), 0) => say!("archive.not_opened", only),
            (Some(first), more) => say!("archive.several_not_opened", first, more),
        }
    }
}

#[derive(Debug, Default)]
pub struct Folder {
    /// Absolute path or URL.
    pub path: String,
    /// Sorted by name.
    pub files: Vec<FileRef>,
    /// Sorted by name. One that is not worth walking is here but empty.
    pub folders: Vec<Folder>,
}

impl Folder {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn file(&self, name: &str) -> Option<&FileRef> {
        self.files.iter().find(|file| file.name() == name)
    }

    pub fn folder(&self, name: &str) -> Option<&Folder> {
        self.folders.iter().find(|folder| folder.name() == name)
    }

    /// This folder and all below it, parents first.
    pub fn walk(&self) -> impl Iterator<Item = &Folder> {
        let mut stack = vec![self];
        std::iter::from_fn(move || {
            let folder = stack.pop()?;
            stack.extend(folder.folders.iter().rev());
            Some(folder)
        })
    }

    /// The children to list in turn, when this folder is `depth` below the location.
    pub(super) fn children_to_walk(&mut self, depth: usize, skips: Skips) -> impl Iterator<Item = &mut Folder> {
        let walked: Vec<_> = self.folders.iter().map(|child| depth < MAX_DEPTH && !skips(self, child.name())).collect();
        self.folders.iter_mut().zip(walked).filter_map(|(child, walked)| walked.then_some(child))
    }
}

pub fn has_archive_name(path: &str) -> bool {
    const EXTENSIONS: [&str; 4] = [".zip", ".tar.gz", ".tgz", ".tar"];
    let ends_with = |end: &&str| {
        path.len() > end.len() && path.as_bytes()[path.len() - end.len()..].eq_ignore_ascii_case(end.as_bytes())
    };
    EXTENSIONS.iter().any(ends_with)
}

/// Hidden files, what macOS adds to archives, a file system's own folder, and Windows' thumbnails, which are named like a database.
pub(super) fn is_litter(name: &str) -> bool {
    name.starts_with('.') || matches!(name, "__MACOSX" | "lost+found" | "Thumbs.db")
}

/// Folders are listed directly, since `object_store` gives up on a whole folder at one odd name or symlink loop.
pub(super) fn local(
    location: &str,
    allowed: Option<&Allowed>,
    skips: Skips,
    diagnostics: &Diagnostics,
) -> Result<Listing> {
    let (path, metadata) = resolve(location)?;
    if !metadata.is_dir() {
        let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent).to_owned();
        let root = Folder { path: parent, files: vec![file_ref(path, &metadata)], folders: Vec::new() };
        return Ok(Listing { root, single_file: true });
    }
    let mut root = Folder { path, ..Folder::default() };
    let seen = HashSet::from([(metadata.dev(), metadata.ino())]);
    let mut walk = Walk { root: PathBuf::from(&root.path), seen, allowed, skips, diagnostics };
    walk.fill(&mut root, 0).with_context(|| say!("file.cannot_list", location))?;
    Ok(Listing { root, single_file: false })
}

pub(super) fn local_file(location: &str) -> Result<FileRef> {
    let (path, metadata) = resolve(location)?;
    ensure!(metadata.is_file(), say!("file.not_a_file", location));
    Ok(file_ref(path, &metadata))
}

fn resolve(location: &str) -> Result<(String, Metadata)> {
    let given = Path::new(location.strip_prefix(LOCAL_STORE).unwrap_or(location));
    let path = given.canonicalize().with_context(|| say!("file.cannot_open", location))?;
    let text = path.to_str().with_context(|| say!("file.path_not_utf8", location))?;
    Ok((text.to_owned(), path.metadata()?))
}

fn file_ref(path: String, metadata: &Metadata) -> FileRef {
    let modified_ns = metadata.mtime().saturating_mul(1_000_000_000).saturating_add(metadata.mtime_nsec());
    FileRef { store: LOCAL_STORE.into(), path, size: metadata.len(), modified_ns, etag: None }
}

struct Walk<'a> {
    root: PathBuf,
    /// The device and inode of each folder so far, since links can lead to one by many paths.
    seen: HashSet<(u64, u64)>,
    allowed: Option<&'a Allowed>,
    skips: Skips,
    diagnostics: &'a Diagnostics,
}

impl Walk<'_> {
    fn fill(&mut self, folder: &mut Folder, depth: usize) -> io::Result<()> {
        let mut entries = fs::read_dir(&folder.path)?.collect::<io::Result<Vec<_>>>()?;
        entries.sort_by_key(DirEntry::file_name);
        for entry in entries {
            self.add(folder, &entry)?;
        }
        for child in folder.children_to_walk(depth, self.skips) {
            if let Err(error) = self.fill(child, depth + 1) {
                self.diagnostics.unreadable(None, &child.path, None, say!("file.unlistable", error));
            }
        }
        Ok(())
    }

    fn add(&mut self, folder: &mut Folder, entry: &DirEntry) -> io::Result<()> {
        let raw_name = entry.file_name();
        let name = decode_lossy(raw_name.as_bytes());
        if is_litter(&name) {
            return Ok(());
        }
        let path = format!("{}/{name}", folder.path.trim_end_matches('/'));
        let skip = |why: Message| self.diagnostics.note(say!("file.skipped", path, why));
        let is_link = entry.file_type()?.is_symlink();
        match fs::metadata(entry.path()) {
            Err(_) if is_link => skip(say!("file.broken_link")),
            // Such as the journal of a transaction that has just ended.
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            Err(error) => skip(Message::of(error)),
            Ok(metadata) if raw_name.to_str().is_none() => {
                let may_look = !is_link || self.allowed.is_none();
                if metadata.is_dir() && (!may_look || may_hold_input(&entry.path(), MAX_DEPTH)) {
                    let cause = say!("file.folder_not_utf8");
                    self.diagnostics.unreadable(None, path, None, cause);
                } else {
                    skip(say!("file.name_not_utf8"));
                }
            }
            Ok(_) if is_link && self.allowed.is_some_and(|allowed| !allowed.holds(&path)) => {
                let cause = say!("file.link_outside");
                self.diagnostics.unreadable(None, path, None, cause);
            }
            Ok(metadata) if metadata.is_file() => folder.files.push(file_ref(path, &metadata)),
            Ok(metadata) if !metadata.is_dir() || self.seen.contains(&(metadata.dev(), metadata.ino())) => {}
            Ok(_) if is_link && self.leads_up(&path, &folder.path) => skip(say!("file.link_up")),
            Ok(metadata) => {
                self.seen.insert((metadata.dev(), metadata.ino()));
                folder.folders.push(Folder { path, ..Folder::default() });
            }
        }
        Ok(())
    }

    /// Such a link is a loop, and following it would bring in whatever lies beside the data.
    fn leads_up(&self, link: &str, folder: &str) -> bool {
        let (Ok(target), Ok(folder)) = (fs::canonicalize(link), fs::canonicalize(folder)) else { return false };
        self.root.starts_with(&target) || folder.starts_with(&target)
    }
}

/// Whether there is a file of a format that some reader takes, at most `depth` folders down.
fn may_hold_input(folder: &Path, depth: usize) -> bool {
    const FORMATS: [&str; 8] = ["csv", "json", "db", "pt", "pth", "npy", "gz", "zst"];
    let Ok(entries) = fs::read_dir(folder) else { return true };
    entries.flatten().any(|entry| match entry.file_type() {
        Ok(kind) if kind.is_dir() => depth > 0 && may_hold_input(&entry.path(), depth - 1),
        Ok(kind) if kind.is_file() => {
            entry.path().extension().is_some_and(|end| FORMATS.iter().any(|format| end.eq_ignore_ascii_case(format)))
        }
        _ => true,
    })
}
