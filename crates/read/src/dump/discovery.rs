//! Finds the rank folders of one run.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::sync::Arc;

use anyhow::{Result, bail};
use ascq_base::selection::Selection;
use ascq_base::{Error, Message, say};
use serde_json::json;

use super::TENSOR_FOLDER;
use super::companion::{CONSTRUCT_FILE, STACK_FILE};
use super::document::DUMP_FILE;
use crate::limits;
use crate::source::{Discovery, Source};
use crate::store::{FileRef, Folder, Listing};
use crate::table::{Part, Table};

/// The files that fill a table.
#[derive(Debug)]
pub enum Files {
    /// Each rank's `dump.json` of each step, with the files beside it.
    Dumps,
    LayerMapping,
    /// Files of two runs, which a query pairs.
    Paired,
}

#[derive(Default)]
struct Dumps {
    ranks: Vec<Part>,
    layer_mapping: Vec<Part>,
}

impl Source for Dumps {
    fn parts(&self, table: &Table, _: &Selection) -> Result<Vec<Part>> {
        Ok(match table.files()? {
            Files::Dumps => self.ranks.clone(),
            Files::LayerMapping => self.layer_mapping.clone(),
            Files::Paired => Vec::new(),
        })
    }
}

/// A folder that holds a `dump.json`, and what its path says.
struct Found<'a> {
    folder: &'a Folder,
    file: &'a FileRef,
    /// The folder above its step folder, or above itself if it has none.
    run: &'a str,
    step: Option<i64>,
}

pub fn discover(discovery: &Discovery) -> Result<Arc<dyn Source>> {
    let listing = discovery.listing()?;
    let is_yaml = |file: &&FileRef| {
        listing.single_file && [".yaml", ".yml"].iter().any(|end| file.name().to_lowercase().ends_with(end))
    };
    if let Some(file) = listing.root.files.iter().find(is_yaml) {
        let part = Part { format: "layer mapping".into(), files: vec![file.clone()], ..Part::default() };
        return Ok(Arc::new(Dumps { layer_mapping: vec![part], ..Dumps::default() }));
    }
    let mut found: Vec<_> =
        listing.root.walk().filter_map(|folder| Some(locate(folder, folder.file(DUMP_FILE)?))).collect();
    if found.is_empty() {
        found = renamed(discovery, listing)?;
    }
    if found.is_empty() {
        let location = &discovery.location;
        bail!(Error::absent(say!("dump.none", dump_file = DUMP_FILE, location, hint = listing.archive_hint())));
    }
    let files = found
        .iter()
        .flat_map(|found| [Some(found.file), found.folder.file(CONSTRUCT_FILE), found.folder.file(STACK_FILE)]);
    discovery.input.protect(files.flatten());
    let numbered = number(discovery, &found)?;
    report_empty_rank_folders(discovery, &listing.root, &numbered);
    let ranks_seen = numbered.keys().map(|(_, rank)| rank + 1).max();
    let part = |(&(step, rank), found): (&(i64, i64), &&Found)| {
        // A lone dump.json was listed without its neighbours.
        let beside = |name: &str| {
            let named = |ending| discovery.input.locate(&format!("{}/{name}{ending}", found.folder.path)).ok();
            ["", ".gz", ".zst"].into_iter().find_map(named)
        };
        let file =
            |name: &str| found.folder.file(name).cloned().or_else(|| listing.single_file.then(|| beside(name))?);
        let companion = |usual: &str| match found.file.name() {
            DUMP_FILE => file(usual),
            own => {
                let alike = own.replacen("dump", usual.trim_end_matches(".json"), 1);
                // Beside a `dump.json`, the usual names are that file's.
                (alike != own)
                    .then(|| file(&alike))
                    .flatten()
                    .or_else(|| file(usual).filter(|_| file(DUMP_FILE).is_none()))
            }
        };
        let files = [found.file.clone()]
            .into_iter()
            .chain([CONSTRUCT_FILE, STACK_FILE].into_iter().filter_map(companion))
            .collect();
        let may_have_tensors = listing.single_file || found.folder.folder(TENSOR_FOLDER).is_some();
        let tensors = may_have_tensors.then(|| format!("{}/{TENSOR_FOLDER}", found.folder.path));
        Part {
            rank: Some(rank),
            step: Some(step),
            format: "msprobe".into(),
            files,
            options: Arc::new(json!({ "world_size": ranks_seen, "tensors": tensors })),
            fallback: None,
        }
    };
    Ok(Arc::new(Dumps { ranks: numbered.iter().map(part).collect(), ..Dumps::default() }))
}

/// Dumps under other names, known by their first keys. In a folder, only files with `dump` in their names are opened.
fn renamed<'a>(discovery: &Discovery, listing: &'a Listing) -> Result<Vec<Found<'a>>> {
    const HEADER_BYTES: u64 = 8192;
    let is_candidate =
        |file: &&FileRef| listing.single_file || file.name().contains("dump") && file.name().ends_with(".json");
    let mut found = Vec::<Found>::new();
    for folder in listing.root.walk() {
        for file in folder.files.iter().filter(is_candidate) {
            let start = match discovery.input.head(file, HEADER_BYTES) {
                Err(error) if Error::ends_query(&error) => return Err(error),
                start => String::from_utf8_lossy(&start.unwrap_or_default()).replace('\0', ""),
            };
            if ["\"task\"", "\"level\"", "\"data\""].iter().all(|key| start.contains(key)) {
                if let Some(other) = found.last().filter(|other| other.folder.path == folder.path) {
                    two_runs(&other.file.to_string(), &file.to_string())?;
                }
                found.push(locate(folder, file));
            }
        }
    }
    Ok(found)
}

