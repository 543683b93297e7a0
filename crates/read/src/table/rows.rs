//! Turns a reader's values into record batches that hold only the columns a query wants.

use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use arrow::array::{
    ArrayBuilder, ArrayRef, BooleanBuilder, Float64Builder, Int64Builder, ListBuilder, RecordBatch, RecordBatchOptions,
    StringViewBuilder,
};
use arrow::datatypes::{DataType, SchemaRef};

pub const BATCH_ROWS: usize = 8192;

/// One cell.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Value<'a> {
    Null,
    Bigint(i64),
    Double(f64),
    Text(&'a str),
    Boolean(bool),
    Bigints(&'a [i64]),
    Doubles(&'a [f64]),
    Texts(&'a [String]),
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),*) => {$(
        impl<'a> From<$source> for Value<'a> {
            fn from(value: $source) -> Self {
                Value::$variant(value)
            }
        }
    )*};
}

value_from!(i64 => Bigint, f64 => Double, &'a str => Text, &'a String => Text, bool => Boolean);
value_from!(&'a [i64] => Bigints, &'a [f64] => Doubles, &'a [String] => Texts);

impl<'a, T: Into<Value<'a>>> From<Option<T>> for Value<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Value::Null, Into::into)
    }
}

/// The cells of one row, for [`Rows::push`].
#[macro_export]
#[doc(hidden)]
macro_rules! row {
    ($($cell:expr),* $(,)?) => { &[$($crate::table::Value::from($cell)),*] };
}

/// Where a reader puts its rows. Columns are numbered as the table declares them.
pub struct Rows<'a> {
    table: SchemaRef,
    projection: &'a [usize],
    projected: SchemaRef,
    builders: Vec<Option<Builder>>,
    pending: usize,
    /// The cells of the current row that are set.
    filled: usize,
    emit: &'a mut dyn FnMut(RecordBatch) -> Result<()>,
}

impl<'a> Rows<'a> {
    pub fn new(
        table: SchemaRef,
        projection: &'a [usize],
        emit: &'a mut dyn FnMut(RecordBatch) -> Result<()>,
    ) -> Result<Self> {
        let projected = Arc::new(table.project(projection)?);
        let builder =
            |index| projection.contains(&index).then(|| Builder::new(table.field(index).data_type())).transpose();
        let builders = (0..table.fields().len()).map(builder).collect::<Result<_>>()?;
        Ok(Rows { table, projection, projected, builders, pending: 0, filled: 0, emit })
    }

    /// All of the table's columns.
    pub fn table_schema(&self) -> &SchemaRef {
        &self.table
    }

    /// The columns that the query wants, as [`Rows::push_batch`] takes them.
    pub fn projected_schema(&self) -> &SchemaRef {
        &self.projected
    }

    pub fn projection(&self) -> &[usize] {
        self.projection
    }

    /// The number of the column `name`, if the query wants it.
    pub fn wanted(&self, name: &str) -> Option<usize> {
        self.table.index_of(name).ok().filter(|&column| self.builders[column].is_some())
    }

    /// Adds a row from its leading cells; the rest are NULL.
    pub fn push(&mut self, cells: &[Value]) -> Result<()> {
        for &column in self.projection {
            self.set(column, cells.get(column).copied().unwrap_or(Value::Null))?;
        }
        self.end_row()
    }

