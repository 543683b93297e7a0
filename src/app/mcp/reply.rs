//! A tool's structured result, kept to a size that an agent can read.

use anyhow::Result;
use ascq_engine::answer::cell::distinct_names;
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::tools::DEFAULT_ROWS;
use crate::{Answer, Diagnostics, Error, ErrorKind, RowSet, output};

/// The JSON text of all of a reply's rows.
const MAX_ROW_BYTES: usize = 4 << 20;
/// The same with no `limit`. Clients cut at about 20,000 tokens, and JSON of numbers takes little over two bytes for one.
const USUAL_ROW_BYTES: usize = 32 << 10;
/// For the notes, and again for the unreadable files.
const MESSAGE_BYTES: usize = 4 << 10;
pub struct Reply {
    members: JsonObject,
    limit: usize,
    max_rows: usize,
    /// What is left for rows.
    room: usize,
    cuts: Vec<String>,
}

impl Reply {
    pub fn new(limit: Option<usize>, max_rows: usize) -> Self {
        let room = if limit.is_some() { MAX_ROW_BYTES } else { USUAL_ROW_BYTES };
        Reply {
            members: JsonObject::new(),
            limit: limit.unwrap_or(DEFAULT_ROWS).min(max_rows),
            max_rows,
            room,
            cuts: Vec::new(),
        }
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
        // Short sections first, so that a long table cannot crowd out the conclusion.
        let mut by_length: Vec<_> = answer.sections.iter().collect();
        by_length.sort_by_key(|section| section.rows.len());
        let mut sections: JsonObject =
            answer.sections.iter().map(|section| (section.name.clone(), Value::Null)).collect();
        for section in by_length {
            sections[&section.name] = self.first_rows(&format!("the section {}", section.name), &section.rows, true)?;
        }
        self.set("sections", sections.into());
        Ok(())
    }

    /// `is_whole` is false if the query has more rows than these.
    pub fn rows(&mut self, rows: &RowSet, is_whole: bool) -> Result<()> {
        let shown = self.first_rows("the result", rows, is_whole)?;
        self.set("columns", distinct_names(&rows.schema).into());
        self.set("rows", shown);
        self.set("total_rows", is_whole.then(|| rows.len()).into());
        Ok(())
    }

    fn first_rows(&mut self, what: &str, rows: &RowSet, is_whole: bool) -> Result<Value> {
        let mut shown = Vec::new();
        'batches: for batch in &rows.batches {
            for row in output::json_rows(&batch.slice(0, batch.num_rows().min(self.limit - shown.len())))? {
                let Some(room) = self.room.checked_sub(row.to_string().len()) else { break 'batches };
                self.room = room;
                shown.push(row);
            }
        }
        if shown.len() < rows.len() {
            let total = format!("{}{}", if is_whole { "" } else { "at least " }, rows.len());
            let advice = match shown.len() < self.limit {
                true => format!(
                    "select less, or give a limit, with which a reply holds {} MiB at most",
                    MAX_ROW_BYTES >> 20
                ),
                false => format!("filter or aggregate, or raise limit (at most {})", self.max_rows),
            };
            self.cuts.push(format!("{what} was cut to {} of {total} rows: {advice}", shown.len()));
        }
        Ok(shown.into())
    }

    pub fn finish(mut self, diagnostics: &Diagnostics) -> Value {
        let (mut problems, mut notes) = (diagnostics.problems(), std::mem::take(&mut self.cuts));
        self.set("truncated", json!(!notes.is_empty()));
        let count = problems.len();
        problems.truncate(fitting(problems.iter().map(|problem| json!(problem).to_string().len())));
        if count > 0 {
            notes.push(format!(
                "this answer leaves out unreadable input ({count}); `unreadable` names {}",
                problems.len()
            ));
        }
        notes.extend(capped(diagnostics.notes()));
        self.set("notes", json!(notes));
        self.set("unreadable", json!(problems));
        self.members.into()
    }
}

/// An error's text, followed by what may explain it.
pub fn with_diagnostics(error: &anyhow::Error, diagnostics: &Diagnostics) -> anyhow::Error {
    let problems = diagnostics.problems().iter().map(ToString::to_string).collect();
    let text = [vec![format!("{error:#}")], capped(problems), capped(diagnostics.notes())].concat().join("\n");
    Error::new(Error::of(error, ErrorKind::BadQuery).kind(), text).into()
}

fn capped(mut messages: Vec<String>) -> Vec<String> {
    let more = messages.split_off(fitting(messages.iter().map(String::len))).len();
    if more > 0 {
        messages.push(format!("and {more} more"));
    }
    messages
}

/// How many messages of these lengths are shown: the first, and as many more as fit.
fn fitting(lengths: impl Iterator<Item = usize>) -> usize {
    let starts = lengths.scan(0, |end, length| {
        *end += length;
        Some(*end - length)
    });
    starts.take_while(|&start| start < MESSAGE_BYTES).count()
}
