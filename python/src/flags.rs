//! Keyword arguments, read by the command line's own parsers, so that every flag is one.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use ascq::Params;
use ascq_base::suggest;
use clap::builder::Resettable;
use clap::{Arg, ArgAction, Args, Command, FromArgMatches};

/// Each argument's values, as text.
pub type Keywords = BTreeMap<String, Vec<String>>;

pub fn parsed<T: Args + FromArgMatches>(keywords: &Keywords) -> Result<T> {
    // A flag may require one that is not among these, since it is given to `open`.
    let command =
        T::augment_args(Command::new("ascq").no_binary_name(true)).mut_args(|flag| flag.requires(Resettable::Reset));
    let flags: BTreeMap<String, (&str, &Arg)> = command
        .get_arguments()
        .filter_map(|flag| flag.get_long().map(|long| (long.replace('-', "_"), (long, flag))))
        .collect();
    let mut words = Vec::new();
    for (name, values) in keywords {
        let (long, flag) = flags.get(name).ok_or_else(|| suggest::unknown("option", name, flags.keys()))?;
        match flag.get_action() {
            ArgAction::Append => words.extend(values.iter().map(|value| format!("--{long}={value}"))),
            ArgAction::SetTrue if values == &["false"] => {}
            ArgAction::SetTrue if values == &["true"] => words.push(format!("--{long}")),
            _ => words.push(format!("--{long}={}", values.join(","))),
        }
    }
    let parsed = command.clone().try_get_matches_from(words).and_then(|matches| T::from_arg_matches(&matches));
    // The lines after the first are the command line's usage.
    parsed.map_err(|error| anyhow!("{}", error.to_string().lines().next().unwrap_or_default().replace("error: ", "")))
}

pub fn params(keywords: &Keywords) -> Params {
    keywords.iter().fold(Params::new(), |params, (name, values)| params.with(name, values.join(",")))
}
