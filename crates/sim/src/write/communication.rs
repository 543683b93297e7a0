//! The profiler's analysis of communication calls, which the JSON files and `analysis.db` both hold.

use std::collections::BTreeMap;

use super::ratio;
use crate::cluster::{Cluster, Group, Transport};
use crate::effects::Transfer;
use crate::noise::Topic;
use crate::scenario::Capture;
use crate::trace::{CallRecord, Span, Trace, Work};

/// The rate of a copy within a card.
const LOCAL_BYTES_PER_NS: u64 = 340;

pub struct CallSummary<'a> {
    pub name: String,
    pub step: usize,
    pub group: &'a Group,
    pub span: Span,
    pub record: &'a CallRecord,
    pub times: Times,
}

/// The profiler's split of a call's time, in nanoseconds.
#[derive(Clone, Copy, Default)]
pub struct Times {
    pub elapse: i64,
    pub transit: i64,
    pub wait: i64,
}

impl Times {
    pub fn idle(self) -> i64 {
        self.elapse - self.transit - self.wait
    }
}

pub fn summarise<'a>(capture: &Capture, cluster: &'a Cluster, rank: usize, trace: &'a Trace) -> Vec<CallSummary<'a>> {
    let mut next_sequence: BTreeMap<usize, usize> = BTreeMap::new();
    let mut calls = Vec::new();
    for task in &trace.tasks {
        let Work::Call(record) = &task.work else { continue };
        let sequence = next_sequence.entry(record.group).or_insert_with(|| {
            let noise = cluster.noise.on(Topic::Sequence).of(record.group);
            noise.below(7) + if capture.sequence_drift { noise.of(rank).below(5) } else { 0 }
        });
        let group = &cluster.groups[record.group];
        let name = format!("{}_{:03}_{sequence}_1", record.call.kind.names().op_type, group.hash % 1000);
        *sequence += 1;

        // The profiler looks at one plane of a call only, so it often books the wait, or everything, as idle.
        let waited = record.last_arrival - task.device.start;
        let transit = record.transfers.iter().map(|transfer| transfer.ns).max().unwrap_or(0);
        let (transit, wait) = match cluster.noise.on(Topic::Report).of(rank).of(calls.len()).below(3) {
            0 => (0, 0),
            1 => (transit, waited.min(60)),
            _ => (transit, waited),
        };
        let times = Times { elapse: task.device.ns(), transit, wait };
        calls.push(CallSummary { name, step: task.step, group, span: task.device, record, times });
    }
    calls
}

impl CallSummary<'_> {
    pub fn section(&self) -> &'static str {
        if self.record.call.kind.is_p2p() { "p2p" } else { "collective" }
    }

    /// The copy into the card's own buffer with which a call begins: its bytes and nanoseconds.
    pub fn local_copy(&self) -> (u64, i64) {
        let bytes = self.record.transfers.first().map_or(self.record.call.bytes, |transfer| transfer.packet_bytes);
        let ns = 600 + (bytes / LOCAL_BYTES_PER_NS) as i64;
        (bytes, ns.min(self.span.ns()))
    }
}

/// Traffic on one transport: for each packet size, the count and the nanoseconds.
pub struct Traffic {
    transport: Transport,
    pub packets: BTreeMap<u64, (u64, i64)>,
}

impl Traffic {
    pub fn of(calls: &[&CallSummary], transport: Transport) -> Self {
        let mut packets: BTreeMap<u64, (u64, i64)> = BTreeMap::new();
        let transfers = calls.iter().flat_map(|call| &call.record.transfers);
        for transfer in transfers.filter(|transfer| transfer.transport == transport) {
            let (count, ns) = packets.entry(transfer.packet_bytes).or_default();
            *count += transfer.packets;
            *ns += transfer.ns;
        }
        Self { transport, packets }
    }

    pub fn bytes(&self) -> u64 {
        self.packets.iter().map(|(size, (count, _))| size * count).sum()
    }

    pub fn ns(&self) -> i64 {
        self.packets.values().map(|(_, ns)| ns).sum()
    }

