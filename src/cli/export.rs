//! `ascq export`: one subcommand for each kind of file.

use anyhow::Result;

use super::{Status, export_dispatch};

#[derive(Debug, clap::Args)]
#[command(subcommand_value_name = "KIND", subcommand_help_heading = "Kinds")]
pub struct Args {
    #[command(subcommand)]
    kind: Kind,
}

#[derive(Debug, clap::Subcommand)]
enum Kind {
    /// Each GPU's weights on each expert's replicas, as JSON
    Dispatch(export_dispatch::Args),
}

pub fn main(args: Args) -> Result<Status> {
    match args.kind {
        Kind::Dispatch(args) => export_dispatch::main(args),
    }
}
