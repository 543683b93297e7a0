//! Draws a whole scenario from a seed. It draws only faults that the capture it chose can show.

use ascq_base::selection::IdSet;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::cluster::Cluster;
use super::fault::{Fault, Fill, Kind, Target};
use super::job::{CARDS_PER_HOST, Job, P2p, Workload, host_of};
use super::scenario::{Capture, Export, Scenario};

/// The kind of trouble, before its details are drawn.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Plot {
    Healthy,
    Card,
    OneStep,
    TwoCardsAlike,
    WholeHost,
    TwoFaults,
    NotCaptured,
    MovingStall,
    LongSequences,
    Link,
    CardLinks,
    Retransmission,
    AllLinks,
}

/// How many of 100 clusters have each plot. Every fourth seed is healthy, so that a short run of seeds has its share.
const TROUBLE: [(Plot, u32); 12] = [
    (Plot::Card, 26),
    (Plot::OneStep, 5),
    (Plot::TwoCardsAlike, 3),
    (Plot::WholeHost, 4),
    (Plot::TwoFaults, 7),
    (Plot::NotCaptured, 4),
    (Plot::MovingStall, 4),
    (Plot::LongSequences, 4),
    (Plot::Link, 6),
    (Plot::CardLinks, 4),
    (Plot::Retransmission, 2),
    (Plot::AllLinks, 6),
];

/// The most ranks, and how many of 100 clusters have that limit.
const SIZES: [(usize, u32); 8] = [(2, 5), (4, 15), (8, 30), (16, 25), (32, 14), (64, 7), (128, 2), (256, 2)];

impl Plot {
    fn fits(self, job: &Job) -> bool {
        match self {
            Self::TwoCardsAlike | Self::TwoFaults | Self::NotCaptured => job.stage_size() >= 4,
            Self::WholeHost => {
                job.stage_size() >= 2 * CARDS_PER_HOST && job.stage_size().is_multiple_of(CARDS_PER_HOST)
            }
            Self::MovingStall | Self::Link | Self::CardLinks => job.ranks() >= 4,
            Self::LongSequences => job.dp >= 4,
            Self::Retransmission => job.hosts() > 1,
            Self::Healthy | Self::Card | Self::OneStep | Self::AllLinks => true,
        }
    }
}

impl Scenario {
    /// A job of 2 to `max_ranks` ranks (256 at most), its capture, and its faults.
    pub fn random(seed: u64, max_ranks: usize) -> Self {
        let mut draw = Draw(ChaCha8Rng::seed_from_u64(seed));
        let shapes = shapes(max_ranks.max(2));
        let possible: Vec<_> =
            TROUBLE.into_iter().filter(|(plot, _)| shapes.iter().any(|job| plot.fits(job))).collect();
        let plot = if seed.is_multiple_of(4) { Plot::Healthy } else { draw.weighted(&possible) };
        let job = draw.job(plot, &shapes);
        let mut scenario = Self { seed, capture: draw.capture(plot), faults: draw.faults(plot, &job), job };
        scenario.capture.sample = draw.sample(plot, &scenario);
        scenario
    }

    /// Like [`Scenario::random`], for one workload. Those other than `Pipeline` have 4 to 16 ranks, all captured at Level1.
    pub fn random_of(workload: Workload, seed: u64, max_ranks: usize) -> Self {
        if workload == Workload::Pipeline {
            return Self::random(seed, max_ranks);
        }
        let mut draw = Draw(ChaCha8Rng::seed_from_u64(seed << 3 | workload as u64));
        let job = draw.job_of(workload, max_ranks);
        let capture = Capture { level: 1, ..draw.capture(Plot::Card) };
        let own = match workload {
            Workload::Rollout => Some(Kind::LongRollout),
            Workload::Moe => Some(Kind::HotExperts),
            _ => (workload == Workload::Decode && job.fused).then_some(Kind::HotExperts),
        };
        let kinds = [Kind::DegradedHardware, Kind::DegradedHardware, Kind::SlowLaunch, Kind::HostGaps]
            .into_iter()
            .chain(own)
            .chain(own);
        let kind = draw.pick(&kinds.chain(workload.marks_steps().then_some(Kind::DegradedLink)).collect::<Vec<_>>());
        let is_per_layer = kind == Kind::HotExperts && draw.chance(0.5);
        let target =
            if is_per_layer { Target::Unspecified } else { Target::Ranks(vec![draw.0.random_range(0..job.ranks())]) };
        let mut fault = draw.fault(kind, target);
        // Without marks, a stall before the first task is only a late start of the capture.
        if fault.fill == Fill::Data && !workload.marks_steps() {
            fault.fill = Fill::Gc;
        }
        let faults = Vec::from_iter((!seed.is_multiple_of(4)).then_some(fault));
        Self { seed, job, capture, faults }
    }
}

