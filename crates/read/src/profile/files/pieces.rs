//! The tasks that make up each communication call. Only a database of Level1 or above has them.

use anyhow::Result;
use foldhash::HashMap;

use super::device::microseconds;
use super::traffic::{self, Flow};
use crate::format::sqlite::{Database, Names};
use crate::profile::names::valid_id;

const TABLE: &str = "COMMUNICATION_TASK_INFO";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Wait,
    /// Over the named link inside the host.
    Copy(&'static str),
    SendPayload,
    Other,
}

#[derive(Debug, Clone, Copy)]
pub struct Piece {
    pub action: Action,
    pub plane: Option<i64>,
    /// Numbers in the group.
    pub source: Option<i64>,
    /// `None` for the card itself.
    pub peer: Option<i64>,
    pub bytes: i64,
    pub start_ns: i64,
    pub end_ns: i64,
}

/// Each call's pieces by its `opId`, in order of plane and start.
pub fn read(database: &Database, strings: &Names) -> Result<HashMap<i64, Vec<Piece>>> {
    const SDMA_TRANSPORT: i64 = 0;
    const SEND_PAYLOAD: i64 = 1;
    let mut of_task = HashMap::default();
    let columns = [
        "globalTaskId",
        "opId",
        "taskType",
        "?planeId",
        "?srcRank",
        "?dstRank",
        "?transportType",
        "?linkType",
        "?rdmaType",
        "?size",
    ];
    database.scan(TABLE, &columns, "", |row| {
        // At Level0 every piece is a placeholder with no type.
        let (Some(task), Some(call), Some(kind)) = (row.integer(0)?, row.integer(1)?, strings.of(row, 2)?) else {
            return Ok(());
        };
        let action = match kind {
            "Notify_Wait" => Action::Wait,
            _ if row.integer(8)? == Some(SEND_PAYLOAD) => Action::SendPayload,
            "Memcpy" | "Reduce_Inline" if row.integer(6)? == Some(SDMA_TRANSPORT) => {
                link(row.integer(7)?).map_or(Action::Other, Action::Copy)
            }
            _ => Action::Other,
        };
        let source = row.integer(4)?.and_then(valid_id);
        let peer = row.integer(5)?.and_then(valid_id).filter(|&peer| Some(peer) != source);
        let bytes = row.integer(9)?.unwrap_or(0).max(0);
        of_task.insert(
            task,
            (call, Piece { action, plane: row.integer(3)?, source, peer, bytes, start_ns: 0, end_ns: 0 }),
        );
        Ok(())
    })?;
    let mut of_call: HashMap<i64, Vec<Piece>> = HashMap::default();
    if of_task.is_empty() {
        return Ok(of_call);
    }
    database.scan("TASK", &["globalTaskId", "startNs", "endNs"], "", |row| {
        if let Some(&(call, piece)) = row.integer(0)?.and_then(|task| of_task.get(&task))
            && let Some((start_ns, end_ns)) = row.integer(1)?.zip(row.integer(2)?)
        {
            of_call.entry(call).or_default().push(Piece { start_ns, end_ns, ..piece });
        }
        Ok(())
    })?;
    of_call.values_mut().for_each(|pieces| pieces.sort_by_key(|piece| (piece.plane, piece.start_ns)));
    Ok(of_call)
}

/// The transport of an `ENUM_HCCL_LINK_TYPE`; `None` on the chip.
fn link(link_type: Option<i64>) -> Option<&'static str> {
    match link_type {
        Some(0) => None,
        Some(1 | 5) => Some("HCCS"),
        Some(2) => Some("PCIE"),
        Some(4) => Some("SIO"),
        _ => Some("SDMA"),
    }
}

/// Each packet that one call moved off the card, beside its first piece.
pub fn transfers(pieces: &[Piece], is_point_to_point: bool) -> Vec<(Piece, Flow)> {
    // An RDMA packet has arrived when the notifications that follow it have been answered.
    let handshake = if is_point_to_point { 2 } else { 4 };
    let mut transfers = Vec::new();
    for plane in pieces.chunk_by(|a, b| a.plane == b.plane) {
        let mut done = 0;
        for run in plane.chunk_by(|a, b| a.action == Action::SendPayload && b.action == a.action && a.peer == b.peer) {
            done += run.len();
            let (transport, last) = match run[0].action {
                Action::Copy(link) => (link, done - 1),
                Action::SendPayload => (traffic::RDMA, (done - 1 + handshake).min(plane.len() - 1)),
                _ => continue,
            };
            let bytes = run.iter().map(|piece| piece.bytes).fold(0, i64::saturating_add);
            if run[0].peer.is_some() && bytes > 0 {
                transfers.push((
                    run[0],
                    Flow { transport: transport.into(), bytes, us: microseconds(run[0].start_ns, plane[last].end_ns) },
                ));
            }
        }
    }
    transfers
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_run_of_payloads_is_one_packet_that_ends_with_its_handshake() {
        let actions =
            [Action::Wait, Action::SendPayload, Action::SendPayload, Action::Other, Action::Wait, Action::Other];
        let piece = |(index, action): (i64, Action)| Piece {
            action,
            plane: Some(0),
            source: Some(0),
            peer: Some(1),
            bytes: 100,
            start_ns: index * 1000,
            end_ns: index * 1000 + 1000,
        };
        let pieces: Vec<_> = (0..).zip(actions).map(piece).collect();
        let [(_, flow)] = &transfers(&pieces, true)[..] else { panic!("not one packet") };
        assert_eq!((&*flow.transport, flow.bytes, flow.us), ("RDMA", 200, 4.0));
    }
}
