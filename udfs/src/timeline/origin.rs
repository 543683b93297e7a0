use std::sync::Arc;

use datafusion::arrow::array::{ArrayRef, Int64Array};
use datafusion::common::Result;

use super::{END, MATCH_ID, RANK, START, Timeline};
use crate::{Args, Body, Function, Type, at};

pub static LATE_BY_OWN_DOING: Function = Function {
    name: "late_by_own_doing",
    about: "The rank that a call's lateness goes back to. \
        It follows the last member to arrive back through the calls that this one waited in, and takes the rank on that path \
        with the most excess work of its own in the step. If that excess explains too little, it is the last member itself.",
    args: &[
        MATCH_ID,
        RANK,
        START,
        END,
        ("step", Type::Bigint, "It may be NULL."),
        ("excess_us", Type::Double, "The rank's own work before this call, minus that of its peers."),
        ("min_share", Type::Double, "The share of the call's longest wait that an earlier rank's excess must reach."),
    ],
    returns: Type::Bigint,
    example: "SELECT id, rank, late_by_own_doing(id, rank, s, e, 1, excess, 0.1) OVER () AS origin\n\
        FROM (VALUES (1, 0, 9000, 10000, 8), (1, 1, 1000, 10000, 0), (2, 1, 11000, 12000, 0), (2, 2, 3000, 12000, 0))\n\
        AS calls(id, rank, s, e, excess)",
    body: Body::Window(late_by_own_doing),
};

fn late_by_own_doing(args: &Args) -> Result<ArrayRef> {
    let timeline = Timeline::new(args);
    let step = |call: usize| at(args.bigint(4), timeline.calls[call].row);
    let before = |call: usize| timeline.previous(call).filter(|&previous| step(previous) == step(call));
    let mut own = Vec::with_capacity(timeline.calls.len());
    for (index, call) in timeline.calls.iter().enumerate() {
        own.push(
            before(index).map_or(0.0, |previous| own[previous]) + at(args.double(5), call.row).unwrap_or_default(),
        );
    }
    // For each match, the rank with the most excess on the path that ends in it, and that excess.
    let mut carried: Vec<Option<(i64, f64)>> = vec![None; timeline.matches.len()];
    let mut origins = vec![None; args.rows()];
    for place in timeline.causal_order() {
        let matched = &timeline.matches[place];
        let last = &timeline.calls[matched.last];
        let inherited = before(matched.last).and_then(|previous| carried[timeline.calls[previous].matched]);
        let (origin, excess) =
            inherited.filter(|&(_, excess)| excess > own[matched.last]).unwrap_or((last.rank, own[matched.last]));
        carried[place] = Some((origin, excess));
        let longest_wait_us =
            matched.members.iter().map(|&call| timeline.wait_ns(call)).max().unwrap_or_default() as f64 / 1e3;
        let explains = excess >= longest_wait_us * at(args.double(6), last.row).unwrap_or_default();
        for &call in &matched.members {
            origins[timeline.calls[call].row] = Some(if explains { origin } else { last.rank });
        }
    }
    Ok(Arc::new(Int64Array::from(origins)))
}
