//! Plans each layer from nothing: replicas are allotted, dealt to GPUs, and traded until the load is even.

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
    let mut order: Vec<_> = (0..demand.experts()).collect();
    order.sort_by(|&a, &b| weight(b).total_cmp(&weight(a)));
    let (mut held, mut totals) = (vec![Vec::with_capacity(size); topology.gpus], vec![0.0_f64; topology.gpus]);
    for expert in order {
        let (mut nodes, mut holders) = (Vec::new(), Vec::new());
        for replica in 0..copies[expert].replicas {
            let home = homes.as_ref().map(|homes| homes[expert]);
            let suits = |gpu: usize| match replica.checked_sub(copies[expert].nodes) {
                _ if replica == 0 || !is_spread(expert) => home.is_none_or(|home| topology.node(gpu) == home),
                Some(earlier) => topology.node(gpu) == nodes[earlier],
                None => !nodes.contains(&topology.node(gpu)),
            };
            let open = || (0..topology.gpus).filter(|&gpu| held[gpu].len() < size && !holders.contains(&gpu));
            let lighter = |a: &usize, b: &usize| totals[*a].total_cmp(&totals[*b]);
            let gpu = open().filter(|&gpu| suits(gpu)).min_by(lighter).or_else(|| open().min_by(lighter));
            let gpu = gpu.unwrap_or_else(|| make_room(&mut held, size, expert));
            held[gpu].push(expert);
            totals[gpu] += weight(expert);
            nodes.push(topology.node(gpu));
            holders.push(gpu);
        }
    }
    held.concat()
}

/// Frees a slot on a GPU without `expert`, when only GPUs that have it are not yet full.
fn make_room(held: &mut [Vec<usize>], size: usize, expert: usize) -> usize {
    let open = held.iter().position(|held| held.len() < size).expect("there are as many slots as replicas");
    let full = held.iter().position(|held| !held.contains(&expert)).expect("there are no more replicas than GPUs");
    let index = held[full].iter().position(|other| !held[open].contains(other)).expect("the fuller has another");
    let moved = held[full].swap_remove(index);
    held[open].push(moved);
    full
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
