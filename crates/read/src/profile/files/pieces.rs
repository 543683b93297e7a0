//! The tasks that make up each communication call. Only a database or a timeline of Level1 or above has them.

use anyhow::Result;
use foldhash::HashMap;

use super::calls::Call;
use super::device::microseconds;
use super::traffic::{self, Flow, Transport};
use crate::format::sqlite::{Database, Names};
use crate::profile::names::{CallName, valid_id};

const TABLE: &str = "COMMUNICATION_TASK_INFO";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    Wait,
    /// Over the link with this index among the transports.
    Copy(usize),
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

/// The pieces of all calls.
#[derive(Default)]
pub struct Pieces {
    /// By the call's index, in order of plane and start.
    of_call: Vec<Vec<Piece>>,
    transports: Vec<Transport>,
}

impl Pieces {
    pub fn new(calls: usize) -> Self {
        Pieces { of_call: vec![Vec::new(); calls], transports: Vec::new() }
    }

    /// With a `link`, it is a copy over that.
    pub fn add(&mut self, call: usize, mut piece: Piece, link: Option<&str>) {
        if let Some(link) = link {
            let index = self.transports.iter().position(|known| known == link).unwrap_or(self.transports.len());
            self.transports.extend((index == self.transports.len()).then(|| traffic::transport(link)));
            piece.action = Action::Copy(index);
        }
        self.of_call[call].push(piece);
    }

    pub fn sort(&mut self) {
        self.of_call.iter_mut().for_each(|pieces| pieces.sort_by_key(|piece| (piece.plane, piece.start_ns)));
    }

    pub fn add_traffic(&self, calls: &mut [Call]) {
        for (index, call) in calls.iter_mut().enumerate() {
            let transfers = self.transfers(index, CallName::parse(&call.name).is_send_or_receive());
            transfers.into_iter().for_each(|(_, flow)| call.traffic.add_transfer(flow));
        }
    }

    pub fn read(database: &Database, strings: &Names, calls: &[Call]) -> Result<Pieces> {
        let mut pieces = Pieces::new(calls.len());
        let mut described = pieces.described(database, strings)?;
        described.sort_by_key(|&(task, call, _)| (task, call));
        described.dedup_by_key(|&mut (task, call, _)| (task, call));
        if described.is_empty() {
            return Ok(pieces);
        }
        let mut runs_of: HashMap<i64, Vec<usize>> = HashMap::default();
        calls
            .iter()
            .enumerate()
            .for_each(|(index, call)| runs_of.entry(call.id.unwrap_or(-1)).or_default().push(index));
        // A replayed graph reuses its tasks' ids, so each run of a task belongs to the call that had last begun.
        let mut of_task: HashMap<i64, Vec<(Option<i64>, usize, Piece)>> = HashMap::default();
        for (task, call, piece) in described {
            let runs = runs_of.get(&call).into_iter().flatten();
            of_task.entry(task).or_default().extend(runs.map(|&index| (calls[index].start_ns, index, piece)));
        }
        of_task.values_mut().for_each(|owners| owners.sort_by_key(|(start_ns, ..)| *start_ns));
        database.scan("TASK", &["globalTaskId", "startNs", "endNs"], "", |row| {
            if let Some(owners) = row.integer(0)?.and_then(|task| of_task.get(&task))
                && let Some((start_ns, end_ns)) = row.integer(1)?.zip(row.integer(2)?)
                && let begun = owners.partition_point(|(begun_ns, ..)| *begun_ns <= Some(start_ns))
                && let Some(&(_, index, piece)) = owners.get(begun.saturating_sub(1))
            {
                pieces.of_call[index].push(Piece { start_ns, end_ns, ..piece });
            }
            Ok(())
        })?;
        pieces.sort();
        Ok(pieces)
    }

