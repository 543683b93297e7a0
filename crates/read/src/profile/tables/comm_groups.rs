//! `comm_groups`: the members of each communication group.

use std::sync::Arc;

use anyhow::Result;
use ascq_base::selection::Selection;
use foldhash::HashMap;
use serde::Deserialize;

use super::table;
use crate::profile::files::sightings;
use crate::profile::job::groups::Group;
use crate::profile::job::{Files, Job};
use crate::profile::names;
use crate::profile::role::Role;
use crate::row;
use crate::table::{Column, Part, Reading, Rows, Table};

pub static COMM_GROUPS: Table<Files> = Table {
    whole_job: true,
    ..table(
        "comm_groups",
        "One row for each known member of each communication group. It covers the whole job, whatever `--ranks` says.",
        &[
            Column::text("group_id", "The group's hash, as `comm_ops` has it."),
            Column::text("name", "The name that was hashed, such as `group_name_19`."),
            Column::text("role", "Such as `dp`, `tp` or `pp`, from the metadata. Several groups share a role."),
            Column::bigint("rank", "The member's global rank."),
            Column::bigint("group_rank", "Its number in the group."),
            Column::bigint("size", "How many members the group has; a lower bound unless `listed`."),
            Column::boolean(
                "listed",
                "The metadata or a cluster summary lists the members, so those that were not captured have rows too.",
            ),
        ],
        Files::OfJob(parts),
        read,
    )
};

fn parts(job: &Job, _: &Selection) -> Result<Vec<Part>> {
    let mut groups = job.groups()?.all.clone();
    // A matrix has only hashes. Any member's main database has the names.
    let mut name_of: HashMap<String, String> = HashMap::default();
    for group in groups.iter_mut().filter(|group| group.name.is_none()) {
        let member =
            group.seen.first().and_then(|(rank, _)| job.capture(*rank)).filter(|_| !name_of.contains_key(&group.id));
        if let Some(capture) = member {
            let found = job.read_database(capture, Role::MainDb, sightings::group_names)?.unwrap_or_default();
            name_of.extend(found.into_values().map(|name| (names::group_id(&name), name)));
        }
        group.name = name_of.get(&group.id).filter(|name| **name != group.id).cloned();
    }
    Ok(vec![Part { format: "Groups".into(), options: Arc::new(serde_json::to_value(groups)?), ..Part::default() }])
}

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    for group in Vec::<Group>::deserialize(&*reading.part.options)? {
        for (rank, number) in group.known_members() {
            rows.push(row![
                &group.id,
                group.name.as_ref(),
                group.role.as_ref(),
                rank,
                number,
                group.size,
                group.listed
            ])?;
        }
    }
    Ok(())
}
