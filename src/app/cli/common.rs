//! What the commands share: opening the data, and writing results.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, anyhow, ensure};
use ascq_base::say;
use clap::ValueEnum;

use crate::app::console::{StandardOutput, Status, is_closed_pipe, tell_diagnostics, tell_stats};
use crate::app::runtime::block_on;
use crate::export::destination;
use crate::library::Params;
use crate::output::{Format, Target};
use crate::{Options, Session};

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

#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Output")]
pub struct OutputArgs {
    /// How to write the result [default: by the extension of -o, else table]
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
    fn format(&self) -> Result<Format> {
        const PLAIN_TEXT: [&str; 4] = ["txt", "text", "log", "out"];
        let extension = self.output.as_ref().and_then(|file| Path::new(file).extension()?.to_str());
        let extension =
            extension.filter(|end| end.chars().all(char::is_alphabetic) && !PLAIN_TEXT.contains(&&*end.to_lowercase()));
        match (self.format.or(self.json.then_some(Format::Json)), extension) {
            (Some(format), _) => Ok(format),
            (None, Some(end)) => {
                Format::from_str(end, true).map_err(|_| anyhow!(say!("output.unknown_extension", end)))
            }
            (None, None) => Ok(Format::Table),
        }
    }

    /// Gives `write` the destination. It blocks, so it runs outside the runtime's own threads.
    pub fn write(
        &self,
        session: &Session,
        write: impl FnOnce(&mut (dyn Write + Send), Target) -> Result<()>,
    ) -> Result<()> {
        tokio::task::block_in_place(|| match self.output.as_deref().filter(|file| *file != "-") {
            Some(place) => {
                let mut file = destination::create(session, place)?;
                write(&mut file, self.format()?.into())
                    .map_err(|error| error.context(format!("{place} was not written")))?;
                file.commit()
            }
            None => {
                let format = self.format()?;
                ensure!(
                    format != Format::Parquet || !io::stdout().is_terminal(),
                    "Parquet is not for a terminal: give -o FILE"
                );
                let mut out = BufWriter::new(StandardOutput);
                // A reader that has had enough does not change the exit status.
                let written = write(&mut out, format.on_stdout()).and_then(|()| Ok(out.flush()?));
                written.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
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
