//! `api_calls` and `framework_ops`: what the host did.

use anyhow::Result;

use super::{END, RANK, START, STEP, table};
use crate::format::sqlite::{Database, Row};
use crate::profile::files::device::{self, HostSteps};
use crate::profile::files::partial::HOST_CALLS;
use crate::profile::files::spellings::operators::{self, OPERATOR, OWN, TOTAL};
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::names;
use crate::profile::role::Role::*;
use crate::profile::task::Task;
use crate::row;
use crate::table::{Column, Reading, Rows, Table};

pub const LEVEL: Column =
    Column::text("level", "`acl`, `node`, `runtime`, `model`, or `communication` (which older files call `hccl`).");
pub const API_NAME: Column = Column::text("api_name", "The API, such as `launch` or `aclrtSynchronizeStream`.");
const THREAD: Column = Column::bigint("thread", "The host thread's id.");

pub static API_CALLS: Table<Files> = table(
    "api_calls",
    "One row for each host call into CANN. Databases only. Calls nest across levels.",
    &[RANK, STEP, LEVEL, API_NAME, THREAD, START, END, Column::double("duration_us", "Time in the call.")],
    Files::OfEachRank(Ways::new(&[&[MainDb]])),
    read_api_calls,
);

pub static FRAMEWORK_OPS: Table<Files> = table(
    "framework_ops",
    "One row for each framework op, queue event, Python call, mark and garbage collection on the host. Text has only ops, with no step or instants.",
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
    ],
    // The one table where the database comes first: the CSV has neither instants nor steps.
    Files::OfEachRank(Ways::new(&[&[MainDb, OperatorDetails], &[OperatorDetails]])),
    read_framework_ops,
);

#[derive(Debug, Clone, Copy)]
pub struct Span {
    pub start_ns: i64,
    pub end_ns: i64,
    pub thread: Option<i64>,
}

const SPAN: [&str; 3] = ["startNs", "endNs", "?globalTid"];

impl Span {
    /// From a row that starts with the columns of `SPAN`. A mark has no end.
    fn read(row: &Row) -> Result<Option<Span>> {
        // The upper half is the process.
        let (end_ns, thread) = (row.integer(1)?, row.integer(2)?.map(|id| id & 0xFFFF_FFFF));
        Ok(row.integer(0)?.map(|start_ns| Span { start_ns, end_ns: end_ns.unwrap_or(start_ns).max(start_ns), thread }))
    }

    fn length_ns(&self) -> i64 {
        self.end_ns.saturating_sub(self.start_ns)
    }
}

/// The usual content of `ENUM_API_TYPE`, for files that lack it.
fn api_type(id: Option<i64>) -> Option<&'static str> {
    Some(match id? {
        5000 => "runtime",
        5500 => "hccl",
        10000 => "node",
        15000 => "model",
        20000 => "acl",
        50001 => "op",
        50002 => "queue",
        50003 => "trace",
        50004 => "mstx",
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
        let (Some(span), level) = (Span::read(row)?, row.integer(3)?) else { return Ok(()) };
        each(levels.get(level).or(api_type(level)).map(names::api_level), strings.of(row, 4)?, span)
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

fn read_api_calls(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let database = task.database(MainDb)?;
    let steps = HostSteps::read(&database)?;
    scan_api_calls(&database, &of_selected_steps(&task, &steps), |level, name, Span { start_ns, end_ns, thread }| {
        rows.push(row![
            task.rank,
            steps.at(start_ns),
            level,
            name,
            thread,
            start_ns,
            end_ns,
            device::microseconds(start_ns, end_ns)
        ])
    })
}

fn read_framework_ops(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    if task.role()? == MainDb {
        let database = task.database(MainDb)?;
        if database.has("PYTORCH_API") || !task.has(OperatorDetails) {
            return framework_ops_in(&database, &task, rows);
        }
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

struct Event<'a> {
    kind: &'static str,
    name: Option<&'a str>,
    span: Span,
    own_ns: i64,
}

fn framework_ops_in(database: &Database, task: &Task, rows: &mut Rows) -> Result<()> {
    let (strings, steps) = (device::strings(database)?, HostSteps::read(database)?);
    database.check_floor(HOST_CALLS, 1.0)?;
    let clause = of_selected_steps(task, &steps);
    let mut events = Vec::new();
    for (table, usual_kind) in [("PYTORCH_API", "op"), ("MSTX_EVENTS", "mstx"), ("GC_RECORD", "gc")] {
        database.scan(table, &[&SPAN[..], &["?name|message", "?type"]].concat(), &clause, |row| {
            let name = if usual_kind == "gc" { Some("gc") } else { strings.get(row.integer(3)?) };
            // The step's own marker is no op, and the CSV has no row for it.
            if let Some(span) = Span::read(row)?.filter(|_| !name.is_some_and(|name| name.starts_with("ProfilerStep#")))
            {
                events.push(Event {
                    kind: api_type(row.integer(4)?).unwrap_or(usual_kind),
                    name,
                    span,
                    own_ns: span.length_ns(),
                });
            }
            Ok(())
        })?;
    }
    subtract_nested(&mut events);
    for Event { kind, name, span: Span { start_ns, end_ns, thread }, own_ns } in events {
        let (duration, own) = (device::microseconds(start_ns, end_ns), device::microseconds(0, own_ns));
        rows.push(row![task.rank, steps.at(start_ns), name, kind, thread, start_ns, end_ns, duration, own])?;
    }
    Ok(())
}

/// Takes from each event the time of those directly inside it, of its own kind and thread.
fn subtract_nested(events: &mut [Event]) {
    events.sort_by_key(|event| {
        (event.kind, event.span.thread, event.span.start_ns, std::cmp::Reverse(event.span.end_ns))
    });
    for track in events.chunk_by_mut(|a, b| (a.kind, a.span.thread) == (b.kind, b.span.thread)) {
        let mut open: Vec<usize> = Vec::new();
        for index in 0..track.len() {
            let span = track[index].span;
            while open.pop_if(|parent| track[*parent].span.end_ns < span.end_ns).is_some() {}
            if let Some(&parent) = open.last() {
                track[parent].own_ns = (track[parent].own_ns - span.length_ns()).max(0);
            }
            open.push(index);
        }
    }
}
