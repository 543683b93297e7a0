//! `op_statistic` and `api_statistic`: totals over the whole capture.

use anyhow::Result;

use super::{RANK, host, table};
use crate::profile::files::statistics::{Figures, Totals, from_csv};
use crate::profile::files::{device, kernel_csv};
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::role::Role::{Timeline, *};
use crate::profile::task::Task;
use crate::table::{Column, Reading, Rows, Table};

const RUNS: Column = Column::bigint("count", "How often it ran.");
const TOTAL_US: Column = Column::double("total_us", "The sum of its durations.");
const MIN_US: Column = Column::double("min_us", "The shortest.");
const AVG_US: Column = Column::double("avg_us", "The mean.");
const MAX_US: Column = Column::double("max_us", "The longest.");

pub static OP_STATISTIC: Table<Files> = table(
    "op_statistic",
    "One row for each rank, op type and core: compute kernels over the whole capture. Compare ranks only if they captured the same steps.",
    &[
        RANK,
        Column::text("op_type", "The op type. At Level0 it is guessed from the kernels' names."),
        Column::text("core_type", "The kind of core, such as `AI_CORE`; NULL at Level0."),
        RUNS,
        TOTAL_US,
        MIN_US,
        AVG_US,
        MAX_US,
    ],
    Files::OfEachRank(Ways::new(&[&[OpStatistic], &[Kernels, StepTrace], &[MainDb]]).or_else(&[&[Timeline]])),
    read_ops,
);

pub static API_STATISTIC: Table<Files> = table(
    "api_statistic",
    "One row for each rank, level and API: host calls into CANN over the whole capture. Levels nest, so add up within one.",
    &[RANK, host::LEVEL, host::API_NAME, RUNS, TOTAL_US, MIN_US, AVG_US, MAX_US],
    Files::OfEachRank(Ways::new(&[&[ApiStatistic], &[MainDb]]).or_else(&[&[Timeline]])),
    read_apis,
);

fn read_ops(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let mut totals = Totals::default();
    match task.role()? {
        OpStatistic => totals = from_csv(&task, OpStatistic)?,
        Timeline => super::kernels::timeline::each_by_type(&task, |op_type, core, us| {
            totals.add(Some(op_type), core, Figures::of_one(us))
        })?,
        Kernels => {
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
            kernel_csv::check_whole(&task, coverage)?;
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
    let (task, mut totals) = (Task::new(reading)?, Totals::default());
    let add = |level: Option<&str>, name: Option<&str>, call: host::Span| {
        totals.add(level, name, Figures::of_one(device::microseconds(call.start_ns, call.end_ns)));
        Ok(())
    };
    match task.role()? {
        ApiStatistic => totals = from_csv(&task, ApiStatistic)?,
        Timeline => host::scan_timeline_calls(&task, add)?,
        role => host::scan_api_calls(&task.database(role)?, "", add)?,
    }
    totals.emit(&task, rows)
}
