//! The job laid out on hosts: its groups, and the links that each call uses.

use std::collections::BTreeSet;

use super::job::{Job, Workload, host_of};
use super::noise::Noise;
use super::program::{Call, CallKind, Program, Role, Shown};
use super::scenario::Scenario;

/// Copies between cards are fast only in multiples of this many bytes. Anything smaller is a control message.
pub const ALIGNMENT: u64 = 512;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Transport {
    Hccs,
    Rdma,
}

impl Transport {
    pub fn between(a: usize, b: usize) -> Self {
        if host_of(a) == host_of(b) { Self::Hccs } else { Self::Rdma }
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Hccs => "HCCS",
            Self::Rdma => "RDMA",
        }
    }

    pub fn bytes_per_ns(self) -> f64 {
        match self {
            Self::Hccs => 20.6,
            Self::Rdma => 24.6,
        }
    }
}

/// A communicator, as the profiler names it.
pub struct Group {
    pub id: String,
    pub hash: u64,
    pub role: &'static str,
    pub members: Vec<usize>,
}

impl Group {
    /// The group-local id of a member.
    pub fn local(&self, rank: usize) -> usize {
        self.members.partition_point(|&member| member < rank)
    }
}

/// Ranks that meet in every call: a whole group, or two neighbours in a pipeline group.
pub struct Channel {
    pub group: usize,
    pub members: Vec<usize>,
    pub calls_per_step: usize,
    hosts: usize,
}

/// A rank's place in a channel. Members on one host form a mesh, and hosts form a ring.
pub struct Seat {
    pub channel: usize,
    pub member: usize,
    /// Positions in the channel of the other members on this host.
    pub mesh: Vec<usize>,
    /// Position of the member that this one sends to on the next host.
    pub ring: Option<usize>,
}

/// The data that one rank's profile records on one link, in one call.
pub struct Leg {
    pub peer: usize,
    pub piece_bytes: u64,
    pub pieces: u64,
}

pub struct Cluster {
    pub job: Job,
    pub noise: Noise,
    pub groups: Vec<Group>,
    pub channels: Vec<Channel>,
    programs: Vec<Program>,
    seats: Vec<[Option<Seat>; Role::COUNT]>,
}

impl Cluster {
    pub fn new(scenario: &Scenario) -> Self {
        let job = &scenario.job;
        let mut cluster = Self {
            job: job.clone(),
            noise: Noise::new(scenario.seed),
            groups: Vec::new(),
            channels: Vec::new(),
            programs: (0..job.pp).map(|stage| crate::workloads::program(job, stage)).collect(),
            seats: (0..job.ranks()).map(|_| Default::default()).collect(),
        };
        let dimensions = [
            ("default_group", Role::World, job.ranks(), 1),
            ("dp", Role::Data, job.dp, job.tp),
            ("tp", Role::Tensor, job.tp, 1),
            ("pp", Role::NextStage, job.pp, job.stage_size()),
        ];
        for (name, role, size, stride) in dimensions {
            for first in (0..job.ranks()).filter(|rank| (rank / stride).is_multiple_of(size)) {
                let members: Vec<usize> = (0..size).map(|index| first + index * stride).collect();
                let around = || (0..size).map(|index| [members[index], members[(index + 1) % size]]);
                match (role, job.workload) {
                    (Role::NextStage, Workload::Interleaved) => around().for_each(|[from, to]| {
                        cluster.connect(&[from, to], role);
                        cluster.connect(&[to, from], Role::GradientOut);
                    }),
                    (Role::NextStage, _) => members.windows(2).for_each(|pair| cluster.connect(pair, role)),
                    _ => cluster.connect(&members, role),
                }
                if (role, job.workload) == (Role::Data, Workload::Ring) {
                    around().for_each(|pair| cluster.connect(&pair, Role::RingOut));
                }
                let number = cluster.groups.len();
                // Versions that wrote no metadata also named their groups differently.
                let id = if scenario.capture.no_metadata {
                    format!("192.0.2.10%eth0_60000_{number}_{}", 1_764_000_000_000_000 + 7919 * number)
                } else {
                    format!("group_name_{number}")
                };
                cluster.groups.push(Group { hash: ascq_base::names::group_hash(&id), id, role: name, members });
            }
        }
        cluster
    }

