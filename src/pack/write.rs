//! `ascq pack`: plans every table, writes the files that are not there yet, and then the manifest.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use datafusion::arrow::datatypes::{Schema, SchemaRef};
use flate2::CrcReader;
use futures::{StreamExt, TryStreamExt};
use tokio::task::{block_in_place, spawn_blocking};

use super::chunk::{self, Chunk};
use super::destination::{Destination, fingerprint};
use super::manifest::{EXPERT_INPUT, Manifest, Messages, TableEntry};
use super::sources;
use crate::engine::memory;
use crate::problem::{Diagnostics, Fatal, NotFound};
use crate::selection::Selection;
use crate::source::{Discovery, Part, Source};
use crate::store::FileRef;
use crate::table::{self, Domain, RAW_PREFIX};
use crate::{Session, expert};

/// About what writing one file of the widest table holds.
const BYTES_PER_WRITER: u64 = 160 << 20;
/// Reading from a bucket is mostly waiting.
const BUCKET_WRITERS_PER_CORE: usize = 4;

pub struct Settings {
    pub destination: String,
    pub with_raw: bool,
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

/// Packs the session's data. What the pack will say about damage goes to the session's diagnostics too.
pub async fn write(session: &Session, settings: &Settings) -> Result<Summary> {
    let (input, options) = (session.input(), session.options());
    // Its own diagnostics, which are emptied after each step to learn what that step had to say.
    let discovery =
        Discovery::new(session.location().into(), Arc::new(options.clone()), input.clone(), Diagnostics::default());
    let (destination, plan) = block_in_place(|| {
        let listing = discovery.listing()?;
        let source = if listing.single_file { listing.root.files[0].to_string() } else { listing.root.path.clone() };
        let destination = Destination::open(input, &settings.destination, &source)?;
        let plan = Plan::of(&discovery, settings)?;
        destination.begin(&source)?;
        anyhow::Ok((Arc::new(destination), plan))
    })?;
    let Plan { mut manifest, chunks, expert_files, .. } = plan;

    let per_core = if manifest.source.starts_with('/') { 1 } else { BUCKET_WRITERS_PER_CORE };
    let at_once = (options.thread_count() * per_core).min((memory::limit(options) as u64 / BYTES_PER_WRITER) as usize);
    session.progress().add_planned(chunks.iter().map(|chunk| chunk.parts.len()).sum());
    let write_chunk = |chunk: Chunk| {
        let (session, destination) = (session.clone(), destination.clone());
        spawn_blocking(move || {
            let written = chunk.write(session.input(), &destination)?;
            session.progress().add_done(chunk.parts.len());
            anyhow::Ok((chunk.table, chunk.number, written))
        })
    };
    let writes = futures::stream::iter(chunks).map(write_chunk).buffer_unordered(at_once.max(1));
    let mut written: Vec<_> = writes.map(|joined| joined?).try_collect().await?;
    written.sort_by_key(|(_, number, _)| *number);

    let mut summary = Summary { files: written.len(), ..Summary::default() };
    for (table, _, written) in written {
        summary.rows += written.file.rows;
        summary.bytes += written.file.size;
        summary.files_kept += usize::from(written.was_there);
        let entry = manifest.tables.entry(table).or_default();
        entry.files.push(written.file);
        entry.messages.extend(written.messages);
    }
    summary.tables = manifest.tables.values().filter(|table| table.error.is_none()).count();
    manifest.complete = true;
    block_in_place(|| {
        copy_expert_files(&discovery, &destination, &expert_files, &mut manifest)?;
        let tables = manifest.tables.values().flat_map(|table| &table.files).map(|file| &file.path);
        destination.finish(&manifest, &tables.chain(manifest.expert_input_crc32.keys()).collect())
    })?;

    let of_tables = manifest.tables.values().map(|table| &table.messages);
    for messages in [&manifest.messages].into_iter().chain(manifest.domains.values()).chain(of_tables) {
        messages.repeat(session.diagnostics(), &Selection::default());
    }
    for (name, error) in manifest.tables.iter().filter_map(|(name, table)| Some((name, table.error.as_ref()?))) {
        session.diagnostics().note(format!("{name} is not in the pack: {error}"));
    }
    Ok(summary)
}

/// The manifest without its files, and the work that makes them.
struct Plan {
    manifest: Manifest,
    chunks: Vec<Chunk>,
    expert_files: Vec<FileRef>,
    used: HashSet<FileRef>,
}

impl Plan {
    fn of(discovery: &Discovery, settings: &Settings) -> Result<Plan> {
        let selection = discovery.options.selection();
        let mut manifest = Manifest::new(String::new());
        manifest.messages = Messages::take(&discovery.diagnostics);
        manifest.ranks = selection.ranks.as_ref().map(ToString::to_string);
        manifest.steps = selection.steps.as_ref().map(ToString::to_string);
        let mut plan = Plan { manifest, chunks: Vec::new(), expert_files: Vec::new(), used: HashSet::new() };

        let mut looked_for = Vec::new();
        for domain in Domain::ALL {
            match discovery.source(domain) {
                Ok(source) => plan.add_domain(discovery, domain, &*source, settings)?,
                Err(error) => looked_for.push(error.downcast::<NotFound>()?.0),
            }
        }
        if plan.manifest.domains.is_empty() {
            bail!("{}", looked_for.join("; "));
        }
        if plan.chunks.is_empty() {
            let error = plan.manifest.tables.values().find_map(|table| table.error.as_deref());
            bail!("{}", error.unwrap_or("there is no table to pack"));
        }
        plan.used.extend(plan.expert_files.iter().cloned());
        (plan.manifest.source, plan.manifest.sources) =
            sources::describe(&discovery.input, &discovery.location, discovery.listing()?, &plan.used);
        Ok(plan)
    }

