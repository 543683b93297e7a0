//! The replica that a serving engine picks by itself, once it has loaded a placement.

use super::Topology;
use super::twister::Twister;

const SGLANG_SEED: u32 = 42;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    /// SGLang 1.0.1 with `--ep-dispatch-algorithm static` and an all-to-all backend.
    Sglang,
    /// vllm-ascend 0.23.
    VllmAscend { tensor_parallel: usize },
}

/// An engine's picks. SGLang draws them from one random stream, so experts must come in order, layer by layer.
#[derive(Clone)]
pub struct Picker {
    engine: Engine,
    topology: Topology,
    /// Every rank has a stream, and draws only where it lacks a near replica. Ranks that have drawn alike share one here.
    streams: Vec<(Twister, Vec<usize>)>,
}

impl Picker {
    pub fn new(engine: Engine, topology: Topology) -> Self {
        Picker { engine, topology, streams: vec![(Twister::new(SGLANG_SEED), (0..topology.gpus).collect())] }
    }

    /// For each source, an index into `gpus`, which has the GPU of each of the expert's slots in ascending order.
    pub fn pick(&mut self, expert: usize, gpus: &[usize]) -> Vec<usize> {
        match self.engine {
            _ if gpus.len() == 1 => vec![0; self.topology.gpus],
            Engine::Sglang => self.nearest_or_drawn(gpus),
            Engine::VllmAscend { tensor_parallel } => {
                // Of an expert's slots on one card, the last is kept.
                let kept: Vec<_> = (0..gpus.len()).filter(|&index| gpus.get(index + 1) != Some(&gpus[index])).collect();
                (0..self.topology.gpus).map(|source| kept[turn(source, expert, tensor_parallel) % kept.len()]).collect()
            }
        }
    }

    fn nearest_or_drawn(&mut self, gpus: &[usize]) -> Vec<usize> {
        let near: Vec<_> = (0..self.topology.gpus).map(|source| sglang_near(self.topology, source, gpus)).collect();
        let lacking: Vec<_> = (0..near.len()).filter(|&source| near[source].is_none()).collect();
        let mut picks: Vec<_> = near.iter().map(|pick| pick.unwrap_or(0)).collect();
        let left_over = lacking.len() % gpus.len();
        let even: Vec<_> = (0..gpus.len()).cycle().take(lacking.len() - left_over).collect();
        let (mut dealt, mut parted) = (Vec::new(), Vec::new());
        for (stream, ranks) in &mut self.streams {
            if ranks.iter().all(|&rank| near[rank].is_some()) {
                continue;
            }
            let served: Vec<_> = ranks.extract_if(.., |rank| near[*rank].is_some()).collect();
            if !served.is_empty() {
                parted.push((stream.clone(), served));
            }
            dealt.clone_from(&even);
            dealt.extend(stream.sample(gpus.len(), left_over));
            stream.shuffle(&mut dealt);
            ranks.iter().for_each(|&rank| picks[rank] = dealt[lacking.partition_point(|&other| other < rank)]);
        }
        self.streams.extend(parted);
        picks
    }
}

/// vllm-ascend takes the replica of this number, modulo how many there are.
pub(super) fn turn(source: usize, expert: usize, tensor_parallel: usize) -> usize {
    if tensor_parallel > 1 { source % tensor_parallel + source / tensor_parallel + expert } else { source }
}

/// The first replica on `source`, else the first on its node, unless that node has them all.
pub(super) fn sglang_near(topology: Topology, source: usize, gpus: &[usize]) -> Option<usize> {
    let first_from = |gpu: usize| gpus.partition_point(|&other| other < gpu);
    let (own, node) = (first_from(source), topology.gpus_of(topology.node(source)));
    let on_node = first_from(node.start)..first_from(node.end);
    match gpus.get(own) == Some(&source) {
        true => Some(own),
        false => (1..gpus.len()).contains(&on_node.len()).then_some(on_node.start),
    }
}
