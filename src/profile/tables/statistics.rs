//! `op_statistic` and `api_statistic`: totals over the whole capture.

use anyhow::{Result, ensure};
use foldhash::HashMap;

use super::{RANK, host, table};
use crate::format::csv::Spellings;
use crate::profile::files::{device, kernel_csv};
use crate::profile::names;
use crate::profile::role::Role;
use crate::profile::task::Task;
use crate::row;
use crate::rows::Rows;
use crate::source::Reading;
use crate::table::{Column, Table};

const OP_TYPE: Spellings = &["OP Type"];
const API_NAME: Spellings = &["API Name"];
const COUNT: Spellings = &["Count"];
const TOTAL: Spellings = &["Total Time(us)", "Time(us)"];
pub const OP_HEADER: &[Spellings] = &[OP_TYPE, COUNT, TOTAL];
pub const API_HEADER: &[Spellings] = &[API_NAME, COUNT, TOTAL];

const RUNS: Column = Column::bigint("count", "How often it ran.").spelled(COUNT);
const TOTAL_US: Column = Column::double("total_us", "The sum of its durations.").spelled(TOTAL);
const MIN_US: Column = Column::double("min_us", "The shortest.").spelled(&["Min Time(us)", "Min(us)"]);
const AVG_US: Column = Column::double("avg_us", "The mean.").spelled(&["Avg Time(us)", "Avg(us)"]);
const MAX_US: Column = Column::double("max_us", "The longest.").spelled(&["Max Time(us)", "Max(us)"]);

pub static OP_STATISTIC: Table = table(
    "op_statistic",
    "One row for each rank, op type and core: compute kernels over the whole capture. Compare ranks only if they captured the same steps.",
    &[
        RANK,
        Column::text("op_type", "The op type. At Level0 it is guessed from the kernels' names.").spelled(OP_TYPE),
        Column::text("core_type", "The kind of core, such as `AI_CORE`; NULL at Level0.").spelled(&["Core Type"]),
        RUNS,
        TOTAL_US,
        MIN_US,
        AVG_US,
        MAX_US,
    ],
    read_ops,
);

pub static API_STATISTIC: Table = table(
    "api_statistic",
    "One row for each rank, level and API: host calls into CANN over the whole capture. Levels nest, so add up within one.",
    &[RANK, host::LEVEL.spelled(&["Level"]), host::API_NAME.spelled(API_NAME), RUNS, TOTAL_US, MIN_US, AVG_US, MAX_US],
    read_apis,
);

#[derive(Debug, Clone, Copy, Default)]
struct Figures {
    count: Option<i64>,
    total: Option<f64>,
    min: Option<f64>,
    max: Option<f64>,
    /// As a file rounded it.
    mean: Option<f64>,
}

impl Figures {
    fn of_one(us: f64) -> Self {
        Figures { count: Some(1), total: Some(us), min: Some(us), max: Some(us), mean: None }
    }

    fn add(&mut self, other: Figures) {
        self.mean = None;
        self.count = self.count.zip(other.count).map(|(a, b)| a.saturating_add(b));
        self.total = self.total.zip(other.total).map(|(a, b)| a + b);
        self.min = self.min.into_iter().chain(other.min).reduce(f64::min);
        self.max = self.max.into_iter().chain(other.max).reduce(f64::max);
    }
}

/// Figures by two keys, of which an empty one is missing.
#[derive(Default)]
struct Totals(HashMap<String, HashMap<String, Figures>>);

impl Totals {
    fn add(&mut self, first: Option<&str>, second: Option<&str>, figures: Figures) {
        let (first, second) = (first.unwrap_or_default(), second.unwrap_or_default());
        match self.0.get_mut(first).and_then(|inner| inner.get_mut(second)) {
            Some(known) => known.add(figures),
            None => drop(self.0.entry(first.to_owned()).or_default().insert(second.to_owned(), figures)),
        }
    }

    fn all(&self) -> impl Iterator<Item = ([Option<&str>; 2], &Figures)> {
        let pairs = self
            .0
            .iter()
            .flat_map(|(first, inner)| inner.iter().map(move |(second, figures)| ([first, second], figures)));
        pairs.map(|(keys, figures)| (keys.map(|key| Some(key.as_str()).filter(|key| !key.is_empty())), figures))
    }

    fn emit(&self, task: &Task, rows: &mut Rows) -> Result<()> {
        let mut all: Vec<_> = self.all().collect();
        all.sort_by(|a, b| b.1.total.unwrap_or(0.0).total_cmp(&a.1.total.unwrap_or(0.0)).then(a.0.cmp(&b.0)));
        for ([first, second], figures) in all {
            // Durations are whole nanoseconds, so anything finer is the noise of adding them.
            let total = figures.total.map(|total| (total * 1e6).round() / 1e6);
            let mean = figures
                .mean
                .or(total.zip(figures.count.filter(|&count| count > 0)).map(|(total, count)| total / count as f64));
            rows.push(row![task.rank, first, second, figures.count, total, figures.min, mean, figures.max])?;
        }
        Ok(())
    }
}