    pub fn bandwidth(&self) -> f64 {
        ratio(self.bytes() as f64, self.ns() as f64)
    }

    pub fn large_packet_ratio(&self) -> f64 {
        let large = if self.transport == Transport::Rdma { 500_000 } else { 32_000_000 };
        let count_from = |least: u64| self.packets.range(least..).map(|(_, (count, _))| count).sum::<u64>() as f64;
        ratio(count_from(large + 1), count_from(0))
    }
}

/// One link of one entry of the matrix. Its source is always the rank itself.
#[derive(Clone, Copy)]
pub struct MatrixLink<'a> {
    pub peer: usize,
    pub transport: &'static str,
    pub bytes: u64,
    pub ns: i64,
    /// The call that was picked; none for a total.
    pub op_name: Option<&'a str>,
}

impl MatrixLink<'_> {
    pub fn bandwidth(&self) -> f64 {
        ratio(self.bytes as f64, self.ns as f64)
    }
}

pub struct MatrixEntry<'a> {
    /// Such as `allreduce-top1`.
    pub name: String,
    pub group: &'a Group,
    pub links: Vec<MatrixLink<'a>>,
}

/// For each family of call and each group: the total on each link, and the calls picked by their bandwidth on it.
pub fn matrix<'a>(rank: usize, calls: &[&'a CallSummary]) -> Vec<MatrixEntry<'a>> {
    let mut families: BTreeMap<_, (&Group, BTreeMap<usize, Vec<MatrixLink>>)> = BTreeMap::new();
    for call in calls {
        let key = (call.record.group, call.record.call.kind);
        let (_, by_peer) = families.entry(key).or_insert((call.group, BTreeMap::new()));
        let op_name = Some(call.name.as_str());
        let (bytes, ns) = call.local_copy();
        let local = MatrixLink { peer: rank, transport: "LOCAL", bytes, ns, op_name };
        let remote = |transfer: &Transfer| MatrixLink {
            peer: transfer.peer,
            transport: transfer.transport.name(),
            bytes: transfer.bytes(),
            ns: transfer.ns,
            op_name,
        };
        for link in call.record.transfers.iter().map(remote).chain([local]) {
            by_peer.entry(link.peer).or_default().push(link);
        }
    }
    let mut entries = Vec::new();
    for ((_, kind), (group, mut by_peer)) in families {
        by_peer.values_mut().for_each(|links| links.sort_by(|a, b| b.bandwidth().total_cmp(&a.bandwidth())));
        for statistic in ["top1", "middle", "bottom1", "total", "bottom2", "bottom3"] {
            let links: Vec<_> = by_peer.values().filter_map(|links| pick(statistic, links)).collect();
            if !links.is_empty() {
                entries.push(MatrixEntry { name: format!("{}-{statistic}", kind.names().matrix_family), group, links });
            }
        }
    }
    entries
}

fn pick<'a>(statistic: &str, fastest_first: &[MatrixLink<'a>]) -> Option<MatrixLink<'a>> {
    let count = fastest_first.len();
    let position = match statistic {
        "top1" => 0,
        "middle" => count / 2,
        "bottom1" => count - 1,
        "bottom2" => count.checked_sub(2)?,
        "bottom3" => count.checked_sub(3)?,
        _ => {
            let bytes = fastest_first.iter().map(|link| link.bytes).sum();
            let ns = fastest_first.iter().map(|link| link.ns).sum();
            return Some(MatrixLink { bytes, ns, op_name: None, ..fastest_first[0] });
        }
    };
    Some(fastest_first[position])
}

/// The calls of one step and section.
pub fn section<'a, 'b>(calls: &'a [CallSummary<'b>], step: usize, section: &str) -> Vec<&'a CallSummary<'b>> {
    let from = calls.partition_point(|call| call.step < step);
    calls[from..].iter().take_while(|call| call.step == step).filter(|call| call.section() == section).collect()
}

pub const SECTIONS: [&str; 2] = ["p2p", "collective"];
