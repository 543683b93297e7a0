//! A result is held back until it is complete, so that a query can be run again without repeating rows.

use std::fs::File;
use std::io::{BufWriter, Seek};

use datafusion::arrow::array::RecordBatch;
use datafusion::arrow::ipc::reader::StreamReader;
use datafusion::arrow::ipc::writer::StreamWriter;
use datafusion::common::{Result, exec_datafusion_err};
use datafusion::execution::SendableRecordBatchStream;
use datafusion::physical_plan::stream::RecordBatchStreamAdapter;
use futures::TryStreamExt;

/// Beyond this much, rows wait in a temporary file.
pub const MEMORY_BYTES: usize = 64 << 20;

/// Takes all of `rows`, and gives them again.
pub async fn spool(mut rows: SendableRecordBatchStream, memory_bytes: usize) -> Result<SendableRecordBatchStream> {
    let (schema, mut first, mut bytes) = (rows.schema(), Vec::<RecordBatch>::new(), 0);
    let mut overflow: Option<StreamWriter<BufWriter<File>>> = None;
    let unwritable = |error: &dyn std::fmt::Display| {
        exec_datafusion_err!(
            "cannot keep the result in {}: {error}; TMPDIR chooses the place",
            std::env::temp_dir().display()
        )
    };
    while let Some(batch) = rows.try_next().await? {
        if let Some(file) = &mut overflow {
            file.write(&batch).map_err(|error| unwritable(&error))?;
            continue;
        }
        bytes += datafusion::physical_plan::spill::get_record_batch_memory_size(&batch);
        first.push(batch);
        if bytes > memory_bytes {
            overflow = Some(StreamWriter::try_new_buffered(
                tempfile::tempfile().map_err(|error| unwritable(&error))?,
                &schema,
            )?);
        }
    }
    let read_back = |writer: StreamWriter<BufWriter<File>>| -> Result<_> {
        let mut file = writer.into_inner()?.into_inner().map_err(|error| unwritable(&error))?;
        file.rewind()?;
        Ok(StreamReader::try_new_buffered(file, None)?)
    };
    let rest = overflow.map(read_back).transpose()?.into_iter().flatten();
    let batches = first.into_iter().map(Ok).chain(rest.map(|batch| Ok(batch?)));
    Ok(Box::pin(RecordBatchStreamAdapter::new(schema, futures::stream::iter(batches))))
}

#[cfg(test)]
mod tests {
    use datafusion::prelude::SessionContext;

    use super::*;

    #[tokio::test]
    async fn rows_come_back_from_the_file_in_order() {
        let query =
            SessionContext::new().sql("SELECT value, 'n' || value FROM range(50000) ORDER BY value").await.unwrap();
        let spooled = spool(query.clone().execute_stream().await.unwrap(), 1).await.unwrap();
        let batches: Vec<_> = spooled.try_collect().await.unwrap();
        assert!(batches.len() > 2);
        assert_eq!(batches, query.collect().await.unwrap());
    }
}
