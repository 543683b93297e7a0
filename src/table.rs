//! A table as one declaration. Its schema, `describe` and the reference page all come from here.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use datafusion::arrow::datatypes::{Field, Schema, SchemaRef};

pub use ascq_udfs::Type;

use crate::rows::Rows;
use crate::source::Reading;
use crate::{dump, expert, profile};

/// The kind of input that fills a table.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Domain {
    Profile,
    Dump,
    Expert,
}

impl Domain {
    pub const ALL: [Domain; 3] = [Domain::Profile, Domain::Dump, Domain::Expert];

    pub fn name(self) -> &'static str {
        match self {
            Domain::Profile => "profile",
            Domain::Dump => "dump",
            Domain::Expert => "expert",
        }
    }
}

/// Reads one part into rows. It runs on a blocking thread, here or on a worker.
pub type ReadFn = fn(&Reading, &mut Rows) -> Result<()>;

#[derive(Debug)]
pub struct Table {
    pub name: &'static str,
    /// The first sentence is the summary in lists.
    pub about: &'static str,
    pub domain: Domain,
    pub columns: &'static [Column],
    pub read: ReadFn,
    /// The table describes the whole job, so `--ranks` and `--steps` leave it whole.
    pub whole_job: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Column {
    pub name: &'static str,
    pub kind: Type,
    pub about: &'static str,
    /// The headers that files have used for it.
    pub spellings: &'static [&'static str],
}

impl Column {
    pub const fn new(name: &'static str, kind: Type, about: &'static str) -> Self {
        Column { name, kind, about, spellings: &[] }
    }

    pub const fn bigint(name: &'static str, about: &'static str) -> Self {
        Self::new(name, Type::Bigint, about)
    }

    pub const fn double(name: &'static str, about: &'static str) -> Self {
        Self::new(name, Type::Double, about)
    }

    pub const fn text(name: &'static str, about: &'static str) -> Self {
        Self::new(name, Type::Text, about)
    }

    pub const fn boolean(name: &'static str, about: &'static str) -> Self {
        Self::new(name, Type::Boolean, about)
    }

    pub const fn spelled(self, spellings: &'static [&'static str]) -> Self {
        Column { spellings, ..self }
    }
}

impl Table {
    pub fn schema(&self) -> SchemaRef {
        let fields = self.columns.iter().map(|column| Field::new(column.name, column.kind.arrow(), true));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }
}

/// Every declared table.
pub fn tables() -> impl Iterator<Item = &'static Table> {
    [profile::TABLES, dump::TABLES, expert::TABLES].into_iter().flatten().copied()
}

pub fn table(name: &str) -> Option<&'static Table> {
    tables().find(|table| table.name == name)
}

/// What the name of a table that keeps its file's own columns starts with.
pub const RAW_PREFIX: &str = "raw.";

/// The reader of a declared table or of a `raw.NAME`.
pub fn reader(name: &str) -> Option<ReadFn> {
    if name.starts_with(RAW_PREFIX) {
        return Some(profile::read_raw);
    }
    table(name).map(|table| table.read)
}

/// Takes `name` for a column, with `_2`, `_3` added if it is taken already.
pub fn free_name(name: &str, taken: &mut HashSet<String>) -> String {
    let mut candidates = std::iter::once(name.to_owned()).chain((2..).map(|n| format!("{name}_{n}")));
    candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or_default()
}