    /// Adds a channel to the group that will be added next.
    fn connect(&mut self, members: &[usize], role: Role) {
        let positions: Vec<usize> = (0..members.len()).collect();
        let hosts: Vec<&[usize]> = positions.chunk_by(|&a, &b| host_of(members[a]) == host_of(members[b])).collect();
        for (index, host) in hosts.iter().enumerate() {
            let next_host = hosts[(index + 1) % hosts.len()];
            for (slot, &member) in host.iter().enumerate() {
                let seat = Seat {
                    channel: self.channels.len(),
                    member,
                    mesh: host.iter().copied().filter(|&other| other != member).collect(),
                    ring: (hosts.len() > 1).then(|| next_host[slot % next_host.len()]),
                };
                let role = role.other_end().filter(|_| member == 1).unwrap_or(role);
                self.seats[members[member]][role as usize] = Some(seat);
            }
        }
        self.channels.push(Channel {
            group: self.groups.len(),
            members: members.to_vec(),
            calls_per_step: self.program(members[0]).calls[role as usize],
            hosts: hosts.len(),
        });
    }

    pub fn program(&self, rank: usize) -> &Program {
        &self.programs[self.job.stage_of(rank)]
    }

    pub fn seat(&self, rank: usize, role: Role) -> &Seat {
        self.seats[rank][role as usize].as_ref().expect("programs call only in the roles that their ranks have")
    }

    pub fn groups_of(&self, rank: usize) -> impl Iterator<Item = &Group> {
        self.groups.iter().filter(move |group| group.members.binary_search(&rank).is_ok())
    }

    pub fn legs(&self, rank: usize, call: &Call) -> Vec<Leg> {
        let seat = self.seat(rank, call.role);
        let channel = &self.channels[seat.channel];
        let leg = |member: usize, bytes: u64| Leg {
            peer: channel.members[member],
            piece_bytes: if call.bytes <= ALIGNMENT { call.bytes } else { bytes.next_multiple_of(ALIGNMENT) },
            pieces: if call.kind == CallKind::AllReduce { 2 } else { 1 },
        };
        let (mesh_bytes, ring_bytes) = if call.kind.is_p2p() {
            (call.bytes, call.bytes)
        } else {
            let share = call.bytes / (seat.mesh.len() as u64 + 1);
            (share, share - share / channel.hosts as u64)
        };
        // The profiler books HCCS traffic to the card that reads it, and RDMA traffic to the card that sends it.
        let mesh = seat.mesh.iter().filter(|_| call.receives).map(|&member| leg(member, mesh_bytes));
        mesh.chain(seat.ring.filter(|_| call.sends).map(|member| leg(member, ring_bytes))).collect()
    }

    /// Every pair of ranks, lower first, whose link carries more than control messages.
    pub fn busy_links(&self) -> BTreeSet<(usize, usize)> {
        let mut links = BTreeSet::new();
        for rank in 0..self.job.ranks() {
            let mut seen = BTreeSet::new();
            for call in self
                .program(rank)
                .calls()
                .filter(|call| call.bytes > ALIGNMENT && !matches!(call.shown, Shown::Kernel(_)))
            {
                if seen.insert((call.role as usize, call.sends, call.receives)) {
                    links.extend(self.legs(rank, call).iter().map(|leg| (rank.min(leg.peer), rank.max(leg.peer))));
                }
            }
        }
        links
    }

    /// The ranks on which `rank` records a `Notify_Wait`.
    pub fn neighbours(&self, rank: usize) -> impl Iterator<Item = usize> {
        self.seats[rank].iter().flatten().flat_map(|seat| {
            seat.mesh.iter().chain(&seat.ring).map(|&member| self.channels[seat.channel].members[member])
        })
    }
}
