use std::fmt::Write;

use anyhow::Result;
use foldhash::HashMap;

use super::*;
use crate::dump::communication::{self, Buffer, Call};
use crate::dump::discovery::Files;
use crate::dump::group::{self, Groups};
use crate::dump::record::push_list;
use crate::dump::stack::Stacks;
use crate::limits;

pub static CALLS: Table<Files> = Table {
    name: "dump_calls",
    about: "One row for each communication call, with its arguments bound and defaults applied. A batch has a row for each message.",
    files: Files::Dumps,
    columns: &[
        RANK,
        STEP,
        POSITION,
        NODE,
        Column::bigint("entry", "In a `batch_isend_irecv` call, the index of the message; otherwise 0."),
        Column::bigint("sequence", "The order of the rank's calls in the step, from 0, with early keys moved back."),
        Column::bigint(
            "not_before",
            "NULL, unless the dumper made the node's key before the call ran. Then the call came after this `position`, maybe long after.",
        ),
        NAME,
        Column::text(
            "operation",
            "`send`, `recv`, or the collective; the same for an API's aliases and asynchronous forms.",
        ),
        Column::text("communications_type", "`send`, `receive` or `send_receive`: which way data goes at this rank."),
        Column::bigint(
            "peer",
            "The other end or the root, as a global rank; NULL for other collectives, and for a receive from any rank.",
        ),
        Column::bigint("tag", "A message's tag; NULL for a collective."),
        Column::text("group_id", "The hash of the group's ranks; NULL for the default group."),
        Column::new(
            "group_ranks",
            Type::BIGINT_LIST,
            "The group's members; NULL for the default group, or if the file never lists them.",
        ),
        Column::bigint("group_size", "How many those are."),
        Column::bigint("group_rank", "This rank's index in the group."),
        Column::bigint(
            "world_size",
            "The fewest ranks that the job can have, going by the rank folders and this file's records.",
        ),
        Column::text(
            "sent",
            "The dtype, shape, Max, Min, Mean and Norm of what was sent, or its checksum if it has only that. The tensors of a list are joined by `;`.",
        ),
        Column::text("received", "The same for what arrived; NULL where the dumper's record of it is unreliable."),
        NONFINITE_INPUTS,
        NONFINITE_OUTPUTS,
        INPUT_NORM,
        OUTPUT_NORM,
    ],
    read,
    whole_job: false,
};

