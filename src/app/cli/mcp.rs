//! `ascq mcp`.

use std::io::Write;

use anyhow::Result;

use crate::Options;
use crate::app::console::Status;
use crate::app::mcp;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folders, files and buckets that the tools may read; the first is their default data
    #[arg(value_name = "LOCATION", env = "ASCQ_DATA", default_value = ".")]
    locations: Vec<String>,

    /// The most rows that a call may ask for
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    max_rows: u32,

    /// Print the skill page, which teaches an agent the procedure, and stop
    #[arg(long)]
    skill: bool,

    #[command(flatten)]
    options: Options,
}

pub fn main(args: Args) -> Result<Status> {
    if args.skill {
        crate::app::console::StandardOutput.write_all(mcp::SKILL.as_bytes())?;
    } else {
        mcp::main(args.locations, args.options, args.max_rows as usize)?;
    }
    Ok(Status::Answered)
}
