//! One layer's placement while it is searched, with the loads that follow from it.

use std::cmp::Reverse;
use std::ops::Range;

use super::shares::{Share, Shares};
use super::{Job, Load, Routing};
use crate::expert::Picker;

pub const EMPTY: usize = usize::MAX;

/// Most tokens go to their group's node for another expert anyway, so one more expert there adds this little.
const HOME_TOLL: f64 = 0.5;

/// One layer of every load that has tokens in it, scaled so that the mean GPU load is 1.
pub struct Demand {
    pub loads: usize,
    /// By expert, then by load.
    tokens: Vec<f64>,
    /// Each expert's share of the layer, as the mean over loads.
    pub mass: Vec<f64>,
    pub hottest_first: Vec<usize>,
}

impl Demand {
    pub fn new(loads: &[Load], layer: usize, gpus: usize) -> Self {
        let experts = loads[0][layer].len();
        let rows = loads.iter().map(|load| (&load[layer], load[layer].iter().sum::<f64>()));
        let rows: Vec<_> = rows.filter(|(_, total)| *total > 0.0).collect();
        let parts = |expert: usize| rows.iter().map(move |(row, total)| row[expert] / total);
        let mass: Vec<_> = (0..experts).map(|expert| parts(expert).sum::<f64>() / rows.len().max(1) as f64).collect();
        let mut hottest_first: Vec<_> = (0..experts).collect();
        hottest_first.sort_by_key(|&expert| Reverse(mass[expert].abs().to_bits()));
        Demand {
            loads: rows.len(),
            tokens: (0..experts).flat_map(parts).map(|part| part * gpus as f64).collect(),
            mass,
            hottest_first,
        }
    }

    pub fn experts(&self) -> usize {
        self.mass.len()
    }

    pub fn of(&self, expert: usize) -> &[f64] {
        &self.tokens[expert * self.loads..][..self.loads]
    }

    /// Under the load in which the expert is hottest.
    pub fn peak(&self, expert: usize) -> f64 {
        largest(self.of(expert))
    }

    /// The most that one replica can weigh, if its GPU is to stay within the bound beside the lightest experts.
    pub fn heaviest_replica(&self, job: &Job) -> f64 {
        let lightest = self.hottest_first.iter().copied().rev().take(job.slots_per_gpu() - 1);
        job.max_imbalance - lightest.map(|expert| self.mass[expert]).sum::<f64>() * job.topology.gpus as f64
    }
}

pub fn largest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

#[derive(Clone)]
pub struct Board<'a> {
    pub shares: &'a Shares,
    pub demand: &'a Demand,
    /// The expert in each slot. No GPU has one twice.
    pub held: Vec<usize>,
    /// By expert, ascending.
    pub gpus_of: Vec<Vec<usize>>,
    /// By expert, in step with `gpus_of`.
    pub parts: Vec<Vec<Share>>,
    /// By slot: where its replica can go with no share changing.
    pub room: Vec<Range<usize>>,
    /// Whether the shares are those that the engine drew. Then only swaps within `room` keep them true.
    pub is_drawn: bool,
    /// Slots on each GPU.
    size: usize,
    /// By slot, then by load.
    weights: Vec<f64>,
    /// By GPU, then by load.
    totals: Vec<f64>,
    /// By group, then by node. Empty unless tokens are sent once per node.
    tolls: Vec<f64>,
}

impl<'a> Board<'a> {
    /// A slot of `held` that repeats an expert of its GPU is left empty.
    pub fn new(shares: &'a Shares, demand: &'a Demand, held: &[usize]) -> Self {
        let job = &shares.job;
        let mut board = Board {
            shares,
            demand,
            held: vec![EMPTY; job.slots],
            gpus_of: vec![Vec::new(); demand.experts()],
            parts: vec![Vec::new(); demand.experts()],
            room: vec![0..0; job.slots],
            is_drawn: false,
            size: job.slots_per_gpu(),
            weights: vec![0.0; job.slots * demand.loads],
            totals: vec![0.0; job.topology.gpus * demand.loads],
            tolls: Vec::new(),
        };
        for (slot, &expert) in held.iter().enumerate() {
            let gpu = board.gpu(slot);
            if board.gpus_of[expert].last() != Some(&gpu) {
                board.held[slot] = expert;
                board.gpus_of[expert].push(gpu);
            }
        }
        (0..demand.experts()).for_each(|expert| board.share_out(expert));
        board.tolls = board.tolls_by_group();
        board
    }

