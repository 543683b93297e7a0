//! What a set of faults does to each card and each transfer.

use super::cluster::{ALIGNMENT, Cluster, Transport};
use super::fault::{Fault, Fill, Kind, Target};
use super::job::host_of;
use super::noise::Topic;
use super::program::{Call, CallKind};

/// The fixed time of a control message, and of a packet of data.
const CONTROL_NS: f64 = 2_000.0;
const PACKET_NS: f64 = 15_000.0;
/// Three 16-bit elements more than a multiple of the alignment.
const MISALIGNMENT: u64 = 6;
/// No router is perfectly even.
const ROUTING_SPREAD: f64 = 0.06;
/// Every Python process collects garbage briefly now and then.
const ORDINARY_GC_NS: i64 = 120_000;

/// One card in one step.
pub struct Condition {
    /// The same work takes this many times as long.
    pub slowdown: f64,
    /// Tokens, as a multiple of the usual number; and the square of that, which attention follows.
    pub stretch: f64,
    pub stretch_squared: f64,
    /// Further runs of each kernel, on average.
    pub repeats: f64,
    /// The size of the vocabulary head, in layers.
    pub head_layers: f64,
    /// How many tokens it generates in a rollout.
    pub tokens: usize,
    pub launch_delay_ns: f64,
    /// Further syncs for each launch, on average.
    pub syncs: f64,
    /// The next one is last.
    pub stalls: Vec<Stall>,
}

#[derive(Clone, Copy)]
pub struct Stall {
    /// How many launches of the step come before it.
    pub after: usize,
    pub ns: i64,
    pub fill: Fill,
}

/// The packets that one rank's profile records on one link, in one call.
#[derive(Clone)]
pub struct Transfer {
    pub peer: usize,
    pub transport: Transport,
    pub packet_bytes: u64,
    pub packets: u64,
    pub ns: i64,
    pub retried: bool,
}

impl Transfer {
    pub fn bytes(&self) -> u64 {
        self.packet_bytes * self.packets
    }
}

/// A cluster with some of its faults in force and the others fixed.
pub struct Effects<'a> {
    pub cluster: &'a Cluster,
    faults: Vec<(&'a Fault, bool)>,
}

impl<'a> Effects<'a> {
    /// `in_force` is asked about each fault's position.
    pub fn new(cluster: &'a Cluster, faults: &'a [Fault], in_force: impl Fn(usize) -> bool) -> Self {
        Self { cluster, faults: faults.iter().enumerate().map(|(index, fault)| (fault, in_force(index))).collect() }
    }

    /// The faults of a step, each with its size and whether it is in force.
    fn during(&self, step: usize) -> impl Iterator<Item = (&Fault, f64, bool)> {
        let number = self.cluster.job.first_step + step;
        self.faults.iter().filter_map(move |&(fault, in_force)| {
            fault.step.is_none_or(|only| only == number).then_some((fault, fault.size?, in_force))
        })
    }

    /// One of `count` places, each visited once before any is visited again.
    fn visited(&self, fault: &Fault, step: usize, count: usize) -> usize {
        let noise = self.cluster.noise.on(Topic::Placement).of(fault.kind as usize).of(count);
        let shares_factor = |stride: usize| (2..=stride).any(|d| stride.is_multiple_of(d) && count.is_multiple_of(d));
        let stride = (1 + noise.of(0).below(count.min(16))..).find(|&stride| !shares_factor(stride)).unwrap_or(1);
        (noise.below(count) + step * stride) % count
    }

    fn hits(&self, fault: &Fault, rank: usize, step: usize) -> bool {
        match &fault.target {
            Target::Ranks(ranks) => ranks.contains(&rank),
            Target::Host(host) => host_of(rank) == *host,
            Target::Moving => rank == self.visited(fault, step, self.cluster.job.ranks()),
            Target::Stage(stage) => self.cluster.job.stage_of(rank) == *stage,
            Target::Unspecified | Target::Link(..) => false,
        }
    }

    pub fn condition(&self, rank: usize, step: usize) -> Condition {
        let job = &self.cluster.job;
        let launches = self.cluster.program(rank).launches;
        let noise = self.cluster.noise.on(Topic::Stall).of(rank).of(step);
        let mut now = Condition {
            slowdown: 1.0,
            stretch: 1.0,
            stretch_squared: 1.0,
            repeats: 0.0,
            head_layers: 0.0,
            tokens: job.tokens(),
            launch_delay_ns: 0.0,
            syncs: 0.0,
            stalls: Vec::new(),
        };
        if noise.unit() < 0.3 {
            now.stalls.push(Stall { after: noise.below(launches), ns: ORDINARY_GC_NS, fill: Fill::Gc });
        }
        if job.length_spread > 0 {
            let batch = self.cluster.noise.on(Topic::Batch).of(job.replica_of(rank)).of(step);
            now.lengthen(1.0 + f64::from(job.length_spread) / 100.0 * (2.0 * batch.unit() - 1.0), 1.0);
        }
        for (fault, size, in_force) in self.during(step) {
            let hit = in_force && self.hits(fault, rank, step);
            // The work behind the first two cannot be removed: fixing them spreads it evenly.
            let portion = |here: bool, places: usize| if in_force { f64::from(here) } else { 1.0 / places as f64 };
            match fault.kind {
                Kind::StageImbalance => now.head_layers += (size - 1.0) * job.layers as f64 * portion(hit, job.pp),
                Kind::LongSequences => {
                    now.lengthen(size, portion(job.replica_of(rank) == self.visited(fault, step, job.dp), job.dp));
                }
                Kind::LongRollout if hit => now.tokens = (now.tokens as f64 * size) as usize,
                Kind::DynamicShape if hit => now.lengthen(size, 1.0),
                Kind::DegradedHardware if hit => now.slowdown *= size,
                Kind::UnevenLoad if hit => now.repeats += size - 1.0,
                Kind::SlowLaunch if hit => now.launch_delay_ns += size * 1e6 / launches as f64,
                Kind::ExtraSync if hit => now.syncs += size / launches as f64,
                Kind::HostGaps if hit => {
                    let count = if matches!(fault.fill, Fill::Gc | Fill::Data) { 1 } else { 3 };
                    now.stalls.extend((0..count).map(|index| Stall {
                        after: if fault.fill == Fill::Data { 0 } else { 1 + noise.of(index).below(launches / 2) },
                        ns: (size * 1e6) as i64 / count as i64,
                        fill: fault.fill,
                    }));
                }
                _ => {}
            }
        }
        now.stalls.sort_by_key(|stall| std::cmp::Reverse(stall.after));
        now
    }

