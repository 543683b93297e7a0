//! One job's captures as a source of tables. What takes all ranks to know is worked out once, when first needed.

pub mod groups;
pub mod plan;
pub mod raw;
mod summary;

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use arrow::datatypes::SchemaRef;
use ascq_base::selection::{IdSet, Selection};
use ascq_base::{Error, say};
use groups::Groups;
use once_cell::sync::OnceCell;
use plan::Ways;
use summary::Summary;

use super::capture::Layout;
use super::files::reader::Reader;
use super::task::Witness;
use crate::format::read_json;
use crate::profile::capture::Capture;
use crate::profile::discovery::Found;
use crate::profile::files::metadata::{KnownLists, Metadata};
use crate::profile::files::timeline::header;
use crate::profile::role::Role;
use crate::profile::task::Plan;
use crate::source::{Discovery, Source};
use crate::store::FileRef;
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
    pub reader: Reader,
    metadata: OnceCell<Vec<Metadata>>,
    summary: OnceCell<Summary>,
    groups: OnceCell<Groups>,
}

impl std::ops::Deref for Job {
    type Target = Reader;

    fn deref(&self) -> &Reader {
        &self.reader
    }
}

impl Job {
    pub fn new(found: Found, discovery: &Discovery) -> Self {
        Job {
            captures: found.captures,
            summary_files: found.summary,
            reader: Reader { input: discovery.input.clone(), diagnostics: discovery.diagnostics.clone() },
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

    /// Each capture's metadata, in the captures' order.
    pub fn metadata(&self) -> Result<&[Metadata]> {
        let read_all = || {
            let known = KnownLists::default();
            let read = |capture: &Capture| {
                let from_json = |file: &FileRef| read_json(&self.input, file, |json| Metadata::read(json, &known));
                Ok(match self.read(capture, Role::Metadata, from_json)? {
                    Some(metadata) => metadata,
                    None if capture.layout == Layout::Kineto => self
                        .read(capture, Role::Timeline, |file| header::metadata(&self.input, file))?
                        .unwrap_or_default(),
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

    /// The capture's own summaries, and the databases of the ranks on either side.
    fn witnesses(&self, capture: &Capture) -> Vec<Witness> {
        const DATABASES: [Role; 2] = [Role::MainDb, Role::AnalysisDb];
        if capture.device.is_some() || !DATABASES.into_iter().any(|role| capture.has(role)) {
            return Vec::new();
        }
        let (own, count) = (self.captures.partition_point(|other| other.rank < capture.rank), self.captures.len());
        let neighbours = BTreeSet::from([own, (own + 1) % count, (own + count - 1) % count]);
        let files = neighbours.into_iter().flat_map(|index| {
            let other = &self.captures[index];
            let roles = DATABASES.into_iter().chain((index == own).then_some(Role::StepTrace));
            roles.filter_map(|role| Some(Witness { rank: other.rank, role, file: other.file(role)?.clone() }))
        });
        files.collect()
    }

    /// A file that no rank has was not asked of the profiler. One that only some lack was lost.
    fn note_lacking(&self, table: &Table, ways: &Ways, ranks: &[i64]) {
        let of_others = || {
            ways.usual
                .iter()
                .filter(|way| way[0] != Role::Timeline)
                .find_map(|way| self.captures.iter().find_map(|other| other.file(way[0])))
        };
        if let Some(file) = (!ranks.is_empty()).then(of_others).flatten() {
            let (ranks, file) = (ranks.iter().copied().collect::<IdSet>(), file.name());
            self.diagnostics.note(say!("profile.file_lacking", ranks, table = table.name, file));
        }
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

impl Job {
    fn planned(&self, table: &Table, selection: &Selection, with_timelines: bool) -> Result<Vec<Part>> {
        if selection.ranks.is_none() && self.may_be_mixed() {
            self.metadata()?;
        }
        let ways = match table.files::<Files>()? {
            Files::OfJob(parts) => return parts(self, selection),
            Files::OfEachRank(ways) => ways,
        };
        let groups = (ways.needs_groups && !self.captures.is_empty()).then(|| self.groups()).transpose()?;
        let (mut parts, mut lacking) = (Vec::new(), Vec::new());
        for capture in self.selected(selection) {
            let groups = groups.map(|groups| groups.views(capture)).unwrap_or_default();
            let summaries = (!with_timelines).then(|| capture.without_timeline()).flatten();
            let capture = summaries.as_ref().unwrap_or(capture);
            let own =
                plan::parts(ways, capture, &Plan { groups, witnesses: self.witnesses(capture), ..Plan::default() })?;
            lacking.extend(capture.rank.filter(|_| own.is_empty() && capture.is_parsed() && summaries.is_none()));
            parts.extend(own);
        }
        self.note_lacking(table, ways, &lacking);
        parts.extend(self.summary_parts(ways, selection)?);
        Ok(parts)
    }
}

impl Source for Job {
    fn parts(&self, table: &Table, selection: &Selection) -> Result<Vec<Part>> {
        self.planned(table, selection, true)
    }

    fn parts_in_summaries(&self, table: &Table, selection: &Selection) -> Result<Vec<Part>> {
        self.planned(table, selection, false)
    }

    fn raw_names(&self) -> Result<Vec<String>> {
        raw::names(self)
    }

    fn raw(&self, name: &str, selection: &Selection) -> Result<Option<(SchemaRef, Vec<Part>)>> {
        raw::plan(self, name, selection)
    }
}
