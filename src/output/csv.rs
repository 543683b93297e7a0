//! CSV that a spreadsheet opens as data.

use std::io::Write;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use ascq_engine::answer::cell::{cells, distinct_names};
use serde_json::Value;

use super::screen::{Screen, printable};

pub fn write(
    out: &mut dyn Write,
    schema: &Schema,
    batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
    screen: Screen,
) -> Result<()> {
    let shown = |text: String| if screen.is_terminal() { printable(&text) } else { text };
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(distinct_names(schema).into_iter().map(inert).map(shown)).map_err(io_error)?;
    for batch in batches {
        for row in cells(&batch?)? {
            writer.write_record(row.into_iter().map(field).map(shown)).map_err(io_error)?;
        }
    }
    Ok(writer.flush()?)
}

fn field(value: Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => inert(text),
        other => other.to_string(),
    }
}

/// Text that a spreadsheet would run as a formula gets a leading apostrophe.
fn inert(text: String) -> String {
    let is_formula = text.starts_with(['\t', '\r']) || text.trim_start().starts_with(['=', '+', '-', '@']);
    if is_formula && text.parse::<f64>().is_err() { format!("'{text}") } else { text }
}

/// Keeps the kind of an I/O error, by which a closed pipe is known.
fn io_error(error: csv::Error) -> anyhow::Error {
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error.into(),
        other => anyhow::anyhow!("{other:?}"),
    }
}
