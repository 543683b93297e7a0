//! An SQLite database that is built in a temporary file, so that it can go wherever other output can.

use std::fs::File;
use std::io::Write;

use anyhow::{Context, Result};
use ascq_base::say;
use rusqlite::Connection;
use tempfile::TempPath;

pub struct NewDatabase {
    pub connection: Connection,
    content: File,
}

impl NewDatabase {
    /// All statements run in one transaction.
    pub fn create() -> Result<Self> {
        let file = tempfile::Builder::new().prefix("ascq-").tempfile().with_context(|| say!("output.no_temporary"))?;
        let (content, path): (File, TempPath) = file.into_parts();
        let connection = Connection::open(&path)?;
        // With no journal SQLite needs no name for the file, which is dropped here: nothing is left however the process ends.
        connection.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN EXCLUSIVE")?;
        Ok(NewDatabase { connection, content })
    }

    pub fn write_to(mut self, output: &mut impl Write) -> Result<()> {
        self.connection.execute_batch("COMMIT")?;
        std::io::copy(&mut self.content, output)?;
        Ok(())
    }
}
