//! A timeline's communication calls, in the form that the summaries have.

use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;

use super::kinds::{Texts, What};
use super::work::{Card, Work};
use super::{Timeline, header, host};
use crate::profile::files::calls::Call;
use crate::profile::files::device::microseconds;
use crate::profile::files::host::Name;
use crate::profile::files::pieces::{self, Action, Pieces};
use crate::profile::names::{self, CallName};
use crate::profile::trace::Event;

/// What a call's own event says.
pub struct Described {
    pub is_on_host: bool,
    pid: String,
    kind: Option<String>,
    group: Option<String>,
    payload_bytes: Option<i64>,
}

impl Described {
    pub fn of(event: &Event) -> Self {
        let text = |key| event.arg(key).text().map(String::from);
        let (count, element) = match text("Input Dims") {
            Some(dims) => (names::elements(&host::shapes(&dims)), text("Input type").map(|types| host::types(&types))),
            None => (
                ["count", "In msg nelems", "Out msg nelems"]
                    .map(|key| event.arg(key).integer())
                    .into_iter()
                    .flatten()
                    .max(),
                text("data_type").or_else(|| text("dtype")),
            ),
        };
        let bits = element.and_then(|element| ascq_base::names::element_bits(element.split(';').next()?));
        Described {
            is_on_host: event.name.bare().starts_with(b"gloo:"),
            pid: event.pid.text().unwrap_or_default().into(),
            kind: text("Collective name"),
            group: text("Process Group Name"),
            payload_bytes: count
                .zip(bits)
                .and_then(|(count, bits)| Some(count.checked_mul(bits)? / 8))
                .filter(|&bytes| bytes > 0),
        }
    }
}

/// One task of an Ascend call.
pub struct Piece {
    pid: Name,
    piece: pieces::Piece,
    link: Option<Name>,
}

impl Piece {
    pub fn of(event: &Event, texts: &mut Texts) -> Result<Self> {
        // A notification is an RDMA packet too.
        const NOTIFICATION_BYTES: i64 = 4;
        let ((start_ns, end_ns), bytes) = (event.span()?, event.arg("size(Byte)").integer().unwrap_or(0).max(0));
        let source = event.arg("src rank").integer().and_then(names::valid_id);
        let peer = event.arg("dst rank").integer().and_then(names::valid_id).filter(|&peer| Some(peer) != source);
        let (action, link) = match (event.arg("task type").bare(), event.arg("link type")) {
            (b"Notify_Wait", _) => (Action::Wait, None),
            (b"RDMASend", _) if bytes > NOTIFICATION_BYTES => (Action::SendPayload, None),
            (b"Memcpy" | b"Reduce_Inline", link) if link.bare() != b"ON_CHIP" => (Action::Other, texts.get(link)),
            _ => (Action::Other, None),
        };
        let piece = pieces::Piece { action, plane: Some(event.thread()), source, peer, bytes, start_ns, end_ns };
        Ok(Piece { pid: texts.get(event.pid).unwrap_or_default(), piece, link })
    }
}

/// The calls in order of start, with their pieces. `known` are the ids of the rank's groups.
pub fn read(timeline: &Timeline, known: &[&str]) -> Result<(Vec<Call>, Pieces)> {
    let card = &Card::read(timeline, true)?;
    let all: Vec<_> = card.work.iter().filter_map(|work| Some((work, work.call.as_deref()?))).collect();
    let of_thread = groups_of_threads(timeline, &all)?;
    let mut counts: HashMap<_, i64> = HashMap::default();
    let mut call = |&(work, described): &(&Work, &Described)| {
        let (name, group) = if card.passed.is_kineto {
            let named = described.group.as_ref().or(of_thread.get(&work.stream));
            let count = counts.entry((work.run.step, named.cloned())).and_modify(|count| *count += 1).or_default();
            let kind = kineto_kind(described.kind.as_ref().unwrap_or(&work.name));
            let group = named.map(|name| names::group_id(name));
            (format!("{kind}__{}_{count}", group.as_deref().unwrap_or("0")), group)
        } else {
            (work.name.to_string(), ascend_group(card, work, &described.pid, known))
        };
        Call {
            step: work.run.step,
            name,
            group,
            start_ns: Some(work.run.start_ns),
            end_ns: Some(work.run.end_ns),
            duration_us: Some(microseconds(work.run.start_ns, work.run.end_ns)),
            payload_bytes: described.payload_bytes,
            ..Call::default()
        }
    };
    let mut calls: Vec<_> = all.iter().map(&mut call).collect();
    let pieces = pieces_by_call(card, &all);
    pieces.add_traffic(&mut calls);
    Ok((calls, pieces))
}

