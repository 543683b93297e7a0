//! Simulated tokens, for a transport that sends a token to a node once however many of its experts are there.
//!
//! A load does not say which experts were chosen together, so that is modelled.

use std::sync::LazyLock;

use crate::expert::{Topology, mix};

const TOKENS_PER_LAYER: usize = 1024;

/// Lets a token fill its choices where too few experts have any load.
const LEAST_WEIGHT: f64 = 1e-12;

/// Evenly spaced quantiles, which spare two logarithms for each draw.
static GUMBEL: LazyLock<[f64; 4096]> =
    LazyLock::new(|| std::array::from_fn(|index| -(-((index as f64 + 0.5) / 4096.0).ln()).ln()));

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
    /// An expert's score is the logarithm of its load plus Gumbel noise, under which it wins in proportion to that load.
    /// As in DeepSeek-V3, groups are ranked by the sum of their two best scores, and experts are taken from the best groups.
    pub(super) fn simulate(self, load: &[f64]) -> Tokens {
        let (size, total) = (load.len() / self.groups, load.iter().sum::<f64>());
        let logs: Vec<_> = load.iter().map(|tokens| (tokens / total + LEAST_WEIGHT).ln()).collect();
        let mut state = load.iter().fold(0, |state, tokens| mix(state, (tokens / total * 1e6) as i64));
        let mut scores = Vec::new();
        let token = |_| {
            state = mix(state, 0);
            scores.clear();
            scores.extend(logs.iter().zip(0..).map(|(log, id)| log + GUMBEL[mix(state, id) as usize % GUMBEL.len()]));
            let groups = best(scores.chunks(size).map(two_best).zip(0..), self.top_groups);
            let open = groups.into_iter().flat_map(|group| group * size..(group + 1) * size);
            best(open.map(|expert| (scores[expert], expert)), self.top_k)
        };
        Tokens((0..TOKENS_PER_LAYER).map(token).collect())
    }
}

fn two_best(scores: &[f64]) -> f64 {
    let keep = |(first, second): (f64, f64), &score: &f64| (first.max(score), second.max(first.min(score)));
    let (first, second) = scores.iter().fold((f64::MIN, f64::MIN), keep);
    if scores.len() > 1 { first + second } else { first }
}

fn best(scored: impl Iterator<Item = (f64, usize)>, count: usize) -> Vec<usize> {
    let mut scored: Vec<_> = scored.collect();
    scored.select_nth_unstable_by(count - 1, |a, b| b.0.total_cmp(&a.0));
    scored[..count].iter().map(|item| item.1).collect()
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
