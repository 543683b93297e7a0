//! Which of a rank's files each table is read from.

use std::sync::Arc;

use anyhow::Result;

use super::discovery::{Capture, Layout};
use super::role::Role::{self, *};
use super::task::{Piece, Plan};
use crate::source::Part;

/// A larger kernel file is cut into pieces of half this size, so that a few huge ranks keep every core busy.
const WHOLE_FILE_BYTES: u64 = 32 << 20;

/// One way to fill a table: its main file, then those that add to it.
type Way = &'static [Role];

/// Best first. A later way is the fallback when an earlier one proves damaged.
fn ways(table: &str) -> &'static [Way] {
    match table {
        // An analysis database has only the tables that the level and the framework allow.
        "step_trace" => {
            &[&[StepTrace], &[AnalysisDb, MainDb, Kernels, OpStatistic], &[MainDb], &[ClusterSteps], &[ClusterDb]]
        }
        "op_statistic" => &[&[OpStatistic], &[Kernels, StepTrace], &[MainDb]],
        "api_statistic" => &[&[ApiStatistic], &[MainDb]],
        "kernels" => &[&[Kernels, OpStatistic, StepTrace], &[MainDb]],
        "comm_ops" => &[
            &[Communication, Matrix],
            &[MainDb, AnalysisDb],
            &[AnalysisDb, Kernels, StepTrace],
            &[ClusterCommunication, ClusterMatrix],
            &[ClusterDb],
        ],
        "comm_packets" => &[&[Communication], &[AnalysisDb, MainDb], &[MainDb], &[ClusterCommunication], &[ClusterDb]],
        "comm_links" => &[&[Matrix], &[AnalysisDb, MainDb], &[MainDb], &[ClusterMatrix], &[ClusterDb]],
        "comm_waits" | "api_calls" | "core_frequency" => &[&[MainDb]],
        // The one table where the database comes first: the CSV has neither instants nor steps.
        "framework_ops" => &[&[MainDb, OperatorDetails], &[OperatorDetails]],
        "memory_usage" => &[&[MemoryRecord], &[MainDb]],
        "memory_allocations" => &[&[OperatorMemory], &[MainDb]],
        _ => &[],
    }
}

/// Ways that give less than the others. They stand in for a file that was never written, but not for a damaged one,
/// whose rank would then be compared with its peers on unequal terms.
fn last_resorts(table: &str) -> &'static [Way] {
    match table {
        "step_trace" => &[&[Kernels, OpStatistic]],
        "comm_ops" => &[&[Kernels, StepTrace]],
        "comm_links" => &[&[Communication], &[ClusterCommunication]],
        _ => &[],
    }
}

/// The parts that read `table` from one capture or cluster summary. `base` has what holds for all of them.
pub fn parts(table: &str, capture: &Capture, base: &Plan) -> Result<Vec<Part>> {
    let possible = |ways: &'static [Way]| ways.iter().copied().filter(|way| capture.has(way[0]));
    let mut chosen: Vec<_> = possible(ways(table)).collect();
    // Bare msprof writes no summaries, so its kernel list is the text that comes before its database.
    let only_databases =
        capture.layout == Layout::Msprof && table != "comm_links" && chosen.iter().all(|way| way[0].is_database());
    if chosen.is_empty() || only_databases && !capture.has(AnalysisDb) {
        chosen.splice(..0, possible(last_resorts(table)).take(1));
    }
    let Some((best, others)) = chosen.split_first() else { return Ok(Vec::new()) };
    let mut fallback = None;
    for way in others.iter().rev() {
        fallback = Some(Box::new(Part { fallback, ..part(capture, way, base.clone())? }));
    }
    let pieces = if table == "kernels" && best[0] == Kernels { pieces(capture) } else { vec![None] };
    // Comparing the kernels with their summaries takes all of them at once, and on a bucket two more requests.
    let is_checked =
        table != "kernels" || pieces.len() == 1 && capture.file(best[0]).is_some_and(|file| file.is_local());
    let way = if is_checked { best } else { &best[..1] };
    let piece = |piece| Ok(Part { fallback: fallback.take(), ..part(capture, way, Plan { piece, ..base.clone() })? });
    pieces.into_iter().map(piece).collect()
}

/// A part with the capture's files of these roles, in their order.
pub fn part(capture: &Capture, way: &[Role], mut plan: Plan) -> Result<Part> {
    let journals = way.iter().any(|role| role.is_database()).then_some(&Journal);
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
    let mut pieces = Vec::new();
    for (file, size) in capture.files(Kernels).map(|file| file.size).enumerate() {
        if size <= WHOLE_FILE_BYTES {
            pieces.push(Some(Piece { file, bytes: None }));
        } else {
            let length = size.div_ceil(size.div_ceil(WHOLE_FILE_BYTES / 2));
            let starts = (0..size).step_by(length as usize);
            pieces.extend(starts.map(|start| Some(Piece { file, bytes: Some(start..size.min(start + length)) })));
        }
    }
    if pieces.len() == 1 { vec![None] } else { pieces }
}
