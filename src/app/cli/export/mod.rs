//! `ascq export`: one subcommand for each kind of file.

mod dump;
mod expert;

use anyhow::Result;

use super::common::DataArgs;
use crate::app::console::{Status, with_progress};
use crate::export::trace::{self, TraceOptions};

#[derive(Debug, clap::Args)]
#[command(subcommand_value_name = "KIND", subcommand_help_heading = "Kinds")]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(Debug, clap::Subcommand)]
enum Kind {
    #[command(flatten)]
    Expert(Box<expert::Kind>),
    #[command(flatten)]
    Dump(Box<dump::Kind>),
    /// One timeline of some ranks and steps, on one clock and with the critical path marked, for Perfetto or MindStudio Insight
    Trace(Box<TraceArgs>),
}

#[derive(Debug, clap::Args)]
struct TraceArgs {
    /// The JSON file to write
    #[arg(short, long, value_name = "FILE")]
    output: String,

    #[command(flatten)]
    options: TraceOptions,

    #[command(flatten)]
    data: DataArgs,
}

pub fn main(args: Args) -> Result<Status> {
    match args.kind {
        Kind::Expert(kind) => expert::main(*kind),
        Kind::Dump(kind) => dump::main(*kind),
        Kind::Trace(args) => args.data.with_session(async |session| {
            with_progress(session, trace::export(session, &args.options, &args.output)).await?;
            Ok(Status::Answered)
        }),
    }
}
