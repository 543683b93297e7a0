//! How every source splits its tokens over the replicas of one expert.

use super::{Expert, Topology};

/// Weights under this are rounding error, not a decision.
const DUST: f64 = 1e-9;

/// A row for each source GPU and a column for each replica. Rows sum to 1.
#[derive(Debug, Clone, PartialEq)]
pub struct Weights {
    replicas: usize,
    cells: Vec<f64>,
}

impl Weights {
    /// `fill` sets each source's row to numbers in proportion to its weights.
    pub(super) fn from_rows(sources: usize, replicas: usize, mut fill: impl FnMut(usize, &mut [f64])) -> Self {
        if replicas == 1 {
            return Weights { replicas, cells: vec![1.0; sources] };
        }
        let mut cells = vec![0.0; sources * replicas];
        for (source, row) in cells.chunks_mut(replicas).enumerate() {
            fill(source, row);
            row.iter_mut().filter(|weight| **weight < DUST).for_each(|weight| *weight = 0.0);
            let total: f64 = row.iter().sum();
            row.iter_mut().for_each(|weight| *weight /= total);
        }
        Weights { replicas, cells }
    }

    /// The most local weights under which each replica receives `received` sources' worth of tokens.
    ///
    /// A GPU first serves itself, then its node, then the rest. Replicas on one GPU must receive alike.
    pub(super) fn most_local(topology: Topology, expert: &Expert, received: &[f64]) -> Self {
        let replicas = &expert.replicas;
        let mut on_gpu = vec![0.0; topology.gpus];
        for (replica, received) in replicas.iter().zip(received) {
            on_gpu[replica.gpu] += received;
        }
        let unsent = |source: usize| (1.0 - on_gpu[source]).max(0.0);
        let from_own_gpu = |index: usize| received[index] / on_gpu[replicas[index].gpu].max(1.0);
        let unfilled = |index: usize| received[index] - from_own_gpu(index);

        // Inside a node, either what is unsent or what is unfilled runs out. The rest of the other crosses nodes.
        let nodes = topology.nodes();
        let node_unsent: Vec<f64> = (0..nodes).map(|node| topology.gpus_of(node).map(unsent).sum()).collect();
        let mut node_unfilled = vec![0.0; nodes];
        for (index, replica) in replicas.iter().enumerate() {
            node_unfilled[topology.node(replica.gpu)] += unfilled(index);
        }
        let part = |part: f64, whole: f64| if whole > 0.0 { part.max(0.0) / whole } else { 0.0 };
        let leaving = |node: usize| part(node_unsent[node] - node_unfilled[node], node_unsent[node]);
        let entering = |node: usize| part(node_unfilled[node] - node_unsent[node], node_unfilled[node]);
        let crossing: f64 = (0..nodes).map(|node| node_unfilled[node] * entering(node)).sum();

        Self::from_rows(topology.gpus, replicas.len(), |source, row| {
            let home = topology.node(source);
            for (index, replica) in replicas.iter().enumerate() {
                let node = topology.node(replica.gpu);
                row[index] = if replica.gpu == source {
                    from_own_gpu(index)
                } else if node == home {
                    unsent(source) * part(unfilled(index), node_unsent[node].max(node_unfilled[node]))
                } else {
                    unsent(source) * leaving(home) * part(unfilled(index) * entering(node), crossing)
                };
            }
        })
    }

    /// In the order of the sources.
    pub fn rows(&self) -> impl Iterator<Item = &[f64]> {
        self.cells.chunks(self.replicas)
    }

    pub fn row(&self, source: usize) -> &[f64] {
        &self.cells[source * self.replicas..][..self.replicas]
    }

    /// How many sources' worth of tokens each replica receives.
    pub fn sources_per_replica(&self) -> Vec<f64> {
        let mut totals = vec![0.0; self.replicas];
        for row in self.rows() {
            totals.iter_mut().zip(row).for_each(|(total, weight)| *total += weight);
        }
        totals
    }
}
