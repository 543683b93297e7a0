//! Batches that are kept: what they take, and how they let go of what they do not use.

use std::collections::HashSet;
use std::sync::Arc;

use datafusion::arrow::array::{
    Array, ArrayData, ArrayRef, AsArray, ListArray, RecordBatch, RecordBatchOptions, StructArray,
};
use datafusion::arrow::buffer::OffsetBuffer;
use datafusion::arrow::datatypes::DataType;
use datafusion::common::Result;
use datafusion::execution::SendableRecordBatchStream;
use datafusion::execution::memory_pool::MemoryReservation;
use futures::TryStreamExt;

/// All of `stream`, booked on `kept`.
pub async fn collect(mut stream: SendableRecordBatchStream, kept: &MemoryReservation) -> Result<Vec<RecordBatch>> {
    let (mut batches, mut seen) = (Vec::new(), HashSet::new());
    while let Some(batch) = stream.try_next().await? {
        let batch = compacted(&batch)?;
        kept.try_grow(batch.columns().iter().map(|column| new_bytes(&column.to_data(), &mut seen)).sum())?;
        batches.push(batch);
    }
    Ok(batches)
}

pub fn compacted(batch: &RecordBatch) -> Result<RecordBatch> {
    let size = RecordBatchOptions::new().with_row_count(Some(batch.num_rows()));
    Ok(RecordBatch::try_new_with_options(batch.schema(), batch.columns().iter().map(compact).collect(), &size)?)
}

/// Each batch from a join or a sort lists all the text buffers of its input, so the lists would multiply from query to query.
fn compact(column: &ArrayRef) -> ArrayRef {
    const MOST_BUFFERS: usize = 4;
    if let Some(texts) = column.as_string_view_opt() {
        let held: usize = texts.data_buffers().iter().map(|buffer| buffer.len()).sum();
        if texts.data_buffers().len() > MOST_BUFFERS || held > 2 * texts.total_buffer_bytes_used() {
            return Arc::new(texts.gc());
        }
    }
    if let Some((fields, members, nulls)) = column.as_struct_opt().cloned().map(StructArray::into_parts) {
        let members = members.iter().map(compact).collect();
        return StructArray::try_new_with_length(fields, members, nulls, column.len())
            .map_or(column.clone(), |row| Arc::new(row));
    }
    let Some((field, offsets, items, nulls)) = column.as_list_opt::<i32>().cloned().map(ListArray::into_parts) else {
        return column.clone();
    };
    // A slice of a list holds the items of all the others too.
    let own = items.slice(offsets[0] as usize, (offsets[column.len()] - offsets[0]) as usize);
    Arc::new(ListArray::new(field, OffsetBuffer::from_lengths(offsets.lengths()), compact(&own), nulls))
}

/// What its rows take, without the spare room in its buffers.
pub fn used_bytes(batch: &RecordBatch) -> usize {
    fn texts(data: &ArrayData) -> usize {
        let own = if data.data_type() == &DataType::Utf8View { &data.buffers()[1..] } else { &[] };
        own.iter().map(|buffer| buffer.len()).chain(data.child_data().iter().map(texts)).sum()
    }
    let bytes = |data: ArrayData| data.get_slice_memory_size().unwrap_or_default() + texts(&data);
    batch.columns().iter().map(|column| bytes(column.to_data())).sum()
}

/// Batches are often slices of one large allocation, which must count once.
fn new_bytes(data: &ArrayData, seen: &mut HashSet<usize>) -> usize {
    let buffers = data.buffers().iter().chain(data.nulls().map(|nulls| nulls.buffer()));
    let own: usize = buffers.filter(|b| seen.insert(b.data_ptr().addr().get())).map(|buffer| buffer.capacity()).sum();
    own + data.child_data().iter().map(|child| new_bytes(child, seen)).sum::<usize>()
}

#[cfg(test)]
mod tests {
    use datafusion::prelude::SessionContext;

    use super::*;

    #[tokio::test]
    async fn a_slice_lets_go_of_the_other_rows_texts_at_any_depth() {
        let sql = "SELECT text, [text, NULL], {'inner': [text]}
            FROM (SELECT arrow_cast(lpad(CAST(value AS TEXT), 100, '.'), 'Utf8View') AS text FROM range(5000))";
        let all = SessionContext::new().sql(sql).await.unwrap().collect().await.unwrap().remove(0);
        let kept = compacted(&all.slice(700, 10)).unwrap();
        assert_eq!(kept, all.slice(700, 10));
        assert!((3000..10_000).contains(&used_bytes(&kept)), "{}", used_bytes(&kept));
    }
}
