//! Pairs communication calls across ranks, for profiles and for dumps.

mod align;
mod by_time;
mod clocks;
mod in_order;
mod pairing;

use std::ops::Range;
use std::sync::Arc;

use datafusion::arrow::array::{Array, ArrayRef, Int64Array, StringViewArray};
use datafusion::common::{Result, exec_err};
use foldhash::HashMap;

use crate::{Args, Body, Function, Type, at};

pub static MATCH_CALLS: Function = Function {
    name: "match_calls",
    about: "Gives the same id to the calls that are one collective, or one send and its receive. \
        A call with no partner gets an id of its own.\n\n\
        Without times, calls pair in order: the n-th collective of each member, and the n-th send from A to B with the \
        n-th receive at B from A. With times, it uses that the members of a call end together. It then copes with \
        calls that a rank missed, with unknown peers, and with host clocks up to half a second apart.",
    args: &[
        ("rank", Type::Bigint, "The global rank that made the call."),
        ("step", Type::Bigint, "Only calls of one step match; it may be NULL."),
        ("channel", Type::Text, "Only calls of one channel match: the group, and the tag if there is one."),
        ("role", Type::Text, "`collective`, `send`, `receive`, or `exchange` for a batch of sends and receives."),
        ("peer", Type::Bigint, "The global rank at the other end; NULL if unknown."),
        ("position", Type::Bigint, "Orders a rank's calls."),
        ("label", Type::Text, "A hint: calls with equal labels are preferred."),
        ("start_ns", Type::Bigint, "Start on the rank's own clock; NULL if not recorded."),
        ("end_ns", Type::Bigint, "End on the rank's own clock; NULL if not recorded."),
    ],
    returns: Type::Bigint,
    example: "SELECT rank, role, match_calls(rank, 1, 'pp', role, peer, n, NULL, NULL, NULL) OVER () AS id\n\
        FROM (VALUES (0, 'send', 1, 1), (0, 'send', 1, 2), (1, 'receive', 0, 1)) AS calls(rank, role, peer, n)",
    body: Body::Window(match_calls),
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Collective,
    Send,
    Receive,
    Exchange,
}

impl Role {
    fn named(name: &str) -> Result<Role> {
        Ok(match name {
            "collective" => Role::Collective,
            "send" => Role::Send,
            "receive" => Role::Receive,
            "exchange" => Role::Exchange,
            _ => return exec_err!("match_calls: the role '{name}' is not collective, send, receive or exchange"),
        })
    }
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
    labels: &'a StringViewArray,
    /// For each call, the call that stands for its match.
    leader: Vec<usize>,
}

impl Matching<'_> {
    fn label(&self, call: usize) -> Option<&str> {
        at(self.labels, self.calls[call].row)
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

fn match_calls(args: &Args) -> Result<ArrayRef> {
    let calls = sorted_calls(args)?;
    let mut matching = Matching { leader: (0..calls.len()).collect(), calls, labels: args.text(6) };
    let is_timed = |channel: &Range<usize>| matching.calls[channel.clone()].iter().all(|call| call.end.is_some());
    let (timed, untimed): (Vec<_>, Vec<_>) = matching.channels().into_iter().partition(is_timed);
    for channel in untimed {
        in_order::match_channel(&mut matching, channel);
    }
    by_time::match_channels(&mut matching, &timed);
    let mut ids = vec![None; args.rows()];
    for (call, &leader) in matching.calls.iter().zip(&matching.leader) {
        ids[call.row] = Some(leader as i64);
    }
    Ok(Arc::new(Int64Array::from(ids)))
}

/// The order does not depend on the order of the rows, so neither do the ids.
fn sorted_calls(args: &Args) -> Result<Vec<Call>> {
    let [ranks, steps, peers, positions, starts, ends] = [0, 1, 4, 5, 7, 8].map(|arg| args.bigint(arg));
    let [channels, roles, labels] = [2, 3, 6].map(|arg| args.text(arg));
    // A rank's calls in one channel mostly come in order, so sorting each such list is far cheaper than sorting all calls.
    let mut lists: HashMap<_, Vec<usize>> = HashMap::default();
    for row in (0..args.rows()).filter(|&row| ranks.is_valid(row) && roles.is_valid(row)) {
        lists.entry((at(steps, row), at(channels, row), ranks.value(row))).or_default().push(row);
    }
    let mut lists: Vec<_> = lists.into_iter().collect();
    lists.sort_unstable_by_key(|(key, _)| *key);
    let mut calls: Vec<Call> = Vec::with_capacity(args.rows());
    for (channel, lists) in lists.chunk_by(|(a, _), (b, _)| (a.0, a.1) == (b.0, b.1)).enumerate() {
        for ((.., rank), rows) in lists {
            let first = calls.len();
            for &row in rows {
                let position = at(positions, row).or(at(starts, row)).unwrap_or_default();
                let role = Role::named(roles.value(row))?;
                calls.push(Call {
                    row,
                    rank: *rank,
                    channel,
                    role,
                    peer: at(peers, row),
                    position,
                    end: at(ends, row),
                });
            }
            let tie = |call: &Call| (call.role, call.peer, call.end, at(labels, call.row));
            calls[first..].sort_by(|a, b| a.position.cmp(&b.position).then_with(|| tie(a).cmp(&tie(b))));
        }
    }
    Ok(calls)
}
