//! `api_calls` and `framework_ops`: what the host did.

use anyhow::Result;

use super::{END, RANK, START, STEP, table};
use crate::format::sqlite::Database;
use crate::profile::files::device::{self, HostSteps};
use crate::profile::files::host::{Context, Host, Name, Slice};
use crate::profile::files::host_database::{self, NO_THREAD, SPAN};
use crate::profile::files::partial::HOST_CALLS;
use crate::profile::files::spellings::operators::{self, OPERATOR, OWN, TOTAL};
use crate::profile::files::timeline::host::Needs;
use crate::profile::files::timeline::kinds::{Texts, What};
use crate::profile::files::timeline::outline::Outline;
use crate::profile::files::timeline::{self};
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::names;
use crate::profile::role::Role::{Timeline, *};
use crate::profile::task::Task;
use crate::profile::trace::Event;
use crate::row;
use crate::table::{Column, Reading, Rows, Table};

pub const LEVEL: Column = Column::text(
    "level",
    "`acl`, `node`, `runtime`, `driver`, `model`, or `communication` (which older files call `hccl`).",
);
pub const API_NAME: Column = Column::text("api_name", "The API, such as `launch` or `aclrtSynchronizeStream`.");
const THREAD: Column = Column::bigint("thread", "The host thread's id.");

pub const MODULE: Column =
    Column::text("module", "The innermost module, such as `Linear_0`. It needs `with_modules` or `with_stack`.");
pub const MODULE_PATH: Column =
    Column::text("module_path", "The modules around it too, from the outermost, with `/` between them.");
pub const STACK: Column = Column::text(
    "stack",
    "The Python stack, one frame on each line, innermost first. It needs `with_stack`. Where the op recorded none, these are the open calls.",
);
pub const PYTHON_CALLS: Column = Column::text(
    "python_calls",
    "The Python calls and modules that were open, innermost first. Each is named by its function's first line, or by where the capture found it.",
);

/// Which of the four columns above a query wants. They are long, so the others are not made.
#[derive(Clone, Copy)]
pub struct Code([bool; 4]);

impl Code {
    pub fn wanted(rows: &Rows) -> Self {
        Code([MODULE, MODULE_PATH, STACK, PYTHON_CALLS].map(|column| rows.wanted(column.name).is_some()))
    }

    pub fn of(self, context: &Context) -> [Option<String>; 4] {
        let texts: [&dyn Fn() -> _; 4] =
            [&|| context.module().map(String::from), &|| context.module_path(), &|| context.stack(), &|| {
                context.calls()
            }];
        std::array::from_fn(|column| self.0[column].then(texts[column]).flatten())
    }
}

pub static API_CALLS: Table<Files> = table(
    "api_calls",
    "One row for each host call into CANN, or into a GPU's runtime. Databases and timelines only. Calls nest across levels.",
    &[RANK, STEP, LEVEL, API_NAME, THREAD, START, END, Column::double("duration_us", "Time in the call.")],
    Files::OfEachRank(Ways::new(&[&[MainDb]]).or_else(&[&[Timeline]])),
    read_api_calls,
);

pub static FRAMEWORK_OPS: Table<Files> = table(
    "framework_ops",
    "One row for each framework op, queue event, Python call, mark and garbage collection on the host. Without a database or a timeline there are only ops, with no step or instants.",
    &[
        RANK,
        STEP,
        Column::text("name", "Such as `aten::conv2d`.").spelled(OPERATOR),
        Column::text("kind", "`op`, `queue`, `trace` (Python), `mstx` (the user's marks) or `gc`."),
        THREAD,
        START,
        END,
        Column::double("duration_us", "Time on the host, with the ops inside it.").spelled(TOTAL),
        Column::double("self_us", "That time less the rows of the same kind inside it. Only this may be summed.")
            .spelled(OWN),
        MODULE,
        MODULE_PATH,
        STACK,
        Column::text(
            "outer_op",
            "The op that the model called, around this one; for a queue event, the one that queued it.",
        ),
    ],
    // The one table where the CSV comes last: it has neither instants nor steps.
    Files::OfEachRank(Ways::new(&[&[MainDb, OperatorDetails], &[Timeline], &[OperatorDetails]])),
    read_framework_ops,
);

#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start_ns: i64,
    pub end_ns: i64,
    pub thread: Option<i64>,
}

/// The usual content of `ENUM_API_TYPE`, for files that lack it.
fn api_type(id: Option<i64>) -> Option<&'static str> {
    Some(match id? {
        5000 => "runtime",
        5500 => "hccl",
        10000 => "node",
        15000 => "model",
        20000 => "acl",
        _ => return None,
    })
}

/// Calls `each` with the level, name and span of every API call that `clause` admits.
pub fn scan_api_calls(
    database: &Database,
    clause: &str,
    mut each: impl FnMut(Option<&str>, Option<&str>, Span) -> Result<()>,
) -> Result<()> {
    database.check_floor(HOST_CALLS, f64::from(database.has(HOST_CALLS)))?;
    let (strings, levels) = (device::strings(database)?, database.names("ENUM_API_TYPE", "name")?);
    database.scan("CANN_API", &[&SPAN[..], &["type", "name"]].concat(), clause, |row| {
        let (Some((start_ns, end_ns, thread)), level) = (host_database::span(row)?, row.integer(3)?) else {
            return Ok(());
        };
        each(
            levels.get(level).or(api_type(level)).map(names::api_level),
            strings.of(row, 4)?,
            Span { start_ns, end_ns, thread },
        )
    })
}

