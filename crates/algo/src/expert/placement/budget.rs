//! Shares a number of moves out among layers.

/// One way to plan a layer.
#[derive(Debug, Clone, Copy)]
pub struct Offer {
    pub moves: usize,
    pub cost: f64,
}

const LEAST_SAVING: f64 = 1e-9;

/// An index into each layer's offers. Each layer starts at its first, and the most saving for each move is taken in turn.
pub fn share_out(layers: &[Vec<Offer>], budget: usize) -> Vec<usize> {
    let mut chosen = vec![0; layers.len()];
    let mut left = budget.saturating_sub(layers.iter().map(|offers| offers[0].moves).sum());
    let upgrade = |offers: &[Offer], now: usize, left: usize| {
        let now = offers[now];
        let within = offers.iter().zip(0..).filter(|(offer, _)| offer.moves <= left.saturating_add(now.moves));
        let better = within.filter(|(offer, _)| offer.cost < now.cost - LEAST_SAVING);
        let rate = |offer: &Offer| (now.cost - offer.cost) / (offer.moves as f64 - now.moves as f64).max(LEAST_SAVING);
        better.map(|(offer, index)| (rate(offer), index)).max_by(|a, b| a.0.total_cmp(&b.0))
    };
    let mut next: Vec<Option<(f64, usize)>> = layers.iter().map(|offers| upgrade(offers, 0, left)).collect();
    loop {
        let open = next.iter().enumerate().filter_map(|(layer, next)| Some((layer, (*next)?)));
        let Some((layer, (_, index))) = open.max_by(|a, b| a.1.0.total_cmp(&b.1.0)) else { return chosen };
        // It may have been found when more moves were left.
        let offers = &layers[layer];
        if let Some(rest) = left.saturating_add(offers[chosen[layer]].moves).checked_sub(offers[index].moves) {
            (left, chosen[layer]) = (rest, index);
        }
        next[layer] = upgrade(offers, chosen[layer], left);
    }
}
