//! Packs: every table of a location as Parquet, with a manifest. `docs/pack.md` describes the format.

mod chunk;
mod destination;
mod manifest;
mod open;
mod parquet_file;
mod read;
mod sources;
mod write;

pub use manifest::{EXPERT_INPUT, MANIFEST};
pub use open::Pack;
pub use read::{FORMAT, read};
pub use write::{Settings, write};

/// Whether a file of this name is part of a pack.
pub(crate) fn is_input_name(name: &str) -> bool {
    name == MANIFEST || destination::is_table_file(name)
}
