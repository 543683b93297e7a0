//! `ascq export`: one subcommand for each kind of file.

use std::io::Write;

use anyhow::Result;

use super::common::DataArgs;
use crate::app::console::{StandardOutput, Status, with_progress};
use crate::export::dispatch::{self, DispatchOptions};
use crate::export::vis::{self, VisOptions};

#[derive(Debug, clap::Args)]
#[command(subcommand_value_name = "KIND", subcommand_help_heading = "Kinds")]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(Debug, clap::Subcommand)]
enum Kind {
    /// Each GPU's weights on each expert's replicas, as JSON
    Dispatch {
        /// The JSON file to write
        #[arg(short, long, value_name = "FILE")]
        output: String,

        #[command(flatten)]
        options: DispatchOptions,

        #[command(flatten)]
        data: DataArgs,
    },
    /// Graphs of a precision dump, for the viewer of msprobe; with --baseline, a comparison
    Vis {
        /// The folder to write into: one .vis file for each step and rank
        #[arg(short, long, value_name = "DIR")]
        output: String,

        #[command(flatten)]
        options: VisOptions,

        #[command(flatten)]
        data: DataArgs,
    },
}

pub fn main(args: Args) -> Result<Status> {
    match args.kind {
        Kind::Dispatch { output, options, data } => data.with_session(async |session| {
            with_progress(session, dispatch::export(session, &options, &output)).await?;
            Ok(Status::Answered)
        }),
        Kind::Vis { output, options, data } => data.with_session(async |session| {
            for path in with_progress(session, vis::export(session, &options, &output)).await? {
                writeln!(StandardOutput, "{path}")?;
            }
            Ok(Status::Answered)
        }),
    }
}
