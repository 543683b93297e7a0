//! File formats that several readers share. Each way in which a file can be messy is mended here, once.

pub mod csv;
pub mod json;
pub mod new_database;
pub mod number;
pub mod sqlite;
pub mod tensor;

use anyhow::Result;
use ascq_base::text;
use bytes::Bytes;

use crate::store::{FileRef, Input};

/// A whole text file as UTF-8.
pub fn read_text(input: &Input, file: &FileRef) -> Result<Bytes> {
    crate::limits::check_document_size(file.size)?;
    let content = input.content(file, crate::limits::MAX_DOCUMENT_BYTES + 1)?;
    crate::limits::check_document_size(content.len() as u64)?;
    text::decode(content)
}

/// Runs `read` on a JSON file.
pub fn read_json<T>(input: &Input, file: &FileRef, read: impl FnOnce(&mut json::Json) -> Result<T>) -> Result<T> {
    json::parse(&read_text(input, file)?, read)
}
