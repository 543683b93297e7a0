//! `ascq pack`: plans every table, writes the files that are not there yet, and then the manifest.

use std::collections::HashSet;
use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result, bail};
use arrow::datatypes::{Schema, SchemaRef};
use ascq_base::selection::Selection;
use ascq_base::sync::map_in_parallel;
use ascq_base::{Error, Language, Message, Progress, say};
use tokio_util::sync::CancellationToken;

use super::chunk::{self, Chunk};
use super::destination::{Destination, fingerprint};
use super::manifest::{KEPT_FILES, Manifest, Messages, TableEntry};
use super::open::Location;
use super::sources;
use crate::source::{Discovery, InputKind, Source};
use crate::store::FileRef;
use crate::table::{Part, RAW_PREFIX, ReadFn};

/// About what writing one file of the widest table holds.
const BYTES_PER_WRITER: u64 = 160 << 20;
/// Reading from a bucket is mostly waiting.
const BUCKET_WRITERS_PER_CORE: usize = 4;

pub struct Settings<'a> {
    pub destination: String,
    pub with_raw: bool,
    pub kinds: Vec<&'a dyn InputKind>,
    pub read: ReadFn,
    pub progress: &'a Progress,
    pub stop: &'a CancellationToken,
}

#[derive(Debug, Default)]
pub struct Summary {
    pub tables: usize,
    pub rows: u64,
    pub files: usize,
    /// Files of an earlier packing that were still good.
    pub files_kept: usize,
    pub bytes: u64,
}

/// Packs a location. What the pack will say about damage goes to its diagnostics too. It blocks.
pub fn write(data: &Discovery, settings: &Settings) -> Result<Summary> {
    let input = &data.input;
    // Its own diagnostics, which are emptied after each step to learn what that step had to say.
    let location = Location::new(Discovery::new(
        data.location.clone(),
        data.selection.clone(),
        input.clone(),
        data.diagnostics.apart(),
    ));
    let discovery = &location.discovery;
    let listing = discovery.listing()?;
    let source = if listing.single_file { listing.root.files[0].to_string() } else { listing.root.path.clone() };
    let destination = Destination::open(input, &settings.destination, &source)?;
    let Plan { mut manifest, chunks, kept_files, .. } = Plan::of(&location, settings)?;
    destination.begin(&source)?;

    let per_core = if manifest.source.starts_with('/') { 1 } else { BUCKET_WRITERS_PER_CORE };
    let at_once = (input.threads() * per_core).min((input.memory() / BYTES_PER_WRITER) as usize);
    settings.progress.add_planned(chunks.iter().map(|chunk| chunk.parts.len()).sum());
    let has_failed = AtomicBool::new(false);
    let write_chunk = |chunk: &Chunk| {
        let written = chunk.write(input, &destination, data.diagnostics.apart());
        has_failed.fetch_or(written.is_err(), Ordering::Relaxed);
        settings.progress.add_done(chunk.parts.len());
        Ok((chunk.table.clone(), written?))
    };
    let written = map_in_parallel(&chunks, at_once.max(1), |chunk| {
        (!has_failed.load(Ordering::Relaxed)).then(|| write_chunk(chunk))
    });
    let written = written.into_iter().flatten().collect::<Result<Vec<_>>>()?;

    let mut summary = Summary { files: written.len(), ..Summary::default() };
    for (table, written) in written {
        summary.rows += written.file.rows;
        summary.bytes += written.file.size;
        summary.files_kept += usize::from(written.was_there);
        let entry = manifest.tables.entry(table).or_default();
        entry.files.push(written.file);
        entry.messages.extend(written.messages);
    }
    summary.tables = manifest.tables.values().filter(|table| table.error.is_none()).count();
    manifest.complete = true;
    copy_kept_files(discovery, &destination, &kept_files, &mut manifest)?;
    let tables = manifest.tables.values().flat_map(|table| &table.files).map(|file| &file.path);
    destination.finish(&manifest, &tables.chain(manifest.kept_crc32.keys()).collect())?;

    let of_tables = manifest.tables.values().map(|table| &table.messages);
    for messages in [&manifest.messages].into_iter().chain(manifest.domains.values()).chain(of_tables) {
        messages.repeat(&data.diagnostics, &Selection::default());
    }
    for (name, error) in manifest.tables.iter().filter_map(|(name, table)| Some((name, table.error.as_ref()?))) {
        data.diagnostics.note(say!("pack.table_left_out", name, error));
    }
    Ok(summary)
}

/// The manifest without its files, and the work that makes them.
struct Plan {
    manifest: Manifest,
    chunks: Vec<Chunk>,
    kept_files: Vec<FileRef>,
    used: HashSet<FileRef>,
    read: ReadFn,
    stop: CancellationToken,
    language: Language,
}

