//! Arrow values as JSON values, which every text format starts from.

use std::collections::HashSet;

use anyhow::Result;
use ascq_base::names::free_name;
use datafusion::arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use datafusion::arrow::compute::cast;
use datafusion::arrow::datatypes::{DataType, Float64Type, Int64Type, Schema, UInt64Type};
use datafusion::arrow::util::display::{ArrayFormatter, FormatOptions};
use serde_json::Value;

use crate::answer::RowSet;

/// The columns' names, with `_2`, `_3` added where a join repeats one.
pub fn distinct_names(schema: &Schema) -> Vec<String> {
    let mut taken = HashSet::new();
    schema.fields().iter().map(|field| free_name(field.name(), &mut taken)).collect()
}

/// A batch's cells, row by row.
pub fn cells(batch: &RecordBatch) -> Result<Vec<Vec<Value>>> {
    transposed(batch.columns(), batch.num_rows())
}

pub fn json_rows(batch: &RecordBatch) -> Result<Vec<Value>> {
    let names = distinct_names(batch.schema_ref());
    Ok(cells(batch)?.into_iter().map(|row| Value::Object(names.iter().cloned().zip(row).collect())).collect())
}

/// The first cell of each row that has one, as text.
pub fn first_column(rows: &RowSet) -> Result<Vec<String>> {
    let columns =
        rows.batches.iter().filter_map(|batch| batch.columns().first()).map(values).collect::<Result<Vec<_>>>()?;
    Ok(columns.iter().flatten().filter(|value| !value.is_null()).map(readable).collect())
}

fn transposed(columns: &[ArrayRef], rows: usize) -> Result<Vec<Vec<Value>>> {
    let mut columns = columns.iter().map(|column| Ok(values(column)?.into_iter())).collect::<Result<Vec<_>>>()?;
    Ok((0..rows).map(|_| columns.iter_mut().filter_map(Iterator::next).collect()).collect())
}

fn values(array: &ArrayRef) -> Result<Vec<Value>> {
    Ok(match array.data_type() {
        DataType::Null => vec![Value::Null; array.len()],
        DataType::Boolean => array.as_boolean().iter().map(Value::from).collect(),
        DataType::Utf8View => array.as_string_view().iter().map(Value::from).collect(),
        DataType::UInt64 => array.as_primitive::<UInt64Type>().iter().map(Value::from).collect(),
        kind if kind.is_integer() => {
            cast(array, &DataType::Int64)?.as_primitive::<Int64Type>().iter().map(Value::from).collect()
        }
        kind if kind.is_decimal() => cast(array, &DataType::Utf8View)?
            .as_string_view()
            .iter()
            .map(|digits| digits.map_or(Value::Null, decimal))
            .collect(),
        kind if kind.is_numeric() => cast(array, &DataType::Float64)?
            .as_primitive::<Float64Type>()
            .iter()
            .map(|value| value.map_or(Value::Null, float))
            .collect(),
        DataType::Dictionary(_, kind) => values(&cast(array, kind)?)?,
        DataType::LargeList(item) | DataType::FixedSizeList(item, _) => {
            values(&cast(array, &DataType::List(item.clone()))?)?
        }
        DataType::List(_) => {
            let list =
                |items: Option<ArrayRef>| items.map_or(Ok(Value::Null), |items| values(&items).map(Value::Array));
            array.as_list::<i32>().iter().map(list).collect::<Result<_>>()?
        }
        DataType::Struct(fields) => {
            let object = |(index, row): (usize, Vec<Value>)| match array.is_valid(index) {
                true => Value::Object(fields.iter().map(|field| field.name().clone()).zip(row).collect()),
                false => Value::Null,
            };
            transposed(array.as_struct().columns(), array.len())?.into_iter().enumerate().map(object).collect()
        }
        _ => {
            let formatter = ArrayFormatter::try_new(array, &FormatOptions::default())?;
            (0..array.len())
                .map(|row| Value::from(array.is_valid(row).then(|| formatter.value(row).to_string())))
                .collect()
        }
    })
}

/// One whose whole digits neither an integer nor a double can hold stays text.
fn decimal(digits: &str) -> Value {
    const EXACT_IN_A_DOUBLE: f64 = (1u64 << 53) as f64;
    let whole = digits.parse::<i64>().map(Value::from).or_else(|_| digits.parse::<u64>().map(Value::from)).ok();
    let fraction = || digits.parse().ok().filter(|value: &f64| value.abs() < EXACT_IN_A_DOUBLE).map(Value::from);
    whole.or_else(fraction).unwrap_or_else(|| digits.into())
}

/// JSON has no NaN or infinity, and `null` would say that the value is missing.
fn float(value: f64) -> Value {
    match value {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if value.is_nan() => "NaN".into(),
        _ => value.into(),
    }
}

/// A cell for people: NULL is empty, and a fraction is rounded.
pub fn readable(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().map(rounded).unwrap_or_default(),
        Value::Array(items) => format!("[{}]", items.iter().map(readable).collect::<Vec<_>>().join(", ")),
        other => other.to_string(),
    }
}

/// Three decimals, or four significant digits where that is more.
fn rounded(value: f64) -> String {
    let magnitude = if value == 0.0 { 0 } else { value.abs().log10().floor() as i32 };
    if !(-5..15).contains(&magnitude) {
        return format!("{value:.3e}");
    }
    let text = format!("{:.*}", (3 - magnitude).max(3) as usize, value + 0.0);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}
