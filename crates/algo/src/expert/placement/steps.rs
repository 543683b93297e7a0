//! Single changes to a running placement, each the one that gains most for the weights that it copies.

use std::ops::Range;

use super::board::{Board, EMPTY, largest};
use super::shares::Share;

/// Only steps that relieve one of this many of the busiest GPUs are looked at, while any of them helps.
const BUSIEST: usize = 4;
/// Only this many of the hottest experts that some node lacks are offered another replica.
const HOTTEST: usize = 8;
const LEAST_GAIN: f64 = 1e-10;

/// Partners that cannot do this many times better than the best step so far are passed over.
const WORTH_LOOKING: f64 = 1.1;

/// A step that copies nothing more is ranked as if it took this many moves.
const FREE_STEP: f64 = 0.5;

/// Among steps that save about the same traffic, this weight on strain prefers the one that upsets the balance least.
const STRAIN_IN_TRAFFIC: f64 = 1e-3;

#[derive(Debug, Clone, Copy)]
pub enum Step {
    Swap(usize, usize),
    Replace { slot: usize, expert: usize },
}

/// A board, and the placement that its moves are counted from.
#[derive(Clone)]
pub struct Walk<'a> {
    pub board: Board<'a>,
    /// By expert.
    pub old_gpus: &'a [Vec<usize>],
}

struct Best {
    gain_per_move: f64,
    step: Option<Step>,
}

impl Best {
    fn new() -> Self {
        Best { gain_per_move: LEAST_GAIN, step: None }
    }

    fn offer(&mut self, walk: &Walk, step: Step, gain: f64) {
        if gain > self.gain_per_move * FREE_STEP {
            let gain_per_move = gain / (walk.moves_of(step) as f64).max(FREE_STEP);
            if gain_per_move > self.gain_per_move {
                *self = Best { gain_per_move, step: Some(step) };
            }
        }
    }
}

/// What one more replica of an expert does.
struct Added {
    relief: f64,
    traffic: f64,
    heaviest: f64,
}

impl Walk<'_> {
    /// The replicas on a GPU that did not have them.
    pub fn moves(&self) -> usize {
        (0..self.board.held.len()).filter(|&slot| self.is_new(self.board.held[slot], slot)).count()
    }

    fn is_new(&self, expert: usize, slot: usize) -> bool {
        expert != EMPTY && !self.old_gpus[expert].contains(&self.board.gpu(slot))
    }

    fn moves_of(&self, step: Step) -> isize {
        let held = &self.board.held;
        let put = |expert, slot| isize::from(self.is_new(expert, slot)) - isize::from(self.is_new(held[slot], slot));
        match step {
            Step::Swap(a, b) => put(held[a], b) + put(held[b], a),
            Step::Replace { slot, expert } => put(expert, slot),
        }
    }

    pub fn take(&mut self, step: Step) {
        match step {
            Step::Swap(a, b) => self.board.swap(a, b),
            Step::Replace { slot, expert } => self.board.replace(slot, expert),
        }
    }

    /// Gives each empty slot the expert that does most for the balance.
    pub fn fill(&mut self) {
        while let Some(slot) = self.board.held.iter().position(|&expert| expert == EMPTY) {
            let (board, mut scratch) = (&self.board, Scratch::default());
            let options = (0..board.demand.experts()).filter_map(|id| Some((scratch.add(board, slot, id)?.relief, id)));
            let best = options.max_by(|a, b| a.0.total_cmp(&b.0)).expect("a GPU has no more slots than experts");
            self.board.replace(slot, best.1);
        }
    }

    /// The step that most relieves the GPUs above the bound, if any does.
    pub fn toward_balance(&self) -> Option<Step> {
        let board = &self.board;
        let order = board.busiest_first();
        let over = &order[..order.partition_point(|&gpu| largest(board.total(gpu)) > board.job().max_imbalance)];
        let has_new: Vec<_> =
            (0..order.len()).map(|gpu| board.slots(gpu).any(|slot| self.is_new(board.held[slot], slot))).collect();
        // Each share of traffic must buy as much imbalance as it is worth. Strain grows by twice the excess.
        let price = 2.0 * (board.imbalance() - board.job().max_imbalance) / board.job().imbalance_price;
        over.chunks(BUSIEST).take(BUSIEST).find_map(|busy| {
            let mut best = Best::new();
            for &gpu in busy {
                for &other in order.iter().rev().take_while(|&&other| other != gpu) {
                    let fewest_moves = FREE_STEP.max(f64::from(!has_new[gpu]) + f64::from(!has_new[other]));
                    if most_relief(board, gpu, other) <= best.gain_per_move * fewest_moves * WORTH_LOOKING {
                        continue;
                    }
                    self.each_swap(board.slots(gpu), other, |a, b, relief| {
                        if relief > best.gain_per_move * fewest_moves {
                            best.offer(self, Step::Swap(a, b), relief - price * board.swap_traffic(a, b).max(0.0));
                        }
                    });
                }
            }
            let (all, theirs) = (Vec::from_iter(0..board.demand.experts()), &board.held[board.slots(busy[0])]);
            let experts = |slot: usize| if board.gpu(slot) == busy[0] { &all[..] } else { theirs };
            self.each_replacement(experts, |step, added| {
                best.offer(self, step, added.relief - price * added.traffic.max(0.0));
            });
            best.step
        })
    }

    /// The step that saves most traffic, and makes no replica too heavy for a balanced GPU.
    pub fn toward_locality(&self) -> Option<Step> {
        let (board, mut best) = (&self.board, Best::new());
        let job = board.job();
        let can_spread = |expert: &usize| board.parts[*expert].iter().any(|part| part.remote > LEAST_GAIN);
        let hottest: Vec<_> = board.demand.hottest_first.iter().copied().filter(can_spread).take(HOTTEST).collect();
        let limit = board.demand.heaviest_replica(job);
        let mut offer = |step: Step, relief: f64, traffic: f64| {
            if traffic < -LEAST_GAIN {
                best.offer(self, step, STRAIN_IN_TRAFFIC * relief - traffic);
            }
        };
        self.each_replacement(
            |_| &hottest,
            |step, added| {
                if added.heaviest <= limit {
                    offer(step, added.relief, added.traffic);
                }
            },
        );
        if board.has_tolls() {
            let mut astray: Vec<_> = (0..job.slots).map(|slot| (board.saving_at_home(slot), slot)).collect();
            astray.sort_by(|a, b| b.0.total_cmp(&a.0));
            for &(_, slot) in astray.iter().take(BUSIEST) {
                for other in (0..job.topology.gpus).filter(|&other| other != board.gpu(slot)) {
                    self.each_swap(slot..slot + 1, other, |a, b, relief| {
                        offer(Step::Swap(a, b), relief, board.swap_traffic(a, b))
                    });
                }
            }
        }
        best.step
    }

    /// Visits each trade of one of a GPU's `slots` with the GPU `other`, and the strain that it relieves.
    fn each_swap(&self, slots: Range<usize>, other: usize, mut visit: impl FnMut(usize, usize, f64)) {
        let (board, gpu) = (&self.board, self.board.gpu(slots.start));
        let (bound, here, there) = (board.job().max_imbalance, board.total(gpu), board.total(other));
        let before: f64 = here.iter().chain(there).map(|&total| strain(total, bound)).sum();
        for a in slots.filter(|&a| board.room[a].contains(&other)) {
            let out = board.weight(a);
            for b in board.slots(other).filter(|&b| board.room[b].contains(&gpu)) {
                let shifts = out.iter().zip(board.weight(b)).map(|(out, back)| out - back);
                let after = shifts.zip(here).zip(there);
                let after =
                    after.map(|((shift, here), there)| strain(here - shift, bound) + strain(there + shift, bound));
                visit(a, b, before - after.sum::<f64>());
            }
        }
    }

    /// Visits each way to give the slot of a spare replica to one of `experts`. `heaviest` is then of both experts.
    fn each_replacement<'e>(&self, experts: impl Fn(usize) -> &'e [usize], mut visit: impl FnMut(Step, Added)) {
        if self.board.is_drawn {
            return;
        }
        let (mut board, mut scratch) = (self.board.clone(), Scratch::default());
        for (slot, &old) in self.board.held.iter().enumerate().filter(|(_, old)| self.board.gpus_of[**old].len() > 1) {
            let of_old = |board: &Board| {
                let totals = self.board.gpus_of[old].iter().flat_map(|&gpu| board.total(gpu));
                let strain: f64 = totals.map(|&total| strain(total, board.job().max_imbalance)).sum();
                (strain, board.traffic_of(old, &board.gpus_of[old], &board.parts[old]))
            };
            let before = of_old(&board);
            board.replace(slot, EMPTY);
            let (after, left) = (of_old(&board), heaviest(&board, old, &board.parts[old]));
            for &expert in experts(slot).iter().filter(|&&expert| expert != old) {
                if let Some(added) = scratch.add(&board, slot, expert) {
                    let (relief, traffic) = (added.relief + before.0 - after.0, added.traffic + after.1 - before.1);
                    visit(
                        Step::Replace { slot, expert },
                        Added { relief, traffic, heaviest: added.heaviest.max(left) },
                    );
                }
            }
            board.replace(slot, old);
        }
    }
}

