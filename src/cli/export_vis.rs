//! `ascq export vis`.

use std::io::Write;

use anyhow::Result;

use super::Status;
use super::common::{DataArgs, StandardOutput, with_progress};
use crate::dump::vis::{self, VisOptions};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folder to write into: one .vis file for each step and rank
    #[arg(short, long, value_name = "DIR")]
    output: String,

    #[command(flatten)]
    options: VisOptions,

    #[command(flatten)]
    data: DataArgs,
}

pub fn main(args: Args) -> Result<Status> {
    args.data.with_session(async |session| {
        for path in with_progress(session, vis::export(session, &args.options, &args.output)).await? {
            writeln!(StandardOutput, "{path}")?;
        }
        Ok(Status::Answered)
    })
}
