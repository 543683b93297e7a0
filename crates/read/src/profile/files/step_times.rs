//! How each step's time divides, as the profiler summed it or as it follows from the work on the card.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use ascq_base::say;

use crate::format::csv::{Csv, Scanned, Spellings};
use crate::format::sqlite::Database;
use crate::limits::check_rank;
use crate::profile::names;
use crate::profile::role::Role;
use crate::profile::task::Task;

pub const STEP: Spellings = &["Step", "Step Id"];
pub const COMPUTING: Spellings = &["Computing", "computing"];
pub const COMMUNICATION: Spellings = &["Communication", "communication"];
pub const NOT_OVERLAPPED: Spellings = &["Communication(Not Overlapped)", "communication_not_overlapped"];
pub const OVERLAPPED: Spellings = &["Overlapped", "overlapped"];
pub const FREE: Spellings = &["Free", "free"];
pub const BUBBLE: Spellings = &["Bubble", "bubble"];
pub const PREPARING: Spellings = &["Preparing", "preparing"];
const FIGURES: [Spellings; 7] = [COMPUTING, COMMUNICATION, NOT_OVERLAPPED, OVERLAPPED, FREE, BUBBLE, PREPARING];

pub const HEADER: &[Spellings] = &[COMPUTING, NOT_OVERLAPPED, FREE];
pub const CLUSTER_HEADER: &[Spellings] = &[COMPUTING, NOT_OVERLAPPED, FREE, &["Type"], &["Index"]];

#[derive(Debug, Clone, Default, PartialEq)]
pub struct StepTime {
    /// Only a cluster summary gives it.
    pub rank: Option<i64>,
    pub device: Option<i64>,
    pub step: Option<i64>,
    /// Microseconds, in the order of `FIGURES`.
    pub figures: [Option<f64>; 7],
}

impl StepTime {
    pub fn computing(&self) -> Option<f64> {
        self.figures[0]
    }

    pub fn total(&self) -> Option<f64> {
        let [computing, _, not_overlapped, _, free, ..] = self.figures;
        Some(computing? + not_overlapped? + free?)
    }
}

#[derive(Debug, Default)]
pub struct StepTimes {
    pub rows: Vec<StepTime>,
    /// The ranks of a cluster summary's `stage` rows.
    stages: Vec<Vec<i64>>,
    /// Its ranks by their `PP Index`.
    indexed: BTreeMap<i64, BTreeSet<i64>>,
}

impl StepTimes {
    /// A cluster summary's pipeline stages. Its indexes are all 0 where they were unknown.
    pub fn stages(mut self) -> Vec<Vec<i64>> {
        if self.indexed.len() > 1 {
            return self.indexed.into_values().map(Vec::from_iter).collect();
        }
        self.stages.sort();
        self.stages
    }

    pub fn add_csv(&mut self, csv: Csv) -> Result<Scanned> {
        let header = csv.header();
        let [step, device, kind, index, stage] =
            [STEP, &["Device_id"], &["Type"], &["Index"], &["PP Index"]].map(|names| header.find(names));
        let columns = FIGURES.map(|names| header.find(names));
        let scanned = csv.scan(&[&columns[..], &[step, device, kind, index, stage]].concat(), |record| {
            let step =
                record.integer(step).or_else(|error| names::step(record.text(step).as_deref()).map_err(|_| error))?;
            let mut row = StepTime { device: record.integer(device)?, step, ..StepTime::default() };
            for (figure, column) in row.figures.iter_mut().zip(columns) {
                *figure = record.double(column)?;
            }
            if kind.and(index).is_none() {
                self.rows.push(row);
                return Ok(());
            }
            self.add_summarised(row, record.text(kind).as_deref(), &record.text(index).unwrap_or_default(), || {
                Ok((record.integer(index)?, record.integer(stage).unwrap_or_default()))
            })
        })?;
        ensure!(scanned.rows > 0, say!("profile.no_steps"));
        Ok(scanned)
    }

    /// `None` if the database has no such table, as when only communication was analysed.
    pub fn from_analysis(database: &Database) -> Result<Option<StepTimes>> {
        let Some(table) = ["StepTraceTime", "ClusterStepTraceTime"].into_iter().find(|table| database.has(table))
        else {
            return Ok(None);
        };
        let figures = FIGURES.map(|names| format!("{}{}", if HEADER.contains(&names) { "" } else { "?" }, names[1]));
        let columns: Vec<_> =
            figures.iter().map(String::as_str).chain(["?step", "?deviceId", "?type", "?index", "?pp_index"]).collect();
        let mut times = StepTimes::default();
        database.scan(table, &columns, "", |record| {
            let mut row = StepTime {
                step: names::step(record.text(7)?.as_deref())?,
                device: record.integer(8)?,
                ..StepTime::default()
            };
            for (column, figure) in row.figures.iter_mut().enumerate() {
                *figure = record.double(column)?;
            }
            let Some(index) = record.text(10)? else {
                times.rows.push(row);
                return Ok(());
            };
            times.add_summarised(row, record.text(9)?.as_deref(), &index, || {
                Ok((record.integer(10)?, record.integer(11).unwrap_or_default()))
            })
        })?;
        Ok(Some(times))
    }

