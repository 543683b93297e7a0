//! `kernel_details.csv` and msprof's `op_summary.csv`, which list compute kernels and communication calls together.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use ascq_base::say;

use super::{statistics, step_times};
use crate::format::csv::{Header, Record, Spellings};
use crate::profile::names;
use crate::profile::role::Role;
use crate::profile::task::{Task, survive};

pub const STEP: Spellings = &["Step Id", "Step"];
pub const NAME: Spellings = &["Name", "Op Name"];
pub const OP_TYPE: Spellings = &["Type", "OP Type"];
pub const CORE: Spellings = &["Accelerator Core", "Task Type"];
pub const START: Spellings = &["Start Time(us)", "Task Start Time(us)"];
pub const DURATION: Spellings = &["Duration(us)", "Task Duration(us)"];
pub const DEVICE: Spellings = &["Device_id"];
pub const HEADER: &[Spellings] = &[NAME, START, DURATION];

pub struct KernelColumns {
    pub step: Option<usize>,
    pub name: Option<usize>,
    pub op_type: Option<usize>,
    pub core: Option<usize>,
    pub start: Option<usize>,
    pub duration: Option<usize>,
    pub device: Option<usize>,
}

impl KernelColumns {
    pub fn find(header: &Header) -> Self {
        let [step, name, op_type, core, start, duration, device] =
            [STEP, NAME, OP_TYPE, CORE, START, DURATION, DEVICE].map(|names| header.find(names));
        KernelColumns { step, name, op_type, core, start, duration, device }
    }

    pub fn all(&self) -> [Option<usize>; 7] {
        [self.step, self.name, self.op_type, self.core, self.start, self.duration, self.device]
    }

    #[inline]
    pub fn is_communication(&self, record: &Record) -> bool {
        match record.cell(self.core) {
            Some(core) => core.eq_ignore_ascii_case(b"HCCL") || core.eq_ignore_ascii_case(b"COMMUNICATION"),
            None => record.cell(self.name).is_some_and(|name| name.starts_with(b"hcom_")),
        }
    }

    #[inline]
    pub fn is_of(&self, task: &Task, record: &Record) -> Result<bool> {
        Ok(task.plan.device.is_none() || task.has_device(record.integer(self.device)?))
    }

    #[inline]
    pub fn op_type<'a>(&self, record: &Record<'a>) -> Option<Cow<'a, str>> {
        // Files of 2023 have 0 where the type is unknown.
        record.text(self.op_type).filter(|op_type| op_type != "0").or_else(|| match record.text(self.name)? {
            Cow::Borrowed(name) => Some(names::guess_op_type(name).into()),
            Cow::Owned(name) => Some(names::guess_op_type(&name).to_owned().into()),
        })
    }
}

/// How much compute a kernel list holds.
#[derive(Debug, Clone, Copy, Default)]
pub struct Coverage {
    pub kernels: u64,
    pub us: f64,
}

/// Calls `each` with every row of the task's card, and whether it is a communication call.
pub fn scan(task: &Task, mut each: impl FnMut(&KernelColumns, &Record, bool) -> Result<()>) -> Result<Coverage> {
    let mut coverage = Coverage::default();
    let scanned = task.csv(Role::Kernels, HEADER, |csv| {
        let columns = KernelColumns::find(csv.header());
        csv.scan(&columns.all(), |record| {
            if !columns.is_of(task, record)? {
                return Ok(());
            }
            let is_communication = columns.is_communication(record);
            if !is_communication {
                coverage.kernels += 1;
                coverage.us += record.double(columns.duration)?.unwrap_or(0.0);
            }
            each(&columns, record, is_communication)
        })
    })?;
    ensure!(scanned.rows > 0, say!("csv.no_rows"));
    Ok(coverage)
}

/// A file cut at a line end looks whole, but the rank's summaries then describe more work than it holds.
/// Where `op_statistic.csv` counts more kernels, that is damage. Step times alone only raise a suspicion.
pub fn check_whole(task: &Task, coverage: Coverage) -> Result<()> {
    let (mut kernels, mut listed_us) = (coverage.kernels, coverage.us);
    if let Some(piece) = &task.plan.piece {
        let file = format!("{:?} {}", task.rank, task.reading.part.place());
        let whole = task.reading.diagnostics.add_piece(&file, piece.number, piece.count, (kernels, listed_us));
        let Some(whole) = whole else { return Ok(()) };
        (kernels, listed_us) = whole;
    }
    let counted = if task.has(Role::OpStatistic) { survive(statistics::kernel_count(task))?.ok() } else { None };
    if counted.is_some_and(|counted| counted <= kernels) {
        return Ok(());
    }
    let computing = if task.has(Role::StepTrace) { survive(step_times::computing_us(task))?.ok() } else { None };
    if counted.is_none() && computing.is_none() {
        return Ok(());
    }

    match (counted, computing.map(|computing| listed_us / computing)) {
        (_, Some(share)) if share.is_nan() || share >= 0.98 => {}
        (Some(counted), _) => {
            bail!(say!("profile.kernels_cut", kernels, counted))
        }
        (None, share) => {
            let percent = share.context("no step times")? * 100.0;
            let text = say!("profile.kernels_seem_cut", percent = format!("{percent:.0}"));
            task.note(task.file(Role::Kernels)?, &text);
        }
    }
    Ok(())
}
