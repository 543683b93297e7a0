//! The nearest replica: on the same GPU, else on the same node, else in turn.

use super::{Replica, Tier};

/// The replica that `source` sends to. `replicas` must be sorted.
pub fn pick_expert(source: usize, replicas: &[Replica], gpus_per_node: usize, seed: u64) -> Option<Replica> {
    if let Some(index) = nearby(source, replicas, gpus_per_node) {
        return Some(replicas[index]);
    }
    let nodes = replicas.chunk_by(|a, b| a.gpu / gpus_per_node == b.gpu / gpus_per_node);
    let served_nearby = nodes.filter(|on_node| on_node[0].gpu < source).count() * gpus_per_node;
    let turn = (source - served_nearby).checked_rem(replicas.len())?;
    let mut order = replicas.to_vec();
    order.sort_by_key(|replica| mix(seed, replica.slot));
    Some(order[turn])
}

/// The index of the first replica on `source`, else on its node.
pub(super) fn nearby(source: usize, replicas: &[Replica], gpus_per_node: usize) -> Option<usize> {
    let first_in = |tier| replicas.iter().position(|replica| Tier::between(source, replica.gpu, gpus_per_node) == tier);
    first_in(Tier::SameGpu).or_else(|| first_in(Tier::SameNode))
}

/// A SplitMix64 step. It is spelled out because picks must be the same in every version and on every worker.
pub fn mix(state: u64, value: i64) -> u64 {
    let z = (state ^ value as u64).wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}
