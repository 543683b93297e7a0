//! A query's result, read by column name.

use anyhow::Result;
use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::compute::{cast, concat_batches};
use arrow::datatypes::{DataType, Float64Type, Int64Type};

use super::Place;
use crate::{RowSet, Session};

#[derive(Default)]
pub struct Rows(Option<RecordBatch>);

#[derive(Clone, Copy)]
pub struct Row<'a> {
    batch: &'a RecordBatch,
    index: usize,
}

pub async fn fetch(session: &Session, sql: &str) -> Result<Rows> {
    Rows::new(&session.sql(sql).await?)
}

impl Rows {
    pub fn new(rows: &RowSet) -> Result<Self> {
        let batch = concat_batches(&rows.schema, &rows.batches)?;
        let columns = rows.schema.fields().iter().zip(batch.columns()).map(|(field, column)| {
            let column =
                if column.data_type().is_string() { cast(column, &DataType::Utf8View)? } else { column.clone() };
            anyhow::Ok((field.name(), column))
        });
        Ok(Rows(Some(RecordBatch::try_from_iter(columns.collect::<Result<Vec<_>>>()?)?)))
    }

    pub fn is_empty(&self) -> bool {
        self.all().next().is_none()
    }

    pub fn all(&self) -> impl Iterator<Item = Row<'_>> {
        self.0.iter().flat_map(|batch| (0..batch.num_rows()).map(move |index| Row { batch, index }))
    }

    /// The rows of one step and rank, from a result sorted by them.
    pub fn at(&self, place: Place) -> impl Iterator<Item = Row<'_>> {
        let rows = self.0.iter().flat_map(move |batch| {
            let (mut low, mut high) = (0, batch.num_rows());
            while low < high {
                let index = low.midpoint(high);
                if (Row { batch, index }).place() < place { low = index + 1 } else { high = index }
            }
            (low..batch.num_rows()).map(move |index| Row { batch, index })
        });
        rows.take_while(move |row| row.place() == place)
    }
}

impl<'a> Row<'a> {
    fn column(self, name: &str) -> Option<&'a ArrayRef> {
        self.batch.column_by_name(name).filter(|column| column.is_valid(self.index))
    }

    pub fn text(self, name: &str) -> Option<&'a str> {
        Some(self.column(name)?.as_string_view_opt()?.value(self.index))
    }

    pub fn bigint(self, name: &str) -> Option<i64> {
        Some(self.column(name)?.as_primitive_opt::<Int64Type>()?.value(self.index))
    }

    pub fn double(self, name: &str) -> Option<f64> {
        Some(self.column(name)?.as_primitive_opt::<Float64Type>()?.value(self.index))
    }

    pub fn texts(self, name: &str) -> Vec<String> {
        let list =
            self.column(name).and_then(|column| column.as_list_opt::<i32>()).map(|lists| lists.value(self.index));
        list.iter().filter_map(|list| list.as_string_view_opt()).flatten().flatten().map(str::to_owned).collect()
    }

    pub fn node(self) -> &'a str {
        self.text("node").unwrap_or_default()
    }

    pub fn place(self) -> Place {
        (self.bigint("step").unwrap_or_default(), self.bigint("rank").unwrap_or_default())
    }

    pub fn node_key(self) -> (Place, &'a str) {
        (self.place(), self.node())
    }
}
