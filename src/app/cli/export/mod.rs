//! `ascq export`: one subcommand for each kind of file.

mod dump;
mod expert;

use anyhow::Result;

use crate::app::console::Status;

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
}

pub fn main(args: Args) -> Result<Status> {
    match args.kind {
        Kind::Expert(kind) => expert::main(*kind),
        Kind::Dump(kind) => dump::main(*kind),
    }
}
