//! Reads single files of captures while a job is being worked out.

use anyhow::Result;
use ascq_base::Diagnostics;

use crate::format::sqlite::Database;
use crate::profile::capture::Capture;
use crate::profile::role::Role;
use crate::profile::task::survive;
use crate::store::{FileRef, Input};

pub struct Reader {
    pub input: Input,
    pub diagnostics: Diagnostics,
}

impl Reader {
    /// What `read` gets from the capture's file of this role. A damaged one is reported, and counts as absent.
    pub fn read<T>(
        &self,
        capture: &Capture,
        role: Role,
        read: impl FnOnce(&FileRef) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(file) = capture.file(role) else { return Ok(None) };
        let report = |cause| self.diagnostics.unreadable(capture.rank, file, None, cause);
        Ok(survive(read(file))?.map_err(report).ok())
    }

    pub fn read_database<T>(
        &self,
        capture: &Capture,
        role: Role,
        read: impl FnOnce(&Database) -> Result<T>,
    ) -> Result<Option<T>> {
        self.read(capture, role, |file| read(&Database::open(&self.input, file, &capture.journals())?))
    }
}
