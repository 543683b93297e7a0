//! One job's captures as a source of tables. What takes all ranks to know is worked out once, when first needed.

pub mod groups;
pub mod plan;
pub mod raw;
pub mod sightings;
mod summary;

use anyhow::{Result, bail};
use arrow::datatypes::SchemaRef;
use ascq_base::selection::{IdSet, Selection};
use ascq_base::{Diagnostics, Error, say};
use groups::Groups;
use once_cell::sync::OnceCell;
use plan::Ways;
use summary::Summary;

use crate::format::read_json;
use crate::format::sqlite::Database;
use crate::profile::capture::Capture;
use crate::profile::discovery::Found;
use crate::profile::files::metadata::{KnownLists, Metadata};
use crate::profile::role::Role;
use crate::profile::task::{Plan, survive};
use crate::source::{Discovery, Source};
use crate::store::{FileRef, Input};
use crate::table::{Part, Table};

/// How the files of a table are chosen.
#[derive(Debug)]
pub enum Files {
    OfEachRank(Ways),
    /// From what is known of the whole job.
    OfJob(fn(&Job, &Selection) -> Result<Vec<Part>>),
}

/// Whatever stops a job-wide fact from being known stops every answer that needs it.
pub struct Job {
    /// By rank.
    pub captures: Vec<Capture>,
    pub summary_files: Option<Capture>,
    pub input: Input,
    pub diagnostics: Diagnostics,
    metadata: OnceCell<Vec<Metadata>>,
    summary: OnceCell<Summary>,
    groups: OnceCell<Groups>,
}

impl Job {
    pub fn new(found: Found, discovery: &Discovery) -> Self {
        Job {
            captures: found.captures,
            summary_files: found.summary,
            input: discovery.input.clone(),
            diagnostics: discovery.diagnostics.clone(),
            metadata: OnceCell::default(),
            summary: OnceCell::default(),
            groups: OnceCell::default(),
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
        let report = |cause| self.diagnostics.unreadable(capture.rank, file, None, cause);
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
        self.metadata.get_or_try_init(read_all).map_err(Error::fatal).map(Vec::as_slice)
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
            bail!(say!("profile.mixed_jobs", path, size, other_path, other_size));
        }
        Ok(())
    }

    /// Ranks in several folders are worth checking before any answer, where that opens no database.
    fn may_be_mixed(&self) -> bool {
        self.captures.iter().all(|capture| capture.has(Role::Metadata))
            && self.captures.windows(2).any(|pair| pair[0].parent_and_name().0 != pair[1].parent_and_name().0)
    }

    pub fn summary(&self) -> Result<&Summary> {
        self.summary.get_or_try_init(|| Summary::read(self)).map_err(Error::fatal)
    }

    pub fn groups(&self) -> Result<&Groups> {
        self.groups.get_or_try_init(|| Groups::find(self)).map_err(Error::fatal)
    }

    /// The part that reads, from the cluster summary, the selected ranks that have no parsed capture.
    fn summary_parts(&self, ways: &Ways, selection: &Selection) -> Result<Vec<Part>> {
        let Some(files) = &self.summary_files else { return Ok(Vec::new()) };
        if self.captures.is_empty() {
            return plan::parts(ways, files, &Plan::default());
        }
        let is_captured = |rank: i64| self.capture(rank).is_some_and(Capture::is_parsed);
        let all_captured = selection
            .ranks
            .as_ref()
            .is_some_and(|ranks| ranks.ranges().iter().all(|&(low, high)| (low..=high).all(is_captured)));
        if all_captured || plan::parts(ways, files, &Plan::default())?.is_empty() {
            return Ok(Vec::new());
        }
        let ranks: IdSet =
            self.summary()?.uncaptured.iter().copied().filter(|&rank| selection.has_rank(rank)).collect();
        if ranks.ranges().is_empty() {
            return Ok(Vec::new());
        }
        plan::parts(ways, files, &Plan { ranks: Some(ranks), ..Plan::default() })
    }
}

impl Source for Job {
    fn parts(&self, table: &Table, selection: &Selection) -> Result<Vec<Part>> {
        if selection.ranks.is_none() && self.may_be_mixed() {
            self.metadata()?;
        }
        let ways = match table.files::<Files>()? {
            Files::OfJob(parts) => return parts(self, selection),
            Files::OfEachRank(ways) => ways,
        };
        let groups = (ways.needs_groups && !self.captures.is_empty()).then(|| self.groups()).transpose()?;
        let mut parts = Vec::new();
        for capture in self.selected(selection) {
            let groups = groups.map(|groups| groups.views(capture)).unwrap_or_default();
            parts.extend(plan::parts(ways, capture, &Plan { groups, ..Plan::default() })?);
        }
        parts.extend(self.summary_parts(ways, selection)?);
        Ok(parts)
    }

    fn raw_names(&self) -> Result<Vec<String>> {
        raw::names(self)
    }

    fn raw(&self, name: &str, selection: &Selection) -> Result<Option<(SchemaRef, Vec<Part>)>> {
        raw::plan(self, name, selection)
    }
}
