//! The files that a pack was made from, and whether they have changed since.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use ascq_base::{Diagnostics, Message, say};

use super::manifest::{Manifest, SourceFile};
use crate::store::{FileRef, Input, Listing};

pub fn path_below(root: &str, file: &FileRef) -> String {
    let path = file.to_string();
    let below = path.strip_prefix(root.trim_end_matches('/')).and_then(|rest| rest.strip_prefix('/'));
    below.map(str::to_owned).unwrap_or(path)
}

/// A file's name without its numbers. Logs and results that appear beside a capture are of no kind that was read.
fn kind_of(path: &str) -> String {
    path.rsplit('/').next().unwrap_or_default().replace(|c: char| c.is_ascii_digit(), "")
}

fn record(root: &str, file: &FileRef) -> SourceFile {
    SourceFile { path: path_below(root, file), size: file.size, modified_ns: file.modified_ns }
}

fn of_kinds<'a>(listing: &'a Listing, kinds: &'a HashSet<String>) -> impl Iterator<Item = &'a FileRef> {
    listing.root.walk().flat_map(|folder| &folder.files).filter(|file| kinds.contains(&kind_of(&file.path)))
}

/// The source's absolute location, and its files: those that were read, and others of their kinds.
/// A source that is one file, such as an archive, stands for all it holds.
pub fn describe(
    input: &Input,
    location: &str,
    listing: &Listing,
    used: &HashSet<FileRef>,
) -> (String, Vec<SourceFile>) {
    if let Ok(file) = input.locate(location) {
        return (file.to_string(), vec![record(&file.to_string(), &file)]);
    }
    let (root, kinds) = (&listing.root.path, used.iter().map(|file| kind_of(&file.path)).collect());
    let files = used.iter().chain(of_kinds(listing, &kinds)).map(|file| record(root, file));
    (root.clone(), files.map(|file| (file.path.clone(), file)).collect::<BTreeMap<_, _>>().into_values().collect())
}

/// How the source differs now. A source that is gone has not changed, and one in a bucket is
/// looked at only from a pack in the same bucket, where the keys are known to be meant for it.
pub fn changes(input: &Input, manifest: &Manifest, pack_file: &FileRef) -> Option<Message> {
    let source = &manifest.source;
    if !source.starts_with('/') && !format!("{source}/").starts_with(&format!("{}/", pack_file.store)) {
        return None;
    }
    let mut now = present_files(input, manifest).ok().filter(|now| !now.is_empty())?;
    let mut changes = Vec::new();
    for then in &manifest.sources {
        let elsewhere = || Some(record(source, &input.locate(then.path.starts_with('/').then_some(&then.path)?).ok()?));
        match now.remove(&then.path).or_else(elsewhere) {
            Some(file) if file == *then => {}
            Some(_) => changes.push(say!("pack.changed", path = then.path)),
            None if then.path.starts_with('/') || then.path.contains("://") => {}
            None => changes.push(say!("pack.gone", path = then.path)),
        }
    }
    changes.extend(now.keys().map(|path| say!("pack.new", path)));
    match &changes[..] {
        [] => None,
        [only] => Some(only.clone()),
        [first, others @ ..] => Some(say!("list.and_more", first, count = others.len())),
    }
}

fn present_files(input: &Input, manifest: &Manifest) -> Result<BTreeMap<String, SourceFile>> {
    let files = match input.locate(&manifest.source) {
        Ok(file) => vec![file],
        Err(_) => {
            let kinds = manifest.sources.iter().map(|file| kind_of(&file.path)).collect();
            of_kinds(&input.list(&manifest.source, &Diagnostics::default())?, &kinds).cloned().collect()
        }
    };
    Ok(files.iter().map(|file| record(&manifest.source, file)).map(|file| (file.path.clone(), file)).collect())
}
