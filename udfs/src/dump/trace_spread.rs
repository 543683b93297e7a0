//! Follows a fault (a NaN, or a difference from a baseline) along each rank's calls and across matched communication.

use std::sync::Arc;

use ascq_algo::spread::{Arrival, Call, Effect, Taint, Trace};
use datafusion::arrow::array::{ArrayRef, BooleanArray, Int64Array};
use datafusion::common::{Result, exec_err};

use crate::function::{Args, at, struct_of};
use crate::{Body, Function, Type};

const MEMBERS: &[(&str, Type)] = &[
    ("clock", Type::Bigint),
    ("turn", Type::Bigint),
    ("origin", Type::Bigint),
    ("source", Type::Bigint),
    ("hop", Type::Bigint),
    ("arrived", Type::Boolean),
];

pub static TRACE_SPREAD: Function = Function {
    name: "trace_spread",
    about: "Follows a fault along each rank's calls and across matched communication, to the call where it began. \
            `clock` is a logical time in which nothing is received before it is sent, and `turn` numbers the rows by step and clock. \
            A row that has the fault gets the `turn` of its `origin` and of its `source` (the call that it came from), \
            the number of `hop`s between ranks since the origin, and whether it `arrived` as this call's received data.",
    args: &[
        ("rank", Type::Bigint, "Global rank."),
        ("step", Type::Bigint, "Training step."),
        ("position", Type::Bigint, "The order of the rank's calls in the step."),
        (
            "effect",
            Type::Text,
            "What the call does with its own data. `makes`: the fault begins here. `may make`: it does, unless the rank already has it in \
             this step. `carries`: it does, unless the rank ever had it. `inherits`: it has the fault only if the rank ever had it. \
             `passes`: only if the rank has it in this step. NULL: it is clean.",
        ),
        ("link", Type::Bigint, "The id that `match_calls` gave a communication call."),
        ("sends", Type::Boolean, "Whether its data goes to the others of its link."),
        (
            "receives",
            Type::Text,
            "What arrived. `clean`; `unknown`: faulty if a sender is; `faulty`: an origin if no sender is. NULL: nothing.",
        ),
    ],
    returns: Type::Struct(MEMBERS),
    example: "SELECT rank, trace_spread(rank, 0, position, effect, link, sends, receives) OVER () AS trace \
              FROM (VALUES (1, 0, 'makes', NULL, false, NULL), (1, 1, 'carries', 7, true, NULL), (0, 0, NULL, 7, false, 'faulty')) \
              AS calls(rank, position, effect, link, sends, receives)",
    body: Body::Window(compute),
};

fn compute(args: &Args) -> Result<ArrayRef> {
    let calls = (0..args.rows()).map(|row| call(args, row)).collect::<Result<Vec<_>>>()?;
    let Trace { clocks, taints, .. } = Trace::of(&calls);
    let mut by_time: Vec<_> = (0..calls.len()).collect();
    by_time.sort_unstable_by_key(|&row| {
        (calls[row].step, clocks[row], calls[row].rank, calls[row].position, calls[row].link)
    });
    let mut turns = vec![0; calls.len()];
    by_time.iter().zip(0..).for_each(|(&row, turn)| turns[row] = turn);
    let column = |value: &dyn Fn(Taint) -> Option<i64>| -> ArrayRef {
        Arc::new(taints.iter().map(|taint| taint.and_then(value)).collect::<Int64Array>())
    };
    let columns = vec![
        Arc::new(Int64Array::from(clocks)) as ArrayRef,
        Arc::new(Int64Array::from(turns.clone())),
        column(&|taint| Some(turns[taint.origin])),
        column(&|taint| taint.source.map(|source| turns[source])),
        column(&|taint| Some(taint.hop)),
        Arc::new(taints.iter().map(|taint| taint.map(|taint| taint.arrived)).collect::<BooleanArray>()),
    ];
    struct_of(MEMBERS, columns)
}

fn call(args: &Args, row: usize) -> Result<Call> {
    let effect = match at(args.text(3), row) {
        None => None,
        Some("makes") => Some(Effect::Makes),
        Some("may make") => Some(Effect::MayMake),
        Some("carries") => Some(Effect::Carries),
        Some("inherits") => Some(Effect::Inherits),
        Some("passes") => Some(Effect::Passes),
        Some(other) => return exec_err!("trace_spread: '{other}' is not makes, may make, carries, inherits or passes"),
    };
    let receives = match at(args.text(6), row) {
        None => None,
        Some("clean") => Some(Arrival::Clean),
        Some("unknown") => Some(Arrival::Unknown),
        Some("faulty") => Some(Arrival::Faulty),
        Some(other) => return exec_err!("trace_spread: '{other}' is not clean, unknown or faulty"),
    };
    let number = |arg| at(args.bigint(arg), row).unwrap_or_default();
    let (link, sends) = (at(args.bigint(4), row), at(args.boolean(5), row).unwrap_or_default());
    Ok(Call { rank: number(0), step: number(1), position: number(2), effect, link, sends, receives })
}
