//! Several captures of one rank: the newest is read, and two jobs are never mixed.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, anyhow};
use ascq_base::selection::IdSet;
use ascq_base::{Message, say};

use super::{Capture, Layout};
use crate::format::read_json;
use crate::profile::files::metadata::Info;
use crate::profile::role::Role;
use crate::profile::task::survive;
use crate::source::Discovery;

pub fn one_for_each_rank(mut captures: Vec<Capture>, discovery: &Discovery) -> Result<Vec<Capture>> {
    captures.sort_by_key(|capture| capture.rank);
    if captures.windows(2).all(|pair| pair[0].rank != pair[1].rank) {
        warn_if_days_apart(&captures, discovery);
        return Ok(captures);
    }
    refuse_separate_jobs(&captures, discovery)?;
    let mut timed: Vec<_> = times(&captures, discovery)?.into_iter().zip(captures).collect();
    // A capture that has not been parsed, or a loose copy of some files, would hide one that can answer.
    timed.sort_by_key(|(time, capture)| {
        (capture.rank, std::cmp::Reverse((capture.is_parsed(), capture.layout != Layout::Loose, *time)))
    });
    let by_rank: Vec<_> = timed.chunk_by(|a, b| a.1.rank == b.1.rank).collect();
    let repeated: Vec<_> = by_rank.iter().filter(|captures| captures.len() > 1).collect();
    let ranks: IdSet = repeated.iter().filter_map(|captures| captures[0].1.rank).collect();
    let (subject, example) = (if repeated.len() == 1 { "rank" } else { "ranks" }, &repeated[0]);
    discovery.diagnostics.note(say!(
        "profile.repeated",
        subject,
        ranks,
        newest = example[0].1.path,
        older = example[1].1.path
    ));

    // Once a job has been captured again, a rank that has only the earlier capture belongs to the earlier run.
    let median = |place: usize| {
        let mut times: Vec<_> = repeated.iter().map(|captures| captures[place].0).collect();
        times.sort_unstable();
        times[times.len() / 2]
    };
    let (newest, earlier) = (median(0), median(1));
    let was_rerun = repeated.len() > 1 && newest > earlier;
    let is_stale = |time: i64| was_rerun && time.abs_diff(earlier) < time.abs_diff(newest);
    let (stale, current): (Vec<_>, Vec<_>) =
        by_rank.iter().map(|captures| &captures[0]).partition(|(time, _)| is_stale(*time));
    if !stale.is_empty() {
        let ranks: IdSet = stale.iter().filter_map(|(_, capture)| capture.rank).collect();
        discovery.diagnostics.note(say!("profile.earlier_run", ranks));
    }
    Ok(current.into_iter().map(|(_, capture)| capture.clone()).collect())
}

/// Only a warning, since a host's clock or time zone may be wrong.
fn warn_if_days_apart(captures: &[Capture], discovery: &Discovery) {
    const DAY_MS: i64 = 24 * 3600 * 1000;
    let stamps: BTreeMap<_, _> =
        captures.iter().filter_map(|capture| Some((capture.folder_name()?.stamp_ms, &capture.path))).collect();
    if let Some(((first, one), (last, other))) = stamps.first_key_value().zip(stamps.last_key_value())
        && last - first > DAY_MS
    {
        discovery.diagnostics.note(say!("profile.days_apart", one, other));
    }
}

/// Each capture's time in milliseconds, by the best clock that all of them have.
fn times(captures: &[Capture], discovery: &Discovery) -> Result<Vec<i64>> {
    let stamps: Vec<_> = captures.iter().map(|capture| capture.folder_name().map(|name| name.stamp_ms)).collect();
    if stamps.iter().all(Option::is_some) {
        return Ok(stamps.into_iter().flatten().collect());
    }
    let end = |capture: &Capture| -> Result<Option<i64>> {
        let Some(file) = capture.file(Role::Info) else { return Ok(None) };
        Ok(survive(read_json(&discovery.input, file, Info::read))?.ok().and_then(|info| info.end_ns))
    };
    let ends = discovery.input.each(captures, end).into_iter().collect::<Result<Vec<_>>>()?;
    let modified = |capture: &Capture| capture.files.iter().map(|(_, file)| file.modified_ns).max().unwrap_or(0);
    let use_ends = ends.iter().zip(captures).all(|(end, capture)| end.is_some() || capture.layout == Layout::Loose);
    let time = |((capture, end), stamp): ((&Capture, Option<i64>), Option<i64>)| match end.filter(|_| use_ends) {
        Some(end) => end / 1_000_000,
        None => stamp.unwrap_or(modified(capture) / 1_000_000),
    };
    Ok(captures.iter().zip(ends).zip(stamps).map(time).collect())
}

/// Two captures of a rank are of two jobs if they lie in separate trees that each hold several ranks.
fn refuse_separate_jobs(captures: &[Capture], discovery: &Discovery) -> Result<()> {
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
            jobs.extend([job(0), job(1)]);
        }
    }
    if jobs.is_empty() { Ok(()) } else { Err(several_jobs(discovery, jobs.into_iter())) }
}

/// The outermost folder of `path` that `other` is not in.
fn branch<'a>(path: &'a str, other: &str) -> &'a str {
    let mut folders = path.match_indices('/').map(|(end, _)| &path[..end]);
    folders.find(|folder| !other.strip_prefix(folder).is_some_and(|rest| rest.starts_with('/'))).unwrap_or(path)
}

pub fn several_jobs<'a>(discovery: &Discovery, folders: impl ExactSizeIterator<Item = &'a str>) -> anyhow::Error {
    anyhow!(say!("profile.several_jobs", location = discovery.location, folders = some_of(folders)))
}

pub fn some_of<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Message {
    const SHOWN: usize = 6;
    let more = names.len().saturating_sub(SHOWN);
    let shown = names.take(SHOWN).collect::<Vec<_>>().join(", ");
    if more > 0 { say!("list.and_more", first = shown, count = more) } else { Message::of(shown) }
}
