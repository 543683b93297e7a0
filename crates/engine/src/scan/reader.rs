//! One blocking thread of a scan.

use std::sync::Arc;

use ascq_base::Error;
use ascq_read::registry;
use ascq_read::store::turn;
use ascq_read::table::{BATCH_ROWS, Part, Reading, Rows};
use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::compute::concat_batches;
use datafusion::common::Result;
use tokio::sync::mpsc::Sender;

use super::{ScanContext, ScanSpec};
use crate::error::of_input;

pub(super) struct PartReader {
    pub spec: Arc<ScanSpec>,
    pub context: Arc<ScanContext>,
    pub sender: Sender<Result<RecordBatch>>,
}

/// Small batches waiting to be sent as one, since thousands of ranks may give a row each.
#[derive(Default)]
struct Waiting {
    batches: Vec<RecordBatch>,
    rows: usize,
}

impl PartReader {
    pub fn read_all<'a>(&self, parts: impl Iterator<Item = &'a Part>) -> Result<()> {
        let mut waiting = Waiting::default();
        for part in parts.take_while(|_| !self.sender.is_closed()) {
            match turn::take(Some(&self.context.cores), || self.read(part, &mut waiting)) {
                Ok(()) => {}
                Err(_) if self.sender.is_closed() => return Ok(()),
                Err(error) if Error::ends_query(&error) => return Err(of_input(&error.context(part.place()))),
                Err(error) => self.reading(part, &|| false).damaged(&error),
            }
            self.context.progress.add_done(1);
        }
        self.send(&mut waiting)
    }

    fn read(&self, part: &Part, waiting: &mut Waiting) -> anyhow::Result<()> {
        let mut emit = |batch: RecordBatch| {
            waiting.rows += batch.num_rows();
            waiting.batches.push(batch);
            if waiting.rows >= BATCH_ROWS / 2 {
                // The consumer may be waiting for another scan, which needs the core.
                turn::stand_aside(|| self.send(waiting))?;
            }
            if self.sender.is_closed() { Err(Error::cancelled().into()) } else { Ok(()) }
        };
        let is_cancelled = || self.sender.is_closed();
        registry::read(
            &self.reading(part, &is_cancelled),
            &mut Rows::new(self.spec.schema.clone(), &self.spec.projection, &mut emit)?,
        )
    }

    fn reading<'a>(&'a self, part: &'a Part, is_cancelled: &'a dyn Fn() -> bool) -> Reading<'a> {
        let ScanContext { input, diagnostics, .. } = &*self.context;
        Reading { table: &self.spec.table, part, selection: &self.spec.selection, input, diagnostics, is_cancelled }
    }

    fn send(&self, waiting: &mut Waiting) -> Result<()> {
        let batch = match std::mem::take(waiting).batches.as_slice() {
            [] => return Ok(()),
            [batch] => batch.clone(),
            batches => concat_batches(batches[0].schema_ref(), batches)?,
        };
        // A closed channel means that the query has all it needs.
        let _ = self.sender.blocking_send(Ok(batch));
        Ok(())
    }
}
