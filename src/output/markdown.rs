//! Markdown, for tickets and the reference pages.

use std::io::Write;

use anyhow::Result;
use arrow::array::RecordBatch;
use arrow::datatypes::Schema;
use ascq_engine::answer::cell::{cells, first_column, readable};

use super::{Glossary, grid, printable};
use crate::library::Layout;
use crate::{RowSet, Section};

pub fn write_table(
    out: &mut dyn Write,
    schema: &Schema,
    batches: &mut dyn Iterator<Item = Result<RecordBatch>>,
) -> Result<()> {
    write_head(out, schema.fields().iter().map(|field| (field.name(), field.data_type().is_numeric())).collect())?;
    for batch in batches {
        for row in cells(&batch?)? {
            write_row(out, row.iter().map(readable))?;
        }
    }
    Ok(())
}

/// Each column's title, and whether it holds numbers.
fn write_head(out: &mut dyn Write, columns: Vec<(&String, bool)>) -> Result<()> {
    write_row(out, columns.iter().map(|(title, _)| title))?;
    write_row(out, columns.iter().map(|&(_, is_numeric)| if is_numeric { "--:" } else { "---" }))
}

fn write_row(out: &mut dyn Write, cells: impl Iterator<Item = impl AsRef<str>>) -> Result<()> {
    Ok(writeln!(out, "| {} |", cells.map(|cell| escaped(cell.as_ref())).collect::<Vec<_>>().join(" | "))?)
}

fn write_section_table(out: &mut dyn Write, rows: &RowSet, glossary: &Glossary) -> Result<()> {
    let columns = grid::polished(rows, glossary, usize::MAX)?;
    write_head(out, columns.iter().map(|column| (&column.title, column.is_numeric)).collect())?;
    (0..rows.len()).try_for_each(|index| write_row(out, columns.iter().map(|column| &column.texts[index])))
}

pub fn write_sections(out: &mut dyn Write, sections: &[Section], level: usize) -> Result<()> {
    for (index, section) in sections.iter().filter(|section| !section.rows.is_empty()).enumerate() {
        let rows = section.shown_rows()?;
        if index > 0 {
            writeln!(out)?;
        }
        if !section.heading.is_empty() {
            writeln!(out, "{} {}\n", "#".repeat(level), escaped(&section.heading))?;
        }
        let items = || section.items().map(|items| items.iter().map(|item| escaped(item)).collect::<Vec<_>>());
        match section.layout {
            Layout::Text => writeln!(out, "{}", items()?.join("\n\n"))?,
            Layout::List => writeln!(out, "- {}", items()?.join("\n- "))?,
            Layout::Code => writeln!(out, "````sql\n{}\n````", first_column(&rows)?.join("\n").trim_end())?,
            Layout::Table => write_section_table(out, &rows, &section.glossary)?,
        }
    }
    Ok(())
}

/// Text that stays text. A span in backticks is left as code, and an underscore inside a word marks nothing.
fn escaped(text: &str) -> String {
    let text = printable(text);
    let has_code = text.matches('`').count().is_multiple_of(2) && !text.contains("``");
    let characters: Vec<char> = text.chars().collect();
    let (mut escaped, mut in_code) = (String::new(), false);
    for (index, &c) in characters.iter().enumerate() {
        let starts_word = || characters[..index].iter().rev().find(|&&c| c != '_').is_none_or(|c| !c.is_alphanumeric());
        let is_markup = match c {
            '|' => true,
            '`' => !has_code,
            _ if in_code => false,
            '_' => starts_word(),
            '(' | ':' => index > 0 && characters[index - 1] == ']',
            '#' | '>' => index == 0,
            _ => "\\*<&~".contains(c),
        };
        in_code ^= c == '`' && has_code;
        escaped.extend(is_markup.then_some('\\'));
        escaped.push(c);
    }
    escaped
}
