//! `step_trace`: how each step's time divides.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use ascq_base::say;

use super::{RANK, STEP, end_ns, table};
use crate::profile::files::device::{self, HostSteps};
use crate::profile::files::kernel_csv;
use crate::profile::files::step_times::{self as file, CardWork, StepTime, StepTimes};
use crate::profile::files::timeline::kinds::What;
use crate::profile::files::timeline::work::Card;
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::names;
use crate::profile::role::Role::{self, Timeline, *};
use crate::profile::task::Task;
use crate::row;
use crate::table::{Column, Reading, Rows, Table};

pub static STEP_TRACE: Table<Files> = table(
    "step_trace",
    "One row for each rank and step: the time spent computing, communicating and idle.",
    &[
        RANK,
        STEP,
        Column::double("total_us", "The card's step: computing + not overlapped + free."),
        Column::double("computing_us", "Time in which a compute kernel ran.").spelled(&["Computing"]),
        Column::double("communication_us", "Time in which a communication call ran, waiting for peers included.")
            .spelled(&["Communication"]),
        Column::double("communication_not_overlapped_us", "The part of that with no kernel running.")
            .spelled(&["Communication(Not Overlapped)"]),
        Column::double("overlapped_us", "The part with a kernel running.").spelled(&["Overlapped"]),
        Column::double("free_us", "Gaps between the step's first and last work on the card.").spelled(&["Free"]),
        Column::double("bubble_us", "Time in `receive` calls. `batchsendrecv` does not count, so 0 proves nothing.")
            .spelled(&["Bubble"]),
        Column::double(
            "preparing_us",
            "From the host's start of the step to the card's first work. Not part of `total_us`; NULL in old captures.",
        )
        .spelled(&["Preparing"]),
    ],
    // An analysis database has only the tables that the level and the framework allow.
    Files::OfEachRank(
        Ways::new(&[
            &[StepTrace],
            &[AnalysisDb, MainDb, Kernels, OpStatistic],
            &[MainDb],
            &[ClusterSteps],
            &[ClusterDb],
        ])
        .or_else(&[&[Kernels, OpStatistic], &[Timeline]]),
    ),
    read,
);

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let times = match task.role()? {
        role @ (StepTrace | ClusterSteps) => from_csv(&task, role)?,
        Kernels => from_kernel_csv(&task)?,
        MainDb => from_main_database(&task)?,
        Timeline => from_timeline(&task)?,
        role => match task.in_database(role, StepTimes::from_analysis)?.filter(|times| !times.rows.is_empty()) {
            Some(times) => times.rows,
            None if task.has(MainDb) => task.helper(MainDb, || from_main_database(&task))?.unwrap_or_default(),
            None => task.helper(Kernels, || from_kernel_csv(&task))?.unwrap_or_default(),
        },
    };
    for ((rank, step), time) in one_for_each_step(&task, times)? {
        let [computing, communication, not_overlapped, overlapped, free, bubble, preparing] = time.figures;
        rows.push(row![
            rank,
            step,
            time.total(),
            computing,
            communication,
            not_overlapped,
            overlapped,
            free,
            bubble,
            preparing
        ])?;
    }
    Ok(())
}

fn from_csv(task: &Task, role: Role) -> Result<Vec<StepTime>> {
    let mut times = StepTimes::default();
    let header = if role == ClusterSteps { file::CLUSTER_HEADER } else { file::HEADER };
    if task.csv(role, header, |csv| times.add_csv(csv))?.unterminated {
        task.note(task.file(role)?, say!("profile.no_line_end"));
    }
    Ok(times.rows)
}

fn from_kernel_csv(task: &Task) -> Result<Vec<StepTime>> {
    let mut work = CardWork::default();
    let coverage = kernel_csv::scan(task, |columns, record, is_call| {
        let start = record.instant_ns(columns.start)?;
        let span = start.zip(end_ns(start, record.double(columns.duration)?));
        let (start, end) = span.with_context(|| say!("profile.kernel_untimed_in_csv"))?;
        let name = record.text(columns.name).unwrap_or_default();
        if !names::is_carrier(&name) {
            work.add(record.integer(columns.step)?, start, end, is_call.then_some(&name));
        }
        Ok(())
    })?;
    kernel_csv::check_whole(task, coverage)?;
    Ok(work.step_times(|_| None))
}

fn from_main_database(task: &Task) -> Result<Vec<StepTime>> {
    let database = task.database(MainDb)?;
    let steps = HostSteps::read(&database)?;
    let mut kernels = device::kernels(&database, task.plan.device, !steps.0.is_empty())?;
    let strings = device::strings(&database)?;
    kernels.retain(|kernel| !strings.get(kernel.info.name).is_some_and(names::is_carrier));
    let calls = device::calls(&database, &strings, task.plan.device)?;
    let mut call_runs = device::runs(&database, &calls)?;
    steps.assign(kernels.iter_mut().map(|kernel| &mut kernel.run).chain(&mut call_runs));
    let mut work = CardWork::default();
    let runs = kernels.iter().map(|kernel| (&kernel.run, None));
    for (run, call) in runs.chain(call_runs.iter().zip(calls.iter().map(|call| Some(call.name.as_str())))) {
        work.add(run.step, run.start_ns, run.end_ns, call);
    }
    Ok(work.step_times(|step| steps.0.iter().find(|window| window.step == step).map(|window| window.start_ns)))
}

fn from_timeline(task: &Task) -> Result<Vec<StepTime>> {
    let (card, mut times) = (Card::read(&task.timeline(), false)?, CardWork::default());
    if card.is_hosted {
        task.reading.diagnostics.note(say!("profile.hosted"));
    }
    for work in card.work.iter().filter(|work| work.what != What::Copy && !names::is_carrier(&work.name)) {
        times.add(work.run.step, work.run.start_ns, work.run.end_ns, work.call.as_ref().map(|_| work.name.as_str()));
    }
    Ok(times.step_times(|step| {
        card.outline.steps.0.iter().find(|window| window.step == step).map(|window| window.start_ns)
    }))
}

/// A process that drives several cards writes a row for each. They must not add up, so the busiest card stands for the rank.
fn one_for_each_step(task: &Task, times: Vec<StepTime>) -> Result<BTreeMap<(i64, Option<i64>), StepTime>> {
    let mut computing: BTreeMap<Option<i64>, f64> = BTreeMap::new();
    times.iter().for_each(|time| *computing.entry(time.device).or_default() += time.computing().unwrap_or(0.0));
    let busiest = computing.iter().max_by(|a, b| a.1.total_cmp(b.1)).and_then(|(device, _)| *device);
    let device = task.plan.device.or(busiest).filter(|_| computing.len() > 1 && task.rank.is_some());
    if let (Some(device), None) = (device, task.plan.device) {
        task.note(task.file(task.role()?)?, say!("profile.several_cards", count = computing.len(), device));
    }
    let mut by_step = BTreeMap::new();
    for time in times.into_iter().filter(|time| device.is_none() || time.device == device) {
        let Some(rank) = task.rank_of(time.rank) else { continue };
        let label = || time.step.map_or_else(|| say!("profile.unmarked_step"), |step| say!("place.step", step));
        ensure!(
            *by_step.entry((rank, time.step)).or_insert(time.clone()) == time,
            say!("profile.step_twice", step = label(), rank)
        );
    }
    Ok(by_step)
}
