//! Matching by the fact that the members of a call end together.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashMap;

use super::align::{Alignment, TOGETHER_NS, Vote, align, best_offset, differences};
use super::clocks::Clocks;
use super::pairing::Pairing;
use super::{Matching, Role};

/// Groups that share a channel, because only three digits of their ids are known, are told apart up to this many.
const MAX_GROUPS_IN_CHANNEL: usize = 4;
/// With more unrelated clocks than this in one channel, they are taken to agree.
const MAX_UNRELATED_CLOCKS: usize = 64;
/// How many of the next calls to end can be a call's partner.
const NEIGHBOURS: usize = 64;

/// Collectives come first: they relate the clocks, which sends to unknown peers then need.
pub(super) fn match_channels(matching: &mut Matching, channels: &[Range<usize>]) {
    let mut clocks = Clocks::default();
    for channel in channels {
        match_collectives(matching, channel.clone(), &mut clocks);
    }
    let left: Vec<_> =
        channels.iter().map(|channel| match_known_peers(matching, channel.clone(), &mut clocks)).collect();
    for calls in left.into_iter().filter(|calls| !calls.is_empty()) {
        relate_clocks(matching, &calls, &mut clocks);
        match_unknown_peers(matching, &calls, &mut clocks);
    }
}

fn end(matching: &Matching, call: usize) -> i64 {
    matching.calls[call].end
}

/// Joins two ranks' lists of calls if they line up.
fn join_lists(matching: &mut Matching, first: &[usize], second: &[usize], clocks: &mut Clocks) -> Option<Alignment> {
    let ends = |calls: &[usize]| calls.iter().map(|&call| end(matching, call)).collect::<Vec<_>>();
    let label = matching.label(*second.first()?);
    let hint = first.iter().position(|&call| label.is_some() && matching.label(call) == label).map(|index| (index, 0));
    let alignment = align(&ends(first), &ends(second), hint)?;
    for &(a, b) in &alignment.pairs {
        matching.join(first[a], second[b]);
    }
    clocks.relate(matching.calls[*first.first()?].rank, matching.calls[second[0]].rank, alignment.offset);
    Some(alignment)
}

fn match_collectives(matching: &mut Matching, channel: Range<usize>, clocks: &mut Clocks) {
    let mut members = matching.by_rank(channel, |call| call.role == Role::Collective);
    members.sort_by_key(|calls| Reverse(calls.len()));
    let mut leaders: Vec<&[usize]> = Vec::new();
    for calls in &members {
        let joined = leaders.iter().any(|leader| join_lists(matching, leader, calls, clocks).is_some());
        if !joined && leaders.len() < MAX_GROUPS_IN_CHANNEL {
            leaders.push(calls);
        }
    }
}

/// Matches the sends and exchanges whose two ends are known, and gives the calls that are left.
fn match_known_peers(matching: &mut Matching, channel: Range<usize>, clocks: &mut Clocks) -> Vec<usize> {
    let members = matching.by_rank(channel, |call| call.role != Role::Collective);
    // Two ranks whose calls mirror each other talk to each other, and not to ranks outside the capture.
    let count = |calls: &[usize], role| calls.iter().filter(|&&call| matching.calls[call].role == role).count();
    let mirror = match &members[..] {
        [a, b]
            if a.len() == b.len()
                && count(a, Role::Send) == count(b, Role::Receive)
                && end_together(matching, a, b) =>
        {
            Some(matching.calls[a[0]].rank + matching.calls[b[0]].rank)
        }
        _ => None,
    };
    let mut routes: BTreeMap<(i64, i64, bool), [Vec<usize>; 2]> = BTreeMap::new();
    let mut left = Vec::new();
    for index in members.into_iter().flatten() {
        let call = &matching.calls[index];
        match call.peer().or(mirror.map(|both| both - call.rank)) {
            Some(peer) => {
                let is_exchange = call.role == Role::Exchange;
                let is_second = if is_exchange { peer < call.rank } else { call.role == Role::Receive };
                let route = if is_second { (peer, call.rank, is_exchange) } else { (call.rank, peer, is_exchange) };
                routes.entry(route).or_default()[usize::from(is_second)].push(index);
            }
            None => left.push(index),
        }
    }
    for [first, second] in routes.into_values() {
        if first.is_empty() || join_lists(matching, &first, &second, clocks).is_none() {
            left.extend(first.into_iter().chain(second));
        }
    }
    left
}

