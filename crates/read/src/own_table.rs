//! A user's own CSV, JSON or Parquet file as a table. Its content tells which it is.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Schema, SchemaRef};
use arrow::json::ReaderBuilder;
use arrow::json::reader::infer_json_schema_from_iterator;
use ascq_base::names::free_name;
use ascq_base::{Error, say, text};
use bytes::Bytes;
use parquet::arrow::arrow_reader::ParquetRecordBatchReaderBuilder;
use serde_json::Value;

use crate::format::csv::Csv;
use crate::limits::MAX_OWN_TABLE_BYTES;
use crate::store::{FileRef, Input};
use crate::table::{BATCH_ROWS, Rows};

type Table = (SchemaRef, Vec<RecordBatch>);

pub fn read(input: &Input, location: &str) -> Result<Table> {
    let file = input.locate(location)?;
    let read = || {
        check_size(file.size)?;
        let content = input.content(&file, MAX_OWN_TABLE_BYTES + 1)?;
        check_size(content.len() as u64)?;
        if content.starts_with(b"PAR1") {
            return parquet(content);
        }
        let text = text::decode(content)?;
        ensure!(!text.contains(&0), say!("table.foreign"));
        if matches!(text.trim_ascii_start(), [b'[' | b'{', ..]) { json(&text) } else { csv(input, &file) }
    };
    read().and_then(with_plain_names).with_context(|| file.to_string())
}

fn check_size(bytes: u64) -> Result<()> {
    ensure!(bytes <= MAX_OWN_TABLE_BYTES, Error::limit(say!("limit.own_table", mib = MAX_OWN_TABLE_BYTES >> 20)));
    Ok(())
}

fn parquet(content: Bytes) -> Result<Table> {
    let reader = ParquetRecordBatchReaderBuilder::try_new(content)?.with_batch_size(BATCH_ROWS);
    let (schema, mut batches, mut bytes) = (reader.schema().clone(), Vec::new(), 0);
    for batch in reader.build()? {
        let batch = batch?;
        bytes += batch.get_array_memory_size() as u64;
        check_size(bytes)?;
        batches.push(batch);
    }
    Ok((schema, batches))
}

/// An array of objects, or one object after another.
fn json(text: &[u8]) -> Result<Table> {
    let values = serde_json::Deserializer::from_slice(text).into_iter().collect::<Result<Vec<Value>, _>>()?;
    let rows: Vec<_> =
        values.into_iter().flat_map(|value| if let Value::Array(rows) = value { rows } else { vec![value] }).collect();
    ensure!(!rows.is_empty() && rows.iter().all(Value::is_object), say!("table.not_objects"));
    let schema = Arc::new(infer_json_schema_from_iterator(rows.iter().map(Ok))?);
    let mut decoder = ReaderBuilder::new(schema.clone()).with_coerce_primitive(true).build_decoder()?;
    let batch = |rows: &[Value]| decoder.serialize(rows).and_then(|()| decoder.flush()).transpose();
    Ok((schema, rows.chunks(BATCH_ROWS).filter_map(batch).collect::<Result<_, _>>()?))
}

fn csv(input: &Input, file: &FileRef) -> Result<Table> {
    let (needs, csv) = (Csv::open(input, file, &[])?.needs()?, Csv::open(input, file, &[])?);
    let named: Vec<_> =
        csv.header().names.iter().zip(needs).enumerate().filter(|(_, (name, _))| !name.is_empty()).collect();
    let fields: Vec<_> = named.iter().map(|(_, (name, need))| Field::new(*name, need.kind().arrow(), true)).collect();
    let cells: Vec<_> = named.iter().map(|(cell, _)| *cell).collect();
    let (schema, all, mut batches) = (Arc::new(Schema::new(fields)), Vec::from_iter(0..cells.len()), Vec::new());
    let mut emit = |batch| {
        batches.push(batch);
        Ok(())
    };
    let mut rows = Rows::new(schema.clone(), &all, &mut emit)?;
    csv.scan(&[cells.last().copied()], |record| {
        let mut columns = cells.iter().zip(schema.fields()).enumerate();
        columns.try_for_each(|(index, (&cell, field))| record.put(cell, field.data_type(), &mut rows, index))?;
        rows.end_row()
    })?;
    rows.flush()?;
    Ok((schema, batches))
}

/// SQL folds a name without quotes to lower case, so a name that needs none is folded too.
fn with_plain_names((schema, batches): Table) -> Result<Table> {
    let mut taken = HashSet::new();
    let renamed = |field: &Arc<Field>| {
        let is_word = field.name().chars().all(|c| c.is_alphanumeric() || c == '_');
        let name = if is_word { field.name().to_lowercase() } else { field.name().clone() };
        Field::new(free_name(&name, &mut taken), field.data_type().clone(), true)
    };
    let schema = Arc::new(Schema::new(schema.fields().iter().map(renamed).collect::<Vec<_>>()));
    let batches = batches.iter().map(|batch| RecordBatch::try_new(schema.clone(), batch.columns().to_vec()));
    Ok((schema.clone(), batches.collect::<Result<_, _>>()?))
}
