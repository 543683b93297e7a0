//! Plans which expert each slot holds, for the picks that an engine makes by itself.
//!
//! The search is a heuristic with no randomness. [`score`] says what a placement gives, and [`bounds`] what none can beat.

mod board;
mod budget;
mod copies;
mod fresh;
mod replan;
mod routing;
mod score;
mod shares;
mod steps;
mod swaps;

pub use fresh::plan_afresh;
pub use replan::{fewest_moves, replan};
pub use routing::Routing;
pub use score::{Figures, bounds, score};

use super::{Engine, Topology};

/// The tokens of each expert of each layer.
pub type Load = Vec<Vec<f64>>;

/// The expert in each slot of each layer. Every expert has a slot, and slots are dealt to GPUs in equal runs.
pub type Placement = Vec<Vec<usize>>;

/// What to plan for. GPUs must divide into nodes and slots into GPUs, and a GPU has no more slots than there are experts.
#[derive(Debug, Clone, Copy)]
pub struct Job {
    pub engine: Engine,
    pub topology: Topology,
    pub slots: usize,
    /// The bound on each layer's largest GPU load over its mean, under each load.
    pub max_imbalance: f64,
    /// Where the bound is missed: the share of traffic that one unit of imbalance above it is worth.
    pub imbalance_price: f64,
    /// With it, traffic is the remote nodes that a token reaches. Without, it is the tokens that cross nodes for each expert.
    pub once_per_node: Option<Routing>,
}

impl Job {
    fn slots_per_gpu(&self) -> usize {
        self.slots / self.topology.gpus
    }

    /// What a layer's plans are compared by.
    fn cost(&self, traffic: f64, imbalance: f64) -> f64 {
        traffic + self.imbalance_price * (imbalance - self.max_imbalance).max(0.0)
    }
}

/// The GPU of each slot of each expert, in ascending order.
fn gpus_of_experts(held: &[usize], experts: usize, slots_per_gpu: usize) -> Vec<Vec<usize>> {
    let mut gpus = vec![Vec::new(); experts];
    held.iter().enumerate().for_each(|(slot, &expert)| gpus[expert].push(slot / slots_per_gpu));
    gpus
}

/// Reorders each GPU's slots so that the experts that it already has stay where they are.
pub fn keep_in_place(new: &mut Placement, old: &Placement, gpus: usize) {
    for (new, old) in new.iter_mut().zip(old) {
        let size = new.len() / gpus;
        for (new, old) in new.chunks_mut(size).zip(old.chunks(size)) {
            for slot in 0..size {
                if let Some(other) = (0..size).find(|&other| new[other] == old[slot] && new[other] != old[other]) {
                    new.swap(slot, other);
                }
            }
        }
    }
}
