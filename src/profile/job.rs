//! One job's captures as a source of tables. What takes all ranks to know is worked out once, when first needed.

use anyhow::{Result, anyhow, bail};
use datafusion::arrow::datatypes::SchemaRef;

use super::discovery::{Capture, Found};
use super::files::metadata::{KnownLists, Metadata};
use super::files::summary::Summary;
use super::groups::Groups;
use super::role::Role;
use super::tables::{comm_groups, ranks};
use super::task::{Plan, survive};
use super::{plan, raw};
use crate::format::read_json;
use crate::format::sqlite::Database;
use crate::problem::{Diagnostics, Fatal, Problem};
use crate::selection::{IdSet, Selection};
use crate::source::{Discovery, Part, Source};
use crate::store::{FileRef, Input};
use crate::sync::Memo;
use crate::table::Table;

pub struct Job {
    /// By rank.
    pub captures: Vec<Capture>,
    pub summary_files: Option<Capture>,
    pub input: Input,
    pub diagnostics: Diagnostics,
    metadata: Memo<Vec<Metadata>>,
    summary: Memo<Summary>,
    groups: Memo<Groups>,
}

/// Whatever stops a job-wide fact from being known stops every answer that needs it.
fn required<T>(fact: Result<T>) -> Result<T> {
    fact.map_err(|error| anyhow!(Fatal(error.to_string())))
}

impl Job {
    pub fn new(found: Found, discovery: &Discovery) -> Self {
        Job {
            captures: found.captures,
            summary_files: found.summary,
            input: discovery.input.clone(),
            diagnostics: discovery.diagnostics.clone(),
            metadata: Memo::default(),
            summary: Memo::default(),
            groups: Memo::default(),
        }
    }

    pub fn capture(&self, rank: i64) -> Option<&Capture> {
        self.captures.binary_search_by_key(&Some(rank), |capture| capture.rank).ok().map(|index| &self.captures[index])
    }

    pub fn selected(&self, selection: &Selection) -> impl Iterator<Item = &Capture> {
        self.captures.iter().filter(|capture| capture.rank.is_none_or(|rank| selection.has_rank(rank)))
    }

    /// What `read` gets from the capture's file of this role. A damaged one is reported, and counts as absent.
    pub fn read<T>(
        &self,
        capture: &Capture,
        role: Role,
        read: impl FnOnce(&FileRef) -> Result<T>,
    ) -> Result<Option<T>> {
        let Some(file) = capture.file(role) else { return Ok(None) };
        let report = |cause| self.diagnostics.problem(Problem::new(file, cause).on_rank(capture.rank));
        Ok(survive(read(file))?.map_err(report).ok())
    }

    pub fn read_database<T>(
        &self,
        capture: &Capture,
        role: Role,
        read: impl FnOnce(&Database) -> Result<T>,
    ) -> Result<Option<T>> {
        self.read(capture, role, |file| read(&Database::open(&self.input, file, &capture.journals())?))
    }

    /// Each capture's metadata, in the captures' order.
    pub fn metadata(&self) -> Result<&[Metadata]> {
        let read_all = || {
            let known = KnownLists::default();
            let read = |capture: &Capture| {
                let from_json = |file: &FileRef| read_json(&self.input, file, |json| Metadata::read(json, &known));
                Ok(match self.read(capture, Role::Metadata, from_json)? {
                    Some(metadata) => metadata,
                    None => self
                        .read_database(capture, Role::MainDb, |db| Metadata::from_database(db, &known))?
                        .unwrap_or_default(),
                })
            };
            let all = self.input.each(&self.captures, read).into_iter().collect::<Result<Vec<_>>>()?;
            self.refuse_mixed_jobs(&all)?;
            Ok(all)
        };
        required(self.metadata.get(read_all)).map(Vec::as_slice)
    }

    fn refuse_mixed_jobs(&self, metadata: &[Metadata]) -> Result<()> {
        let mut sizes = self
            .captures
            .iter()
            .zip(metadata)
            .filter_map(|(capture, metadata)| Some((&capture.path, metadata.world_size()?)));
        if let Some((path, size)) = sizes.next()
            && let Some((other_path, other_size)) = sizes.find(|(_, other)| *other != size)
        {
            bail!(
                "these captures are of more than one job, and jobs are never merged: {path} is of a job of {size} ranks, \
                 and {other_path} of one of {other_size}; move each job into a folder of its own"
            );
        }
        Ok(())
    }

    /// Ranks in several folders are worth checking before any answer, where that opens no database.
    fn may_be_mixed(&self) -> bool {
        self.captures.iter().all(|capture| capture.has(Role::Metadata))
            && self.captures.windows(2).any(|pair| pair[0].parent_and_name().0 != pair[1].parent_and_name().0)
    }

    pub fn summary(&self) -> Result<&Summary> {
        required(self.summary.get(|| Summary::read(self)))
    }

    pub fn groups(&self) -> Result<&Groups> {
        required(self.groups.get(|| Groups::find(self)))
    }

    /// The part that reads, from the cluster summary, the selected ranks that have no parsed capture.
    fn summary_parts(&self, table: &str, selection: &Selection) -> Result<Vec<Part>> {
        let Some(files) = &self.summary_files else { return Ok(Vec::new()) };
        if self.captures.is_empty() {
            return plan::parts(table, files, &Plan::default());
        }
        let is_captured = |rank: i64| self.capture(rank).is_some_and(Capture::is_parsed);
        let all_captured = selection
            .ranks
            .as_ref()
            .is_some_and(|ranks| ranks.ranges().iter().all(|&(low, high)| (low..=high).all(is_captured)));
        if all_captured || plan::parts(table, files, &Plan::default())?.is_empty() {
            return Ok(Vec::new());
        }
        let ranks: IdSet =
            self.summary()?.uncaptured.iter().copied().filter(|&rank| selection.has_rank(rank)).collect();
        if ranks.ranges().is_empty() {
            return Ok(Vec::new());
        }
        plan::parts(table, files, &Plan { ranks: Some(ranks), ..Plan::default() })
    }
}

impl Source for Job {
    fn parts(&self, table: &Table, selection: &Selection) -> Result<Vec<Part>> {
        if selection.ranks.is_none() && self.may_be_mixed() {
            self.metadata()?;
        }
        let groups = match table.name {
            "ranks" => return ranks::parts(self, selection),
            "comm_groups" => return comm_groups::parts(self),
            "comm_ops" | "comm_links" | "comm_waits" if !self.captures.is_empty() => Some(self.groups()?),
            _ => None,
        };
        let mut parts = Vec::new();
        for capture in self.selected(selection) {
            let groups = groups.map(|groups| groups.views(capture)).unwrap_or_default();
            parts.extend(plan::parts(table.name, capture, &Plan { groups, ..Plan::default() })?);
        }
        parts.extend(self.summary_parts(table.name, selection)?);
        Ok(parts)
    }

    fn raw_names(&self) -> Result<Vec<String>> {
        raw::names(self)
    }

    fn raw(&self, name: &str, selection: &Selection) -> Result<Option<(SchemaRef, Vec<Part>)>> {
        raw::plan(self, name, selection)
    }
}
