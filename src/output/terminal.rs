//! Results and reports as text, for a terminal or a ticket.

use std::io::Write;

use anyhow::{Result, bail};
use ascq_base::say;
use ascq_engine::answer::cell::first_column;

use super::screen::{Ink, Screen, printable};
use super::{grid, table, wrap};
use crate::library::Layout;
use crate::{RowSet, Section};

/// Longer lines are hard to read, however wide the terminal.
const TEXT_WIDTH: usize = 110;
/// A report's table of more rows than this shows only `FOLDED_ROWS`.
const MAX_ROWS: usize = 16;
const FOLDED_ROWS: usize = 12;
const MAX_RANGES: usize = 4;

pub fn write_table(out: &mut dyn Write, rows: &RowSet, screen: Screen) -> Result<()> {
    let mut columns = grid::plain(rows)?;
    if screen.is_terminal() {
        columns.iter_mut().for_each(grid::Column::fold_long_lists);
    }
    table::write(out, columns, &[], screen)
}

pub fn write_sections(out: &mut dyn Write, sections: &[Section], screen: Screen) -> Result<()> {
    let mut heading = "";
    let mut is_first = true;
    for section in sections {
        // An empty section passes its heading on to one that continues it.
        if !section.heading.is_empty() {
            heading = &section.heading;
        }
        if section.rows.is_empty() {
            continue;
        }
        if !std::mem::take(&mut is_first) {
            writeln!(out)?;
        }
        if !heading.is_empty() {
            let line = format!("== {} ==", printable(std::mem::take(&mut heading)));
            writeln!(out, "{}", screen.paint(Ink::Heading, &line))?;
        }
        match section.layout {
            Layout::Table => write_section_table(out, section, screen)?,
            Layout::Code => write_code(out, section)?,
            Layout::Text => write_prose(out, section, ["", ""], screen)?,
            Layout::List => write_prose(out, section, ["- ", "  "], screen)?,
        }
    }
    Ok(())
}

fn write_section_table(out: &mut dyn Write, section: &Section, screen: Screen) -> Result<()> {
    if let Some(name) = section.bars.iter().flatten().find(|name| section.rows.schema.index_of(name).is_err()) {
        bail!("@bar {}: the section has no column '{name}'", section.name);
    }
    let mut columns = grid::polished(&section.shown_rows()?, &section.glossary, MAX_RANGES)?;
    if !section.may_fold || section.rows.len() <= MAX_ROWS {
        return table::write(out, columns, &section.bars, screen);
    }
    columns.iter_mut().for_each(|column| column.texts.truncate(FOLDED_ROWS));
    table::write(out, columns, &section.bars, screen)?;
    let (hidden, name) = (section.rows.len() - FOLDED_ROWS, printable(&section.name));
    let note = section.glossary.language.write(&say!("list.more_rows", hidden, name));
    Ok(writeln!(out, "{}", screen.paint(Ink::Faint, &note))?)
}

fn write_code(out: &mut dyn Write, section: &Section) -> Result<()> {
    for line in first_column(&section.shown_rows()?)?.iter().flat_map(|item| item.lines()) {
        writeln!(out, "{}", printable(&line.replace('\t', "    ")).trim_end())?;
    }
    Ok(())
}

fn write_prose(out: &mut dyn Write, section: &Section, [first, later]: [&str; 2], screen: Screen) -> Result<()> {
    let width = screen.width.unwrap_or(TEXT_WIDTH).min(TEXT_WIDTH);
    let options = wrap::options(width).initial_indent(first).subsequent_indent(later);
    for item in section.items()? {
        for line in textwrap::wrap(&printable(&item), &options) {
            writeln!(out, "{}", with_painted_commands(line.trim_end(), screen))?;
        }
    }
    Ok(())
}

fn with_painted_commands(line: &str, screen: Screen) -> String {
    let painted = |(index, piece): (usize, &str)| match index % 2 {
        0 => piece.to_owned(),
        _ => screen.paint(Ink::Command, piece),
    };
    line.split('`').enumerate().map(painted).collect::<Vec<_>>().join("`")
}
