//! The prompt: line editing, history, and completion.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anyhow::Result;
use ascq_read::{registry, table};
use rustyline::error::ReadlineError;
use rustyline::history::FileHistory;
use rustyline::validate::{ValidationContext, ValidationResult, Validator};
use rustyline::{CompletionType, Config, Context, Editor};

use super::commands::{COMMANDS, FORMATS};
use super::input;
use crate::Session;

const HISTORY_ENTRIES: usize = 2000;
const KEYWORDS: &str = "AND AS ASC BETWEEN BY CASE CAST CREATE CROSS DESC DESCRIBE DISTINCT ELSE END EXCEPT EXISTS \
    EXPLAIN FILTER FROM FULL GROUP HAVING IN IS JOIN LEFT LIKE LIMIT NOT NULL ON OR ORDER OVER PARTITION SELECT TABLE \
    THEN UNION USING WHEN WHERE WITH";

pub struct Prompt {
    editor: Editor<Names, FileHistory>,
    history: Option<PathBuf>,
}

impl Prompt {
    pub fn new(session: &Session) -> Result<Self> {
        let config = Config::builder().completion_type(CompletionType::List).max_history_size(HISTORY_ENTRIES)?;
        let mut editor = Editor::with_config(config.history_ignore_space(true).build())?;
        editor.set_helper(Some(Names::of(session)));
        let history = history_file();
        // A shell with a read-only home still works; it just forgets.
        if let Some(file) = &history {
            let _ = file.parent().map(std::fs::create_dir_all);
            let _ = editor.load_history(file);
        }
        Ok(Prompt { editor, history })
    }

