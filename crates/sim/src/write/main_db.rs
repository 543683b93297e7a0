//! `ascend_pytorch_profiler_N.db`: every device task and host call of a rank.

use std::path::Path;

use anyhow::Result;
use foldhash::HashMap;
use rusqlite::{Connection, Statement, params, params_from_iter};

use super::communication::CallSummary;
use super::pieces::{INVALID, PieceKind, pieces};
use super::{COMPUTE_STREAM, NO_ID, Rank, create_database, inserter, metadata, tensor_columns};
use crate::cluster::ALIGNMENT;
use crate::job::{host_name, host_of};
use crate::kernels::{Core, KERNELS};
use crate::trace::{HostWork, Span, Task, Work};

// Ids in the database's ENUM_* tables.
const NODE_API: i64 = 10000;
const ACL_API: i64 = 20000;
const FRAMEWORK_OP: i64 = 50001;
const QUEUE_OP: i64 = 50002;
const FP32: i64 = 4;
const BF16: i64 = 11;
const UNKNOWN: i64 = 65534;

const COMMUNICATION_STREAM: i64 = 4;
/// Connections within the dispatch queue are numbered apart from those of API calls.
const QUEUE_CONNECTIONS: i64 = 1 << 40;

pub fn write(rank: &Rank, path: &Path) -> Result<()> {
    let database = create_database(path, include_str!("main_db.sql"))?;
    insert_description(&database, rank)?;
    let mut writer = Writer::new(&database, rank)?;
    let mut calls = rank.calls.iter();
    for task in &rank.trace.tasks {
        let connection = writer.dispatch(task)?;
        if let Work::Kernel { index, tokens } = task.work {
            writer.kernel(task.device, connection, index, tokens)?;
        } else if let Some(call) = calls.next() {
            writer.call(call, connection)?;
        }
    }
    writer.other_host_work(&database)?;
    writer.strings.insert_into(&database)?;
    Ok(database.execute_batch("COMMIT")?)
}

fn insert_description(database: &Connection, rank: &Rank) -> Result<()> {
    let (host, device) = (host_of(rank.rank), rank.device());
    let host_uid = 3_500_000_000_000_000_000 + host as u64 * 1_000_003;
    inserter(database, "HOST_INFO")?.execute([host_uid.to_string(), host_name(host)])?;
    inserter(database, "NPU_INFO")?.execute(params![device, "Ascend910B"])?;
    inserter(database, "RANK_DEVICE_MAP")?.execute([rank.rank as i64, device])?;
    inserter(database, "SESSION_TIME_INFO")?.execute([rank.origin, rank.end_ns()])?;
    if !rank.capture.no_metadata {
        for (name, value) in metadata::metadata(rank) {
            inserter(database, "META_DATA")?.execute([name, value.to_string()])?;
        }
    }
    let (mut steps, mut frequencies) = (inserter(database, "STEP_TIME")?, inserter(database, "AICORE_FREQ")?);
    for step in &rank.trace.steps {
        let (start, end) = (rank.origin + step.host.start, rank.origin + step.host.end);
        if let Some(number) = step.number {
            steps.execute([number as i64, start, end])?;
        }
        frequencies.execute([device, start, step.core_mhz])?;
        frequencies.execute([device, end - 1, step.core_mhz])?;
    }
    Ok(())
}

/// `STRING_IDS`. As in real files, the same text has different ids on different ranks.
struct Strings {
    first_id: i64,
    ids: HashMap<String, i64>,
}

impl Strings {
    fn id(&mut self, text: &str) -> i64 {
        if let Some(&id) = self.ids.get(text) {
            return id;
        }
        let id = self.first_id + self.ids.len() as i64;
        self.ids.insert(text.to_owned(), id);
        id
    }

    fn insert_into(&self, database: &Connection) -> Result<()> {
        let mut rows: Vec<(i64, &String)> = self.ids.iter().map(|(text, &id)| (id, text)).collect();
        rows.sort_unstable();
        let mut insert = inserter(database, "STRING_IDS")?;
        Ok(rows.into_iter().try_for_each(|row| insert.execute(row).map(drop))?)
    }
}

/// A table that numbers its rows from 0.
struct Table<'a> {
    insert: Statement<'a>,
    rows: i64,
}

