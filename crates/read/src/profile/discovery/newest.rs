//! Several captures with one rank number: the newest is read, with all that ran at the same time as it.

use std::collections::BTreeMap;

use anyhow::Result;
use ascq_base::selection::IdSet;
use ascq_base::{Message, say};

use super::{Capture, Layout};
use crate::format::read_json;
use crate::profile::files::metadata;
use crate::profile::files::metadata::Info;
use crate::profile::files::reader::Reader;
use crate::profile::role::{FolderName, Role};
use crate::source::Discovery;

/// A new process takes longer than this to start and to be profiled, so it is no rerun of one that is this close.
const SAME_TIME_MS: u64 = 15_000;

/// `captures` are by rank. What is left out is said in `notes`.
pub fn latest(captures: Vec<Capture>, reader: &Reader, notes: &mut Vec<Message>) -> Result<Vec<Process>> {
    let mut all = processes(captures, reader)?;
    // A capture that has not been parsed, or a loose copy of some files, would hide one that can answer.
    all.sort_by_key(|Process { capture, time_ms, .. }| {
        (capture.rank, std::cmp::Reverse((capture.is_parsed(), capture.layout != Layout::Loose, *time_ms)))
    });
    let by_rank: Vec<_> = all.chunk_by(|a, b| a.capture.rank == b.capture.rank).map(current_and_older).collect();
    let repeated: Vec<_> = by_rank.iter().filter_map(|(current, older)| Some([current[0], *older.first()?])).collect();
    let Some([newest, older]) = repeated.first().map(|pair| pair.map(|process| &process.capture.path)) else {
        return Ok(all);
    };
    let ranks: IdSet = repeated.iter().filter_map(|[newest, _]| newest.capture.rank).collect();
    let subject = if repeated.len() == 1 { "rank" } else { "ranks" };
    notes.push(say!("profile.repeated", subject, ranks, newest, older));

    // Once a job has been captured again, a rank that has only the earlier capture belongs to the earlier run.
    let [newest, earlier] = [0, 1].map(|place| {
        let mut times: Vec<_> = repeated.iter().map(|pair| pair[place].time_ms).collect();
        times.sort_unstable();
        times[times.len() / 2]
    });
    let is_by_other_processes = repeated.iter().any(|[newest, older]| newest.is_other_than(older));
    let was_rerun = (repeated.len() > 1 || is_by_other_processes) && newest > earlier;
    let is_stale =
        |process: &&Process| was_rerun && process.time_ms.abs_diff(earlier) < process.time_ms.abs_diff(newest);
    let (stale, current): (Vec<_>, Vec<_>) = by_rank.into_iter().flat_map(|(current, _)| current).partition(is_stale);
    if !stale.is_empty() {
        let ranks: IdSet = stale.iter().filter_map(|process| process.capture.rank).collect();
        notes.push(say!("profile.earlier_run", ranks));
    }
    Ok(current.into_iter().cloned().collect())
}

/// `of_rank` is newest first.
fn current_and_older(of_rank: &[Process]) -> (Vec<&Process>, Vec<&Process>) {
    let (mut current, mut older) = (vec![&of_rank[0]], Vec::new());
    for process in &of_rank[1..] {
        let is_beside = process.ran_with(&of_rank[0]) && current.iter().all(|other| process.is_other_than(other));
        (if is_beside { &mut current } else { &mut older }).push(process);
    }
    (current, older)
}

/// A capture, with what tells when and where it was made.
#[derive(Clone)]
pub struct Process {
    pub capture: Capture,
    pub name: Option<FolderName>,
    pub device: Option<i64>,
    end_ms: Option<i64>,
    /// By the best clock that all captures have.
    time_ms: i64,
}

impl Process {
    fn is_other_than(&self, other: &Process) -> bool {
        let [own, theirs] = [self, other].map(|process| process.name.as_ref().and_then(|name| name.process.as_ref()));
        own.zip(theirs).is_some_and(|(a, b)| a != b) || self.device.zip(other.device).is_some_and(|(a, b)| a != b)
    }

    fn ran_with(&self, other: &Process) -> bool {
        let [own, theirs] =
            [self, other].map(|process| [process.name.as_ref().map(|name| name.stamp_ms), process.end_ms]);
        own.into_iter().zip(theirs).filter_map(|(a, b)| a.zip(b)).any(|(a, b)| a.abs_diff(b) <= SAME_TIME_MS)
    }
}

/// Only a warning, since a host's clock or time zone may be wrong.
pub fn warn_if_days_apart(captures: &[Capture], discovery: &Discovery) {
    const DAY_MS: i64 = 24 * 3600 * 1000;
    let stamps: BTreeMap<_, _> =
        captures.iter().filter_map(|capture| Some((capture.folder_name()?.stamp_ms, &capture.path))).collect();
    if let Some(((first, one), (last, other))) = stamps.first_key_value().zip(stamps.last_key_value())
        && last - first > DAY_MS
    {
        discovery.diagnostics.note(say!("profile.days_apart", one, other));
    }
}

fn processes(captures: Vec<Capture>, reader: &Reader) -> Result<Vec<Process>> {
    let describe = |capture: &Capture| -> Result<Process> {
        let info = reader.read(capture, Role::Info, |file| read_json(&reader.input, file, Info::read))?;
        let mut device = capture.device.or(capture.file(Role::DeviceInfo).and_then(metadata::device_of_info));
        for role in [Role::StepTrace, Role::Kernels] {
            if device.is_none() {
                device = reader.read(capture, role, |file| metadata::first_device(&reader.input, file))?.flatten();
            }
        }
        if device.is_none() {
            device = reader
                .read_database(capture, Role::MainDb, |db| metadata::card(db, None))?
                .and_then(|card| card.device);
        }
        let end_ms = info.and_then(|info| info.end_ns).map(|end_ns| end_ns / 1_000_000);
        Ok(Process { capture: capture.clone(), name: capture.folder_name(), device, end_ms, time_ms: 0 })
    };
    let mut all = reader.input.each(&captures, describe).into_iter().collect::<Result<Vec<_>>>()?;
    let use_ends = all.iter().any(|process| process.name.is_none())
        && all.iter().all(|process| process.end_ms.is_some() || process.capture.layout == Layout::Loose);
    for process in &mut all {
        let modified = process.capture.files.iter().map(|(_, file)| file.modified_ns / 1_000_000).max();
        let stamp = process.name.as_ref().map(|name| name.stamp_ms);
        process.time_ms = process.end_ms.filter(|_| use_ends).or(stamp).or(modified).unwrap_or(0);
    }
    Ok(all)
}
