//! `trace_events`, `trace_counters` and `core_frequency`: a timeline as it is written, and what was sampled.

use anyhow::Result;

use super::{DEVICE, END, RANK, START, STEP, table};
use crate::profile::files::device::{self, microseconds};
use crate::profile::files::timeline::kinds::{Texts, What};
use crate::profile::files::timeline::outline::Outline;
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::role::Role::{MainDb, Timeline};
use crate::profile::task::Task;
use crate::profile::trace::Event;
use crate::row;
use crate::table::{Column, Reading, Rows, Table};

const PROCESS: Column = Column::text("process", "The name of its process, such as `Ascend Hardware` or `HBM`.");
const PID: Column = Column::text("pid", "The process's id, as it is written.");
const SAMPLED: Column = Column::bigint("timestamp_ns", "When it was sampled.");

pub static TRACE_EVENTS: Table<Files> = table(
    "trace_events",
    "One row for each slice, instant and end of a flow in a timeline, also those that other tables have. \
    `step` is the one that the host was in.",
    &[
        RANK,
        STEP,
        PROCESS,
        Column::text("thread", "The name of its thread or stream."),
        Column::text(
            "category",
            "Such as `cpu_op` or `gpu_memcpy`; NULL for the events of CANN and of an Ascend card.",
        ),
        Column::text("name", "The event's name."),
        Column::text(
            "phase",
            "`X` for a slice, `B` and `E` for its two ends, `i` for an instant, `s` and `f` for a flow.",
        ),
        START,
        END,
        Column::double("duration_us", "The length of a slice; else 0."),
        PID,
        Column::text("tid", "The thread's id, as it is written."),
        Column::text("id", "What the two ends of a flow share."),
        Column::text("args", "Its arguments, as JSON."),
    ],
    Files::OfEachRank(Ways::new(&[&[Timeline]])),
    read_events,
);

pub static TRACE_COUNTERS: Table<Files> = table(
    "trace_counters",
    "One row for each value of each counter sample in a timeline.",
    &[
        RANK,
        STEP,
        PROCESS,
        Column::text("name", "The counter, such as `APP/HBM`."),
        Column::text("series", "Which of its values this is; often the unit."),
        SAMPLED,
        Column::double("value", "The sample."),
        PID,
    ],
    Files::OfEachRank(Ways::new(&[&[Timeline]])),
    read_counters,
);

pub static CORE_FREQUENCY: Table<Files> = table(
    "core_frequency",
    "One row for each sample of a card's core clock. Databases and Ascend's timelines only.",
    &[RANK, DEVICE, SAMPLED, Column::double("mhz", "The clock rate. A drop suggests throttling.")],
    Files::OfEachRank(Ways::new(&[&[MainDb]]).or_else(&[&[Timeline]])),
    read_frequency,
);

fn outline(task: &Task, rows: &Rows) -> Result<Outline> {
    let columns = ["step", "process", "thread", "start_ns", "end_ns", "timestamp_ns"];
    Outline::read(&task.timeline(), columns.iter().any(|column| rows.wanted(column).is_some()))
}

fn read_events(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let (outline, wanted) =
        (outline(&task, rows)?, ["id", "args", "process", "thread"].map(|name| rows.wanted(name).is_some()));
    let item = |what, event: &Event, texts: &mut Texts| {
        if matches!(what, What::Counter | What::Label) {
            return Ok(None);
        }
        let shared = [event.category, event.name, event.phase, event.pid, event.tid].map(|raw| texts.get(raw));
        let own = [(event.id, wanted[0]), (event.all_args, wanted[1])]
            .map(|(raw, wanted)| wanted.then(|| raw.text().map(String::from)).flatten());
        Ok(Some((shared, own, event.is_timed().then(|| event.span()).transpose()?)))
    };
    task.timeline().each(item, |(shared, [id, args], span)| {
        let [category, name, phase, pid, tid] = shared.each_ref().map(|text| text.as_deref().map(String::as_str));
        let (start, end) = span.map(|(start, end)| (outline.instant(start), outline.instant(end))).unzip();
        let process = pid.filter(|_| wanted[2]).and_then(|pid| outline.label(pid, None));
        let thread = pid.zip(tid).filter(|_| wanted[3]).and_then(|(pid, tid)| outline.label(pid, Some(tid)));
        let (step, us) = (start.and_then(|ns| outline.steps.at(ns)), span.map(|(start, end)| microseconds(start, end)));
        rows.push(row![
            task.rank,
            step,
            process,
            thread,
            category,
            name,
            phase,
            start,
            end,
            us,
            pid,
            tid,
            id.as_ref(),
            args.as_ref()
        ])
    })?;
    Ok(())
}

fn read_counters(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let outline = outline(&task, rows)?;
    let item = |what, event: &Event, texts: &mut Texts| {
        let sample = || {
            let value = |(series, value): &(&[u8], crate::profile::trace::Raw)| {
                (String::from_utf8_lossy(series).into_owned(), value.double())
            };
            Ok((
                texts.get(event.pid),
                texts.get(event.name),
                event.start_ns()?,
                event.args.iter().map(value).collect::<Vec<_>>(),
            ))
        };
        (what == What::Counter).then(sample).transpose()
    };
    task.timeline().each(item, |(pid, name, ns, values)| {
        let (ns, process) = (outline.instant(ns), pid.as_ref().and_then(|pid| outline.label(pid, None)));
        values.iter().try_for_each(|(series, value)| {
            rows.push(row![
                task.rank,
                outline.steps.at(ns),
                process,
                name.as_deref(),
                series,
                ns,
                *value,
                pid.as_deref()
            ])
        })
    })?;
    Ok(())
}

fn read_frequency(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    if task.role()? == Timeline {
        let item = |what, event: &Event, _: &mut Texts| {
            let mhz =
                (what == What::Counter && event.name.bare().starts_with(b"AI Core")).then(|| event.arg("MHz").double());
            mhz.flatten().map(|mhz| Ok((event.start_ns()?, mhz))).transpose()
        };
        return task.timeline().each(item, |(ns, mhz)| rows.push(row![task.rank, None::<i64>, ns, mhz])).map(drop);
    }
    let clause = format!("{} ORDER BY CAST(timestampNs AS INTEGER)", device::of_device(task.plan.device));
    task.database(MainDb)?.scan("AICORE_FREQ", &["?deviceId", "timestampNs", "freq"], &clause, |row| {
        rows.push(row![task.rank, row.integer(0)?, row.integer(1)?, row.double(2)?])
    })
}
