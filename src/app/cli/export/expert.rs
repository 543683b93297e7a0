//! Files for the engines that serve experts.

use anyhow::Result;

use crate::app::cli::common::DataArgs;
use crate::app::console::{Status, with_progress};
use crate::export::dispatch::{self, DispatchOptions};

#[derive(Debug, clap::Subcommand)]
pub enum Kind {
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
}

pub fn main(kind: Kind) -> Result<Status> {
    match kind {
        Kind::Dispatch { output, options, data } => data.with_session(async |session| {
            with_progress(session, dispatch::export(session, &options, &output)).await?;
            Ok(Status::Answered)
        }),
    }
}
