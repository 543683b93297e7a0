//! The saved tensors of two runs. Which ones belong together is for a query to say.

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result};
use arrow::array::RecordBatch;
use arrow::json::ArrayWriter;
use ascq_algo::elements::{Comparison, Measure};
use ascq_base::Error;
use ascq_base::selection::Selection;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::*;
use crate::format::tensor::SavedTensor;
use crate::source::{Discovery, Source};
use crate::store::FileRef;
use crate::table::Part;

/// Of both tensors together, this many stay in the processor's cache.
const PIECE_ELEMENTS: usize = 16 << 10;
/// An axis with more runs of differing indices is shown from its first to its last.
const MAX_RUNS_SHOWN: usize = 4;

pub static TENSOR_ERRORS: Table<Files> = Table {
    name: "dump_tensor_errors",
    about: "One row for each saved tensor, compared with its counterpart in `--baseline`. `tensor-compare` shows it with names.",
    files: Files::Paired,
    columns: &[
        RANK,
        STEP,
        POSITION,
        SIDE,
        ORDINAL,
        Column::bigint(
            "elements",
            "How many elements each has; NULL if the shapes differ by more than axes of length 1.",
        ),
        Column::bigint("differing", "How many of them differ at all."),
        Column::double(
            "cosine",
            "Cosine similarity; NULL if one is all zeros, or has a NaN or an infinity that the other lacks.",
        ),
        Column::double("distance", "Euclidean distance, over the elements that are finite in both."),
        Column::double("norm", "The larger of the two L2 norms, over the same elements."),
        Column::double("largest", "The largest magnitude among those elements."),
        Column::double(
            "max_abs_error",
            "The largest error of an element; infinite if only one side has a NaN or an infinity there.",
        ),
        Column::double("max_relative_error", "The largest error of an element over the baseline's element."),
        Column::double("share_within_tolerance", "The share of elements whose relative error is below the tolerance."),
        Column::double("share_within_5x_tolerance", "The same for five times the tolerance."),
        Column::text(
            "region",
            "The indices along each axis that hold errors beyond rounding, or else any error, as in `[0, 2:4, :]`.",
        ),
        Column::new("worst_index", Type::BIGINT_LIST, "The index of the largest error."),
    ],
    read,
    whole_job: false,
};

#[derive(Deserialize)]
struct Pair {
    step: i64,
    rank: i64,
    data_name: String,
    baseline_step: i64,
    baseline_rank: i64,
    baseline_data_name: String,
    #[serde(flatten)]
    task: Task,
}

#[derive(Serialize, Deserialize)]
struct Task {
    position: i64,
    side: String,
    ordinal: i64,
    tolerance: f64,
    /// The share of the largest element that rounding can explain.
    rounding: f64,
}

/// One part for each row of `pairs` whose two files are there. `sources` are this run and the baseline. It blocks.
pub fn parts(pairs: &[RecordBatch], sources: [&dyn Source; 2], discovery: &Discovery) -> Result<Vec<Part>> {
    let mut writer = ArrayWriter::new(Vec::new());
    pairs.iter().try_for_each(|batch| writer.write(batch))?;
    writer.finish()?;
    let pairs: Vec<Pair> = serde_json::from_slice(&writer.into_inner()).context("the pairs of saved tensors")?;
    let (mut here, mut there) = (Folders::of(sources[0], discovery)?, Folders::of(sources[1], discovery)?);
    let mut parts = Vec::new();
    for pair in pairs {
        let file = here.file((pair.step, pair.rank), &pair.data_name)?;
        let baseline_file = there.file((pair.baseline_step, pair.baseline_rank), &pair.baseline_data_name)?;
        let Some(files) = file.zip(baseline_file) else { continue };
        parts.push(Part {
            rank: Some(pair.rank),
            step: Some(pair.step),
            format: "saved tensors".into(),
            files: <[_; 2]>::from(files).into(),
            options: Arc::new(serde_json::to_value(pair.task)?),
            fallback: None,
        });
    }
    Ok(parts)
}

/// The saved tensors of one run, by step and rank. A name is looked up in its folder's listing, so it cannot lead elsewhere.
struct Folders<'a> {
    discovery: &'a Discovery,
    paths: HashMap<(i64, i64), String>,
    listed: HashMap<(i64, i64), HashMap<String, FileRef>>,
}

impl<'a> Folders<'a> {
    fn of(source: &dyn Source, discovery: &'a Discovery) -> Result<Self> {
        let path = |part: &Part| Some(((part.step?, part.rank?), part.options["tensors"].as_str()?.to_owned()));
        let paths = source.parts(&FILES, &Selection::default())?.iter().filter_map(path).collect();
        Ok(Folders { discovery, paths, listed: HashMap::default() })
    }

