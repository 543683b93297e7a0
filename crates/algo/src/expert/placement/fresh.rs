//! Plans each layer from nothing: replicas are allotted, dealt to GPUs, and traded until the load is even.

use std::cmp::Reverse;
use std::collections::VecDeque;

use rayon::prelude::*;

use super::board::{Board, Demand};
use super::copies::{Allotments, Copies, Layouts};
use super::shares::Shares;
use super::{Job, Load, Placement, swaps};
use crate::expert::{Engine, Picker};

/// A placement for all of `loads`, which have one shape. A layer without load gets expert `p mod E` in slot `p`.
pub fn plan_afresh(job: Job, loads: &[Load]) -> Placement {
    let (shares, layers) = (Shares::new(job), 0..loads[0].len());
    let layouts = Layouts::new(&shares, loads[0][0].len());
    let plan = |picker: &mut Picker, layer: usize| {
        plan_layer(&shares, &layouts, &Demand::new(loads, layer, job.topology.gpus), picker)
    };
    let mut picker = Picker::new(job.engine, job.topology);
    match job.engine {
        // What it draws in a layer depends on all layers before.
        Engine::Sglang => layers.map(|layer| plan(&mut picker, layer)).collect(),
        Engine::VllmAscend { .. } => layers.into_par_iter().map_with(picker, plan).collect(),
    }
}

fn plan_layer(shares: &Shares, layouts: &Layouts, demand: &Demand, picker: &mut Picker) -> Vec<usize> {
    let job = &shares.job;
    let mut held: Vec<_> = (0..job.slots).map(|slot| slot % demand.experts()).collect();
    if demand.loads == 0 {
        Board::new(shares, demand, &held).draw(picker);
        return held;
    }
    let (before, mut least) = (picker.clone(), f64::INFINITY);
    let allotments = Allotments::new(shares, layouts, demand);
    // Keeping groups together may cost the balance, so each allotment is then also dealt without regard to them.
    let groupings = || job.once_per_node.map(|routing| Some(routing.groups)).into_iter().chain([None]);
    for (copies, groups) in groupings().flat_map(|groups| allotments.worth_trying().map(move |copies| (copies, groups)))
    {
        let mut after = before.clone();
        let mut board = Board::new(shares, demand, &deal(job, demand, &copies, groups));
        board.draw(&mut after);
        swaps::balance(&mut board);
        let (cost, is_within) = (board.cost(), board.imbalance() <= job.max_imbalance);
        if cost < least || is_within {
            (least, held, *picker) = (cost, board.held, after);
        }
        if is_within {
            break;
        }
    }
    held
}

/// The heaviest replicas first, each to the lightest GPU that has a free slot on a node that suits it.
fn deal(job: &Job, demand: &Demand, copies: &[Copies], groups: Option<usize>) -> Vec<usize> {
    let (topology, size) = (job.topology, job.slots_per_gpu());
    let weight = |expert: usize| demand.mass[expert] * copies[expert].share;
    let homes = groups.map(|groups| homes(job, demand, copies, groups));
    let is_spread = |expert: usize| job.engine == Engine::Sglang && copies[expert].replicas > 1;
    let mut order: Vec<_> = (0..demand.experts()).map(|expert| (weight(expert), expert)).collect();
    order.sort_unstable_by_key(|&(weight, expert)| (Reverse(weight.to_bits()), expert));
    let mut held: Vec<Vec<usize>> = (0..topology.gpus).map(|_| Vec::with_capacity(size)).collect();
    // The load, number and node of each GPU with a free slot, lightest first.
    let mut open: VecDeque<_> = (0..topology.gpus).map(|gpu| (0.0, gpu, topology.node(gpu))).collect();
    let mut nodes = Vec::new();
    for (weight, expert) in order {
        let home = homes.as_ref().map(|homes| homes[expert]);
        nodes.clear();
        for replica in 0..copies[expert].replicas {
            let suits = |node: usize| match replica.checked_sub(copies[expert].nodes) {
                _ if replica == 0 || !is_spread(expert) => home.is_none_or(|home| node == home),
                Some(earlier) => node == nodes[earlier],
                None => !nodes.contains(&node),
            };
            let lacks_it = |gpu: usize| replica == 0 || !held[gpu].contains(&expert);
            let place = open.iter().position(|&(_, gpu, node)| suits(node) && lacks_it(gpu));
            let place = place.or_else(|| open.iter().position(|&(_, gpu, _)| lacks_it(gpu)));
            let (load, gpu, node) = open.remove(place.unwrap_or(0)).expect("there are as many slots as replicas");
            let dealt = if place.is_some() { expert } else { displace(&mut held, gpu, expert) };
            held[gpu].push(dealt);
            if held[gpu].len() < size {
                open.insert(open.partition_point(|other| other.0 <= load + weight), (load + weight, gpu, node));
            }
            nodes.push(node);
        }
    }
    held.concat()
}

/// For when every GPU without `expert` is full: puts it on one of them, and gives an expert from there that `open` lacks.
fn displace(held: &mut [Vec<usize>], open: usize, expert: usize) -> usize {
    let full = held.iter().position(|held| !held.contains(&expert)).expect("there are no more replicas than GPUs");
    let index = held[full].iter().position(|other| !held[open].contains(other)).expect("the fuller has another");
    std::mem::replace(&mut held[full][index], expert)
}

/// Each expert's node, if groups are laid along the nodes in an order that evens out their loads.
fn homes(job: &Job, demand: &Demand, copies: &[Copies], groups: usize) -> Vec<usize> {
    let (nodes, experts) = (job.topology.nodes(), demand.experts());
    let size = experts / groups;
    let at_home =
        |expert: usize| demand.mass[expert] * if job.engine == Engine::Sglang { copies[expert].share } else { 1.0 };
    let mut loads: Vec<(f64, usize)> =
        (0..groups).map(|group| ((group * size..(group + 1) * size).map(at_home).sum(), group)).collect();
    loads.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut bins = vec![(0.0_f64, Vec::new()); nodes];
    for (load, group) in loads {
        let open = bins.iter_mut().filter(|bin| bin.1.len() < groups.div_ceil(nodes));
        if let Some(bin) = open.min_by(|a, b| a.0.total_cmp(&b.0)) {
            bin.0 += load;
            bin.1.push(group);
        }
    }
    let mut homes = vec![0; experts];
    let in_line = bins.iter().flat_map(|bin| &bin.1).flat_map(|group| group * size..(group + 1) * size);
    in_line.enumerate().for_each(|(place, expert)| homes[expert] = place * nodes / experts);
    homes
}
