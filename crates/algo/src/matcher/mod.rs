//! Pairs communication calls across ranks, for profiles and for dumps.

mod align;
mod by_time;
mod clocks;
mod in_order;
mod pairing;

use std::ops::Range;

use foldhash::HashMap;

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

#[derive(Debug)]
struct Call {
    row: usize,
    rank: i64,
    /// Numbers the pairs of step and channel.
    channel: usize,
    role: Role,
    peer: Option<i64>,
    position: i64,
    end: Option<i64>,
}

/// All calls, sorted by step, channel, rank and position, and the matches made so far. A call is known by its index here.
struct Matching<'a> {
    calls: Vec<Call>,
    recorded: &'a [Recorded<'a>],
    /// For each call, the call that stands for its match.
    leader: Vec<usize>,
}

impl Matching<'_> {
    fn label(&self, call: usize) -> Option<&str> {
        self.recorded[self.calls[call].row].label
    }

    fn join(&mut self, leader: usize, call: usize) {
        self.leader[call] = leader;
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

/// For each call, an id that it shares with the calls that it matches.
pub fn match_calls(recorded: &[Recorded]) -> Vec<usize> {
    let calls = sorted_calls(recorded);
    let mut matching = Matching { leader: (0..calls.len()).collect(), calls, recorded };
    let is_timed = |channel: &Range<usize>| matching.calls[channel.clone()].iter().all(|call| call.end.is_some());
    let (timed, untimed): (Vec<_>, Vec<_>) = matching.channels().into_iter().partition(is_timed);
    for channel in untimed {
        in_order::match_channel(&mut matching, channel);
    }
    by_time::match_channels(&mut matching, &timed);
    let mut ids = vec![0; recorded.len()];
    for (call, &leader) in matching.calls.iter().zip(&matching.leader) {
        ids[call.row] = leader;
    }
    ids
}

/// The pairs of indexes at which two ranks' lists of ends are the same calls, if they are.
pub fn line_up(first: &[i64], second: &[i64]) -> Option<Vec<(usize, usize)>> {
    align::align(first, second, None).map(|alignment| alignment.pairs)
}

/// The order does not depend on the order of the rows, so neither do the ids.
fn sorted_calls(recorded: &[Recorded]) -> Vec<Call> {
    // A rank's calls in one channel mostly come in order, so sorting each such list is far cheaper than sorting all calls.
    let mut lists: HashMap<_, Vec<usize>> = HashMap::default();
    for (row, call) in recorded.iter().enumerate() {
        lists.entry((call.step, call.channel, call.rank)).or_default().push(row);
    }
    let mut lists: Vec<_> = lists.into_iter().collect();
    lists.sort_unstable_by_key(|(key, _)| *key);
    let mut calls: Vec<Call> = Vec::with_capacity(recorded.len());
    for (channel, lists) in lists.chunk_by(|(a, _), (b, _)| (a.0, a.1) == (b.0, b.1)).enumerate() {
        for (_, rows) in lists {
            let first = calls.len();
            calls.extend(rows.iter().map(|&row| {
                let Recorded { rank, role, peer, position, end, .. } = recorded[row];
                Call { row, rank, channel, role, peer, position, end }
            }));
            let tie = |call: &Call| (call.role, call.peer, call.end, recorded[call.row].label);
            calls[first..].sort_by(|a, b| a.position.cmp(&b.position).then_with(|| tie(a).cmp(&tie(b))));
        }
    }
    calls
}
