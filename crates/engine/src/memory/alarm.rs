//! Lets an application that watches its process stop the queries, for what no pool counts.

use std::sync::atomic::{AtomicUsize, Ordering};

use ascq_base::{Error, say};
use datafusion::common::DataFusionError;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::StreamExt;
use tokio::sync::Notify;

use super::over_limit;
use crate::error::as_text;

static OVER_LIMIT: Notify = Notify::const_new();
static PASSED_LIMIT: AtomicUsize = AtomicUsize::new(0);

/// Fails every running query: the process holds more than `limit`.
pub fn stop_queries(limit: usize) {
    PASSED_LIMIT.store(limit, Ordering::Relaxed);
    OVER_LIMIT.notify_waiters();
}

pub fn uncounted(limit: usize) -> Error {
    over_limit(say!("memory.uncounted"), limit)
}

/// `stream`, which fails as soon as the process holds more than its limit.
pub fn watched(stream: SendableRecordBatchStream) -> SendableRecordBatchStream {
    let schema = stream.schema();
    let batches = futures::stream::try_unfold(
        (stream, Box::pin(OVER_LIMIT.notified())),
        |(mut stream, mut over)| async {
            tokio::select! {
                biased;
                () = &mut over => Err(DataFusionError::ResourcesExhausted(as_text(&uncounted(PASSED_LIMIT.load(Ordering::Relaxed))))),
                batch = stream.next() => Ok(batch.transpose()?.map(|batch| (batch, (stream, over)))),
            }
        },
    );
    Box::pin(RecordBatchStreamAdapter::new(schema, batches))
}
