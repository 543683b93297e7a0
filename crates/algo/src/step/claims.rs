//! Shares some stretches of time out among the things that went on in them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

/// Orders open spans: the layer, the latest start, the end, and the span's index.
type Precedence = (i64, Reverse<i64>, i64, usize);

/// Each span is a layer, a start and an end. Those of layer 0 are the time to share out. Each instant of it goes to one other span:
/// of the lowest layer, and there to the one that began last. What none covers stays with its own span.
pub fn claim_time(spans: &[(i64, i64, i64)]) -> Vec<i64> {
    let lasting = spans.iter().enumerate().filter(|(_, (_, start, end))| start < end);
    let mut edges: Vec<_> =
        lasting.flat_map(|(index, &(_, start, end))| [(start, true, index), (end, false, index)]).collect();
    edges.sort_unstable();
    let (mut claimed, mut before) = (vec![0i64; spans.len()], 0);
    let mut open: [BTreeSet<Precedence>; 2] = Default::default();
    for (instant, begins, index) in edges {
        if let Some(&(.., winner)) = open[0].first().map(|shared| open[1].first().unwrap_or(shared)) {
            claimed[winner] = claimed[winner].saturating_add(instant.saturating_sub(before));
        }
        let (layer, start, end) = spans[index];
        let (set, key) = (&mut open[usize::from(layer != 0)], (layer, Reverse(start), end, index));
        let _ = if begins { set.insert(key) } else { set.remove(&key) };
        before = instant;
    }
    claimed
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_instant_goes_to_the_lowest_layer_and_the_innermost_span() {
        let spans = [(0, 0, 100), (0, 200, 210), (2, 10, 205), (2, 20, 40), (1, 30, 50), (1, 120, 130), (1, 7, 7)];
        assert_eq!(super::claim_time(&spans), [10, 5, 65, 10, 20, 0, 0]);
    }
}