impl Plan {
    fn of(location: &Location, settings: &Settings) -> Result<Plan> {
        let discovery = &location.discovery;
        let selection = &discovery.selection;
        let mut manifest = Manifest::new(String::new());
        manifest.messages = Messages::take(&discovery.diagnostics);
        manifest.ranks = selection.ranks.as_ref().map(ToString::to_string);
        manifest.steps = selection.steps.as_ref().map(ToString::to_string);
        let mut plan = Plan {
            manifest,
            chunks: Vec::new(),
            kept_files: Vec::new(),
            used: HashSet::new(),
            read: settings.read,
            stop: settings.stop.clone(),
            language: discovery.diagnostics.language(),
        };

        let mut looked_for = Vec::new();
        for &kind in &settings.kinds {
            match location.source(kind) {
                Ok(source) => plan.add_domain(discovery, kind, &*source, settings)?,
                Err(error) if Error::is_absence(&error) => looked_for.push(error),
                Err(error) => return Err(error),
            }
        }
        if plan.manifest.domains.is_empty() {
            bail!(Message::join(looked_for, "; "));
        }
        if plan.chunks.is_empty() {
            let error = plan.manifest.tables.values().find_map(|table| table.error.as_deref());
            bail!(error.map_or_else(|| say!("pack.no_table"), Message::of));
        }
        plan.used.extend(plan.kept_files.iter().cloned());
        (plan.manifest.source, plan.manifest.sources) =
            sources::describe(&discovery.input, &discovery.location, discovery.listing()?, &plan.used);
        Ok(plan)
    }

    fn add_domain(
        &mut self,
        discovery: &Discovery,
        kind: &dyn InputKind,
        source: &dyn Source,
        settings: &Settings,
    ) -> Result<()> {
        let (selection, diagnostics) = (&discovery.selection, &discovery.diagnostics);
        for table in kind.tables() {
            let selection = if table.whole_job { Selection::default() } else { selection.clone() };
            let parts = source.parts(table, &selection).map(|parts| (table.schema(), parts));
            let first_files = |parts: &[Part]| parts.iter().map(Part::place).collect::<Vec<_>>();
            if let Ok((schema, all)) = &parts
                && let Ok(fewer) = source.parts_in_summaries(table, &selection)
                && first_files(&fewer) != first_files(all)
            {
                let name = format!("{}{}", super::SUMMARIES_PREFIX, table.name);
                self.add_table(name, Ok((schema.clone(), fewer)), selection.clone(), Messages::default())?;
            }
            self.add_table(table.name.to_owned(), parts, selection, Messages::default())?;
        }
        let raw_names = if settings.with_raw && kind.raw_reader().is_some() { source.raw_names()? } else { Vec::new() };
        // A source works out what its tables share only once, so what it said while planning holds for them all.
        self.manifest.domains.insert(kind.name().to_owned(), Messages::take(diagnostics));
        for name in raw_names {
            let parts =
                source.raw(&name, selection).and_then(|found| found.with_context(|| say!("pack.no_readable_file")));
            self.add_table(format!("{RAW_PREFIX}{name}"), parts, selection.clone(), Messages::take(diagnostics))?;
        }
        self.kept_files.extend(kind.kept_files(discovery)?);
        Ok(())
    }

    fn add_table(
        &mut self,
        table: String,
        found: Result<(SchemaRef, Vec<Part>)>,
        selection: Selection,
        messages: Messages,
    ) -> Result<()> {
        let entry = match found {
            Err(error) if Error::ends_query(&error) => return Err(error),
            Err(error) => TableEntry { error: Some(self.language.write(&error)), ..TableEntry::new(&Schema::empty()) },
            Ok((schema, parts)) => {
                let with_fallbacks =
                    parts.iter().flat_map(|part| std::iter::successors(Some(part), |part| part.fallback.as_deref()));
                self.used.extend(with_fallbacks.flat_map(|part| &part.files).cloned());
                let chunk = |(number, parts)| Chunk {
                    table: table.clone(),
                    schema: schema.clone(),
                    selection: selection.clone(),
                    number,
                    parts,
                    read: self.read,
                    stop: self.stop.clone(),
                };
                self.chunks.extend(chunk::runs(parts).into_iter().enumerate().map(chunk));
                TableEntry::new(&schema)
            }
        };
        self.manifest.tables.insert(table, TableEntry { messages, ..entry });
        Ok(())
    }
}

fn copy_kept_files(
    discovery: &Discovery,
    destination: &Destination,
    files: &[FileRef],
    manifest: &mut Manifest,
) -> Result<()> {
    let (folder, root) = (format!("{KEPT_FILES}/{}", fingerprint(&files)?), &discovery.listing()?.root.path);
    let copy = |file: &FileRef| {
        let path = format!("{folder}/{}", sources::path_below(root, file));
        let mut copy = destination.create(&path)?;
        let content = discovery.input.bytes(file)?;
        copy.write_all(&content).with_context(|| say!("pack.cannot_copy", file, copy = copy.destination()))?;
        copy.commit().map(|()| (path, crc32fast::hash(&content)))
    };
    manifest.kept_crc32 = files.iter().map(copy).collect::<Result<_>>()?;
    manifest.kept = (!files.is_empty()).then_some(folder);
    Ok(())
}
