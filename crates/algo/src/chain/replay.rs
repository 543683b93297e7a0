use std::collections::BTreeSet;

use foldhash::HashMap;

use super::Timeline;

/// The name of a fix, and the microseconds that it takes off one call.
pub type Fix<'a> = Option<(&'a str, f64)>;

pub struct Saving<'a> {
    pub fix: &'a str,
    /// With all other fixes already made.
    pub saved_us: f64,
    pub saved_alone_us: f64,
}

impl Timeline {
    /// What each fix saves of the run. For each row, `fixes` has that of the work before the call and that of its transfer.
    pub fn replay<'a>(&self, fixes: &[[Fix<'a>; 2]]) -> Vec<Saving<'a>> {
        let names: BTreeSet<_> = fixes.iter().flatten().flatten().map(|(name, _)| *name).collect();
        let (order, ends) = (self.causal_order(), final_ends(self));
        let saved = |is_made: &dyn Fn(&str) -> bool| saved_us(fixes, self, &order, &ends, is_made);
        let (all, none) = (saved(&|_| true), vec![0.0; ends.len()]);
        let gain = |with: &[f64], without: &[f64]| with.iter().zip(without).map(|(a, b)| a - b).reduce(f64::max);
        let price = |fix| {
            let (last, alone) = match names.len() {
                1 => (gain(&all, &none), gain(&all, &none)),
                _ => (gain(&all, &saved(&|other| other != fix)), gain(&saved(&|other| other == fix), &none)),
            };
            Saving { fix, saved_us: last.unwrap_or_default(), saved_alone_us: alone.unwrap_or_default() }
        };
        names.iter().copied().map(price).collect()
    }
}

/// Works out how much earlier each call would end, and so each part of the run.
fn saved_us(
    fixes: &[[Fix; 2]],
    timeline: &Timeline,
    order: &[usize],
    ends: &[Ends],
    is_made: &dyn Fn(&str) -> bool,
) -> Vec<f64> {
    let [work, transfer] = [0, 1];
    let saving = |kind: usize, call: usize| {
        fixes[timeline.calls[call].row][kind].filter(|(fix, _)| is_made(fix)).map_or(0.0, |(_, us)| us)
    };
    let mut earlier: Vec<Option<f64>> = vec![None; timeline.matches.len()];
    for &place in order {
        let members = &timeline.matches[place].members;
        let arrival = |&call: &usize| {
            let mut before = std::iter::successors(timeline.previous(call), |&call| timeline.previous(call));
            let inherited = before.find_map(|previous| earlier[timeline.calls[previous].matched]).unwrap_or_default();
            inherited + saving(work, call) + timeline.wait_ns(call) as f64 / 1e3
        };
        let transfer = members.iter().map(|&call| saving(transfer, call)).fold(0.0, f64::max);
        earlier[place] = Some(members.iter().map(arrival).fold(f64::INFINITY, f64::min) + transfer);
    }
    let new_end = |&(place, end_us): &(usize, f64)| end_us - earlier[place].unwrap_or_default();
    ends.iter().map(|part| -part.iter().map(new_end).reduce(f64::max).unwrap_or_default()).collect()
}

/// For ranks that are joined by calls: each one's last match, and how many µs after the last of them it ends.
type Ends = Vec<(usize, f64)>;

/// Matched calls end together, which relates the clocks.
fn final_ends(timeline: &Timeline) -> Vec<Ends> {
    let calls = &timeline.calls;
    // For each rank, its part of the run and its clock's offset there.
    let mut offsets: HashMap<i64, (usize, i64)> = HashMap::default();
    let mut seen = vec![false; timeline.matches.len()];
    let mut parts: Vec<Vec<(usize, i64)>> = Vec::new();
    for first in (0..calls.len()).filter(|&call| timeline.next(call).is_none()) {
        let mut to_visit = Vec::new();
        let (part, offset) = *offsets.entry(calls[first].rank).or_insert_with(|| {
            to_visit.push(calls[first].rank);
            parts.push(Vec::new());
            (parts.len() - 1, calls[first].end)
        });
        while let Some(rank) = to_visit.pop() {
            let own =
                &calls[calls.partition_point(|call| call.rank < rank)..calls.partition_point(|call| call.rank <= rank)];
            for call in own.iter().rev().filter(|call| !std::mem::replace(&mut seen[call.matched], true)) {
                let common_end = call.end.saturating_sub(offsets[&rank].1);
                for member in timeline.matches[call.matched].members.iter().map(|&member| &calls[member]) {
                    offsets.entry(member.rank).or_insert_with(|| {
                        to_visit.push(member.rank);
                        (part, member.end.saturating_sub(common_end))
                    });
                }
            }
        }
        parts[part].push((calls[first].matched, calls[first].end.saturating_sub(offset)));
    }
    let from_the_last = |ends: Vec<(usize, i64)>| {
        let last = ends.iter().map(|&(_, end)| end).max().unwrap_or_default();
        ends.into_iter().map(|(place, end)| (place, end.saturating_sub(last) as f64 / 1e3)).collect()
    };
    parts.into_iter().map(from_the_last).collect()
}
