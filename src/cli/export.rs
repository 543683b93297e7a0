//! `ascq export`: one subcommand for each kind of file.

use anyhow::Result;

use super::{Status, export_dispatch, export_vis};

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
    /// Graphs of a precision dump, for the viewer of msprobe; with --baseline, a comparison
    Vis(export_vis::Args),
}

pub fn main(args: Args) -> Result<Status> {
    match args.kind {
        Kind::Dispatch(args) => export_dispatch::main(args),
        Kind::Vis(args) => export_vis::main(args),
    }
}