    /// The tokens that a replica's experts get in a layer, against the mean. Hot experts take theirs from the others.
    pub fn routed(&self, rank: usize, step: usize, layer: usize) -> f64 {
        let (job, noise) = (&self.cluster.job, self.cluster.noise.on(Topic::Routing));
        let mut share = noise.of(job.replica_of(rank)).of(step).of(layer).around(ROUTING_SPREAD);
        for (fault, size, _) in
            self.during(step).filter(|(fault, _, in_force)| *in_force && fault.kind == Kind::HotExperts)
        {
            let (is_hot, hot) = match &fault.target {
                Target::Ranks(ranks) => (ranks.contains(&rank), ranks.len() / job.tp),
                _ => (job.replica_of(rank) == self.visited(fault, layer, job.dp), 1),
            };
            share *= if is_hot { size } else { 1.0 } / (1.0 + (size - 1.0) * hot as f64 / job.dp as f64);
        }
        share
    }

    pub fn transfers(&self, rank: usize, step: usize, call: &Call) -> Vec<Transfer> {
        let is_data = call.bytes > ALIGNMENT;
        let legs = self.cluster.legs(rank, call).into_iter();
        legs.map(|leg| {
            let transport = Transport::between(rank, leg.peer);
            let (low, high) = (rank.min(leg.peer), rank.max(leg.peer));
            let (mut packet_bytes, mut packets) = (leg.piece_bytes, leg.pieces);
            if call.kind == CallKind::AllToAll {
                packet_bytes =
                    ((packet_bytes as f64 * self.routed(rank, step, call.layer)) as u64).next_multiple_of(ALIGNMENT);
            }
            let (mut slowdown, mut timeout_ns, mut odd_bytes) = (1.0, 0.0, 0);
            for (fault, size, _) in self.during(step).filter(|&(.., in_force)| in_force && is_data) {
                let on_link = fault.target == Target::Link(low, high);
                match fault.kind {
                    Kind::SmallPackets => {
                        // The packet size at which the fixed time makes an HCCS link `size` times slower.
                        let bytes = PACKET_NS * Transport::Hccs.bytes_per_ns() / (size - 1.0);
                        packet_bytes = (bytes as u64).next_multiple_of(2 * ALIGNMENT).min(leg.piece_bytes);
                        packets = (leg.piece_bytes * leg.pieces).div_ceil(packet_bytes);
                    }
                    Kind::Unaligned => {
                        odd_bytes = MISALIGNMENT;
                        slowdown *= if transport == Transport::Hccs { size } else { 1.0 };
                    }
                    Kind::DegradedLink if on_link || self.hits(fault, low, step) || self.hits(fault, high, step) => {
                        slowdown *= size;
                    }
                    Kind::Retransmission if on_link && self.opens_link(rank, leg.peer, call) => {
                        timeout_ns += size * 1e6
                    }
                    _ => {}
                }
            }
            packet_bytes += odd_bytes;
            let link = self.cluster.noise.on(Topic::Link).of(low).of(high);
            let luck = link.around(0.02) * link.of(rank).of(step).of(call.ordinal).around(0.02);
            let each = packet_bytes as f64 / transport.bytes_per_ns() + if is_data { PACKET_NS } else { CONTROL_NS };
            let ns = (each * packets as f64 * slowdown * luck + timeout_ns) as i64;
            Transfer { peer: leg.peer, transport, packet_bytes, packets, ns, retried: timeout_ns > 0.0 }
        })
        .collect()
    }

    /// Whether this is the step's first call that sends data from `rank` to `peer`, and `peer` is not the one to time out.
    fn opens_link(&self, rank: usize, peer: usize, call: &Call) -> bool {
        let first = |from: usize, to: usize| {
            let uses_link = |call: &&Call| self.cluster.legs(from, call).iter().any(|leg| leg.peer == to);
            self.cluster.program(from).calls().filter(|call| call.bytes > ALIGNMENT).find(uses_link)
        };
        first(rank, peer).is_some_and(|first| first.role == call.role && first.ordinal == call.ordinal)
            && (rank < peer || first(peer, rank).is_none())
    }
}

impl Condition {
    /// Makes `portion` of the card's micro-batches `factor` times as long.
    fn lengthen(&mut self, factor: f64, portion: f64) {
        self.stretch *= 1.0 + (factor - 1.0) * portion;
        self.stretch_squared *= 1.0 + (factor * factor - 1.0) * portion;
    }
}
