//! Names that several parts of ascq must spell alike.

use std::collections::HashSet;

/// Takes `name` for a column, with `_2`, `_3` added if it is taken already.
pub fn free_name(name: &str, taken: &mut HashSet<String>) -> String {
    let mut candidates = std::iter::once(name.to_owned()).chain((2..).map(|n| format!("{name}_{n}")));
    candidates.find(|candidate| taken.insert(candidate.clone())).unwrap_or_default()
}

/// The hash by which HCCL names a group in op names and JSON keys.
pub fn group_hash(name: &str) -> u64 {
    let fold = |factor: u32| name.chars().fold(0u32, |sum, c| sum.wrapping_mul(factor).wrapping_add(c as u32));
    u64::from(fold(29)) << 32 | u64::from(fold(131))
}

/// The width of a data type, however CANN, HCCL or PyTorch spells it.
pub fn element_bits(name: &str) -> Option<i64> {
    const WORDS: [(&str, i64); 9] = [
        ("double", 64),
        ("long", 64),
        ("half", 16),
        ("short", 16),
        ("char", 8),
        ("byte", 8),
        ("bool", 8),
        ("float", 32),
        ("int", 32),
    ];
    let name = name.rsplit(':').next()?.to_ascii_lowercase();
    // The first number is the width, also in `FP4E2M1`.
    let written = name.split(|c: char| !c.is_ascii_digit()).find(|digits| !digits.is_empty());
    written.map_or_else(
        || WORDS.into_iter().find(|(word, _)| name.contains(word)).map(|(_, bits)| bits),
        |bits| bits.parse().ok(),
    )
}
