//! Matched calls as a chain on each rank: who waited, for whom, and what a fix would save.

use std::sync::Arc;

use ascq_algo::chain::{Matched, Timeline, Timing};
use datafusion::arrow::array::{ArrayRef, Float64Array, Int64Array, StringViewArray};
use datafusion::common::Result;

use crate::{Args, Body, Function, Type, at, struct_of};

type Arg = (&'static str, Type, &'static str);

// Every function here starts with these arguments.
const MATCH_ID: Arg = ("match_id", Type::Bigint, "From `match_calls`.");
const RANK: Arg = ("rank", Type::Bigint, "The rank that made the call.");
const START: Arg = ("start_ns", Type::Bigint, "Start on the rank's own clock.");
const END: Arg = ("end_ns", Type::Bigint, "End on the rank's own clock.");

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

/// Rows that lack any of the first four arguments are left out.
fn timeline(args: &Args) -> Timeline {
    let columns = [0, 1, 2, 3].map(|arg| args.bigint(arg));
    Timeline::new((0..args.rows()).filter_map(|row| {
        let [match_id, rank, start, end] = columns.map(|column| at(column, row));
        Some(Matched { row, match_id: match_id?, rank: rank?, start: start?, end: end? })
    }))
}

fn by_row<T>(args: &Args, results: Vec<(usize, T)>) -> Vec<Option<T>> {
    let mut rows: Vec<_> = (0..args.rows()).map(|_| None).collect();
    results.into_iter().for_each(|(row, result)| rows[row] = Some(result));
    rows
}

fn late_by_own_doing(args: &Args) -> Result<ArrayRef> {
    let figure = |arg: usize| move |row| at(args.double(arg), row).unwrap_or_default();
    let origins = timeline(args).origins(|row| at(args.bigint(4), row), figure(5), figure(6));
    Ok(Arc::new(Int64Array::from(by_row(args, origins))))
}

fn call_timing(args: &Args) -> Result<ArrayRef> {
    let timings = by_row(args, timeline(args).timings(|row| at(args.bigint(4), row)));
    let bigints = |of: fn(&Timing) -> i64| -> ArrayRef {
        Arc::new(timings.iter().map(|timing| timing.as_ref().map(of)).collect::<Int64Array>())
    };
    let doubles = |of: fn(&Timing) -> Option<f64>| -> ArrayRef {
        Arc::new(timings.iter().map(|timing| timing.as_ref().and_then(of)).collect::<Float64Array>())
    };
    let (gaps, waits) = (doubles(|timing| timing.gap_us), doubles(|timing| Some(timing.wait_us)));
    struct_of(TIMING, vec![bigints(|t| t.ordinal), gaps, waits, bigints(|t| t.members), bigints(|t| t.last_rank)])
}

fn replay(args: &Args) -> Result<ArrayRef> {
    let fix = |arg: usize, row| Some((at(args.text(arg), row)?, at(args.double(arg + 1), row).unwrap_or_default()));
    let fixes: Vec<_> = (0..args.rows()).map(|row| [fix(4, row), fix(6, row)]).collect();
    let savings = timeline(args).replay(&fixes);
    let columns: Vec<ArrayRef> = vec![
        Arc::new(StringViewArray::from_iter_values(savings.iter().map(|saving| saving.fix))),
        Arc::new(Float64Array::from_iter_values(savings.iter().map(|saving| saving.saved_us))),
        Arc::new(Float64Array::from_iter_values(savings.iter().map(|saving| saving.saved_alone_us))),
    ];
    struct_of(SAVING, columns)
}
