//! Points on two scales of numbers.

use std::collections::BTreeMap;

use anyhow::Result;

use super::frame::LEFT;
use super::svg::{Area, Svg, text_width};
use super::{round_step, short, tip};
use crate::html::data::Data;

const HEIGHT: f64 = 260.0;
const COLOURS: [&str; 5] = ["blue", "orange", "sky", "pink", "grey"];
/// More dots than this would hide their line.
const MAX_JOINED_DOTS: usize = 64;

#[derive(Clone, Copy)]
pub enum Scale {
    Even(&'static str),
    Log(&'static str),
}

struct Axis<'a> {
    title: &'a str,
    is_log: bool,
    /// By row, after any logarithm.
    values: Vec<Option<f64>>,
    low: f64,
    high: f64,
}

impl<'a> Axis<'a> {
    fn of(data: &'a Data, scale: Scale) -> Result<Self> {
        let (Scale::Even(name) | Scale::Log(name), is_log) = (scale, matches!(scale, Scale::Log(_)));
        let column = data.column(name)?;
        let scaled = |value: f64| Some(if is_log { value.log10() } else { value }).filter(|value| value.is_finite());
        let values: Vec<_> = column.values.iter().map(|value| scaled(value.as_f64()?)).collect();
        let [low, high] = [f64::min, f64::max].map(|pick| values.iter().flatten().copied().reduce(pick).unwrap_or(0.0));
        let step = if is_log { 1.0 } else { round_step((high - low).max(1e-6) / 5.0) };
        let low = (low / step).floor() * step;
        let high = ((high / step).ceil() * step).max(low + step);
        Ok(Axis { title: &column.title, is_log, values, low, high })
    }

    fn share(&self, value: f64) -> f64 {
        (value - self.low) / (self.high - self.low)
    }

    /// Each with its share of the axis.
    fn ticks(&self, most: f64) -> impl Iterator<Item = (f64, String)> {
        let step = round_step((self.high - self.low) / most).max(if self.is_log { 1.0 } else { 0.0 });
        let indices = (self.low / step - 1e-6).ceil() as i64..=(self.high / step + 1e-6).floor() as i64;
        indices.map(move |index| index as f64 * step).map(move |value| {
            let label = match self.is_log {
                true if value.abs() > 3.0 => format!("1e{value:.0}"),
                true => short(10f64.powf(value)),
                false => format!("{value:.*}", (-step.log10().floor()).max(0.0) as usize),
            };
            (self.share(value), label)
        })
    }
}

pub fn draw(mut svg: Svg, data: &Data, scales: [Scale; 2]) -> Result<String> {
    let (across, up) = (Axis::of(data, scales[0])?, Axis::of(data, scales[1])?);
    let mut bands: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
    (0..data.len).for_each(|row| bands.entry(data.text("band", row)).or_default().push(row));
    let mut bands: Vec<_> = bands.into_iter().collect();
    bands.sort_by_key(|(_, rows)| rows[0]);
    let named = COLOURS.into_iter().zip(bands.iter().map(|(name, _)| *name)).filter(|(_, name)| !name.is_empty());
    svg.legend(LEFT, named);

    let left = if svg.is_narrow() { 48.0 } else { LEFT };
    let plot = Area { x: left, y: svg.top + 24.0, width: svg.width - left - 24.0, height: HEIGHT };
    let place = |x: f64, y: f64| (plot.x + x * plot.width, plot.bottom() - y * HEIGHT);
    for (share, label) in up.ticks(7.0) {
        svg.line("grid", place(0.0, share), place(1.0, share));
        svg.text("label end", (plot.x - 8.0, place(0.0, share).1), &label);
    }
    for (share, label) in across.ticks(plot.width / 80.0) {
        svg.text("label middle", (place(share, 0.0).0, plot.bottom() + 13.0), &label);
    }
    svg.text("axis", (plot.x, plot.y - 16.0), up.title);
    svg.text("axis middle", (plot.middle().0, plot.bottom() + 32.0), across.title);

    let point = |row: usize| Some((row, place(across.share(across.values[row]?), up.share(up.values[row]?))));
    for (index, (_, rows)) in bands.iter().enumerate() {
        let colour = COLOURS[index.min(COLOURS.len() - 1)];
        let points: Vec<_> = rows.iter().filter_map(|&row| point(row)).collect();
        let is_joined = data.integer("joined", rows[0]) == Some(1);
        if is_joined {
            svg.polyline(&format!("trend {colour}"), points.iter().map(|point| point.1));
        }
        for &(row, at) in points.iter().filter(|_| !is_joined || points.len() <= MAX_JOINED_DOTS) {
            svg.hover(&tip(data, row), |svg| svg.dot(colour, at, 3.5));
        }
    }
    for (row, (x, y)) in (0..data.len).filter(|&row| !data.text("mark", row).is_empty()).filter_map(point) {
        let (mark, half) = (data.text("mark", row), text_width(data.text("mark", row)) / 2.0);
        svg.hover(&tip(data, row), |svg| svg.dot("red", (x, y), 5.0));
        svg.text("mark middle", (x.min(svg.width - half).max(half), y - 14.0), mark);
    }
    Ok(svg.finish(plot.bottom() + 46.0))
}
