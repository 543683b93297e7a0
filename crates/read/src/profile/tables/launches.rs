//! `launches`: the work on the card, joined to the code that asked for it.

use anyhow::Result;

use super::host::{Code, MODULE, MODULE_PATH, PYTHON_CALLS, STACK};
use super::{RANK, START, STEP, table};
use crate::profile::files::device::{self, HostSteps, Run, microseconds};
use crate::profile::files::host::{Host, Place};
use crate::profile::files::host_database;
use crate::profile::files::timeline::host::{self, Needs};
use crate::profile::files::timeline::kinds::What;
use crate::profile::files::timeline::work::Card;
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::role::Role::{MainDb, Timeline};
use crate::profile::task::Task;
use crate::row;
use crate::table::{Column, Reading, Rows, Table};

pub static LAUNCHES: Table<Files> = table(
    "launches",
    "One row for each kernel, communication call and copy on the card, with the code that launched it. Databases and timelines only. \
    Backward work has the module and the stack of its forward op.",
    &[
        RANK,
        STEP,
        Column::text("kind", "`kernel`, `call`, or in a timeline `copy`."),
        Column::text("name", "Its name on the card."),
        START,
        Column::double("duration_us", "Time on the card."),
        Column::text("op", "The innermost framework op that launched it, such as `aten::addmm`."),
        Column::text("outer_op", "The op that the model called, such as `aten::linear`."),
        Column::text("outer_shapes", "That op's input shapes, under `record_shapes`."),
        Column::boolean("is_backward", "Autograd launched it."),
        MODULE,
        MODULE_PATH,
        STACK,
        PYTHON_CALLS,
    ],
    Files::OfEachRank(Ways::new(&[&[MainDb]]).or_else(&[&[Timeline]])),
    read,
);

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let (task, code) = (Task::new(reading)?, Code::wanted(rows));
    let needs = Needs { other_kinds: true, stacks: true, inputs: rows.wanted("outer_shapes").is_some() };
    let mut push = |host: &Host, kind: &str, name: Option<&str>, run: &Run, origin: Option<Place>| {
        if !task.has_step(run.step) {
            return Ok(());
        }
        let context = origin.map(|place| host.context_at(place));
        let ops = context.as_ref().and_then(|context| context.ops);
        let ([op, outer], shapes) =
            ([0, 1].map(|at| ops.map(|ops| &*ops[at].name)), ops.and_then(|ops| ops[1].shapes.as_deref()));
        let is_backward = context.as_ref().map(|context| context.is_backward);
        let texts = context.map(|context| code.of(&context)).unwrap_or_default();
        let ([module, path, stack, calls], us) =
            (texts.each_ref().map(Option::as_ref), microseconds(run.start_ns, run.end_ns));
        rows.push(row![
            task.rank,
            run.step,
            kind,
            name,
            run.start_ns,
            us,
            op,
            outer,
            shapes,
            is_backward,
            module,
            path,
            stack,
            calls
        ])
    };
    if task.role()? == Timeline {
        let (card, (host, _)) = (Card::read(&task.timeline(), false)?, host::read(&task.timeline(), needs)?);
        return card.work.iter().try_for_each(|work| {
            let kind = match work.what {
                What::Kernel => "kernel",
                What::Call => "call",
                _ => "copy",
            };
            push(&host, kind, Some(&work.name), &work.run, work.origin)
        });
    }
    let database = task.database(MainDb)?;
    let strings = device::strings(&database)?;
    let (host, origins) = (host_database::read(&database, &strings, "", needs)?, host_database::origins(&database)?);
    let origin = |connection: Option<i64>| origins.get(&connection?).copied();
    let mut kernels = device::kernels(&database, task.plan.device, true)?;
    let calls = device::calls(&database, &strings, task.plan.device)?;
    let mut runs = device::runs(&database, &calls)?;
    HostSteps::read(&database)?.assign(kernels.iter_mut().map(|kernel| &mut kernel.run).chain(&mut runs));
    kernels.sort_by_key(|kernel| kernel.run.start_ns);
    for kernel in &kernels {
        push(&host, "kernel", strings.get(kernel.info.name), &kernel.run, origin(kernel.connection))?;
    }
    calls
        .iter()
        .zip(&runs)
        .try_for_each(|(call, run)| push(&host, "call", Some(&call.name), run, origin(call.connection)))
}
