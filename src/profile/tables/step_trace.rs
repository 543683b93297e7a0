//! `step_trace`: how each step's time divides.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};

use super::{RANK, STEP, end_ns, table};
use crate::profile::files::device::{self, HostSteps};
use crate::profile::files::kernel_csv;
use crate::profile::files::step_times::{self as file, StepTime, StepTimes, Timeline};
use crate::profile::names;
use crate::profile::role::Role;
use crate::profile::task::Task;
use crate::row;
use crate::rows::Rows;
use crate::source::Reading;
use crate::table::{Column, Table};

pub static STEP_TRACE: Table = table(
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
    read,
);

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let times = match task.role()? {
        role @ (Role::StepTrace | Role::ClusterSteps) => from_csv(&task, role)?,
        Role::Kernels => from_kernel_csv(&task)?,
        Role::MainDb => from_main_database(&task)?,
        role => match task.in_database(role, StepTimes::from_analysis)?.filter(|times| !times.rows.is_empty()) {
            Some(times) => times.rows,
            None if task.has(Role::MainDb) => {
                task.helper(Role::MainDb, || from_main_database(&task))?.unwrap_or_default()
            }
            None => task.helper(Role::Kernels, || from_kernel_csv(&task))?.unwrap_or_default(),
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
    let header = if role == Role::ClusterSteps { file::CLUSTER_HEADER } else { file::HEADER };
    if task.csv(role, header, |csv| times.add_csv(csv))?.unterminated {
        task.note(
            task.file(role)?,
            "the last row has no line end; if the file was cut there, its last figure is too small",
        );
    }
    Ok(times.rows)
}

fn from_kernel_csv(task: &Task) -> Result<Vec<StepTime>> {
    let mut timeline = Timeline::default();
    let coverage = kernel_csv::scan(task, |columns, record, is_call| {
        let start = record.instant_ns(columns.start)?;
        let span = start.zip(end_ns(start, record.double(columns.duration)?));
        let (start, end) =
            span.context("its start or duration is missing, or was rounded by a spreadsheet, so no step time follows")?;
        let name = record.text(columns.name).unwrap_or_default();
        if !names::is_carrier(&name) {
            timeline.add(record.integer(columns.step)?, start, end, is_call.then_some(&name));
        }
        Ok(())
    })?;
    kernel_csv::check_whole(task, coverage.kernels, || Ok(coverage))?;
    Ok(timeline.step_times(|_| None))
}

fn from_main_database(task: &Task) -> Result<Vec<StepTime>> {
    let database = task.database(Role::MainDb)?;
    let steps = HostSteps::read(&database)?;
    let mut kernels = device::kernels(&database, task.plan.device, !steps.0.is_empty())?;
    let strings = device::strings(&database)?;
    kernels.retain(|kernel| !strings.get(kernel.info.name).is_some_and(names::is_carrier));
    let calls = device::calls(&database, &strings, task.plan.device)?;
    let mut call_runs = device::runs(&database, &calls)?;
    steps.assign(kernels.iter_mut().map(|kernel| &mut kernel.run).chain(&mut call_runs));
    let mut timeline = Timeline::default();
    let runs = kernels.iter().map(|kernel| (&kernel.run, None));
    for (run, call) in runs.chain(call_runs.iter().zip(calls.iter().map(|call| Some(call.name.as_str())))) {
        timeline.add(run.step, run.start_ns, run.end_ns, call);
    }
    Ok(timeline.step_times(|step| steps.0.iter().find(|window| window.step == step).map(|window| window.start_ns)))
}

/// A process that drives several cards writes a row for each. They must not add up, so the busiest card stands for the rank.
fn one_for_each_step(task: &Task, times: Vec<StepTime>) -> Result<BTreeMap<(i64, Option<i64>), StepTime>> {
    let mut computing: BTreeMap<Option<i64>, f64> = BTreeMap::new();
    times.iter().for_each(|time| *computing.entry(time.device).or_default() += time.computing().unwrap_or(0.0));
    let busiest = computing.iter().max_by(|a, b| a.1.total_cmp(b.1)).and_then(|(device, _)| *device);
    let device = task.plan.device.or(busiest).filter(|_| computing.len() > 1 && task.rank.is_some());
    if let (Some(device), None) = (device, task.plan.device) {
        task.note(
            task.file(task.role()?)?,
            &format!("it holds {} cards; step_trace has the busiest, device {device}", computing.len()),
        );
    }
    let mut by_step = BTreeMap::new();
    for time in times.into_iter().filter(|time| device.is_none() || time.device == device) {
        let Some(rank) = task.rank_of(time.rank) else { continue };
        let label = || time.step.map_or("the unmarked step".to_owned(), |step| format!("step {step}"));
        ensure!(
            *by_step.entry((rank, time.step)).or_insert(time.clone()) == time,
            "{} of rank {rank} has two different rows",
            label()
        );
    }
    Ok(by_step)
}
