//! Help with a mistyped name.

/// "no KIND is named 'NAME'", with the closest of `known` if one is close.
pub fn unknown<S: AsRef<str>>(kind: &str, name: &str, known: impl IntoIterator<Item = S>) -> anyhow::Error {
    let plain = |name: &str| name.to_lowercase().replace('-', "_");
    let scored = known.into_iter().map(|known| (likeness(&plain(name), &plain(known.as_ref())), known));
    match scored.filter(|(likeness, _)| *likeness > 0.8).max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((_, closest)) => anyhow::anyhow!("no {kind} is named '{name}'; the closest is '{}'", closest.as_ref()),
        None => anyhow::anyhow!("no {kind} is named '{name}'"),
    }
}

/// Jaro-Winkler misses one slip in a very short name.
fn likeness(typed: &str, known: &str) -> f64 {
    let one_slip = if strsim::damerau_levenshtein(typed, known) <= 1 { 0.9 } else { 0.0 };
    strsim::jaro_winkler(typed, known).max(one_slip)
}
