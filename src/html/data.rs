//! A query's rows as the page uses them: by column name, and as text that is safe to show.

use anyhow::{Context, Result};
use serde_json::Value;

use crate::RowSet;
use crate::output::grid::{self, Column};
use crate::output::{Glossary, printable};

const MAX_RANGES: usize = 8;
const MAX_CELL_CHARS: usize = 300;
const UNITS: [(&str, &str); 4] = [("_ms", " (ms)"), ("_us", " (µs)"), ("_percent", " (%)"), ("gb_s", "GB/s")];

pub struct Data {
    pub columns: Vec<Column>,
    pub len: usize,
}

impl Data {
    pub fn new(rows: &RowSet, glossary: &Glossary) -> Result<Self> {
        let mut columns = grid::polished(rows, glossary, MAX_RANGES)?;
        for column in &mut columns {
            column.title = printable(&title(&column.name, glossary));
            column.texts.iter_mut().for_each(|text| *text = clipped(&printable(text), MAX_CELL_CHARS));
        }
        Ok(Data { columns, len: rows.len() })
    }

    pub fn find(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    pub fn column(&self, name: &str) -> Result<&Column> {
        self.find(name).with_context(|| format!("the figure's query has no column '{name}'"))
    }

    /// Empty for NULL, and if there is no such column.
    pub fn text(&self, name: &str, row: usize) -> &str {
        self.find(name).map_or("", |column| &column.texts[row])
    }

    pub fn integer(&self, name: &str, row: usize) -> Option<i64> {
        self.find(name)?.values[row].as_i64()
    }
}

/// 0 for what is not a number.
pub fn number(column: &Column, row: usize) -> f64 {
    column.values[row].as_f64().unwrap_or(0.0)
}

pub fn largest<'a>(columns: impl IntoIterator<Item = &'a Column>) -> f64 {
    columns.into_iter().flat_map(|column| &column.values).filter_map(Value::as_f64).fold(0.0, f64::max)
}

fn title(name: &str, glossary: &Glossary) -> String {
    if glossary.title(name) != name {
        return glossary.title(name).to_owned();
    }
    let with_unit = UNITS.iter().find_map(|(ending, unit)| Some(format!("{}{unit}", name.strip_suffix(ending)?)));
    with_unit.as_deref().unwrap_or(name).replace('_', " ")
}

/// Columns that say where and how a row is drawn, and are not shown.
pub const PLACING: [&str; 15] = [
    "x",
    "x_label",
    "y",
    "y_label",
    "from_x",
    "from_y",
    "band",
    "mark",
    "joined",
    "begin",
    "until",
    "darkest",
    "colour",
    "first_label",
    "second_label",
];

pub fn clipped(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}
