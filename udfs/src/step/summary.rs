//! A linked track as small tables.

use ascq_algo::step::{self, Track};
use datafusion::arrow::array::{ArrayRef, new_null_array};
use datafusion::arrow::compute::concat;
use datafusion::common::Result;
use serde::Serialize;

use super::{LINKED, decode, each_blob, us};
use crate::function::{Args, array_of};
use crate::{Body, Function, Type};

/// The list that `rows` makes of each row's track. Tracks are large, so each is dropped before the next is read.
fn list_of(kind: Type, args: &Args, rows: impl Fn(&Track) -> Result<ArrayRef> + Sync) -> Result<ArrayRef> {
    let none = new_null_array(&kind.arrow(), 1);
    let lists = each_blob(args, |bytes| rows(&decode(bytes)?))?;
    let lists = lists.iter().map(|list| list.as_ref().unwrap_or(&none).as_ref());
    Ok(concat(&[none.slice(0, 0).as_ref()].into_iter().chain(lists).collect::<Vec<_>>())?)
}

const WORK: Type = Type::List(&Type::Struct(&[
    ("round", Type::Bigint),
    ("op_type", Type::Text),
    ("shapes", Type::Text),
    ("calls", Type::Bigint),
    ("total_us", Type::Double),
]));

#[derive(Serialize)]
struct WorkRow<'a> {
    round: i64,
    op_type: &'a str,
    shapes: &'a str,
    calls: i64,
    total_us: f64,
}

pub static WORK_OF: Function = Function {
    name: "work_of",
    about: "A rank's kernels, added up by round, op type and shapes. A fused kernel counts without its wait for other ranks.",
    args: &[LINKED],
    returns: WORK,
    example: with_model!("SELECT rank, work_of(m['track']) FROM model"),
    body: Body::Scalar(|args| {
        list_of(WORK, args, |track| {
            let row = |step::Work { round, name, shapes, runs, ns }| WorkRow {
                round,
                op_type: name,
                shapes,
                calls: runs,
                total_us: us(ns),
            };
            array_of(WORK, &[step::work(track).into_iter().map(row).collect::<Vec<_>>()])
        })
    }),
};

const MEETINGS: Type = Type::List(&Type::Struct(&[
    ("match_id", Type::Bigint),
    ("step", Type::Bigint),
    ("group_id", Type::Text),
    ("start_ns", Type::Bigint),
    ("end_ns", Type::Bigint),
    ("own_us", Type::Double),
]));

#[derive(Serialize)]
struct MeetingRow<'a> {
    match_id: u32,
    step: Option<i64>,
    group_id: &'a str,
    start_ns: i64,
    end_ns: i64,
    own_us: f64,
}

pub static MEETINGS_OF: Function = Function {
    name: "meetings_of",
    about: "A rank's calls, fused kernels and host barriers that other captured ranks took part in. \
        `group_id` is the op type of a fused kernel, and `barrier` for a barrier. `own_us` is its compute and host time since the one before.",
    args: &[LINKED],
    returns: MEETINGS,
    example: with_model!("SELECT rank, meetings_of(m['track']) FROM model"),
    body: Body::Scalar(|args| {
        list_of(MEETINGS, args, |track| {
            let row = |step::Attended { meeting, step, group, start, end, own_work }| MeetingRow {
                match_id: meeting,
                step,
                group_id: group,
                start_ns: start,
                end_ns: end,
                own_us: us(own_work),
            };
            array_of(MEETINGS, &[step::attended(track).into_iter().map(row).collect::<Vec<_>>()])
        })
    }),
};

const GAPS: Type =
    Type::List(&Type::Struct(&[("step", Type::Bigint), ("start_ns", Type::Bigint), ("end_ns", Type::Bigint)]));

#[derive(Serialize)]
struct GapRow {
    step: Option<i64>,
    start_ns: i64,
    end_ns: i64,
}

pub static GAPS_OF: Function = Function {
    name: "gaps_of",
    about: "The times in a rank's whole iterations in which its card had nothing to run. The first begins when the host began the step.",
    args: &[LINKED],
    returns: GAPS,
    example: with_model!("SELECT rank, gaps_of(m['track']) FROM model"),
    body: Body::Scalar(|args: &Args| {
        list_of(GAPS, args, |track| {
            let row = |(step, gap): (_, std::ops::Range<i64>)| GapRow {
                step,
                start_ns: track.origin + gap.start,
                end_ns: track.origin + gap.end,
            };
            array_of(GAPS, &[step::gaps(track).map(row).collect::<Vec<_>>()])
        })
    }),
};

const SHARES: Type = Type::List(&Type::Struct(&[
    ("phase", Type::Text),
    ("is_call", Type::Boolean),
    ("name", Type::Text),
    ("detail", Type::Text),
    ("is_cube", Type::Boolean),
    ("calls", Type::Bigint),
    ("total_us", Type::Double),
    ("exposed_us", Type::Double),
]));

#[derive(Serialize)]
struct ShareRow<'a> {
    phase: &'static str,
    is_call: bool,
    name: &'a str,
    detail: &'a str,
    is_cube: bool,
    calls: i64,
    total_us: f64,
    exposed_us: f64,
}

pub static SHARES_OF: Function = Function {
    name: "shares_of",
    about: "A rank's kernels and calls in its whole iterations, added up by phase, name and shapes or group, without their waits for other ranks. \
        `exposed_us` is what the budget books for them: for a call, the time in which no kernel ran.",
    args: &[LINKED],
    returns: SHARES,
    example: with_model!("SELECT rank, shares_of(m['track']) FROM model"),
    body: Body::Scalar(|args| {
        list_of(SHARES, args, |track| {
            let row = |step::Share { phase, class, runs, own, exposed }| ShareRow {
                phase: phase.name(),
                is_call: class.kind.is_call(),
                name: &class.name,
                detail: &class.detail,
                is_cube: class.is_cube,
                calls: runs,
                total_us: us(own),
                exposed_us: us(exposed),
            };
            array_of(SHARES, &[step::shares(track).into_iter().map(row).collect::<Vec<_>>()])
        })
    }),
};
