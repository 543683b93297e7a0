//! Writes one rank's trace as the Ascend PyTorch profiler would.

mod analysis_db;
mod communication;
mod communication_json;
mod kernel_details;
mod main_db;
mod metadata;
mod pieces;
mod statistics;

use std::fs;
use std::path::Path;

use anyhow::Result;
use communication::CallSummary;

use super::cluster::Cluster;
use super::job::{CARDS_PER_HOST, host_name, host_of};
use super::kernels::Kernel;
use super::noise::Topic;
use super::scenario::Capture;
use super::trace::Trace;

/// When every simulated capture begins, in nanoseconds since 1970, and as its folders' names give it.
const EPOCH_NS: i64 = 1_764_000_000_000_000_000;
const EPOCH_STAMP: &str = "20251124160000000";

/// The profiler's "none" in id fields.
const NO_ID: i64 = u32::MAX as i64;
const COMPUTE_STREAM: i64 = 2;

/// Everything that the writers need to know of a rank.
struct Rank<'a> {
    capture: &'a Capture,
    cluster: &'a Cluster,
    rank: usize,
    trace: &'a Trace,
    /// The start of the capture by this host's clock.
    origin: i64,
    /// In the order of the trace's tasks.
    calls: Vec<CallSummary<'a>>,
}

impl Rank<'_> {
    fn device(&self) -> i64 {
        (self.rank % CARDS_PER_HOST) as i64
    }

    fn pid(&self) -> i64 {
        200_000 + self.rank as i64
    }

    fn end_ns(&self) -> i64 {
        self.origin + self.trace.steps.last().map_or(0, |step| step.host.end)
    }
}

pub fn rank(capture: &Capture, cluster: &Cluster, rank: usize, trace: &Trace, dest: &Path) -> Result<()> {
    let host = host_of(rank);
    let skew = (2.0 * cluster.noise.on(Topic::Clock).of(host).unit() - 1.0) * f64::from(capture.clock_skew_ms) * 1e6;
    let calls = communication::summarise(capture, cluster, rank, trace);
    let rank = Rank { capture, cluster, rank, trace, origin: EPOCH_NS + skew as i64, calls };

    let folder = dest.join(format!("{}_{}_{EPOCH_STAMP}_ascend_pt", host_name(host), rank.pid()));
    let output = folder.join("ASCEND_PROFILER_OUTPUT");
    fs::create_dir_all(&output)?;
    fs::write(folder.join(format!("profiler_info_{}.json", rank.rank)), format!("{:#}", metadata::info(&rank)))?;
    if !capture.no_metadata {
        fs::write(folder.join("profiler_metadata.json"), serde_json::to_vec(&metadata::metadata(&rank))?)?;
    }
    if capture.has_text() {
        kernel_details::write(&rank, &output.join("kernel_details.csv"))?;
        fs::write(output.join("step_trace_time.csv"), statistics::step_trace_csv(&rank)?)?;
    }
    if capture.has_text() && capture.is_detailed() {
        fs::write(output.join("op_statistic.csv"), statistics::op_csv(&rank)?)?;
        fs::write(output.join("api_statistic.csv"), statistics::api_csv(&rank)?)?;
        fs::write(output.join("communication.json"), communication_json::calls(&rank)?)?;
        fs::write(output.join("communication_matrix.json"), communication_json::matrix(&rank)?)?;
    }
    if capture.has_database() {
        main_db::write(&rank, &output.join(format!("ascend_pytorch_profiler_{}.db", rank.rank)))?;
        analysis_db::write(&rank, &output.join("analysis.db"))?;
    }
    Ok(())
}

/// Shapes, data types and formats of a kernel's inputs, then of its outputs. Shapes carry quotes of their own.
fn tensor_columns(kernel: &Kernel, tokens: usize) -> [String; 6] {
    let columns = |shapes: &str| {
        let each = |word: &str| vec![word; shapes.split(';').count()].join(";");
        (format!("\"{}\"", shapes.replace('T', &tokens.to_string())), each("DT_BF16"), each("ND"))
    };
    let ((a, b, c), (d, e, f)) = (columns(kernel.inputs), columns(kernel.outputs));
    [a, b, c, d, e, f]
}

/// A new database, inside a transaction. It lies in a staging folder until it is whole, so it needs no journal.
fn create_database(path: &Path, schema: &str) -> Result<rusqlite::Connection> {
    let database = rusqlite::Connection::open(path)?;
    database.execute_batch("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN;")?;
    database.execute_batch(schema)?;
    Ok(database)
}

/// A statement that inserts one whole row.
fn inserter<'a>(database: &'a rusqlite::Connection, table: &str) -> Result<rusqlite::Statement<'a>> {
    let columns = database.prepare(&format!("SELECT * FROM {table}"))?.column_count();
    Ok(database.prepare(&format!("INSERT INTO {table} VALUES ({})", vec!["?"; columns].join(",")))?)
}

fn micros(ns: i64) -> f64 {
    ns as f64 / 1e3
}

fn millis(ns: i64) -> f64 {
    ns as f64 / 1e6
}

fn megabytes(bytes: u64) -> f64 {
    bytes as f64 / 1e6
}

/// A quotient to four decimals; 0 where there is nothing to divide by.
fn ratio(part: f64, whole: f64) -> f64 {
    if whole == 0.0 { 0.0 } else { (part / whole * 1e4).round() / 1e4 }
}
