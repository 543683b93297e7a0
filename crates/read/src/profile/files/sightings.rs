//! The groups that one rank took part in, from the cheapest of its files that shows them.

use std::collections::BTreeMap;

use anyhow::Result;

use super::reader::Reader;
use super::timeline::{self, Timeline};
use crate::format::csv::Csv;
use crate::format::read_json;
use crate::format::sqlite::Database;
use crate::profile::capture::Capture;
use crate::profile::files::kernel_csv::{self, KernelColumns};
use crate::profile::files::links::{self, Link};
use crate::profile::names::{self, CallName, valid_id};
use crate::profile::role::Role;

#[derive(Debug, Default)]
pub struct Sighting {
    /// The hash, or its last three digits.
    pub group: String,
    pub name: Option<String>,
    /// The rank's number in the group.
    pub own: Option<i64>,
    /// The group has at least this many members.
    pub size: i64,
}

#[derive(Default)]
struct Sightings(BTreeMap<String, (Sighting, bool)>);

impl Sightings {
    fn add(&mut self, group: &str, own: Option<i64>, peer: Option<i64>) -> &mut Sighting {
        let fresh = || (Sighting { group: group.to_owned(), ..Sighting::default() }, false);
        let (sighting, disputed) = self.0.entry(group.to_owned()).or_insert_with(fresh);
        *disputed |= sighting.own.zip(own).is_some_and(|(known, new)| known != new);
        sighting.own = sighting.own.or(own).filter(|_| !*disputed);
        sighting.size = sighting.size.max(own.max(peer).map_or(1, |highest| highest + 1));
        sighting
    }

    fn of_links(links: Vec<Link>) -> Self {
        let mut sightings = Sightings::default();
        for link in &links {
            if let Some(group) = &link.group {
                sightings.add(group, link.source, link.destination);
            }
        }
        sightings
    }
}

/// `None` if no file would show them. `has_lists`: the rank's metadata lists its groups, so a scan of its kernels is not worth the little it could add.
pub fn survey(reader: &Reader, capture: &Capture, has_lists: bool) -> Result<Option<Vec<Sighting>>> {
    let mut links = reader.read(capture, Role::Matrix, |file| read_json(&reader.input, file, links::from_json))?;
    if links.is_none() {
        links = reader.read_database(capture, Role::AnalysisDb, links::from_analysis)?.flatten();
    }
    let mut found = links.map(Sightings::of_links);
    if found.is_none() {
        found =
            reader.read_database(capture, Role::MainDb, |database| in_database(database, capture.device.is_none()))?;
    }
    if found.is_none() && !has_lists && !capture.has(Role::Communication) {
        found = reader
            .read(capture, Role::Kernels, |file| in_kernels(Csv::open(&reader.input, file, kernel_csv::HEADER)?))?;
    }
    if found.is_none() && !has_lists && !capture.has_summaries() {
        found = reader.read(capture, Role::Timeline, |_| in_timeline(reader, capture))?;
    }
    Ok(found.map(|found| found.0.into_values().map(|(sighting, _)| sighting).collect()))
}

/// The name of each group that a main database has calls of, by its id there.
pub fn group_names(database: &Database) -> Result<BTreeMap<i64, String>> {
    let mut names = BTreeMap::new();
    if database.has("COMMUNICATION_OP") {
        database.scan(
            "STRING_IDS",
            &["id", "value"],
            "WHERE id IN (SELECT groupName FROM COMMUNICATION_OP)",
            |row| {
                names.extend(row.integer(0)?.zip(row.text(1)?.map(String::from)));
                Ok(())
            },
        )?;
    }
    Ok(names)
}

fn in_database(database: &Database, has_one_card: bool) -> Result<Sightings> {
    let mut sightings = Sightings::default();
    let mut ids = BTreeMap::new();
    for (key, name) in group_names(database)? {
        let id = names::group_id(&name);
        sightings.add(&id, None, None).name = (name != id).then_some(name);
        ids.insert(key, id);
    }
    let mut seen = foldhash::HashSet::default();
    database.scan("COMMUNICATION_TASK_INFO", &["?groupName", "?srcRank", "?dstRank"], "", |row| {
        let piece @ (group, own, peer) = (row.integer(0)?, row.integer(1)?, row.integer(2)?);
        if seen.insert(piece)
            && let Some(id) = group.and_then(|group| ids.get(&group))
        {
            sightings.add(id, own.and_then(valid_id).filter(|_| has_one_card), peer.and_then(valid_id));
        }
        Ok(())
    })?;
    Ok(sightings)
}

fn in_kernels(csv: Csv) -> Result<Sightings> {
    let columns = KernelColumns::find(csv.header());
    let mut sightings = Sightings::default();
    csv.tolerating_one_gap().scan(&[columns.name, columns.core], |record| {
        if columns.is_communication(record)
            && let Some(digits) = CallName::parse(&record.text(columns.name).unwrap_or_default()).group_digits
        {
            sightings.add(digits, None, None);
        }
        Ok(())
    })?;
    Ok(sightings)
}

fn in_timeline(reader: &Reader, capture: &Capture) -> Result<Sightings> {
    let files = capture.files(Role::Timeline).collect();
    // The tables that a cut file fills report it.
    let timeline = Timeline { input: &reader.input, files, is_cancelled: &|| false, on_cut: Box::new(|_, _| {}) };
    let ((calls, pieces), mut sightings) = (timeline::calls::read(&timeline, &[])?, Sightings::default());
    for (index, group) in calls.iter().enumerate().filter_map(|(index, call)| Some((index, call.group.as_deref()?))) {
        let ends: foldhash::HashSet<_> = pieces.of(index).iter().map(|piece| (piece.source, piece.peer)).collect();
        for (own, peer) in ends.into_iter().chain([(None, None)]) {
            sightings.add(group, own, peer);
        }
    }
    Ok(sightings)
}