    fn file(&mut self, place: (i64, i64), name: &str) -> Result<Option<FileRef>> {
        let Some(path) = self.paths.get(&place) else { return Ok(None) };
        let files = match self.listed.entry(place) {
            Entry::Occupied(listed) => listed.into_mut(),
            Entry::Vacant(unlisted) => {
                let files = match self.discovery.input.list(path, &self.discovery.diagnostics) {
                    Ok(listing) => listing.root.files,
                    Err(error) if Error::ends_query(&error) => return Err(error),
                    // The query counts the tensors that it did not get, and says so.
                    Err(_) => Vec::new(),
                };
                unlisted.insert(files.into_iter().map(|file| (file.name().to_owned(), file)).collect())
            }
        };
        Ok(files.get(name).cloned())
    }
}

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let (part, task) = (reading.part, Task::deserialize(&*reading.part.options)?);
    let baseline_file = part.files.get(1).context("a pair of tensors has one file")?;
    let in_baseline = || ascq_base::say!("tensor.counterpart", file = baseline_file);
    let mut here = SavedTensor::open(reading.input, reading.file()?)?;
    let mut there = SavedTensor::open(reading.input, baseline_file).with_context(in_baseline)?;
    let (shape, elements) = (here.layout().shape.clone(), here.layout().elements());
    let is_long = |length: &&usize| **length != 1;
    let mut found = None;
    if shape.iter().filter(is_long).eq(there.layout().shape.iter().filter(is_long)) {
        // As in msprobe, which computes in float32 where that holds both.
        let fits = |tensor: &SavedTensor| tensor.layout().element.is_float() && tensor.layout().element.bytes() <= 4;
        let epsilon = if fits(&here) && fits(&there) { f32::EPSILON.into() } else { f64::EPSILON };
        let comparison = found.insert(Comparison::new(&shape, Measure { tolerance: task.tolerance, epsilon }));
        let (mut values, mut baseline) = (Vec::new(), Vec::new());
        for start in (0..elements).step_by(PIECE_ELEMENTS) {
            let count = PIECE_ELEMENTS.min(elements - start);
            values.resize(count, 0.0);
            baseline.resize(count, 0.0);
            here.read(&mut values)?;
            there.read(&mut baseline).with_context(in_baseline)?;
            comparison.add(&mut values, &mut baseline);
        }
    }
    let (found, totals) = (found.as_ref(), found.as_ref().map(|found| found.totals));
    let is_unlike = found.is_some_and(|found| found.nonfinite_differences > 0);
    let share = |level: usize| totals.map(|totals| 1.0 - totals.differing[level] / elements.max(1) as f64);
    let region = found.and_then(|found| found.region(task.rounding * found.totals.largest));
    let worst = found.and_then(Comparison::worst_index);
    let worst: Option<Vec<_>> = worst.map(|index| index.into_iter().map(|along| along as i64).collect());
    let region = region.map(|region| written(&region, &shape));
    rows.push(row![
        part.rank,
        part.step,
        task.position,
        &task.side,
        task.ordinal,
        found.map(|_| elements as i64),
        totals.map(|totals| totals.differing[0] as i64),
        found.and_then(Comparison::cosine),
        totals.map(|totals| totals.error_squares.sqrt()),
        totals.map(|totals| totals.squares.max(totals.baseline_squares).sqrt()),
        totals.map(|totals| totals.largest),
        totals.map(|totals| if is_unlike { f64::INFINITY } else { totals.max_error }),
        totals.map(|totals| if is_unlike { f64::INFINITY } else { totals.max_relative_error }),
        share(1),
        share(2),
        region.as_ref(),
        worst.as_deref(),
    ])
}

/// As Python slices it, with `|` between the runs of one axis.
fn written(region: &[Vec<Range<usize>>], shape: &[usize]) -> String {
    let axis = |(runs, &length): (&Vec<Range<usize>>, &usize)| {
        let run = |run: &Range<usize>| match run.len() {
            all if all == length => ":".to_owned(),
            1 => run.start.to_string(),
            _ => format!("{}:{}", run.start, run.end),
        };
        match &runs[..] {
            [first, .., last] if runs.len() > MAX_RUNS_SHOWN => run(&(first.start..last.end)),
            _ => runs.iter().map(run).collect::<Vec<_>>().join("|"),
        }
    };
    format!("[{}]", region.iter().zip(shape).map(axis).collect::<Vec<_>>().join(", "))
}
