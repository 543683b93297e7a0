//! Charts as SVG.
//!
//! A chart by rank reads a row's place from `x` and `y`, their labels from `x_label` and `y_label`, the group of its
//! column from `band`, and what to point it out with from `mark`. The other columns are shown as its tip.

mod flow;
mod frame;
mod heat;
mod pairs;
mod points;
mod spans;
mod stack;
mod svg;

use anyhow::Result;
pub use points::Scale;

use super::data::{Data, PLACING};

/// The widths that charts are drawn for.
pub const WIDE: f64 = 1040.0;
pub const NARROW: f64 = 340.0;

/// A column, and the style sheet's class for its colour.
pub type Series = (&'static str, &'static str);

/// Each text names a column. An axis takes its title from one.
pub enum Chart {
    /// Stacked columns, the first series lowest.
    Stack { axis: &'static str, series: &'static [Series] },
    /// Cells that darken as `value` nears the column `darkest`. Large ones show `text`.
    Heat { axes: [&'static str; 2], value: &'static str, text: &'static str },
    /// Dots, each with a line from `from_x` and `from_y`.
    Flow { axis: &'static str },
    /// Two bars for each name. The columns `colour`, `first_label` and `second_label` may say how.
    Pairs { name: &'static str, sides: [&'static str; 2] },
    /// Dots, in one colour for each `band`. A line runs through a band's rows where `joined` is 1.
    Points { scales: [Scale; 2] },
    /// Bars from `begin` to `until`, in lanes. `colour` names a row's series, and `band` words it.
    Spans { axis: &'static str, series: &'static [Series] },
}

impl Chart {
    /// `None` if there is nothing to draw.
    pub fn draw(&self, data: &Data, width: f64) -> Result<Option<String>> {
        let svg = svg::Svg::new(width);
        let has_rows = data.find("y").map_or(data.len > 0, |y| y.values.iter().any(|y| !y.is_null()));
        let svg = match self {
            _ if !has_rows => return Ok(None),
            Chart::Stack { axis, series } => stack::draw(svg, data, axis, series)?,
            Chart::Heat { axes, value, text } => heat::draw(svg, data, *axes, value, text)?,
            Chart::Flow { axis } => flow::draw(svg, data, axis)?,
            Chart::Pairs { name, sides } => pairs::draw(svg, data, name, *sides)?,
            Chart::Points { scales } => points::draw(svg, data, *scales)?,
            Chart::Spans { axis, series } => spans::draw(svg, data, axis, series)?,
        };
        Ok(Some(svg))
    }

    pub fn most_rows(&self) -> Option<usize> {
        matches!(self, Chart::Pairs { .. }).then_some(pairs::MAX_ROWS)
    }
}

/// A row's values, one on each line.
fn tip(data: &Data, row: usize) -> String {
    let shown = data.columns.iter().filter(|column| !PLACING.contains(&&*column.name) && !column.texts[row].is_empty());
    shown.map(|column| format!("{}: {}", column.title, column.texts[row])).collect::<Vec<_>>().join("\n")
}

/// A number for a scale, to about three digits.
fn short(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize;
    let text = format!("{value:.decimals$}");
    if decimals > 0 { text.trim_end_matches('0').trim_end_matches('.').to_owned() } else { text }
}

/// 1, 2 or 5 times a power of ten.
fn round_step(at_least: f64) -> f64 {
    let power = 10f64.powf(at_least.log10().floor());
    [1.0, 2.0, 5.0].into_iter().map(|factor| factor * power).find(|&step| step >= at_least).unwrap_or(10.0 * power)
}
