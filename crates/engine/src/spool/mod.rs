//! Rows that are needed again. The first stay in memory, and the rest wait on a shelf, each column by itself.

mod table;
mod window;

use std::collections::BTreeMap;
use std::sync::Arc;

use ascq_base::selection::IdSet;
use ascq_base::shelf::{Shelf, Shelved};
use datafusion::arrow::array::{ArrayRef, AsArray, RecordBatch, RecordBatchOptions};
use datafusion::arrow::buffer::Buffer;
use datafusion::arrow::compute::{concat_batches, max, min};
use datafusion::arrow::datatypes::{DataType, Int64Type, Schema, SchemaRef};
use datafusion::arrow::ipc::reader::StreamDecoder;
use datafusion::arrow::ipc::writer::StreamWriter;
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::{MemoryLimit, MemoryPool};
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::TryStreamExt;
pub use table::{SpooledTable, has_blobs, spooled_in};
pub use window::in_two_passes;

use crate::memory::{compacted, used_bytes};

/// Smaller batches are put together before they are shelved.
const CHUNK_BYTES: usize = 1 << 20;

#[derive(Debug)]
pub struct Spool {
    pub schema: SchemaRef,
    chunks: Vec<Chunk>,
    /// Of all rows, and of those in memory.
    bytes: usize,
    pub held_bytes: usize,
}

#[derive(Debug)]
enum Chunk {
    Held(RecordBatch),
    Shelved {
        rows: usize,
        columns: Vec<Shelved>,
        /// The lowest and the highest, if it has that column.
        ranks: Option<(i64, i64)>,
    },
}

impl Chunk {
    fn rows(&self) -> usize {
        match self {
            Chunk::Held(batch) => batch.num_rows(),
            Chunk::Shelved { rows, .. } => *rows,
        }
    }
}

pub const RANK: &str = "rank";

pub fn rank_column(schema: &Schema) -> Option<usize> {
    schema.column_with_name(RANK).filter(|(_, field)| *field.data_type() == DataType::Int64).map(|(index, _)| index)
}

/// How much of one result stays in memory. A report keeps a hundred.
pub fn allowance(pool: &dyn MemoryPool) -> usize {
    const MOST: usize = 8 << 20;
    match pool.memory_limit() {
        MemoryLimit::Finite(limit) => MOST.min(limit / 256),
        _ => MOST,
    }
}

impl Spool {
    /// Takes all of `rows`, and shows each batch to `look`.
    pub async fn of(
        mut rows: SendableRecordBatchStream,
        allowance: usize,
        mut look: impl FnMut(&RecordBatch) -> Result<()>,
    ) -> Result<Self> {
        let mut spool = Spool { schema: rows.schema(), chunks: Vec::new(), bytes: 0, held_bytes: 0 };
        let (shelf, mut waiting, mut placed_bytes) = (Shelf::holding(0), Vec::new(), 0);
        while let Some(batch) = rows.try_next().await? {
            if batch.num_rows() == 0 {
                continue;
            }
            look(&batch)?;
            let batch = compacted(&batch)?;
            spool.bytes += used_bytes(&batch);
            if spool.bytes <= allowance {
                (spool.held_bytes, placed_bytes) = (spool.bytes, spool.bytes);
                spool.chunks.push(Chunk::Held(batch));
                continue;
            }
            waiting.push(batch);
            if spool.bytes - placed_bytes >= CHUNK_BYTES {
                spool.shelve(std::mem::take(&mut waiting), &shelf)?;
                placed_bytes = spool.bytes;
            }
        }
        spool.shelve(waiting, &shelf)?;
        Ok(spool)
    }

    fn shelve(&mut self, batches: Vec<RecordBatch>, shelf: &Shelf) -> Result<()> {
        if batches.is_empty() {
            return Ok(());
        }
        let (batch, mut bytes) = (concat_batches(&self.schema, &batches)?, Vec::new());
        let shelve = |index: usize| {
            let column = batch.project(&[index])?;
            bytes.clear();
            let mut writer = StreamWriter::try_new(&mut bytes, column.schema_ref())?;
            writer.write(&column)?;
            writer.finish()?;
            Ok(shelf.put(&bytes))
        };
        let columns = (0..batch.num_columns()).map(shelve).collect::<Result<_>>()?;
        let ranks = rank_column(&self.schema).map(|index| batch.column(index).as_primitive::<Int64Type>());
        let ranks = ranks.and_then(|ranks| min(ranks).zip(max(ranks)));
        self.chunks.push(Chunk::Shelved { rows: batch.num_rows(), columns, ranks });
        Ok(())
    }

