//! The units in which a table is read.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, anyhow};
use ascq_base::selection::Selection;
use ascq_base::{Diagnostics, Problem};
use serde::{Deserialize, Serialize};

use crate::store::{FileRef, Input};

/// One unit of reading. It travels to workers, so it holds all that its reader needs.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Part {
    /// The rank of all its rows, if they have one.
    pub rank: Option<i64>,
    /// The step of all its rows, if they have one.
    pub step: Option<i64>,
    /// Tells the table's reader what the files are.
    pub format: String,
    /// Damage is booked on the first file, and drops every part of the table that starts with it.
    pub files: Vec<FileRef>,
    pub options: Arc<serde_json::Value>,
    /// Read in its place if it proves damaged.
    pub fallback: Option<Box<Part>>,
}

impl Part {
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.size).sum()
    }

    /// Where it is, for messages.
    pub fn place(&self) -> String {
        self.files.first().map_or_else(|| self.format.clone(), ToString::to_string)
    }
}

/// What a reader works with.
///
/// An error from a reader marks the part as damaged: none of its rows count, the rest answers, and the exit status is 3.
/// The engine adds the rank and the first file's name, so the error gives the place and the cause.
/// An error that says nothing about the file, such as a refused key, ends the query instead.
pub struct Reading<'a> {
    pub table: &'a str,
    pub part: &'a Part,
    /// Rows outside it may be left out. The engine filters them in any case.
    pub selection: &'a Selection,
    pub input: &'a Input,
    pub diagnostics: &'a Diagnostics,
    /// Whether nobody waits for the rows any more. For a reader that works long before its first row.
    pub is_cancelled: &'a dyn Fn() -> bool,
}

impl Reading<'_> {
    /// Books the error that reading gave, so that the part is left out from now on.
    pub fn damaged(&self, error: &anyhow::Error) {
        let (table, cause) = (Some(self.table.to_owned()), self.diagnostics.language().write(error));
        self.diagnostics.damage(Problem { rank: self.part.rank, file: self.part.place(), table, cause });
    }

    /// The part's first file.
    pub fn file(&self) -> Result<&FileRef> {
        self.part.files.first().ok_or_else(|| anyhow!("a {} part has no file", self.part.format))
    }
}

/// The selected parts, each damaged one replaced by its first sound fallback.
pub fn readable_parts(table: &str, parts: Vec<Part>, selection: &Selection, diagnostics: &Diagnostics) -> Vec<Part> {
    let is_selected = |part: &Part| {
        part.rank.is_none_or(|rank| selection.has_rank(rank)) && part.step.is_none_or(|step| selection.has_step(step))
    };
    let is_sound = |part: &Part| !diagnostics.is_damaged(table, &part.place());
    // The pieces of one large file share a fallback, which must be read once.
    let mut fallbacks = HashSet::new();
    let sound = |part: Part| {
        if is_sound(&part) {
            return Some(part);
        }
        let fallback = std::iter::successors(part.fallback.as_deref(), |part| part.fallback.as_deref())
            .find(|part| is_sound(part))?;
        fallbacks.insert((fallback.rank, fallback.place(), fallback.options.to_string())).then(|| fallback.clone())
    };
    parts.into_iter().filter(is_selected).filter_map(sound).collect()
}
