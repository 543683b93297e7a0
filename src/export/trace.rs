//! Several ranks in one timeline, as Chrome's trace events, which Perfetto and MindStudio Insight open.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use ascq_base::say;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::destination;
use crate::{Params, Session};

#[derive(Debug, Clone, clap::Args)]
#[command(about = None, long_about = None)]
pub struct TraceOptions {
    /// Leave out the host's events that are shorter than this
    #[arg(long, value_name = "MICROSECONDS", default_value_t = 20.0)]
    pub min_host_us: f64,
}

/// A row of `_trace_export`.
#[derive(Deserialize)]
struct Slice {
    rank: i64,
    lane: String,
    category: String,
    name: Option<String>,
    start_ns: i64,
    length_ns: i64,
    #[serde(flatten)]
    args: Args,
}

#[derive(Deserialize, Serialize)]
struct Args {
    #[serde(skip_serializing_if = "Option::is_none")]
    step: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    detail: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    op: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    module: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    critical: bool,
}

/// The threads that one lane needs. Viewers drop a slice that overlaps another without lying inside it, so that gets a further thread.
#[derive(Default)]
struct Lane {
    key: (i64, String),
    /// Each thread's id, and the ends of its open slices.
    threads: Vec<(usize, Vec<i64>)>,
}

impl Lane {
    /// The thread that the slice fits into, if there is one.
    fn fit(&mut self, slice: &Slice) -> Option<usize> {
        let end = slice.start_ns.saturating_add(slice.length_ns);
        self.threads.iter_mut().find_map(|(id, open)| {
            while open.pop_if(|other| *other <= slice.start_ns).is_some() {}
            open.last().is_none_or(|&around| end <= around).then(|| open.push(end)).map(|()| *id)
        })
    }
}

/// Writes the JSON file `place`. Its time starts at 0, since a viewer's doubles would round today's instants.
pub async fn export(session: &Session, options: &TraceOptions, place: &str) -> Result<()> {
    let rows = session.run("_trace_export", &Params::new().with("min_host_us", options.min_host_us)).await?.rows;
    ensure!(!rows.is_empty(), say!("source.nothing_to_export"));
    let starts = rows.batches.iter().filter_map(|batch| batch.column_by_name("start_ns"));
    let first = |starts: &arrow::array::ArrayRef| {
        arrow::compute::min(arrow::array::AsArray::as_primitive_opt::<arrow::datatypes::Int64Type>(starts)?)
    };
    let base_ns = starts.filter_map(first).min().unwrap_or(0);

    let mut file = destination::create(session, place)?;
    let mut fill = || -> Result<()> {
        write!(file, "{{\"displayTimeUnit\":\"ms\",\"baseTimeNanoseconds\":{base_ns},\"traceEvents\":[")?;
        let (mut lane, mut threads, mut separator) = (Lane::default(), 0, "\n");
        let mut emit = |event: serde_json::Value| write!(file, "{}{event}", std::mem::replace(&mut separator, ",\n"));
        for batch in &rows.batches {
            for slice in serde_arrow::from_record_batch::<Vec<Slice>>(batch)? {
                // Viewers take process 0 for the kernel's idle task.
                let pid = slice.rank + 1;
                let mut label =
                    |name, tid, args| emit(json!({"ph": "M", "name": name, "pid": pid, "tid": tid, "args": args}));
                if threads == 0 || lane.key.0 != slice.rank {
                    label("process_name", 0, json!({"name": format!("Rank {}", slice.rank)}))?;
                    label("process_sort_index", 0, json!({"sort_index": slice.rank}))?;
                }
                if (lane.key.0, &lane.key.1) != (slice.rank, &slice.lane) {
                    lane = Lane { key: (slice.rank, slice.lane.clone()), threads: Vec::new() };
                }
                let tid = match lane.fit(&slice) {
                    Some(tid) => tid,
                    None => {
                        threads += 1;
                        lane.threads.push((threads, vec![slice.start_ns.saturating_add(slice.length_ns)]));
                        label("thread_name", threads, json!({"name": slice.lane}))?;
                        label("thread_sort_index", threads, json!({"sort_index": threads}))?;
                        threads
                    }
                };
                let [ts, dur] = [slice.start_ns.saturating_sub(base_ns), slice.length_ns].map(|ns| ns as f64 / 1e3);
                let Slice { name, category, args, .. } = slice;
                emit(
                    json!({"ph": "X", "cat": category, "name": name.unwrap_or_default(), "pid": pid, "tid": tid, "ts": ts, "dur": dur, "args": args}),
                )?;
            }
        }
        Ok(file.write_all(b"\n]}\n")?)
    };
    fill().with_context(|| format!("{place} was not written"))?;
    file.commit()
}
