//! Improves a running placement within a number of moves over all layers.

use rayon::prelude::*;

use super::board::{Board, Demand};
use super::budget::{Offer, share_out};
use super::shares::Shares;
use super::steps::{Step, Walk};
use super::{Job, Load, Placement, gpus_of_experts, keep_in_place, plan_afresh};
use crate::expert::{Engine, Picker};

/// A change of replicas makes SGLang draw anew in all later layers, and moves must be left to even that out.
/// So none, and each of these percentages of the moves, is tried before the draw.
const BEFORE_THE_DRAW: [usize; 2] = [45, 70];

/// Bounds the search on layers where it would go on finding tiny gains.
const MAX_STEPS_PER_GPU: usize = 4;

/// The ways on from one layer's placement.
struct Ways<'a> {
    start: Walk<'a>,
    branches: Vec<Vec<Step>>,
    offers: Vec<Offer>,
    /// For each offer, its branch and how many steps along it. An offer beyond these is `afresh`.
    places: Vec<(usize, usize)>,
    afresh: Option<Walk<'a>>,
}

impl<'a> Ways<'a> {
    /// Each branch takes three times as many steps toward locality as the one before, and then evens out the load.
    fn explore(start: Walk<'a>, most_moves: usize) -> Self {
        let job = start.board.job();
        let can_be_local = !start.board.is_drawn && (job.engine == Engine::Sglang || start.board.has_tolls());
        let mut ways =
            Ways { start: start.clone(), branches: Vec::new(), offers: Vec::new(), places: Vec::new(), afresh: None };
        let (mut trunk, mut steps) = (start, Vec::new());
        loop {
            ways.balance(trunk.clone(), steps.clone(), most_moves);
            let before = steps.len();
            while can_be_local
                && steps.len() < (3 * before).max(3)
                && trunk.moves() < most_moves
                && let Some(step) = trunk.toward_locality()
            {
                trunk.take(step);
                steps.push(step);
            }
            if steps.len() == before {
                return ways;
            }
        }
    }

    fn balance(&mut self, mut walk: Walk, mut steps: Vec<Step>, most_moves: usize) {
        for _ in 0..MAX_STEPS_PER_GPU * walk.board.job().topology.gpus {
            let moves = walk.moves();
            self.offers.push(Offer { moves, cost: walk.board.cost() });
            self.places.push((self.branches.len(), steps.len()));
            let Some(step) = (moves <= most_moves).then(|| walk.toward_balance()).flatten() else { break };
            walk.take(step);
            steps.push(step);
        }
        self.branches.push(steps);
    }

    /// Single steps cannot reach every layout, so a layer may also be planned from nothing.
    fn or_afresh(mut self, fresh: &Walk<'a>) -> Self {
        self.offers.push(Offer { moves: fresh.moves(), cost: fresh.board.cost() });
        Ways { afresh: Some(fresh.clone()), ..self }
    }

    fn follow(&self, offer: usize) -> Walk<'a> {
        if let Some(fresh) = self.afresh.as_ref().filter(|_| offer == self.places.len()) {
            return fresh.clone();
        }
        let ((branch, length), mut walk) = (self.places[offer], self.start.clone());
        self.branches[branch][..length].iter().for_each(|&step| walk.take(step));
        walk
    }
}

fn choose<'a>(layers: &[Ways<'a>], budget: usize) -> Vec<Walk<'a>> {
    let offers: Vec<_> = layers.iter().map(|ways| ways.offers.clone()).collect();
    layers.iter().zip(share_out(&offers, budget)).map(|(ways, offer)| ways.follow(offer)).collect()
}

/// The moves that it takes to leave no expert twice on a GPU.
pub fn fewest_moves(old: &Placement, gpus: usize) -> usize {
    let repeats = |held: &[usize]| (0..held.len()).filter(|&slot| held[..slot].contains(&held[slot])).count();
    old.iter().flat_map(|layer| layer.chunks(layer.len() / gpus)).map(repeats).sum()
}

/// A placement for each of `budgets`, none of which is under [`fewest_moves`]. A move is a slot that gets another expert.
pub fn replan(job: Job, loads: &[Load], old: &Placement, budgets: &[usize]) -> Vec<Placement> {
    let (shares, gpus) = (Shares::new(job), job.topology.gpus);
    let demands: Vec<_> = (0..old.len()).map(|layer| Demand::new(loads, layer, gpus)).collect();
    let old_gpus: Vec<_> =
        old.iter().map(|held| gpus_of_experts(held, loads[0][0].len(), job.slots_per_gpu())).collect();
    let walk = |layer: usize, held: &[usize]| {
        let mut walk = Walk { board: Board::new(&shares, &demands[layer], held), old_gpus: &old_gpus[layer] };
        walk.fill();
        walk
    };
    let most_moves = budgets.iter().copied().max().unwrap_or(0);
    let fresh = drawn(job, plan_afresh(job, loads).iter().enumerate().map(|(layer, held)| walk(layer, held)).collect());
    let explore = |layer: usize| Ways::explore(walk(layer, &old[layer]), most_moves).or_afresh(&fresh[layer]);
    let ways: Vec<_> = (0..old.len()).into_par_iter().map(explore).collect();
    let after_draw = |moves_before: usize, most_moves: usize| -> Vec<Ways> {
        drawn(job, choose(&ways, moves_before)).into_par_iter().map(|walk| Ways::explore(walk, most_moves)).collect()
    };
    let same_replicas = (job.engine == Engine::Sglang).then(|| after_draw(0, most_moves));
    let within = |&budget: &usize| {
        let mut plans = vec![choose(same_replicas.as_ref().unwrap_or(&ways), budget)];
        if job.engine == Engine::Sglang {
            plans.extend(
                BEFORE_THE_DRAW
                    .map(|percent| choose(&after_draw(budget.saturating_mul(percent) / 100, budget), budget)),
            );
        }
        let cost = |walks: &Vec<Walk>| walks.iter().map(|walk| walk.board.cost()).sum::<f64>();
        if fresh.iter().map(Walk::moves).sum::<usize>() <= budget && cost(&fresh) < cost(&plans[0]) - 1e-9 {
            plans.push(fresh.clone());
        }
        let best = plans.into_iter().min_by(|a, b| cost(a).total_cmp(&cost(b))).unwrap_or_default();
        let mut new = best.into_iter().map(|walk| walk.board.held).collect();
        keep_in_place(&mut new, old, gpus);
        new
    };
    budgets.iter().map(within).collect()
}

fn drawn(job: Job, mut walks: Vec<Walk>) -> Vec<Walk> {
    let mut picker = Picker::new(job.engine, job.topology);
    walks.iter_mut().for_each(|walk| walk.board.draw(&mut picker));
    walks
}
