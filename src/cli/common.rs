//! What the commands share: opening the data, writing results, and talking on standard error.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use clap::ValueEnum;
use indicatif::{ProgressBar, ProgressStyle};

use super::{Status, destination};
use crate::library::Params;
use crate::output::{Format, Target, printable};
use crate::sync::STACK_BYTES;
use crate::{Diagnostics, Options, Session, WorkerStats};

/// More than this many notes, or problems, are counted instead of printed.
const MAX_MESSAGES: usize = 100;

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
        block_on(self.options.thread_count(), async {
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

/// Runs `work` on a runtime of `threads` threads, and does not wait for reads that it abandoned.
pub fn block_on<T>(threads: usize, work: impl Future<Output = Result<T>>) -> Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .thread_stack_size(STACK_BYTES)
        .enable_all()
        .build()?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    result
}

/// Shows a progress bar on a terminal while `work` takes its time.
pub async fn with_progress<T>(session: &Session, work: impl Future<Output = T>) -> T {
    if !io::stderr().is_terminal() {
        return work.await;
    }
    let style = ProgressStyle::with_template("{spinner} reading {bar:30} {pos}/{len} files, {elapsed}");
    let bar = ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let bar = bar.with_finish(indicatif::ProgressFinish::AndClear);
    let mut work = std::pin::pin!(work);
    loop {
        if let Ok(result) = tokio::time::timeout(Duration::from_millis(200), &mut work).await {
            return result;
        }
        bar.set_length(session.progress().planned());
        bar.set_position(session.progress().done());
        bar.tick();
    }
}

/// One message on standard error.
pub fn tell(message: &str) {
    let lines: Vec<_> = message.lines().map(printable).collect();
    let _ = writeln!(io::stderr(), "ascq: {}", lines.join("\n  "));
}

pub fn tell_diagnostics(diagnostics: &Diagnostics) {
    let mut problems: Vec<_> = diagnostics.problems().iter().map(ToString::to_string).collect();
    problems.dedup();
    for (messages, kind) in [(diagnostics.notes(), "notes"), (problems, "unreadable files")] {
        messages.iter().take(MAX_MESSAGES).for_each(|message| tell(message));
        if messages.len() > MAX_MESSAGES {
            tell(&format!("and {} more {kind}", messages.len() - MAX_MESSAGES));
        }
    }
}

fn tell_stats(session: &Session, time: Duration) {
    tell(&format!("stats: {}, {:.2} s", session.input().meter().total(), time.as_secs_f64()));
    for WorkerStats { url, parts, traffic } in session.worker_stats() {
        tell(&format!("stats: worker {url} read {parts} files, {traffic}"));
    }
}

/// Standard output, whose errors say that they are its own.
pub struct StandardOutput;

impl StandardOutput {
    fn named(error: io::Error) -> io::Error {
        io::Error::new(error.kind(), format!("cannot write to standard output: {error}"))
    }
}

impl Write for StandardOutput {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        io::stdout().write(bytes).map_err(Self::named)
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush().map_err(Self::named)
    }
}

pub fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|error| error.kind() == io::ErrorKind::BrokenPipe)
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
