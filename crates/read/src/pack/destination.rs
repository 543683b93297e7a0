//! The folder or prefix that a pack is written to.
//!
//! A file is named after what it is made from, so new files never replace those of the pack that is there.
//! Replacing the manifest switches from the old pack to the new, and only then are the old files removed.

use std::collections::{HashMap, HashSet};
use std::io::Write;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use ascq_base::{Diagnostics, Error, Message, say};
use regex::Regex;
use sha2::{Digest, Sha256};

use super::manifest::{FileEntry, KEPT_FILES, MANIFEST, Manifest, Newer};
use super::open::files_below;
use crate::store::{FileRef, Input, OutputFile, Url, real_path};

static TABLE_FILE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new("^part-[0-9]{5,}-[0-9a-f]{16}[.]parquet$").expect("the pattern is valid"));

pub fn is_table_file(name: &str) -> bool {
    name.starts_with("part-") && TABLE_FILE.is_match(name)
}

/// Stands for everything that a file's content depends on.
pub fn fingerprint(made_from: &impl serde::Serialize) -> Result<String> {
    let digest = Sha256::digest(serde_json::to_vec(&(env!("CARGO_PKG_VERSION"), made_from))?);
    Ok(digest[..8].iter().map(|byte| format!("{byte:02x}")).collect())
}

/// A raw table's name comes from a file, so only harmless characters of it reach the path.
pub fn table_file(table: &str, number: usize, fingerprint: &str) -> String {
    let harmless = |c: char| if c.is_alphanumeric() || "._-".contains(c) { c } else { '_' };
    format!("{}/part-{number:05}-{fingerprint}.parquet", table.chars().take(60).map(harmless).collect::<String>())
}

pub struct Destination {
    pub input: Input,
    /// An absolute path or a URL.
    root: String,
    /// The files of an earlier packing, finished or not.
    present: HashMap<String, FileRef>,
    /// What the manifest that is there says of them.
    listed: HashMap<String, FileEntry>,
    has_manifest: bool,
}

impl Destination {
    /// Refuses a place inside `source`, and one that holds anything but a pack. Nothing is written yet.
    pub fn open(input: &Input, location: &str, source: &str) -> Result<Self> {
        let root = match Url::parse(location)? {
            Some(url) => {
                ensure!(!Url::parse(source)?.is_some_and(|source| source.holds(&url)), inside(location));
                url.to_string()
            }
            None => {
                let path = real_path(location).with_context(|| say!("file.cannot_write_to", location))?;
                ensure!(!path.starts_with(source), inside(location));
                ensure!(path.is_dir() || !path.exists(), say!("pack.is_file", location));
                path.to_str().with_context(|| say!("file.path_not_utf8", location))?.to_owned()
            }
        };
        let is_replaced = Path::new(source).starts_with(format!("{root}/{KEPT_FILES}"));
        ensure!(!is_replaced, say!("pack.replaces_data", location));
        let (mut present, mut listed) = (files_at(input, &root)?, HashMap::new());
        let manifest = present.remove(MANIFEST);
        match manifest.as_ref().map(|file| Manifest::read(input, file)) {
            Some(Ok(old)) => {
                listed.extend(
                    old.tables.into_values().flat_map(|table| table.files).map(|file| (file.path.clone(), file)),
                );
            }
            Some(Err(error)) if error.is::<Newer>() || Error::ends_query(&error) => return Err(error),
            // Packing again is how a damaged manifest is mended.
            Some(Err(_)) => {}
            None => {
                if let Some(foreign) =
                    present.values().filter(|file| !is_table_file(file.name())).map(ToString::to_string).min()
                {
                    bail!(say!("pack.not_empty", location, foreign));
                }
            }
        }
        present.retain(|path, file| is_table_file(file.name()) && path.matches('/').count() == 1);
        let copies = files_at(input, &format!("{root}/{KEPT_FILES}"))?;
        present.extend(copies.into_iter().map(|(path, file)| (format!("{KEPT_FILES}/{path}"), file)));
        // A pack's own files are no input here, and may be replaced.
        Ok(Destination { input: input.apart(), root, present, listed, has_manifest: manifest.is_some() })
    }

    /// Marks a new place as an unfinished pack, and clears away the drafts of a packing that was killed.
    pub fn begin(&self, source: &str) -> Result<()> {
        let mut folders = vec![Path::new(&self.root).to_owned()];
        while let Some(folder) = folders.pop().filter(|_| self.is_local()) {
            for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
                if entry.file_type()?.is_dir() {
                    folders.push(entry.path());
                } else if OutputFile::is_draft(&entry.file_name().to_string_lossy()) {
                    std::fs::remove_file(entry.path())?;
                }
            }
        }
        if self.has_manifest { Ok(()) } else { self.write_manifest(&Manifest::new(source.to_owned())) }
    }

    fn is_local(&self) -> bool {
        self.root.starts_with('/')
    }

    /// A file that is already there, and what the old manifest says of it.
    pub fn existing(&self, path: &str) -> Option<(&FileRef, Option<&FileEntry>)> {
        Some((self.present.get(path)?, self.listed.get(path)))
    }

    pub fn place(&self, path: &str) -> String {
        format!("{}/{path}", self.root)
    }

    pub fn create(&self, path: &str) -> Result<OutputFile> {
        let place = self.place(path);
        if let Some(folder) = Path::new(&place).parent().filter(|_| self.is_local()) {
            std::fs::create_dir_all(folder).with_context(|| say!("file.cannot_make", folder = folder.display()))?;
        }
        OutputFile::create(&self.input, &place)
    }

    fn write_manifest(&self, manifest: &Manifest) -> Result<()> {
        let mut file = self.create(MANIFEST)?;
        let text = manifest.to_text()?;
        writeln!(file, "{text}").with_context(|| say!("file.cannot_write", place = self.place(MANIFEST)))?;
        file.commit()
    }

    /// Makes `manifest` the pack, then removes the earlier files that are not `kept`.
    pub fn finish(&self, manifest: &Manifest, kept: &HashSet<&String>) -> Result<()> {
        self.write_manifest(manifest)?;
        for (path, file) in self.present.iter().filter(|(path, _)| !kept.contains(path)) {
            self.input.remove(file).with_context(|| say!("pack.outdated_file", file))?;
            let folders = Path::new(path).ancestors().skip(1).filter(|_| self.is_local());
            // This fails for any folder that is not empty.
            let _ = folders.map(|folder| Path::new(&self.root).join(folder)).try_for_each(std::fs::remove_dir);
        }
        Ok(())
    }
}

fn inside(location: &str) -> Message {
    say!("pack.inside_data", location)
}

fn files_at(input: &Input, location: &str) -> Result<HashMap<String, FileRef>> {
    match input.list(location, &Diagnostics::default()) {
        Ok(listing) => Ok(files_below(&listing.root)),
        Err(error) if Error::ends_query(&error) || Path::new(location).exists() => Err(error),
        Err(_) => Ok(HashMap::new()),
    }
}
