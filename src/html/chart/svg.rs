//! Writes SVG elements. All text passes through here, and is escaped.

use unicode_width::UnicodeWidthStr;

#[derive(Clone, Copy)]
pub struct Area {
    pub x: f64,
    pub y: f64,
    pub width: f64,
    pub height: f64,
}

impl Area {
    pub fn right(self) -> f64 {
        self.x + self.width
    }

    pub fn bottom(self) -> f64 {
        self.y + self.height
    }

    pub fn middle(self) -> (f64, f64) {
        (self.x + self.width / 2.0, self.y + self.height / 2.0)
    }
}

pub struct Svg {
    elements: String,
    pub width: f64,
    /// The room that the legend takes.
    pub top: f64,
}

/// About how wide a label is drawn.
pub fn text_width(text: &str) -> f64 {
    7.0 * text.width() as f64
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

impl Svg {
    pub fn new(width: f64) -> Self {
        Svg { elements: String::new(), width, top: 30.0 }
    }

    pub fn is_narrow(&self) -> bool {
        self.width <= super::NARROW
    }

    pub fn rect(&mut self, class: &str, area: Area) {
        // Rounding the edges rather than the sizes leaves no seam between neighbours.
        let [x, y, right, bottom] =
            [area.x, area.y, area.right(), area.bottom()].map(|edge| (edge * 10.0).round() / 10.0);
        let (width, height) = (right - x, bottom - y);
        self.elements +=
            &format!(r#"<rect class="{class}" x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}"/>"#);
    }

    pub fn dot(&mut self, class: &str, (x, y): (f64, f64), radius: f64) {
        self.elements += &format!(r#"<circle class="{class}" cx="{x:.1}" cy="{y:.1}" r="{radius:.1}"/>"#);
    }

    pub fn line(&mut self, class: &str, (x, y): (f64, f64), (to_x, to_y): (f64, f64)) {
        self.elements += &format!(r#"<path class="{class}" d="M{x:.1} {y:.1}L{to_x:.1} {to_y:.1}"/>"#);
    }

    pub fn polyline(&mut self, class: &str, points: impl Iterator<Item = (f64, f64)>) {
        let points: Vec<_> = points.map(|(x, y)| format!("{x:.1},{y:.1}")).collect();
        self.elements += &format!(r#"<polyline class="{class}" points="{}"/>"#, points.join(" "));
    }

    /// It leaves and arrives downwards.
    pub fn curve(&mut self, class: &str, (x, y): (f64, f64), (to_x, to_y): (f64, f64)) {
        let half = (y + to_y) / 2.0;
        let path = format!("M{x:.1} {y:.1}C{x:.1} {half:.1} {to_x:.1} {half:.1} {to_x:.1} {to_y:.1}");
        self.elements += &format!(r#"<path class="{class}" d="{path}"/>"#);
    }

    /// A small triangle that points down at the place.
    pub fn pointer(&mut self, (x, y): (f64, f64)) {
        self.elements += &format!(r#"<path class="pointer" d="M{x:.1} {y:.1}l-4.5 -7h9z"/>"#);
    }

    /// Centred on `y`. The classes `middle` and `end` align it on `x`.
    pub fn text(&mut self, class: &str, (x, y): (f64, f64), text: &str) {
        self.elements += &format!(r#"<text class="{class}" x="{x:.1}" y="{:.1}">{}</text>"#, y + 4.0, escaped(text));
    }

    /// Shows `tip` for what `draw` draws.
    pub fn hover(&mut self, tip: &str, draw: impl FnOnce(&mut Self)) {
        self.elements += &format!("<g><title>{}</title>", escaped(tip));
        draw(self);
        self.elements += "</g>";
    }

    /// Classes and what they stand for, at the top.
    pub fn legend<'a>(&mut self, left: f64, entries: impl IntoIterator<Item = (&'a str, &'a str)>) {
        const LINE: f64 = 18.0;
        let left = if self.is_narrow() { 0.0 } else { left };
        let (mut x, mut y) = (left, 4.0);
        for (class, text) in entries {
            if x > left && x + 17.0 + text_width(text) > self.width {
                (x, y, self.top) = (left, y + LINE, self.top + LINE);
            }
            self.rect(class, Area { x, y, width: 12.0, height: 12.0 });
            self.text("label", (x + 17.0, y + 6.0), text);
            x += text_width(text) + 34.0;
        }
    }

    pub fn finish(self, height: f64) -> String {
        format!(r#"<svg viewBox="0 0 {} {height:.0}">{}</svg>"#, self.width, self.elements)
    }
}
