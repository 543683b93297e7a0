//! Keeps an output from replacing its input, also input that the session does not read.

use std::path::Path;

use anyhow::Result;
use ascq_read::pack;
use ascq_read::store::{FileRef, OutputFile, Url};

use crate::{Diagnostics, Session};

/// Call it on a blocking thread.
pub fn create(session: &Session, destination: &str) -> Result<OutputFile> {
    let (input, options) = (session.input(), session.options());
    let named = options.kinds().flat_map(|kind| kind.named_locations());
    let data: Vec<_> = named.chain(options.baseline.as_deref()).chain([session.location()]).collect();
    if let Some(old) = replaced(session, destination, &data) {
        let paths = [old.path.as_str(), destination];
        data.iter().for_each(|location| input.protect(&input.locate(location).ok()));
        // Only what could be input is worth a walk through the folders, which may be huge.
        let may_be_input = |file: &FileRef| {
            pack::is_input_name(file.name()) || options.kinds().any(|kind| kind.may_be_input(input, file))
        };
        if may_be_input(&old) || may_be_input(&FileRef { path: destination.to_owned(), ..old.clone() }) {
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

/// What is wrong with the location is for a query that reads it to say.
fn protect_all_under(session: &Session, location: &str) {
    if let Ok(listing) = session.input().list(location, &Diagnostics::default()) {
        session.input().protect(listing.root.walk().flat_map(|folder| &folder.files));
    }
}
