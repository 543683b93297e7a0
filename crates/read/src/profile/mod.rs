//! Profiler output: PyTorch, MindSpore and bare msprof captures as text or SQLite, and cluster summaries.
//!
//! `files` knows each format, `discovery` finds each rank's files, `job` works out what takes all ranks to know,
//! and `tables` declares the tables and fills them.

mod capture;
mod discovery;
mod files;
mod job;
mod members;
mod names;
mod role;
mod tables;
mod task;

use std::sync::Arc;

use anyhow::Result;

use crate::source::{Discovery, InputKind, Source};
use crate::store::{FileRef, Folder, Input};
use crate::table::{ReadFn, Table};

pub struct Profiles;

impl InputKind for Profiles {
    fn name(&self) -> &'static str {
        "profile"
    }

    fn tables(&self) -> Vec<&'static Table> {
        tables::TABLES.to_vec()
    }

    fn discover(&self, discovery: &Discovery) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(job::Job::new(discovery::find(discovery)?, discovery)))
    }

    fn may_be_input(&self, _: &Input, file: &FileRef) -> bool {
        discovery::is_input_path(&file.path)
    }

    fn skips(&self, folder: &Folder, child: &str) -> bool {
        discovery::skips(folder, child)
    }

    fn raw_reader(&self) -> Option<ReadFn> {
        Some(job::raw::read)
    }
}
