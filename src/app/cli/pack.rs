//! `ascq pack`.

use anyhow::Result;
use ascq_base::size;

use super::common::DataArgs;
use crate::Options;
use crate::app::console::{Status, tell, with_progress};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A folder, an archive, s3://bucket/prefix or obs://bucket/prefix
    #[arg(value_name = "DATA")]
    data: String,

    /// A new or empty folder or prefix; or an earlier pack, to finish or update it
    #[arg(value_name = "DEST")]
    destination: String,

    /// Leave out the raw.* tables, which repeat most of the data
    #[arg(long)]
    no_raw: bool,

    /// At the end, print the requests, bytes and time that it took
    #[arg(long)]
    stats: bool,

    #[command(flatten)]
    options: Options,
}

pub fn main(args: Args) -> Result<Status> {
    anyhow::ensure!(args.options.baseline.is_none(), "a pack holds one run; pack the baseline by itself");
    DataArgs { data: args.data, options: args.options, stats: args.stats }.with_session(async |session| {
        let packed = with_progress(session, session.pack(&args.destination, !args.no_raw)).await?;
        let kept = (packed.files_kept > 0).then(|| format!("; {} of them were already there", packed.files_kept));
        tell(&format!(
            "packed {} rows of {} tables into {}: {} in {} files{}",
            packed.rows,
            packed.tables,
            args.destination,
            size::format(packed.bytes),
            packed.files,
            kept.unwrap_or_default()
        ));
        Ok(Status::Answered)
    })
}
