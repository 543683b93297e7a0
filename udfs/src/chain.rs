//! Matched calls as a chain on each rank: who waited, for whom, and what a fix would save.

use std::collections::BTreeSet;
use std::sync::Arc;

use ascq_algo::chain::{Matched, Timeline, Timing};
use ascq_algo::step::{self, Replay, Route, SharedClasses, Track};
use datafusion::arrow::array::{ArrayRef, Float64Array, Int64Array};
use datafusion::common::Result;
use foldhash::HashMap;
use serde_json::json;

use crate::{Answers, Args, Body, Function, Gather, Type, array_of, at, struct_of};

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
    body: Body::LongWindow(|| Box::<TimedCalls>::default()),
};

const SAVING: &[(&str, Type)] = &[("fix", Type::Text), ("saved_us", Type::Double), ("saved_alone_us", Type::Double)];

pub static REPLAY: Function = Function {
    name: "replay",
    about: "What each fix would save of the whole run, by replaying its calls alone; `price_fixes` replays its kernels too. \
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
fn matched<'a>(args: &'a Args) -> impl Iterator<Item = Matched> + 'a {
    let columns = [0, 1, 2, 3].map(|arg| args.bigint(arg));
    (0..args.rows()).filter_map(move |row| {
        let [match_id, rank, start, end] = columns.map(|column| at(column, row));
        Some(Matched { row, match_id: match_id?, rank: rank?, start: start?, end: end? })
    })
}

fn late_by_own_doing(args: &Args) -> Result<ArrayRef> {
    let figure = |arg: usize| move |row| at(args.double(arg), row).unwrap_or_default();
    let timeline = Timeline::new(matched(args).collect());
    let mut origins = vec![None; args.rows()];
    for (row, origin) in timeline.origins(|row| at(args.bigint(4), row), figure(5), figure(6)) {
        origins[row] = Some(origin);
    }
    Ok(Arc::new(Int64Array::from(origins)))
}

#[derive(Default)]
struct TimedCalls {
    calls: Vec<Matched>,
    steps: Vec<Option<i64>>,
}

impl Gather for TimedCalls {
    fn push(&mut self, args: &Args) -> Result<()> {
        self.calls.extend(matched(args).map(|call| Matched { row: self.steps.len() + call.row, ..call }));
        self.steps.extend(args.bigint(4));
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Answers> {
        let timings = Timeline::new(self.calls).timings(&self.steps);
        Ok(Box::new(move |rows| {
            let timings: Vec<_> = rows.map(|row| timings.of(row)).collect();
            let timings = timings.iter().map(Option::as_ref);
            let bigints = |of: fn(&Timing) -> i64| -> ArrayRef {
                Arc::new(timings.clone().map(|timing| timing.map(of)).collect::<Int64Array>())
            };
            let doubles = |of: fn(&Timing) -> Option<f64>| -> ArrayRef {
                Arc::new(timings.clone().map(|timing| timing.and_then(of)).collect::<Float64Array>())
            };
            let (gaps, waits) = (doubles(|timing| timing.gap_us), doubles(|timing| Some(timing.wait_us)));
            let (ordinals, members) = (bigints(|timing| timing.ordinal), bigints(|timing| timing.members));
            struct_of(TIMING, vec![ordinals, gaps, waits, members, bigints(|timing| timing.last_rank)])
        }))
    }
}

/// The calls are tracks without kernels, and each fix changes the tasks that name it.
fn replay(args: &Args) -> Result<ArrayRef> {
    let mut rows: Vec<_> = matched(args).filter(|call| call.start <= call.end).collect();
    rows.sort_by_key(|call| (call.rank, call.start, call.end));
    let ranks: Vec<_> = rows.chunk_by(|a, b| a.rank == b.rank).collect();
    let (tracks, classes) = (step::chains(&ranks)?, SharedClasses::default());
    let outlines: Vec<_> = tracks.iter().map(|track| track.outline(&classes)).collect();
    let replay = Replay::new(&outlines);
    let fix = |arg: usize, row| {
        Some((at(args.text(arg), row)?, (1e3 * at(args.double(arg + 1), row).unwrap_or_default()) as i64))
    };
    let ends = |is_made: &dyn Fn(&str) -> bool| {
        let saved = |arg, call: &Matched| fix(arg, call.row).filter(|(name, _)| is_made(name)).map_or(0, |(_, ns)| ns);
        let mut transfers: HashMap<i64, i64> = HashMap::default();
        rows.iter().for_each(|call| {
            _ = transfers.entry(call.match_id).and_modify(|ns| *ns = saved(6, call).max(*ns)).or_insert(saved(6, call))
        });
        let changed = |(track, calls): (&Track, &&[Matched])| {
            let timing = |(old, call): (step::Timing, &Matched)| step::Timing {
                delay: old.delay - saved(4, call),
                own: (old.own - transfers[&call.match_id]).max(0),
                ..old
            };
            Route::of(track, &step::Timing::as_recorded(track).into_iter().zip(*calls).map(timing).collect::<Vec<_>>())
        };
        replay.ends(&tracks.iter().zip(&ranks).map(changed).collect::<Vec<_>>())
    };
    let (all, none) = (ends(&|_| true), ends(&|_| false));
    let price = |fix: &str| {
        let [last, alone] =
            [replay.gain(&ends(&|other| other != fix), &all), replay.gain(&none, &ends(&|other| other == fix))];
        json!({"fix": fix, "saved_us": last as f64 / 1e3, "saved_alone_us": alone as f64 / 1e3})
    };
    let names: BTreeSet<_> = args.text(4).iter().chain(args.text(6)).flatten().collect();
    array_of(Type::Struct(SAVING), &names.into_iter().map(price).collect::<Vec<_>>())
}