/// Leaves SQLite to skip the rows that start outside the selected steps.
fn of_selected_steps(task: &Task, steps: &HostSteps) -> String {
    if task.reading.selection.steps.is_none() || steps.0.is_empty() {
        return String::new();
    }
    let selected = || steps.0.iter().filter(|window| task.has_step(Some(window.step)));
    let (first, last) = (selected().map(|window| window.start_ns).min(), selected().map(|window| window.end_ns).max());
    format!("WHERE CAST(startNs AS INTEGER) BETWEEN {} AND {}", first.unwrap_or(1), last.unwrap_or(0))
}

/// The same from a timeline, with its instants as they are written.
pub fn scan_timeline_calls(
    task: &Task,
    mut each: impl FnMut(Option<&str>, Option<&str>, Span) -> Result<()>,
) -> Result<()> {
    let call = |what, event: &Event, texts: &mut Texts| {
        let call = || {
            let (level, (start_ns, end_ns)) =
                (if event.has("level") { event.arg("level") } else { event.category }, event.span()?);
            Ok((texts.get(level), texts.get(event.name), Span { start_ns, end_ns, thread: Some(event.thread()) }))
        };
        (what == What::Api).then(call).transpose()
    };
    // A name begins with its level, as in `Node@launch`.
    let after = |text: &Option<Name>, mark| text.as_ref().and_then(|text| text.rsplit(mark).next().map(str::to_owned));
    task.timeline().each(call, |(level, name, span)| {
        each(after(&level, '_').as_deref().map(names::api_level), after(&name, '@').as_deref(), span)
    })?;
    Ok(())
}

fn read_api_calls(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let is_timed = ["step", "start_ns", "end_ns"].iter().any(|column| rows.wanted(column).is_some());
    let mut push = |outline: &Outline, level: Option<&str>, name: Option<&str>, span: Span| {
        let (start_ns, end_ns) = (outline.instant(span.start_ns), outline.instant(span.end_ns));
        rows.push(row![
            task.rank,
            outline.steps.at(start_ns),
            level,
            name,
            span.thread,
            start_ns,
            end_ns,
            device::microseconds(start_ns, end_ns)
        ])
    };
    if task.role()? == Timeline {
        let outline = Outline::read(&task.timeline(), is_timed)?;
        return scan_timeline_calls(&task, |level, name, span| push(&outline, level, name, span));
    }
    let database = task.database(MainDb)?;
    let outline = Outline { steps: HostSteps::read(&database)?, ..Outline::default() };
    scan_api_calls(&database, &of_selected_steps(&task, &outline.steps), |level, name, span| {
        push(&outline, level, name, span)
    })
}

fn read_framework_ops(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let needs = Needs { other_kinds: true, stacks: wants_context(rows), inputs: false };
    match task.role()? {
        Timeline => {
            let (host, outline) = timeline::host::read(&task.timeline(), needs)?;
            return push_slices(&task, &host, &outline.steps, rows);
        }
        MainDb => {
            let database = task.database(MainDb)?;
            if database.has("PYTORCH_API") || !task.has(OperatorDetails) {
                let steps = HostSteps::read(&database)?;
                // The outer frames began before any step.
                let clause = if needs.stacks { String::new() } else { of_selected_steps(&task, &steps) };
                return push_slices(
                    &task,
                    &host_database::read(&database, &device::strings(&database)?, &clause, needs)?,
                    &steps,
                    rows,
                );
            }
        }
        _ => {}
    }
    task.csv(OperatorDetails, operators::HEADER, |csv| {
        let [name, total, own] = [OPERATOR, TOTAL, OWN].map(|names| csv.header().find(names));
        csv.scan(&[name, total, own], |record| {
            let (none, name) = (None::<i64>, record.text(name));
            rows.push(row![
                task.rank,
                none,
                name.as_deref(),
                "op",
                none,
                none,
                none,
                record.double(total)?,
                record.double(own)?
            ])
        })
    })?;
    Ok(())
}

fn wants_context(rows: &Rows) -> bool {
    Code::wanted(rows).0.contains(&true) || rows.wanted("outer_op").is_some()
}

fn push_slices(task: &Task, host: &Host, steps: &HostSteps, rows: &mut Rows) -> Result<()> {
    let (code, wants_context) = (Code::wanted(rows), wants_context(rows));
    for (index, slice) in host.slices.iter().enumerate().filter(|(_, slice)| task.has_step(steps.at(slice.start_ns))) {
        let Slice { start_ns, end_ns, .. } = *slice;
        let (duration, own) = (device::microseconds(start_ns, end_ns), device::microseconds(0, slice.own_ns));
        let (name, thread) =
            (Some(&*slice.name).filter(|name| !name.is_empty()), Some(slice.thread).filter(|&id| id != NO_THREAD));
        let context = if wants_context { host.context_of(index) } else { Context::default() };
        let ([module, path, stack, _], outer) = (code.of(&context), context.ops.map(|[_, outer]| &*outer.name));
        rows.push(row![
            task.rank,
            steps.at(start_ns),
            name,
            slice.kind.name(),
            thread,
            start_ns,
            end_ns,
            duration,
            own,
            module.as_ref(),
            path.as_ref(),
            stack.as_ref(),
            outer
        ])?;
    }
    Ok(())
}