    fn add_domain(
        &mut self,
        discovery: &Discovery,
        domain: Domain,
        source: &dyn Source,
        settings: &Settings,
    ) -> Result<()> {
        let (selection, diagnostics) = (discovery.options.selection(), &discovery.diagnostics);
        for table in table::tables().filter(|table| table.domain == domain) {
            let selection = if table.whole_job { Selection::default() } else { selection.clone() };
            let parts = source.parts(table, &selection).map(|parts| (table.schema(), parts));
            self.add_table(table.name.to_owned(), parts, selection, Messages::default())?;
        }
        let raw_names = if settings.with_raw && domain == Domain::Profile { source.raw_names()? } else { Vec::new() };
        // A source works out what its tables share only once, so what it said while planning holds for them all.
        self.manifest.domains.insert(domain.name().to_owned(), Messages::take(diagnostics));
        for name in raw_names {
            let parts =
                source.raw(&name, &selection).and_then(|found| found.context("none of its files could be read"));
            self.add_table(format!("{RAW_PREFIX}{name}"), parts, selection.clone(), Messages::take(diagnostics))?;
        }
        if domain == Domain::Expert {
            self.expert_files = expert::files(discovery)?;
        }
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
            Err(error) if Fatal::within(&error) => return Err(error),
            Err(error) => TableEntry { error: Some(format!("{error:#}")), ..TableEntry::new(&Schema::empty()) },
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
                };
                self.chunks.extend(chunk::runs(parts).into_iter().enumerate().map(chunk));
                TableEntry::new(&schema)
            }
        };
        self.manifest.tables.insert(table, TableEntry { messages, ..entry });
        Ok(())
    }
}

fn copy_expert_files(
    discovery: &Discovery,
    destination: &Destination,
    files: &[FileRef],
    manifest: &mut Manifest,
) -> Result<()> {
    let (folder, root) = (format!("{EXPERT_INPUT}/{}", fingerprint(&files)?), &discovery.listing()?.root.path);
    let copy = |file: &FileRef| {
        let path = format!("{folder}/{}", sources::path_below(root, file));
        let mut copy = destination.create(&path)?;
        let mut content = CrcReader::new(discovery.input.open(file)?);
        std::io::copy(&mut content, &mut copy)
            .with_context(|| format!("cannot copy {file} to {}", copy.destination()))?;
        copy.commit().map(|()| (path, content.crc().sum()))
    };
    manifest.expert_input_crc32 = files.iter().map(copy).collect::<Result<_>>()?;
    manifest.expert_input = (!files.is_empty()).then_some(folder);
    Ok(())
}