/// A call, kept until the whole file is known: its order and its group's members may depend on later records.
struct Kept {
    position: i64,
    node: String,
    entry: i64,
    not_before: Option<i64>,
    operation: String,
    communications_type: &'static str,
    peer: Option<i64>,
    tag: Option<i64>,
    group_id: Option<String>,
    sent: Option<String>,
    received: Option<String>,
    overview: Overview,
}

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let rank = reading.part.rank.unwrap_or_default();
    let mut world_size = reading.part.options["world_size"].as_i64().unwrap_or(rank + 1);
    let (wants_overview, wants_payloads) = (Overview::is_wanted(rows), wants_any(rows, &["sent", "received"]));
    let (mut kept, mut groups) = (Vec::new(), Groups::default());
    // Only the nodes after an early key can move it, and most files have none.
    let mut positions = HashMap::default();
    let mut has_early_key = false;
    document::each_node(reading, Records::Communication, |node| {
        if has_early_key {
            positions.insert(node.name.full.to_owned(), node.position);
        }
        let Some(record) = node.record else { return Ok(()) };
        for call in communication::calls(&node.name, record, rank) {
            let group_id = call.group.id.map(str::to_owned).or_else(|| call.group.ranks.map(group::hash));
            if let (Some(id), Some(ranks)) = (&group_id, call.group.ranks) {
                groups.learn(id, ranks);
            }
            for &member in call.peer.iter().chain(call.group.ranks.unwrap_or_default()) {
                world_size = world_size.max(limits::check_rank(member)? + 1);
            }
            let is_early = record.output_came_first && matches!(node.name.name, "isend" | "irecv");
            has_early_key |= is_early;
            kept.push(Kept {
                position: node.position,
                node: node.name.full.to_owned(),
                entry: call.entry as i64,
                not_before: is_early.then_some(node.position),
                operation: call.operation.to_owned(),
                communications_type: communications_type(&call),
                peer: call.peer,
                tag: call.tag,
                group_id,
                sent: call.sent.filter(|_| wants_payloads).and_then(|buffer| payload(record, buffer)),
                received: call
                    .received
                    .filter(|_| wants_payloads && call.received_is_reliable)
                    .and_then(|buffer| payload(record, buffer)),
                overview: if wants_overview { Overview::of(record) } else { Overview::default() },
            });
        }
        Ok(())
    })?;
    if has_early_key {
        move_early_keys(reading, &mut kept, &positions)?;
    }
    for (call, sequence) in kept.iter().zip(0i64..) {
        let members = call.group_id.as_ref().and_then(|id| groups.members(id));
        let group_rank = match members {
            Some(members) => members.iter().position(|&member| member == rank).map(|index| index as i64),
            None => call.group_id.is_none().then_some(rank),
        };
        rows.push(row![
            rank,
            reading.part.step,
            call.position,
            &call.node,
            call.entry,
            sequence,
            call.not_before,
            NodeName::parse(&call.node).name,
            &call.operation,
            call.communications_type,
            call.peer,
            call.tag,
            call.group_id.as_ref(),
            members,
            members.map(|members| members.len() as i64),
            group_rank,
            world_size,
            call.sent.as_ref(),
            call.received.as_ref(),
            call.overview.slots(0),
            call.overview.slots(1),
            call.overview.norm[0],
            call.overview.norm[1],
        ])?;
    }
    Ok(())
}

fn communications_type(call: &Call) -> &'static str {
    match (call.sends, call.receives) {
        (true, true) => "send_receive",
        (true, false) => "send",
        _ => "receive",
    }
}

/// Puts each early key behind the previous call of its API, and behind all that `stack.json` shows to be earlier.
fn move_early_keys(reading: &Reading, kept: &mut [Kept], positions: &HashMap<String, i64>) -> Result<()> {
    let stack_file = Companion::open(reading, STACK_FILE, true)?;
    let stacks = stack_file.parse(Stacks::read);
    for call in kept.iter_mut().filter(|call| call.not_before.is_some()) {
        let name = NodeName::parse(&call.node);
        let previous =
            format!("{}.{}.{}.forward", name.prefix, name.name, name.call_index.unwrap_or(0).saturating_sub(1));
        let earlier = stacks.earlier_than(&call.node).chain([previous.as_str()]);
        call.not_before = earlier.filter_map(|node| positions.get(node).copied()).max().or(call.not_before);
    }
    kept.sort_by_key(|call| (call.not_before.unwrap_or(call.position), call.not_before.is_some()));
    Ok(())
}

fn payload(record: &Record, buffer: Buffer) -> Option<String> {
    let mut text = String::new();
    for tensor in record.leaves.iter().filter(|leaf| buffer.holds(leaf)) {
        text.reserve(128);
        if !text.is_empty() {
            text.push(';');
        }
        text.push_str(tensor.dtype.as_deref().unwrap_or_default());
        push_list(&mut text, record.numbers(tensor).unwrap_or_default());
        text.push(':');
        for figure in tensor.statistics {
            match figure {
                // Adding zero makes -0.0 equal 0.0.
                Some(figure) => write!(text, " {:?}", figure + 0.0).ok()?,
                None => text.push_str(" -"),
            }
        }
        if let Some(checksum) = tensor.md5.as_ref().filter(|_| tensor.statistics[0].is_none()) {
            write!(text, " {checksum}").ok()?;
        }
    }
    Some(text).filter(|text| !text.is_empty())
}
