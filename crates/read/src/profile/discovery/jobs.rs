//! Tells the jobs in one location apart. They are never mixed: several are listed, and `--job` picks one.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use ascq_base::selection::IdSet;
use ascq_base::{Message, say};

use super::newest::{self, Process};
use crate::profile::capture::{Capture, Layout};
use crate::profile::files::reader::Reader;
use crate::profile::files::sightings;
use crate::source::Discovery;

const MOST_LISTED: usize = 20;

pub struct Candidate {
    pub captures: Vec<Capture>,
    /// To be said if it is the one that is read.
    pub notes: Vec<Message>,
}

/// The jobs among `captures`, each with one capture for each rank.
pub fn find(mut captures: Vec<Capture>, reader: &Reader) -> Result<Vec<Candidate>> {
    captures.sort_by_key(|capture| capture.rank);
    let mut notes = Vec::new();
    if captures.windows(2).all(|pair| pair[0].rank != pair[1].rank) {
        return Ok(vec![Candidate { captures, notes }]);
    }
    let trees = separate_trees(&captures);
    let mut by_tree: BTreeMap<Option<&String>, Vec<Capture>> = BTreeMap::new();
    for capture in &captures {
        let holds_it = |tree: &&String| {
            capture.path.strip_prefix(*tree).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
        };
        by_tree.entry(trees.iter().rfind(holds_it)).or_default().push(capture.clone());
    }
    if by_tree.len() > 1 {
        let jobs = by_tree.into_values().map(|captures| find(captures, reader)).collect::<Result<Vec<_>>>()?;
        return Ok(jobs.into_iter().flatten().collect());
    }
    let mut processes = newest::latest(captures, reader, &mut notes)?;
    processes.sort_by_cached_key(place);
    let jobs = if share_inherited_ranks(&processes, reader)? {
        processes.sort_by_key(|process| process.capture.rank);
        notes.push(say!("profile.ranks_inherited", count = processes.len(), last = processes.len() - 1));
        vec![(0..).zip(processes).map(|(rank, process)| Capture { rank: Some(rank), ..process.capture }).collect()]
    } else {
        side_by_side(processes)
    };
    Ok(jobs.into_iter().map(|captures| Candidate { captures, notes: notes.clone() }).collect())
}

/// The cards of one job lie together in this order.
fn place(process: &Process) -> impl Ord + use<> {
    let (host, id) = process.name.clone().map_or((None, None), |name| (name.host, name.process.map(|(_, id)| id)));
    (host, process.device, id, process.capture.path.clone())
}

/// Whether processes have the same rank number only because they inherited it from their launcher, one for each host.
/// Their groups can show the contrary: that they never meet, or that each has the same place in a group of its own.
fn share_inherited_ranks(processes: &[Process], reader: &Reader) -> Result<bool> {
    let host = |process: &Process| process.name.as_ref().and_then(|name| name.host.clone());
    let ranks: BTreeSet<_> = processes.iter().map(|process| process.capture.rank).collect();
    let on_hosts: BTreeSet<_> = processes.iter().map(|process| (host(process), process.capture.rank)).collect();
    let hosts: BTreeSet<_> = on_hosts.iter().map(|(host, _)| host).collect();
    if ranks.len() == processes.len() || ranks.len() > 1 && (on_hosts.len() > hosts.len() || hosts.len() > ranks.len())
    {
        return Ok(false);
    }
    let surveys = reader.input.each(processes, |process| sightings::survey(reader, &process.capture, false));
    let surveys: Vec<_> = surveys.into_iter().collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let mut members: BTreeMap<&str, Vec<Option<i64>>> = BTreeMap::new();
    surveys.iter().flatten().for_each(|seen| members.entry(&seen.group).or_default().push(seen.own));
    let has_twins =
        |own: &Vec<Option<i64>>| own.iter().flatten().collect::<BTreeSet<_>>().len() < own.iter().flatten().count();
    let all_meet = surveys.iter().all(|groups| groups.iter().any(|seen| members[seen.group.as_str()].len() > 1));
    Ok(surveys.len() < 2 || all_meet && !members.values().any(has_twins))
}

