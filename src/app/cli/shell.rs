//! `ascq shell`.

use anyhow::{Result, ensure};
use tokio::runtime::Handle;

use super::common::DataArgs;
use crate::app::console::Status;
use crate::app::shell::Shell;
use crate::output::Format;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// How to print results, until .format changes it
    #[arg(long, value_enum, default_value = "table")]
    format: Format,

    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,

    #[command(flatten)]
    data: DataArgs,
}

pub fn main(args: Args) -> Result<Status> {
    ensure!(args.format != Format::Parquet, "the shell prints text; for Parquet, use ascq sql -o FILE.parquet");
    let format = if args.json { Format::Json } else { args.format };
    args.data.with_session(async |session| {
        let shell = Shell::new(session.clone(), Handle::current(), format)?;
        let outcome = tokio::task::block_in_place(|| shell.run());
        // Each answer has already named what it left out.
        session.diagnostics().forget_all();
        outcome
    })
}
