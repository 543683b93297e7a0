//! Module paths under another framework's names.

use foldhash::HashMap;

/// `rules` give the new name of an attribute below a parent path. At each level the longest attribute wins.
pub fn translate(path: &str, rules: &HashMap<(&str, &str), &str>) -> String {
    let mut pieces = Vec::new();
    let mut start = 0;
    while start < path.len() {
        let (parent, rest) = (&path[..start.saturating_sub(1)], &path[start..]);
        let ends = || rest.match_indices('.').map(|(end, _)| end).chain([rest.len()]);
        let longest_rule = ends().filter_map(|end| Some((end, *rules.get(&(parent, &rest[..end]))?))).next_back();
        let (end, piece) =
            longest_rule.or_else(|| ends().next().map(|end| (end, &rest[..end]))).unwrap_or((rest.len(), rest));
        pieces.push(piece);
        start += end + 1;
    }
    pieces.join(".")
}