/// The thread may be labelled `Group NAME Communication`. The call's name has three digits of that name's hash.
fn ascend_group(card: &Card, work: &Work, pid: &str, known: &[&str]) -> Option<String> {
    let digits = CallName::parse(&work.name).group_digits?;
    let label = card.outline.label(pid, Some(&work.stream.to_string()));
    let labelled =
        label.and_then(|label| label.split(' ').nth(1)).map(names::group_id).filter(|id| id.ends_with(digits));
    labelled.or_else(|| Some(names::complete(digits, known.iter().copied()).unwrap_or(digits).to_owned()))
}

/// From `ncclDevKernel_AllReduce_Sum_f32_RING_LL(...)`, `gloo:all_reduce` or `_allgather_base`, in Ascend's words.
fn kineto_kind(name: &str) -> &'static str {
    const KINDS: [(&str, &str); 11] = [
        ("reducescatter", "reducescatter"),
        ("allreduce", "allreduce"),
        ("allgather", "allgather"),
        ("alltoall", "alltoall"),
        ("broadcast", "broadcast"),
        ("barrier", "barrier"),
        ("sendrecv", "batchsendrecv"),
        ("coalesced", "batchsendrecv"),
        ("send", "send"),
        ("recv", "receive"),
        ("reduce", "reduce"),
    ];
    let name = name.split('(').next().unwrap_or(name).replace('_', "").to_ascii_lowercase();
    KINDS.into_iter().find(|(word, _)| name.contains(word)).map_or("collective", |(_, kind)| kind)
}

/// Gloo names no group. It starts two threads for each, in the order of the rank's groups, of which the first may go unused.
fn groups_of_threads(timeline: &Timeline, calls: &[(&Work, &Described)]) -> Result<HashMap<i64, String>> {
    let threads: BTreeSet<_> = calls.iter().filter(|(_, call)| call.is_on_host).map(|(work, _)| work.stream).collect();
    let Some(file) = timeline.files.first().filter(|_| !threads.is_empty()) else { return Ok(HashMap::default()) };
    let groups = header::metadata(timeline.input, file)?.groups;
    let unused = groups.len().checked_sub(threads.len().div_ceil(2)).filter(|&unused| unused <= 1);
    let group = |index: usize| if groups.len() == 1 { groups.first() } else { groups.get(unused? + index / 2) };
    Ok(threads
        .into_iter()
        .enumerate()
        .filter_map(|(index, thread)| Some((thread, group(index)?.name.clone())))
        .collect())
}

/// A group's calls are on one thread, and their pieces on the threads that follow it.
fn pieces_by_call(card: &Card, calls: &[(&Work, &Described)]) -> Pieces {
    let mut order: Vec<_> = calls
        .iter()
        .zip(0..)
        .map(|((work, call), index)| (call.pid.as_str(), work.stream, work.run.start_ns, index))
        .collect();
    order.sort_unstable();
    let mut pieces = Pieces::new(card.of(What::Call).count());
    for Piece { pid, piece, link } in &card.pieces {
        let before = &order[..order.partition_point(|call| (call.0, Some(call.1)) <= (pid, piece.plane))];
        let Some(&(_, thread, ..)) = before.last().filter(|call| call.0 == **pid) else { continue };
        let begun = before.partition_point(|call| (call.0, call.1, call.2) <= (pid, thread, piece.start_ns));
        if let Some(&(.., index)) = before[..begun].last().filter(|call| (call.0, call.1) == (pid, thread)) {
            pieces.add(index, *piece, link.as_ref().map(|link| link.trim_end_matches("_SW")));
        }
    }
    pieces.sort();
    pieces
}
