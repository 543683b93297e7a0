//! How a kind of input plugs in: discovery gives a `Source`, which cuts tables into `Part`s to read.
//!
//! Everything here is called on blocking threads.

use std::sync::Arc;

use anyhow::Result;
use arrow::datatypes::SchemaRef;
use ascq_base::Diagnostics;
use ascq_base::selection::Selection;
use once_cell::sync::OnceCell;

use crate::store::{FileRef, Folder, Input, Listing};
use crate::table::{Part, ReadFn, Table};

/// Profiles, say, together with the flags that choose among them.
pub trait InputKind: Sync {
    fn name(&self) -> &'static str;

    fn tables(&self) -> Vec<&'static Table>;

    /// With no such input at the location, the error is an [`ascq_base::Error::absent`].
    fn discover(&self, discovery: &Discovery) -> Result<Arc<dyn Source>>;

    /// Whether a file that an output would replace may be input of this kind.
    fn may_be_input(&self, input: &Input, file: &FileRef) -> bool;

    /// Whether `folder` is a capture, so that all files below it are input, whatever their names.
    fn is_capture(&self, _folder: &Folder) -> bool {
        false
    }

    /// Whether the folder `child` holds thousands of files that no reader opens.
    fn skips(&self, _folder: &Folder, _child: &str) -> bool {
        false
    }

    /// The reader of its `raw.NAME` tables, if it has any.
    fn raw_reader(&self) -> Option<ReadFn> {
        None
    }

    /// False where flags name all that is to be read.
    fn searches(&self, _discovery: &Discovery) -> bool {
        true
    }

    /// The values of the flags that name files.
    fn named_locations(&self) -> Vec<&str> {
        Vec::new()
    }

    /// Whether flags change its tables, so that a pack's tables do not serve and its [`InputKind::kept_files`] are read.
    fn has_flags(&self) -> bool {
        false
    }

    /// The files that a pack keeps as they are.
    fn kept_files(&self, _discovery: &Discovery) -> Result<Vec<FileRef>> {
        Ok(Vec::new())
    }
}

/// What discovery found of one kind of input.
pub trait Source: Send + Sync {
    /// The parts that fill `table`. The engine drops those whose rank or step is outside `selection`,
    /// so a source need look at it only to save work.
    fn parts(&self, table: &Table, selection: &Selection) -> Result<Vec<Part>>;

    /// The same, without timelines where a rank has anything else, since those take far longer to read.
    fn parts_in_summaries(&self, table: &Table, selection: &Selection) -> Result<Vec<Part>> {
        self.parts(table, selection)
    }

    /// The NAME of each `raw.NAME`.
    fn raw_names(&self) -> Result<Vec<String>> {
        Ok(Vec::new())
    }

    /// The schema and parts of `raw.NAME`, if there is such a table.
    fn raw(&self, _name: &str, _selection: &Selection) -> Result<Option<(SchemaRef, Vec<Part>)>> {
        Ok(None)
    }
}

/// What discovery works with: one location, as the user gave it.
pub struct Discovery {
    pub location: String,
    pub selection: Selection,
    pub input: Input,
    pub diagnostics: Diagnostics,
    listing: OnceCell<Listing>,
}

impl Discovery {
    pub fn new(location: String, selection: Selection, input: Input, diagnostics: Diagnostics) -> Self {
        Discovery { location, selection, input, diagnostics, listing: OnceCell::new() }
    }

    /// The same search, somewhere else or afresh.
    pub fn at(&self, location: String) -> Self {
        Self::new(location, self.selection.clone(), self.input.clone(), self.diagnostics.clone())
    }

    /// The location's folders and files, walked once for all kinds of input.
    pub fn listing(&self) -> Result<&Listing> {
        self.listing.get_or_try_init(|| self.input.list(&self.location, &self.diagnostics))
    }
}
