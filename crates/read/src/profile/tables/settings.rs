//! `profiler_settings`: how the capture was taken.

use anyhow::Result;

use super::{RANK, table};
use crate::format::json::{self, Json, Peek};
use crate::profile::capture::Layout;
use crate::profile::job::{Files, Job, plan};
use crate::profile::role::Role::{Info, MainDb, Metadata, Timeline};
use crate::profile::task::{Plan, Task};
use crate::profile::trace::{Raw, Trace};
use crate::row;
use crate::table::{Column, Part, Reading, Rows, Table};

const ENVIRONMENT: &str = "ENV_VARIABLES";

pub static PROFILER_SETTINGS: Table<Files> = table(
    "profiler_settings",
    "One row for each rank and each of the profiler's options, the environment variables that it recorded, and the job's parallel sizes.",
    &[
        RANK,
        Column::text("kind", "`option`, `environment` or `job`."),
        Column::text("name", "Such as `with_stack`, `profiler_level` or `TASK_QUEUE_ENABLE`."),
        Column::text(
            "value",
            "As it is written, but a switch is `true` or `false`. NULL for a variable that was not set.",
        ),
    ],
    Files::OfJob(parts),
    read,
);

fn parts(job: &Job, selection: &ascq_base::selection::Selection) -> Result<Vec<Part>> {
    let part = |capture: &crate::profile::capture::Capture| {
        let roles: &[_] = match capture.layout {
            Layout::Kineto => &[Timeline],
            _ if capture.has(Metadata) => &[Info, Metadata],
            _ => &[Info, MainDb],
        };
        plan::part(capture, roles, Plan::default())
    };
    job.selected(selection).map(part).collect()
}

type Setting = (&'static str, String, Option<String>);

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let (task, mut all) = (Task::new(reading)?, Vec::<Setting>::new());
    for role in [Info, Metadata] {
        task.helper(role, || task.json(role, |json| json.object(|json, key| section(json, key, &mut all))))?;
    }
    task.helper(MainDb, || {
        let clause = format!("WHERE name IN ('{ENVIRONMENT}', 'distributed_args')");
        task.database(MainDb)?.scan("META_DATA", &["name", "value"], &clause, |row| {
            match row.text(0)?.zip(row.text(1)?) {
                Some((key, value)) => json::parse(value.as_bytes(), |json| section(json, &key, &mut all)),
                None => Ok(()),
            }
        })
    })?;
    task.helper(Timeline, || of_trace(&task, &mut all))?;
    all.iter().try_for_each(|(kind, name, value)| rows.push(row![task.rank, *kind, name, value.as_ref()]))
}

fn section(json: &mut Json, key: &str, all: &mut Vec<Setting>) -> Result<()> {
    match key {
        "config" | "profiler_parameters" => members(json, "option", all),
        ENVIRONMENT => members(json, "environment", all),
        "distributed_args" => members(json, "job", all),
        _ => json.skip(),
    }
}

/// The members of an object, and of those inside it.
fn members(json: &mut Json, kind: &'static str, all: &mut Vec<Setting>) -> Result<()> {
    if json.peek()? != Peek::Object {
        return json.skip();
    }
    json.object(|json, name| {
        let value = match json.peek()? {
            Peek::Object => return members(json, kind, all),
            Peek::Array => Some(json.raw()?.split_ascii_whitespace().collect()),
            _ => json.scalar()?.filter(|value| !value.is_empty()).map(Into::into),
        };
        all.push((kind, name.trim_start_matches('_').to_owned(), value));
        Ok(())
    })
}

/// Kineto writes a switch as 1, before or after the events.
fn of_trace(task: &Task, all: &mut Vec<Setting>) -> Result<()> {
    let input = task.reading.input;
    let keys = Trace::open(input, task.file(Timeline)?)?.read(input.threads(), |_, (): &mut ()| Ok(()), Ok)?.keys;
    for (name, value) in
        keys.unwrap_or_default().0.into_iter().filter(|(_, value)| !value.starts_with(b"[") && !value.starts_with(b"{"))
    {
        let is_switch = ["with_", "record_", "profile_"].iter().any(|start| name.starts_with(start));
        let value = Raw(&value).text().map(|value| if is_switch { (value != "0").to_string() } else { value.into() });
        all.push(("option", name, value));
    }
    Ok(())
}