    /// A `stage` row holds the maxima of its ranks, so only its list of ranks is kept.
    fn add_summarised(
        &mut self,
        row: StepTime,
        kind: Option<&str>,
        index: &str,
        rank_and_stage: impl Fn() -> Result<(Option<i64>, Option<i64>)>,
    ) -> Result<()> {
        if kind.is_some_and(|kind| kind.eq_ignore_ascii_case("stage")) {
            self.stages.extend(names::rank_set(index).filter(|ranks| !self.stages.contains(ranks)));
        } else {
            let (rank, stage) = rank_and_stage()?;
            let rank = check_rank(rank.with_context(|| say!("profile.row_without_rank"))?)?;
            if let Some(stage) = stage {
                self.indexed.entry(stage).or_default().insert(rank);
            }
            self.rows.push(StepTime { rank: Some(rank), ..row });
        }
        Ok(())
    }
}

/// The compute time of all steps in the task's `step_trace_time.csv`.
pub fn computing_us(task: &Task) -> Result<f64> {
    let mut times = StepTimes::default();
    task.csv(Role::StepTrace, HEADER, |csv| times.add_csv(csv))?;
    Ok(times.rows.iter().filter_map(StepTime::computing).sum())
}

/// The work on one card, from which the step times follow.
#[derive(Default)]
pub struct CardWork(BTreeMap<Option<i64>, StepWork>);

#[derive(Default)]
struct StepWork {
    compute: Vec<(i64, i64)>,
    communication: Vec<(i64, i64)>,
    receiving_ns: f64,
}

impl CardWork {
    /// `call` is the name of a communication call, and `None` for a kernel.
    pub fn add(&mut self, step: Option<i64>, start_ns: i64, end_ns: i64, call: Option<&str>) {
        let (work, span) = (self.0.entry(step).or_default(), (start_ns, end_ns.max(start_ns)));
        let Some(call) = call else { return work.compute.push(span) };
        work.communication.push(span);
        if names::CallName::parse(call).is("receive") {
            work.receiving_ns += length(span);
        }
    }

    /// `host_start` gives when the host began a step, if that is known.
    pub fn step_times(mut self, host_start: impl Fn(i64) -> Option<i64>) -> Vec<StepTime> {
        // Beside marked steps, what lies outside them is not a step.
        if self.0.len() > 1 {
            self.0.remove(&None);
        }
        let sum_up = |(step, work): (Option<i64>, StepWork)| {
            let all = [&work.compute[..], &work.communication].concat();
            let (first, last) = (all.iter().map(|span| span.0).min()?, all.iter().map(|span| span.1).max()?);
            let (computing, communication, busy) = (covered(work.compute), covered(work.communication), covered(all));
            let (not_overlapped, free) = (busy - computing, length((first, last)) - busy);
            let preparing = step.and_then(&host_start).map(|start| length((start, first)));
            let measured =
                [computing, communication, not_overlapped, communication - not_overlapped, free, work.receiving_ns]
                    .map(Some);
            let figures =
                std::array::from_fn(|index| measured.get(index).copied().unwrap_or(preparing).map(|ns| ns / 1000.0));
            Some(StepTime { step, figures, ..StepTime::default() })
        };
        self.0.into_iter().filter_map(sum_up).collect()
    }
}

fn length((start, end): (i64, i64)) -> f64 {
    end.saturating_sub(start) as f64
}

/// The length of the union of the spans.
fn covered(mut spans: Vec<(i64, i64)>) -> f64 {
    spans.sort_unstable();
    let (mut total, mut reached) = (0.0, i64::MIN);
    for (start, end) in spans {
        total += length((start.max(reached), end.max(reached)));
        reached = reached.max(end);
    }
    total
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn overlaps_count_once() {
        let mut timeline = CardWork::default();
        let work = [(0, 10, None), (5, 12, None), (10, 20, Some("hcom_receive__001_0_1")), (25, 30, None)];
        work.into_iter().for_each(|(start, end, call)| timeline.add(Some(3), start * 1000, end * 1000, call));
        timeline.add(None, 40_000, 50_000, None);
        let times = timeline.step_times(|_| Some(-4000));
        assert_eq!(times.len(), 1);
        assert_eq!(times[0].figures, [17.0, 10.0, 8.0, 2.0, 5.0, 10.0, 4.0].map(Some));
        assert_eq!(times[0].total(), Some(30.0));
    }
}
