//! `op_statistic.csv` and `api_statistic.csv`, and the same totals from single runs.

use anyhow::{Result, ensure};
use ascq_base::say;
use foldhash::HashMap;

use super::kernel_csv;
use crate::format::csv::Spellings;
use crate::profile::names;
use crate::profile::role::Role;
use crate::profile::task::Task;
use crate::row;
use crate::table::Rows;

const OP_TYPE: Spellings = &["OP Type"];
const API_NAME: Spellings = &["API Name"];
const COUNT: Spellings = &["Count"];
const TOTAL: Spellings = &["Total Time(us)", "Time(us)"];
pub const OP_HEADER: &[Spellings] = &[OP_TYPE, COUNT, TOTAL];
pub const API_HEADER: &[Spellings] = &[API_NAME, COUNT, TOTAL];
const EXTREMES: [Spellings; 3] =
    [&["Min Time(us)", "Min(us)"], &["Avg Time(us)", "Avg(us)"], &["Max Time(us)", "Max(us)"]];

#[derive(Debug, Clone, Copy, Default)]
pub struct Figures {
    count: Option<i64>,
    total: Option<f64>,
    min: Option<f64>,
    max: Option<f64>,
    /// As a file rounded it.
    mean: Option<f64>,
}

impl Figures {
    pub fn of_one(us: f64) -> Self {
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
pub struct Totals(HashMap<String, HashMap<String, Figures>>);

impl Totals {
    pub fn add(&mut self, first: Option<&str>, second: Option<&str>, figures: Figures) {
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

    pub fn emit(&self, task: &Task, rows: &mut Rows) -> Result<()> {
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

/// How many kernels the task's `op_statistic.csv` counts.
pub fn kernel_count(task: &Task) -> Result<u64> {
    Ok(from_csv(task, Role::OpStatistic)?
        .all()
        .fold(0, |sum, (_, figures)| sum.saturating_add(figures.count.unwrap_or(0).max(0) as u64)))
}

pub fn from_csv(task: &Task, role: Role) -> Result<Totals> {
    let is_ops = role == Role::OpStatistic;
    let (keys, header): ([Spellings; 2], _) =
        if is_ops { ([OP_TYPE, &["Core Type"]], OP_HEADER) } else { ([&["Level"], API_NAME], API_HEADER) };
    let mut totals = Totals::default();
    let mut shares = Vec::new();
    let scanned = task.csv(role, header, |csv| {
        let columns = [keys[0], keys[1], COUNT, TOTAL, EXTREMES[0], EXTREMES[1], EXTREMES[2]]
            .map(|names| csv.header().find(names));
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
    ensure!(scanned.rows > 0, say!("csv.no_rows"));
    if let Some(percent) = shares.into_iter().collect::<Option<Vec<_>>>().and_then(|shares| partial_share(&shares)) {
        let complaint = say!("profile.ratios_short", percent = format!("{percent:.0}"));
        // A file that stands alone may have been trimmed on purpose.
        ensure!(task.plan.is_loose, say!("file.cut_because", complaint));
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
