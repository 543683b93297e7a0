//! Chooses pairs among candidates, so that no item is in two.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

/// How many pairs may be broken up to give two lone items a partner.
const MAX_BROKEN: usize = 8;

/// Each item's partner.
#[derive(Default)]
pub(super) struct Pairing(HashMap<usize, usize>);

impl Pairing {
    /// Takes the candidates in order, while both items are free.
    pub fn take(&mut self, candidates: &[(usize, usize)]) {
        for &(a, b) in candidates {
            if !self.0.contains_key(&a) && !self.0.contains_key(&b) {
                self.0.extend([(a, b), (b, a)]);
            }
        }
    }

    /// The lower item comes first.
    pub fn pairs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.0.iter().map(|(&a, &b)| (a, b)).filter(|(a, b)| a < b)
    }

    /// Pairs more items, by letting others change partners.
    pub fn extend(&mut self, candidates: &[(usize, usize)]) {
        if candidates.iter().all(|(a, b)| self.0.contains_key(a) && self.0.contains_key(b)) {
            return;
        }
        let mut choices: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (item, choice) in candidates.iter().flat_map(|&(a, b)| [(a, b), (b, a)]) {
            choices.entry(item).or_default().push(choice);
        }
        for &item in choices.keys() {
            if !self.0.contains_key(&item) {
                self.find_partner(item, &choices, &mut HashSet::from_iter([item]), MAX_BROKEN);
            }
        }
    }

    fn find_partner(
        &mut self,
        item: usize,
        choices: &BTreeMap<usize, Vec<usize>>,
        seen: &mut HashSet<usize>,
        may_break: usize,
    ) -> bool {
        for &choice in choices.get(&item).into_iter().flatten() {
            let is_free = seen.insert(choice)
                && self.0.get(&choice).copied().is_none_or(|left| {
                    may_break > 0 && seen.insert(left) && self.find_partner(left, choices, seen, may_break - 1)
                });
            if is_free {
                self.0.extend([(item, choice), (choice, item)]);
                return true;
            }
        }
        false
    }
}