    pub fn rows(&self) -> usize {
        self.chunks.iter().map(Chunk::rows).sum()
    }

    pub fn rows_by_rank(&self) -> Result<BTreeMap<i64, usize>> {
        let mut counts = BTreeMap::new();
        for chunk in 0..self.chunks.len() {
            for ranks in self.columns(chunk, rank_column(&self.schema).into_iter())? {
                ranks
                    .as_primitive::<Int64Type>()
                    .iter()
                    .flatten()
                    .for_each(|rank| *counts.entry(rank).or_default() += 1);
            }
        }
        Ok(counts)
    }

    /// The chunks that may hold one of `ranks`.
    fn chunks_of(&self, ranks: Option<&IdSet>) -> Vec<usize> {
        let may_hold = |&chunk: &usize| match (&self.chunks[chunk], ranks) {
            (Chunk::Shelved { ranks: Some((low, high)), .. }, Some(ranks)) => {
                ranks.ranges().iter().any(|(first, last)| first <= high && last >= low)
            }
            _ => true,
        };
        (0..self.chunks.len()).filter(may_hold).collect()
    }

    /// `None` unless all of its rows are in memory.
    pub fn held(&self) -> Option<Vec<RecordBatch>> {
        self.chunks
            .iter()
            .map(|chunk| if let Chunk::Held(batch) = chunk { Some(batch.clone()) } else { None })
            .collect()
    }

    fn columns(&self, chunk: usize, wanted: impl Iterator<Item = usize>) -> Result<Vec<ArrayRef>> {
        let column = |index: usize| match &self.chunks[chunk] {
            Chunk::Held(batch) => Ok(batch.column(index).clone()),
            Chunk::Shelved { columns, .. } => {
                let batch = StreamDecoder::new().decode(&mut Buffer::from(columns[index].read()?))?;
                Ok(batch.ok_or_else(|| exec_datafusion_err!("a temporary file was cut short"))?.column(0).clone())
            }
        };
        wanted.map(column).collect()
    }

    /// Some of its chunks, with the columns at `wanted`, which `schema` describes.
    fn stream_of(
        self: Arc<Self>,
        chunks: impl Iterator<Item = usize> + Send + 'static,
        (schema, wanted): (SchemaRef, Vec<usize>),
    ) -> SendableRecordBatchStream {
        let columns = schema.clone();
        let batch = move |chunk: usize| {
            let rows = RecordBatchOptions::new().with_row_count(Some(self.chunks[chunk].rows()));
            Ok(RecordBatch::try_new_with_options(columns.clone(), self.columns(chunk, wanted.iter().copied())?, &rows)?)
        };
        Box::pin(RecordBatchStreamAdapter::new(schema, futures::stream::iter(chunks.map(batch))))
    }

    pub fn stream(self: Arc<Self>) -> SendableRecordBatchStream {
        let (chunks, all) = (0..self.chunks.len(), (self.schema.clone(), (0..self.schema.fields().len()).collect()));
        self.stream_of(chunks, all)
    }
}

#[cfg(test)]
mod tests {
    use datafusion::prelude::SessionContext;

    use super::*;

    #[tokio::test]
    async fn rows_come_back_from_the_file_in_order() {
        let sql = "SELECT value, 'a text that is not short: ' || value, [value, NULL], {'half': nullif(value % 2, 0)} FROM range(50000) ORDER BY value";
        let query = SessionContext::new().sql(sql).await.unwrap();
        let spool = Spool::of(query.clone().execute_stream().await.unwrap(), 1 << 20, |_| Ok(())).await.unwrap();
        assert!(spool.held_bytes > 0 && spool.held().is_none());
        let schema = spool.schema.clone();
        let batches: Vec<_> = Arc::new(spool).stream().try_collect().await.unwrap();
        assert_eq!(
            concat_batches(&schema, &batches).unwrap(),
            concat_batches(&schema, &query.collect().await.unwrap()).unwrap()
        );
    }
}
