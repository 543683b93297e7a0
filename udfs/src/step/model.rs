use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::sync::Arc;

use ascq_algo::step::{self, Iteration, Kind, Linked, Priors, Track};
use ascq_base::shelf::{Shelf, Shelved};
use datafusion::arrow::array::{ArrayRef, BooleanArray, Float64Array, Int64Array, LargeBinaryBuilder};
use datafusion::common::{Result, exec_datafusion_err};
use foldhash::HashMap;
use rayon::prelude::*;
use regex::RegexBuilder;
use serde::Serialize;

use super::{plain, us};
use crate::{Answers, Args, Body, Function, Gather, Type, array_of, at, struct_of};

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
    ("stage", Type::Bigint),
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
        A rank's model stands in the row of its first piece, and in other rows the members are NULL. \
        `component` is the lowest rank that meetings join this one to, and adding `clock_ns` puts an instant on its clock. In an iteration, `paced_us` over `expected_us` is the card's pace, \
        `hidden_host_us` is the waiting for the host that a call covers, and ranks are compared within a `round`. The three patterns are regular expressions on op types, for what the data cannot show.",
    args: &[
        ("piece", Type::Blob, "From `track_pieces`; it may be NULL."),
        ("rank", Type::Bigint, "Global rank."),
        ("stage", Type::Bigint, "Its pipeline stage, in any of its rows. A rank without one is left out."),
        ("preparing_us", Type::Double, "From the host's start of the first step to the first task; it may be NULL."),
        ("meeting_ops", Type::Text, "Kernels that wait for other ranks."),
        ("ragged_ops", Type::Text, "Kernels whose shapes do not show their work."),
        ("training_ops", Type::Text, "Kernels that only training runs."),
        ("decode_tokens", Type::Bigint, "A server's iteration with more tokens holds a prompt."),
    ],
    returns: Type::Struct(MODEL),
    example: with_model!("SELECT rank, m['iterations'] FROM model"),
    body: Body::LongWindow(|| Box::<Job>::default()),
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

/// What is known of one rank.
#[derive(Default)]
struct Given {
    pieces: Vec<Shelved>,
    /// That of its first piece.
    row: usize,
    stage: Option<i64>,
    preparing_us: Option<f64>,
}

#[derive(Default)]
struct Job {
    ranks: BTreeMap<i64, Given>,
    rows: usize,
    shelf: Shelf,
    patterns: [Option<String>; 3],
    decode_tokens: Option<i64>,
}

impl Gather for Job {
    fn push(&mut self, args: &Args) -> Result<()> {
        for (row, rank) in args.bigint(1).iter().enumerate().filter_map(|(row, rank)| Some((row, rank?))) {
            let given = self.ranks.entry(rank).or_default();
            if given.pieces.is_empty() {
                given.row = self.rows + row;
            }
            given.pieces.extend(at(args.blob(0), row).map(|piece| self.shelf.put(piece)));
            given.stage = given.stage.or(at(args.bigint(2), row));
            given.preparing_us = given.preparing_us.or(at(args.double(3), row));
        }
        for (pattern, arg) in self.patterns.iter_mut().zip(4..).filter(|(pattern, _)| pattern.is_none()) {
            *pattern = args.text(arg).iter().flatten().next().map(str::to_owned);
        }
        self.decode_tokens = self.decode_tokens.or(args.bigint(7).iter().flatten().next());
        self.rows += args.rows();
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<Answers> {
        let is_known = |(_, given): &(i64, Given)| given.stage.is_some() && !given.pieces.is_empty();
        let ranks: Vec<_> = self.ranks.into_iter().filter(is_known).collect();
        let track = |number: usize| {
            let (rank, Given { pieces, stage, preparing_us, .. }) = &ranks[number];
            let preparing = (1e3 * preparing_us.unwrap_or_default().clamp(0.0, 1e12)) as i64;
            let track = step::join(&pieces.iter().map(Shelved::read).collect::<io::Result<Vec<_>>>()?)?;
            Ok(Track { rank: *rank, stage: stage.unwrap_or_default(), preparing, ..track })
        };
        let pattern = |nth: usize| {
            let pattern =
                RegexBuilder::new(self.patterns[nth].as_deref().unwrap_or("$^")).case_insensitive(true).build();
            pattern
                .map(|pattern| move |name: &str| pattern.is_match(name))
                .map_err(|error| exec_datafusion_err!("step_model: {error}"))
        };
        let decode_tokens = self.decode_tokens.unwrap_or_default().max(0) as u64;
        let priors = Priors { meets: &pattern(0)?, is_ragged: &pattern(1)?, trains: &pattern(2)?, decode_tokens };
        let linked = step::link(ranks.len(), track, &priors).map_err(plain)?;
        let numbers: HashMap<_, _> = ranks.iter().enumerate().map(|(number, (_, given))| (given.row, number)).collect();
        Ok(Box::new(move |rows| {
            let model = |row| numbers.get(&row).map(|&number| Model::of(&linked, number)).transpose();
            columns(&rows.into_par_iter().map(model).collect::<io::Result<Vec<_>>>()?)
        }))
    }
}

/// A linked track whose tasks are packed.
struct Model {
    track: Track,
    bytes: Vec<u8>,
    clock: Option<i64>,
}

impl Model {
    fn of(linked: &Linked, number: usize) -> io::Result<Self> {
        let track = linked.track(number)?;
        Ok(Model { bytes: track.to_bytes(), track: track.with(Vec::new()), clock: linked.clock(number) })
    }
}

fn columns(models: &[Option<Model>]) -> Result<ArrayRef> {
    let models = models.iter().map(Option::as_ref);
    let tracks = models.clone().map(|model| model.map(|model| &model.track));
    let mut blobs =
        LargeBinaryBuilder::with_capacity(models.len(), models.clone().flatten().map(|model| model.bytes.len()).sum());
    blobs.extend(models.clone().map(|model| model.map(|model| &model.bytes)));
    let columns: Vec<ArrayRef> = vec![
        Arc::new(blobs.finish()),
        Arc::new(tracks.clone().map(|track| track.map(|track| track.stage)).collect::<Int64Array>()),
        Arc::new(tracks.clone().map(|track| track.map(Track::has_kernels)).collect::<BooleanArray>()),
        Arc::new(tracks.clone().map(|track| track.map(|track| track.component)).collect::<Int64Array>()),
        Arc::new(tracks.clone().map(|track| track.and_then(|track| track.pace_error)).collect::<Float64Array>()),
        array_of(NAMES, &tracks.clone().map(|track| track.map(fused_ops)).collect::<Vec<_>>())?,
        array_of(ITERATIONS, &tracks.map(|track| track.map(iteration_rows)).collect::<Vec<_>>())?,
        Arc::new(models.map(|model| model.and_then(|model| model.clock)).collect::<Int64Array>()),
    ];
    struct_of(MODEL, columns)
}
