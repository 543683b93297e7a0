//! What the commands share: opening the data, and writing results.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, ensure};
use clap::ValueEnum;

use crate::app::console::{StandardOutput, Status, is_closed_pipe, tell_diagnostics, tell_stats};
use crate::app::memory_watch;
use crate::export::destination;
use crate::library::Params;
use crate::output::{Format, Target};
use crate::{Error, ErrorKind, Options, Session};

#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct DataArgs {
    /// A folder, a file, s3://bucket/prefix or obs://bucket/prefix
    #[arg(value_name = "DATA", env = "ASCQ_DATA", default_value = ".")]
    pub data: String,

    #[command(flatten)]
    pub options: Options,

    /// At the end, print the requests, bytes and time that it took
    #[arg(long, help_heading = "Output")]
    pub stats: bool,
}

impl DataArgs {
    /// Opens the data and does `work` on it, then prints the notes and names what was unreadable.
    pub fn with_session(self, work: impl AsyncFnOnce(&Session) -> Result<Status>) -> Result<Status> {
        block_on(&self.options.clone(), async {
            let started = Instant::now();
            let session = Session::open(&self.data, self.options)?;
            let result = work(&session).await;
            if !result.as_ref().is_err_and(is_closed_pipe) {
                tell_diagnostics(session.diagnostics());
                if self.stats {
                    tell_stats(&session, started.elapsed());
                }
            }
            let unreadable = session.diagnostics().problem_count() > 0;
            result.map(|status| if unreadable && status == Status::Answered { Status::SomeUnreadable } else { status })
        })
    }
}

/// Runs `work` under the memory watch, and does not wait for reads that it abandoned. Sessions compute on their own threads.
pub fn block_on<T>(options: &Options, work: impl Future<Output = Result<T>>) -> Result<T> {
    memory_watch::start(options);
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    let told = |error| {
        if is_closed_pipe(&error) {
            error
        } else {
            Error::of(&error, ErrorKind::BadQuery).in_language(options.lang).into()
        }
    };
    result.map_err(told)
}

#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to write the result [default: from the extension of -o, else table]
    #[arg(long, value_enum)]
    format: Option<Format>,

    /// Short for --format json
    #[arg(long, conflicts_with = "format")]
    json: bool,

    /// Write to this file or bucket URL instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<String>,
}

impl OutputArgs {
    fn format(&self) -> Format {
        let extension =
            self.output.as_ref().and_then(|file| Format::from_str(Path::new(file).extension()?.to_str()?, true).ok());
        self.format.or(self.json.then_some(Format::Json)).or(extension).unwrap_or(Format::Table)
    }

    /// Gives `write` the destination. It blocks, so it runs outside the runtime's own threads.
    pub fn write(
        &self,
        session: &Session,
        write: impl FnOnce(&mut (dyn Write + Send), Target) -> Result<()>,
    ) -> Result<()> {
        let format = self.format();
        tokio::task::block_in_place(|| match self.output.as_deref().filter(|file| *file != "-") {
            Some(place) => {
                let mut file = destination::create(session, place)?;
                write(&mut file, format.into()).map_err(|error| error.context(format!("{place} was not written")))?;
                file.commit()
            }
            None => {
                ensure!(
                    format != Format::Parquet || !io::stdout().is_terminal(),
                    "Parquet is not for a terminal: give -o FILE"
                );
                let mut out = BufWriter::new(StandardOutput);
                write(&mut out, format.on_stdout())?;
                Ok(out.flush()?)
            }
        })
    }
}

#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct ParamArgs {
    /// Give a parameter a value
    #[arg(long = "param", value_name = "NAME=VALUE", value_parser = name_and_value)]
    pairs: Vec<(String, String)>,
}

impl ParamArgs {
    pub fn params(&self) -> Params {
        self.pairs.iter().fold(Params::new(), |params, (name, value)| params.with(name, value))
    }
}

fn name_and_value(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.to_owned(), value.to_owned())).ok_or("write it as NAME=VALUE")
}