/// Every layout in which a rank has a peer in its stage.
fn shapes(max_ranks: usize) -> Vec<Job> {
    let mut shapes = Vec::new();
    for tp in [1, 2, 4, 8] {
        for dp in [1, 2, 3, 4, 6, 8, 16, 32, 64] {
            // One stage is as common as all the pipelines together.
            for pp in [1, 1, 1, 1, 2, 2, 3, 4, 4, 8] {
                shapes.push(Job { tp, dp, pp, ..Job::default() });
            }
        }
    }
    shapes.retain(|job| job.stage_size() >= 2 && job.ranks() <= max_ranks.min(256));
    shapes
}

struct Draw(ChaCha8Rng);

impl Draw {
    fn chance(&mut self, probability: f64) -> bool {
        self.0.random_bool(probability)
    }

    fn pick<T: Clone>(&mut self, items: &[T]) -> T {
        items[self.0.random_range(0..items.len())].clone()
    }

    fn weighted<T: Copy>(&mut self, items: &[(T, u32)]) -> T {
        items.choose_weighted(&mut self.0, |item| item.1).expect("some item has weight").0
    }

    fn job(&mut self, plot: Plot, shapes: &[Job]) -> Job {
        let shape = loop {
            let size = self.weighted(&SIZES);
            let near = |job: &&Job| plot.fits(job) && job.ranks() <= size && job.ranks() > size / 2;
            let candidates: Vec<&Job> = shapes.iter().filter(near).collect();
            if !candidates.is_empty() {
                break self.pick(&candidates);
            }
        };
        let is_large = shape.ranks() > 32;
        let steps = match plot {
            Plot::MovingStall | Plot::LongSequences => self.pick(&[5, 6, 8]),
            Plot::OneStep => self.pick(&[3, 4, 5]),
            _ if is_large => self.pick(&[1, 2, 3]),
            _ => self.pick(&[1, 2, 3, 3, 4, 5, 5, 6]),
        };
        let micro_batches = match shape.pp {
            stages if is_large => stages.min(4),
            1 => self.pick(&[1, 2, 4]),
            stages => stages * self.pick(&[1, 2]),
        };
        Job {
            layers: if is_large { 1 } else { self.pick(&[1, 2, 2, 3]) },
            micro_batches,
            steps,
            first_step: self.pick(&[1, 2, 8, 13, 50, 998]),
            p2p: self.pick(&[P2p::Batch, P2p::SendReceive]),
            sharded_optimizer: self.chance(0.4),
            overlap: self.chance(0.2),
            ..*shape
        }
    }

    fn job_of(&mut self, workload: Workload, max_ranks: usize) -> Job {
        let ranks = self.pick(&[4, 8, 8, 16]).min(max_ranks.max(4).next_power_of_two());
        let pp = if workload.has_stages() { self.pick(&[2, 4]).min(ranks / 2) } else { 1 };
        let tp = if ranks / pp > 4 { self.pick(&[1, 2]) } else { 1 };
        let varies = matches!(workload, Workload::Fsdp | Workload::Interleaved) && self.chance(0.3);
        Job {
            workload,
            tp,
            dp: ranks / pp / tp,
            pp,
            layers: if pp > 1 { 1 } else { self.pick(&[3, 4, 6]) },
            micro_batches: if pp > 1 { pp * self.pick(&[1, 2]) } else { self.pick(&[1, 2]) },
            steps: if workload.marks_steps() { self.pick(&[1, 2, 3, 5]) } else { 1 },
            length_spread: if varies { 30 } else { 0 },
            fused: self.chance(0.5),
            ..Job::default()
        }
    }

    fn capture(&mut self, plot: Plot) -> Capture {
        let shows_at_level0 = matches!(plot, Plot::Healthy | Plot::Card | Plot::OneStep | Plot::TwoCardsAlike);
        Capture {
            export: self.weighted(&[(Export::Text, 10), (Export::Db, 9), (Export::Both, 1)]),
            level: if shows_at_level0 && self.chance(0.15) { 0 } else { 1 },
            sample: None,
            clock_skew_ms: self.pick(&[0, 0, 5, 40]),
            no_metadata: self.chance(0.25),
            sequence_drift: self.chance(0.2),
        }
    }

    /// Mostly well above what is worth reporting, and sometimes around it.
    fn cost(&mut self) -> f64 {
        let (low, high) = self.weighted(&[((0.01, 0.04), 1), ((0.04, 0.1), 6), ((0.1, 0.3), 7)]);
        self.0.random_range(low..high)
    }

    fn fault(&mut self, kind: Kind, target: Target) -> Fault {
        let fills = [Fill::Nothing, Fill::Gc, Fill::Data, Fill::Allocator, Fill::Compile, Fill::Queue];
        let fill = if kind == Kind::HostGaps { self.pick(&fills) } else { Fill::Nothing };
        Fault { target, fill, cost: Some(self.cost()), ..Fault::new(kind) }
    }

