//! What a pack says about itself. Keys may be added within a format version, so unknown ones are ignored.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow::datatypes::{Field, Schema, SchemaRef};
use ascq_base::selection::{IdSet, Selection};
use ascq_base::{Diagnostics, Problem, say};
use crc32fast::hash as crc32;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::format::read_text;
use crate::store::{FileRef, Input};
use crate::table::Type;

pub const MANIFEST: &str = "ascq-manifest.json";
/// The folder that keeps input files as they were, where their tables depend on flags.
pub const KEPT_FILES: &str = "expert-input";
pub const FORMAT_VERSION: u64 = 1;
const CHECKSUM_KEY: &str = "crc32";
/// No row depends on where the source lies, and people may edit that after moving it.
const UNCHECKED_KEYS: [&str; 3] = [CHECKSUM_KEY, "source", "sources"];

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub format_version: u64,
    pub written_by: String,
    /// False while the first packing into a folder is under way.
    pub complete: bool,
    /// An absolute path or a URL.
    pub source: String,
    /// `--ranks` and `--steps`, if they narrowed the pack.
    pub ranks: Option<String>,
    pub steps: Option<String>,
    /// The folder, below the pack, with the copies of such files.
    #[serde(rename = "expert_input")]
    pub kept: Option<String>,
    /// The CRC-32 of each of those copies, by its path below the pack.
    #[serde(rename = "expert_input_crc32")]
    pub kept_crc32: BTreeMap<String, u32>,
    #[serde(flatten)]
    pub messages: Messages,
    pub domains: BTreeMap<String, Messages>,
    pub tables: BTreeMap<String, TableEntry>,
    pub sources: Vec<SourceFile>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct TableEntry {
    pub columns: Vec<ColumnEntry>,
    pub files: Vec<FileEntry>,
    /// Why the table could not be made.
    pub error: Option<String>,
    #[serde(flatten)]
    pub messages: Messages,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ColumnEntry {
    pub name: String,
    #[serde(rename = "type")]
    pub kind: String,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct FileEntry {
    /// Below the pack.
    pub path: String,
    pub size: u64,
    pub rows: u64,
    /// The lowest and highest value, if there is any.
    pub ranks: Option<(i64, i64)>,
    pub steps: Option<(i64, i64)>,
    /// Parquet's metadata and the eight bytes after it.
    pub footer_size: u64,
    pub footer_crc32: u32,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceFile {
    /// Below the source, or absolute if it lies elsewhere.
    pub path: String,
    pub size: u64,
    pub modified_ns: i64,
}

/// What reading the source had to say. A pack says it again whenever that part of it is used.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Messages {
    pub notes: Vec<String>,
    pub problems: Vec<Problem>,
}

impl Messages {
    /// Moves everything out of `diagnostics`.
    pub fn take(diagnostics: &Diagnostics) -> Self {
        let messages = Self::of(diagnostics);
        diagnostics.forget_all();
        messages
    }

    pub fn of(diagnostics: &Diagnostics) -> Self {
        Messages { notes: diagnostics.notes(), problems: diagnostics.problems() }
    }

    pub fn extend(&mut self, other: Messages) {
        self.notes.extend(other.notes);
        self.problems.extend(other.problems);
    }

    pub fn repeat(&self, diagnostics: &Diagnostics, selection: &Selection) {
        self.notes.iter().for_each(|note| diagnostics.note(note));
        let matters = |problem: &&Problem| problem.rank.is_none_or(|rank| selection.has_rank(rank));
        self.problems.iter().filter(matters).for_each(|problem| diagnostics.problem(problem.clone()));
    }
}

impl Manifest {
    pub fn new(source: String) -> Self {
        let written_by = concat!("ascq ", env!("CARGO_PKG_VERSION")).to_owned();
        Manifest { format_version: FORMAT_VERSION, written_by, source, ..Manifest::default() }
    }

    /// Fails with [`Newer`] on a later format version, whatever else that has changed.
    pub fn read(input: &Input, file: &FileRef) -> Result<Self> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u64,
        }
        let read = || {
            let bytes = read_text(input, file)?;
            let parsed = serde_json::from_slice::<Manifest>(&bytes);
            let version = match &parsed {
                Ok(manifest) => manifest.format_version,
                Err(_) => serde_json::from_slice::<Version>(&bytes).map_or(0, |found| found.format_version),
            };
            ensure!(version <= FORMAT_VERSION, Newer(version));
            let checked = || {
                let (manifest, document) = (parsed?, serde_json::from_slice::<Value>(&bytes)?);
                let stated = document.get(CHECKSUM_KEY).cloned();
                let is_whole = stated.is_some_and(|stated| stated == checksum(document));
                ensure!(is_whole, say!("pack.checksum"));
                Ok(manifest)
            };
            checked().with_context(|| say!("pack.manifest_damaged"))
        };
        read().with_context(|| file.to_string())
    }

    /// The file's text, with its checksum.
    pub fn to_text(&self) -> Result<String> {
        let mut document = serde_json::to_value(self)?;
        document[CHECKSUM_KEY] = checksum(document.clone()).into();
        Ok(serde_json::to_string_pretty(&document)?)
    }
}

/// Covers keys that this version does not know, and holds whatever the file's encoding, spacing and order of keys.
fn checksum(mut document: Value) -> u32 {
    if let Some(members) = document.as_object_mut() {
        members.retain(|key, _| !UNCHECKED_KEYS.contains(&key.as_str()));
    }
    document.sort_all_objects();
    crc32(document.to_string().as_bytes())
}

#[derive(Debug)]
pub struct Newer(u64);

impl std::fmt::Display for Newer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}", say!("pack.newer", version = self.0, format_version = FORMAT_VERSION))
    }
}

impl std::error::Error for Newer {}

const TYPES: [Type; 7] =
    [Type::Bigint, Type::Double, Type::Text, Type::Boolean, Type::BIGINT_LIST, Type::DOUBLE_LIST, Type::TEXT_LIST];

impl TableEntry {
    pub fn new(schema: &Schema) -> Self {
        let column = |field: &Arc<Field>| {
            let known = TYPES.iter().find(|kind| kind.arrow() == *field.data_type());
            let kind = known.map_or_else(|| field.data_type().to_string(), ToString::to_string);
            ColumnEntry { name: field.name().clone(), kind }
        };
        TableEntry { columns: schema.fields().iter().map(column).collect(), ..TableEntry::default() }
    }

    /// Without any column whose type a later version added.
    pub fn schema(&self) -> SchemaRef {
        let field = |column: &ColumnEntry| {
            Some(Field::new(&column.name, TYPES.iter().find(|kind| kind.to_string() == column.kind)?.arrow(), true))
        };
        Arc::new(Schema::new(self.columns.iter().filter_map(field).collect::<Vec<_>>()))
    }
}

/// Whether rows whose values lie in `span` can be among `wanted`.
pub fn may_hold(span: Option<(i64, i64)>, wanted: &Option<IdSet>) -> bool {
    let overlaps = |((low, high), wanted): ((i64, i64), &IdSet)| {
        wanted.ranges().iter().any(|&(first, last)| first <= high && low <= last)
    };
    span.zip(wanted.as_ref()).is_none_or(overlaps)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Packs outlive versions of ascq, so the figure must never change.
    #[test]
    fn the_checksum_is_that_of_the_compact_text_with_sorted_keys() {
        let document = serde_json::json!({"z": [{"b": null, "a": "卡\n"}], "source": "/x", "crc32": 1, "later": 2});
        assert_eq!(checksum(document), crc32(r#"{"later":2,"z":[{"a":"卡\n","b":null}]}"#.as_bytes()));
    }
}
