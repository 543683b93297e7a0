//! The types of a file's columns, where nothing declares them.

use anyhow::Result;
use arrow::datatypes::DataType;
use ascq_base::Type;

use super::{Csv, Record};
use crate::table::Rows;

/// What a column's values need, each able to hold the ones before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Need {
    Nothing,
    Bigint,
    Double,
    Text,
}

impl Need {
    pub fn kind(self) -> Type {
        [Type::Text, Type::Bigint, Type::Double, Type::Text][self as usize]
    }
}

impl Csv<'_> {
    /// Of each column. A column's first values say nothing of its last, so all rows are read.
    pub fn needs(self) -> Result<Vec<Need>> {
        let mut needs = vec![Need::Nothing; self.header().names.len()];
        self.scan(&[needs.len().checked_sub(1)], |record| {
            for (column, need) in needs.iter_mut().enumerate().filter(|(_, need)| **need != Need::Text) {
                *need = (*need).max(cell_need(record, Some(column)));
            }
            Ok(())
        })?;
        Ok(needs)
    }
}

impl Record<'_> {
    /// Sets column `index` of `rows` from this row's `cell`.
    pub fn put(&self, cell: usize, kind: &DataType, rows: &mut Rows, index: usize) -> Result<()> {
        match kind {
            DataType::Int64 => rows.set(index, self.integer(Some(cell))?),
            DataType::Float64 => rows.set(index, self.double(Some(cell))?),
            _ => rows.set(index, self.text(Some(cell)).as_deref()),
        }
    }
}

/// Time stamps and hashes stay text, since a double would lose their last digits, and so does a name like `007`.
fn cell_need(record: &Record, column: Option<usize>) -> Need {
    const EXACT_TO_THREE_DECIMALS: f64 = 1e12;
    let Some(cell) = record.cell(column) else { return Need::Nothing };
    match record.double(column) {
        _ if matches!(cell, [b'"', ..] | [b'0', b'0'..=b'9', ..]) => Need::Text,
        Ok(None) => Need::Nothing,
        Ok(_) if !cell.contains(&b'.') && record.integer(column).is_ok() => Need::Bigint,
        Ok(Some(value)) if value.abs() < EXACT_TO_THREE_DECIMALS => Need::Double,
        _ => Need::Text,
    }
}
