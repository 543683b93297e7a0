//! A tool's structured result, kept to a size that an agent can read.

use anyhow::{Result, anyhow};
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use crate::{Answer, Diagnostics, RowSet, output};

/// The JSON text of all of a reply's rows.
const MAX_ROW_BYTES: usize = 4 << 20;
/// Notes, and unreadable files, beyond this many are counted.
const MAX_MESSAGES: usize = 50;

pub struct Reply {
    members: JsonObject,
    limit: usize,
    max_rows: usize,
    bytes: usize,
    cuts: Vec<String>,
}

impl Reply {
    pub fn new(limit: usize, max_rows: usize) -> Self {
        Reply { members: JsonObject::new(), limit: limit.min(max_rows), max_rows, bytes: 0, cuts: Vec::new() }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.members.insert(name.to_owned(), value);
    }

    pub fn answer(&mut self, answer: &Answer) -> Result<()> {
        if answer.sections.is_empty() {
            return self.rows(&answer.rows, true);
        }
        let mut sections = JsonObject::new();
        for section in &answer.sections {
            let rows = self.first_rows(&format!("the section {}", section.name), &section.rows, true)?;
            sections.insert(section.name.clone(), rows);
        }
        self.set("sections", sections.into());
        Ok(())
    }

    /// `is_whole` is false if the query has more rows than these.
    pub fn rows(&mut self, rows: &RowSet, is_whole: bool) -> Result<()> {
        let shown = self.first_rows("the result", rows, is_whole)?;
        self.set("columns", rows.schema.fields().iter().map(|field| field.name().as_str()).collect());
        self.set("rows", shown);
        self.set("total_rows", is_whole.then(|| rows.len()).into());
        Ok(())
    }

    fn first_rows(&mut self, what: &str, rows: &RowSet, is_whole: bool) -> Result<Value> {
        let mut shown = Vec::new();
        'batches: for batch in &rows.batches {
            for row in output::json_rows(&batch.slice(0, batch.num_rows().min(self.limit - shown.len())))? {
                self.bytes += row.to_string().len();
                if self.bytes > MAX_ROW_BYTES {
                    break 'batches;
                }
                shown.push(row);
            }
        }
        if shown.len() < rows.len() {
            let total = format!("{}{}", if is_whole { "" } else { "at least " }, rows.len());
            let advice = match shown.len() < self.limit {
                true => format!("a reply holds {} MiB at most, so select less", MAX_ROW_BYTES >> 20),
                false => format!("filter or aggregate, or raise limit (at most {})", self.max_rows),
            };
            self.cuts.push(format!("{what} was cut to {} of {total} rows: {advice}", shown.len()));
        }
        Ok(shown.into())
    }

    pub fn finish(mut self, diagnostics: &Diagnostics) -> Value {
        let (mut problems, mut notes) = (diagnostics.problems(), std::mem::take(&mut self.cuts));
        self.set("truncated", json!(!notes.is_empty()));
        if !problems.is_empty() {
            let count = problems.len();
            notes.push(format!(
                "this answer leaves out unreadable input ({count}); `unreadable` names up to {MAX_MESSAGES}"
            ));
        }
        notes.extend(capped(diagnostics.notes()));
        problems.truncate(MAX_MESSAGES);
        self.set("notes", json!(notes));
        self.set("unreadable", json!(problems));
        self.members.into()
    }
}

/// An error's text, followed by what may explain it.
pub fn with_diagnostics(error: &anyhow::Error, diagnostics: &Diagnostics) -> anyhow::Error {
    let problems = diagnostics.problems().iter().map(ToString::to_string).collect();
    anyhow!("{}", [vec![format!("{error:#}")], capped(problems), capped(diagnostics.notes())].concat().join("\n"))
}

fn capped(mut messages: Vec<String>) -> Vec<String> {
    if messages.len() > MAX_MESSAGES {
        let more = messages.split_off(MAX_MESSAGES).len();
        messages.push(format!("and {more} more"));
    }
    messages
}