/// Deals processes, which are in order of place, to as many jobs as the commonest rank number has.
fn side_by_side(processes: Vec<Process>) -> Vec<Vec<Capture>> {
    let mut by_rank: BTreeMap<Option<i64>, Vec<(usize, Capture)>> = BTreeMap::new();
    for (place, process) in processes.into_iter().enumerate() {
        by_rank.entry(process.capture.rank).or_default().push((place, process.capture));
    }
    let count = by_rank.values().map(Vec::len).max().unwrap_or(0);
    let (in_all, in_some): (Vec<_>, Vec<_>) = by_rank.into_values().partition(|captures| captures.len() == count);
    let mut jobs = vec![Vec::new(); count];
    in_all.into_iter().for_each(|captures| jobs.iter_mut().zip(captures).for_each(|(job, capture)| job.push(capture)));
    for (place, capture) in in_some.into_iter().flatten() {
        // Within a job, ranks rise with their places.
        let distance = |job: &&mut Vec<(usize, Capture)>| {
            job.iter().map(|(other, own)| ((*other < place) != (own.rank < capture.rank), other.abs_diff(place))).min()
        };
        let open = jobs.iter_mut().filter(|job| job.iter().all(|(_, own)| own.rank != capture.rank));
        open.min_by_key(distance).into_iter().for_each(|job| job.push((place, capture.clone())));
    }
    jobs.iter_mut().for_each(|job| job.sort_by_key(|(_, capture)| capture.rank));
    jobs.into_iter().map(|job| job.into_iter().map(|(_, capture)| capture).collect()).collect()
}

/// Two captures of a rank are of two jobs if they lie in separate trees that each hold several ranks.
fn separate_trees(captures: &[Capture]) -> BTreeSet<String> {
    let mut ranks_below: BTreeMap<&str, BTreeSet<Option<i64>>> = BTreeMap::new();
    for capture in captures {
        let ancestors = capture.path.match_indices('/').map(|(end, _)| &capture.path[..end]);
        for folder in ancestors.chain([capture.path.as_str()]) {
            let ranks = ranks_below.entry(folder).or_default();
            if ranks.len() < 2 {
                ranks.insert(capture.rank);
            }
        }
    }
    let mut jobs = BTreeSet::new();
    for pair in captures.windows(2).filter(|pair| pair[0].rank == pair[1].rank && pair[0].path != pair[1].path) {
        let trees = [branch(&pair[0].path, &pair[1].path), branch(&pair[1].path, &pair[0].path)];
        let is_job = trees.map(|tree| ranks_below.get(tree).is_some_and(|ranks| ranks.len() > 1));
        if is_job.contains(&true) && pair.iter().all(|capture| capture.layout != Layout::Loose) || is_job == [true; 2] {
            let job = |side: usize| if is_job[side] { trees[side] } else { pair[side].path.as_str() };
            jobs.extend([job(0), job(1)].map(str::to_owned));
        }
    }
    jobs
}

/// The outermost folder of `path` that `other` is not in.
fn branch<'a>(path: &'a str, other: &str) -> &'a str {
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    folders.find(|folder| !other.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))).unwrap_or(path)
}

/// The only job, or the one whose number in the list is `chosen`.
pub fn pick(mut jobs: Vec<Candidate>, chosen: Option<usize>, discovery: &Discovery) -> Result<Vec<Capture>> {
    let location = &discovery.location;
    let index = match chosen {
        Some(number) if (1..=jobs.len()).contains(&number) => number - 1,
        Some(number) if jobs.len() == 1 => {
            discovery.diagnostics.note(say!("profile.one_job", location, number));
            0
        }
        None if jobs.len() == 1 => 0,
        _ => {
            let lines = jobs.iter().zip(1..).take(MOST_LISTED).map(|(job, number)| describe(number, &job.captures));
            bail!(say!("profile.several_jobs", location, count = jobs.len(), jobs = Message::join(lines, "\n")))
        }
    };
    let Candidate { captures, notes } = jobs.swap_remove(index);
    notes.into_iter().for_each(|note| discovery.diagnostics.note(note));
    Ok(captures)
}

fn describe(number: usize, captures: &[Capture]) -> Message {
    let paths = || captures.iter().map(|capture| capture.path.as_str());
    let (first, last) = (paths().next().unwrap_or_default(), paths().next_back().unwrap_or_default());
    let folders = first.match_indices('/').map(|(end, _)| &first[..=end]);
    let folder = folders.take_while(|folder| paths().all(|path| path.starts_with(folder))).last().unwrap_or_default();
    let ranks: IdSet = captures.iter().filter_map(|capture| capture.rank).collect();
    let (first, last, folder) = (&first[folder.len()..], &last[folder.len()..], folder.trim_end_matches('/'));
    match captures.len() {
        1 => say!("profile.job_of_one", number, folder, first),
        _ => say!("profile.job", number, folder, ranks, first, last),
    }
}
