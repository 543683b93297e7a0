//! The stated limits on input. Each is far above real use, and `docs/inputs.md` lists them.

use anyhow::{Result, ensure};
use ascq_base::{Error, say};

/// One CSV record, with any line ends inside its quotes.
pub const MAX_LINE_BYTES: usize = 16 << 20;

/// Columns of one CSV file.
pub const MAX_COLUMNS: usize = 4096;

/// Lines above a CSV file's header.
pub const MAX_TITLE_LINES: usize = 50;

/// Arrays and objects inside each other. `jiter` applies the same figure to the values it skips.
pub const MAX_JSON_DEPTH: usize = 200;

/// A file that has to be in memory whole: JSON, and CSV in another encoding than UTF-8.
pub const MAX_DOCUMENT_BYTES: u64 = 4 << 30;

/// One event of a timeline, and all that stands before or after the events.
pub const MAX_EVENT_BYTES: usize = 16 << 20;

/// A file of `--table`, and its rows in memory.
pub const MAX_OWN_TABLE_BYTES: u64 = 256 << 20;
/// The highest rank number.
pub const MAX_RANK: i64 = (1 << 20) - 1;

/// Files and folders in one archive.
pub const MAX_ARCHIVE_MEMBERS: usize = 4_000_000;

/// The path of an archive's member.
pub const MAX_MEMBER_NAME_BYTES: usize = 4096;

/// What an archive of this size may unpack to. Captures shrink to about a tenth.
pub fn max_unpacked_bytes(archive_bytes: u64) -> u64 {
    archive_bytes.saturating_mul(200).max(256 << 20)
}

pub fn check_rank(rank: i64) -> Result<i64> {
    ensure!((0..=MAX_RANK).contains(&rank), Error::limit(say!("limit.rank", rank, max_rank = MAX_RANK)));
    Ok(rank)
}

pub fn check_document_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_DOCUMENT_BYTES, Error::limit(say!("limit.gib", bytes, gib = MAX_DOCUMENT_BYTES >> 30)));
    Ok(())
}
