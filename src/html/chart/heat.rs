//! Heat maps.

use anyhow::Result;

use super::frame::{Frame, LEFT};
use super::svg::{Area, Svg, text_width};
use super::{short, tip};
use crate::html::data::{Data, largest, number};

/// The style sheet has `h0` to `h8`.
const SHADES: usize = 9;
/// From this shade on, text is white.
const DARK: usize = 6;

pub fn draw(mut svg: Svg, data: &Data, [x_axis, y_axis]: [&str; 2], value: &str, text: &str) -> Result<String> {
    let (value, text, darkest) = (data.column(value)?, data.column(text)?, largest([data.column("darkest")?]));
    let frame = Frame::new(&svg, data, |rows| rows * (480.0 / rows).clamp(8.0, 26.0).floor())?;

    legend(&mut svg, &value.title, darkest);
    svg.rect("blank", frame.plot);

    let widest = text.texts.iter().map(|text| text_width(text)).fold(0.0, f64::max);
    for row in 0..data.len {
        let Some(cell) = frame.cell(row, ["x", "y"]) else { continue };
        let shade = ((number(value, row) / darkest * SHADES as f64) as usize).min(SHADES - 1);
        let gap = if cell.width.min(cell.height) >= 12.0 { 1.5 } else { 0.0 };
        svg.hover(&tip(data, row), |svg| {
            svg.rect(&format!("h{shade}"), Area { width: cell.width - gap, height: cell.height - gap, ..cell });
            if cell.height >= 16.0 && cell.width >= widest + 6.0 {
                svg.text(
                    if shade >= DARK { "middle on-dark" } else { "middle on-light" },
                    cell.middle(),
                    &text.texts[row],
                );
            }
        });
    }
    frame.label_rows(&mut svg, &data.column(y_axis)?.title);
    Ok(frame.finish(svg, &data.column(x_axis)?.title))
}

fn legend(svg: &mut Svg, title: &str, darkest: f64) {
    let (left, swatch) = if svg.is_narrow() { (0.0, 10.0) } else { (LEFT, 18.0) };
    svg.text("label", (left, 10.0), title);
    let start = left + text_width(title) + 24.0;
    svg.text("label end", (start - 5.0, 10.0), "0");
    for shade in 0..SHADES {
        svg.rect(&format!("h{shade}"), Area { x: start + swatch * shade as f64, y: 4.0, width: swatch, height: 12.0 });
    }
    svg.text("label", (start + swatch * SHADES as f64 + 5.0, 10.0), &short(darkest));
}
