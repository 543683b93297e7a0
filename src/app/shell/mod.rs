//! `ascq shell`: SQL and dot commands, from a prompt or a pipe.

mod commands;
mod editor;
mod input;

use std::collections::BTreeSet;
use std::io::{self, BufRead, BufWriter, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use ascq_base::text;
use ascq_read::table::RAW_PREFIX;
use commands::{COMMANDS, Command};
use editor::Prompt;
use input::Item;
use tokio::runtime::Handle;

use crate::app::console::{Status, is_closed_pipe, tell, tell_diagnostics, with_progress};
use crate::app::process;
use crate::catalog::{self, Kind};
use crate::output::{self, Format};
use crate::{Answer, Error, Params, RowSet, Session};

const CTRL_C_CHECK: Duration = Duration::from_millis(30);

pub struct Shell {
    session: Session,
    runtime: Handle,
    /// `None` when the input is piped.
    prompt: Option<Prompt>,
    format: Format,
    timer: bool,
    failed: bool,
    met_damage: bool,
}

impl Shell {
    pub fn new(session: Session, runtime: Handle, format: Format) -> Result<Self> {
        let prompt = io::stdin().is_terminal().then(|| Prompt::new(&session)).transpose()?;
        Ok(Shell { session, runtime, prompt, format, timer: false, failed: false, met_damage: false })
    }

    /// Blocks until the input ends.
    pub fn run(mut self) -> Result<Status> {
        ensure!(self.read_input()?, "a statement or command failed");
        Ok(if self.met_damage { Status::SomeUnreadable } else { Status::Answered })
    }

    /// False if a piped statement failed.
    fn read_input(&mut self) -> Result<bool> {
        if self.prompt.is_some() {
            process::let_ctrl_c_cancel();
            self.greet();
            while let Some(mut typed) = self.prompt.as_mut().map_or(Ok(None), Prompt::read)? {
                if is_farewell(&typed) || !self.do_items(&mut typed)? {
                    break;
                }
            }
            return Ok(true);
        }
        let mut pending = String::new();
        for line in piped_lines()? {
            pending.push_str(&line.context("cannot read standard input")?);
            pending.push('\n');
            if !self.do_items(&mut pending)? {
                return Ok(!self.failed);
            }
        }
        // The last statement needs no semicolon.
        if !pending.is_empty() {
            self.do_item(Item::Sql(pending))?;
        }
        Ok(!self.failed)
    }

    fn greet(&mut self) {
        let found = self.wait(|session| async move {
            let names: Vec<_> = session.domains().await?.into_iter().map(|domain| domain.name()).collect();
            Ok(format!("{} holds {} data", session.location(), names.join(" and ")))
        });
        tell(&found.unwrap_or_else(|error| format!("{error:#}")));
        tell_diagnostics(self.session.diagnostics());
        self.session.diagnostics().forget_notes();
        tell("end SQL with ';'; Tab completes; .help lists the commands");
    }

    /// Does each whole item of `text`. False if the shell is to end.
    fn do_items(&mut self, text: &mut String) -> Result<bool> {
        while let Some(item) = input::take_item(text) {
            self.failed &= self.prompt.is_none();
            if !self.do_item(item)? {
                return Ok(false);
            }
            // After an error or Ctrl-C, the rest of what was typed with it is dropped.
            if self.failed && self.prompt.is_some() {
                text.clear();
            }
        }
        Ok(true)
    }

    fn do_item(&mut self, item: Item) -> Result<bool> {
        process::take_ctrl_c();
        let done = match item {
            Item::Sql(sql) => self.answer(|session| async move { Ok(session.execute(&sql).await?.map(Answer::from)) }),
            Item::Command(line) => match Command::parse(&line) {
                Ok(Command::Quit) => return Ok(false),
                command => command.and_then(|command| self.obey(command)),
            },
        };
        match done {
            Err(error) if is_closed_pipe(&error) => return Err(error),
            Err(error) => {
                tell(&format!("{error:#}"));
                self.failed = true;
            }
            Ok(()) => {}
        }
        Ok(true)
    }

    fn obey(&mut self, command: Command) -> Result<()> {
        match command {
            Command::Format(format) => self.format = format,
            Command::Timer(on) => self.timer = on,
            Command::Quit => {}
            Command::Help => {
                let rows = COMMANDS.map(|(name, arguments, purpose)| [format!("{name} {arguments}"), purpose.into()]);
                self.print(&RowSet::of_text(["command", "purpose"], rows.map(|row| row.map(Some)))?.into())?;
            }
            Command::List(Kind::Tables) => {
                let tables = self.tables()?;
                self.print(&tables.into())?;
            }
            Command::List(kind) => self.print(&catalog::list(self.session.library(), Some(kind))?.into())?,
            Command::Describe(name) => {
                self.print(&self.wait(|session| async move { catalog::describe_in(&session, &name).await })?)?;
            }
            Command::Run { query, params, section } => self.run_query(query, params, section)?,
        }
        Ok(())
    }

    /// With an input flag such as `--gpus`, the query gets a session of its own.
    fn run_query(&mut self, query: String, mut params: Params, section: Option<String>) -> Result<()> {
        let (usual, mut options) = (self.session.clone(), self.session.options().clone());
        if options.take_from(&mut params, usual.library(), &query)? {
            self.session = Session::open(usual.location(), options)?;
        }
        let done = self.answer(|session| async move {
            let answer = session.run(&query, &params).await?;
            Ok(Some(match section {
                Some(name) => answer.section(&name)?.rows.clone().into(),
                None => answer,
            }))
        });
        self.session = usual;
        done
    }

    /// The declared tables, the data's raw ones, and those made here.
    fn tables(&mut self) -> Result<RowSet> {
        // Data that is no profile has no raw tables.
        let raw = self.wait(|session| async move { Ok(session.raw_tables().await.unwrap_or_default()) })?;
        let raw: Vec<_> = raw.iter().map(|name| format!("{RAW_PREFIX}{name}")).collect();
        if let Some(prompt) = &mut self.prompt {
            raw.iter().for_each(|name| prompt.learn(name.clone(), Vec::new()));
        }
        let made: BTreeSet<_> = self.session.defined().into_iter().map(|(name, _)| name).collect();
        let raw = raw.into_iter().map(|name| (name, "The file's own columns."));
        let others = raw.chain(made.into_iter().map(|name| (name, "Made in this shell.")));
        let rows = others.map(|(name, summary)| ["table".to_owned(), name, summary.to_owned()].map(Some));
        let mut tables = catalog::list(self.session.library(), Some(Kind::Tables))?;
        tables.batches.extend(RowSet::of_text(["kind", "name", "summary"], rows)?.batches);
        Ok(tables)
    }

    /// Prints what `work` gives, then the notes that came with it and all input known to be unreadable.
    fn answer<F>(&mut self, work: impl FnOnce(Session) -> F) -> Result<()>
    where
        F: Future<Output = Result<Option<Answer>>> + Send + 'static,
    {
        let started = Instant::now();
        let answer = self.wait(work);
        let took = started.elapsed();
        let printed = answer.and_then(|answer| answer.map_or(Ok(()), |answer| self.print(&answer)));
        tell_diagnostics(self.session.diagnostics());
        self.session.diagnostics().forget_notes();
        self.met_damage |= self.session.diagnostics().problem_count() > 0;
        if self.timer && printed.is_ok() {
            tell(&format!("time: {:.3} s", took.as_secs_f64()));
        }
        if let Some(prompt) = &mut self.prompt {
            for (name, schema) in self.session.defined() {
                prompt.learn(name, schema.fields().iter().map(|field| field.name().clone()).collect());
            }
        }
        printed
    }

    /// Runs `work` on other threads, so that Ctrl-C gives the prompt back however busy they are.
    fn wait<T: Send + 'static, F>(&self, work: impl FnOnce(Session) -> F) -> Result<T>
    where
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (sender, receiver) = mpsc::channel();
        let (session, work) = (self.session.clone(), work(self.session.clone()));
        let task = self.runtime.spawn(async move { drop(sender.send(with_progress(&session, work).await)) });
        loop {
            match receiver.recv_timeout(CTRL_C_CHECK) {
                Ok(result) => return result,
                Err(RecvTimeoutError::Disconnected) => bail!("the query stopped without an answer"),
                Err(RecvTimeoutError::Timeout) if process::take_ctrl_c() => {
                    task.abort();
                    bail!(Error::cancelled());
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }

    fn print(&self, answer: &Answer) -> Result<()> {
        let mut out = BufWriter::new(UntilCtrlC { cancelled: false });
        output::write_answer(&mut out, answer, self.format.on_stdout())?;
        Ok(out.flush()?)
    }
}

/// What people type to leave a shell that they do not know yet.
fn is_farewell(typed: &str) -> bool {
    matches!(typed.trim().trim_end_matches(';'), "quit" | "exit" | "\\q")
}

/// Lines as they come, so that another program can hold a conversation. Only UTF-16 is read whole.
fn piped_lines() -> Result<Box<dyn Iterator<Item = io::Result<String>>>> {
    let mut stdin = io::stdin().lock();
    if matches!(stdin.fill_buf()?, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
        let whole = crate::library::read_sql_from(stdin).context("cannot read standard input")?;
        return Ok(Box::new(std::iter::once(Ok(whole))));
    }
    let decode = |line: Vec<u8>| text::decode_lossy(&line).into_owned();
    Ok(Box::new(stdin.split(b'\n').map(move |line| line.map(decode))))
}

/// Standard output, where Ctrl-C stops a long result.
struct UntilCtrlC {
    cancelled: bool,
}

impl Write for UntilCtrlC {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.cancelled |= process::take_ctrl_c();
        if self.cancelled { Err(io::Error::other(Error::cancelled())) } else { io::stdout().write(bytes) }
    }

    fn flush(&mut self) -> io::Result<()> {
        io::stdout().flush()
    }
}
