//! Runs all the ranks against each other, to learn when every communication call begins and ends.
//!
//! That is all that ranks know of each other, so each can then be replayed alone, and in parallel, to write its files.

use super::card::{Arrival, Card, Pause};
use super::cluster::Cluster;
use super::effects::Effects;

/// From the last arrival to the first byte.
pub const HANDSHAKE_NS: i64 = 9_000;
/// Members leave a call within this long of each other.
pub const DEPARTURE_NS: i64 = 4_000;

/// One call, across its members.
#[derive(Clone, Copy, Default)]
pub struct Meeting {
    arrived: usize,
    pub last_arrival: i64,
    /// The slowest transfer within a host, and the slowest between hosts, which follows it.
    pub mesh_ns: i64,
    ring_ns: i64,
}

impl Meeting {
    pub fn end(&self) -> i64 {
        self.last_arrival + HANDSHAKE_NS + self.mesh_ns + self.ring_ns
    }
}

/// The calls of one channel, in order.
pub struct Meetings {
    members: usize,
    meetings: Vec<Meeting>,
    arrivals: Vec<i64>,
}

impl Meetings {
    /// The call, once all its members have arrived.
    pub fn get(&self, index: usize) -> Option<&Meeting> {
        Some(&self.meetings[index]).filter(|meeting| meeting.arrived == self.members)
    }

    /// When the call started on each member.
    pub fn arrivals(&self, index: usize) -> &[i64] {
        &self.arrivals[index * self.members..][..self.members]
    }

    /// Returns whether this was the last member.
    fn arrive(&mut self, arrival: &Arrival) -> bool {
        // A channel's calls share a stream, so one cannot start before the one before it has ended.
        let stream_free = arrival.index.checked_sub(1).map_or(0, |last| self.meetings[last].end() + DEPARTURE_NS);
        let arrivals = &mut self.arrivals[arrival.index * self.members..][..self.members];
        arrivals[arrival.member] = arrival.ready;
        let meeting = &mut self.meetings[arrival.index];
        meeting.arrived += 1;
        meeting.mesh_ns = meeting.mesh_ns.max(arrival.mesh_ns);
        meeting.ring_ns = meeting.ring_ns.max(arrival.ring_ns);
        if meeting.arrived < self.members {
            return false;
        }
        for start in arrivals {
            *start = stream_free.max(*start);
            meeting.last_arrival = meeting.last_arrival.max(*start);
        }
        true
    }
}

pub struct Timeline {
    pub channels: Vec<Meetings>,
    /// The mean over ranks and steps.
    pub step_ms: f64,
}

impl Timeline {
    pub fn run(effects: &Effects) -> Self {
        let cluster = effects.cluster;
        let mut channels = empty_meetings(cluster);
        let mut cards: Vec<Card> = (0..cluster.job.ranks()).map(|rank| Card::new(effects, rank, None)).collect();
        let mut runnable: Vec<usize> = (0..cards.len()).collect();
        while let Some(rank) = runnable.pop() {
            while let Pause::Arrived(arrival) = cards[rank].advance(&channels) {
                if channels[arrival.channel].arrive(&arrival) {
                    runnable.extend(cluster.channels[arrival.channel].members.iter().filter(|&&other| other != rank));
                }
            }
        }
        assert!(cards.iter().all(Card::is_done), "the pipeline schedule pairs every call");
        let total_ns: f64 = cards.iter().map(|card| card.elapsed_ns() as f64).sum();
        Self { channels, step_ms: total_ns / 1e6 / (cards.len() * cluster.job.steps) as f64 }
    }
}

fn empty_meetings(cluster: &Cluster) -> Vec<Meetings> {
    let channels = cluster.channels.iter().map(|channel| {
        let (members, calls) = (channel.members.len(), channel.calls_per_step * cluster.job.steps);
        Meetings { members, meetings: vec![Meeting::default(); calls], arrivals: vec![0; calls * members] }
    });
    channels.collect()
}
