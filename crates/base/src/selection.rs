//! Sets of ranks and steps, as `--ranks 0-7,12` and `WHERE` clauses give them.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// Integers, held as sorted, disjoint, inclusive ranges.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct IdSet(Vec<(i64, i64)>);

impl IdSet {
    pub fn from_ranges(ranges: impl IntoIterator<Item = (i64, i64)>) -> Self {
        let mut sorted: Vec<_> = ranges.into_iter().filter(|(low, high)| low <= high).collect();
        sorted.sort_unstable();
        let mut merged: Vec<(i64, i64)> = Vec::new();
        for (low, high) in sorted {
            match merged.last_mut() {
                Some(last) if low <= last.1.saturating_add(1) => last.1 = last.1.max(high),
                _ => merged.push((low, high)),
            }
        }
        IdSet(merged)
    }

    pub fn ranges(&self) -> &[(i64, i64)] {
        &self.0
    }

    pub fn contains(&self, id: i64) -> bool {
        self.0.get(self.0.partition_point(|&(_, high)| high < id)).is_some_and(|&(low, _)| low <= id)
    }

    pub fn union(&self, other: &IdSet) -> IdSet {
        Self::from_ranges(self.0.iter().chain(&other.0).copied())
    }

    pub fn intersection(&self, other: &IdSet) -> IdSet {
        Self::from_ranges(self.0.iter().flat_map(|a| other.0.iter().map(|b| (a.0.max(b.0), a.1.min(b.1)))))
    }
}

impl FromIterator<i64> for IdSet {
    fn from_iter<I: IntoIterator<Item = i64>>(ids: I) -> Self {
        Self::from_ranges(ids.into_iter().map(|id| (id, id)))
    }
}

impl FromStr for IdSet {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let range = |item: &str| {
            let (low, high) = item.split_once('-').unwrap_or((item, item));
            match (low.trim().parse::<i64>(), high.trim().parse::<i64>()) {
                (Ok(low), Ok(high)) if low <= high => Ok((low, high)),
                _ => Err(format!("'{item}' is neither a number nor a rising range; write them like 0-7,12")),
            }
        };
        let items = text.trim().trim_start_matches('[').trim_end_matches(']').split(',');
        Ok(Self::from_ranges(items.map(range).collect::<Result<Vec<_>, _>>()?))
    }
}

impl fmt::Display for IdSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let item = |&(low, high): &(i64, i64)| if low == high { low.to_string() } else { format!("{low}-{high}") };
        f.write_str(&self.0.iter().map(item).collect::<Vec<_>>().join(","))
    }
}

/// Ascending numbers for people: a run of three or more is one item, as `--ranks` takes it.
pub fn folded(numbers: &[i64]) -> Vec<String> {
    let mut items = Vec::new();
    for run in numbers.chunk_by(|a, b| a.checked_add(1) == Some(*b)) {
        match run {
            [first, _, .., last] => items.push(format!("{first}-{last}")),
            _ => items.extend(run.iter().map(i64::to_string)),
        }
    }
    items
}

/// The ranks and steps that a scan needs. `None` means all.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Selection {
    pub ranks: Option<IdSet>,
    pub steps: Option<IdSet>,
}

impl Selection {
    pub fn has_rank(&self, rank: i64) -> bool {
        self.ranks.as_ref().is_none_or(|ranks| ranks.contains(rank))
    }

    pub fn has_step(&self, step: i64) -> bool {
        self.steps.as_ref().is_none_or(|steps| steps.contains(step))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_merged_and_printed_back() {
        let set: IdSet = "12, 0-3,4-7,2".parse().unwrap();
        assert_eq!(set.to_string(), "0-7,12");
        assert!(set.contains(7) && set.contains(12) && !set.contains(8) && !set.contains(-1));
        assert_eq!(set.intersection(&"6-20".parse().unwrap()).to_string(), "6-7,12");
    }

    #[test]
    fn a_bad_item_is_named() {
        for text in ["7-3", "a", "", "-1"] {
            assert!(text.parse::<IdSet>().unwrap_err().contains(&format!("'{text}'")));
        }
    }
}
