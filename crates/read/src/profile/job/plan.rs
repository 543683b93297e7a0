//! Which of a rank's files each table is read from.

use std::sync::Arc;

use anyhow::Result;

use crate::profile::capture::{Capture, Layout};
use crate::profile::role::Role::{self, *};
use crate::profile::task::{Piece, Plan};
use crate::table::Part;

/// A larger kernel file is cut into pieces of half this size, so that a few huge ranks keep every core busy.
const WHOLE_FILE_BYTES: u64 = 32 << 20;

/// One way to fill a table: its main file, then those that add to it.
type Way = &'static [Role];

/// The files that fill a table, rank by rank.
#[derive(Debug, Clone, Copy)]
pub struct Ways {
    /// Best first. A later way is the fallback when an earlier one proves damaged.
    pub usual: &'static [Way],
    /// Ways that give less than the others. They stand in for a file that was never written, but not for a damaged one,
    /// whose rank would then be compared with its peers on unequal terms.
    pub last_resorts: &'static [Way],
    /// Its reader names the members of groups, which takes every rank's files to know.
    pub needs_groups: bool,
    /// Its rows do not depend on each other, so a large kernel list may be read in pieces.
    pub in_pieces: bool,
}

impl Ways {
    pub const fn new(usual: &'static [Way]) -> Self {
        Ways { usual, last_resorts: &[], needs_groups: false, in_pieces: false }
    }

    pub const fn or_else(self, last_resorts: &'static [Way]) -> Self {
        Ways { last_resorts, ..self }
    }

    pub const fn with_groups(self) -> Self {
        Ways { needs_groups: true, ..self }
    }

    pub const fn in_pieces(self) -> Self {
        Ways { in_pieces: true, ..self }
    }
}

/// The parts that read a table from one capture or cluster summary. `base` has what holds for all of them.
pub fn parts(ways: &Ways, capture: &Capture, base: &Plan) -> Result<Vec<Part>> {
    let possible = |ways: &'static [Way]| ways.iter().copied().filter(|way| capture.has(way[0]));
    let mut chosen: Vec<_> = possible(ways.usual).collect();
    // Bare msprof writes no summaries, so its kernel list is the text that comes before its database.
    let only_databases = capture.layout == Layout::Msprof
        && ways.last_resorts.first().is_some_and(|way| way[0] == Kernels)
        && chosen.iter().all(|way| way[0].is_database());
    if chosen.is_empty() || only_databases && !capture.has(AnalysisDb) {
        chosen.splice(..0, possible(ways.last_resorts).take(1));
    }
    let Some((best, others)) = chosen.split_first() else { return Ok(Vec::new()) };
    let mut fallback = None;
    for way in others.iter().rev() {
        fallback = Some(Box::new(Part { fallback, ..part(capture, way, base.clone())? }));
    }
    let pieces = if ways.in_pieces && best[0] == Kernels { pieces(capture) } else { vec![None] };
    let piece = |piece| Ok(Part { fallback: fallback.take(), ..part(capture, best, Plan { piece, ..base.clone() })? });
    pieces.into_iter().map(piece).collect()
}

/// A part with the capture's files of these roles, in their order.
pub fn part(capture: &Capture, way: &[Role], mut plan: Plan) -> Result<Part> {
    let journals = way.iter().any(|role| role.is_database()).then_some(&Journal);
    plan.witnesses.retain(|_| journals.is_some());
    let files = way.iter().chain(journals).flat_map(|&role| capture.files(role).map(move |file| (role, file.clone())));
    let (roles, files): (Vec<_>, _) = files.unzip();
    let format = roles.first().map_or("Facts".to_owned(), |role| format!("{role:?}"));
    (plan.roles, plan.device, plan.is_loose) = (roles, capture.device, capture.layout == Layout::Loose);
    Ok(Part {
        rank: capture.rank,
        step: None,
        format,
        files,
        options: Arc::new(serde_json::to_value(plan)?),
        fallback: None,
    })
}

fn pieces(capture: &Capture) -> Vec<Option<Piece>> {
    let mut places = Vec::new();
    for (index, file) in capture.files(Kernels).enumerate() {
        if file.size <= WHOLE_FILE_BYTES || file.is_compressed() {
            places.push((index, None));
        } else {
            let length = file.size.div_ceil(file.size.div_ceil(WHOLE_FILE_BYTES / 2));
            let starts = (0..file.size).step_by(length as usize);
            places.extend(starts.map(|start| (index, Some(start..file.size.min(start + length)))));
        }
    }
    let count = places.len();
    let piece = |(number, (file, bytes))| (count > 1).then_some(Piece { file, bytes, number, count });
    places.into_iter().enumerate().map(piece).collect()
}
