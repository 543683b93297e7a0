//! What a session reads and how. Each field is also a flag of every command that reads data.

use std::ops::{Deref, DerefMut};
use std::path::PathBuf;

use anyhow::{Result, anyhow};
use ascq_base::Language;
use ascq_base::selection::{IdSet, Selection};
use ascq_read::registry::InputOptions;
use ascq_read::store::StoreOptions;
use clap::{Args, Command, FromArgMatches, ValueEnum};

use crate::library::{Library, Params};

/// Start from `Options::default()` and set what you need.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None, next_help_heading = "Input")]
#[non_exhaustive]
pub struct Options {
    /// A second run, whose tables and queries are in the schema `baseline`
    #[arg(long, value_name = "DATA")]
    pub baseline: Option<String>,

    /// Read only these ranks, such as 0-7,12
    #[arg(long, value_name = "LIST")]
    pub ranks: Option<IdSet>,

    /// Read only these steps, such as 10-12
    #[arg(long, value_name = "LIST")]
    pub steps: Option<IdSet>,

    /// Let slow-card open the timelines of the ranks that it looks into
    #[arg(long)]
    pub timeline: bool,

    /// A folder of your own SQL files; one named like a built-in query replaces it
    #[arg(long = "queries", value_name = "DIR", env = "ASCQ_QUERIES")]
    pub query_dirs: Vec<PathBuf>,

    /// The language of reports, notes, help on columns, and errors about input
    #[arg(long, value_enum, default_value_t, env = "ASCQ_LANG")]
    pub lang: Language,

    /// How many cores to use [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,

    /// The most memory for queries, such as 4G; sorts and aggregations spill beyond it [default: 3/4 of the machine's or cgroup's]
    #[arg(long, value_name = "SIZE", env = "ASCQ_MEMORY_LIMIT", value_parser = ascq_base::size::parse)]
    pub memory_limit: Option<u64>,

    /// Your own CSV, JSON or Parquet file, as the table NAME; may be repeated
    #[arg(long = "table", value_name = "NAME=FILE", value_parser = name_and_file)]
    pub tables: Vec<(String, String)>,
    /// Give answers that leave out unreadable input, and name it in the diagnostics. Otherwise they are errors.
    #[arg(skip = true)]
    pub allow_partial: bool,
    #[command(flatten)]
    pub store: StoreOptions,

    /// Read and aggregate on these `ascq worker` processes
    #[arg(long, value_name = "URL,URL", env = "ASCQ_WORKERS", value_delimiter = ',', help_heading = WORKERS)]
    pub workers: Vec<String>,

    #[command(flatten)]
    pub link: LinkOptions,

    #[command(flatten)]
    pub inputs: InputOptions,
}

/// What both ends of a connection to a worker need.
#[derive(Debug, Clone, Default, clap::Args)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct LinkOptions {
    /// A file that holds the workers' token [default: the token in ASCQ_WORKER_TOKEN, else ~/.config/ascq/worker-token]
    #[arg(long, value_name = "FILE", help_heading = WORKERS)]
    pub token_file: Option<PathBuf>,

    /// The certificate, in PEM, of the authority that signed the workers' own [default: the system's]
    #[arg(long, value_name = "FILE", help_heading = WORKERS)]
    pub tls_ca: Option<PathBuf>,
}

/// The heading of the flags about workers in `--help`.
pub const WORKERS: &str = "Workers";

/// `options.expert` reads like a field of its own.
impl Deref for Options {
    type Target = InputOptions;

    fn deref(&self) -> &InputOptions {
        &self.inputs
    }
}

impl DerefMut for Options {
    fn deref_mut(&mut self) -> &mut InputOptions {
        &mut self.inputs
    }
}

impl Options {
    pub fn thread_count(&self) -> usize {
        thread_count(self.threads)
    }

    /// Sets the flag `name`, if it is one of those that choose a single query's input.
    #[doc(hidden)]
    pub fn set(&mut self, name: &str, value: &str) -> Result<bool> {
        let invalid = |error: String| anyhow!("{name}: {}", error.lines().next().unwrap_or_default());
        match name {
            "baseline" => self.baseline = Some(value.to_owned()),
            "ranks" => self.ranks = Some(value.parse().map_err(invalid)?),
            "steps" => self.steps = Some(value.parse().map_err(invalid)?),
            "timeline" => self.timeline = value != "false",
            "lang" => self.lang = Language::from_str(value, true).map_err(invalid)?,
            _ if input_flags().get_arguments().any(|flag| flag.get_id() == name) => {
                let matches = input_flags().try_get_matches_from([format!("--{}={value}", name.replace('_', "-"))]);
                let updated = matches.and_then(|matches| self.inputs.update_from_arg_matches(&matches));
                updated.map_err(|error| invalid(error.to_string()))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// On the command line such flags look like a query's parameters, so people give them as such. True if `params` held any.
    #[doc(hidden)]
    pub fn take_from(&mut self, params: &mut Params, library: &Library, query: &str) -> Result<bool> {
        let (own, count) = (library.params(library.get(query)?)?, params.0.len());
        for (name, value) in params.0.clone() {
            if own.iter().all(|param| param.name != name) && self.set(&name, &value.unwrap_or_default())? {
                params.0.remove(&name);
            }
        }
        Ok(params.0.len() < count)
    }

    /// Every location that a flag names.
    #[doc(hidden)]
    pub fn named_locations(&self) -> impl Iterator<Item = &str> {
        let tables = self.tables.iter().map(|(_, file)| file.as_str());
        self.kinds().flat_map(|kind| kind.named_locations()).chain(self.baseline.as_deref()).chain(tables)
    }

    pub fn selection(&self) -> Selection {
        Selection { ranks: self.ranks.clone(), steps: self.steps.clone() }
    }
}

#[doc(hidden)]
pub fn input_flags() -> Command {
    InputOptions::augment_args_for_update(Command::new("ascq").no_binary_name(true))
}

fn name_and_file(text: &str) -> Result<(String, String), &'static str> {
    let (name, file) = text
        .split_once('=')
        .filter(|(name, file)| !name.is_empty() && !file.is_empty())
        .ok_or("write it as NAME=FILE")?;
    Ok((name.to_owned(), file.to_owned()))
}

/// All cores, unless a number is given.
pub fn thread_count(given: Option<u16>) -> usize {
    given.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from)
}
