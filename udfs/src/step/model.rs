use std::collections::BTreeSet;
use std::sync::Arc;

use ascq_algo::step::{self, Iteration, Kind, Priors, Track};
use datafusion::arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, LargeBinaryBuilder};
use datafusion::common::{Result, exec_datafusion_err};
use rayon::prelude::*;
use regex::RegexBuilder;
use serde::Serialize;

use super::track::joined;
use super::{MARK, each_blob, encode, us};
use crate::{Args, Body, Function, Type, array_of, at, struct_of};

const ITERATION: &[(&str, Type)] = &[
    ("iteration", Type::Bigint),
    ("step", Type::Bigint),
    ("round", Type::Bigint),
    ("phase", Type::Text),
    ("tokens", Type::Bigint),
    ("start_ns", Type::Bigint),
    ("is_partial", Type::Boolean),
    ("tasks", Type::Bigint),
    ("compute_us", Type::Double),
    ("transfer_us", Type::Double),
    ("peer_wait_us", Type::Double),
    ("pipeline_wait_us", Type::Double),
    ("host_us", Type::Double),
    ("no_work_us", Type::Double),
    ("hidden_host_us", Type::Double),
    ("paced_us", Type::Double),
    ("expected_us", Type::Double),
];
const ITERATIONS: Type = Type::List(&Type::Struct(ITERATION));
const NAMES: Type = Type::List(&Type::Text);
const MODEL: &[(&str, Type)] = &[
    ("track", Type::Blob),
    ("has_kernels", Type::Boolean),
    ("component", Type::Bigint),
    ("pace_error", Type::Double),
    ("fused_ops", NAMES),
    ("iterations", ITERATIONS),
    ("clock_ns", Type::Bigint),
];

pub static STEP_MODEL: Function = Function {
    name: "step_model",
    about: "Relates the tracks of a job's ranks: finds their meetings, iterations, budgets and paces. \
        `component` is the lowest rank that meetings join this one to, and adding `clock_ns` puts an instant on its clock. In an iteration, `paced_us` over `expected_us` is the card's pace, \
        `hidden_host_us` is the waiting for the host that a call covers, and ranks are compared within a `round`. The three patterns are regular expressions on op types, for what the data cannot show.",
    args: &[
        ("track", Type::Blob, "From `track`."),
        ("rank", Type::Bigint, "Global rank."),
        ("stage", Type::Bigint, "Its pipeline stage."),
        ("preparing_us", Type::Double, "From the host's start of the first step to the first task; it may be NULL."),
        ("meeting_ops", Type::Text, "Kernels that wait for other ranks."),
        ("ragged_ops", Type::Text, "Kernels whose shapes do not show their work."),
        ("training_ops", Type::Text, "Kernels that only training runs."),
        ("decode_tokens", Type::Bigint, "A server's iteration with more tokens holds a prompt."),
    ],
    returns: Type::Struct(MODEL),
    example: with_model!("SELECT rank, m['iterations'] FROM model"),
    body: Body::Window(step_model),
};

#[derive(Serialize)]
struct IterationRow {
    iteration: i64,
    step: Option<i64>,
    round: i64,
    phase: &'static str,
    tokens: Option<i64>,
    start_ns: i64,
    is_partial: bool,
    tasks: i64,
    compute_us: f64,
    transfer_us: f64,
    peer_wait_us: f64,
    pipeline_wait_us: f64,
    host_us: f64,
    no_work_us: f64,
    hidden_host_us: f64,
    paced_us: f64,
    expected_us: f64,
}

