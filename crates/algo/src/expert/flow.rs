//! The most local dispatch under a cap on each GPU's load, as a min-cost flow.
//!
//! Locality depends only on how many of an expert's tokens each GPU takes: a node can serve its own sources' tokens without
//! crossing nodes, and a GPU its own without leaving it. So the network needs no vertex for each source. Tokens flow from an
//! expert to each node that hosts it and on to each hosting GPU, free up to the local supply and at a cost beyond it.
//!
//! The flow starts as the most local one with no cap, and load above the cap drains along cheapest paths. That keeps it
//! optimal (successive shortest paths), and leaves alone whatever need not move.

use std::collections::VecDeque;

use super::{Layer, Weights};

const LEAVING_GPU_COST: i64 = 1;
/// More than any path can save by keeping tokens on their GPU, so that cross-node traffic is minimised first.
const LEAVING_NODE_COST: i64 = 1 << 24;
/// Amounts under this fraction of the mean load count as nothing.
const TOLERANCE: f64 = 1e-12;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Moves {
    /// Only those that lose no locality.
    Free,
    Any,
}

pub(super) struct Network<'a> {
    layer: &'a Layer,
    start: Vec<Weights>,
    /// For each expert, the link into the GPU of each replica. Empty if its tokens cannot move.
    links: Vec<Vec<Link>>,
    flow: Flow,
}

impl<'a> Network<'a> {
    /// `start` must be as local as the placement allows.
    pub fn new(layer: &'a Layer, start: Vec<Weights>) -> Self {
        let topology = layer.topology;
        let mut flow = Flow::new(layer.gpu_loads(&start));
        let mut links = vec![Vec::new(); start.len()];
        for ((expert, weights), links) in layer.experts.iter().zip(&start).zip(&mut links) {
            if !expert.spans_gpus() || expert.tokens == 0.0 {
                continue;
            }
            let per_source = layer.tokens_per_source(expert);
            let received = weights.sources_per_replica();
            let shares: Vec<(usize, f64)> = expert.replicas.iter().map(|replica| replica.gpu).zip(received).collect();
            let tokens = |shares: &[(usize, f64)]| per_source * shares.iter().map(|share| share.1).sum::<f64>();
            let root = flow.add_vertex();
            for on_node in shares.chunk_by(|a, b| topology.node(a.0) == topology.node(b.0)) {
                let node = flow.add_vertex();
                let sources = topology.gpus_of(topology.node(on_node[0].0)).len() as f64;
                flow.add_link(root, node, tokens(on_node), sources * per_source, LEAVING_NODE_COST);
                for on_gpu in on_node.chunk_by(|a, b| a.0 == b.0) {
                    let link = flow.add_link(node, on_gpu[0].0, tokens(on_gpu), per_source, LEAVING_GPU_COST);
                    links.extend(on_gpu.iter().map(|_| link));
                }
            }
        }
        Network { layer, start, links, flow }
    }

    /// The least largest load that such moves can reach.
    pub fn least_cap(&self, moves: Moves) -> f64 {
        let mut trial = self.flow.clone();
        let mut cap = mean(&trial.loads);
        // No load can leave the GPUs at which draining stops, so their mean is the next lower bound.
        while let Some(trapped) = trial.drain(cap, moves) {
            cap = mean(&trapped).max(cap + trial.tolerance);
        }
        cap
    }

    /// The most local plan under `cap`, which must be attainable.
    pub fn into_plan(mut self, cap: f64) -> Vec<Weights> {
        let before = self.flow.clone();
        self.flow.drain(cap, Moves::Any);
        for ((expert, weights), links) in self.layer.experts.iter().zip(&mut self.start).zip(&self.links) {
            if links.iter().all(|&link| self.flow.carried(link) == before.carried(link)) {
                continue;
            }
            let per_source = self.layer.tokens_per_source(expert);
            let share = |same_gpu: &[Link]| self.flow.carried(same_gpu[0]) / per_source / same_gpu.len() as f64;
            let shares = links.chunk_by(|a, b| a == b).flat_map(|same_gpu| vec![share(same_gpu); same_gpu.len()]);
            *weights = Weights::most_local(self.layer.topology, expert, &shares.collect::<Vec<_>>());
        }
        self.start
    }
}

fn mean(loads: &[f64]) -> f64 {
    loads.iter().sum::<f64>() / loads.len() as f64
}

/// The first of four arcs: a free one and its reverse, then a costly one and its reverse.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct Link(usize);

/// Arc `i ^ 1` is the reverse of arc `i`.
#[derive(Debug, Clone, Copy)]
struct Arc {
    to: usize,
    room: f64,
    cost: i64,
}

/// Cost, then number of arcs. Counting arcs keeps the shortest paths free of cycles.
type Distance = (i64, u32);
const UNREACHED: Distance = (i64::MAX, 0);

/// A residual network whose first vertices are the GPUs.
#[derive(Debug, Clone)]
struct Flow {
    loads: Vec<f64>,
    tolerance: f64,
    arcs: Vec<Arc>,
    leaving: Vec<Vec<usize>>,
}

