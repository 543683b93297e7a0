//! How a kind of input plugs into the engine: discovery gives a `Source`, which cuts tables into `Part`s to read.
//!
//! Everything here is called on blocking threads.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use datafusion::arrow::datatypes::SchemaRef;
use serde::{Deserialize, Serialize};

use crate::options::Options;
use crate::pack::{self, Pack};
use crate::problem::{Diagnostics, Fatal, Problem};
use crate::rows::Rows;
use crate::selection::Selection;
use crate::store::{FileRef, Input, Listing};
use crate::sync::Memo;
use crate::table::{self, Domain, Table};
use crate::{dump, expert, profile};

/// What discovery found for one domain.
pub trait Source: Send + Sync {
    /// The parts that fill `table`. The engine drops those whose rank or step is outside `selection`,
    /// so a source need look at it only to save work.
    fn parts(&self, table: &Table, selection: &Selection) -> Result<Vec<Part>>;

    /// The NAME of each `raw.NAME`.
    fn raw_names(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The schema and parts of `raw.NAME`, if there is such a table.
    fn raw(&self, _name: &str, _selection: &Selection) -> Result<Option<(SchemaRef, Vec<Part>)>> {
        Ok(None)
    }
}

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
/// An error that holds a [`crate::problem::Fatal`] ends the query instead.
pub struct Reading<'a> {
    pub table: &'a str,
    pub part: &'a Part,
    /// Rows outside it may be left out. The engine filters them in any case.
    pub selection: &'a Selection,
    pub input: &'a Input,
    pub diagnostics: &'a Diagnostics,
}

impl Reading<'_> {
    /// Puts all of the part's rows into `rows`.
    pub fn read(&self, rows: &mut Rows) -> Result<()> {
        let read = if self.part.format == pack::FORMAT { Some(pack::read as _) } else { table::reader(self.table) };
        read.ok_or_else(|| Fatal(format!("no reader for the table {}", self.table)))?(self, rows)?;
        rows.flush()
    }

    /// Books the error that reading gave, so that the part is left out from now on.
    pub fn damaged(&self, error: &anyhow::Error) {
        let (table, cause) = (Some(self.table.to_owned()), format!("{error:#}"));
        self.diagnostics.damage(Problem { rank: self.part.rank, file: self.part.place(), table, cause });
    }

    /// The part's first file.
    pub fn file(&self) -> Result<&FileRef> {
        self.part.files.first().ok_or_else(|| anyhow!("a {} part has no file", self.part.format))
    }
}

/// What discovery works with: one location, as the user gave it.
pub struct Discovery {
    pub location: String,
    pub options: Arc<Options>,
    pub input: Input,
    pub diagnostics: Diagnostics,
    listing: Memo<Listing>,
    pack: Memo<Option<Arc<Pack>>>,
}

impl Discovery {
    pub fn new(location: String, options: Arc<Options>, input: Input, diagnostics: Diagnostics) -> Self {
        Discovery { location, options, input, diagnostics, listing: Memo::default(), pack: Memo::default() }
    }

    /// The same search, somewhere else.
    pub fn at(&self, location: String) -> Self {
        Self::new(location, self.options.clone(), self.input.clone(), self.diagnostics.clone())
    }

    /// Searches the location for one domain's input, be it a pack or the files as they were written.
    pub fn source(&self, domain: Domain) -> Result<Arc<dyn Source>> {
        if (domain != Domain::Expert || expert::searches_the_location(self))
            && let Some(pack) = self.pack.get(|| Pack::find(self))?
        {
            return pack.source(domain, self);
        }
        match domain {
            Domain::Profile => profile::discover(self),
            Domain::Dump => dump::discover(self),
            Domain::Expert => expert::discover(self),
        }
    }

    /// The location's folders and files, walked once for all domains.
    pub fn listing(&self) -> Result<&Listing> {
        self.listing.get(|| self.input.list(&self.location, &self.diagnostics))
    }
}
