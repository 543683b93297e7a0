//! JSON with one row on each line.

use std::io::Write;

use anyhow::Result;
use arrow::array::RecordBatch;
use ascq_engine::answer::cell::json_rows;
use serde_json::Value;

use crate::Section;

pub fn write_array(
    out: &mut dyn Write,
    batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
    indent: &str,
) -> Result<()> {
    let mut separator = "[";
    for batch in batches {
        for row in json_rows(&batch?)? {
            write!(out, "{separator}\n{indent}  {}", without_controls(&row))?;
            separator = ",";
        }
    }
    Ok(if separator == "[" { write!(out, "[]") } else { write!(out, "\n{indent}]") }?)
}

pub fn write_sections(out: &mut dyn Write, sections: &[Section]) -> Result<()> {
    for (index, section) in sections.iter().enumerate() {
        write!(out, "{}\n  {}: ", if index == 0 { "{" } else { "," }, Value::from(section.name.as_str()))?;
        write_array(out, &mut section.rows.batches.iter().cloned().map(Ok), "  ")?;
    }
    Ok(writeln!(out, "\n}}")?)
}

/// JSON allows the C1 controls unescaped, but terminals obey them.
fn without_controls(row: &Value) -> String {
    let text = row.to_string();
    if !text.contains(char::is_control) {
        return text;
    }
    text.chars().map(|c| if c.is_control() { format!("\\u{:04x}", c as u32) } else { c.to_string() }).collect()
}
