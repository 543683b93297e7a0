//! What a session reads and how. Each field is also a flag of every command that reads data.

use std::path::PathBuf;

use anyhow::{Result, anyhow};
use clap::{Args, Command, FromArgMatches, ValueEnum};

use crate::distributed::{self, LinkOptions};
use crate::expert::ExpertOptions;
use crate::library::{Library, Params};
use crate::selection::{IdSet, Selection};
use crate::store::StoreOptions;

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

    /// A folder of your own SQL files; one named like a built-in query replaces it
    #[arg(long = "queries", value_name = "DIR", env = "ASCQ_QUERIES")]
    pub query_dirs: Vec<PathBuf>,

    /// The language of a report's conclusion, headings and advice
    #[arg(long, value_enum, default_value_t, env = "ASCQ_LANG")]
    pub lang: Language,

    /// How many cores to use [default: all]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,

    /// The most memory for queries, such as 4G; sorts and aggregations spill beyond it [default: 3/4 of the machine's or cgroup's]
    #[arg(long, value_name = "SIZE", env = "ASCQ_MEMORY_LIMIT", value_parser = crate::size::parse)]
    pub memory_limit: Option<u64>,

    #[command(flatten)]
    pub store: StoreOptions,

    /// Read and aggregate on these `ascq worker` processes
    #[arg(long, value_name = "URL,URL", env = "ASCQ_WORKERS", value_delimiter = ',', help_heading = distributed::HEADING)]
    pub workers: Vec<String>,

    #[command(flatten)]
    pub link: LinkOptions,

    #[command(flatten)]
    pub expert: ExpertOptions,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Language {
    #[default]
    En,
    Zh,
}

impl Language {
    /// The value of `$lang` in SQL.
    pub fn code(self) -> &'static str {
        match self {
            Language::En => "en",
            Language::Zh => "zh",
        }
    }
}

impl Options {
    pub fn thread_count(&self) -> usize {
        self.threads.map_or_else(|| std::thread::available_parallelism().map_or(1, usize::from), usize::from)
    }

    /// Sets the flag `name`, if it is one of those that choose a single query's input.
    pub(crate) fn set(&mut self, name: &str, value: &str) -> Result<bool> {
        let invalid = |error: String| anyhow!("{name}: {}", error.lines().next().unwrap_or_default());
        match name {
            "baseline" => self.baseline = Some(value.to_owned()),
            "ranks" => self.ranks = Some(value.parse().map_err(invalid)?),
            "steps" => self.steps = Some(value.parse().map_err(invalid)?),
            "lang" => self.lang = Language::from_str(value, true).map_err(invalid)?,
            _ if expert_flags().get_arguments().any(|flag| flag.get_id() == name) => {
                let matches = expert_flags().try_get_matches_from([format!("--{}={value}", name.replace('_', "-"))]);
                let updated = matches.and_then(|matches| self.expert.update_from_arg_matches(&matches));
                updated.map_err(|error| invalid(error.to_string()))?;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// On the command line such flags look like a query's parameters, so people give them as such. True if `params` held any.
    pub(crate) fn take_from(&mut self, params: &mut Params, library: &Library, query: &str) -> Result<bool> {
        let (own, count) = (library.params(library.get(query)?)?, params.0.len());
        for (name, value) in params.0.clone() {
            if own.iter().all(|param| param.name != name) && self.set(&name, &value.unwrap_or_default())? {
                params.0.remove(&name);
            }
        }
        Ok(params.0.len() < count)
    }

    pub fn selection(&self) -> Selection {
        Selection { ranks: self.ranks.clone(), steps: self.steps.clone() }
    }
}

pub(crate) fn expert_flags() -> Command {
    ExpertOptions::augment_args_for_update(Command::new("ascq").no_binary_name(true))
}
