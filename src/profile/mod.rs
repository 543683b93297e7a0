//! Profiler output: PyTorch, MindSpore and bare msprof captures as text or SQLite, and cluster summaries.
//!
//! `discovery` finds each rank's files, `plan` chooses among them for a table, `files` knows each format,
//! and `tables` declares the tables and fills them.

mod discovery;
mod files;
mod groups;
mod job;
mod members;
mod names;
mod plan;
mod raw;
mod role;
mod tables;
mod task;

use std::sync::Arc;

use anyhow::Result;

use crate::source::{Discovery, Source};
pub use discovery::is_input_path;
pub use raw::read as read_raw;
pub use tables::TABLES;

/// Finds this domain's input. With none, the error holds a [`crate::problem::NotFound`] that says what was looked for.
pub fn discover(discovery: &Discovery) -> Result<Arc<dyn Source>> {
    let found = discovery::find(discovery)?;
    Ok(Arc::new(job::Job::new(found, discovery)))
}
