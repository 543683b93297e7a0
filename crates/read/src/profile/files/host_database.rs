//! The host's ops, Python calls and marks in the main database, and the op that each launch came from.

use anyhow::Result;
use foldhash::HashMap;

use super::host::{Host, Kind, Name, Place, Slice};
use super::partial::HOST_CALLS;
use super::timeline::host::{Needs, shapes, types};
use crate::format::sqlite::{Database, Names, Row};

pub const SPAN: [&str; 3] = ["startNs", "endNs", "?globalTid"];
pub const NO_THREAD: i64 = -1;
const OP: i64 = 50001;

/// Start, end and thread, from a row that begins with the columns of [`SPAN`]. A mark has no end.
pub fn span(row: &Row) -> Result<Option<(i64, i64, Option<i64>)>> {
    // The upper half is the process.
    let (end_ns, thread) = (row.integer(1)?, row.integer(2)?.map(|id| id & 0xFFFF_FFFF));
    Ok(row.integer(0)?.map(|start_ns| (start_ns, end_ns.unwrap_or(start_ns).max(start_ns), thread)))
}

/// `clause` narrows the rows.
pub fn read(database: &Database, strings: &Names, clause: &str, needs: Needs) -> Result<Host> {
    database.check_floor(HOST_CALLS, 1.0)?;
    let stacks = if needs.stacks { stacks(database, strings)? } else { HashMap::default() };
    let mut connections = HashMap::default();
    database.scan("CONNECTION_IDS", &["id", "connectionId"], if needs.stacks { "" } else { "LIMIT 0" }, |row| {
        connections.extend(row.integer(0)?.zip(row.integer(1)?));
        Ok(())
    })?;
    let mut texts: [HashMap<i64, Name>; 3] = Default::default();
    let mut text = |kind: usize, id: Option<i64>, make: fn(&str) -> String| {
        let written = strings.get(id)?;
        Some(texts[kind].entry(id?).or_insert_with(|| make(written).into()).clone())
    };
    let more = [
        "?name|message",
        "?type",
        "?callchainId",
        "?sequenceNumber",
        "?fwdThreadId",
        "?inputShapes",
        "?inputDtypes",
        "?connectionId",
    ];
    let (mut slices, mut main_thread) = (Vec::new(), None);
    for (table, usual_kind) in [("PYTORCH_API", Kind::Op), ("MSTX_EVENTS", Kind::Mark), ("GC_RECORD", Kind::Gc)] {
        database.scan(table, &[&SPAN[..], &more].concat(), clause, |row| {
            let Some((start_ns, end_ns, thread)) = span(row)? else { return Ok(()) };
            let kind = match row.integer(4)? {
                Some(50002) => Kind::Queue,
                Some(50003) => Kind::Trace,
                Some(50004) => Kind::Mark,
                _ => usual_kind,
            };
            let name =
                if kind == Kind::Gc { Some("gc".to_owned().into()) } else { text(0, row.integer(3)?, str::to_owned) };
            let mut slice = Slice::new(kind, name.unwrap_or_default(), thread.unwrap_or(NO_THREAD), start_ns, end_ns);
            // The step's own marker is no op.
            if slice.name.starts_with("ProfilerStep#") {
                main_thread = thread;
                return Ok(());
            }
            if needs.stacks {
                slice.stack = row.integer(5)?.and_then(|chain| stacks.get(&chain)).cloned();
                slice.link = if kind == Kind::Queue {
                    row.integer(10)?.and_then(|id| connections.get(&id).copied())
                } else {
                    row.integer(6)?
                };
                slice.is_backward = row.integer(7)? > Some(0);
            }
            if needs.inputs {
                (slice.shapes, slice.types) = (text(1, row.integer(8)?, shapes), text(2, row.integer(9)?, types));
            }
            slices.push(slice);
            Ok(())
        })?;
    }
    Ok(Host::new(slices, Vec::new(), main_thread))
}

/// Each op has a chain of its own, though most are alike.
fn stacks(database: &Database, strings: &Names) -> Result<HashMap<i64, Name>> {
    let mut frames = Vec::new();
    database.scan("PYTORCH_CALLCHAINS", &["id", "stackDepth", "stack"], "", |row| {
        frames.extend(row.integer(0)?.zip(row.integer(1)?.zip(row.integer(2)?)));
        Ok(())
    })?;
    frames.sort_unstable();
    let mut distinct: HashMap<Vec<i64>, Name> = HashMap::default();
    let stack = |chain: &[(i64, (i64, i64))]| {
        let text =
            |ids: &Vec<i64>| ids.iter().filter_map(|&id| strings.get(Some(id))).collect::<Vec<_>>().join("\n").into();
        let ids = chain.iter().map(|(_, (_, frame))| *frame).collect();
        (chain[0].0, distinct.entry(ids).or_insert_with_key(text).clone())
    };
    Ok(frames.chunk_by(|a, b| a.0 == b.0).map(stack).filter(|(_, stack)| !stack.is_empty()).collect())
}

/// The start of the op behind each `connectionId` of a task or a call. The ids of ops are others, which a table maps to these.
pub fn origins(database: &Database) -> Result<HashMap<i64, Place>> {
    let mut ops = HashMap::default();
    database.scan("PYTORCH_API", &[&SPAN[..], &["?connectionId", "?type"]].concat(), "", |row| {
        if let Some(((ns, _, thread), id)) = span(row)?.zip(row.integer(3)?)
            && row.integer(4)?.is_none_or(|kind| kind == OP)
        {
            ops.insert(id, Place { thread: thread.unwrap_or(NO_THREAD), ns });
        }
        Ok(())
    })?;
    let mut origins: HashMap<i64, Place> = HashMap::default();
    database.scan("CONNECTION_IDS", &["id", "connectionId"], "", |row| {
        if let Some((&place, connection)) = row.integer(0)?.and_then(|id| ops.get(&id)).zip(row.integer(1)?) {
            let known = origins.entry(connection).or_insert(place);
            *known = if place.ns > known.ns { place } else { *known };
        }
        Ok(())
    })?;
    Ok(origins)
}
