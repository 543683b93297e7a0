//! Evens out a layer by trading experts between GPUs, however many moves that takes.

use super::board::{Board, largest};

/// Nearer to even than this is far below what a load drifts by.
const EVEN_ENOUGH: f64 = 1.003;
const LEAST_GAIN: f64 = 1e-9;
const MAX_SWEEPS: usize = 64;

/// The search for a GPU's trade passes over partners that cannot do this many times better than the best so far.
const WORTH_LOOKING: f64 = 2.0;

/// What a share of traffic costs in squared load. It falls until the bound is met, so the cheapest trades between nodes come first.
const TRAFFIC_PRICES: [f64; 7] = [1e6, 16.0, 4.0, 1.0, 0.25, 0.06, 0.0];

pub fn balance(board: &mut Board) {
    let bound = board.job().max_imbalance;
    let goal = EVEN_ENOUGH.min(bound);
    for price in TRAFFIC_PRICES {
        let mut stuck_at = f64::INFINITY;
        for _ in 0..MAX_SWEEPS {
            if sweep(board, goal, price) {
                continue;
            }
            // Trades among the lighter GPUs may open one for the busiest.
            let imbalance = board.imbalance();
            if imbalance <= bound || imbalance > stuck_at - LEAST_GAIN || !sweep(board, 1.0, price) {
                break;
            }
            stuck_at = imbalance;
        }
        if !board.has_tolls() || board.imbalance() <= bound {
            return;
        }
    }
}

/// Makes the best trade of each GPU that is above `goal`. False if there was none.
fn sweep(board: &mut Board, goal: f64, price: f64) -> bool {
    let order = board.busiest_first();
    // With one load, the compiler can drop the innermost loop.
    let best_swap = if board.demand.loads == 1 { best_swap::<true> } else { best_swap::<false> };
    let mut has_swapped = false;
    for &gpu in &order {
        if largest(board.total(gpu)) > goal
            && let Some((a, b)) = best_swap(board, gpu, &order, price)
        {
            board.swap(a, b);
            has_swapped = true;
        }
    }
    has_swapped
}

/// The one that most lowers the sum of squared loads, or nearly.
fn best_swap<const ONE_LOAD: bool>(
    board: &Board,
    gpu: usize,
    busiest_first: &[usize],
    price: f64,
) -> Option<(usize, usize)> {
    let loads = if ONE_LOAD { 1 } else { board.demand.loads };
    let (mut most, mut best) = (LEAST_GAIN, None);
    let here = &board.total(gpu)[..loads];
    for &other in busiest_first.iter().rev().take_while(|&&other| other != gpu) {
        let there = &board.total(other)[..loads];
        let gaps = || here.iter().zip(there).map(|(here, there)| here - there);
        // No trade does better than to close the gaps.
        if gaps().map(|gap| gap * gap / 4.0).sum::<f64>() <= most * WORTH_LOOKING {
            continue;
        }
        for (a, out) in board.slots(gpu).zip(board.weights_on(gpu).chunks_exact(loads)) {
            for (b, back) in board.slots(other).zip(board.weights_on(other).chunks_exact(loads)) {
                let shifts = out.iter().zip(back).map(|(out, back)| out - back);
                let gain: f64 = shifts.zip(gaps()).map(|(shift, gap)| shift * (gap - shift)).sum();
                if gain > most && board.room[a].contains(&other) && board.room[b].contains(&gpu) {
                    let gain = gain - price * board.swap_traffic(a, b).max(0.0);
                    if gain > most {
                        (most, best) = (gain, Some((a, b)));
                    }
                }
            }
        }
    }
    best
}