    fn faults(&mut self, plot: Plot, job: &Job) -> Vec<Fault> {
        // Gaps have six fills to cover, so they are drawn twice as often.
        let kinds = [&Kind::ON_CARDS[..], &[Kind::HostGaps]].concat();
        let kind = self.pick(&kinds);
        let rank = self.0.random_range(0..job.ranks());
        let other_rank = (rank + self.0.random_range(1..job.ranks())) % job.ranks();
        let card = Target::Ranks(vec![rank]);
        let mut faults = Vec::new();
        let uneven_chance = match plot {
            Plot::Healthy => 0.7,
            Plot::Card => 0.2,
            _ => 0.0,
        };
        if job.pp > 1 && self.chance(uneven_chance) {
            let target = Target::Stage(self.pick(&[0, job.pp - 1, job.pp - 1]));
            faults.push(Fault { target, size: Some(self.pick(&[1.3, 1.5, 1.7])), ..Fault::new(Kind::StageImbalance) });
        }
        match plot {
            Plot::Healthy => {}
            Plot::Card | Plot::NotCaptured => faults.push(self.fault(kind, card)),
            Plot::OneStep => {
                let kind = self.pick(&[Kind::HostGaps, kind]);
                let step = Some(self.0.random_range(job.step_numbers()));
                faults.push(Fault { step, ..self.fault(kind, card) });
            }
            Plot::TwoCardsAlike => {
                faults.push(self.fault(kind, Target::Ranks(vec![rank.min(other_rank), rank.max(other_rank)])));
            }
            Plot::WholeHost => {
                let kind = self.pick(&[Kind::SlowLaunch, Kind::HostGaps, Kind::DegradedHardware]);
                faults.push(self.fault(kind, Target::Host(host_of(rank))));
            }
            Plot::TwoFaults => {
                faults.push(self.fault(kind, card));
                let second = self.pick(&kinds);
                faults.push(if second == kind || self.chance(0.2) {
                    self.fault(Kind::DegradedLink, Target::Unspecified)
                } else {
                    self.fault(second, Target::Ranks(vec![other_rank]))
                });
            }
            Plot::MovingStall => {
                let fill = self.pick(&[Fill::Gc, Fill::Gc, Fill::Data, Fill::Nothing]);
                faults.push(Fault { fill, ..self.fault(Kind::HostGaps, Target::Moving) });
            }
            Plot::LongSequences => faults.push(self.fault(Kind::LongSequences, Target::Unspecified)),
            Plot::Link => faults.push(self.fault(Kind::DegradedLink, Target::Unspecified)),
            Plot::CardLinks => faults.push(self.fault(Kind::DegradedLink, card)),
            Plot::Retransmission => faults.push(Fault::new(Kind::Retransmission)),
            Plot::AllLinks => {
                let kind = self.pick(&[Kind::SmallPackets, Kind::Unaligned]);
                faults.push(Fault { size: Some(self.pick(&[4.0, 8.0, 12.0, 16.0])), ..Fault::new(kind) });
            }
        }
        faults
    }

    /// About half of each stage, and two ranks of it at least; with the culprit or, if that is the plot, a rank it talks to.
    fn sample(&mut self, plot: Plot, scenario: &Scenario) -> Option<IdSet> {
        let job = &scenario.job;
        let is_optional = matches!(plot, Plot::Healthy | Plot::Card | Plot::OneStep) && job.stage_size() >= 4;
        if plot != Plot::NotCaptured && !(is_optional && self.chance(0.15)) {
            return None;
        }
        let on_card = scenario.faults.iter().find(|fault| matches!(fault.target, Target::Ranks(_)));
        let culprit = on_card.map(|fault| fault.ranks(job)[0]);
        let (kept, left_out) = match culprit {
            Some(culprit) if plot == Plot::NotCaptured => {
                let cluster = Cluster::new(scenario);
                let is_partner =
                    |&(a, b): &(usize, usize)| (a == culprit || b == culprit) && job.stage_of(a) == job.stage_of(b);
                let links: Vec<_> = cluster.busy_links().into_iter().filter(is_partner).collect();
                let (a, b) = self.pick(&links);
                (Some(a + b - culprit), Some(culprit))
            }
            _ => (culprit, None),
        };
        let mut sample = Vec::from_iter(kept);
        for stage in 0..job.pp {
            let others: Vec<usize> = job.ranks_of_stage(stage).filter(|&rank| Some(rank) != left_out).collect();
            sample.extend(others.choose_multiple(&mut self.0, job.stage_size() / 2));
        }
        Some(sample.into_iter().map(|rank| rank as i64).collect())
    }
}
