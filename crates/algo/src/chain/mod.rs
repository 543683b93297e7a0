//! Matched calls as a chain on each rank: who waited, and for whom.
//!
//! Only durations and each rank's own order are used, so the hosts' clocks need not agree.

mod origin;
mod timing;

use std::collections::{BTreeSet, VecDeque};

use foldhash::HashMap;
use rayon::prelude::*;
pub use timing::Timing;

/// One matched call as the input has it.
#[derive(Debug, Clone, Copy)]
pub struct Matched {
    /// Where the caller keeps the call's other figures, and wants its result.
    pub row: usize,
    pub match_id: i64,
    pub rank: i64,
    pub start: i64,
    pub end: i64,
}

struct Call {
    row: usize,
    rank: i64,
    start: i64,
    end: i64,
    /// Index into `Timeline::matches`.
    matched: usize,
}

impl Call {
    fn duration(&self) -> i64 {
        self.end.saturating_sub(self.start)
    }
}

pub struct Timeline {
    /// By rank, then start.
    calls: Vec<Call>,
    matches: Vec<Match>,
}

struct Match {
    /// Indexes into `Timeline::calls`.
    members: Vec<usize>,
    /// The member with the shortest call, which arrived last.
    last: usize,
}

impl Timeline {
    pub fn new(calls: Vec<Matched>) -> Self {
        let call =
            |Matched { row, match_id, rank, start, end }| Call { row, rank, start, end, matched: match_id as usize };
        let mut calls: Vec<_> = calls.into_iter().map(call).collect();
        calls.par_sort_unstable_by_key(|call| (call.rank, call.start, call.end, call.matched, call.row));
        let mut places: HashMap<usize, usize> = HashMap::default();
        let mut matches: Vec<Match> = Vec::new();
        for index in 0..calls.len() {
            let place = *places.entry(calls[index].matched).or_insert(matches.len());
            calls[index].matched = place;
            match matches.get_mut(place) {
                None => matches.push(Match { members: vec![index], last: index }),
                Some(matched) => {
                    matched.members.push(index);
                    if calls[index].duration() < calls[matched.last].duration() {
                        matched.last = index;
                    }
                }
            }
        }
        Timeline { calls, matches }
    }

    /// The same rank's call before this one.
    fn previous(&self, call: usize) -> Option<usize> {
        call.checked_sub(1).filter(|&previous| self.calls[previous].rank == self.calls[call].rank)
    }

    /// The same rank's call after this one.
    fn next(&self, call: usize) -> Option<usize> {
        self.calls.get(call + 1).filter(|next| next.rank == self.calls[call].rank).map(|_| call + 1)
    }

    /// How long the call waited for the last member.
    fn wait_ns(&self, call: usize) -> i64 {
        let call = &self.calls[call];
        call.duration().saturating_sub(self.calls[self.matches[call.matched].last].duration())
    }

    /// The matches, each after those that its members made before it.
    /// Calls on parallel streams can start in different orders on two ranks; the one that ends first then goes first.
    fn causal_order(&self) -> Vec<usize> {
        let mut missing: Vec<usize> = self.matches.iter().map(|matched| matched.members.len()).collect();
        let mut done = vec![false; self.matches.len()];
        let mut arrivals: VecDeque<usize> =
            (0..self.calls.len()).filter(|&call| self.previous(call).is_none()).collect();
        let mut waiting = BTreeSet::new();
        let mut order = Vec::with_capacity(self.matches.len());
        let key = |matched: usize| (self.calls[self.matches[matched].last].end, matched);
        loop {
            let matched = match arrivals.pop_front().map(|call| self.calls[call].matched) {
                Some(matched) if done[matched] => continue,
                Some(matched) => {
                    missing[matched] -= 1;
                    if missing[matched] > 0 {
                        waiting.insert(key(matched));
                        continue;
                    }
                    waiting.remove(&key(matched));
                    matched
                }
                None => match waiting.pop_first() {
                    Some((_, matched)) => matched,
                    None => return order,
                },
            };
            done[matched] = true;
            order.push(matched);
            arrivals.extend(self.matches[matched].members.iter().filter_map(|&call| self.next(call)));
        }
    }
}
