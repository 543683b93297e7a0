//! Evens out a layer by trading experts between GPUs, however many moves that takes.

use super::board::{Board, largest};

/// Nearer to even than this is far below what a load drifts by.
const EVEN_ENOUGH: f64 = 1.001;
const LEAST_GAIN: f64 = 1e-9;
const MAX_SWEEPS: usize = 64;

/// What a share of traffic costs in squared load. It falls until the bound is met, so the cheapest trades between nodes come first.
const TRAFFIC_PRICES: [f64; 7] = [1e6, 8.0, 2.0, 0.5, 0.12, 0.03, 0.0];

pub fn balance(board: &mut Board) {
    let goal = EVEN_ENOUGH.min(board.job().max_imbalance);
    for price in TRAFFIC_PRICES {
        (0..MAX_SWEEPS).take_while(|_| board.imbalance() > goal && sweep(board, price)).for_each(drop);
        if !board.has_tolls() || board.imbalance() <= board.job().max_imbalance {
            return;
        }
    }
}

/// Makes the best trade of each GPU that is above the mean. False if there was none.
fn sweep(board: &mut Board, price: f64) -> bool {
    let order = board.busiest_first();
    let mut has_swapped = false;
    for &gpu in &order {
        if largest(board.total(gpu)) > 1.0
            && let Some((a, b)) = best_swap(board, gpu, &order, price)
        {
            board.swap(a, b);
            has_swapped = true;
        }
    }
    has_swapped
}

/// The one that most lowers the sum of squared loads.
fn best_swap(board: &Board, gpu: usize, busiest_first: &[usize], price: f64) -> Option<(usize, usize)> {
    let (mut most, mut best) = (LEAST_GAIN, None);
    let mut gaps = vec![0.0; board.demand.loads];
    for &other in busiest_first.iter().rev().take_while(|&&other| other != gpu) {
        for ((gap, here), there) in gaps.iter_mut().zip(board.total(gpu)).zip(board.total(other)) {
            *gap = here - there;
        }
        // No trade does better than to close the gaps.
        if gaps.iter().map(|gap| gap * gap / 4.0).sum::<f64>() <= most {
            continue;
        }
        let theirs = board.slots(other);
        for a in board.slots(gpu).filter(|&a| board.room[a].contains(&other)) {
            let weight = board.weight(a);
            for b in theirs.clone() {
                let shifts = weight.iter().zip(board.weight(b)).map(|(out, back)| out - back);
                let gain: f64 = shifts.zip(&gaps).map(|(shift, gap)| shift * (gap - shift)).sum();
                if gain > most && board.room[b].contains(&gpu) {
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
