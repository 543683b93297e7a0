//! A pack as a source of tables.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use arrow::datatypes::SchemaRef;
use ascq_base::selection::Selection;
use ascq_base::{Diagnostics, Error, say};
use once_cell::sync::OnceCell;

use super::destination::is_table_file;
use super::manifest::{FileEntry, MANIFEST, Manifest, TableEntry, may_hold};
use super::read::{self, FORMAT, Share};
use super::sources;
use crate::source::{Discovery, InputKind, Source};
use crate::store::{FileRef, Folder, Input};
use crate::table::{Part, RAW_PREFIX, Table};

/// A file with more rows is read as several parts, so that one huge rank keeps every core busy.
const PART_ROWS: u64 = 1 << 20;

/// A location that holds a pack, or the files as they were written.
pub struct Location {
    pub discovery: Discovery,
    pack: OnceCell<Option<Arc<Pack>>>,
}

impl Location {
    pub fn new(discovery: Discovery) -> Self {
        Location { discovery, pack: OnceCell::new() }
    }

    /// Whether it is a pack of only some of the steps that were captured.
    pub fn lacks_steps(&self) -> bool {
        let pack = self.pack.get_or_try_init(|| Pack::find(&self.discovery));
        pack.is_ok_and(|pack| pack.as_ref().is_some_and(|pack| pack.manifest.steps.is_some()))
    }

    /// Searches it for one kind of input.
    pub fn source(&self, kind: &dyn InputKind) -> Result<Arc<dyn Source>> {
        if kind.searches(&self.discovery)
            && let Some(pack) = self.pack.get_or_try_init(|| Pack::find(&self.discovery))?
        {
            return pack.source(kind, &self.discovery);
        }
        kind.discover(&self.discovery)
    }
}

struct Pack {
    root: String,
    manifest: Manifest,
    /// What is really there, by its path below the pack. A manifest can name nothing else.
    files: HashMap<String, FileRef>,
    diagnostics: Diagnostics,
}

impl Pack {
    /// The pack that the location is, if it is one.
    fn find(discovery: &Discovery) -> Result<Option<Arc<Pack>>> {
        let (input, listing) = (&discovery.input, discovery.listing()?);
        let is_manifest = listing.single_file && listing.root.file(MANIFEST).is_some();
        let around = is_manifest.then(|| input.list(&listing.root.path, &discovery.diagnostics)).transpose()?;
        let root = around_all_input(&around.as_ref().unwrap_or(listing).root);
        let Some(file) = root.file(MANIFEST) else {
            let mut below = listing.root.folders.iter().flat_map(|folder| &folder.files);
            let holds_only_tables = below.clone().all(|file| is_table_file(file.name())) && below.next().is_some();
            ensure!(!holds_only_tables, say!("pack.no_manifest", location = discovery.location, manifest = MANIFEST));
            return Ok(None);
        };
        let (manifest, location) = (Manifest::read(input, file)?, &discovery.location);
        ensure!(manifest.complete, say!("pack.unfinished", location));

        let diagnostics = discovery.diagnostics.clone();
        if let Some(changes) = sources::changes(input, &manifest, file) {
            let source = &manifest.source;
            diagnostics.note(say!("pack.source_changed", source, location, changes));
        }
        for (kind, kept) in [("ranks", &manifest.ranks), ("steps", &manifest.steps)] {
            kept.iter().for_each(|ids| diagnostics.note(say!("pack.narrowed", location, kind, ids)));
        }
        manifest.messages.repeat(&diagnostics, &Selection::default());
        Ok(Some(Arc::new(Pack { root: root.path.clone(), manifest, files: files_below(root), diagnostics })))
    }

    fn source(self: &Arc<Self>, kind: &dyn InputKind, discovery: &Discovery) -> Result<Arc<dyn Source>> {
        if kind.has_flags() {
            let copies = self.manifest.kept.as_ref().map(|folder| format!("{}/{folder}", self.root));
            let discovery = discovery.at(copies.unwrap_or_else(|| self.root.clone()));
            if kind.searches(&discovery) {
                self.check_kept_files(&discovery.input)?;
            }
            return kind.discover(&discovery);
        }
        let Some(messages) = self.manifest.domains.get(kind.name()) else {
            bail!(Error::absent(say!("pack.lacks_kind", location = discovery.location, kind = kind.name())));
        };
        messages.repeat(&self.diagnostics, &discovery.selection);
        Ok(self.clone())
    }

