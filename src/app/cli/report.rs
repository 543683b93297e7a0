//! `ascq report`.

use std::io::Write;

use anyhow::{Context, Result};

use super::common::{DataArgs, ParamArgs};
use crate::app::console::{StandardOutput, Status, with_progress};
use crate::export::destination;
use crate::html;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The page to write: a file, a bucket URL, or - for standard output
    #[arg(short, long, value_name = "FILE.html")]
    output: String,

    #[command(flatten)]
    params: ParamArgs,

    #[command(flatten)]
    data: DataArgs,
}

pub fn main(args: Args) -> Result<Status> {
    args.data.with_session(async |session| {
        // Made first, so that a wrong destination does not cost a whole run.
        let create = || destination::create(session, &args.output);
        let file = tokio::task::block_in_place(|| (args.output != "-").then(create).transpose())?;
        let page = with_progress(session, html::page(session, &args.params.params())).await?;
        tokio::task::block_in_place(|| match file {
            Some(mut file) => {
                file.write_all(page.as_bytes()).with_context(|| format!("{} was not written", args.output))?;
                file.commit()
            }
            None => Ok(StandardOutput.write_all(page.as_bytes())?),
        })?;
        Ok(Status::Answered)
    })
}
