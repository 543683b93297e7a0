//! What a placement gives under an engine's own picks, and what no placement can beat.

use rayon::prelude::*;

use super::board::largest;
use super::{Load, Placement, Routing, gpus_of_experts};
use crate::expert::{Engine, Picker, Topology};

/// Layers without load count in none of them.
#[derive(Debug, Clone, PartialEq, serde::Serialize)]
pub struct Figures {
    /// A share of all tokens of all layers.
    pub cross_node: f64,
    pub imbalance_mean: f64,
    pub imbalance_worst: f64,
    /// For each token and layer.
    pub remote_nodes: Option<f64>,
    /// The imbalance of each layer.
    pub layers: Vec<Option<f64>>,
}

/// One layer's.
struct Tally {
    tokens: f64,
    crossing: f64,
    imbalance: f64,
    remote_nodes: Option<f64>,
}

impl Figures {
    fn of(tallies: &[Tally]) -> Self {
        let loaded = || tallies.iter().filter(|tally| tally.tokens > 0.0);
        let sum = |figure: fn(&Tally) -> f64| loaded().map(figure).sum::<f64>();
        let remote: Option<f64> = loaded().map(|tally| Some(tally.remote_nodes? * tally.tokens)).sum();
        Figures {
            cross_node: sum(|tally| tally.crossing) / sum(|tally| tally.tokens),
            imbalance_mean: sum(|tally| tally.imbalance) / loaded().count() as f64,
            imbalance_worst: loaded().map(|tally| tally.imbalance).fold(0.0, f64::max),
            remote_nodes: remote.map(|remote| remote / sum(|tally| tally.tokens)),
            layers: tallies.iter().map(|tally| (tally.tokens > 0.0).then_some(tally.imbalance)).collect(),
        }
    }
}

/// `remote_nodes` needs `routing`.
pub fn score(
    engine: Engine,
    topology: Topology,
    placement: &Placement,
    load: &Load,
    routing: Option<Routing>,
) -> Figures {
    let simulate = |row: &Vec<f64>| routing.filter(|_| largest(row) > 0.0).map(|routing| routing.simulate(row));
    let simulated: Vec<_> = load.par_iter().map(simulate).collect();
    let mut picker = Picker::new(engine, topology);
    let mut tallies = Vec::new();
    for ((held, row), simulated) in placement.iter().zip(load).zip(simulated) {
        let (tokens, mut crossing) = (row.iter().sum::<f64>(), 0.0);
        let (mut received, mut targets) = (vec![0.0; topology.gpus], Vec::new());
        for (expert, gpus) in gpus_of_experts(held, row.len(), held.len() / topology.gpus).iter().enumerate() {
            let (mut picks, sent) = (picker.pick(expert, gpus), row[expert] / topology.gpus as f64);
            for (node, picks) in picks.chunks_mut(topology.gpus_per_node).enumerate() {
                let near = topology.gpus_of(node);
                for pick in picks {
                    *pick = gpus[*pick];
                    received[*pick] += sent;
                    crossing += if near.contains(pick) { 0.0 } else { sent };
                }
            }
            targets.push(picks);
        }
        let remote_nodes = simulated.map(|tokens| tokens.remote_nodes(topology, &targets));
        tallies.push(Tally {
            tokens,
            crossing,
            imbalance: largest(&received) * topology.gpus as f64 / tokens,
            remote_nodes,
        });
    }
    Figures::of(&tallies)
}

/// Lower bounds that hold for any placement in `slots` and any pick. Each is taken alone, so no plan need reach both.
pub fn bounds(topology: Topology, slots: usize, load: &Load) -> Figures {
    let tally = |row: &Vec<f64>| {
        let (tokens, spare, others) = (row.iter().sum::<f64>(), slots - row.len(), topology.nodes() - 1);
        let mut sorted = row.clone();
        sorted.sort_by(|a, b| b.total_cmp(a));
        // A replica keeps at most one node's tokens of its expert at home, so spare slots do most for the hottest.
        let without = |rank: usize| others - spare.saturating_sub(rank * others).min(others);
        let crossing = sorted.iter().enumerate().map(|(rank, tokens)| tokens * without(rank) as f64).sum::<f64>();
        // Always splitting the heaviest replica leaves the heaviest as light as it can be.
        let (mut weights, mut replicas) = (sorted.clone(), vec![1.0; row.len()]);
        for _ in 0..spare {
            let heaviest = (0..row.len().min(spare)).max_by(|&a, &b| weights[a].total_cmp(&weights[b])).unwrap_or(0);
            replicas[heaviest] += 1.0;
            weights[heaviest] = sorted[heaviest] / replicas[heaviest];
        }
        let imbalance = (largest(&weights) * topology.gpus as f64 / tokens).max(1.0);
        Tally { tokens, crossing: crossing / topology.nodes() as f64, imbalance, remote_nodes: None }
    };
    Figures::of(&load.iter().map(tally).collect::<Vec<_>>())
}
