//! Profiler output: PyTorch, MindSpore and bare msprof captures as text or SQLite, timelines, and cluster summaries.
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
mod trace;

use std::sync::Arc;

use anyhow::Result;

use crate::source::{Discovery, InputKind, Source};
use crate::store::{FileRef, Folder, Input};
use crate::table::{ReadFn, Table};

/// Which of a location's profiles are read.
#[derive(Debug, Clone, Default, PartialEq, Eq, clap::Args, serde::Serialize)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct ProfileOptions {
    /// Where DATA holds several jobs: the number of one in their list, or text that its captures' paths contain
    #[arg(long, value_name = "N|TEXT", help_heading = "Input")]
    pub job: Option<String>,
}

impl InputKind for ProfileOptions {
    fn name(&self) -> &'static str {
        "profile"
    }

    fn tables(&self) -> Vec<&'static Table> {
        tables::TABLES.to_vec()
    }

    fn discover(&self, discovery: &Discovery) -> Result<Arc<dyn Source>> {
        Ok(Arc::new(job::Job::new(discovery::find(discovery, self.job.as_deref())?, discovery)))
    }

    fn may_be_input(&self, _: &Input, file: &FileRef) -> bool {
        discovery::is_input_name(file.name())
    }

    fn is_capture(&self, folder: &Folder) -> bool {
        discovery::is_written_by_profiler(folder)
    }

    fn skips(&self, folder: &Folder, child: &str) -> bool {
        discovery::skips(folder, child)
    }

    fn raw_reader(&self) -> Option<ReadFn> {
        Some(job::raw::read)
    }
}
