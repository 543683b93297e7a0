//! Dots joined to where they came from.

use anyhow::Result;

use super::frame::{Frame, LEFT};
use super::svg::{Area, Svg};
use super::tip;
use crate::html::data::Data;

/// The colour of each value of `via`.
const COLOURS: [(&str, &str); 4] =
    [("origin", "red"), ("communication", "blue"), ("earlier step", "grey"), ("unrecorded", "orange")];

pub fn draw(mut svg: Svg, data: &Data, axis: &str) -> Result<String> {
    let via = data.column("via")?;
    let used = COLOURS.iter().filter_map(|(value, class)| {
        Some((*class, via.texts[via.values.iter().position(|other| other == value)?].as_str()))
    });
    svg.legend(LEFT, used);
    let frame = Frame::new(&svg, data, |rows| rows * (600.0 / rows).clamp(20.0, 56.0))?;

    svg.rect("blank", frame.plot);

    for row in 0..data.len {
        if let [Some(from), Some(to)] = [["from_x", "from_y"], ["x", "y"]].map(|place| frame.cell(row, place)) {
            svg.curve("edge", from.middle(), to.middle());
        }
    }
    for row in 0..data.len {
        let Some(cell @ Area { width, .. }) = frame.cell(row, ["x", "y"]) else { continue };
        let class = COLOURS.iter().find(|(value, _)| via.values[row] == *value).map_or("grey", |(_, class)| class);
        svg.hover(&tip(data, row), |svg| svg.dot(class, cell.middle(), (0.4 * width).min(9.0)));
    }
    frame.label_rows(&mut svg, "");
    Ok(frame.finish(svg, &data.column(axis)?.title))
}
