//! Keeps an output from replacing its input, also input that the session does not read.

use std::path::Path;

use anyhow::Result;
use ascq_read::pack;
use ascq_read::source::InputKind;
use ascq_read::store::{FileRef, OutputFile, Url, is_own_output, real_path};

use crate::{Diagnostics, Session};

/// How far up from a file its capture is looked for.
const CAPTURE_DEPTH: usize = 5;

/// Call it on a blocking thread.
pub fn create(session: &Session, destination: &str) -> Result<OutputFile> {
    let (input, options) = (session.input(), session.options());
    let data: Vec<_> = options.named_locations().chain([session.location()]).collect();
    let Some(place) = place_of(destination, &data) else { return OutputFile::create(input, destination) };
    let old = input.locate(destination).ok().filter(|old| old.size > 0);
    let in_capture = is_in_capture(session, &place, &data);
    if let Some(old) = old.as_ref() {
        data.iter().for_each(|location| input.protect(&input.locate(location).ok()));
        // Only what could be input is worth a walk through the folders, which may be huge.
        let may_be_input = |file: &FileRef| {
            pack::is_input_name(file.name()) || options.kinds().any(|kind| kind.may_be_input(input, file))
        };
        if !is_own_output(old) {
            if in_capture {
                input.protect([old]);
            } else if may_be_input(old) || may_be_input(&FileRef { path: destination.to_owned(), ..old.clone() }) {
                data.iter().for_each(|location| protect_all_under(session, location));
            }
        }
        if [old.path.as_str(), destination].iter().any(|path| path.to_lowercase().ends_with(".sql")) {
            options.query_dirs.iter().for_each(|folder| protect_all_under(session, &folder.to_string_lossy()));
        }
    }
    let file = OutputFile::create(input, destination)?;
    Ok(if in_capture || data.iter().any(|location| is_below(&place, location)) { file.among_input() } else { file })
}

/// Its path with links followed, or its URL. A bucket that holds none of the data is not asked about it.
fn place_of(destination: &str, data: &[&str]) -> Option<String> {
    let url = |location| Url::parse(location).ok().flatten();
    match url(destination) {
        Some(place) => data
            .iter()
            .filter_map(|location| url(location))
            .any(|data| data.bucket == place.bucket)
            .then(|| place.to_string()),
        None => Some(real_path(destination)?.to_str()?.to_owned()),
    }
}

fn is_below(place: &str, location: &str) -> bool {
    let location = place_of(location, &[location]).unwrap_or_else(|| location.to_owned());
    Path::new(place).starts_with(location)
}

/// Loose input files make a capture only of a folder that holds some of the data.
fn is_in_capture(session: &Session, place: &str, data: &[&str]) -> bool {
    let (input, options) = (session.input(), session.options());
    let folders = place.rmatch_indices('/').map(|(end, _)| &place[..end]).take(CAPTURE_DEPTH);
    folders.enumerate().filter_map(|(height, path)| Some((height, input.look_into(path).ok()?))).any(
        |(height, folder)| {
            let is_beside = |location: &&str| input.locate(location).is_ok_and(|file| folder.files.contains(&file));
            let is_of_data = || data.iter().any(|location| is_below(place, location) || is_beside(location));
            let is_foreign_input = |file: &FileRef| options.profile.may_be_input(input, file) && !is_own_output(file);
            options.kinds().any(|kind| kind.is_capture(&folder))
                || height == 0 && folder.files.iter().any(is_foreign_input) && is_of_data()
        },
    )
}

/// Protects a file that was read without the session.
pub fn protect(session: &Session, file: &Path) {
    session.input().protect(&session.input().locate(&file.to_string_lossy()).ok());
}

/// What is wrong with the location is for a query that reads it to say.
fn protect_all_under(session: &Session, location: &str) {
    if let Ok(listing) = session.input().list(location, &Diagnostics::default()) {
        session.input().protect(listing.root.walk().flat_map(|folder| &folder.files));
    }
}
