//! `ascq run`, whose flags depend on the query.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::Result;
use clap::{Arg, ArgMatches, Command};

use super::common::{DataArgs, OutputArgs, ParamArgs};
use crate::app::console::{Status, with_progress};
use crate::library::{Library, Param, ParamType, ParamValue, sql_name};
use crate::{Answer, output};

const PARAM_PREFIX: &str = "param:";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The query's name; `ascq list` shows them all, and `ascq run QUERY --help` its parameters
    query: String,

    #[command(flatten)]
    params: ParamArgs,

    /// Give only this section of a report
    #[arg(long, value_name = "NAME")]
    section: Option<String>,

    /// Exit with status 1 if the query finds a problem, and with 2 if the data is too little to tell
    #[arg(long)]
    fail_on_finding: bool,

    #[command(flatten)]
    data: DataArgs,

    #[command(flatten)]
    output: OutputArgs,
}

pub fn main(args: Args, matches: &ArgMatches) -> Result<Status> {
    let mut params = args.params.params();
    if let Some(matches) = matches.subcommand_matches("run") {
        for id in matches.ids() {
            if let Some(name) = id.as_str().strip_prefix(PARAM_PREFIX)
                && let Some(value) = matches.get_one::<String>(id.as_str())
            {
                params = params.with(name, value);
            }
        }
    }
    args.data.with_session(async |session| {
        let answer = with_progress(session, session.run(&args.query, &params)).await?;
        let shown = match &args.section {
            Some(name) => Answer::from(answer.section(name)?.rows.clone()),
            None => answer.clone(),
        };
        args.output.write(session, |out, format| output::write_answer(out, &shown, format))?;
        Ok(match args.fail_on_finding {
            true if answer.has_finding => Status::Finding,
            true if !answer.undecided.is_empty() => {
                answer.undecided.iter().for_each(|reason| session.diagnostics().note(reason));
                Status::Undecided
            }
            _ => Status::Answered,
        })
    })
}

/// If `words` run a query, adds its parameters to `command` as flags.
pub fn with_query_flags(command: Command, words: &mut Vec<OsString>) -> Result<Command> {
    let Some(run) = command.find_subcommand("run").filter(|_| words.get(1).is_some_and(|word| word == "run")) else {
        return Ok(command);
    };
    let (Some(name), folders) = query_and_folders(run, &words[2..]) else { return Ok(command) };
    let library = Library::load(&folders)?;
    let query = library.get(&name)?;
    let params = library.params(query)?;
    *words = respelled(std::mem::take(words), run, params);
    let flags: Vec<_> = params
        .iter()
        .filter(|param| own_flag(run, &param.flag()).is_none() && param.name != "help")
        .map(flag)
        .collect();
    let about = crate::catalog::summary(&query.header.about).to_owned();
    Ok(command.mut_subcommand("run", |run| run.about(about).long_about(query.header.about.clone()).args(flags)))
}

fn own_flag<'a>(run: &'a Command, long: &str) -> Option<&'a Arg> {
    run.get_arguments().find(|arg| arg.get_long() == Some(long))
}

/// Finds the query's name and the `--queries` folders before the flags are known. An unknown flag is taken to have a value.
fn query_and_folders(run: &Command, words: &[OsString]) -> (Option<String>, Vec<PathBuf>) {
    let words: Vec<_> = words.iter().map(|word| word.to_string_lossy()).collect();
    let mut folders = Vec::new();
    for (index, word) in words.iter().enumerate() {
        let next = words.get(index + 1).filter(|_| word == "--queries").map(AsRef::as_ref);
        folders.extend(word.strip_prefix("--queries=").or(next).map(PathBuf::from));
    }
    if folders.is_empty() {
        folders.extend(std::env::var_os("ASCQ_QUERIES").map(PathBuf::from));
    }
    let takes_value = |word: &str| match word.strip_prefix("--") {
        Some(long) if long.contains('=') || long == "help" => false,
        Some(long) => own_flag(run, long).is_none_or(|arg| arg.get_action().takes_values()),
        None => word == "-o",
    };
    let is_name =
        |&(index, word): &(usize, &_)| !str::starts_with(word, '-') && (index == 0 || !takes_value(&words[index - 1]));
    let name = words.iter().map(AsRef::as_ref).enumerate().find(is_name).map(|(_, word)| word.to_owned());
    (name, folders)
}

/// Accepts two more spellings: `--flag true` for a Boolean parameter, and `--param gpus=8` for an input flag.
fn respelled(words: Vec<OsString>, run: &Command, params: &[Param]) -> Vec<OsString> {
    let param = |name: &str| params.iter().find(|param| param.name == sql_name(name));
    let mut respelled: Vec<OsString> = Vec::new();
    for word in words {
        let flag = respelled.last().and_then(|last| last.to_str()?.strip_prefix("--")).unwrap_or_default();
        let joined = match word.to_str().map(|word| (word, word.split_once('='))) {
            Some((truth @ ("true" | "false"), _))
                if param(flag).is_some_and(|param| param.kind == ParamType::Boolean) =>
            {
                Some(format!("--{flag}={truth}"))
            }
            Some((_, Some((name, value)))) if flag == "param" && param(name).is_none() => {
                own_flag(run, &name.replace('_', "-")).and_then(Arg::get_long).map(|long| format!("--{long}={value}"))
            }
            _ => None,
        };
        if joined.is_some() {
            respelled.pop();
        }
        respelled.push(joined.map_or(word, Into::into));
    }
    respelled
}

fn flag(param: &Param) -> Arg {
    let about = param.about.trim_end_matches('.');
    let help = match param.default.as_ref().map(ParamValue::text) {
        None => format!("{about} [required]"),
        Some(None) => about.to_owned(),
        Some(Some(default)) => format!("{about} [default: {default}]"),
    };
    let flag =
        Arg::new(format!("{PARAM_PREFIX}{}", param.name)).long(param.flag()).help(help).help_heading("Parameters");
    let flag = if param.name.contains('_') { flag.alias(param.name.clone()) } else { flag };
    match &param.kind {
        ParamType::Boolean => {
            flag.num_args(0..=1).require_equals(true).default_missing_value("true").value_name("BOOLEAN")
        }
        ParamType::Choice(words) => flag.value_name(words.join("|")),
        kind => flag.value_name(kind.to_string()).allow_negative_numbers(true),
    }
}