fn locate<'a>(folder: &'a Folder, file: &'a FileRef) -> Found<'a> {
    let (parent, _) = split(&folder.path);
    let (grandparent, parent_name) = split(parent);
    let step = numbered_name(parent_name, "step");
    Found { folder, file, run: if step.is_some() { grandparent } else { parent }, step }
}

/// Gives each folder its step and rank, and reports those that can have none.
fn number<'f, 'a>(discovery: &Discovery, found: &'f [Found<'a>]) -> Result<BTreeMap<(i64, i64), &'f Found<'a>>> {
    let skip = |found: &Found, cause: Message| {
        let cause = say!("dump.left_out", cause);
        discovery.diagnostics.unreadable(None, &found.folder.path, None, cause);
    };
    let has_ranks = found.iter().any(|found| numbered_name(found.folder.name(), "rank").is_some());
    let mut runs_with_steps: Vec<_> =
        found.iter().filter(|found| found.step.is_some()).map(|found| found.run).collect();
    runs_with_steps.dedup();
    let mut processes = BTreeMap::new();
    let mut numbered = BTreeMap::new();
    for candidate in found {
        let (name, step) = (candidate.folder.name(), candidate.step.unwrap_or(0));
        if candidate.step.is_none() && runs_with_steps.contains(&split(candidate.run).0) {
            skip(candidate, say!("dump.no_step_folder"));
            continue;
        }
        let outside_a_job = name == "rank" || ["proc", "pid"].iter().any(|word| numbered_name(name, word).is_some());
        let rank = match numbered_name(name, "rank").map(limits::check_rank) {
            Some(Ok(rank)) => rank,
            Some(Err(error)) => {
                skip(candidate, Message::of(error));
                continue;
            }
            None if outside_a_job && has_ranks => {
                discovery.diagnostics.note(say!("dump.no_rank", folder = candidate.folder.path));
                continue;
            }
            None if outside_a_job || found.len() == 1 => {
                let count = processes.entry((candidate.run, step)).and_modify(|count| *count += 1).or_insert(0);
                if *count > 0 || !outside_a_job {
                    discovery.diagnostics.note(say!("dump.numbered", folder = candidate.folder.path, count));
                }
                *count
            }
            None => {
                skip(candidate, say!("dump.no_rank_folder"));
                continue;
            }
        };
        match numbered.entry((step, rank)) {
            Entry::Vacant(free) => drop(free.insert(candidate)),
            Entry::Occupied(taken) => skip_or_refuse(taken.get(), candidate, skip)?,
        }
    }
    check_one_job(discovery, &numbered)?;
    Ok(numbered)
}

fn skip_or_refuse(first: &Found, second: &Found, skip: impl Fn(&Found, Message)) -> Result<()> {
    if first.run != second.run {
        return two_runs(first.run, second.run);
    }
    skip(second, say!("dump.repeated", folder = first.folder.path));
    Ok(())
}

/// Each host of one job may have a folder of its own, and then no rank is in two of them.
fn check_one_job(discovery: &Discovery, numbered: &BTreeMap<(i64, i64), &Found>) -> Result<()> {
    let mut run_of_rank = BTreeMap::new();
    for (&(_, rank), found) in numbered {
        let run = *run_of_rank.entry(rank).or_insert(found.run);
        if run != found.run {
            return two_runs(run, found.run);
        }
    }
    let mut runs: Vec<_> = run_of_rank.into_values().collect();
    runs.dedup();
    if let [first, second, ..] = runs[..] {
        discovery.diagnostics.note(say!("dump.hosts", first, second));
    }
    Ok(())
}

fn two_runs(first: &str, second: &str) -> Result<()> {
    bail!(say!("dump.two_runs", first, second))
}

fn report_empty_rank_folders(discovery: &Discovery, root: &Folder, numbered: &BTreeMap<(i64, i64), &Found>) {
    let mut parents: Vec<_> = numbered.values().map(|found| split(&found.folder.path).0).collect();
    parents.sort_unstable();
    let beside_a_dump = |folder: &&Folder| parents.binary_search(&split(&folder.path).0).is_ok();
    let is_empty = |folder: &&Folder| {
        folder.file(DUMP_FILE).is_none() && numbered.values().all(|found| found.folder.path != folder.path)
    };
    for folder in root.walk().filter(beside_a_dump).filter(is_empty) {
        if let Some(rank) = numbered_name(folder.name(), "rank") {
            let cause = say!("dump.no_file", dump_file = DUMP_FILE);
            discovery.diagnostics.unreadable(Some(rank), &folder.path, None, cause);
        }
    }
}

fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or(("", path))
}

fn numbered_name(name: &str, prefix: &str) -> Option<i64> {
    name.strip_prefix(prefix).filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))?.parse().ok()
}
