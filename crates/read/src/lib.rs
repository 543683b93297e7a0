//! Stores, file formats and the kinds of input, read into Arrow batches. Readers know formats and hold no opinions.

pub mod dump;
pub mod expert;
pub mod format;
pub mod limits;
pub mod own_table;
pub mod pack;
pub mod profile;
pub mod registry;
pub mod source;
pub mod store;
pub mod table;
