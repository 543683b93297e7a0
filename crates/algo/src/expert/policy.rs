//! The ways to split tokens over replicas.

use super::engine::sglang_near;
use super::flow::{Moves, Network};
use super::{Expert, Layer, Tier, Topology, Weights};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// Evenly over all replicas.
    Uniform,
    /// To the first replica on the GPU, else on the node, else evenly over all.
    Nearest,
    /// Evenly over the replicas of the nearest tier that has any.
    TierEven,
    /// Least cross-node traffic, then most on the same GPU, then the least largest load, with no GPU above uniform's largest load.
    BalancedLocal,
    /// The least largest load, then least cross-node traffic, then most on the same GPU.
    LeastLoaded,
    /// As `Nearest`, but evenly over all where the node has them all.
    SglangDynamic,
}

impl Policy {
    pub const ALL: [Policy; 6] = [
        Policy::Uniform,
        Policy::Nearest,
        Policy::TierEven,
        Policy::BalancedLocal,
        Policy::LeastLoaded,
        Policy::SglangDynamic,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Policy::Uniform => "uniform",
            Policy::Nearest => "nearest",
            Policy::TierEven => "tier-even",
            Policy::BalancedLocal => "balanced-local",
            Policy::LeastLoaded => "least-loaded",
            Policy::SglangDynamic => "sglang-dynamic",
        }
    }

    pub fn looks_at_load(self) -> bool {
        matches!(self, Policy::BalancedLocal | Policy::LeastLoaded)
    }
}

/// The weights of each expert of `layer`. `slack` raises the cap of [`Policy::BalancedLocal`] by that fraction.
pub fn plan(layer: &Layer, policy: Policy, slack: f64) -> Vec<Weights> {
    let each = |rule: fn(Topology, &Expert) -> Weights| -> Vec<Weights> {
        layer.experts.iter().map(|expert| rule(layer.topology, expert)).collect()
    };
    match policy {
        Policy::Uniform => each(uniform),
        Policy::Nearest => each(nearest),
        Policy::TierEven => each(tier_even),
        Policy::SglangDynamic => each(sglang_dynamic),
        Policy::BalancedLocal => {
            let network = Network::new(layer, each(tier_even));
            let cap = layer.largest_load(&each(uniform)) * (1.0 + slack);
            // Room under the cap that buys no locality is left unused.
            let cap = cap.min(network.least_cap(Moves::Free));
            network.into_plan(cap)
        }
        Policy::LeastLoaded => {
            let network = Network::new(layer, each(tier_even));
            let cap = network.least_cap(Moves::Any);
            network.into_plan(cap)
        }
    }
}

fn uniform(topology: Topology, expert: &Expert) -> Weights {
    Weights::from_rows(topology.gpus, expert.replicas.len(), |_, row| row.fill(1.0))
}

fn nearest(topology: Topology, expert: &Expert) -> Weights {
    Weights::from_rows(topology.gpus, expert.replicas.len(), |source, row| {
        match super::pick::nearby(source, &expert.replicas, topology.gpus_per_node) {
            Some(index) => row[index] = 1.0,
            None => row.fill(1.0),
        }
    })
}

fn sglang_dynamic(topology: Topology, expert: &Expert) -> Weights {
    let gpus: Vec<_> = expert.replicas.iter().map(|replica| replica.gpu).collect();
    Weights::from_rows(topology.gpus, gpus.len(), |source, row| match sglang_near(topology, source, &gpus) {
        Some(index) => row[index] = 1.0,
        None => row.fill(1.0),
    })
}

fn tier_even(topology: Topology, expert: &Expert) -> Weights {
    Weights::from_rows(topology.gpus, expert.replicas.len(), |source, row| {
        let tiers = || expert.replicas.iter().map(|replica| topology.tier(source, replica.gpu));
        let nearest = tiers().min().unwrap_or(Tier::CrossNode);
        row.iter_mut().zip(tiers()).for_each(|(weight, tier)| *weight = f64::from(tier == nearest));
    })
}
