//! Draws a table in text, with bars, and fits it to the terminal.

use std::io::Write;

use anyhow::Result;
use prettytable::format::{Alignment, FormatBuilder, LinePosition, LineSeparator};
use prettytable::{Cell, Row, Table};
use serde_json::Value;
use unicode_width::UnicodeWidthStr;

use super::grid::Column;
use super::screen::{Ink, Screen, printable};
use super::wrap;

const BAR_WIDTH: usize = 8;
const EIGHTHS: [char; 8] = ['▏', '▎', '▍', '▌', '▋', '▊', '▉', '█'];
/// A column is not wrapped to less than this.
const MIN_WRAPPED_WIDTH: usize = 20;

/// The columns of each group in `bars` get bars on one scale, if there is room.
pub fn write(out: &mut dyn Write, mut columns: Vec<Column>, bars: &[Vec<String>], screen: Screen) -> Result<()> {
    for column in &mut columns {
        column.title = printable(&column.title);
        column.texts.iter_mut().for_each(|text| *text = printable(text));
    }
    let room = screen.width.unwrap_or(usize::MAX).saturating_sub((3 * columns.len()).saturating_sub(2));
    add_bars(&mut columns, bars, room);
    wrap_to_fit(&mut columns, room);

    let row = |text: &dyn Fn(&Column) -> &str| {
        let side = |column: &Column| if column.is_numeric { Alignment::RIGHT } else { Alignment::LEFT };
        Row::new(columns.iter().map(|column| Cell::new_align(text(column), side(column))).collect())
    };
    let mut table = Table::new();
    let rule = LineSeparator::new('-', '+', '+', '+');
    table.set_format(
        FormatBuilder::new().column_separator('|').separator(LinePosition::Title, rule).padding(1, 1).build(),
    );
    table.set_titles(row(&|column| &column.title));
    for index in 0..columns.first().map_or(0, |column| column.texts.len()) {
        table.add_row(row(&|column| &column.texts[index]));
    }
    // Colour comes last, because the table would count its codes as width.
    for (index, line) in table.to_string().lines().map(str::trim_end).enumerate() {
        match index {
            0 => writeln!(out, "{}", screen.paint(Ink::Strong, line))?,
            1 => writeln!(out, "{}", screen.paint(Ink::Faint, line))?,
            _ if bars.is_empty() => writeln!(out, "{line}")?,
            _ => writeln!(out, "{}", with_painted_bars(line, screen))?,
        }
    }
    Ok(())
}

fn widest_text(column: &Column) -> usize {
    column.texts.iter().map(|text| text.width()).max().unwrap_or(0)
}

fn width(column: &Column) -> usize {
    widest_text(column).max(column.title.width())
}

fn add_bars(columns: &mut [Column], groups: &[Vec<String>], room: usize) {
    let width_with_bar = |column: &Column| match groups.iter().any(|group| group.contains(&column.name)) {
        true => width(column).max(widest_text(column) + 1 + BAR_WIDTH),
        false => width(column),
    };
    if columns.iter().map(width_with_bar).sum::<usize>() > room {
        return;
    }
    for group in groups {
        let members: Vec<_> = columns.iter_mut().filter(|column| group.contains(&column.name)).collect();
        let largest = members.iter().flat_map(|column| &column.values).filter_map(Value::as_f64).fold(0.0, f64::max);
        for column in members {
            let digits = widest_text(column);
            for (text, value) in column.texts.iter_mut().zip(&column.values) {
                *text = format!("{text:>digits$} {}", bar(value.as_f64().unwrap_or(0.0) / largest));
            }
            column.is_numeric = false;
        }
    }
}

/// Anything above nothing shows.
fn bar(share: f64) -> String {
    let eighths = if share > 0.0 { ((share * (8 * BAR_WIDTH) as f64).round() as usize).max(1) } else { 0 };
    let tip = (eighths % 8).checked_sub(1).map(|index| EIGHTHS[index]);
    std::iter::repeat_n(EIGHTHS[7], eighths / 8).chain(tip).collect()
}

fn with_painted_bars(line: &str, screen: Screen) -> String {
    let painted = |word: &str| match word.starts_with(EIGHTHS) {
        true => screen.paint(Ink::Bar, word),
        false => word.to_owned(),
    };
    line.split(' ').map(painted).collect::<Vec<_>>().join(" ")
}

/// Wraps the widest text columns. A table that cannot be made to fit is left as it is.
fn wrap_to_fit(columns: &mut [Column], room: usize) {
    let widths: Vec<_> = columns.iter().map(width).collect();
    let total_under = |cap: usize| -> usize {
        let capped = |(column, &width): (&Column, &usize)| match column.is_numeric {
            true => width,
            false => width.min(cap.max(column.title.width())),
        };
        columns.iter().zip(&widths).map(capped).sum()
    };
    if total_under(usize::MAX) <= room {
        return;
    }
    let Some(cap) = (MIN_WRAPPED_WIDTH..room).rev().find(|&cap| total_under(cap) <= room) else { return };
    for column in columns.iter_mut().filter(|column| !column.is_numeric) {
        for text in column.texts.iter_mut().filter(|text| text.width() > cap) {
            *text = textwrap::fill(text, wrap::options(cap).break_words(true));
        }
    }
}
