//! What the vendor's `cluster_analysis_output` says about ranks, stages and groups.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use ascq_base::say;

use super::Job;
use crate::format::csv::Csv;
use crate::format::json::Json;
use crate::format::read_json;
use crate::format::sqlite::Database;
use crate::profile::capture::Capture;
use crate::profile::files::calls::rank_key;
use crate::profile::files::metadata::read_ranks;
use crate::profile::files::step_times::{self, StepTime, StepTimes};
use crate::profile::files::{links, tree};
use crate::profile::job::groups::Group;
use crate::profile::names;
use crate::profile::role::Role;

/// Empty where there is no summary, or it is of another run.
#[derive(Debug, Default)]
pub struct Summary {
    /// The ranks that only the summary has data of, ascending.
    pub uncaptured: Vec<i64>,
    /// Ordered by their lowest ranks.
    pub stages: Vec<Vec<i64>>,
    is_usable: bool,
}

impl Summary {
    pub fn read(job: &Job) -> Result<Summary> {
        let Some(files) = &job.summary_files else { return Ok(Summary::default()) };
        let times = read_step_times(job, files, Role::ClusterSteps, Role::ClusterDb)?;
        let mut ranks: BTreeSet<_> = times.rows.iter().filter_map(|row| row.rank).collect();
        if ranks.is_empty() && job.captures.is_empty() {
            ranks.extend(read_groups(job, files)?.values().flat_map(Group::known_members).map(|(rank, _)| rank));
        }
        let parsed = |rank: &i64| job.capture(*rank).filter(|capture| capture.is_parsed());
        if let Some(capture) = ranks.iter().find_map(parsed)
            && !agrees(&times, capture, &read_step_times(job, capture, Role::StepTrace, Role::AnalysisDb)?)
        {
            job.diagnostics.note(say!("profile.foreign_summary", summary = files.path, capture = capture.path));
            return Ok(Summary::default());
        }
        Ok(Summary {
            uncaptured: ranks.into_iter().filter(|rank| parsed(rank).is_none()).collect(),
            stages: times.stages(),
            is_usable: true,
        })
    }
}

fn read_step_times(job: &Job, capture: &Capture, text: Role, database: Role) -> Result<StepTimes> {
    let mut times = StepTimes::default();
    let header = if text == Role::ClusterSteps { step_times::CLUSTER_HEADER } else { step_times::HEADER };
    if job.read(capture, text, |file| times.add_csv(Csv::open(&job.input, file, header)?))?.is_some() {
        return Ok(times);
    }
    Ok(job.read_database(capture, database, StepTimes::from_analysis)?.flatten().unwrap_or_default())
}

fn agrees(summary: &StepTimes, capture: &Capture, own: &StepTimes) -> bool {
    let is_close = |a: &StepTime, b: &StepTime| {
        a.total().zip(b.total()).is_none_or(|(a, b)| (a - b).abs() <= 1.0 + a.abs() * 1e-3)
    };
    let mut summarised = summary.rows.iter().filter(|row| row.rank == capture.rank);
    own.rows.is_empty()
        || summarised.any(|row| own.rows.iter().any(|other| row.step == other.step && is_close(row, other)))
}

/// The summary's groups by their ids.
pub fn groups(job: &Job) -> Result<BTreeMap<String, Group>> {
    match &job.summary_files {
        Some(files) if job.summary()?.is_usable => read_groups(job, files),
        _ => Ok(BTreeMap::new()),
    }
}

fn read_groups(job: &Job, files: &Capture) -> Result<BTreeMap<String, Group>> {
    let mut groups =
        job.read(files, Role::ClusterGroups, |file| read_json(&job.input, file, groups_in_list))?.unwrap_or_default();
    if groups.is_empty() {
        groups = job.read_database(files, Role::ClusterDb, groups_in_database)?.unwrap_or_default();
    }
    for role in [Role::ClusterMatrix, Role::ClusterCommunication] {
        if groups.is_empty() {
            groups = job
                .read(files, role, |file| read_json(&job.input, file, |json| groups_in_keys(json, role)))?
                .unwrap_or_default();
        }
    }
    Ok(groups.into_iter().map(|group| (group.id.clone(), group)).collect())
}

/// The vendor calls the hash `group_name`, the name `group_id`, and the role `pg_name`.
fn listed([hash, name, role]: [Option<String>; 3], mut ranks: Vec<i64>) -> Option<Group> {
    ranks.sort_unstable();
    ranks.dedup();
    Some(Group::listed(hash?, name, role, ranks.into_iter().collect())).filter(|group| group.size > 0)
}

const LABELS: [&str; 3] = ["group_name", "group_id", "pg_name"];

fn groups_in_list(json: &mut Json) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    json.object(|json, key| {
        if key != "comm_group_parallel_info" {
            return json.skip();
        }
        json.array(|json| {
            let (mut labels, mut ranks) = <([Option<String>; 3], Vec<i64>)>::default();
            json.object(|json, key| {
                match LABELS.iter().position(|label| *label == key) {
                    Some(index) => labels[index] = json.scalar()?.filter(|text| !text.is_empty()).map(Into::into),
                    None if key == "rank_set" => ranks = read_ranks(json)?,
                    None => json.skip()?,
                }
                Ok(())
            })?;
            groups.extend(listed(labels, ranks));
            Ok(())
        })
    })?;
    Ok(groups)
}

fn groups_in_database(database: &Database) -> Result<Vec<Group>> {
    let mut groups = Vec::new();
    let table =
        if database.has("CommunicationGroupMapping") { "CommunicationGroupMapping" } else { "CommunicationGroup" };
    database.scan(table, &["?group_name", "?group_id", "?pg_name", "rank_set"], "", |row| {
        let labels = [row.text(0)?, row.text(1)?, row.text(2)?].map(|text| text.map(String::from));
        groups.extend(row.text(3)?.and_then(|label| listed(labels, names::rank_set(&label)?)));
        Ok(())
    })?;
    Ok(groups)
}

/// Old summaries tie a hash to its ranks only by filing its calls under them. Sends and receives are filed under no ranks.
fn groups_in_keys(json: &mut Json, role: Role) -> Result<Vec<Group>> {
    let mut found: BTreeMap<String, (Option<Vec<i64>>, BTreeSet<i64>)> = BTreeMap::new();
    tree::entries(json, &mut |json, place, _, group| {
        let Some(group) = group else { return json.skip() };
        let (ranks, mentioned) = found.entry(group.to_owned()).or_default();
        if ranks.is_none() {
            *ranks = place.rank_set.and_then(names::rank_set);
        }
        if ranks.is_some() {
            return json.skip();
        }
        json.object(|json, key| {
            let (one, other) =
                if role == Role::ClusterMatrix { links::ends(key)? } else { (Some(rank_key(key)?), None) };
            mentioned.extend(one.into_iter().chain(other));
            json.skip()
        })
    })?;
    let group = |(id, (ranks, mentioned)): (String, (Option<Vec<i64>>, BTreeSet<i64>))| match ranks {
        Some(ranks) => listed([Some(id), None, None], ranks),
        None => Some(Group {
            id,
            size: mentioned.len() as i64,
            seen: mentioned.into_iter().map(|rank| (rank, None)).collect(),
            ..Group::default()
        }),
    };
    Ok(found.into_iter().filter_map(group).collect())
}
