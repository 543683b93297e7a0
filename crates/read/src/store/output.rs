//! Files that appear whole or not at all.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ascq_base::cleanup::AtExit;
use ascq_base::say;
use tempfile::TempPath;

use super::network::wait;
use super::{FileRef, Input, LOCAL_STORE, Url};

const DRAFT_PREFIX: &str = ".ascq-draft-";

/// Takes the place of its destination on [`OutputFile::commit`]. Dropping it leaves the old file as it was.
/// Use it on blocking threads only.
pub struct OutputFile {
    destination: String,
    input: Input,
    target: Target,
    draft: BufWriter<File>,
    is_among_input: bool,
}

enum Target {
    File {
        path: PathBuf,
        draft: TempPath,
        _removal: AtExit,
    },
    Object(Url),
    /// Such as a pipe or `/dev/null`, which is written to and must not be replaced.
    Device,
}

impl OutputFile {
    /// `destination` is a path or a bucket's URL. One of `input`'s files is refused.
    pub fn create(input: &Input, destination: &str) -> Result<Self> {
        let url = Url::parse(destination)?;
        let open = || {
            ensure!(!destination.ends_with('/'), say!("output.is_folder"));
            let (target, draft) = match url {
                Some(url) => {
                    ensure!(!url.key.is_empty(), say!("output.is_bucket"));
                    input.bucket(&url)?;
                    (Target::Object(url), tempfile::tempfile().with_context(|| say!("output.no_temporary"))?)
                }
                None => local_draft(Path::new(destination.strip_prefix(LOCAL_STORE).unwrap_or(destination)))?,
            };
            target.refuse_input(input)?;
            Ok((target, draft))
        };
        let (target, draft) = open().with_context(|| format!("cannot write {destination}"))?;
        Ok(OutputFile {
            destination: destination.to_owned(),
            input: input.clone(),
            target,
            draft: BufWriter::new(draft),
            is_among_input: false,
        })
    }

    /// Has it remembered as ascq's own, so that a later output may replace it.
    pub fn among_input(self) -> Self {
        OutputFile { is_among_input: true, ..self }
    }

    pub(crate) fn destination(&self) -> &str {
        &self.destination
    }

    /// Whether a file of this name is what a killed process left of an output.
    pub fn is_draft(name: &str) -> bool {
        name.starts_with(DRAFT_PREFIX)
    }

    pub fn commit(self) -> Result<()> {
        let version = || self.is_among_input.then(|| self.input.locate(&self.destination).ok()).flatten();
        let replaced = version();
        let finish = || -> Result<()> {
            let content = self.draft.into_inner().map_err(io::Error::from)?;
            // More input may have been read since the draft was begun.
            self.target.refuse_input(&self.input)?;
            match self.target {
                Target::File { path, draft, _removal } => {
                    content.sync_all()?;
                    Ok(draft.persist(path).map_err(|failed| failed.error)?)
                }
                Target::Object(url) => {
                    let bucket = self.input.bucket(&url)?;
                    wait(async move { bucket.upload(&url.key, &content).await })
                }
                Target::Device => Ok(()),
            }
        };
        finish().with_context(|| format!("cannot write {}", self.destination))?;
        version().inspect(|file| super::own_output::remember(file, replaced.as_ref()));
        Ok(())
    }
}

fn local_draft(given: &Path) -> Result<(Target, File)> {
    let old = given.metadata().ok();
    // These may lead to an ordinary file that the shell has opened, perhaps with `>>`.
    let is_open_already =
        ["/dev/stdout", "/dev/stderr", "/dev/fd", "/proc"].iter().any(|start| given.starts_with(start));
    if is_open_already || old.as_ref().is_some_and(|old| !old.is_file()) {
        return Ok((Target::Device, File::options().append(true).open(given)?));
    }
    // A link stays a link, and what it leads to is replaced.
    let path = given.canonicalize().unwrap_or_else(|_| given.to_owned());
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    ensure!(folder.is_dir(), say!("output.no_folder", folder = folder.display()));
    let permissions = old.map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let draft = tempfile::Builder::new().prefix(DRAFT_PREFIX).permissions(permissions).tempfile_in(folder)?;
    let (file, draft) = draft.into_parts();
    Ok((Target::File { path, _removal: AtExit::remove_file(&draft), draft }, file))
}

impl Target {
    fn refuse_input(&self, input: &Input) -> Result<()> {
        let is_input = match self {
            Target::File { path, .. } => path.metadata().is_ok_and(|old| input.protects(|file| is_same(file, &old))),
            Target::Object(url) => input.protects(|file| {
                file.path == url.key && file.store.split_once("://").is_some_and(|(_, bucket)| bucket == url.bucket)
            }),
            Target::Device => false,
        };
        ensure!(!is_input, say!("output.is_input"));
        Ok(())
    }
}

/// By identity, since links give one file many paths.
fn is_same(file: &FileRef, other: &Metadata) -> bool {
    file.is_local()
        && file.size == other.len()
        && fs::metadata(&file.path).is_ok_and(|own| (own.dev(), own.ino()) == (other.dev(), other.ino()))
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}
