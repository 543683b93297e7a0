//! Pairs communication calls across ranks, for profiles and for dumps.

mod align;
mod by_time;
mod clocks;
mod in_order;
mod pairing;

use std::hash::BuildHasher;
use std::num::NonZeroU64;
use std::ops::Range;

use foldhash::HashMap;
use foldhash::fast::FixedState;
use rayon::prelude::*;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    Collective,
    Send,
    Receive,
    Exchange,
}

/// One call as the input has it.
#[derive(Debug, Clone, Copy)]
pub struct Recorded<'a> {
    pub rank: i64,
    pub step: Option<i64>,
    pub channel: Option<&'a str>,
    pub role: Role,
    pub peer: Option<i64>,
    pub position: i64,
    pub label: Option<&'a str>,
    pub end: Option<i64>,
}

/// A large job has millions, so what is absent has a mark and takes no room of its own.
#[derive(Debug)]
struct Call {
    row: u32,
    rank: i64,
    /// Numbers the pairs of step and channel.
    channel: u32,
    role: Role,
    peer: i64,
    position: i64,
    end: i64,
    /// The hash of its label.
    label: Option<NonZeroU64>,
}

const ABSENT: i64 = i64::MIN;

impl Call {
    fn peer(&self) -> Option<i64> {
        Some(self.peer).filter(|&peer| peer != ABSENT)
    }
}

/// The calls to be matched, as they come.
#[derive(Debug, Default)]
pub struct Calls {
    calls: Vec<Call>,
    rows: u32,
    names: HashMap<Box<str>, u32>,
    channels: HashMap<(Option<i64>, Option<u32>), u32>,
}

impl Calls {
    /// `None` is a row that holds no call.
    pub fn push(&mut self, recorded: Option<Recorded>) {
        self.rows += 1;
        let Some(Recorded { rank, step, channel, role, peer, position, label, end }) = recorded else { return };
        let name = channel.map(|name| {
            self.names.get(name).copied().unwrap_or_else(|| {
                self.names.insert(name.into(), self.names.len() as u32);
                self.names.len() as u32 - 1
            })
        });
        let next = self.channels.len() as u32;
        let channel = *self.channels.entry((step, name)).or_insert(next);
        let label = label.and_then(|label| NonZeroU64::new(FixedState::default().hash_one(label)));
        let (peer, end) = (peer.unwrap_or(ABSENT), end.unwrap_or(ABSENT));
        self.calls.push(Call { row: self.rows - 1, rank, channel, role, peer, position, end, label });
    }

    /// For each row, an id that its call shares with the calls that it matches.
    pub fn match_ids(self) -> Vec<Option<u32>> {
        let (rows, calls) = (self.rows as usize, self.sorted());
        let mut matching = Matching { leader: (0..calls.len() as u32).collect(), calls };
        let is_timed = |channel: &Range<usize>| matching.calls[channel.clone()].iter().all(|call| call.end != ABSENT);
        let (timed, untimed): (Vec<_>, Vec<_>) = matching.channels().into_iter().partition(is_timed);
        for channel in untimed {
            in_order::match_channel(&mut matching, channel);
        }
        by_time::match_channels(&mut matching, &timed);
        let mut ids = vec![None; rows];
        for (call, &leader) in matching.calls.iter().zip(&matching.leader) {
            ids[call.row as usize] = Some(leader);
        }
        ids
    }

    /// The order does not depend on the order of the rows, so neither do the ids.
    fn sorted(self) -> Vec<Call> {
        let Calls { mut calls, names, channels, .. } = self;
        let names: HashMap<_, _> = names.iter().map(|(name, number)| (number, name)).collect();
        let mut in_order: Vec<_> = channels.into_iter().collect();
        in_order.sort_by_cached_key(|((step, name), _)| (*step, name.as_ref().map(|name| names[name])));
        let mut places = vec![0; in_order.len()];
        in_order.iter().zip(0..).for_each(|((_, channel), place)| places[*channel as usize] = place);
        calls.iter_mut().for_each(|call| call.channel = places[call.channel as usize]);
        calls.par_sort_unstable_by(|a, b| {
            let tie = |call: &Call| (call.role, call.peer, call.end, call.label, call.row);
            (a.channel, a.rank, a.position).cmp(&(b.channel, b.rank, b.position)).then_with(|| tie(a).cmp(&tie(b)))
        });
        calls
    }
}

/// All calls, sorted by step, channel, rank and position, and the matches made so far. A call is known by its index here.
struct Matching {
    calls: Vec<Call>,
    /// For each call, the call that stands for its match.
    leader: Vec<u32>,
}

impl Matching {
    fn label(&self, call: usize) -> Option<NonZeroU64> {
        self.calls[call].label
    }

    fn join(&mut self, leader: usize, call: usize) {
        self.leader[call] = leader as u32;
    }

    /// The calls of each step and channel.
    fn channels(&self) -> Vec<Range<usize>> {
        let mut start = 0;
        let channels = self.calls.chunk_by(|a, b| a.channel == b.channel);
        let range = |calls: &[Call]| {
            start += calls.len();
            start - calls.len()..start
        };
        channels.map(range).collect()
    }

    /// For each rank of a channel, its calls that pass `keep`.
    fn by_rank(&self, channel: Range<usize>, keep: impl Fn(&Call) -> bool) -> Vec<Vec<usize>> {
        let kept: Vec<_> = channel.filter(|&call| keep(&self.calls[call])).collect();
        kept.chunk_by(|&a, &b| self.calls[a].rank == self.calls[b].rank).map(<[usize]>::to_vec).collect()
    }
}

/// The pairs of indexes at which two ranks' lists of ends are the same calls, if they are.
pub fn line_up(first: &[i64], second: &[i64]) -> Option<Vec<(usize, usize)>> {
    align::align(first, second, None).map(|alignment| alignment.pairs)
}