/// Squared, so that the busiest GPU counts most, but relieving the second busiest counts too.
fn strain(total: f64, bound: f64) -> f64 {
    let excess = (total - bound).max(0.0);
    excess * excess
}

/// No trade between two GPUs does better than to make their loads equal.
fn most_relief(board: &Board, a: usize, b: usize) -> f64 {
    let strain = |total: f64| strain(total, board.job().max_imbalance);
    board.total(a).iter().zip(board.total(b)).map(|(&a, &b)| strain(a) + strain(b) - 2.0 * strain(a.midpoint(b))).sum()
}

fn heaviest(board: &Board, expert: usize, parts: &[Share]) -> f64 {
    parts.iter().map(|part| part.all).fold(0.0, f64::max) * board.demand.peak(expert)
}

#[derive(Default)]
struct Scratch {
    gpus: Vec<usize>,
    parts: Vec<Share>,
}

impl Scratch {
    /// If `expert` were put in the empty `slot`. `None` if that GPU has it.
    fn add(&mut self, board: &Board, slot: usize, expert: usize) -> Option<Added> {
        let (gpu, gpus, parts) = (board.gpu(slot), &board.gpus_of[expert], &board.parts[expert]);
        let index = gpus.binary_search(&gpu).err()?;
        self.gpus.clone_from(gpus);
        self.gpus.insert(index, gpu);
        self.parts.clear();
        board.shares.of(expert, &self.gpus, &mut self.parts);
        let (bound, mut relief) = (board.job().max_imbalance, 0.0);
        for (place, (&gpu, part)) in self.gpus.iter().zip(&self.parts).enumerate() {
            let before = if place == index { 0.0 } else { parts[place - usize::from(place > index)].all };
            for (total, tokens) in board.total(gpu).iter().zip(board.demand.of(expert)) {
                relief += strain(*total, bound) - strain(total + tokens * (part.all - before), bound);
            }
        }
        let traffic = board.traffic_of(expert, &self.gpus, &self.parts) - board.traffic_of(expert, gpus, parts);
        Some(Added { relief, traffic, heaviest: heaviest(board, expert, &self.parts) })
    }
}
