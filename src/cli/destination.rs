//! Keeps a command's output from replacing its input, also input that the command does not read.

use std::path::Path;

use anyhow::Result;

use crate::store::{FileRef, OutputFile, Url};
use crate::{Diagnostics, Session, dump, expert, pack, profile};

/// Call it on a blocking thread.
pub fn create(session: &Session, destination: &str) -> Result<OutputFile> {
    let (input, options) = (session.input(), session.options());
    let named = [&options.baseline, &options.expert.placement, &options.expert.load];
    let data: Vec<_> = named.into_iter().flatten().map(String::as_str).chain([session.location()]).collect();
    if let Some(old) = replaced(session, destination, &data) {
        let paths = [old.path.as_str(), destination];
        data.iter().for_each(|location| input.protect(&input.locate(location).ok()));
        // Only what could be input is worth a walk through the folders, which may be huge.
        if paths.into_iter().any(is_named_like_data) || expert::is_input(input, &old) {
            data.iter().for_each(|location| protect_all_under(session, location));
        }
        if paths.iter().any(|path| path.to_lowercase().ends_with(".sql")) {
            options.query_dirs.iter().for_each(|folder| protect_all_under(session, &folder.to_string_lossy()));
        }
    }
    OutputFile::create(input, destination)
}

/// Protects a file that was read without the session.
pub fn protect(session: &Session, file: &Path) {
    session.input().protect(&session.input().locate(&file.to_string_lossy()).ok());
}

/// The file that is at `destination` now. A bucket is asked only about a place in the data.
fn replaced(session: &Session, destination: &str, data: &[&str]) -> Option<FileRef> {
    let url = |location| Url::parse(location).ok().flatten();
    let is_in_data = |place: Url| data.iter().filter_map(|location| url(location)).any(|data| data.holds(&place));
    url(destination).is_none_or(is_in_data).then(|| session.input().locate(destination).ok())?
}

fn is_named_like_data(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or_default();
    profile::is_input_path(path) || dump::is_input_name(name) || pack::is_input_name(name)
}

/// What is wrong with the location is for a query that reads it to say.
fn protect_all_under(session: &Session, location: &str) {
    if let Ok(listing) = session.input().list(location, &Diagnostics::default()) {
        session.input().protect(listing.root.walk().flat_map(|folder| &folder.files));
    }
}