/// Whether two lists of one length keep about one offset, next to the time between their calls.
fn end_together(matching: &Matching, a: &[usize], b: &[usize]) -> bool {
    let mut offsets: Vec<_> =
        a.iter().zip(b).map(|(&a, &b)| end(matching, b).saturating_sub(end(matching, a))).collect();
    offsets.sort_unstable();
    let spacing = end(matching, a[a.len() - 1]).saturating_sub(end(matching, a[0])) / a.len() as i64;
    offsets[offsets.len() * 3 / 4].saturating_sub(offsets[offsets.len() / 4]) <= TOGETHER_NS.max(spacing / 20)
}

/// Relates, one by one, the clocks in a channel that no collective has related.
fn relate_clocks(matching: &Matching, calls: &[usize], clocks: &mut Clocks) {
    // For each root, the ends of its sends, receives and exchanges, on its clock.
    let mut unrelated: BTreeMap<i64, [Vec<i64>; 3]> = BTreeMap::new();
    for &call in calls {
        let (root, offset) = clocks.root(matching.calls[call].rank);
        unrelated.entry(root).or_default()[matching.calls[call].role as usize - 1]
            .push(end(matching, call).saturating_sub(offset));
    }
    let Some((anchor, mut related)) = unrelated.pop_first().filter(|_| unrelated.len() < MAX_UNRELATED_CLOCKS) else {
        return;
    };
    while !unrelated.is_empty() {
        related.iter_mut().for_each(|ends| ends.sort_unstable());
        let vote = |ends: &[Vec<i64>; 3]| {
            best_offset([(0, 1), (1, 0), (2, 2)].map(|(own, other)| differences(&ends[own], &related[other])).concat())
        };
        let votes = unrelated.iter().filter_map(|(&root, ends)| Some((root, vote(ends)?)));
        let best = votes.max_by(|a, b| a.1.score.total_cmp(&b.1.score).then(b.0.cmp(&a.0)));
        let Some((root, Vote { offset, count: 2.., .. })) = best else { return };
        clocks.relate(anchor, root, offset);
        for (all, ends) in related.iter_mut().zip(unrelated.remove(&root).unwrap_or_default()) {
            all.extend(ends.into_iter().map(|end| end.saturating_sub(offset)));
        }
    }
}

fn match_unknown_peers(matching: &mut Matching, calls: &[usize], clocks: &mut Clocks) {
    let common_end =
        |&call: &usize| (end(matching, call).saturating_sub(clocks.root(matching.calls[call].rank).1), call);
    let mut ends: Vec<_> = calls.iter().map(common_end).collect();
    ends.sort_unstable();
    let mut candidates = Vec::new();
    for (place, &(end, a)) in ends.iter().enumerate() {
        let near =
            ends[place + 1..].iter().take(NEIGHBOURS).take_while(|(other, _)| other.saturating_sub(end) <= TOGETHER_NS);
        candidates.extend(
            near.filter(|&&(_, b)| can_pair(matching, a, b)).map(|&(other, b)| (other - end, a.min(b), a.max(b))),
        );
    }
    // Ranks that really are partners end together again and again, which settles a chance meeting.
    let ranks = |a: usize, b: usize| (matching.calls[a].rank, matching.calls[b].rank);
    let mut meetings: HashMap<(i64, i64), i64> = HashMap::default();
    for &(apart, a, b) in &candidates {
        *meetings.entry(ranks(a, b)).or_default() += TOGETHER_NS - apart;
    }
    candidates.sort_by_cached_key(|&(apart, a, b)| (Reverse(meetings[&ranks(a, b)]), apart, a, b));
    let mut most: HashMap<i64, i64> = HashMap::default();
    for (rank, met) in meetings.iter().flat_map(|(&(a, b), &met)| [(a, met), (b, met)]) {
        most.entry(rank).and_modify(|most| *most = met.max(*most)).or_insert(met);
    }
    let are_partners = |&(a, b): &(usize, usize)| {
        let (a, b) = ranks(a, b);
        2 * meetings[&(a, b)] >= most[&a].min(most[&b])
    };
    let (usual, rare): (Vec<_>, Vec<_>) = candidates.into_iter().map(|(_, a, b)| (a, b)).partition(are_partners);
    let mut pairing = Pairing::default();
    pairing.take(&usual);
    // In a pipeline both of a rank's neighbours are its partners. Taking the wrong one leaves two calls alone.
    pairing.extend(&usual);
    pairing.take(&rare);
    pairing.pairs().for_each(|(a, b)| matching.join(a, b));
}

fn can_pair(matching: &Matching, a: usize, b: usize) -> bool {
    let (a, b) = (&matching.calls[a], &matching.calls[b]);
    let roles_fit = a.role != b.role || a.role == Role::Exchange;
    roles_fit
        && a.rank != b.rank
        && a.peer().is_none_or(|peer| peer == b.rank)
        && b.peer().is_none_or(|peer| peer == a.rank)
}
