//! `memory_usage`, `memory_allocations` and `memory_components`, which need `profile_memory`.

use anyhow::Result;

use super::{DEVICE, RANK, table};
use crate::format::csv::{Header, Record, Spellings};
use crate::profile::files::spellings::allocations::{self, ALLOCATION, LIFETIME, NAME, RELEASE, SIZE};
use crate::profile::files::spellings::memory::{self, ACTIVE, ALLOCATED, COMPONENT, DEVICE_LABEL, RESERVED, TIMESTAMP};
use crate::profile::files::{device, timeline};
use crate::profile::job::Files;
use crate::profile::job::plan::Ways;
use crate::profile::names;
use crate::profile::role::Role::{ModuleMemory, Timeline, *};
use crate::profile::task::Task;
use crate::row;
use crate::table::{Column, Reading, Rows, Table};

pub static MEMORY_USAGE: Table<Files> = table(
    "memory_usage",
    "One row for each sample of a card's memory. These are levels, not changes: take the peak of one component.",
    &[
        RANK,
        DEVICE,
        Column::text(
            "component",
            "`PTA` (PyTorch's allocator), `GE` (the graph engine), or `APP` (the whole process, which includes them).",
        )
        .spelled(COMPONENT),
        Column::bigint("timestamp_ns", "When it was sampled.").spelled(TIMESTAMP),
        Column::bigint("allocated_bytes", "In use by tensors; NULL for `APP`.").spelled(ALLOCATED),
        Column::bigint("reserved_bytes", "Taken from the card.").spelled(RESERVED),
        Column::bigint("active_bytes", "Allocated, or freed but still in use by a stream.").spelled(ACTIVE),
    ],
    Files::OfEachRank(Ways::new(&[&[MemoryRecord], &[MainDb]]).or_else(&[&[Timeline]])),
    read_usage,
);

pub static MEMORY_ALLOCATIONS: Table<Files> = table(
    "memory_allocations",
    "One row for each block of card memory that an op allocated.",
    &[
        RANK,
        DEVICE,
        Column::text("name", "The op. Text puts `cann::` before those of the graph engine.").spelled(NAME),
        Column::bigint("bytes", "The block's size.").spelled(SIZE),
        Column::bigint("start_ns", "When it was allocated; NULL if before the capture.").spelled(ALLOCATION),
        Column::bigint("end_ns", "When it was released; NULL if it outlived the capture.").spelled(RELEASE),
        Column::double("duration_us", "How long it lived.").spelled(LIFETIME),
    ],
    Files::OfEachRank(Ways::new(&[&[OperatorMemory], &[MainDb]]).or_else(&[&[Timeline]])),
    read_allocations,
);

pub static MEMORY_COMPONENTS: Table<Files> = table(
    "memory_components",
    "One row for each sample of the card memory that one of CANN's components holds, if it holds any.",
    &[
        RANK,
        Column::text("component", "Such as `HCCL` or `RUNTIME`. `APP` includes PyTorch's allocator."),
        Column::bigint("timestamp_ns", "When it was sampled."),
        Column::bigint("reserved_bytes", "Taken from the card."),
    ],
    Files::OfEachRank(Ways::new(&[&[ModuleMemory], &[MainDb]])),
    read_components,
);

/// A column of sizes. Its header names the unit, which is binary in memory files.
#[derive(Clone, Copy)]
struct Sizes {
    column: Option<usize>,
    unit: f64,
}

impl Sizes {
    fn find(header: &Header, spellings: Spellings) -> Self {
        let found = spellings.iter().find_map(|spelling| Some((header.find(&[spelling])?, spelling.ends_with("(KB)"))));
        Sizes {
            column: found.map(|(column, _)| column),
            unit: if matches!(found, Some((_, true))) { 1024.0 } else { 1024.0 * 1024.0 },
        }
    }

    fn read(self, record: &Record) -> Result<Option<i64>> {
        Ok(record.double(self.column)?.map(|size| (size * self.unit).round() as i64))
    }
}

/// `PTA+GE` is the sum of two other components.
fn is_sum(component: Option<&str>) -> bool {
    component.is_some_and(|component| component.contains('+'))
}

fn read_usage(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    if task.role()? == MainDb {
        return usage_in_database(&task, rows);
    }
    if task.role()? == Timeline {
        return timeline::memory::changes(&task.timeline())?.iter().try_for_each(|change| {
            rows.push(row![task.rank, change.device, "PTA", change.place.ns, change.allocated, change.reserved])
        });
    }
    task.csv(MemoryRecord, memory::HEADER, |csv| {
        let [card, component, time] = [DEVICE_LABEL, COMPONENT, TIMESTAMP].map(|names| csv.header().find(names));
        let [allocated, reserved, active] = [ALLOCATED, RESERVED, ACTIVE].map(|names| Sizes::find(csv.header(), names));
        csv.scan(&[card, component, time, allocated.column, reserved.column, active.column], |record| {
            let (card, component) = (record.text(card).and_then(|label| names::device(&label)), record.text(component));
            if is_sum(component.as_deref()) || !task.has_device(card) {
                return Ok(());
            }
            let sizes = [allocated.read(record)?, reserved.read(record)?, active.read(record)?];
            rows.push(row![
                task.rank,
                card,
                component.as_deref(),
                record.instant_ns(time)?,
                sizes[0],
                sizes[1],
                sizes[2]
            ])
        })
    })?;
    Ok(())
}