    /// Whole statements and commands; `None` at Ctrl-D.
    pub fn read(&mut self) -> Result<Option<String>> {
        match self.editor.readline("ascq> ") {
            Ok(text) => {
                self.editor.add_history_entry(&text)?;
                let _ = self.history.as_ref().map(|file| self.editor.append_history(file));
                Ok(Some(text))
            }
            Err(ReadlineError::Interrupted) => Ok(Some(String::new())),
            Err(ReadlineError::Eof) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Offers a table that was found or made after the start.
    pub fn learn(&mut self, table: String, columns: Vec<String>) {
        if let Some(names) = self.editor.helper_mut() {
            names.tables.insert(table, columns);
        }
    }
}

fn history_file() -> Option<PathBuf> {
    if let Some(file) = std::env::var_os("ASCQ_HISTORY") {
        return (!file.is_empty()).then(|| file.into());
    }
    Some(ascq_base::folders::state()?.join("history"))
}

/// All that Tab can complete.
#[derive(Default)]
struct Names {
    /// Tables and queries as SQL spells them, with their columns and parameters.
    tables: BTreeMap<String, Vec<String>>,
    /// Queries as `.run` spells them, with their flags.
    queries: BTreeMap<String, Vec<String>>,
    functions: Vec<String>,
}

impl Names {
    fn of(session: &Session) -> Self {
        let mut names = Names { functions: session.function_names(), ..Names::default() };
        for (_, table) in registry::tables() {
            names.tables.insert(table.name.into(), table.columns.iter().map(|column| column.name.into()).collect());
        }
        for query in session.library().public() {
            let params = session.library().params(query).unwrap_or_default();
            let columns = query.header.columns.iter().map(|column| &column.name);
            let inside = columns.chain(params.iter().map(|param| &param.name));
            names.tables.insert(query.name.clone(), inside.cloned().collect());
            let flags = params.iter().map(|param| format!("--{}", param.flag()));
            names.queries.insert(query.command_name(), flags.collect());
        }
        names
    }

    /// Where the word before the cursor starts, and what it could become.
    fn candidates(&self, line: &str, cursor: usize) -> (usize, Vec<String>) {
        let before = &line[..cursor];
        let is_command = before.trim_start().starts_with('.');
        let in_word = |c: char| c.is_alphanumeric() || c == '_' || c == '.' || (is_command && c == '-');
        let mut start = before.trim_end_matches(in_word).len();
        if !is_command && !before[start..].starts_with(table::RAW_PREFIX) {
            start += before[start..].rfind('.').map_or(0, |dot| dot + 1);
        }
        let earlier: Vec<_> = before[..start].split_whitespace().collect();
        let offered = if is_command { self.after_command(&earlier) } else { self.in_sql(line, &earlier) };
        let typed = before[start..].to_lowercase();
        let fitting = offered.into_iter().filter(|name| name.to_lowercase().starts_with(&typed));
        // A keyword takes the case in which it was begun.
        let cased = |name: &str| match KEYWORDS.split(' ').any(|word| word == name) && before[start..] == typed {
            true => name.to_lowercase(),
            false => name.to_owned(),
        };
        (start, fitting.map(cased).collect::<BTreeSet<_>>().into_iter().collect())
    }

    fn after_command(&self, earlier: &[&str]) -> Vec<&str> {
        match earlier {
            [] => COMMANDS.iter().map(|(name, ..)| *name).collect(),
            [".run"] => self.queries.keys().map(String::as_str).collect(),
            [".run", query, ..] => self.queries.get(*query).into_iter().flatten().map(String::as_str).collect(),
            [".describe"] => self.tables.keys().chain(&self.functions).map(String::as_str).collect(),
            [".format"] => FORMATS.to_vec(),
            [".timer"] => vec!["on", "off"],
            _ => Vec::new(),
        }
    }

    fn in_sql(&self, line: &str, earlier: &[&str]) -> Vec<&str> {
        let tables = self.tables.keys().map(String::as_str);
        if earlier.last().is_some_and(|word| ["from", "join", "describe"].contains(&word.to_lowercase().as_str())) {
            return tables.collect();
        }
        let words = line.split(|c: char| !c.is_alphanumeric() && c != '_');
        let mut columns: Vec<_> = words.filter_map(|word| self.tables.get(&word.to_lowercase())).collect();
        if columns.is_empty() {
            columns.extend(self.tables.values());
        }
        let names = columns.into_iter().flatten().chain(&self.functions).map(String::as_str);
        names.chain(tables).chain(KEYWORDS.split(' ')).collect()
    }
}

impl rustyline::completion::Completer for Names {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(self.candidates(line, cursor))
    }
}

impl Validator for Names {
    fn validate(&self, typed: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        let waits = input::is_unfinished(typed.input()) && !super::is_farewell(typed.input());
        Ok(if waits { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

impl rustyline::hint::Hinter for Names {
    type Hint = String;
}

impl rustyline::highlight::Highlighter for Names {}

impl rustyline::Helper for Names {}

#[cfg(test)]
mod tests {
    use super::*;

    /// `|` marks the cursor.
    fn complete(line: &str) -> Vec<String> {
        let owned = |names: &[&str]| names.iter().map(ToString::to_string).collect::<Vec<_>>();
        let tables = [("kernels", owned(&["core_type"])), ("op_diff", owned(&["cost"])), ("raw.task", Vec::new())];
        let names = Names {
            tables: tables.into_iter().map(|(name, columns)| (name.to_owned(), columns)).collect(),
            queries: [("op-diff".to_owned(), owned(&["--slow", "--top"]))].into(),
            functions: owned(&["count"]),
        };
        names.candidates(&line.replace('|', ""), line.find('|').unwrap()).1
    }

    #[test]
    fn columns_come_from_the_tables_that_the_statement_names() {
        assert_eq!(complete("SELECT k.co| FROM kernels k"), ["core_type", "count"]);
        assert_eq!(complete("SELECT co|"), ["core_type", "cost", "count"]);
        assert_eq!(complete("SELECT '算子' from o|"), ["op_diff"]);
        assert_eq!(complete("SELECT * FROM raw.t|"), ["raw.task"]);
        assert_eq!([complete("sel|"), complete("SEL|")].concat(), ["select", "SELECT"]);
    }

    #[test]
    fn commands_complete_their_own_arguments() {
        assert_eq!(complete(".ti|"), [".timer"]);
        assert_eq!(complete(".run op-|"), ["op-diff"]);
        assert_eq!(complete(".run op-diff --s|"), ["--slow"]);
    }
}