fn iteration_rows(track: &Track) -> Vec<IterationRow> {
    let row = |iteration: &Iteration| IterationRow {
        iteration: iteration.number,
        step: iteration.step,
        round: iteration.round,
        phase: iteration.phase.name(),
        tokens: iteration.tokens.and_then(|tokens| tokens.try_into().ok()),
        start_ns: track.origin + iteration.start,
        is_partial: iteration.is_partial,
        tasks: iteration.tasks,
        compute_us: us(iteration.budget.compute),
        transfer_us: us(iteration.budget.transfer),
        peer_wait_us: us(iteration.budget.peer_wait),
        pipeline_wait_us: us(iteration.budget.pipeline_wait),
        host_us: us(iteration.budget.host),
        no_work_us: us(iteration.no_work),
        hidden_host_us: us(iteration.budget.hidden_host),
        paced_us: iteration.paced / 1e3,
        expected_us: iteration.expected / 1e3,
    };
    track.iterations.iter().map(row).collect()
}

fn fused_ops(track: &Track) -> BTreeSet<&str> {
    track.classes.iter().filter(|class| class.kind == Kind::Fused).map(|class| class.name.as_str()).collect()
}

fn step_model(args: &Args) -> Result<ArrayRef> {
    let placed = each_blob(args, joined)?.into_iter().enumerate().filter_map(|(row, track)| {
        let preparing = (1e3 * at(args.double(3), row).unwrap_or_default().clamp(0.0, 1e12)) as i64;
        Some((
            row,
            Track {
                rank: at(args.bigint(1), row)?,
                stage: at(args.bigint(2), row).unwrap_or_default(),
                preparing,
                ..track?
            },
        ))
    });
    let mut placed: Vec<_> = placed.filter(|(_, track)| !track.tasks.is_empty()).collect();
    placed.sort_by_key(|(_, track)| track.rank);
    let (rows, mut tracks): (Vec<_>, Vec<_>) = placed.into_iter().unzip();
    let pattern = |arg: usize| {
        let pattern =
            RegexBuilder::new(args.text(arg).iter().flatten().next().unwrap_or("$^")).case_insensitive(true).build();
        pattern
            .map(|pattern| move |name: &str| pattern.is_match(name))
            .map_err(|error| exec_datafusion_err!("step_model: {error}"))
    };
    let decode_tokens = args.bigint(7).iter().flatten().next().unwrap_or_default().max(0) as u64;
    step::link(
        &mut tracks,
        &Priors { meets: &pattern(4)?, is_ragged: &pattern(5)?, trains: &pattern(6)?, decode_tokens },
    );

    let mut by_row = vec![None; args.rows()];
    rows.into_iter().zip(&tracks).for_each(|(row, track)| by_row[row] = Some(track));
    let blob = |track: &Option<&Track>| track.map(|track| encode(track, MARK.to_vec())).transpose();
    let blobs = by_row.par_iter().map(blob).collect::<Result<Vec<_>>>()?;
    let clock = |track: &Track| {
        let first = tracks.binary_search_by_key(&track.component, |other| other.rank).ok()?;
        Some(tracks[first].origin - track.origin + track.shift)
    };
    let mut columns: Vec<ArrayRef> = vec![
        Arc::new(by_row.iter().map(|track| track.map(Track::has_kernels)).collect::<BooleanArray>()),
        Arc::new(by_row.iter().map(|track| track.map(|track| track.component)).collect::<Int64Array>()),
        Arc::new(by_row.iter().map(|track| track.and_then(|track| track.pace_error)).collect::<Float64Array>()),
        array_of(NAMES, &by_row.iter().map(|track| track.map(fused_ops)).collect::<Vec<_>>())?,
        array_of(ITERATIONS, &by_row.iter().map(|track| track.map(iteration_rows)).collect::<Vec<_>>())?,
        Arc::new(by_row.iter().map(|track| track.and_then(clock)).collect::<Int64Array>()),
    ];
    // The tracks are the largest thing that a run holds, so they go before their bytes are copied.
    drop(tracks);
    let mut all = LargeBinaryBuilder::with_capacity(blobs.len(), blobs.iter().flatten().map(Vec::len).sum());
    all.extend(blobs);
    columns.insert(0, Arc::new(all.finish()));
    struct_of(MODEL, columns)
}