    /// Each piece without its times, after the ids of its task and its call.
    fn described(&mut self, database: &Database, strings: &Names) -> Result<Vec<(i64, i64, Piece)>> {
        const SEND_PAYLOAD: i64 = 1;
        let (enums, mut known, mut described) = (Enums::read(database)?, HashMap::default(), Vec::new());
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
            let way @ (transport, link) = (row.integer(6)?, row.integer(7)?);
            let action = match kind {
                "Notify_Wait" => Action::Wait,
                _ if row.integer(8)? == Some(SEND_PAYLOAD) => Action::SendPayload,
                _ if kind.starts_with("Notify")
                    || transport == Some(SDMA) && !matches!(kind, "Memcpy" | "Reduce_Inline") =>
                {
                    Action::Other
                }
                _ => *known.entry(way).or_insert_with(|| {
                    let Some(name) = enums.copy_over(transport, link) else { return Action::Other };
                    self.transports.push(name);
                    Action::Copy(self.transports.len() - 1)
                }),
            };
            let source = row.integer(4)?.and_then(valid_id);
            let peer = row.integer(5)?.and_then(valid_id).filter(|&peer| Some(peer) != source);
            let (plane, bytes) = (row.integer(3)?, row.integer(9)?.unwrap_or(0).max(0));
            described.push((task, call, Piece { action, plane, source, peer, bytes, start_ns: 0, end_ns: 0 }));
            Ok(())
        })?;
        Ok(described)
    }

    pub fn of(&self, call: usize) -> &[Piece] {
        &self.of_call[call]
    }

    /// Each packet that one call moved off the card, beside its first piece.
    pub fn transfers(&self, call: usize, is_point_to_point: bool) -> Vec<(Piece, Flow)> {
        // An RDMA packet has arrived when the notifications that follow it have been answered.
        let handshake = if is_point_to_point { 2 } else { 4 };
        let mut transfers = Vec::new();
        for plane in self.of(call).chunk_by(|a, b| a.plane == b.plane) {
            let mut done = 0;
            for run in
                plane.chunk_by(|a, b| a.action == Action::SendPayload && b.action == a.action && a.peer == b.peer)
            {
                done += run.len();
                let (transport, last) = match run[0].action {
                    Action::Copy(link) => (self.transports[link].clone(), done - 1),
                    Action::SendPayload => (traffic::RDMA.into(), (done - 1 + handshake).min(plane.len() - 1)),
                    _ => continue,
                };
                let bytes = run.iter().map(|piece| piece.bytes).fold(0, i64::saturating_add);
                if run[0].peer.is_some() && bytes > 0 {
                    transfers.push((
                        run[0],
                        Flow { transport, bytes, us: microseconds(run[0].start_ns, plane[last].end_ns) },
                    ));
                }
            }
        }
        transfers
    }
}

const SDMA: i64 = 0;

/// The file's own names of transports and links, for those that are not known here.
struct Enums {
    transports: Names,
    links: Names,
}

impl Enums {
    fn read(database: &Database) -> Result<Self> {
        let names = |table| database.names(table, "name");
        Ok(Enums { transports: names("ENUM_HCCL_TRANSPORT_TYPE")?, links: names("ENUM_HCCL_LINK_TYPE")? })
    }

    /// What a copy went over; `None` on the chip, and for RDMA, whose packets are told otherwise.
    fn copy_over(&self, transport: Option<i64>, link: Option<i64>) -> Option<Transport> {
        // From 255 on, the values stand for none.
        let [transport, link] = [transport, link].map(|id| id.filter(|id| (0..255).contains(id)));
        let shown =
            |names: &Names, what: &str, id| names.get(Some(id)).map_or_else(|| format!("{what}_{id}"), str::to_owned);
        Some(match (transport?, link) {
            (SDMA, Some(0)) | (1 | 2, _) => return None,
            (SDMA, Some(1 | 5)) => "HCCS".into(),
            (SDMA, Some(2)) => "PCIE".into(),
            (SDMA, Some(4)) => "SIO".into(),
            (SDMA, Some(3 | 6)) | (4, _) => "ROCE".into(),
            (SDMA, Some(7 | 8)) | (3, _) => "UB".into(),
            (SDMA, None) => "SDMA".into(),
            (SDMA, Some(id)) => shown(&self.links, "LINK", id).into(),
            (id, _) => shown(&self.transports, "TRANSPORT", id).into(),
        })
    }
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
        let pieces = Pieces { of_call: vec![pieces.to_vec()], ..Pieces::default() };
        let [(_, flow)] = &pieces.transfers(0, true)[..] else { panic!("not one packet") };
        assert_eq!((&*flow.transport, flow.bytes, flow.us), ("RDMA", 200, 4.0));
    }
}
