//! Two bars for each name.

use anyhow::Result;

use super::svg::{Area, Svg, WIDTH};
use super::{short, tip};
use crate::html::data::{Data, clipped, largest, number};

/// The table under the chart has the rest.
const MAX_ROWS: usize = 10;
const MAX_NAME_CHARS: usize = 36;
const LEFT: f64 = 280.0;
const TOP: f64 = 28.0;
const ROW_HEIGHT: f64 = 31.0;
const BAR_HEIGHT: f64 = 12.0;
const CLASSES: [&str; 2] = ["red", "grey"];

pub fn draw(data: &Data, name: &str, [first, second]: [&str; 2]) -> Result<String> {
    let (names, sides) = (data.column(name)?, [data.column(first)?, data.column(second)?]);
    let scale = (WIDTH - LEFT - 90.0) / largest(sides).max(1e-6);
    let rows = data.len.min(MAX_ROWS);
    let mut svg = Svg::default();
    svg.legend(LEFT, CLASSES.into_iter().zip(sides.map(|side| side.title.as_str())));
    for row in 0..rows {
        let slot = Area { x: 0.0, y: TOP + ROW_HEIGHT * row as f64, width: WIDTH, height: ROW_HEIGHT };
        svg.hover(&tip(data, row), |svg| {
            svg.rect("clear", slot);
            svg.text("end", (LEFT - 10.0, slot.middle().1), &clipped(&names.texts[row], MAX_NAME_CHARS));
            for ((side, class), y) in sides.iter().zip(CLASSES).zip([-BAR_HEIGHT, 0.0]) {
                let width = scale * number(side, row).max(0.0);
                let bar = Area { x: LEFT, y: slot.middle().1 + y, width, height: BAR_HEIGHT - 1.0 };
                svg.rect(class, bar);
                svg.text("label small", (bar.right() + 5.0, bar.middle().1), &short(number(side, row)));
            }
        });
    }
    Ok(svg.finish(TOP + ROW_HEIGHT * rows as f64))
}
