//! The tree of folders and files under a location, without the trees that hold nothing to read.

use std::collections::HashSet;
use std::fs::{self, Metadata};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use super::{Allowed, FileRef, LOCAL_STORE};
use crate::pack::{EXPERT_INPUT, MANIFEST};
use crate::problem::{Diagnostics, Problem};

/// Folders deeper than this below the location are not searched.
pub const MAX_DEPTH: usize = 10;

#[derive(Debug)]
pub struct Listing {
    pub root: Folder,
    /// The location is a file: `root` is its folder, and holds that file alone.
    pub single_file: bool,
}

#[derive(Debug, Default)]
pub struct Folder {
    /// Absolute path or URL.
    pub path: String,
    /// Sorted by name.
    pub files: Vec<FileRef>,
    /// Sorted by name. One that is not worth walking, such as `FRAMEWORK`, is here but empty.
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

    /// Whether `child` can hold input. Raw profiler data and dumped tensors are thousands of files that no reader opens.
    pub(super) fn worth_walking(&self, child: &str) -> bool {
        let is_capture = || {
            self.folder("ASCEND_PROFILER_OUTPUT").is_some()
                || self.files.iter().any(|file| file.name().starts_with("profiler_info"))
        };
        let holds_raw_data = self.name() == "host" || self.name().starts_with("device_");
        match child {
            "FRAMEWORK" | "dump_tensor_data" => false,
            EXPERT_INPUT if self.file(MANIFEST).is_some() => false,
            "data" | "sqlite" if holds_raw_data && self.path.contains("/PROF_") => false,
            _ => !((child == "logs" || child.starts_with("PROF_")) && is_capture()),
        }
    }
}

/// Hidden files, what macOS adds to archives, and Windows' thumbnails, which are named like a database.
pub(super) fn is_litter(name: &str) -> bool {
    name.starts_with('.') || matches!(name, "__MACOSX" | "Thumbs.db")
}

/// Folders are listed directly, since `object_store` gives up on a whole folder at one odd name or symlink loop.
pub(super) fn local(location: &str, allowed: Option<&Allowed>, diagnostics: &Diagnostics) -> Result<Listing> {
    let (path, metadata) = resolve(location)?;
    if !metadata.is_dir() {
        let parent = path.rsplit_once('/').map_or("", |(parent, _)| parent).to_owned();
        let root = Folder { path: parent, files: vec![file_ref(path, &metadata)], folders: Vec::new() };
        return Ok(Listing { root, single_file: true });
    }
    let mut root = Folder { path, ..Folder::default() };
    let mut seen = HashSet::from([(metadata.dev(), metadata.ino())]);
    fill(&mut root, 0, &mut seen, allowed, diagnostics).with_context(|| format!("cannot list {location}"))?;
    Ok(Listing { root, single_file: false })
}

pub(super) fn local_file(location: &str) -> Result<FileRef> {
    let (path, metadata) = resolve(location)?;
    ensure!(metadata.is_file(), "{location} is not a file");
    Ok(file_ref(path, &metadata))
}

fn resolve(location: &str) -> Result<(String, Metadata)> {
    let given = Path::new(location.strip_prefix(LOCAL_STORE).unwrap_or(location));
    let path = given.canonicalize().with_context(|| format!("cannot open {location}"))?;
    let text = path.to_str().with_context(|| format!("the path of {location} is not UTF-8"))?;
    Ok((text.to_owned(), path.metadata()?))
}

fn file_ref(path: String, metadata: &Metadata) -> FileRef {
    let modified_ns = metadata.mtime().saturating_mul(1_000_000_000).saturating_add(metadata.mtime_nsec());
    FileRef { store: LOCAL_STORE.into(), path, size: metadata.len(), modified_ns, etag: None }
}

fn fill(
    folder: &mut Folder,
    depth: usize,
    seen: &mut HashSet<(u64, u64)>,
    allowed: Option<&Allowed>,
    diagnostics: &Diagnostics,
) -> std::io::Result<()> {
    let mut entries = fs::read_dir(&folder.path)?.collect::<std::io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (Some(name), Ok(metadata)) = (entry.file_name().into_string().ok(), fs::metadata(entry.path())) else {
            diagnostics
                .note(format!("{} was skipped: it is a broken link, or its name is not UTF-8", entry.path().display()));
            continue;
        };
        let path = format!("{}/{name}", folder.path.trim_end_matches('/'));
        if is_litter(&name) {
            continue;
        } else if entry.file_type()?.is_symlink() && allowed.is_some_and(|allowed| !allowed.holds(&path)) {
            let cause = "it links to a place outside the allowed locations".to_owned();
            diagnostics.problem(Problem { rank: None, file: path, table: None, cause });
        } else if metadata.is_file() {
            folder.files.push(file_ref(path, &metadata));
        } else if metadata.is_dir() && seen.insert((metadata.dev(), metadata.ino())) {
            folder.folders.push(Folder { path, ..Folder::default() });
        }
    }
    let walked: Vec<_> =
        folder.folders.iter().map(|child| depth < MAX_DEPTH && folder.worth_walking(child.name())).collect();
    for (child, _) in folder.folders.iter_mut().zip(walked).filter(|(_, walked)| *walked) {
        if let Err(error) = fill(child, depth + 1, seen, allowed, diagnostics) {
            diagnostics.note(format!("{} was skipped: {error}", child.path));
        }
    }
    Ok(())
}
