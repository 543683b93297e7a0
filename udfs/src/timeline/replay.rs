use std::collections::BTreeSet;
use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Float64Array, StringViewArray};
use datafusion::common::Result;
use foldhash::HashMap;

use super::{END, MATCH_ID, RANK, START, Timeline};
use crate::{Args, Body, Function, Type, at, struct_of};

const SAVING: &[(&str, Type)] = &[("fix", Type::Text), ("saved_us", Type::Double), ("saved_alone_us", Type::Double)];

pub static REPLAY: Function = Function {
    name: "replay",
    about: "What each fix would save of the whole run, by replaying its calls. \
        A call ends when its last member has arrived and its transfer is done, and a rank reaches its next call after its own work. \
        Faults hide each other, so `saved_us` is with all other fixes already made; `saved_alone_us` is with none of them. \
        Ranks that share no call, such as inference replicas, run apart, and the part that gains most counts.",
    args: &[
        MATCH_ID,
        RANK,
        START,
        END,
        ("work_fix", Type::Text, "The name of the fix that shortens the rank's own work before this call, or NULL."),
        ("work_saved_us", Type::Double, "By how much."),
        ("transfer_fix", Type::Text, "The name of the fix that shortens this call's transfer, or NULL."),
        ("transfer_saved_us", Type::Double, "By how much; the largest among the members counts."),
    ],
    returns: Type::List(&Type::Struct(SAVING)),
    example: "SELECT replay(1, rank, start_ns, 9000, fix, 10, NULL, NULL)\n\
        FROM (VALUES (0, 1000, NULL), (1, 8000, 'rank 1')) AS calls(rank, start_ns, fix)",
    body: Body::Aggregate(replay),
};

const WORK: usize = 4;
const TRANSFER: usize = 6;

fn replay(args: &Args) -> Result<ArrayRef> {
    let mut fixes = BTreeSet::new();
    fixes.extend(args.text(WORK).iter().chain(args.text(TRANSFER)).flatten());
    let timeline = Timeline::new(args);
    let order = timeline.causal_order();
    let ends = final_ends(&timeline);
    let saved = |is_made: &dyn Fn(&str) -> bool| saved_us(args, &timeline, &order, &ends, is_made);
    let (all, none) = (saved(&|_| true), vec![0.0; ends.len()]);
    let gain = |with: &[f64], without: &[f64]| with.iter().zip(without).map(|(a, b)| a - b).reduce(f64::max);
    let price = |fix| match fixes.len() {
        1 => (gain(&all, &none), gain(&all, &none)),
        _ => (gain(&all, &saved(&|other| other != fix)), gain(&saved(&|other| other == fix), &none)),
    };
    let (last, alone): (Vec<_>, Vec<_>) = fixes.iter().copied().map(price).unzip();
    let names = Arc::new(StringViewArray::from_iter_values(fixes));
    struct_of(SAVING, vec![names, Arc::new(Float64Array::from(last)), Arc::new(Float64Array::from(alone))])
}

/// Works out how much earlier each call would end, and so each part of the run.
fn saved_us(
    args: &Args,
    timeline: &Timeline,
    order: &[usize],
    ends: &[Ends],
    is_made: &dyn Fn(&str) -> bool,
) -> Vec<f64> {
    let [work, transfer] = [WORK, TRANSFER].map(|arg| (args.text(arg), args.double(arg + 1)));
    let saving = |(fixes, amounts): (&StringViewArray, &Float64Array), call: usize| {
        let row = timeline.calls[call].row;
        at(fixes, row).filter(|fix| is_made(fix)).and_then(|_| at(amounts, row)).unwrap_or_default()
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
