//! Packs: every table of a location as Parquet, with a manifest. `docs/pack.md` describes the format.

mod chunk;
mod destination;
mod manifest;
mod open;
mod parquet_file;
mod read;
mod sources;
mod write;

use manifest::{KEPT_FILES, MANIFEST};
pub use open::Location;
pub use read::{FORMAT, read};
pub use write::{Settings, Summary, write};

use crate::store::Folder;

/// Whether a file of this name is part of a pack.
pub fn is_input_name(name: &str) -> bool {
    name == MANIFEST || destination::is_table_file(name)
}

/// The kept files are listed only when flags ask for them.
pub fn skips(folder: &Folder, child: &str) -> bool {
    child == KEPT_FILES && folder.file(MANIFEST).is_some()
}

/// Before the name of a table that is kept a second time, as it is without timelines.
const SUMMARIES_PREFIX: &str = "summaries.";
