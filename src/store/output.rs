//! Files that appear whole or not at all.

use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

use super::Input;

/// Takes the place of its destination on [`OutputFile::commit`]. Dropping it leaves the old file as it was.
/// Use it on blocking threads only.
pub struct OutputFile {
    destination: String,
    draft: BufWriter<NamedTempFile>,
}

impl OutputFile {
    pub fn create(_input: &Input, destination: &str) -> Result<Self> {
        let folder = Path::new(destination).parent().filter(|folder| !folder.as_os_str().is_empty());
        let draft = tempfile::Builder::new()
            .prefix(".ascq-draft-")
            .permissions(std::fs::Permissions::from_mode(0o666))
            .tempfile_in(folder.unwrap_or(Path::new(".")))
            .with_context(|| format!("cannot write {destination}"))?;
        Ok(OutputFile { destination: destination.to_owned(), draft: BufWriter::new(draft) })
    }

    pub fn commit(self) -> Result<()> {
        let finish = || -> io::Result<()> {
            let draft = self.draft.into_inner()?;
            draft.as_file().sync_all()?;
            draft.persist(&self.destination).map(drop).map_err(|failed| failed.error)
        };
        finish().with_context(|| format!("cannot write {}", self.destination))
    }
}

impl Write for OutputFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.draft.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.draft.flush()
    }
}
