//! Matching by order alone, for calls without times.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;

use super::{Matching, Role};

pub(super) fn match_channel(matching: &mut Matching, channel: Range<usize>) {
    for role in [Role::Collective, Role::Exchange] {
        let mut leaders = Vec::new();
        for calls in matching.by_rank(channel.clone(), |call| call.role == role) {
            for (nth, call) in calls.into_iter().enumerate() {
                match leaders.get(nth) {
                    Some(&leader) => matching.join(leader, call),
                    None => leaders.push(call),
                }
            }
        }
    }
    match_sends(matching, channel);
}

fn match_sends(matching: &mut Matching, channel: Range<usize>) {
    // By destination, then source.
    let mut sends: BTreeMap<(i64, i64), VecDeque<usize>> = BTreeMap::new();
    let mut receives = Vec::new();
    for index in channel {
        let call = &matching.calls[index];
        match (call.role, call.peer()) {
            (Role::Send, Some(peer)) => sends.entry((peer, call.rank)).or_default().push_back(index),
            (Role::Receive, _) => receives.push(index),
            _ => {}
        }
    }
    for receive in receives {
        let call = &matching.calls[receive];
        let source = call.peer().or_else(|| {
            let waiting = sends.range((call.rank, i64::MIN)..=(call.rank, i64::MAX));
            let firsts = waiting.filter_map(|(&(_, source), sends)| Some((source, *sends.front()?)));
            firsts.min_by_key(|&(_, send)| matching.label(send) != matching.label(receive)).map(|(source, _)| source)
        });
        if let Some(send) = source.and_then(|source| sends.get_mut(&(call.rank, source))?.pop_front()) {
            matching.join(send, receive);
        }
    }
}
