//! Rounds weights to one slot for each source and expert, for runtimes that dispatch from a table.
//!
//! The best such table is a scheduling problem with no fast exact method, and often none meets the cap. This is a heuristic.

use std::collections::VecDeque;

use super::{Expert, Layer, Policy, Weights};

/// Bounds the search on layers where it would go on finding tiny gains.
const MAX_CHAINS_PER_GPU: usize = 16;

/// Weights of 0 or 1 that stay close to `exact`, the plan of `policy`.
pub fn round_to_one_slot(layer: &Layer, policy: Policy, exact: &[Weights]) -> Vec<Weights> {
    let mut surplus = vec![0.0; layer.topology.gpus];
    let picks = layer.experts.iter().zip(exact).map(|(expert, weights)| deal(layer, expert, weights, &mut surplus));
    let mut table = Table { layer, exact, picks: picks.collect() };
    if policy.looks_at_load() {
        table.relieve(layer.largest_load(exact));
        table.bring_closer();
    }
    table.weights()
}

/// Gives each source, among the replicas it uses, the one that is owed most. `surplus` is each GPU's rounding error so far.
fn deal(layer: &Layer, expert: &Expert, weights: &Weights, surplus: &mut [f64]) -> Vec<usize> {
    let mut owed = vec![0.0; expert.replicas.len()];
    let pick = |row: &[f64]| {
        owed.iter_mut().zip(row).for_each(|(owed, weight)| *owed += weight);
        let claim = |index: usize| ((owed[index] * 1e6_f64).round(), -surplus[expert.replicas[index].gpu]);
        let used = (0..row.len()).filter(|&index| row[index] > 0.0);
        let chosen = used.reduce(|best, next| if claim(next) > claim(best) { next } else { best }).unwrap_or(0);
        owed[chosen] -= 1.0;
        chosen
    };
    let picks = weights.rows().map(pick).collect();
    for (replica, owed) in expert.replicas.iter().zip(owed) {
        surplus[replica.gpu] -= owed * layer.tokens_per_source(expert);
    }
    picks
}

struct Table<'a> {
    layer: &'a Layer,
    exact: &'a [Weights],
    /// The replica of each expert and source.
    picks: Vec<Vec<usize>>,
}

/// One source sends one expert's tokens to another replica.
#[derive(Debug, Clone, Copy)]
struct Move {
    expert: usize,
    source: usize,
    replica: usize,
    from: usize,
    to: usize,
    tokens: f64,
}

impl Table<'_> {
    fn weights(&self) -> Vec<Weights> {
        let weights = |(expert, picks): (&Expert, &Vec<usize>)| {
            Weights::from_rows(picks.len(), expert.replicas.len(), |source, row| row[picks[source]] = 1.0)
        };
        self.layer.experts.iter().zip(&self.picks).map(weights).collect()
    }

    /// Lowers the largest load towards `target`, for as long as a chain of moves does so.
    fn relieve(&mut self, target: f64) {
        let mut loads = self.layer.gpu_loads(&self.weights());
        let mut hosted = vec![Vec::new(); loads.len()];
        for (index, expert) in self.layer.experts.iter().enumerate().filter(|(_, expert)| expert.spans_gpus()) {
            expert.replicas.chunk_by(|a, b| a.gpu == b.gpu).for_each(|on_gpu| hosted[on_gpu[0].gpu].push(index));
        }
        for _ in 0..MAX_CHAINS_PER_GPU * loads.len() {
            let busiest = (0..loads.len()).max_by(|&a, &b| loads[a].total_cmp(&loads[b]));
            let overloaded = busiest.filter(|&gpu| loads[gpu] > target * (1.0 + 1e-9));
            let Some(chain) = overloaded.and_then(|gpu| self.chain(gpu, &loads, &hosted)) else { return };
            for step in chain {
                self.picks[step.expert][step.source] = step.replica;
                loads[step.from] -= step.tokens;
                loads[step.to] += step.tokens;
            }
        }
    }

    /// Moves sources to nearer replicas wherever that does not raise the largest load.
    fn bring_closer(&mut self) {
        let mut loads = self.layer.gpu_loads(&self.weights());
        let peak = loads.iter().copied().fold(0.0, f64::max) * (1.0 + 1e-12);
        for (expert, picks) in self.layer.experts.iter().zip(&mut self.picks) {
            let tokens = self.layer.tokens_per_source(expert);
            let gpu = |replica: usize| expert.replicas[replica].gpu;
            for (source, pick) in picks.iter_mut().enumerate() {
                let tier = |replica: usize| self.layer.topology.tier(source, gpu(replica));
                let better = |&other: &usize| tier(other) < tier(*pick) && loads[gpu(other)] + tokens <= peak;
                if let Some(nearer) = (0..expert.replicas.len()).filter(better).min_by_key(|&other| tier(other)) {
                    loads[gpu(*pick)] -= tokens;
                    loads[gpu(nearer)] += tokens;
                    *pick = nearer;
                }
            }
        }
    }

    /// The fewest moves, each passing load on from the one before, that leave all their GPUs under the load of `busiest`.
    fn chain(&self, busiest: usize, loads: &[f64], hosted: &[Vec<usize>]) -> Option<Vec<Move>> {
        let peak = loads[busiest] * (1.0 - 1e-9);
        let mut arrival: Vec<Option<Move>> = vec![None; loads.len()];
        let mut queue = VecDeque::from([busiest]);
        while let Some(gpu) = queue.pop_front() {
            let before: Vec<Move> = std::iter::successors(arrival[gpu], |step| arrival[step.from]).collect();
            let load = loads[gpu] + before.first().map_or(0.0, |step| step.tokens);
            let mut moves: Vec<Move> = hosted[gpu].iter().flat_map(|&expert| self.moves(expert, gpu)).collect();
            moves.retain(|step| load - step.tokens < peak);
            moves.sort_by(|a, b| a.tokens.total_cmp(&b.tokens));
            for step in moves {
                // A chain may come back to the busiest GPU with less than it took away.
                let sent = before.iter().find(|earlier| earlier.from == step.to).map(|earlier| earlier.tokens);
                if sent.is_some() && step.to != busiest {
                    continue;
                }
                if loads[step.to] + step.tokens - sent.unwrap_or(0.0) < peak {
                    return Some([&before[..], &[step]].concat());
                }
                if step.to != busiest && arrival[step.to].is_none() {
                    arrival[step.to] = Some(step);
                    queue.push_back(step.to);
                }
            }
        }
        None
    }

    /// For each replica elsewhere, the move off GPU `from` that loses least locality.
    /// A source goes farther only to a replica that its exact weights use.
    fn moves(&self, index: usize, from: usize) -> Vec<Move> {
        let (expert, topology) = (&self.layer.experts[index], self.layer.topology);
        let served = |&source: &usize| expert.replicas[self.picks[index][source]].gpu == from;
        let sources: Vec<usize> = (0..topology.gpus).filter(served).collect();
        let best = |(replica, to): (usize, usize)| {
            let loss = |source: usize| topology.tier(source, to) as i8 - topology.tier(source, from) as i8;
            let allowed = |&source: &usize| loss(source) <= 0 || self.exact[index].row(source)[replica] > 0.0;
            let source = sources.iter().copied().filter(allowed).min_by_key(|&source| loss(source))?;
            Some(Move { expert: index, source, replica, from, to, tokens: self.layer.tokens_per_source(expert) })
        };
        let elsewhere = expert.replicas.iter().map(|replica| replica.gpu).enumerate().filter(|&(_, gpu)| gpu != from);
        elsewhere.filter_map(best).collect()
    }
}
