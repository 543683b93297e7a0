//! The command line: one file for each command.

mod catalog;
mod common;
mod export;
mod manual;
mod mcp;
mod pack;
mod report;
mod run;
mod shell;
mod simulate;
mod sql;
mod worker;

use std::ffi::OsString;

use anyhow::Result;
use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use super::console::{NO_ANSWER, Status, is_closed_pipe, tell};
use super::process;

const USEFUL_OPEN_FILES: u64 = 8192;

const EXIT_STATUSES: &str = "Exit status: 0 answered; 1 a finding, under --fail-on-finding; 2 no answer; \
    3 answered, but some input was unreadable.";

/// SQL over what Ascend NPU clusters write: which card is slow, why, at what cost, and what to do.
#[derive(Debug, Parser)]
#[command(name = "ascq", version, after_help = EXIT_STATUSES, max_term_width = 120)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Run a named query or report, such as slow-card
    Run(run::Args),
    /// Run your own SQL
    Sql(sql::Args),
    /// Explore with SQL at a prompt
    Shell(shell::Args),
    /// Convert the data to Parquet once, for quick queries; DEST then serves as DATA
    Pack(pack::Args),
    /// Write one HTML page with the verdict and its pictures
    Report(report::Args),
    /// Write a file for another tool
    Export(export::Args),
    /// List the queries, tables and functions
    List(catalog::ListArgs),
    /// Show one query, table or function in full
    Describe(catalog::DescribeArgs),
    /// Write a simulated cluster's capture, with faults of your choice
    Simulate(simulate::Args),
    /// Serve the queries and SQL to an agent, as an MCP server on standard input and output
    Mcp(mcp::Args),
    /// Print a script that completes commands and flags in your shell
    Completions(manual::CompletionsArgs),
    /// Print the manual page
    Man(manual::ManArgs),
    /// Serve as one of the --workers of other ascq commands
    Worker(worker::Args),
}

/// All commands and flags, without any query's parameters.
pub fn command() -> clap::Command {
    Cli::command()
}

/// Runs the command that `words` spell, the first being the program's name, and gives its exit status.
pub fn main(words: Vec<OsString>) -> u8 {
    // The soft limit is often 256 or 1,024. If it cannot be raised, reading keeps to it.
    let _ = rlimit::increase_nofile_limit(USEFUL_OPEN_FILES);
    process::take_over();
    let outcome = dispatch(words);
    ascq_base::cleanup::tidy_up();
    match outcome {
        Ok(status) => status as u8,
        Err(error) if is_closed_pipe(&error) => Status::Answered as u8,
        Err(error) => {
            tell(&format!("{error:#}"));
            NO_ANSWER
        }
    }
}

fn dispatch(mut words: Vec<OsString>) -> Result<Status> {
    let matches = run::with_query_flags(command(), &mut words)?.get_matches_from(words);
    match Cli::from_arg_matches(&matches)?.command {
        Command::Run(args) => run::main(args, &matches),
        Command::Sql(args) => sql::main(args),
        Command::Shell(args) => shell::main(args),
        Command::Pack(args) => pack::main(args),
        Command::Mcp(args) => mcp::main(args),
        Command::Completions(args) => manual::completions(args),
        Command::Man(args) => manual::man(args),
        Command::Report(args) => report::main(args),
        Command::Export(args) => export::main(args),
        Command::List(args) => catalog::list(args),
        Command::Describe(args) => catalog::describe(args),
        Command::Simulate(args) => simulate::main(args),
        Command::Worker(args) => worker::main(args),
    }
}