fn usage_in_database(task: &Task, rows: &mut Rows) -> Result<()> {
    let database = task.database(MainDb)?;
    let (strings, clause) = (device::strings(&database)?, device::of_device(task.plan.device));
    let columns = [
        "?deviceId|device_id",
        "component",
        "timestamp|time_stamp",
        "totalAllocated|total_allocated",
        "totalReserved|total_reserved",
        "?totalActive|total_active",
    ];
    database.scan("MEMORY_RECORD", &columns, &clause, |row| match strings.of(row, 1)? {
        component if is_sum(component) => Ok(()),
        component => rows.push(row![
            task.rank,
            row.integer(0)?,
            component,
            row.integer(2)?,
            row.integer(3)?,
            row.integer(4)?,
            row.integer(5)?
        ]),
    })?;
    database.scan("NPU_MEM", &["?deviceId", "type", "timestampNs", "?ddr", "?hbm"], &clause, |row| {
        if strings.of(row, 1)? != Some("app") {
            return Ok(());
        }
        let reserved = row.double(3)?.unwrap_or(0.0) + row.double(4)?.unwrap_or(0.0);
        rows.push(row![task.rank, row.integer(0)?, "APP", row.integer(2)?, None::<i64>, reserved as i64])
    })
}

fn read_allocations(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    if task.role()? == MainDb {
        let database = task.database(MainDb)?;
        let strings = device::strings(&database)?;
        let columns =
            ["?deviceId|device_id", "name", "size", "allocationTime|allocation_time", "?releaseTime|release_time"];
        return database.scan("OP_MEMORY", &columns, &device::of_device(task.plan.device), |row| {
            let (start, end) = (row.integer(3)?, row.integer(4)?);
            let lifetime = start.zip(end).map(|(start, end)| device::microseconds(start, end));
            rows.push(row![task.rank, row.integer(0)?, strings.of(row, 1)?, row.integer(2)?, start, end, lifetime])
        });
    }
    if task.role()? == Timeline {
        return timeline::memory::blocks(&task.timeline(), |change, op, start, end| {
            let lifetime = start.zip(end).map(|(start, end)| device::microseconds(start, end));
            rows.push(row![task.rank, change.device, op, change.bytes.saturating_abs(), start, end, lifetime])
        });
    }
    task.csv(OperatorMemory, allocations::HEADER, |csv| {
        let [card, name, start, end, lifetime] =
            [DEVICE_LABEL, NAME, ALLOCATION, RELEASE, LIFETIME].map(|names| csv.header().find(names));
        let size = Sizes::find(csv.header(), SIZE);
        csv.scan(&[card, name, start, end, lifetime, size.column], |record| {
            let (card, name) = (record.text(card).and_then(|label| names::device(&label)), record.text(name));
            if !task.has_device(card) {
                return Ok(());
            }
            let (start, end) = (record.instant_ns(start)?, record.instant_ns(end)?);
            rows.push(row![task.rank, card, name.as_deref(), size.read(record)?, start, end, record.double(lifetime)?])
        })
    })?;
    Ok(())
}

fn read_components(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let task = Task::new(reading)?;
    let mut push = |component: Option<&str>, ns: Option<i64>, bytes: Option<i64>| match bytes {
        Some(1..) => rows.push(row![task.rank, component, ns, bytes]),
        _ => Ok(()),
    };
    if task.role()? == MainDb {
        let database = task.database(MainDb)?;
        let (names, clause) = (database.names("ENUM_MODULE", "name")?, device::of_device(task.plan.device));
        return database.scan("NPU_MODULE_MEM", &["moduleId", "timestampNs", "totalReserved"], &clause, |row| {
            push(names.of(row, 0)?, row.integer(1)?, row.integer(2)?)
        });
    }
    task.csv(ModuleMemory, &[COMPONENT, TIMESTAMP, RESERVED], |csv| {
        let [card, component, time] = [DEVICE_LABEL, COMPONENT, TIMESTAMP].map(|names| csv.header().find(names));
        let reserved = Sizes::find(csv.header(), RESERVED);
        csv.scan(&[card, component, time, reserved.column], |record| {
            let is_own = task.has_device(record.text(card).and_then(|label| names::device(&label)));
            push(record.text(component).as_deref(), record.instant_ns(time)?, reserved.read(record)?.filter(|_| is_own))
        })
    })?;
    Ok(())
}
