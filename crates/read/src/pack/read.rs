//! Reads one part of a pack. Columns are found by name, so that a pack of another version of ascq reads too.

use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow::array::{ArrayRef, AsArray, new_null_array};
use arrow::compute::{CastOptions, cast, cast_with_options};
use arrow::datatypes::{DataType, FieldRef, Float64Type, Schema};
use ascq_base::{Error, Message, say};
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReaderBuilder};
use parquet::arrow::{ProjectionMask, parquet_to_arrow_schema};
use serde::{Deserialize, Serialize};

use super::manifest::{FileEntry, may_hold};
use super::parquet_file::{Footer, span};
use crate::table::{BATCH_ROWS, Reading, Rows};

/// The `format` of a pack's parts.
pub const FORMAT: &str = "pack";

/// Row groups are fetched a few at a time: few requests, and little memory.
const GROUPS_AT_ONCE: usize = 4;

/// The options of a part: the `index`th of `count` even shares of a file's row groups.
#[derive(Serialize, Deserialize)]
pub struct Share {
    pub file: FileEntry,
    pub index: usize,
    pub count: usize,
    /// How many columns the manifest lists.
    pub columns: usize,
}

pub fn read(reading: &Reading, rows: &mut Rows) -> Result<()> {
    let share =
        Share::deserialize(&*reading.part.options).context("the part was planned by another version of ascq")?;
    read_share(reading, &share, rows)
        .map_err(|error| if Error::ends_query(&error) { error } else { anyhow::anyhow!(damage(&share.file, error)) })
}

/// What to say of a file that cannot be used.
pub fn damage(file: &FileEntry, cause: impl std::fmt::Display) -> Message {
    let lost = file.ranks.filter(|(low, high)| low < high).map(|(low, high)| say!("pack.holds_ranks", low, high));
    say!("pack.damaged", cause, lost = lost.unwrap_or_default())
}

fn read_share(reading: &Reading, share: &Share, rows: &mut Rows) -> Result<()> {
    let (file, selection, wanted) = (reading.file()?, reading.selection, rows.projected_schema().clone());
    let footer = match Footer::read(reading.input, file, &share.file) {
        Err(error) if !Error::ends_query(&error) => {
            Footer::read_rewritten(reading.input, file, &share.file)?.ok_or(error)?
        }
        footer => footer?,
    };
    let layout = footer.metadata.file_metadata().schema_descr();
    let stored = parquet_to_arrow_schema(layout, None)?;
    if footer.is_rewritten() {
        ensure!(stored.fields().len() >= share.columns, say!("pack.columns_lost"));
        reading.diagnostics.note(say!("pack.rewritten", table = reading.table));
    }
    for field in wanted.fields().iter().filter(|field| stored.index_of(field.name()).is_err()) {
        let (table, column) = (reading.table, field.name());
        reading.diagnostics.note(say!("pack.lacks_column", table, column));
    }
    let roots = wanted.fields().iter().filter_map(|field| stored.index_of(field.name()).ok());
    let mask = ProjectionMask::roots(layout, roots);
    let leaves: Vec<_> = (0..layout.num_columns()).filter(|&leaf| mask.leaf_included(leaf)).collect();

    let as_view = |field: &FieldRef| match field.data_type() {
        DataType::Utf8 => Arc::new(field.as_ref().clone().with_data_type(DataType::Utf8View)),
        _ => field.clone(),
    };
    let decoded = Arc::new(Schema::new(stored.fields().iter().map(as_view).collect::<Vec<_>>()));
    let metadata =
        ArrowReaderMetadata::try_new(footer.metadata.clone(), ArrowReaderOptions::new().with_schema(decoded))?;

    let all = footer.metadata.row_groups();
    let is_selected = |&group: &usize| {
        may_hold(span(&all[group], "rank"), &selection.ranks) && may_hold(span(&all[group], "step"), &selection.steps)
    };
    let own = all.len() * share.index / share.count..all.len() * (share.index + 1) / share.count;
    for groups in own.filter(is_selected).collect::<Vec<_>>().chunks(GROUPS_AT_ONCE) {
        let fetched = footer.fetch(reading.input, file, groups, &leaves)?;
        let batches = ParquetRecordBatchReaderBuilder::new_with_metadata(fetched, metadata.clone())
            .with_row_groups(groups.to_vec())
            .with_projection(mask.clone())
            .with_batch_size(BATCH_ROWS);
        for batch in batches.build()? {
            let batch = batch?;
            let column = |field: &FieldRef| match batch.column_by_name(field.name()) {
                Some(column) => exactly(column, field),
                None => Ok(new_null_array(field.data_type(), batch.num_rows())),
            };
            rows.push_batch(wanted.fields().iter().map(column).collect::<Result<_>>()?, batch.num_rows())?;
        }
    }
    Ok(())
}

/// `column` in the type of `field`. pandas keeps whole numbers with gaps as floats, which lose an instant's last digits.
fn exactly(column: &ArrayRef, field: &FieldRef) -> Result<ArrayRef> {
    if column.data_type().is_floating() && field.data_type().is_integer() {
        let largest_exact = if column.data_type() == &DataType::Float64 { 1u64 << 53 } else { 1 << 24 } as f64;
        let doubles = cast(column, &DataType::Float64)?;
        let is_exact = |value: f64| value.fract() == 0.0 && value.abs() < largest_exact;
        ensure!(
            doubles.as_primitive::<Float64Type>().iter().flatten().all(is_exact),
            say!("pack.digits_lost", column = field.name())
        );
    }
    Ok(cast_with_options(column, field.data_type(), &CastOptions { safe: false, ..CastOptions::default() })?)
}
