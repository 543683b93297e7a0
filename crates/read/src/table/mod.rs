//! A table as one declaration. Its schema, `describe` and the reference page all come from here.

mod part;
mod rows;

use std::any::Any;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::datatypes::{Field, Schema, SchemaRef};
pub use ascq_base::Type;
pub use part::{Part, Reading, readable_parts};
pub use rows::{BATCH_ROWS, Rows, Value};

/// What the name of a table that keeps its file's own columns starts with.
pub const RAW_PREFIX: &str = "raw.";

/// Reads one part into rows. It runs on a blocking thread, here or on a worker.
pub type ReadFn = fn(&Reading, &mut Rows) -> Result<()>;

#[derive(Debug)]
pub struct Table<Files: ?Sized = dyn Any + Send + Sync> {
    pub name: &'static str,
    /// The first sentence is the summary in lists.
    pub about: &'static str,
    pub columns: &'static [Column],
    pub read: ReadFn,
    /// The table describes the whole job, so `--ranks` and `--steps` leave it whole.
    pub whole_job: bool,
    /// Which files fill it, in the terms of its kind of input.
    pub files: Files,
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
    pub fn files<Files: Any>(&self) -> Result<&Files> {
        self.files.downcast_ref().with_context(|| format!("{} is a table of another kind of input", self.name))
    }

    pub fn schema(&self) -> SchemaRef {
        let fields = self.columns.iter().map(|column| Field::new(column.name, column.kind.arrow(), true));
        Arc::new(Schema::new(fields.collect::<Vec<_>>()))
    }
}
