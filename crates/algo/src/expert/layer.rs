//! One MoE layer: where its experts are, and how many tokens each gets.

use super::Weights;

/// Planning takes time and memory in proportion to GPUs times slots.
pub const MAX_GPUS: usize = 4096;
pub const MAX_SLOTS: usize = 16_384;

/// How far a token travels, nearest first.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    SameGpu,
    SameNode,
    CrossNode,
}

impl Tier {
    pub fn name(self) -> &'static str {
        match self {
            Tier::SameGpu => "same_gpu",
            Tier::SameNode => "same_node",
            Tier::CrossNode => "cross_node",
        }
    }

    pub fn between(source: usize, gpu: usize, gpus_per_node: usize) -> Tier {
        if source == gpu {
            Tier::SameGpu
        } else if source / gpus_per_node == gpu / gpus_per_node {
            Tier::SameNode
        } else {
            Tier::CrossNode
        }
    }
}

#[derive(Debug, Clone, Copy)]
pub struct Topology {
    pub gpus: usize,
    pub gpus_per_node: usize,
}

impl Topology {
    pub fn tier(self, source: usize, gpu: usize) -> Tier {
        Tier::between(source, gpu, self.gpus_per_node)
    }

    pub fn node(self, gpu: usize) -> usize {
        gpu / self.gpus_per_node
    }

    pub fn nodes(self) -> usize {
        self.gpus.div_ceil(self.gpus_per_node)
    }

    pub fn gpus_of(self, node: usize) -> std::ops::Range<usize> {
        node * self.gpus_per_node..self.gpus.min((node + 1).saturating_mul(self.gpus_per_node))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Replica {
    pub gpu: usize,
    pub slot: i64,
}

#[derive(Debug, Clone)]
pub struct Expert {
    pub id: i64,
    pub tokens: f64,
    /// Sorted, so that those of one GPU, and of one node, lie together. Never empty.
    pub replicas: Vec<Replica>,
}

impl Expert {
    /// Whether any choice of replica can move load from one GPU to another.
    pub fn spans_gpus(&self) -> bool {
        self.replicas.iter().any(|replica| replica.gpu != self.replicas[0].gpu)
    }
}

#[derive(Debug, Clone)]
pub struct Layer {
    pub topology: Topology,
    pub experts: Vec<Expert>,
}

impl Layer {
    /// From each slot with its expert's id and tokens, in any order.
    pub fn new(topology: Topology, mut slots: Vec<(Replica, i64, f64)>) -> Self {
        slots.sort_unstable_by_key(|&(replica, id, _)| (id, replica));
        let expert = |slots: &[(Replica, i64, f64)]| Expert {
            id: slots[0].1,
            tokens: slots[0].2,
            replicas: slots.iter().map(|slot| slot.0).collect(),
        };
        Layer { topology, experts: slots.chunk_by(|a, b| a.1 == b.1).map(expert).collect() }
    }

    /// The tokens that one GPU sends to `expert`.
    pub fn tokens_per_source(&self, expert: &Expert) -> f64 {
        expert.tokens / self.topology.gpus as f64
    }

    /// The tokens that each GPU receives, given one [`Weights`] for each expert.
    pub fn gpu_loads(&self, plan: &[Weights]) -> Vec<f64> {
        let mut loads = vec![0.0; self.topology.gpus];
        for (expert, weights) in self.experts.iter().zip(plan) {
            for (replica, sources) in expert.replicas.iter().zip(weights.sources_per_replica()) {
                loads[replica.gpu] += sources * self.tokens_per_source(expert);
            }
        }
        loads
    }

    pub fn largest_load(&self, plan: &[Weights]) -> f64 {
        self.gpu_loads(plan).into_iter().fold(0.0, f64::max)
    }
}
