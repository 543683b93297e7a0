//! Who is in each communication group. Files number a group's members from 0, so peers cannot be named without this.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::{Job, summary};
use crate::limits::MAX_RANK;
use crate::profile::capture::Capture;
use crate::profile::files::metadata::Metadata;
use crate::profile::files::sightings::{self, Sighting};
use crate::profile::members::Members;
use crate::profile::names::complete;
use crate::profile::role::Role;
use crate::profile::task::GroupView;

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Group {
    pub id: String,
    pub name: Option<String>,
    pub role: Option<String>,
    pub members: Members,
    /// `members` is the whole group.
    pub listed: bool,
    /// A lower bound, unless listed.
    pub size: i64,
    /// Unless listed: the ranks whose files mention the group, with their numbers in it.
    pub seen: Vec<(i64, Option<i64>)>,
}

impl Group {
    pub fn listed(id: String, name: Option<String>, role: Option<String>, members: Members) -> Self {
        Group { id, name, role, size: members.count(), members, listed: true, seen: Vec::new() }
    }

    /// Each known member's global rank and number in the group.
    pub fn known_members(&self) -> Vec<(i64, Option<i64>)> {
        if self.listed {
            self.members.iter().map(|(local, rank)| (rank, Some(local))).collect()
        } else {
            self.seen.clone()
        }
    }

    fn view(&self) -> GroupView {
        GroupView { id: self.id.clone(), members: self.members.clone(), listed: self.listed }
    }
}

#[derive(Debug, Default)]
pub struct Groups {
    pub all: Vec<Group>,
    /// Indexes into `all`.
    of_rank: HashMap<i64, Vec<usize>>,
    /// Unlisted groups whose whole hash is known.
    hashed: Vec<usize>,
}

impl Groups {
    pub fn find(job: &Job) -> Result<Groups> {
        let metadata = job.metadata()?;
        let mut groups = Groups::default();
        listed_in(metadata).for_each(|group| groups.add(group));
        let listed_ids: BTreeSet<_> = groups.all.iter().map(|group| group.id.clone()).collect();

        let captures: Vec<_> = job.captures.iter().zip(metadata).collect();
        let survey =
            |(capture, metadata): &(&Capture, &Metadata)| sightings::survey(job, capture, !metadata.groups.is_empty());
        let surveys = job.input.each(&captures, survey).into_iter().collect::<Result<Vec<_>>>()?;
        let surveys: Vec<_> =
            job.captures.iter().zip(surveys).filter_map(|(capture, seen)| Some((capture.rank?, seen?))).collect();
        let hashes: BTreeSet<_> = surveys
            .iter()
            .flat_map(|(_, seen)| seen)
            .map(|seen| seen.group.as_str())
            .filter(|id| id.len() > 3)
            .collect();
        let mut unlisted: BTreeMap<&str, Vec<(i64, &Sighting)>> = BTreeMap::new();
        for (rank, sighting) in
            surveys.iter().flat_map(|(rank, seen)| seen.iter().map(move |sighting| (*rank, sighting)))
        {
            let own = groups.of(rank).map(|group| group.id.as_str());
            let is_listed = if sighting.group.len() > 3 {
                listed_ids.contains(&sighting.group)
            } else {
                complete(&sighting.group, own).is_some()
            };
            if !is_listed {
                let id = complete(&sighting.group, hashes.iter().copied()).unwrap_or(&sighting.group);
                unlisted.entry(id).or_default().push((rank, sighting));
            }
        }

        let needs_summary = !unlisted.is_empty() || !job.summary()?.uncaptured.is_empty();
        let mut summarised = if needs_summary { summary::groups(job)? } else { BTreeMap::new() };
        let evidence = Evidence {
            world_size: metadata.iter().find_map(Metadata::world_size),
            surveyed: surveys
                .iter()
                .filter(|(_, seen)| seen.iter().any(|seen| seen.own.is_some()))
                .map(|(rank, _)| *rank)
                .collect(),
            is_only_group: unlisted.len() + listed_ids.len() == 1,
        };
        for (id, sightings) in unlisted {
            let inferred = evidence.infer(id, &sightings);
            groups.add(summarised.remove(id).filter(|group| covers(group, &inferred)).unwrap_or(inferred));
        }
        summarised.into_values().filter(|group| !listed_ids.contains(&group.id)).for_each(|group| groups.add(group));
        Ok(groups)
    }

    fn add(&mut self, group: Group) {
        for (rank, _) in group.known_members() {
            self.of_rank.entry(rank).or_default().push(self.all.len());
        }
        if !group.listed && group.id.len() > 3 {
            self.hashed.push(self.all.len());
        }
        self.all.push(group);
    }

    fn of(&self, rank: i64) -> impl Iterator<Item = &Group> {
        self.of_rank.get(&rank).into_iter().flatten().map(|&index| &self.all[index])
    }

