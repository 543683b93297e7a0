//! Each profile table's declaration, beside the function that fills it.

mod comm_groups;
mod comm_links;
mod comm_ops;
mod comm_waits;
mod events;
mod host;
mod kernels;
mod launches;
mod memory;
mod ranks;
mod settings;
mod statistics;
mod step_trace;

use crate::profile::job::Files;
use crate::table::{Column, ReadFn, Table};

pub static TABLES: &[&Table] = &[
    &ranks::RANKS,
    &step_trace::STEP_TRACE,
    &statistics::OP_STATISTIC,
    &statistics::API_STATISTIC,
    &kernels::KERNELS,
    &events::CORE_FREQUENCY,
    &comm_ops::COMM_OPS,
    &comm_ops::COMM_PACKETS,
    &comm_links::COMM_LINKS,
    &comm_waits::COMM_WAITS,
    &comm_groups::COMM_GROUPS,
    &host::API_CALLS,
    &host::FRAMEWORK_OPS,
    &memory::MEMORY_USAGE,
    &memory::MEMORY_ALLOCATIONS,
    &memory::MEMORY_COMPONENTS,
    &launches::LAUNCHES,
    &events::TRACE_EVENTS,
    &events::TRACE_COUNTERS,
    &settings::PROFILER_SETTINGS,
];

const fn table(
    name: &'static str,
    about: &'static str,
    columns: &'static [Column],
    files: Files,
    read: ReadFn,
) -> Table<Files> {
    Table { name, about, columns, read, whole_job: false, files }
}

const RANK: Column = Column::bigint("rank", "Global rank.");
const STEP: Column = Column::bigint("step", "Training step; NULL if the job marked none, or outside every step.");
const DEVICE: Column = Column::bigint("device", "The card's index on its host. It is not the rank.");
const GROUP_ID: Column = Column::text("group_id", "The communication group's hash; see `comm_groups`.");
const CALL_NAME: Column = Column::text("name", "The call's name, such as `hcom_allReduce__586_2_1`.");
const KIND: Column = Column::text(
    "kind",
    "The kind of call in lower case: `allreduce`, `reducescatter`, `send`, `batchsendrecv` and so on.",
);
const START: Column = Column::bigint("start_ns", "Start, in nanoseconds since 1970 on the rank's own clock.");
const END: Column = Column::bigint("end_ns", "End, on the same clock.");
const PEER_GROUP_RANK: Column =
    Column::bigint("peer_group_rank", "The peer's number in the group, as the file gives it.");

fn end_ns(start_ns: Option<i64>, duration_us: Option<f64>) -> Option<i64> {
    start_ns?.checked_add(crate::format::number::nanoseconds(duration_us?)?)
}
