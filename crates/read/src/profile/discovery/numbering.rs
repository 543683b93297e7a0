//! Gives each capture its global rank.

use std::collections::HashMap;

use anyhow::Result;
use ascq_base::{Message, say};

use super::{Capture, Layout};
use crate::format::read_json;
use crate::format::sqlite::Database;
use crate::limits::check_rank;
use crate::profile::files::metadata::{self, Info, KnownLists, Metadata};
use crate::profile::files::timeline::header;
use crate::profile::role::{FileName, Role, WorkerName};
use crate::profile::task::survive;
use crate::source::Discovery;
use crate::store::Input;

/// A capture whose rank cannot be told among others that have one is reported and left out.
pub fn number(mut captures: Vec<Capture>, discovery: &Discovery) -> Result<Vec<Capture>> {
    captures.iter_mut().for_each(|capture| capture.rank = rank_in_file_names(capture));
    let mut unnamed: Vec<_> = captures.iter_mut().filter(|capture| capture.rank.is_none()).collect();
    let ranks = discovery.input.each(&unnamed, |capture| rank_in_files(capture, &discovery.input));
    for (capture, rank) in unnamed.iter_mut().zip(ranks) {
        capture.rank = rank?;
    }
    number_across_replicas(&mut captures, discovery);
    for capture in captures.iter_mut().filter(|capture| capture.rank.is_none()) {
        capture.rank = rank_in_path(capture, &discovery.listing()?.root.path);
    }
    // A stray copy of one file must not displace its rank's capture, or pass for another rank.
    let is_stray = |capture: &Capture| capture.layout == Layout::Loose && capture.rank.is_none();
    if !captures.iter().all(is_stray) {
        for stray in captures.extract_if(.., |capture| is_stray(capture)) {
            discovery.diagnostics.note(say!("profile.stray", folder = stray.path));
        }
    }
    if captures.iter().all(|capture| capture.rank.is_none()) {
        invent_ranks(&mut captures, discovery)?;
    }
    captures.retain(|capture| {
        let cause = match capture.rank.map(check_rank) {
            Some(Ok(_)) => return true,
            Some(Err(error)) => Message::of(error),
            None => say!("profile.rank_unknown"),
        };
        discovery.diagnostics.unreadable(None, &capture.path, None, cause);
        false
    });
    Ok(captures)
}

/// vLLM counts ranks within each data-parallel replica. The files' own numbers stand only if they tell all workers apart.
fn number_across_replicas(captures: &mut [Capture], discovery: &Discovery) {
    let worker = |capture: &Capture| capture.path.rsplit('/').take(3).find_map(WorkerName::parse);
    let mut named: Vec<_> = captures.iter_mut().filter_map(|capture| Some((worker(capture)?, capture))).collect();
    let (mut holders, is_global) = (HashMap::new(), named.iter().any(|(name, _)| name.is_global));
    let is_own = |(name, capture): &(WorkerName, &mut Capture)| {
        let place = (name.replica, name.rank);
        capture.rank.is_some_and(|rank| {
            (is_global || name.replica == 0 || rank != name.rank) && *holders.entry(rank).or_insert(place) == place
        })
    };
    if named.iter().all(is_own) {
        return;
    }
    let size = named.iter().map(|(name, _)| name.replica_size).max().filter(|_| !is_global).unwrap_or(0);
    named.iter_mut().for_each(|(name, capture)| capture.rank = Some(name.replica * size + name.rank));
    if !is_global {
        discovery.diagnostics.note(say!("profile.numbered_by_name", size));
    }
}

fn rank_in_file_names(capture: &Capture) -> Option<i64> {
    let number = |role| {
        let name = FileName::parse(capture.file(role)?.name()).filter(|name| name.kind.contains("profiler"))?;
        Some(i64::try_from(name.number?).unwrap_or(i64::MAX))
    };
    number(Role::Info).or_else(|| number(Role::MainDb))
}

/// A damaged file is passed over here. The tables that need it report it.
fn rank_in_files(capture: &Capture, input: &Input) -> Result<Option<i64>> {
    for role in [Role::Info, Role::DeviceInfo, Role::MainDb, Role::Metadata, Role::Timeline] {
        let Some(file) = capture.file(role) else { continue };
        let rank = match role {
            Role::MainDb => Database::open(input, file, &capture.journals())
                .and_then(|database| metadata::card(&database, capture.device))
                .map(|card| card.rank),
            Role::Timeline if capture.layout != Layout::Kineto => continue,
            Role::Timeline => header::metadata(input, file).map(|found| found.rank),
            Role::Metadata => {
                read_json(input, file, |json| Metadata::read(json, &KnownLists::default())).map(|found| found.rank)
            }
            _ => read_json(input, file, Info::read).map(|info| info.rank),
        };
        if let Ok(Some(rank @ 0..0xFFFF_FFFF)) = survive(rank)? {
            return Ok(Some(rank));
        }
    }
    Ok(None)
}

/// The N of the innermost folder below `root` that is named like `rank_N`.
fn rank_in_path(capture: &Capture, root: &str) -> Option<i64> {
    let above_root = root.rfind('/').unwrap_or(0);
    capture.path.get(above_root..)?.rsplit('/').find_map(|name| {
        let name = name.to_ascii_lowercase();
        let (_, after) = name.split_once("rank")?;
        after.trim_start_matches(['_', '-', ' ']).split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    })
}

/// Numbers the cards in order of host and device. Captures of one card, or of one process, share a number.
fn invent_ranks(captures: &mut [Capture], discovery: &Discovery) -> Result<()> {
    let card = |capture: &Capture| -> Result<(String, Option<i64>)> {
        let Some(file) = capture.file(Role::DeviceInfo) else {
            let (parent, name) = capture.parent_and_name();
            let process = capture.folder_name().and_then(|_| name.rsplitn(4, '_').last());
            return Ok((format!("{parent}/{}", process.unwrap_or(name)), capture.device));
        };
        let host = survive(read_json(&discovery.input, file, Info::read))?.ok().and_then(|info| info.host);
        Ok((host.unwrap_or_else(|| capture.parent_and_name().0.to_owned()), metadata::device_of_info(file)))
    };
    let cards = discovery.input.each(captures, card).into_iter().collect::<Result<Vec<_>>>()?;
    let mut distinct: Vec<_> = cards.iter().collect();
    distinct.sort();
    distinct.dedup();
    for (capture, card) in captures.iter_mut().zip(&cards) {
        capture.rank = Some(distinct.partition_point(|other| *other < card) as i64);
    }
    if distinct.len() > 1 {
        let last = distinct.len() - 1;
        discovery.diagnostics.note(say!("profile.ranks_invented", last));
    }
    Ok(())
}