    /// What the readers of one capture need.
    pub fn views(&self, capture: &Capture) -> Vec<GroupView> {
        let mut views: Vec<_> = capture.rank.into_iter().flat_map(|rank| self.of(rank)).map(Group::view).collect();
        // A kernel list has only three digits of each hash, which other ranks' files may complete.
        if views.is_empty()
            && ![Role::Communication, Role::MainDb, Role::AnalysisDb].into_iter().any(|role| capture.has(role))
        {
            views.extend(self.hashed.iter().map(|&index| self.all[index].view()));
        }
        views
    }
}

/// A rank lists only some of its groups, so all lists are merged. Only the name identifies a group: roles and members repeat.
fn listed_in(metadata: &[Metadata]) -> impl Iterator<Item = Group> {
    let distinct: BTreeMap<_, _> =
        metadata.iter().flat_map(|rank| &rank.groups).map(|group| ((&group.name, &group.members), group)).collect();
    distinct.into_values().map(|group| {
        Group::listed(
            crate::profile::names::group_id(&group.name),
            Some(group.name.clone()),
            group.role.clone(),
            group.members.clone(),
        )
    })
}

/// A summary of a partial capture lists only the captured members, which the ranks' own files give away.
fn covers(summarised: &Group, inferred: &Group) -> bool {
    let agrees = |&(rank, own): &(i64, Option<i64>)| {
        summarised.members.local(rank).is_some_and(|local| own.is_none_or(|own| own == local))
    };
    summarised.listed && summarised.size >= inferred.size && inferred.seen.iter().all(agrees)
}

struct Evidence {
    world_size: Option<i64>,
    /// The ranks whose files show their groups and their numbers in them, ascending.
    surveyed: Vec<i64>,
    is_only_group: bool,
}

impl Evidence {
    fn infer(&self, id: &str, sightings: &[(i64, &Sighting)]) -> Group {
        let seen: Vec<_> = sightings.iter().map(|(rank, sighting)| (*rank, sighting.own)).collect();
        let size = sightings.iter().map(|(_, sighting)| sighting.size).fold(seen.len() as i64, i64::max);
        let mut numbered: Vec<_> = seen.iter().filter_map(|&(rank, own)| Some((own?, rank))).collect();
        numbered.sort_unstable();
        let mut members = Members::default();
        if self.is_numbered_globally(&numbered, size) {
            members = Members::identity(self.world_size.unwrap_or(MAX_RANK));
        } else if numbered.windows(2).all(|pair| pair[0].0 != pair[1].0) {
            numbered.into_iter().for_each(|(local, rank)| members.push(local, rank));
        }
        let name = sightings.iter().find_map(|(_, sighting)| sighting.name.clone());
        Group { id: id.to_owned(), name, role: None, members, listed: false, size, seen }
    }

    /// Whether members that were not captured may be taken to have their global ranks as their numbers.
    fn is_numbered_globally(&self, numbered: &[(i64, i64)], size: i64) -> bool {
        let all_agree = numbered.iter().all(|(local, rank)| local == rank);
        let none_is_missing = self.surveyed.partition_point(|&rank| rank < size) == numbered.len();
        // Rank 0 comes first in any group, so alone it shows nothing.
        let is_telling = numbered.iter().any(|&(_, rank)| rank > 0) || self.is_only_group && self.world_size.is_none();
        all_agree && (Some(size) == self.world_size || none_is_missing && is_telling)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The global rank of member 6 of a group of 8, given each captured member's (rank, number in the group).
    fn member_six(members: &[(i64, i64)], surveyed: &[i64], world_size: Option<i64>) -> Option<i64> {
        let sighting = |own| Sighting { group: "1234".into(), name: None, own: Some(own), size: 8 };
        let sightings: Vec<_> = members.iter().map(|&(rank, own)| (rank, sighting(own))).collect();
        let sightings: Vec<_> = sightings.iter().map(|(rank, sighting)| (*rank, sighting)).collect();
        Evidence { world_size, surveyed: surveyed.to_vec(), is_only_group: false }
            .infer("1234", &sightings)
            .members
            .global(6)
    }

    #[test]
    fn an_uncaptured_member_is_named_only_on_evidence() {
        assert_eq!(member_six(&[(0, 0), (1, 1)], &[0, 1], None), Some(6));
        assert_eq!(member_six(&[(0, 0)], &[0], Some(8)), Some(6));
        assert_eq!(member_six(&[(0, 0)], &[0], Some(64)), None);
        assert_eq!(member_six(&[(0, 0), (1, 1)], &[0, 1, 2], None), None);
        assert_eq!(member_six(&[(8, 0), (9, 1)], &[8, 9], None), None);
        assert_eq!(member_six(&[(8, 0), (14, 6)], &[8, 14], None), Some(14));
    }
}
