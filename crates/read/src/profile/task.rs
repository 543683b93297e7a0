//! What a table's reader is given: a part's files by role, and what planning worked out for it.

use std::ops::Range;

use anyhow::{Context, Result};
use ascq_base::selection::IdSet;
use ascq_base::{Error, say};
use serde::{Deserialize, Serialize};

use super::members::Members;
use super::role::Role;
use crate::format::csv::{Csv, Scanned, Spellings};
use crate::format::json::Json;
use crate::format::read_json;
use crate::store::FileRef;
use crate::table::Reading;

/// The options of a part.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Plan {
    /// The role of each of the part's files. The first says how the part is read.
    pub roles: Vec<Role>,
    /// The share of this part, where several read one rank's kernels.
    pub piece: Option<Piece>,
    /// The rank's card, where its files also hold other cards.
    pub device: Option<i64>,
    pub groups: Vec<GroupView>,
    /// The ranks to take from a cluster summary.
    pub ranks: Option<IdSet>,
    /// The files are not inside a capture's folder.
    pub is_loose: bool,
    pub facts: Option<RankFacts>,
    /// What the part's databases are held against, if their logs may be lost.
    pub witnesses: Vec<Witness>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Witness {
    pub rank: Option<i64>,
    pub role: Role,
    pub file: FileRef,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Piece {
    pub file: usize,
    pub bytes: Option<Range<u64>>,
    /// Its number among the rank's pieces, and how many there are.
    pub number: usize,
    pub count: usize,
}

/// A group that the part's rank is, or may be, a member of.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct GroupView {
    pub id: String,
    pub members: Members,
    /// `members` is known to be all of them.
    pub listed: bool,
}

/// What planning knows of a rank. The rest is read from its files, if the query wants it.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct RankFacts {
    pub stage: Option<i64>,
    pub world_size: Option<i64>,
    pub source: String,
    pub path: String,
    pub folder_host: Option<String>,
    pub has_timeline: bool,
}

pub struct Task<'a> {
    pub reading: &'a Reading<'a>,
    pub plan: Plan,
    /// `None` for a cluster summary, whose rows name their ranks.
    pub rank: Option<i64>,
}

impl<'a> Task<'a> {
    pub fn new(reading: &'a Reading<'a>) -> Result<Self> {
        let plan =
            Plan::deserialize(&*reading.part.options).context("the part was planned by another version of ascq")?;
        Ok(Task { reading, plan, rank: reading.part.rank })
    }

    /// The role of the part's first file.
    pub fn role(&self) -> Result<Role> {
        self.plan.roles.first().copied().context("a part has no file")
    }

    pub fn files(&self, role: Role) -> impl Iterator<Item = &'a FileRef> {
        self.plan
            .roles
            .iter()
            .zip(&self.reading.part.files)
            .filter(move |(other, _)| **other == role)
            .map(|(_, file)| file)
    }

    pub fn has(&self, role: Role) -> bool {
        self.plan.roles.contains(&role)
    }

    pub fn file(&self, role: Role) -> Result<&'a FileRef> {
        self.files(role).next().with_context(|| format!("a part lacks its {role:?} file"))
    }

    pub fn json<T>(&self, role: Role, read: impl FnOnce(&mut Json) -> Result<T>) -> Result<T> {
        read_json(self.reading.input, self.file(role)?, read)
    }

    /// Runs `read` on each slice of the CSV with this role, or on this part's piece of it, and adds up what it scanned.
    pub fn csv(
        &self,
        role: Role,
        header: &[Spellings],
        mut read: impl FnMut(Csv) -> Result<Scanned>,
    ) -> Result<Scanned> {
        let (input, piece) = (self.reading.input, self.plan.piece.as_ref().filter(|_| role == Role::Kernels));
        let mut total = Scanned::default();
        for (index, file) in
            self.files(role).enumerate().filter(|(index, _)| piece.is_none_or(|piece| piece.file == *index))
        {
            let csv = match piece.and_then(|piece| piece.bytes.clone()) {
                Some(bytes) => Csv::open_range(input, file, header, bytes),
                None => Csv::open(input, file, header).map(Some),
            };
            let tolerant = |csv: Csv<'a>| if role == Role::Kernels { csv.tolerating_one_gap() } else { csv };
            let scanned = csv.and_then(|csv| csv.map(tolerant).map_or(Ok(Scanned::default()), &mut read));
            let scanned = if index == 0 { scanned? } else { scanned.with_context(|| file.name().to_owned())? };
            if scanned.destroyed_stamps > 0 {
                self.note(file, say!("profile.stamps_rounded"));
            }
            if let Some(note) = scanned.gap_note() {
                self.note(file, &note);
            }
            total.rows += scanned.rows;
            total.destroyed_stamps += scanned.destroyed_stamps;
            total.unterminated |= scanned.unterminated;
        }
        Ok(total)
    }

    /// What `read` gets from a file that only adds to the part. If that file is damaged, it is reported and done without.
    pub fn helper<T>(&self, role: Role, read: impl FnOnce() -> Result<T>) -> Result<Option<T>> {
        let Some(file) = self.files(role).next() else { return Ok(None) };
        let report = |cause| self.reading.diagnostics.unreadable(self.rank, file, Some(self.reading.table), cause);
        Ok(survive(read())?.map_err(report).ok())
    }

    pub fn note(&self, file: &FileRef, text: impl std::fmt::Display) {
        let rank = self.rank.map(|rank| format!("rank {rank}: ")).unwrap_or_default();
        self.reading.diagnostics.note(format_args!("{rank}{file}: {text}"));
    }

    pub fn has_step(&self, step: Option<i64>) -> bool {
        step.is_none_or(|step| self.reading.selection.has_step(step))
    }

    pub fn has_device(&self, device: Option<i64>) -> bool {
        self.plan.device.zip(device).is_none_or(|(own, other)| own == other)
    }

    /// The rank of a row, which a cluster summary gives itself, if this part is to emit it.
    pub fn rank_of(&self, named: Option<i64>) -> Option<i64> {
        self.rank.or(named).filter(|&rank| self.plan.ranks.as_ref().is_none_or(|ranks| ranks.contains(rank)))
    }

    pub fn group(&self, id: Option<&str>) -> Option<&GroupView> {
        self.plan.groups.iter().find(|group| Some(group.id.as_str()) == id)
    }

    /// The global rank of a group's member.
    pub fn global_rank(&self, group: Option<&str>, local: Option<i64>) -> Option<i64> {
        self.group(group)?.members.global(local?)
    }
}

/// Separates damage, from an error after which nothing may be answered.
pub fn survive<T>(result: Result<T>) -> Result<Result<T>> {
    match result {
        Err(error) if Error::ends_query(&error) => Err(error),
        other => Ok(other),
    }
}
