use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Float64Array, Int64Array};
use datafusion::common::Result;

use super::{END, MATCH_ID, RANK, START, Timeline};
use crate::{Args, Body, Function, Type, at, struct_of};

const TIMING: &[(&str, Type)] = &[
    ("ordinal", Type::Bigint),
    ("gap_us", Type::Double),
    ("wait_us", Type::Double),
    ("members", Type::Bigint),
    ("last_rank", Type::Bigint),
];

pub static CALL_TIMING: Function = Function {
    name: "call_timing",
    about: "Where a matched call stands on its rank and among its members. \
        `ordinal` counts the rank's calls in the step, from 0. `gap_us` is the rank's own work since its previous call; \
        it is NULL if that call was not captured. `last_rank` has the shortest call of the `members`, so it arrived last, \
        and `wait_us` is how much longer this call took.",
    args: &[MATCH_ID, RANK, START, END, ("step", Type::Bigint, "It may be NULL.")],
    returns: Type::Struct(TIMING),
    example: "SELECT rank, call_timing(1, rank, start_ns, 9000, NULL) OVER () AS timing\n\
        FROM (VALUES (0, 1000), (1, 8000)) AS calls(rank, start_ns)",
    body: Body::Window(call_timing),
};

fn call_timing(args: &Args) -> Result<ArrayRef> {
    let timeline = Timeline::new(args);
    let steps = args.bigint(4);
    let step = |call: usize| at(steps, timeline.calls[call].row);
    let [mut ordinals, mut members, mut last_ranks] = [(); 3].map(|()| vec![None; args.rows()]);
    let [mut gaps, mut waits] = [(); 2].map(|()| vec![None; args.rows()]);
    let (mut counts, mut busy_until) = (foldhash::HashMap::default(), i64::MIN);
    for (index, call) in timeline.calls.iter().enumerate() {
        let previous = timeline.previous(index);
        if previous.is_none() {
            counts.clear();
            busy_until = i64::MIN;
        }
        let follows = |&previous: &usize| {
            step(index).zip(step(previous)).is_none_or(|(step, before)| step.saturating_sub(before) <= 1)
        };
        let matched = &timeline.matches[call.matched];
        ordinals[call.row] = Some(*counts.entry(step(index)).and_modify(|count| *count += 1).or_insert(0i64));
        gaps[call.row] = previous.filter(follows).map(|_| call.start.saturating_sub(busy_until).max(0) as f64 / 1e3);
        waits[call.row] = Some(timeline.wait_ns(index) as f64 / 1e3);
        members[call.row] = Some(matched.members.len() as i64);
        last_ranks[call.row] = Some(timeline.calls[matched.last].rank);
        busy_until = busy_until.max(call.end);
    }
    let bigints = |values: Vec<Option<i64>>| Arc::new(Int64Array::from(values)) as ArrayRef;
    let doubles = |values: Vec<Option<f64>>| Arc::new(Float64Array::from(values)) as ArrayRef;
    struct_of(TIMING, vec![bigints(ordinals), doubles(gaps), doubles(waits), bigints(members), bigints(last_ranks)])
}