impl<'a> Table<'a> {
    fn new(database: &'a Connection, name: &str) -> Result<Self> {
        Ok(Self { insert: inserter(database, name)?, rows: 0 })
    }

    fn push(&mut self, row: &[impl rusqlite::ToSql]) -> Result<i64> {
        self.insert.execute(params_from_iter(row))?;
        self.rows += 1;
        Ok(self.rows - 1)
    }
}

struct Writer<'a> {
    rank: &'a Rank<'a>,
    strings: Strings,
    /// A kernel's row of `COMPUTE_TASK_INFO`, but for its task, by catalogue position and tokens.
    kernel_rows: HashMap<(usize, usize), [i64; 13]>,
    /// The ids of each kind of piece's two type names.
    piece_types: [(i64, i64); PieceKind::ALL.len()],
    tasks: Table<'a>,
    kernels: Table<'a>,
    calls: Table<'a>,
    pieces: Table<'a>,
    apis: Table<'a>,
    framework_ops: Table<'a>,
    connections: Table<'a>,
}

impl<'a> Writer<'a> {
    fn new(database: &'a Connection, rank: &'a Rank) -> Result<Self> {
        let mut strings = Strings { first_id: rank.rank as i64 % 5, ids: HashMap::default() };
        let piece_types = PieceKind::ALL.map(|kind| {
            let labels = kind.labels();
            let piece_type = if rank.capture.is_detailed() { labels.piece_type } else { "N/A" };
            (strings.id(labels.task_type), strings.id(piece_type))
        });
        Ok(Self {
            rank,
            strings,
            kernel_rows: HashMap::default(),
            piece_types,
            tasks: Table::new(database, "TASK")?,
            kernels: Table::new(database, "COMPUTE_TASK_INFO")?,
            calls: Table::new(database, "COMMUNICATION_OP")?,
            pieces: Table::new(database, "COMMUNICATION_TASK_INFO")?,
            apis: Table::new(database, "CANN_API")?,
            framework_ops: Table::new(database, "PYTORCH_API")?,
            connections: Table::new(database, "CONNECTION_IDS")?,
        })
    }

    fn main_thread(&self) -> i64 {
        (self.rank.pid() << 32) + self.rank.pid()
    }

    fn launch_thread(&self) -> i64 {
        self.main_thread() + 300_000
    }

    fn stamps(&self, span: Span) -> (i64, i64) {
        (self.rank.origin + span.start, self.rank.origin + span.end)
    }

    /// Returns the call's connection id.
    fn api(&mut self, name: &str, level: i64, thread: i64, span: Span) -> Result<i64> {
        let (start, end) = self.stamps(span);
        self.apis.push(&[start, end, level, thread, self.apis.rows, self.strings.id(name)])
    }

    fn framework_op(&mut self, name: &str, level: i64, thread: i64, span: Span, connection: Option<i64>) -> Result<()> {
        let (start, end) = self.stamps(span);
        let link =
            connection.map(|connection| self.connections.push(&[self.connections.rows, connection])).transpose()?;
        let name = Some(self.strings.id(name));
        let row = [Some(start), Some(end), Some(thread), link, name, None, None, None, None, None, Some(level)];
        self.framework_ops.push(&row).map(drop)
    }

    /// Returns the connection id of the launch, which the device's tasks carry.
    fn dispatch(&mut self, task: &Task) -> Result<i64> {
        let (main, launcher, dispatch) = (self.main_thread(), self.launch_thread(), task.dispatch);
        self.api(task.api_name(), ACL_API, launcher, dispatch.api)?;
        let launch = self.api("launch", NODE_API, launcher, dispatch.launch)?;
        let queued = Some(QUEUE_CONNECTIONS + launch);
        self.framework_op(task.framework_name(), FRAMEWORK_OP, main, dispatch.framework, Some(launch))?;
        self.framework_op("Enqueue", QUEUE_OP, main, dispatch.enqueue, queued)?;
        self.framework_op(&format!("Dequeue@{}", task.api_name()), QUEUE_OP, launcher, dispatch.api, queued)?;
        Ok(launch)
    }

