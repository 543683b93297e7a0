use ascq_algo::step::{self, Stretch};
use datafusion::arrow::array::ArrayRef;
use datafusion::common::Result;
use serde::Serialize;

use super::{LINKED, decode, each_blob, us};
use crate::function::{Args, array_of};
use crate::{Body, Function, Type};

const STRETCH: Type = Type::Struct(&[
    ("step", Type::Bigint),
    ("iteration", Type::Bigint),
    ("position", Type::Bigint),
    ("rank", Type::Bigint),
    ("kind", Type::Text),
    ("name", Type::Text),
    ("start_ns", Type::Bigint),
    ("duration_us", Type::Double),
    ("task_start_ns", Type::Bigint),
]);

#[derive(Serialize)]
struct Row<'a> {
    step: Option<i64>,
    iteration: i64,
    position: i64,
    rank: i64,
    kind: &'static str,
    name: &'a str,
    start_ns: i64,
    duration_us: f64,
    task_start_ns: i64,
}

pub static CRITICAL_CHAIN: Function = Function {
    name: "critical_chain",
    about: "The stretches of time that set each iteration's length, across ranks. Instants are on the clock of a stretch's own rank. \
        `name` and `task_start_ns` are of the task itself, or of the one that the card was waiting to start.",
    args: &[LINKED],
    returns: Type::List(&STRETCH),
    example: with_model!("SELECT unnest(critical_chain(m['track'])) FROM model"),
    body: Body::Aggregate(critical_chain),
};

fn critical_chain(args: &Args) -> Result<ArrayRef> {
    let mut tracks: Vec<_> = each_blob(args, decode)?.into_iter().flatten().collect();
    tracks.sort_by_key(|track| track.rank);
    let (path, mut rows) = (step::critical_path(&tracks), Vec::new());
    for stretches in path.chunk_by(|a, b| std::ptr::eq(a.iteration, b.iteration)) {
        rows.extend(stretches.iter().zip(1..).map(
            |(&Stretch { iteration, track, kind, task, start, end }, position)| Row {
                step: iteration.step,
                iteration: iteration.number,
                position,
                rank: track.rank,
                kind,
                name: &track.class(task).name,
                start_ns: track.origin + start - track.shift,
                duration_us: us(end - start),
                task_start_ns: track.origin + task.start,
            },
        ));
    }
    array_of(STRETCH, &rows)
}
