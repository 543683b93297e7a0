//! `ranks`: who was captured, and where each ran.

use anyhow::Result;
use ascq_base::selection::Selection;
use foldhash::HashMap;

use super::{DEVICE, RANK, table};
use crate::profile::capture::{Capture, Layout};
use crate::profile::files::metadata::{self, Info, Metadata};
use crate::profile::files::timeline::header;
use crate::profile::job::{Files, Job, plan};
use crate::profile::role::Role;
use crate::profile::task::{Plan, RankFacts, Task, survive};
use crate::row;
use crate::table::{Column, Part, Reading, Rows, Table};

pub static RANKS: Table<Files> = table(
    "ranks",
    "One row for each captured rank, also one whose output is empty.",
    &[
        RANK,
        Column::text("host", "The host's id from the database, else its name from an unrenamed folder, else NULL."),
        DEVICE,
        Column::bigint("stage", "Pipeline stage, from the metadata or a cluster summary; else NULL."),
        Column::bigint("level", "Profiler level: 0, 1 or 2."),
        Column::text(
            "source",
            "`text`, `db`, `msprof`, `timeline`, `cluster`, or `unparsed` where the profiler's output is empty.",
        ),
        Column::text("path", "The capture's folder or file."),
        Column::text("host_name", "The host's name, which need not be unique."),
        Column::bigint("world_size", "How many ranks the job had, captured or not, if the metadata says."),
        Column::text("chip", "The chip's name, such as `Ascend910B`. Databases and PyTorch traces only."),
        Column::boolean("has_timeline", "A timeline was found among its files."),
    ],
    Files::OfJob(parts),
    read,
);

fn parts(job: &Job, selection: &Selection) -> Result<Vec<Part>> {
    let (metadata, summary) = (job.metadata()?, job.summary()?);
    let stages = Stages::new(metadata, &summary.stages);
    let facts = |rank, source: &str, capture: &Capture| Plan {
        facts: Some(RankFacts {
            stage: stages.of(rank),
            world_size: stages.world_size,
            source: source.to_owned(),
            path: capture.path.clone(),
            has_timeline: capture.has(Role::Timeline),
            folder_host: capture.folder_name().and_then(|name| name.host),
        }),
        ..Plan::default()
    };
    let mut parts = Vec::new();
    for (rank, capture) in job.selected(selection).filter_map(|capture| Some((capture.rank?, capture))) {
        let source = match capture.layout {
            _ if summary.uncaptured.binary_search(&rank).is_ok() => "cluster",
            _ if !capture.is_parsed() => "unparsed",
            _ if !capture.has_summaries() => "timeline",
            Layout::Msprof => "msprof",
            _ if capture.has_text() => "text",
            _ => "db",
        };
        let roles = [Role::Info, Role::DeviceInfo, Role::MainDb, Role::StepTrace, Role::MemoryRecord];
        let roles = if capture.layout == Layout::Kineto { &[Role::Timeline] } else { &roles[..] };
        parts.push(plan::part(capture, roles, facts(rank, source, capture))?);
    }
    if let Some(files) = &job.summary_files {
        for &rank in summary.uncaptured.iter().filter(|&&rank| selection.has_rank(rank) && job.capture(rank).is_none())
        {
            parts.push(Part { rank: Some(rank), ..plan::part(files, &[], facts(rank, "cluster", files))? });
        }
    }
    Ok(parts)
}

struct Stages {
    listed: HashMap<i64, i64>,
    summarised: HashMap<i64, i64>,
    world_size: Option<i64>,
    pipeline_size: Option<i64>,
}

impl Stages {
    fn new(metadata: &[Metadata], summarised: &[Vec<i64>]) -> Self {
        let pipelines =
            metadata.iter().flat_map(|rank| &rank.groups).filter(|group| group.role.as_deref() == Some("pp"));
        Stages {
            listed: pipelines.flat_map(|group| group.members.iter()).map(|(stage, rank)| (rank, stage)).collect(),
            summarised: (0..)
                .zip(summarised)
                .flat_map(|(stage, ranks)| ranks.iter().map(move |&rank| (rank, stage)))
                .collect(),
            world_size: metadata.iter().find_map(Metadata::world_size),
            pipeline_size: metadata.iter().find_map(|rank| rank.pipeline_size),
        }
    }

    fn of(&self, rank: i64) -> Option<i64> {
        // Megatron numbers ranks with the pipeline as the slowest dimension.
        let by_sizes = || match (self.pipeline_size?, self.world_size) {
            (1, _) => Some(0),
            (stages, world) => {
                world.filter(|world| world % stages == 0 && rank < *world).map(|world| rank / (world / stages))
            }
        };
        self.listed.get(&rank).copied().or_else(by_sizes).or_else(|| self.summarised.get(&rank).copied())
    }
}

fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let facts = task.plan.facts.clone().unwrap_or_default();
    let wants = |columns: &[&str]| columns.iter().any(|column| rows.wanted(column).is_some());
    let info = |role, wanted: bool| if wanted { task.helper(role, || task.json(role, Info::read)) } else { Ok(None) };
    let wants_card = wants(&["host", "host_name", "device", "chip"]);
    let level = info(Role::Info, wants(&["level"]))?.and_then(|info| info.level);
    let device_info = info(Role::DeviceInfo, wants_card)?.unwrap_or_default();
    let read_card = || metadata::card(&task.database(Role::MainDb)?, task.plan.device);
    let mut card =
        if wants_card { task.helper(Role::MainDb, read_card)?.unwrap_or_default() } else { Default::default() };

    let read_keys = || header::leading_keys(reading.input, task.file(Role::Timeline)?);
    if let Some(keys) = wants_card.then(|| task.helper(Role::Timeline, read_keys)).transpose()?.flatten().flatten() {
        let host = keys.get("host_name").text().map(String::from);
        card = metadata::Card { host: host.clone(), host_name: host, chip: header::chip(&keys), ..card };
    }
    let mut device =
        card.device.or(task.plan.device).or(task.files(Role::DeviceInfo).find_map(metadata::device_of_info));
    for role in [Role::StepTrace, Role::MemoryRecord] {
        if device.is_none() && wants(&["device"]) && task.has(role) {
            // The table that the file belongs to reports its damage.
            device = survive(metadata::first_device(reading.input, task.file(role)?))?.unwrap_or_default();
        }
    }
    let host = card.host.or(device_info.host).or(facts.folder_host.clone());
    let host_name = card.host_name.or(device_info.host_name).or(facts.folder_host);
    let RankFacts { stage, world_size, source, path, has_timeline, .. } = facts;
    rows.push(row![
        task.rank,
        host.as_ref(),
        device,
        stage,
        level,
        &source,
        &path,
        host_name.as_ref(),
        world_size,
        card.chip.as_ref(),
        has_timeline
    ])
}
