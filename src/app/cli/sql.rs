//! `ascq sql`.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use ascq_engine::plain_error;
use futures::StreamExt;

use super::common::{DataArgs, OutputArgs, ParamArgs};
use crate::app::console::{Status, with_progress};
use crate::export::destination;
use crate::library::{read_sql, read_sql_from};
use crate::output;

#[derive(Debug, clap::Args)]
#[command(override_usage = "ascq sql [OPTIONS] <SQL> [DATA]\n       ascq sql [OPTIONS] -f <FILE> [DATA]")]
pub struct Args {
    /// One statement, or - to read it from standard input
    #[arg(required_unless_present = "file")]
    sql: Option<String>,

    /// Read the statement from a file
    #[arg(short, long)]
    file: Option<PathBuf>,

    #[command(flatten)]
    params: ParamArgs,

    #[command(flatten)]
    data: DataArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(mut args: Args) -> Result<Status> {
    let sql = match (&args.file, args.sql) {
        (Some(file), first) => {
            // With -f, the first word that is no flag is the data.
            ensure!(
                first.is_none() || args.data.data == "." || std::env::var_os("ASCQ_DATA").is_some(),
                "give either SQL or -f FILE"
            );
            args.data.data = first.unwrap_or(args.data.data);
            if file.as_os_str() == "-" { standard_input()? } else { read_sql(file)? }
        }
        (None, Some(sql)) if sql != "-" => sql,
        (None, _) => standard_input()?,
    };
    args.data.with_session(async |session| {
        if let Some(file) = &args.file {
            tokio::task::block_in_place(|| destination::protect(session, file));
        }
        let mut stream = with_progress(session, session.stream(&sql, &args.params.params())).await?;
        let (schema, runtime) = (stream.schema(), tokio::runtime::Handle::current());
        let mut batches =
            std::iter::from_fn(|| runtime.block_on(stream.next())).map(|batch| batch.map_err(plain_error));
        args.output.write(session, |out, format| output::write_batches(out, schema, &mut batches, format))?;
        Ok(Status::Answered)
    })
}

fn standard_input() -> Result<String> {
    read_sql_from(std::io::stdin()).context("cannot read standard input")
}
