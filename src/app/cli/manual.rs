//! `ascq completions` and `ascq man`, both from the definitions of the flags.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use ascq_base::suggest;
use ascq_read::registry;
use clap::builder::PossibleValuesParser;
use clap::{Command, ValueHint};
use clap_mangen::Man;

use crate::app::console::{StandardOutput, Status};
use crate::catalog;
use crate::library::Library;

#[derive(Debug, clap::Args)]
pub struct CompletionsArgs {
    /// The shell that will load the script
    shell: clap_complete::Shell,
}

#[derive(Debug, clap::Args)]
pub struct ManArgs {
    /// Print the page of this command instead of the main one
    command: Option<String>,

    /// Write all the pages into this folder
    #[arg(long, value_name = "DIR", conflicts_with = "command")]
    dir: Option<PathBuf>,
}

pub fn completions(args: CompletionsArgs) -> Result<Status> {
    let library = Library::load(&[])?;
    let queries: Vec<_> = library.public().map(|query| query.command_name()).collect();
    let others = registry::tables().map(|(_, table)| table.name).chain(ascq_udfs::functions().map(|f| f.name));
    let names: Vec<_> = queries.iter().cloned().chain(others.map(str::to_owned)).collect();
    // `mut_arg` would move the argument behind the other positional ones.
    let offer = |command: Command, id: &str, values: &[String]| {
        command.mut_args(|arg| match arg.get_id().as_str() {
            found if found == id => arg.value_parser(PossibleValuesParser::new(values.to_vec())),
            _ => arg,
        })
    };
    let mut command = super::command().mut_subcommands(|command| {
        let command = command.mut_args(|arg| match arg.get_value_names().and_then(<[_]>::first).map(AsRef::as_ref) {
            Some("DATA" | "DEST" | "FILE" | "DIR" | "PATH" | "LOCATION") => arg.value_hint(ValueHint::AnyPath),
            _ => arg,
        });
        match command.get_name() {
            "run" => offer(command, "query", &queries),
            "describe" => offer(command, "name", &names),
            _ => command,
        }
    });
    // The generator panics on a failed write, so it gets memory to write to.
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "ascq", &mut script);
    StandardOutput.write_all(&script)?;
    Ok(Status::Answered)
}

pub fn man(args: ManArgs) -> Result<Status> {
    let library = Library::load(&[])?;
    let queries =
        library.public().map(|query| format!("{}: {}", query.command_name(), catalog::summary(&query.header.about)));
    let queries = queries.collect::<Vec<_>>().join("\n\n");
    let mut command =
        super::command().disable_help_subcommand(true).mut_subcommand("run", |run| run.after_long_help(queries));
    command.build();
    if let Some(folder) = args.dir {
        let written = std::fs::create_dir_all(&folder).and_then(|()| clap_mangen::generate_to(command, &folder));
        return written.map(|()| Status::Answered).with_context(|| format!("cannot write to {}", folder.display()));
    }
    let page = match &args.command {
        None => &command,
        Some(name) => command
            .find_subcommand(name)
            .ok_or_else(|| suggest::unknown("command", name, command.get_subcommands().map(Command::get_name)))?,
    };
    Man::new(page.clone()).render(&mut StandardOutput)?;
    Ok(Status::Answered)
}
