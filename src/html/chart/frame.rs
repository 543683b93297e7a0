//! The grid of columns and rows that the charts by rank share, with its labels.

use std::collections::BTreeMap;

use anyhow::Result;

use super::svg::{Area, Svg, text_width};
use crate::html::data::Data;

pub const LEFT: f64 = 124.0;
const LINE: f64 = 18.0;

pub struct Frame<'a> {
    data: &'a Data,
    columns: Axis,
    rows: Axis,
    pub plot: Area,
}

/// Each position in order, with a row of the data that has it.
struct Axis(Vec<(i64, usize)>);

impl Axis {
    fn of(data: &Data, name: &str) -> Self {
        let positions: BTreeMap<_, _> = (0..data.len).filter_map(|row| Some((data.integer(name, row)?, row))).collect();
        Axis(positions.into_iter().collect())
    }

    fn index(&self, position: i64) -> Option<f64> {
        self.0.binary_search_by_key(&position, |&(position, _)| position).ok().map(|index| index as f64)
    }

    fn count(&self) -> f64 {
        self.0.len().max(1) as f64
    }

    fn texts<'a>(&self, data: &'a Data, name: &str) -> Vec<&'a str> {
        self.0.iter().map(|&(_, row)| data.text(name, row)).collect()
    }
}

impl<'a> Frame<'a> {
    /// `height` gives the plot's, from the number of rows. The legend must be drawn already.
    pub fn new(svg: &Svg, data: &'a Data, height: impl Fn(f64) -> f64) -> Result<Self> {
        data.column("x")?;
        let (columns, rows) = (Axis::of(data, "x"), Axis::of(data, "y"));
        let has_marks = (0..data.len).any(|row| !data.text("mark", row).is_empty());
        let y = svg.top + if has_marks { 26.0 } else { 14.0 };
        let widest = rows.texts(data, "y_label").into_iter().map(text_width).fold(0.0, f64::max);
        let (left, right) = if svg.is_narrow() { ((widest + 10.0).clamp(44.0, 100.0), 6.0) } else { (LEFT, 24.0) };
        let plot = Area { x: left, y, width: svg.width - left - right, height: height(rows.count()) };
        Ok(Frame { data, columns, rows, plot })
    }

    fn column_width(&self) -> f64 {
        self.plot.width / self.columns.count()
    }

    /// The whole height of a row's column.
    pub fn column(&self, row: usize) -> Option<Area> {
        self.column_at(self.data.integer("x", row)?)
    }

    fn column_at(&self, x: i64) -> Option<Area> {
        let width = self.column_width();
        Some(Area { x: self.plot.x + self.columns.index(x)? * width, width, ..self.plot })
    }

    /// The cell that a row's columns `x` and `y` name.
    pub fn cell(&self, row: usize, [x, y]: [&str; 2]) -> Option<Area> {
        let height = self.plot.height / self.rows.count();
        let y = self.plot.y + self.rows.index(self.data.integer(y, row)?)? * height;
        Some(Area { y, height, ..self.column_at(self.data.integer(x, row)?)? })
    }

    pub fn label_rows(&self, svg: &mut Svg, title: &str) {
        let height = self.plot.height / self.rows.count();
        let labels = self.rows.texts(self.data, "y_label");
        for (index, label) in labels.iter().enumerate().step_by(spacing(16.0, height)) {
            svg.text("label end", (self.plot.x - 8.0, self.plot.y + (index as f64 + 0.5) * height), label);
        }
        // A title with no room on the left is in the tips anyway.
        if text_width(title) <= self.plot.x {
            svg.text("axis end", (self.plot.x - 8.0, self.plot.y - 10.0), title);
        }
    }

    /// Labels the columns, and ends the picture.
    pub fn finish(&self, mut svg: Svg, title: &str) -> String {
        let (width, mut y) = (self.column_width(), self.plot.bottom() + 13.0);
        let labels = self.columns.texts(self.data, "x_label");
        let widest = labels.iter().map(|label| text_width(label)).fold(0.0, f64::max);
        // A few long names are set on two lines, where skipping some would leave columns unnamed.
        let lines = if labels.len() <= 8 && widest + 6.0 > width { 2 } else { 1 };
        let top = y;
        for (index, label) in
            labels.iter().enumerate().step_by(if lines > 1 { 1 } else { spacing(widest + 6.0, width) })
        {
            let y = top + LINE * (index % lines) as f64;
            let x = self.plot.x + (index as f64 + 0.5) * width;
            svg.line("tick", (x, self.plot.bottom()), (x, self.plot.bottom() + 4.0));
            svg.text("label middle", (x.min(svg.width - text_width(label) / 2.0), y), label);
        }
        y += LINE * (lines - 1) as f64;
        let bands = self.columns.texts(self.data, "band");
        if bands.iter().any(|band| !band.is_empty()) {
            y += LINE + 4.0;
            self.label_bands(&mut svg, &bands, y);
        }
        svg.text("axis middle", (self.plot.middle().0, y + LINE), title);
        self.point_at_marks(&mut svg);
        svg.finish(y + LINE + 10.0)
    }

    fn label_bands(&self, svg: &mut Svg, bands: &[&str], y: f64) {
        let (mut x, mut free_from) = (self.plot.x, 0.0);
        for band in bands.chunk_by(|a, b| a == b) {
            let width = band.len() as f64 * self.column_width();
            if x > self.plot.x {
                svg.line("divide", (x, self.plot.y), (x, self.plot.bottom()));
            }
            svg.line("tick", (x + 2.0, y - 10.0), (x + width - 2.0, y - 10.0));
            label_if_free(svg, "label middle", (x + width / 2.0, y), band[0], &mut free_from);
            x += width;
        }
    }

    fn point_at_marks(&self, svg: &mut Svg) {
        let mut marks = BTreeMap::new();
        for row in (0..self.data.len).filter(|&row| !self.data.text("mark", row).is_empty()) {
            marks.entry(self.data.integer("x", row)).or_insert(row);
        }
        let mut free_from = 0.0;
        for row in marks.into_values() {
            let Some((x, _)) = self.column(row).map(Area::middle) else { continue };
            let mark = self.data.text("mark", row);
            svg.pointer((x, self.plot.y - 2.0));
            let x = x.min(svg.width - text_width(mark) / 2.0);
            label_if_free(svg, "mark middle", (x, self.plot.y - 18.0), mark, &mut free_from);
        }
    }
}

/// Every how many slots a label fits: a power of two, as rank counts are.
fn spacing(label_size: f64, slot_size: f64) -> usize {
    ((label_size / slot_size).ceil() as usize).next_power_of_two()
}

fn label_if_free(svg: &mut Svg, class: &str, (x, y): (f64, f64), text: &str, free_from: &mut f64) {
    let half = text_width(text) / 2.0;
    if x - half >= *free_from {
        svg.text(class, (x, y), text);
        *free_from = x + half + 6.0;
    }
}
