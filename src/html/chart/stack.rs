//! Stacked columns.

use anyhow::Result;

use super::frame::{Frame, LEFT};
use super::svg::{Area, Svg, text_width};
use super::{Series, round_step, short, tip};
use crate::html::data::{Data, number};

const HEIGHT: f64 = 220.0;
const MAX_BAR_WIDTH: f64 = 120.0;
/// Gaps between narrower columns would fall unevenly on the pixels.
const MIN_SPACED_WIDTH: f64 = 12.0;

pub fn draw(mut svg: Svg, data: &Data, axis: &str, series: &[Series]) -> Result<String> {
    let series = series.iter().map(|&(name, class)| Ok((data.column(name)?, class))).collect::<Result<Vec<_>>>()?;
    let total = |row| series.iter().map(|(column, _)| number(column, row).max(0.0)).sum::<f64>();
    let top = (0..data.len).map(total).fold(1e-6, f64::max);

    svg.legend(LEFT, series.iter().map(|(column, class)| (*class, column.title.as_str())));

    let frame = Frame::new(&svg, data, |_| HEIGHT)?;
    let step = round_step(top / 5.0);
    for value in (0..=5).map(|index| f64::from(index) * step).filter(|&value| value <= top) {
        let y = frame.plot.bottom() - HEIGHT * value / top;
        svg.line("grid", (frame.plot.x, y), (frame.plot.right(), y));
        svg.text("label end", (frame.plot.x - 8.0, y), &short(value));
    }
    for row in 0..data.len {
        let Some(slot) = frame.column(row) else { continue };
        let width = if slot.width < MIN_SPACED_WIDTH { slot.width } else { (0.84 * slot.width).min(MAX_BAR_WIDTH) };
        svg.hover(&tip(data, row), |svg| {
            svg.rect("clear", slot);
            let mut bar = Area { x: slot.middle().0 - width / 2.0, y: slot.bottom(), width, height: 0.0 };
            for (column, class) in &series {
                bar.height = HEIGHT * number(column, row).max(0.0) / top;
                bar.y -= bar.height;
                svg.rect(class, bar);
                let text = short(number(column, row));
                if bar.height >= 15.0 && width >= text_width(&text) + 4.0 {
                    svg.text(&format!("middle on-light on-{class}"), bar.middle(), &text);
                }
            }
        });
    }
    Ok(frame.finish(svg, &data.column(axis)?.title))
}
