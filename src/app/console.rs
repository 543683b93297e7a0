//! Standard output and standard error, and how the program ends.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use ascq_base::Message;
use indicatif::{ProgressBar, ProgressStyle};

use crate::output::printable;
use crate::{Diagnostics, Session, WorkerStats};

/// More than this many notes, or problems, are counted instead of printed.
const MAX_MESSAGES: usize = 100;

/// How a command that answered ends.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Answered = 0,
    Finding = 1,
    Undecided = 2,
    SomeUnreadable = 3,
}

pub const NO_ANSWER: u8 = 2;

/// Ends the program at once, with no answer.
pub fn abandon(reason: &str) -> ! {
    tell(reason);
    ascq_base::cleanup::tidy_up();
    std::process::exit(NO_ANSWER.into())
}

/// Shows a progress bar on a terminal while `work` takes its time.
pub async fn with_progress<T>(session: &Session, work: impl Future<Output = T>) -> T {
    if !io::stderr().is_terminal() {
        return work.await;
    }
    let style = ProgressStyle::with_template("{spinner} {msg} {bar:30} {pos}/{len} files, {elapsed}");
    let bar = ProgressBar::new(0).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let bar = bar.with_finish(indicatif::ProgressFinish::AndClear);
    let mut work = std::pin::pin!(work);
    loop {
        if let Ok(result) = tokio::time::timeout(Duration::from_millis(200), &mut work).await {
            return result;
        }
        let (planned, done) = (session.progress().planned(), session.progress().done());
        bar.set_message(if (1..=done).contains(&planned) { "working on" } else { "reading" });
        bar.set_length(planned);
        bar.set_position(done);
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
    for (messages, more) in [(diagnostics.notes(), "list.and_more_notes"), (problems, "list.and_more_unreadable")] {
        messages.iter().take(MAX_MESSAGES).for_each(|message| tell(message));
        if messages.len() > MAX_MESSAGES {
            tell(Message::new(more, &[("count", &(messages.len() - MAX_MESSAGES))]).text(diagnostics.language()));
        }
    }
}

pub fn tell_stats(session: &Session, time: Duration) {
    tell(&format!("stats: {}, {:.2} s", session.input().meter().total(), time.as_secs_f64()));
    for WorkerStats { url, parts, traffic, .. } in session.worker_stats() {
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
