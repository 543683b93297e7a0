//! The part of an expert's tokens that each replica gets, without going through every source.

use std::ops::Range;

use super::Job;
use crate::expert::Engine;
use crate::expert::engine::turn;

/// Parts of all tokens of one expert.
#[derive(Debug, Clone, Copy, Default)]
pub struct Share {
    pub all: f64,
    /// From other nodes.
    pub remote: f64,
}

/// Exact for vllm-ascend. SGLang's drawn fallback is replaced by its mean.
pub struct Shares {
    pub job: Job,
    /// For each number of replicas, what each gets of expert 0 under vllm-ascend.
    turns: Vec<Vec<f64>>,
}

impl Shares {
    pub fn new(job: Job) -> Self {
        let gpus = job.topology.gpus;
        let mut turns = Vec::new();
        if let Engine::VllmAscend { tensor_parallel } = job.engine {
            turns.extend((1..=gpus).map(|replicas| {
                let mut parts = vec![0.0; replicas];
                (0..gpus).for_each(|source| parts[turn(source, 0, tensor_parallel) % replicas] += 1.0 / gpus as f64);
                parts
            }));
        }
        Shares { job, turns }
    }

    /// Appends a share for each of `gpus`, which ascend and differ.
    pub fn of(&self, expert: usize, gpus: &[usize], shares: &mut Vec<Share>) {
        let (topology, replicas) = (self.job.topology, gpus.len());
        if let Engine::VllmAscend { tensor_parallel } = self.job.engine {
            let (first, remote) = (turn(0, expert, tensor_parallel) % replicas, 1.0 - 1.0 / topology.nodes() as f64);
            let (early, late) = self.turns[replicas - 1].split_at(replicas - first);
            return shares.extend(late.iter().chain(early).map(|&all| Share { all, remote: all * remote }));
        }
        let source = 1.0 / topology.gpus as f64;
        let nodes = || gpus.chunk_by(|&a, &b| topology.node(a) == topology.node(b));
        let holding = nodes().count();
        let remote = (1.0 - (holding * topology.gpus_per_node) as f64 * source) / replicas as f64;
        for on_node in nodes() {
            for index in 0..on_node.len() {
                let all = match index {
                    _ if holding == 1 => 1.0 / replicas as f64,
                    0 => remote + (topology.gpus_per_node + 1 - on_node.len()) as f64 * source,
                    _ => remote + source,
                };
                shares.push(Share { all, remote });
            }
        }
    }

    /// The GPUs to which replica `index` can go while every replica keeps its share, and every later draw stays the same.
    pub fn room(&self, gpus: &[usize], index: usize, is_drawn: bool) -> Range<usize> {
        let topology = self.job.topology;
        let start = index.checked_sub(1).map_or(0, |before| gpus[before] + 1);
        let end = gpus.get(index + 1).copied().unwrap_or(topology.gpus);
        if gpus.len() == 1 || self.job.engine != Engine::Sglang {
            return start..end;
        }
        let node = topology.gpus_of(topology.node(gpus[index]));
        match is_drawn && gpus.iter().all(|gpu| node.contains(gpu)) {
            true => 0..0,
            false => start.max(node.start)..end.min(node.end),
        }
    }
}