impl Flow {
    fn new(loads: Vec<f64>) -> Self {
        let tolerance = (mean(&loads) * TOLERANCE).max(f64::MIN_POSITIVE);
        Flow { tolerance, arcs: Vec::new(), leaving: vec![Vec::new(); loads.len()], loads }
    }

    fn add_vertex(&mut self) -> usize {
        self.leaving.push(Vec::new());
        self.leaving.len() - 1
    }

    /// Joins two vertices so that the first `free` tokens cost nothing and each further one costs `cost`.
    fn add_link(&mut self, from: usize, to: usize, carried: f64, free: f64, cost: i64) -> Link {
        let link = Link(self.arcs.len());
        for (carried, capacity, cost) in
            [(carried.min(free), free, 0), ((carried - free).max(0.0), f64::INFINITY, cost)]
        {
            self.leaving[from].push(self.arcs.len());
            self.arcs.push(Arc { to, room: capacity - carried, cost });
            self.leaving[to].push(self.arcs.len());
            self.arcs.push(Arc { to: from, room: carried, cost: -cost });
        }
        link
    }

    fn carried(&self, link: Link) -> f64 {
        self.arcs[link.0 + 1].room + self.arcs[link.0 + 3].room
    }

    /// Moves load above `cap` to GPUs under it, cheapest first. If some must stay, gives the loads of the GPUs it can reach.
    fn drain(&mut self, cap: f64, moves: Moves) -> Option<Vec<f64>> {
        let dearest = if moves == Moves::Free { 0 } else { UNREACHED.0 - 1 };
        loop {
            let gpus = 0..self.loads.len();
            let overloaded: Vec<usize> = gpus.clone().filter(|&gpu| self.loads[gpu] - cap > self.tolerance).collect();
            if overloaded.is_empty() {
                return None;
            }
            let distances = self.distances(&overloaded);
            let reached = gpus.filter(|&gpu| distances[gpu].0 <= dearest);
            let Some(cost) = reached.clone().filter(|&gpu| self.has_room(gpu, cap)).map(|gpu| distances[gpu].0).min()
            else {
                return Some(reached.map(|gpu| self.loads[gpu]).collect());
            };
            let mut tried = vec![0; self.leaving.len()];
            for gpu in overloaded {
                while self.loads[gpu] - cap > self.tolerance
                    && let Some(path) = self.path_to_room(gpu, cap, cost, &distances, &mut tried)
                {
                    self.push(gpu, &path, cap);
                }
            }
        }
    }

    fn has_room(&self, vertex: usize, cap: f64) -> bool {
        self.loads.get(vertex).is_some_and(|load| cap - load > self.tolerance)
    }

    /// The distance at the end of `arc`, if it has room.
    fn across(&self, arc: Arc, from: Distance) -> Option<Distance> {
        (arc.room > self.tolerance).then(|| (from.0 + arc.cost, from.1 + 1))
    }

    /// Bellman-Ford with a queue, since reverse arcs have negative costs.
    fn distances(&self, sources: &[usize]) -> Vec<Distance> {
        let mut distances = vec![UNREACHED; self.leaving.len()];
        let mut queued = vec![false; self.leaving.len()];
        sources.iter().for_each(|&source| (distances[source], queued[source]) = ((0, 0), true));
        let mut queue: VecDeque<usize> = sources.iter().copied().collect();
        while let Some(vertex) = queue.pop_front() {
            queued[vertex] = false;
            for arc in self.leaving[vertex].iter().map(|&arc| self.arcs[arc]) {
                if let Some(distance) = self.across(arc, distances[vertex]).filter(|&found| found < distances[arc.to]) {
                    distances[arc.to] = distance;
                    if !std::mem::replace(&mut queued[arc.to], true) {
                        queue.push_back(arc.to);
                    }
                }
            }
        }
        distances
    }

    /// The arcs of a shortest path to a GPU with room at `cost`. `tried` counts each vertex's arcs that lead to none.
    fn path_to_room(
        &self,
        from: usize,
        cap: f64,
        cost: i64,
        distances: &[Distance],
        tried: &mut [usize],
    ) -> Option<Vec<usize>> {
        let mut path = Vec::new();
        let mut vertex = from;
        while !(distances[vertex].0 == cost && self.has_room(vertex, cap)) {
            match self.leaving[vertex].get(tried[vertex]) {
                Some(&arc) if self.across(self.arcs[arc], distances[vertex]) == Some(distances[self.arcs[arc].to]) => {
                    path.push(arc);
                    vertex = self.arcs[arc].to;
                }
                Some(_) => tried[vertex] += 1,
                None => {
                    vertex = self.arcs[path.pop()? ^ 1].to;
                    tried[vertex] += 1;
                }
            }
        }
        Some(path)
    }

    fn push(&mut self, from: usize, path: &[usize], cap: f64) {
        let to = path.last().map_or(from, |&arc| self.arcs[arc].to);
        let ends = (self.loads[from] - cap).min(cap - self.loads[to]);
        let amount = path.iter().map(|&arc| self.arcs[arc].room).fold(ends, f64::min);
        for &arc in path {
            self.arcs[arc].room -= amount;
            self.arcs[arc ^ 1].room += amount;
        }
        self.loads[from] -= amount;
        self.loads[to] += amount;
    }
}