    fn other_host_work(&mut self, database: &Connection) -> Result<()> {
        let (trace, main) = (self.rank.trace, self.main_thread());
        let mut collections = Table::new(database, "GC_RECORD")?;
        for &(work, span) in &trace.host {
            let (start, end) = self.stamps(span);
            match work {
                HostWork::Api(name) => self.api(name, ACL_API, main, span).map(drop)?,
                HostWork::Framework(name) => self.framework_op(name, FRAMEWORK_OP, main, span, None)?,
                HostWork::GarbageCollection => collections.push(&[start, end, main]).map(drop)?,
            }
        }
        for step in &trace.steps {
            if let Some(number) = step.number {
                self.framework_op(&format!("ProfilerStep#{number}"), FRAMEWORK_OP, main, step.host, None)?;
            }
        }
        Ok(())
    }

    /// Returns the task's global id.
    fn task(&mut self, span: Span, connection: i64, task_type: i64, stream: i64) -> Result<i64> {
        let ((start, end), id) = (self.stamps(span), self.tasks.rows);
        let (device, pid) = (self.rank.device(), self.rank.pid());
        self.tasks.push(&[start, end, device, connection, id, pid, task_type, NO_ID, stream, id % 65536, NO_ID])
    }

    fn kernel(&mut self, span: Span, connection: i64, index: usize, tokens: usize) -> Result<()> {
        let operator = &KERNELS[index].operator;
        let task_type = self.strings.id(match operator.core {
            Core::Cube => "KERNEL_AICORE",
            Core::Vector => "KERNEL_AIVEC",
            Core::Mixed => "KERNEL_MIX_AIC",
        });
        let mut row = *self.kernel_rows.entry((index, tokens)).or_insert_with(|| {
            let mut row = [self.strings.id("N/A"); 13];
            row[..4].copy_from_slice(&[self.strings.id(operator.kernel_name), 0, 0, 0]);
            if self.rank.capture.is_detailed() {
                (row[2], row[3]) = operator.core.blocks();
                (row[4], row[5]) = (self.strings.id(operator.core.name()), self.strings.id(operator.op_type));
                // The table has formats, types and shapes where the CSV has shapes, types and formats.
                for (column, text) in [8, 7, 6, 11, 10, 9].into_iter().zip(tensor_columns(&KERNELS[index], tokens)) {
                    row[column] = self.strings.id(&text);
                }
            }
            row
        });
        row[1] = self.task(span, connection, task_type, COMPUTE_STREAM)?;
        self.kernels.push(&row).map(drop)
    }

    fn call(&mut self, summary: &CallSummary, connection: i64) -> Result<()> {
        let (call, detailed) = (&summary.record.call, self.rank.capture.is_detailed());
        let (name, group) = (self.strings.id(&summary.name), self.strings.id(&summary.group.id));
        let ((start, end), op) = (self.stamps(summary.span), self.calls.rows + 1);
        let retry = i64::from(summary.record.transfers.iter().any(|transfer| transfer.retried));
        let (data_type, count) = if call.bytes > ALIGNMENT { (BF16, call.bytes / 2) } else { (FP32, call.bytes / 4) };
        let algorithm = self.strings.id("MESH-RING");
        let op_type = self.strings.id(if detailed { call.kind.names().op_type } else { "N/A" });
        self.calls.push(&[
            name,
            start,
            end,
            connection,
            group,
            op,
            0,
            retry,
            data_type,
            algorithm,
            count as i64,
            op_type,
        ])?;

        let source = summary.group.local(self.rank.rank) as i64;
        for piece in pieces(self.rank.rank, summary) {
            let (task_type, piece_type) = self.piece_types[piece.kind as usize];
            let task = self.task(piece.span, connection, task_type, COMMUNICATION_STREAM + call.role as i64)?;
            let row = if detailed {
                let labels = piece.kind.labels();
                let (plane, peer) = (piece.plane as i64, summary.group.local(piece.peer) as i64);
                let (rdma, transport, link) = (labels.rdma_type, labels.transport_type, labels.link_type);
                let bytes = piece.bytes as i64;
                [
                    name,
                    task,
                    piece_type,
                    plane,
                    group,
                    4 * plane,
                    rdma,
                    source,
                    peer,
                    transport,
                    bytes,
                    INVALID,
                    link,
                    op,
                ]
            } else {
                [name, task, piece_type, NO_ID, group, 0, UNKNOWN, NO_ID, NO_ID, UNKNOWN, -1, UNKNOWN, UNKNOWN, op]
            };
            self.pieces.push(&row)?;
        }
        Ok(())
    }
}
