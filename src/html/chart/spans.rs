//! Bars from `begin` to `until` along one scale, in a lane for each `y`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::svg::{Area, Svg, text_width};
use super::{Series, round_step, short, tip};
use crate::html::data::{Data, clipped, largest, number};

const LANE: f64 = 26.0;

/// A row's `colour` names its series. Later rows lie over earlier ones.
pub fn draw(mut svg: Svg, data: &Data, axis: &str, series: &[Series]) -> Result<String> {
    let (begins, untils) = (data.column("begin")?, data.column("until")?);
    let lanes: BTreeMap<_, _> = (0..data.len).filter_map(|row| Some((data.integer("y", row)?, row))).collect();
    let label = |row| clipped(data.text("y_label", row), if svg.is_narrow() { 14 } else { 36 });
    let labels: Vec<_> = lanes.values().map(|&row| label(row)).collect();
    let left = labels.iter().map(|label| text_width(label)).fold(0.0, f64::max) + 12.0;
    let named = |&(name, class): &Series| {
        Some((class, data.text("band", (0..data.len).find(|&row| data.text("colour", row) == name)?)))
    };
    svg.legend(left, series.iter().filter_map(named));

    let plot = Area { x: left, y: svg.top, width: svg.width - left - 56.0, height: LANE * lanes.len() as f64 };
    let top = largest([begins, untils]).max(1e-6);
    let x = |value: f64| plot.x + plot.width * value.max(0.0) / top;
    let step = round_step(top * 70.0 / plot.width);
    for value in (0..).map(|index| f64::from(index) * step).take_while(|&value| value <= top) {
        svg.line("grid", (x(value), plot.y), (x(value), plot.bottom()));
        svg.text("label middle", (x(value), plot.bottom() + 13.0), &short(value));
    }
    for (index, label) in labels.iter().enumerate() {
        svg.text("label end", (plot.x - 8.0, plot.y + LANE * (index as f64 + 0.5)), label);
    }
    for row in 0..data.len {
        let Some(lane) = data.integer("y", row).map(|y| lanes.range(..y).count()) else { continue };
        let [begin, until] = [begins, untils].map(|column| x(number(column, row)));
        let bar = Area {
            x: begin.min(until),
            y: plot.y + LANE * lane as f64 + 3.0,
            width: (until - begin).abs().max(0.5),
            height: LANE - 6.0,
        };
        let class =
            series.iter().find(|(name, _)| *name == data.text("colour", row)).map_or("grey", |(_, class)| class);
        svg.hover(&tip(data, row), |svg| svg.rect(class, bar));
        if !data.text("mark", row).is_empty() {
            svg.text("label small", (bar.right() + 5.0, bar.middle().1), data.text("mark", row));
        }
    }
    svg.text("axis middle", (plot.middle().0, plot.bottom() + 32.0), &data.column(axis)?.title);
    Ok(svg.finish(plot.bottom() + 46.0))
}
