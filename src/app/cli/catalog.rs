//! `ascq list` and `ascq describe`.

use anyhow::Result;
use ascq_read::table::RAW_PREFIX;

use super::common::{DataArgs, OutputArgs};
use crate::app::console::Status;
use crate::catalog::{self, Kind};
use crate::{Options, output};

#[derive(Debug, clap::Args)]
pub struct ListArgs {
    /// List only one kind
    kind: Option<Kind>,

    /// List the raw.* tables of this data instead
    #[arg(long, value_name = "DATA", conflicts_with = "kind")]
    raw: Option<String>,

    #[command(flatten)]
    options: Options,

    #[command(flatten)]
    output: OutputArgs,
}

#[derive(Debug, clap::Args)]
pub struct DescribeArgs {
    /// A query, table or function; a raw.* table is looked up in DATA
    name: String,

    #[command(flatten)]
    data: DataArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn list(args: ListArgs) -> Result<Status> {
    DataArgs { data: args.raw.clone().unwrap_or_default(), options: args.options, stats: false }.with_session(
        async |session| {
            let rows = match args.raw {
                None => catalog::list(session.library(), args.kind)?,
                Some(_) => crate::RowSet::of_text(
                    ["name"],
                    session.raw_tables().await?.iter().map(|name| [Some(format!("{RAW_PREFIX}{name}"))]),
                )?,
            };
            args.output.write(session, |out, format| output::write_rows(out, &rows, format))?;
            Ok(Status::Answered)
        },
    )
}

pub fn describe(args: DescribeArgs) -> Result<Status> {
    args.data.with_session(async |session| {
        let answer = catalog::describe_in(session, &args.name).await?;
        args.output.write(session, |out, format| output::write_answer(out, &answer, format))?;
        Ok(Status::Answered)
    })
}
