//! How many replicas each expert gets: first what balance needs, then the hottest experts on every node.

use std::iter::successors;

use super::board::Demand;
use super::shares::Shares;
use crate::expert::Engine;

/// An expert's replicas, and how many nodes they are dealt to in turn.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Copies {
    pub replicas: usize,
    pub nodes: usize,
    /// What the busiest of them gets.
    pub share: f64,
}

/// The ways to lay out each number of replicas, each more even and on fewer nodes than the one before.
///
/// SGLang sends a node's tokens to its first replica, so more replicas than nodes share the work only on few nodes.
pub struct Layouts(Vec<Vec<Copies>>);

impl Layouts {
    pub fn new(shares: &Shares, experts: usize) -> Self {
        let (job, topology) = (&shares.job, shares.job.topology);
        let layouts = |replicas: usize| {
            let mut found: Vec<Copies> = Vec::new();
            let most = replicas.min(topology.nodes());
            let fewest = if job.engine == Engine::Sglang { replicas.div_ceil(topology.gpus_per_node) } else { most };
            for nodes in successors(Some(most), |&nodes| (nodes > fewest).then(|| fewest.max(nodes * 3 / 4))) {
                let mut gpus: Vec<_> = (0..replicas).map(|n| topology.gpus_of(n % nodes).start + n / nodes).collect();
                gpus.sort_unstable();
                let mut parts = Vec::new();
                shares.of(0, &gpus, &mut parts);
                let share = parts.iter().map(|part| part.all).fold(0.0, f64::max);
                if found.last().is_none_or(|last| share < last.share - 1e-9) {
                    found.push(Copies { replicas, nodes, share });
                }
                if share * replicas as f64 <= 1.0 + 1e-9 {
                    break;
                }
            }
            found
        };
        Layouts((1..=topology.gpus.min(job.slots - experts + 1)).map(layouts).collect())
    }

    /// The one on most nodes whose share is within `limit`, else the most even.
    fn within(&self, replicas: usize, limit: f64) -> Copies {
        let layouts = &self.0[replicas - 1];
        *layouts.iter().find(|layout| layout.share <= limit + 1e-9).unwrap_or(&layouts[layouts.len() - 1])
    }
}

/// Ways to spend the spare slots, from the most local to the most balanced.
pub struct Allotments<'a> {
    shares: &'a Shares,
    layouts: &'a Layouts,
    demand: &'a Demand,
    /// The expert with the heaviest replica and its weight, before each spare slot is given to it, and after the last.
    needs: Vec<(usize, f64)>,
}

impl<'a> Allotments<'a> {
    pub fn new(shares: &'a Shares, layouts: &'a Layouts, demand: &'a Demand) -> Self {
        let mut replicas = vec![1; demand.experts()];
        let mut weights: Vec<_> = (0..demand.experts()).map(|expert| demand.peak(expert)).collect();
        let next = |slot: usize| {
            // More replicas can be worse for a while, so an expert gets none unless the slots left reach a better layout.
            let can_gain = |expert: usize| {
                let now = layouts.within(replicas[expert], 0.0).share;
                let further = replicas[expert] + 1..=layouts.0.len().min(replicas[expert] + shares.job.slots - slot);
                slot == shares.job.slots || further.into_iter().any(|more| layouts.within(more, 0.0).share < now - 1e-9)
            };
            let open = || (0..weights.len()).filter(|&expert| replicas[expert] < shares.job.topology.gpus);
            let heavier = |a: &usize, b: &usize| weights[*b].total_cmp(&weights[*a]);
            let heaviest = open().min_by(heavier).unwrap_or(0);
            let expert = match can_gain(heaviest) {
                true => heaviest,
                false => open().filter(|&expert| can_gain(expert)).min_by(heavier).unwrap_or(heaviest),
            };
            replicas[expert] += 1;
            let share = layouts.within(replicas[expert].min(layouts.0.len()), 0.0).share;
            (expert, std::mem::replace(&mut weights[expert], demand.peak(expert) * share))
        };
        let needs = (demand.experts()..=shares.job.slots).map(next).collect();
        Allotments { shares, layouts, demand, needs }
    }

    /// Those that could meet the bound, in ever longer strides. The last is all for balance.
    pub fn worth_trying(&self) -> impl Iterator<Item = Vec<Copies>> {
        let (job, spare) = (&self.shares.job, self.needs.len() - 1);
        let limit = self.demand.heaviest_replica(job);
        let can_be_local = job.engine == Engine::Sglang && job.topology.nodes() > 1;
        let first = self.needs.iter().position(|need| can_be_local && need.1 <= limit).unwrap_or(spare);
        let after = move |&count: &usize| (count < spare).then(|| spare.min(count + 1 + (count - first) / 2));
        let mut before = Vec::new();
        let all = successors(Some(first), after).map(move |count| (count == spare, self.allot(count)));
        let hopeful =
            all.filter(|(is_last, copies)| *is_last || self.has_light_enough(copies)).map(|(_, copies)| copies);
        hopeful.filter(move |copies| std::mem::replace(&mut before, copies.clone()) != *copies)
    }

    /// Replicas too heavy to share a GPU each need light ones beside them, and no light one serves twice.
    fn has_light_enough(&self, copies: &[Copies]) -> bool {
        let job = &self.shares.job;
        let mut weights = Vec::with_capacity(job.slots);
        for &expert in &self.demand.hottest_first {
            let weight = self.demand.mass[expert] * job.topology.gpus as f64 / copies[expert].replicas as f64;
            weights.extend(std::iter::repeat_n(weight, copies[expert].replicas));
        }
        weights.sort_by(|a, b| b.total_cmp(a));
        let (mut lightest, mut excess) = (weights.iter().rev(), 0.0);
        weights.iter().take_while(|&&weight| 2.0 * weight > job.max_imbalance).all(|weight| {
            excess += weight + lightest.by_ref().take(job.slots_per_gpu() - 1).sum::<f64>() - job.max_imbalance;
            excess <= 0.0
        })
    }

    fn allot(&self, for_balance: usize) -> Vec<Copies> {
        let (job, mut spare) = (&self.shares.job, self.needs.len() - 1 - for_balance);
        let mut replicas = vec![1; self.demand.experts()];
        self.needs[..for_balance].iter().for_each(|need| replicas[need.0] += 1);
        for most in [job.topology.nodes(), job.topology.gpus] {
            for &expert in &self.demand.hottest_first {
                let more = most.saturating_sub(replicas[expert]).min(spare);
                replicas[expert] += more;
                spare -= more;
            }
        }
        let limit = self.needs[for_balance].1;
        let copies = |(expert, count): (usize, usize)| self.layouts.within(count, limit / self.demand.peak(expert));
        replicas.into_iter().enumerate().map(copies).collect()
    }
}
