//! Files for the viewers of precision dumps.

use std::io::Write;

use anyhow::Result;

use crate::app::cli::common::DataArgs;
use crate::app::console::{StandardOutput, Status, with_progress};
use crate::export::vis::{self, VisOptions};

#[derive(Debug, clap::Subcommand)]
pub enum Kind {
    /// Graphs of a precision dump, for the viewer of msprobe; with --baseline, a comparison
    Vis {
        /// The folder to write into: one .vis.db for msprobe 26, and a .vis for each step and rank for 1.2.2
        #[arg(short, long, value_name = "DIR")]
        output: String,

        #[command(flatten)]
        options: VisOptions,

        #[command(flatten)]
        data: DataArgs,
    },
}

pub fn main(kind: Kind) -> Result<Status> {
    match kind {
        Kind::Vis { output, options, data } => data.with_session(async |session| {
            for path in with_progress(session, vis::export(session, &options, &output)).await? {
                writeln!(StandardOutput, "{path}")?;
            }
            Ok(Status::Answered)
        }),
    }
}
