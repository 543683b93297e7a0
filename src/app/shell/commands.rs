//! The dot commands, parsed.

use anyhow::{Context, Result, anyhow, bail};
use ascq_base::suggest;
use clap::ValueEnum;

use super::input;
use crate::Params;
use crate::catalog::Kind;
use crate::output::Format;

/// Name, arguments and purpose.
pub const COMMANDS: [(&str, &str, &str); 9] = [
    (".tables", "", "List the tables, with this data's raw.* tables and those you made"),
    (".queries", "", "List the named queries"),
    (".functions", "", "List ascq's own functions"),
    (".describe", "NAME", "Show a table, query or function in full"),
    (".run", "QUERY [--PARAM VALUE]... [--section NAME]", "Run a named query or report"),
    (".format", "table|json|csv|markdown", "Choose how results are printed"),
    (".timer", "on|off", "Say how long each answer took"),
    (".help", "", "Show this list"),
    (".quit", "", "Leave; so does Ctrl-D"),
];

pub const FORMATS: [&str; 4] = ["table", "json", "csv", "markdown"];

#[derive(Debug, PartialEq)]
pub enum Command {
    List(Kind),
    Describe(String),
    Run { query: String, params: Params, section: Option<String> },
    Format(Format),
    Timer(bool),
    Help,
    Quit,
}

impl Command {
    pub fn parse(line: &str) -> Result<Self> {
        let words = input::words(line)?;
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        Ok(match words[..] {
            [".tables"] => Command::List(Kind::Tables),
            [".queries"] => Command::List(Kind::Queries),
            [".functions"] => Command::List(Kind::Functions),
            [".describe", name] => Command::Describe(name.to_owned()),
            [".run", query, ref arguments @ ..] => Self::run(query, arguments)?,
            [".format", name] if FORMATS.contains(&name) => {
                Command::Format(Format::from_str(name, true).map_err(|error| anyhow!(error))?)
            }
            [".timer"] | [".timer", "on"] => Command::Timer(true),
            [".timer", "off"] => Command::Timer(false),
            [".help"] => Command::Help,
            [".quit" | ".exit" | ".q"] => Command::Quit,
            _ => match COMMANDS.iter().find(|(name, ..)| words.first() == Some(name)) {
                Some((name, arguments, _)) => bail!("write it as {name} {arguments}"),
                None => {
                    let names = COMMANDS.map(|(name, ..)| name);
                    bail!("{}; .help lists them", suggest::unknown("command", words.first().unwrap_or(&line), names))
                }
            },
        })
    }

    /// Takes `--name value`, `--name=value`, `--param name=value`, `name=value`, and `--name` alone for true.
    fn run(query: &str, arguments: &[&str]) -> Result<Self> {
        let (mut params, mut section) = (Params::new(), None);
        let mut arguments = arguments.iter().copied().filter(|word| *word != "--param").peekable();
        while let Some(word) = arguments.next() {
            if word == "--help" {
                return Ok(Command::Describe(query.to_owned()));
            }
            let (name, value) = match word.trim_start_matches("--").split_once('=') {
                Some(pair) => pair,
                None => {
                    let name = word.strip_prefix("--").with_context(|| format!("write '{word}' as --NAME VALUE"))?;
                    (name, arguments.next_if(|next| !next.starts_with("--")).unwrap_or("true"))
                }
            };
            match name {
                "section" => section = Some(value.to_owned()),
                "load" | "check-load" | "check_load" if params.0.contains_key(&name.replace('-', "_")) => {
                    bail!(".run takes one --{name}; give several when you start the shell")
                }
                _ => params = params.with(name, value),
            }
        }
        Ok(Command::Run { query: query.to_owned(), params, section })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parameters_have_several_spellings() {
        let params = Params::new().with("slow", -2).with("min_ratio", 3).with("all", true).with("top", 5);
        assert_eq!(
            Command::parse(".run q --slow -2 min_ratio=3 --all --section findings --param top=5").unwrap(),
            Command::Run { query: "q".into(), params, section: Some("findings".into()) }
        );
    }
}
