//! Column names and fixed values in the reader's language.

use std::collections::HashMap;

use anyhow::Result;
use serde_json::Value;

use super::cell::cells;
use crate::answer::RowSet;

/// Empty for English.
#[derive(Debug, Default)]
pub struct Glossary {
    /// By column and value; a column's own title has no value.
    words: HashMap<(String, Option<String>), String>,
    is_chinese: bool,
}

impl Glossary {
    /// The query that holds the Chinese words.
    pub(crate) const CHINESE: &str = "_chinese_words";

    /// From rows of column, value and word.
    pub(crate) fn chinese(rows: &RowSet) -> Result<Self> {
        let mut words = HashMap::new();
        for batch in &rows.batches {
            for row in cells(batch)? {
                if let [Value::String(column), value, Value::String(word)] = &row[..] {
                    words.insert((column.clone(), value.as_str().map(str::to_owned)), word.clone());
                }
            }
        }
        Ok(Glossary { words, is_chinese: true })
    }

    pub fn title<'a>(&'a self, column: &'a str) -> &'a str {
        self.words.get(&(column.to_owned(), None)).map_or(column, String::as_str)
    }

    pub fn value<'a>(&'a self, column: &str, value: &'a str) -> &'a str {
        self.words.get(&(column.to_owned(), Some(value.to_owned()))).map_or(value, String::as_str)
    }

    /// For the few sentences that are not a query's.
    pub fn either<T>(&self, english: T, chinese: T) -> T {
        if self.is_chinese { chinese } else { english }
    }
}
