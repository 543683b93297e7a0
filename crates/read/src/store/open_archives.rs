//! Tells which paths lead into an archive, and opens each archive once.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use anyhow::Result;
use ascq_base::sync::lock;
use ascq_base::{Error, ErrorKind, say};

use super::archive::Archive;
use super::listing::has_archive_name;
use crate::store::{FileRef, Input, turn};

/// A worker lives long, and each open archive takes temporary disk.
const MOST_KEPT: usize = 8;

/// The archives that were used last, oldest first; or why one cannot be used.
#[derive(Default)]
pub struct Archives(Mutex<VecDeque<(FileRef, Opened)>>);

type Opened = Result<Arc<Archive>, Error>;

impl Archives {
    /// The archive that `location` is or lies in, and the path inside it. A `member` has its archive's time, which saves looking.
    pub fn around(
        &self,
        input: &Input,
        location: &str,
        member: Option<&FileRef>,
    ) -> Result<Option<(Arc<Archive>, String)>> {
        for (outer, inside) in splits(location) {
            // Opening takes long, and other threads that want the archive must wait for it.
            if let Some(archive) = turn::stand_aside(|| self.open(input, outer, member))? {
                return Ok(Some((archive, inside.to_owned())));
            }
        }
        Ok(None)
    }

    /// `None` if `outer` is no file: a folder may be named like an archive.
    fn open(&self, input: &Input, outer: &str, member: Option<&FileRef>) -> Result<Option<Arc<Archive>>> {
        let mut kept = lock(&self.0);
        let is_its = |file: &&FileRef| {
            file.to_string() == outer && member.is_some_and(|member| member.modified_ns == file.modified_ns)
        };
        let known = kept.iter().map(|(file, _)| file).find(is_its).cloned();
        let file = match known.map_or_else(|| find(input, outer), Ok) {
            Ok(file) => file,
            Err(error) if member.is_some() && Error::ends_query(&error) && !outer.starts_with('/') => {
                return Err(error);
            }
            // Whatever is wrong is met again, and reported, when the path is opened as an ordinary one.
            Err(_) => return Ok(None),
        };
        let opened = match kept.iter().position(|(other, _)| *other == file).and_then(|index| kept.remove(index)) {
            Some((_, opened)) => opened,
            None => match input.local_stored(&file).and_then(|local| Archive::open(file.clone(), local, input.skips()))
            {
                Err(error) if Error::ends_query(&error) => return Err(error),
                other => other
                    .map(Arc::new)
                    .map_err(|error| Error::of(&error.context(say!("file.cannot_read", file)), ErrorKind::BadInput)),
            },
        };
        kept.push_back((file.clone(), opened.clone()));
        if kept.len() > MOST_KEPT {
            kept.pop_front();
        }
        input.protect([&file]);
        Ok(Some(opened?))
    }
}

/// Its members' paths must show that it is an archive, so a link to a file of another name is not resolved.
fn find(input: &Input, outer: &str) -> Result<FileRef> {
    let mut file = input.locate_stored(outer)?;
    if !has_archive_name(&file.path) {
        file.path = std::path::absolute(outer.trim_start_matches("file://"))?.display().to_string();
    }
    Ok(file)
}

/// Each way to read `location` as an archive and a path inside it, which is empty for the archive itself.
fn splits(location: &str) -> impl Iterator<Item = (&str, &str)> {
    let ends = location.match_indices('/').map(|(end, _)| end).chain([location.len()]);
    ends.filter(|&end| has_archive_name(&location[..end]))
        .map(|end| (&location[..end], location[end..].trim_matches('/')))
}
