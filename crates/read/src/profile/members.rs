//! A group's map from its own numbering to global ranks.

use serde::{Deserialize, Serialize};

/// Held as evenly spaced runs, so that a group of thousands travels with each rank's work in a few bytes. It may have gaps.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Members(Vec<Run>);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
struct Run {
    local: i64,
    global: i64,
    stride: i64,
    count: i64,
}

impl Members {
    pub fn identity(count: i64) -> Self {
        Members(vec![Run { local: 0, global: 0, stride: 1, count }])
    }

    /// `local` must rise from call to call.
    pub fn push(&mut self, local: i64, global: i64) {
        if let Some(run) = self.0.last_mut().filter(|run| run.local + run.count == local) {
            if run.count == 1 {
                run.stride = global - run.global;
            }
            if global == run.global + run.stride * run.count {
                run.count += 1;
                return;
            }
        }
        self.0.push(Run { local, global, stride: 1, count: 1 });
    }

    pub fn count(&self) -> i64 {
        self.0.iter().map(|run| run.count).sum()
    }

    pub fn global(&self, local: i64) -> Option<i64> {
        let run = self.0.get(self.0.partition_point(|run| run.local + run.count <= local))?;
        (run.local <= local).then(|| run.global + run.stride * (local - run.local))
    }

    pub fn local(&self, global: i64) -> Option<i64> {
        self.0.iter().find_map(|run| {
            let index = (global - run.global).checked_div(run.stride).unwrap_or(0);
            ((0..run.count).contains(&index) && run.global + run.stride * index == global).then_some(run.local + index)
        })
    }

    /// Each (local, global) pair.
    pub fn iter(&self) -> impl Iterator<Item = (i64, i64)> {
        self.0.iter().flat_map(|run| (0..run.count).map(|index| (run.local + index, run.global + run.stride * index)))
    }
}

impl FromIterator<i64> for Members {
    fn from_iter<I: IntoIterator<Item = i64>>(ranks: I) -> Self {
        let mut members = Members::default();
        (0..).zip(ranks).for_each(|(local, global)| members.push(local, global));
        members
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_order_maps_both_ways() {
        let ranks = [0, 8, 16, 3, 2, 1, 40];
        let members: Members = ranks.into_iter().collect();
        assert_eq!((members.0.len(), members.count()), (3, 7));
        for (local, global) in (0..).zip(ranks) {
            assert_eq!((members.global(local), members.local(global)), (Some(global), Some(local)));
        }
        assert_eq!((members.global(7), members.global(-1), members.local(4)), (None, None, None));
    }
}