    /// Sets one cell of the current row, at most once. An unwanted column ignores it.
    #[inline(always)]
    pub fn set<'v>(&mut self, column: usize, value: impl Into<Value<'v>>) -> Result<()> {
        let (Some(builder), value) = (&mut self.builders[column], value.into()) else { return Ok(()) };
        self.filled += 1;
        match (builder, value) {
            (Builder::Bigint(builder), Value::Bigint(value)) => builder.append_value(value),
            (Builder::Double(builder), Value::Double(value)) => builder.append_value(value),
            (Builder::Text(builder), Value::Text(value)) => builder.append_value(value),
            (builder, value) => {
                return builder.append_other(value).then_some(()).ok_or_else(|| self.mismatch(column, value));
            }
        }
        Ok(())
    }

    #[cold]
    fn mismatch(&self, column: usize, value: Value) -> anyhow::Error {
        anyhow!("column {} cannot hold {value:?}", self.table.field(column).name())
    }

    /// Ends the current row. Cells that were not set are NULL.
    pub fn end_row(&mut self) -> Result<()> {
        self.pending += 1;
        if std::mem::take(&mut self.filled) < self.projection.len() {
            for builder in self.builders.iter_mut().flatten() {
                if builder.arrow().len() < self.pending {
                    builder.append_other(Value::Null);
                }
            }
        }
        if self.pending == BATCH_ROWS { self.flush() } else { Ok(()) }
    }

    /// Adds rows that the reader built itself, as one array for each projected column.
    pub fn push_batch(&mut self, columns: Vec<ArrayRef>, rows: usize) -> Result<()> {
        self.flush()?;
        self.emit_columns(columns, rows)
    }

    /// Hands on the rows added so far. The scan does this after the reader returns.
    pub fn flush(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.pending);
        if rows == 0 {
            return Ok(());
        }
        let finish = |&column: &usize| self.builders[column].as_mut().map(|builder| builder.arrow().finish());
        let columns = self.projection.iter().filter_map(finish).collect();
        self.emit_columns(columns, rows)
    }

    fn emit_columns(&mut self, columns: Vec<ArrayRef>, rows: usize) -> Result<()> {
        let options = RecordBatchOptions::new().with_row_count(Some(rows));
        (self.emit)(RecordBatch::try_new_with_options(self.projected.clone(), columns, &options)?)
    }
}

enum Builder {
    Bigint(Int64Builder),
    Double(Float64Builder),
    Text(StringViewBuilder),
    Boolean(BooleanBuilder),
    Bigints(ListBuilder<Int64Builder>),
    Doubles(ListBuilder<Float64Builder>),
    Texts(ListBuilder<StringViewBuilder>),
}

impl Builder {
    /// Builders start empty: most parts of a large job hold a few rows.
    fn new(kind: &DataType) -> Result<Self> {
        let bigint = || Int64Builder::with_capacity(0);
        let double = || Float64Builder::with_capacity(0);
        let text = || StringViewBuilder::with_capacity(0);
        Ok(match kind {
            DataType::Int64 => Builder::Bigint(bigint()),
            DataType::Float64 => Builder::Double(double()),
            DataType::Utf8View => Builder::Text(text()),
            DataType::Boolean => Builder::Boolean(BooleanBuilder::with_capacity(0)),
            DataType::List(item) if item.data_type() == &DataType::Int64 => {
                Builder::Bigints(ListBuilder::new(bigint()))
            }
            DataType::List(item) if item.data_type() == &DataType::Float64 => {
                Builder::Doubles(ListBuilder::new(double()))
            }
            DataType::List(item) if item.data_type() == &DataType::Utf8View => Builder::Texts(ListBuilder::new(text())),
            other => bail!("readers cannot fill a column of type {other}"),
        })
    }

    /// What [`Rows::set`] does not do itself. False if the value is of another type.
    fn append_other(&mut self, value: Value) -> bool {
        match (self, value) {
            (Builder::Double(b), Value::Bigint(v)) => b.append_value(v as f64),
            (Builder::Boolean(b), Value::Boolean(v)) => b.append_value(v),
            (Builder::Bigints(b), Value::Bigints(v)) => b.append_value(v.iter().copied().map(Some)),
            (Builder::Doubles(b), Value::Doubles(v)) => b.append_value(v.iter().copied().map(Some)),
            (Builder::Texts(b), Value::Texts(v)) => b.append_value(v.iter().map(Some)),
            (Builder::Bigint(b), Value::Null) => b.append_null(),
            (Builder::Double(b), Value::Null) => b.append_null(),
            (Builder::Text(b), Value::Null) => b.append_null(),
            (Builder::Boolean(b), Value::Null) => b.append_null(),
            (Builder::Bigints(b), Value::Null) => b.append_null(),
            (Builder::Doubles(b), Value::Null) => b.append_null(),
            (Builder::Texts(b), Value::Null) => b.append_null(),
            _ => return false,
        }
        true
    }

    #[inline]
    fn arrow(&mut self) -> &mut dyn ArrayBuilder {
        match self {
            Builder::Bigint(b) => b,
            Builder::Double(b) => b,
            Builder::Text(b) => b,
            Builder::Boolean(b) => b,
            Builder::Bigints(b) => b,
            Builder::Doubles(b) => b,
            Builder::Texts(b) => b,
        }
    }
}
