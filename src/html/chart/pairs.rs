//! Two bars for each name.

use anyhow::Result;

use super::svg::{Area, Svg};
use super::{short, tip};
use crate::html::data::{Data, clipped, largest, number};
use crate::output::grid::Column;

/// The table under the chart has the rest.
pub const MAX_ROWS: usize = 10;
const MAX_NAME_CHARS: usize = 36;
const BAR_HEIGHT: f64 = 12.0;

pub fn draw(mut svg: Svg, data: &Data, name: &str, [first, second]: [&str; 2]) -> Result<String> {
    let (names, sides) = (data.column(name)?, [data.column(first)?, data.column(second)?]);
    // On a phone each name is above its bars.
    let (left, name_height) = if svg.is_narrow() { (0.0, 16.0) } else { (280.0, 0.0) };
    let (scale, height) = ((svg.width - left - 60.0) / largest(sides).max(1e-6), 31.0 + name_height);
    let classes = [if data.text("colour", 0) == "red" { "red" } else { "blue" }, "grey"];
    let label = |(given, side): (&str, &'_ Column)| {
        Some(data.text(given, 0)).filter(|text| !text.is_empty()).unwrap_or(&side.title).to_owned()
    };
    let labels = [("first_label", sides[0]), ("second_label", sides[1])].map(label);
    svg.legend(left, classes.into_iter().zip(labels.iter().map(String::as_str)));
    let (top, rows) = (svg.top, data.len.min(MAX_ROWS));
    for row in 0..rows {
        let slot = Area { x: 0.0, y: top + height * row as f64, width: svg.width, height };
        let (name, middle) = (clipped(&names.texts[row], MAX_NAME_CHARS), slot.middle().1 + name_height / 2.0);
        svg.hover(&tip(data, row), |svg| {
            svg.rect("clear", slot);
            match svg.is_narrow() {
                true => svg.text("", (0.0, slot.y + 9.0), &name),
                false => svg.text("end", (left - 10.0, middle), &name),
            }
            for ((side, class), y) in sides.iter().zip(classes).zip([-BAR_HEIGHT, 0.0]) {
                let bar = Area {
                    x: left,
                    y: middle + y,
                    width: scale * number(side, row).max(0.0),
                    height: BAR_HEIGHT - 1.0,
                };
                svg.rect(class, bar);
                svg.text("label small", (bar.right() + 5.0, bar.middle().1), &short(number(side, row)));
            }
        });
    }
    Ok(svg.finish(top + height * rows as f64))
}
