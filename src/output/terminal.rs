//! Tables and reports for a terminal.

use std::io::Write;

use anyhow::Result;
use prettytable::format::{Alignment, FormatBuilder, LinePosition, LineSeparator};
use prettytable::{Cell, Row, Table};

use super::cell::{cells, first_column, readable};
use crate::answer::{RowSet, Section};
use crate::library::Layout;

const TEXT_WIDTH: usize = 110;

/// Text with the characters that could drive a terminal, or reorder a line, written as escapes.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

pub fn write_table(out: &mut dyn Write, rows: &RowSet) -> Result<()> {
    let alignments: Vec<_> = rows
        .schema
        .fields()
        .iter()
        .map(|field| if field.data_type().is_numeric() { Alignment::RIGHT } else { Alignment::LEFT })
        .collect();
    let row = |texts: Vec<String>| {
        Row::new(texts.iter().zip(&alignments).map(|(text, side)| Cell::new_align(&printable(text), *side)).collect())
    };
    let mut table = Table::new();
    let rule = LineSeparator::new('-', '+', '+', '+');
    table.set_format(
        FormatBuilder::new().column_separator('|').separator(LinePosition::Title, rule).padding(1, 1).build(),
    );
    table.set_titles(row(rows.schema.fields().iter().map(|field| field.name().clone()).collect()));
    for batch in &rows.batches {
        for cells in cells(batch)? {
            table.add_row(row(cells.iter().map(readable).collect()));
        }
    }
    table.print(out)?;
    Ok(())
}

pub fn write_sections(out: &mut dyn Write, sections: &[Section]) -> Result<()> {
    for (index, section) in sections.iter().filter(|section| !section.rows.is_empty()).enumerate() {
        let rows = section.shown_rows()?;
        if index > 0 {
            writeln!(out)?;
        }
        if !section.heading.is_empty() {
            writeln!(out, "== {} ==", printable(&section.heading))?;
        }
        if section.layout == Layout::Table {
            write_table(out, &rows)?;
            continue;
        }
        for item in first_column(&rows)? {
            let wrap = textwrap::Options::new(TEXT_WIDTH)
                .word_splitter(textwrap::WordSplitter::NoHyphenation)
                .break_words(false);
            let text = match section.layout {
                Layout::List => textwrap::fill(&printable(&item), wrap.initial_indent("- ").subsequent_indent("  ")),
                Layout::Code => item.lines().map(printable).collect::<Vec<_>>().join("\n"),
                _ => textwrap::fill(&printable(&item), wrap),
            };
            writeln!(out, "{text}")?;
        }
    }
    Ok(())
}
