//! The device tasks into which a communication call breaks down, as `COMMUNICATION_TASK_INFO` lists them.

use super::communication::CallSummary;
use crate::cluster::Transport;
use crate::effects::Transfer;
use crate::timeline::HANDSHAKE_NS;
use crate::trace::Span;

/// In the HCCL enums.
pub const INVALID: i64 = 65535;
/// How long it takes to post a signal, or to hand data to the network card.
const POST_NS: i64 = 300;

#[derive(Clone, Copy)]
pub enum PieceKind {
    LocalCopy,
    HccsCopy,
    RdmaPayload,
    RdmaNotify,
    NotifyWait,
}

/// How the database describes a kind of piece. The numbers are ids in its `ENUM_HCCL_*` tables.
pub struct PieceLabels {
    pub task_type: &'static str,
    pub piece_type: &'static str,
    pub rdma_type: i64,
    pub transport_type: i64,
    pub link_type: i64,
}

impl PieceKind {
    pub const ALL: [Self; 5] = [Self::LocalCopy, Self::HccsCopy, Self::RdmaPayload, Self::RdmaNotify, Self::NotifyWait];

    pub fn labels(self) -> PieceLabels {
        let (task_type, piece_type, rdma_type, transport_type, link_type) = match self {
            Self::LocalCopy => ("SDMA", "Memcpy", INVALID, 0, 0),
            Self::HccsCopy => ("SDMA", "Memcpy", INVALID, 0, 1),
            Self::RdmaPayload => ("Write Value", "RDMASend", 1, 1, 3),
            Self::RdmaNotify => ("Write Value", "RDMASend", 0, 1, 3),
            Self::NotifyWait => ("Notify Wait", "Notify_Wait", INVALID, 2, INVALID),
        };
        PieceLabels { task_type, piece_type, rdma_type, transport_type, link_type }
    }
}

pub struct Piece {
    pub kind: PieceKind,
    pub plane: usize,
    pub peer: usize,
    pub bytes: u64,
    pub span: Span,
}

/// Each neighbour has a plane, on which the rank waits for it and then moves the data.
pub fn pieces(rank: usize, call: &CallSummary) -> Vec<Piece> {
    let (bytes, ns) = call.local_copy();
    let span = Span { start: call.span.start, end: call.span.start + ns };
    let mut pieces = vec![Piece { kind: PieceKind::LocalCopy, plane: 0, peer: rank, bytes, span }];
    for (index, &(peer, ready)) in call.record.neighbours.iter().enumerate() {
        let mut plane = Plane { pieces: &mut pieces, number: index + 1, peer, now: call.span.start + POST_NS };
        plane.add(PieceKind::NotifyWait, 0, (ready + POST_NS - plane.now).max(20));
        if let Some(transfer) = call.record.transfers.iter().find(|transfer| transfer.peer == peer) {
            plane.transfer(call, transfer);
        }
    }
    pieces
}

struct Plane<'a> {
    pieces: &'a mut Vec<Piece>,
    number: usize,
    peer: usize,
    now: i64,
}

impl Plane<'_> {
    fn add(&mut self, kind: PieceKind, bytes: u64, ns: i64) {
        let span = Span { start: self.now, end: self.now + ns };
        self.pieces.push(Piece { kind, plane: self.number, peer: self.peer, bytes, span });
        self.now = span.end;
    }

    fn transfer(&mut self, call: &CallSummary, transfer: &Transfer) {
        self.now = match transfer.transport {
            Transport::Hccs => call.record.last_arrival + HANDSHAKE_NS,
            Transport::Rdma => call.record.mesh_end,
        };
        // Thousands of small packets would swamp the file, so they share one piece. `analysis.db` has their true sizes.
        let count = if transfer.packets > 2 { 1 } else { transfer.packets };
        let (bytes, ns) = (transfer.bytes() / count, transfer.ns / count as i64);
        for _ in 0..count {
            if transfer.transport == Transport::Hccs {
                self.add(PieceKind::HccsCopy, bytes, ns);
                continue;
            }
            // An RDMA payload is only posted. Its time passes in the wait for the acknowledgement.
            let end = self.now + ns;
            self.add(PieceKind::RdmaPayload, bytes, POST_NS);
            if !call.record.call.kind.is_p2p() {
                self.add(PieceKind::RdmaNotify, 4, POST_NS);
                self.add(PieceKind::NotifyWait, 0, POST_NS);
            }
            self.add(PieceKind::RdmaNotify, 4, POST_NS);
            self.add(PieceKind::NotifyWait, 0, end - self.now);
        }
    }
}