fn read_ops(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let mut totals = Totals::default();
    match task.role()? {
        Role::OpStatistic => totals = from_csv(&task, Role::OpStatistic)?,
        Role::Kernels => {
            let coverage = kernel_csv::scan(&task, |columns, record, is_call| {
                if !is_call && let Some(us) = record.double(columns.duration)? {
                    totals.add(
                        columns.op_type(record).as_deref(),
                        record.text(columns.core).as_deref(),
                        Figures::of_one(us),
                    );
                }
                Ok(())
            })?;
            kernel_csv::check_whole(&task, coverage.kernels, || Ok(coverage))?;
        }
        role => {
            let database = task.database(role)?;
            let strings = device::strings(&database)?;
            for kernel in device::kernels(&database, task.plan.device, false)? {
                let us = device::microseconds(kernel.run.start_ns, kernel.run.end_ns);
                totals.add(kernel.op_type(&strings), strings.get(kernel.info.core), Figures::of_one(us));
            }
        }
    }
    totals.emit(&task, rows)
}

fn read_apis(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let mut totals = Totals::default();
    match task.role()? {
        Role::ApiStatistic => totals = from_csv(&task, Role::ApiStatistic)?,
        role => host::scan_api_calls(&task.database(role)?, "", |level, name, call| {
            totals.add(level, name, Figures::of_one(device::microseconds(call.start_ns, call.end_ns)));
            Ok(())
        })?,
    }
    totals.emit(&task, rows)
}

/// How many kernels the task's `op_statistic.csv` counts.
pub fn kernel_count(task: &Task) -> Result<u64> {
    Ok(from_csv(task, Role::OpStatistic)?
        .all()
        .fold(0, |sum, (_, figures)| sum.saturating_add(figures.count.unwrap_or(0).max(0) as u64)))
}

fn from_csv(task: &Task, role: Role) -> Result<Totals> {
    let is_ops = role == Role::OpStatistic;
    let (table, header) = if is_ops { (&OP_STATISTIC, OP_HEADER) } else { (&API_STATISTIC, API_HEADER) };
    let mut totals = Totals::default();
    let mut shares = Vec::new();
    let scanned = task.csv(role, header, |csv| {
        let columns: [_; 7] = std::array::from_fn(|index| csv.header().find(table.columns[index + 1].spellings));
        let [first, second, count, total, min, mean, max] = columns;
        let [ratio, card] =
            [&["Ratio(%)"], kernel_csv::DEVICE].map(|names| csv.header().find(names).filter(|_| is_ops));
        csv.scan(&[&columns[..], &[ratio, card]].concat(), |record| {
            let (first, second) = (record.text(first), record.text(second));
            let is_unlabelled_sum = first.is_none() && second.is_none();
            if is_unlabelled_sum || task.plan.device.is_some() && !task.has_device(record.integer(card)?) {
                return Ok(());
            }
            let figures = Figures {
                count: record.integer(count)?,
                total: record.double(total)?,
                min: record.double(min)?,
                max: record.double(max)?,
                mean: record.double(mean)?,
            };
            shares.push(figures.total.zip(record.double(ratio).ok().flatten()));
            totals.add(first.as_deref().map(names::api_level), second.as_deref(), figures);
            Ok(())
        })
    })?;
    ensure!(scanned.rows > 0, "it has a header but no rows: the file is cut short");
    if let Some(percent) = shares.into_iter().collect::<Option<Vec<_>>>().and_then(|shares| partial_share(&shares)) {
        let complaint = format!("its ratios add up to only {percent:.0} %, so rows are missing");
        // A file that stands alone may have been trimmed on purpose.
        ensure!(task.plan.is_loose, "{complaint}: the file is cut short");
        task.note(task.file(role)?, &complaint);
    }
    Ok(totals)
}

/// The sum of the rows' percentages, if these are true shares of one whole and fall short of it.
fn partial_share(shares: &[(f64, f64)]) -> Option<f64> {
    let (time, percent) = shares.iter().fold((0.0, 0.0), |sum, share| (sum.0 + share.0, sum.1 + share.1));
    let are_shares =
        shares.iter().all(|(row_time, row_percent)| (row_time / time * percent - row_percent).abs() < 0.02);
    (shares.len() > 1 && are_shares && percent > 1.5 && percent < 99.0).then_some(percent)
}
