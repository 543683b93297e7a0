//! A table as people read it, before it is drawn for a terminal, Markdown or a page.

use anyhow::Result;
use ascq_base::say;
use ascq_base::selection::folded;
use ascq_engine::answer::cell::{cells, readable};
use serde_json::Value;

use super::Glossary;
use crate::RowSet;

/// In a plain query's result, a list of up to this many numbers is left as it is.
const SHORT_LIST: usize = 8;

pub struct Column {
    pub name: String,
    pub title: String,
    pub is_numeric: bool,
    pub values: Vec<Value>,
    pub texts: Vec<String>,
}

/// Each value as it is.
pub fn plain(rows: &RowSet) -> Result<Vec<Column>> {
    let empty = rows.schema.fields().iter().map(|field| Column {
        name: field.name().clone(),
        title: field.name().clone(),
        is_numeric: field.data_type().is_numeric(),
        values: Vec::new(),
        texts: Vec::new(),
    });
    let mut columns: Vec<_> = empty.collect();
    for batch in &rows.batches {
        for row in cells(batch)? {
            for (column, value) in columns.iter_mut().zip(row) {
                column.texts.push(readable(&value));
                column.values.push(value);
            }
        }
    }
    Ok(columns)
}

/// For a report: in the reader's language, with decimal points in line, and with at most `max_ranges` ranges to a list.
pub fn polished(rows: &RowSet, glossary: &Glossary, max_ranges: usize) -> Result<Vec<Column>> {
    let mut columns = plain(rows)?;
    for column in &mut columns {
        column.title = glossary.title(&column.name).to_owned();
        for (value, text) in column.values.iter().zip(&mut column.texts) {
            if let Some(word) = value.as_str() {
                *text = glossary.value(&column.name, word).to_owned();
            } else if let Some(numbers) = ascending(value) {
                *text = ranges(&numbers, max_ranges, glossary);
            }
        }
        column.align_points();
    }
    Ok(columns)
}

impl Column {
    /// Writes long lists of ranks as ranges, which loses nothing.
    pub fn fold_long_lists(&mut self) {
        for (value, text) in self.values.iter().zip(&mut self.texts) {
            if let Some(numbers) = ascending(value).filter(|numbers| numbers.len() > SHORT_LIST) {
                *text = format!("[{}]", ranges(&numbers, usize::MAX, &Glossary::default()).replace(',', ", "));
            }
        }
    }

    fn align_points(&mut self) {
        let decimals = |text: &str| text.split_once('.').map_or(0, |(_, fraction)| fraction.len());
        let fractions = self.values.iter().zip(&mut self.texts);
        let fractions: Vec<_> = fractions.filter(|(value, text)| value.is_f64() && !text.contains('e')).collect();
        let most = fractions.iter().map(|(_, text)| decimals(text)).max().unwrap_or(0).min(4);
        for (value, text) in fractions {
            if decimals(text) < most {
                *text = format!("{:.most$}", value.as_f64().unwrap_or_default() + 0.0);
            }
        }
    }
}

/// The numbers of a list that could be a set of ranks or steps.
fn ascending(value: &Value) -> Option<Vec<i64>> {
    let numbers: Vec<i64> = value.as_array()?.iter().map(Value::as_i64).collect::<Option<_>>()?;
    (numbers.is_sorted_by(|a, b| a < b) && numbers.iter().all(|&number| number >= 0)).then_some(numbers)
}

/// As `--ranks` takes them.
fn ranges(numbers: &[i64], max_ranges: usize, glossary: &Glossary) -> String {
    let items = folded(numbers);
    if items.len() <= max_ranges {
        return items.join(",");
    }
    let (first, count) = (items[..max_ranges].join(","), numbers.len());
    glossary.language.write(&say!("list.in_all", first, count))
}