    /// A group is at home on the nodes that have most of its experts: at most as many as it spans if groups lie in a line.
    fn tolls_by_group(&self) -> Vec<f64> {
        let Some(Routing { groups, .. }) = self.job().once_per_node else { return Vec::new() };
        let (topology, nodes) = (self.job().topology, self.job().topology.nodes());
        let span = nodes.div_ceil(groups) + usize::from(nodes < groups && groups % nodes != 0);
        let of_group = |experts: &[Vec<usize>]| {
            let (mut counts, mut tolls) = (vec![0; nodes], vec![1.0; nodes]);
            experts.iter().flatten().for_each(|&gpu| counts[topology.node(gpu)] += 1);
            let mut order: Vec<_> = (0..nodes).collect();
            order.sort_by_key(|&node| std::cmp::Reverse(counts[node]));
            let homes = order.iter().take(span).filter(|&&node| 2 * counts[node] > counts[order[0]]);
            homes.for_each(|&node| tolls[node] = HOME_TOLL);
            tolls
        };
        self.gpus_of.chunks(self.demand.experts() / groups).flat_map(of_group).collect()
    }

    pub fn job(&self) -> &'a Job {
        &self.shares.job
    }

    pub fn gpu(&self, slot: usize) -> usize {
        slot / self.size
    }

    pub fn slots(&self, gpu: usize) -> Range<usize> {
        gpu * self.size..(gpu + 1) * self.size
    }

    pub fn weight(&self, slot: usize) -> &[f64] {
        &self.weights[slot * self.demand.loads..][..self.demand.loads]
    }

    /// Those of a GPU's slots, one after the other.
    pub fn weights_on(&self, gpu: usize) -> &[f64] {
        let length = self.size * self.demand.loads;
        &self.weights[gpu * length..][..length]
    }

    pub fn total(&self, gpu: usize) -> &[f64] {
        &self.totals[gpu * self.demand.loads..][..self.demand.loads]
    }

    /// Under the worst load.
    pub fn imbalance(&self) -> f64 {
        largest(&self.totals)
    }

    pub fn busiest_first(&self) -> Vec<usize> {
        let mut peaks: Vec<_> = (0..self.job().topology.gpus).map(|gpu| (largest(self.total(gpu)), gpu)).collect();
        peaks.sort_by(|a, b| b.0.total_cmp(&a.0));
        peaks.into_iter().map(|(_, gpu)| gpu).collect()
    }

    pub fn has_tolls(&self) -> bool {
        !self.tolls.is_empty()
    }

    /// What it costs to send all of an expert's tokens to `gpu` from other nodes.
    fn fare(&self, expert: usize, gpu: usize) -> f64 {
        let topology = self.job().topology;
        let toll = self.job().once_per_node.map_or(1.0, |routing| {
            self.tolls[expert / (self.demand.experts() / routing.groups) * topology.nodes() + topology.node(gpu)]
        });
        self.demand.mass[expert] * toll
    }

    pub fn traffic_of(&self, expert: usize, gpus: &[usize], parts: &[Share]) -> f64 {
        gpus.iter().zip(parts).map(|(&gpu, part)| part.remote * self.fare(expert, gpu)).sum()
    }

    pub fn traffic(&self) -> f64 {
        (0..self.demand.experts()).map(|id| self.traffic_of(id, &self.gpus_of[id], &self.parts[id])).sum()
    }

    pub fn cost(&self) -> f64 {
        self.job().cost(self.traffic(), self.imbalance())
    }

    /// The traffic that the replica in `slot` would save on a node of its group.
    pub fn saving_at_home(&self, slot: usize) -> f64 {
        let (expert, gpu) = (self.held[slot], self.gpu(slot));
        self.parts[expert][self.index(expert, gpu)].remote
            * (self.fare(expert, gpu) - self.demand.mass[expert] * HOME_TOLL)
    }

    /// The traffic that is added if two slots trade experts.
    pub fn swap_traffic(&self, a: usize, b: usize) -> f64 {
        let moving = |from: usize, to: usize| {
            let (expert, from, to) = (self.held[from], self.gpu(from), self.gpu(to));
            self.parts[expert][self.index(expert, from)].remote * (self.fare(expert, to) - self.fare(expert, from))
        };
        if self.has_tolls() { moving(a, b) + moving(b, a) } else { 0.0 }
    }

    /// Where `gpu` is, or would be, among those of `expert`.
    pub fn index(&self, expert: usize, gpu: usize) -> usize {
        self.gpus_of[expert].partition_point(|&other| other < gpu)
    }

    /// Takes the engine's real picks for this layer, which moves `picker` on to the next.
    pub fn draw(&mut self, picker: &mut Picker) {
        self.is_drawn = true;
        for expert in 0..self.demand.experts() {
            if self.gpus_of[expert].len() > 1 {
                let picks = picker.pick(expert, &self.gpus_of[expert]);
                self.parts[expert].iter_mut().for_each(|part| part.all = 0.0);
                picks.iter().for_each(|&index| self.parts[expert][index].all += 1.0 / picks.len() as f64);
                self.settle(expert);
            }
        }
    }

    /// Each slot's GPU must be in the other's `room`.
    pub fn swap(&mut self, a: usize, b: usize) {
        for (from, to) in [(a, b), (b, a)] {
            let (expert, to) = (self.held[from], self.gpu(to));
            let index = self.index(expert, self.gpu(from));
            self.gpus_of[expert][index] = to;
        }
        self.held.swap(a, b);
        [a, b].into_iter().for_each(|slot| self.settle(self.held[slot]));
    }

    /// The slot's expert must have another replica, and the new one none on this GPU. Either may be `EMPTY`.
    pub fn replace(&mut self, slot: usize, expert: usize) {
        let (gpu, old) = (self.gpu(slot), std::mem::replace(&mut self.held[slot], expert));
        if old != EMPTY {
            self.gpus_of[old].retain(|&other| other != gpu);
            self.weigh(slot, old, 0.0);
            self.share_out(old);
        }
        if expert != EMPTY {
            let index = self.index(expert, gpu);
            self.gpus_of[expert].insert(index, gpu);
            self.share_out(expert);
        }
    }

    fn share_out(&mut self, expert: usize) {
        self.parts[expert].clear();
        self.shares.of(expert, &self.gpus_of[expert], &mut self.parts[expert]);
        self.settle(expert);
    }

    /// Brings the weights and the room of an expert's slots up to date.
    fn settle(&mut self, expert: usize) {
        for index in 0..self.gpus_of[expert].len() {
            if let Some(slot) = self.slots(self.gpus_of[expert][index]).find(|&slot| self.held[slot] == expert) {
                self.room[slot] = self.shares.room(&self.gpus_of[expert], index, self.is_drawn);
                self.weigh(slot, expert, self.parts[expert][index].all);
            }
        }
    }

    fn weigh(&mut self, slot: usize, expert: usize, share: f64) {
        let (loads, gpu) = (self.demand.loads, self.gpu(slot));
        for (load, tokens) in self.demand.of(expert).iter().enumerate() {
            let before = std::mem::replace(&mut self.weights[slot * loads + load], tokens * share);
            self.totals[gpu * loads + load] += tokens * share - before;
        }
    }
}
