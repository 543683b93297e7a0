//! Simulated tokens, for a transport that sends a token to a node once however many of its experts are there.
//!
//! A load does not say which experts were chosen together, so that is modelled.

use crate::expert::{Topology, mix};

const TOKENS_PER_LAYER: usize = 1024;

/// Lets a token fill its choices where too few experts have any load.
const LEAST_WEIGHT: f64 = 1e-12;

/// Group-limited routing. Groups are equal runs of experts, and `top_groups` of them hold at least `top_k` experts.
#[derive(Debug, Clone, Copy)]
pub struct Routing {
    pub top_k: usize,
    pub groups: usize,
    pub top_groups: usize,
}

/// The experts of each token.
pub(super) struct Tokens(Vec<Vec<usize>>);

impl Routing {
    /// Each token draws its groups, then its experts among theirs, in proportion to their load and without repeats.
    pub(super) fn simulate(self, load: &[f64]) -> Tokens {
        let (size, total) = (load.len() / self.groups, load.iter().sum::<f64>());
        let experts: Vec<_> = load.iter().map(|tokens| tokens / total + LEAST_WEIGHT).zip(0..).collect();
        let groups: Vec<_> = experts.chunks(size).map(|group| group.iter().map(|one| one.0).sum()).zip(0..).collect();
        let mut state = load.iter().fold(0, |state, tokens| mix(state, (tokens / total * 1e6) as i64));
        let token = |_| {
            let chosen = draw(groups.clone(), self.top_groups, &mut state);
            let open = chosen.into_iter().flat_map(|group| &experts[group * size..][..size]);
            draw(open.copied().collect(), self.top_k, &mut state)
        };
        Tokens((0..TOKENS_PER_LAYER).map(token).collect())
    }
}

fn draw(mut weighted: Vec<(f64, usize)>, count: usize, state: &mut u64) -> Vec<usize> {
    let mut total: f64 = weighted.iter().map(|item| item.0).sum();
    let next = |_| {
        *state = mix(*state, 0);
        let mut rest = total * (*state as f64 / u64::MAX as f64);
        let passes = |item: &(f64, usize)| {
            rest -= item.0;
            rest < 0.0
        };
        let (weight, chosen) = weighted.swap_remove(weighted.iter().position(passes).unwrap_or(0));
        total -= weight;
        chosen
    };
    (0..count).map(next).collect()
}

impl Tokens {
    /// The mean number of other nodes that a token is sent to. `targets` has the GPU for each expert and source.
    pub fn remote_nodes(&self, topology: Topology, targets: &[Vec<usize>]) -> f64 {
        let remote = |(index, experts): (usize, &Vec<usize>)| {
            let source = index * topology.gpus.max(self.0.len()) / self.0.len() % topology.gpus;
            let mut nodes: Vec<_> = experts.iter().map(|&expert| topology.node(targets[expert][source])).collect();
            nodes.retain(|&node| node != topology.node(source));
            nodes.sort_unstable();
            nodes.dedup();
            nodes.len()
        };
        self.0.iter().enumerate().map(remote).sum::<usize>() as f64 / self.0.len() as f64
    }
}
