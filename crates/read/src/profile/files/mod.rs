//! One module for each kind of file, or for each kind of record where text and database say the same.

mod by_id;
pub mod calls;
mod database;
pub mod device;
pub mod host;
pub mod host_database;
pub mod kernel_csv;
pub mod links;
pub mod metadata;
pub mod partial;
pub mod pieces;
pub mod reader;
pub mod sightings;
pub mod spellings;
pub mod statistics;
pub mod step_times;
pub mod timeline;
pub mod traffic;
pub mod tree;