    /// A changed digit would still parse, and a lost load would be taken for an even one.
    fn check_kept_files(&self, input: &Input) -> Result<()> {
        for (path, &expected) in &self.manifest.kept_crc32 {
            let place = format!("{}/{path}", self.root);
            let damage = |cause| say!("pack.kept_damaged", place, cause);
            let file = input.locate(&place).with_context(|| damage(say!("file.missing")))?;
            ensure!(crc32fast::hash(&input.bytes(&file)?) == expected, damage(say!("pack.edited")));
        }
        Ok(())
    }

    fn parts_of(&self, name: &str, table: &TableEntry, selection: &Selection) -> Result<Vec<Part>> {
        table.messages.repeat(&self.diagnostics, selection);
        if let Some(error) = &table.error {
            bail!("{error}");
        }
        let is_selected = |file: &&FileEntry| {
            file.rows > 0 && may_hold(file.ranks, &selection.ranks) && may_hold(file.steps, &selection.steps)
        };
        let mut parts = Vec::new();
        for entry in table.files.iter().filter(is_selected) {
            let rank = entry.ranks.filter(|(low, high)| low == high).map(|(rank, _)| rank);
            let Some(file) = self.files.get(&entry.path) else {
                let (file, cause) =
                    (format!("{}/{}", self.root, entry.path), read::damage(entry, say!("file.missing")));
                self.diagnostics.unreadable(rank, file, Some(name), cause);
                continue;
            };
            // No row group is empty, so the file's size bounds their number whatever the manifest says.
            let count = entry.rows.min(file.size << 10).div_ceil(PART_ROWS).max(1) as usize;
            for index in 0..count {
                let options = Arc::new(serde_json::to_value(Share {
                    file: entry.clone(),
                    index,
                    count,
                    columns: table.columns.len(),
                })?);
                parts.push(Part { rank, format: FORMAT.into(), files: vec![file.clone()], options, ..Part::default() });
            }
        }
        Ok(parts)
    }
}

/// The innermost folder that holds all that could be input. An archive of a pack holds the pack's own folder, and often a stray file.
fn around_all_input(folder: &Folder) -> &Folder {
    const EXTENSIONS: [&str; 7] = ["csv", "json", "db", "pt", "pth", "npy", "gz"];
    let may_be_input = |file: &FileRef| {
        file.name()
            .rsplit_once('.')
            .is_some_and(|(_, end)| EXTENSIONS.iter().any(|known| end.eq_ignore_ascii_case(known)))
    };
    let has_input = |folder: &Folder| folder.files.iter().any(may_be_input);
    let mut children = folder.folders.iter().filter(|child| child.walk().any(has_input));
    match (children.next(), children.next()) {
        (Some(only), None) if !has_input(folder) => around_all_input(only),
        _ => folder,
    }
}

/// Every file below `root`, by its path from there.
pub fn files_below(root: &Folder) -> HashMap<String, FileRef> {
    let files = root.walk().flat_map(|folder| &folder.files);
    files.map(|file| (sources::path_below(&root.path, file), file.clone())).collect()
}

impl Source for Pack {
    fn parts(&self, table: &Table, selection: &Selection) -> Result<Vec<Part>> {
        let Some(entry) = self.manifest.tables.get(table.name) else {
            self.diagnostics.note(say!("pack.lacks_table", table = table.name));
            return Ok(Vec::new());
        };
        self.parts_of(table.name, entry, selection)
    }

    fn parts_in_summaries(&self, table: &Table, selection: &Selection) -> Result<Vec<Part>> {
        match self.manifest.tables.get(&format!("{}{}", super::SUMMARIES_PREFIX, table.name)) {
            Some(entry) => self.parts_of(table.name, entry, selection),
            None => self.parts(table, selection),
        }
    }

    fn raw_names(&self) -> Result<Vec<String>> {
        Ok(self.manifest.tables.keys().filter_map(|name| name.strip_prefix(RAW_PREFIX)).map(str::to_owned).collect())
    }

    fn raw(&self, name: &str, selection: &Selection) -> Result<Option<(SchemaRef, Vec<Part>)>> {
        let name = format!("{RAW_PREFIX}{name}");
        let found = self.manifest.tables.iter().find(|(known, _)| known.eq_ignore_ascii_case(&name));
        found.map(|(_, table)| Ok((table.schema(), self.parts_of(&name, table, selection)?))).transpose()
    }
}
