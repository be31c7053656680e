//! Figures with two axes, as inline SVG.

use maud::{Markup, html};

use super::{colour::ColourMap, scale::Scale};

/// The plot's width and height where four figures share a row, and the room around it.
pub const PLOT: [f64; 2] = [236.0, 180.0];
const LEFT: f64 = 46.0;
const TOP: f64 = 6.0;
const LINE: f64 = 15.0;

/// A plot whose origin is its top left corner.
pub struct Chart {
    scales: [Scale; 2],
    size: [f64; 2],
    /// The width of the figure, which the plot need not fill.
    room: f64,
    /// How far the labels reach to the left of the plot.
    left: f64,
    /// How far the labels reach below the plot.
    below: f64,
    /// What is drawn, from back to front.
    marks: Vec<Markup>,
}

/// A length to a tenth of a pixel.
fn px(length: f64) -> f64 {
    (10.0 * length).round() / 10.0
}

impl Chart {
    /// An empty plot with no axes.
    pub fn bare(scales: [Scale; 2], size: [f64; 2]) -> Self {
        Self { scales, size, room: size[0].max(PLOT[0]), left: LEFT, below: 2.0, marks: Vec::new() }
    }

    /// A plot with a grid and labelled axes. A name may be empty.
    pub fn new(scales: [Scale; 2], size: [f64; 2], [x_name, y_name]: [&str; 2]) -> Self {
        let (mut chart, [width, height]) = (Self::bare(scales, size), size);
        let mut grid = String::new();
        let ticks = scales[1].ticks(((height / 30.0) as usize).max(3));
        let longest = ticks.iter().map(|(_, label)| label.len()).max().unwrap_or(0);
        let name_room = if y_name.is_empty() { 0.0 } else { LINE };
        chart.left = LEFT.max((6.2 * longest as f64 + 6.0 + name_room).round());
        for (share, label) in ticks {
            let y = height * (1.0 - share);
            grid += &format!("M-3 {y:.1}H{width:.0}");
            chart.marks.push(html! { text x="-6" y=(px(y + 3.5)) text-anchor="end" { (label) } });
        }
        for x in chart.label_row(scales[0], width) {
            grid += &format!("M{x:.1} 0v{:.0}", height + 3.0);
        }
        chart.marks.push(html! {
            path.grid d=(grid) {}
            rect.frame width=(px(width)) height=(px(height)) {}
            @if !y_name.is_empty() {
                text transform="rotate(-90)" x=(px(-height / 2.0)) y=(9.0 - chart.left) text-anchor="middle" {
                    (y_name)
                }
            }
        });
        if !x_name.is_empty() {
            chart.below += LINE - 2.0;
            chart.centred(x_name, width / 2.0);
        }
        chart
    }

    /// Writes a scale's labels on a new line, as many as have room, and returns their places.
    fn label_row(&mut self, scale: Scale, width: f64) -> Vec<f64> {
        self.below += LINE - 2.0;
        let longest = scale.ticks(6).iter().map(|(_, label)| label.len()).max().unwrap_or(0);
        let most = (width / (6.5 * longest as f64 + 14.0)).clamp(2.0, 7.0) as usize;
        let place = |(share, label): (f64, String)| {
            self.centred(&label, width * share);
            width * share
        };
        scale.ticks(most).into_iter().map(place).collect()
    }

    fn centred(&mut self, words: &str, x: f64) {
        let y = self.size[1] + self.below;
        self.marks.push(html! { text x=(px(x)) y=(px(y)) text-anchor="middle" { (words) } });
    }

    fn place(&self, [x, y]: [f64; 2]) -> Option<[f64; 2]> {
        let [x, y] = [self.scales[0].share(x), 1.0 - self.scales[1].share(y)];
        (!(x + y).is_nan()).then_some([x * self.size[0], y * self.size[1]])
    }

    /// A path that joins points, with a gap at each NaN.
    fn path(&self, points: impl IntoIterator<Item = [f64; 2]>) -> String {
        let (mut path, mut drawing) = (String::new(), false);
        for point in points {
            let place = self.place(point);
            match place {
                Some([x, y]) if drawing => path += &format!("L{x:.1} {y:.1}"),
                Some([x, y]) => path += &format!("M{x:.1} {y:.1}h0"),
                None => {}
            }
            drawing = place.is_some();
        }
        path
    }

    pub fn curve(&mut self, points: impl IntoIterator<Item = [f64; 2]>, colour: &str) {
        self.marks.push(html! { path.curve stroke=(colour) d=(self.path(points)) {} });
    }

    /// A broad grey curve, for another to be drawn over.
    pub fn backdrop(&mut self, points: impl IntoIterator<Item = [f64; 2]>) {
        self.marks.push(html! { path.backdrop d=(self.path(points)) {} });
    }

    pub fn dots(&mut self, points: impl IntoIterator<Item = [f64; 2]>, colour: &str) {
        let apart = points.into_iter().flat_map(|point| [point, [f64::NAN; 2]]);
        self.marks.push(html! { path.dots stroke=(colour) d=(self.path(apart)) {} });
    }

    /// The dashed line on which the two values are equal, for axes with one scale.
    pub fn diagonal(&mut self) {
        let [width, height] = self.size;
        self.marks.push(html! { path.guide d=(format!("M0 {height:.0}L{width:.0} 0")) {} });
    }

    /// Shows which way named axes point, in the margin at a `share` of the height from the top.
    /// A direction is across and up.
    pub fn compass(&mut self, share: f64, axes: [(&str, [f64; 2]); 3]) {
        let [x, y] = [-LEFT / 2.0, share * self.size[1]];
        for (name, [across, up]) in axes {
            // The name keeps its distance from the tip, however short the axis looks.
            let reach = 14.0 + 6.0 / across.hypot(up);
            self.marks.push(html! {
                path.axis d=(format!("M{x} {y:.1}l{:.1} {:.1}", 14.0 * across, -14.0 * up)) {}
                text x=(px(x + reach * across)) y=(px(y - reach * up + 3.0)) text-anchor="middle" { (name) }
            });
        }
    }

    /// Fills the plot with an image, and puts its colour bar below.
    pub fn image(&mut self, address: &str, map: ColourMap, scale: Scale) {
        let ([width, height], bar) = (self.size, self.room);
        let y = px(height + self.below + 7.0);
        self.below += 17.0;
        let ticks = self.label_row(scale, bar);
        self.marks.push(html! {
            image width=(px(width)) height=(px(height)) preserveAspectRatio="none" href=(address) {}
            rect y=(y) width=(px(bar)) height="9" fill=(format!("url(#{map:?})")) {}
            path.frame d={ @for x in ticks { "M" (px(x)) " " (y) "v12" } } {}
        });
    }

    /// The figure. A `remark` follows its caption in smaller type, and may be empty.
    pub fn figure(self, caption: &str, remark: &str) -> Markup {
        let (width, height) = (self.left + self.room + 6.0, TOP + self.size[1] + self.below + 5.0);
        html! {
            figure {
                figcaption { (caption) @if !remark.is_empty() { " " small { (remark) } } }
                svg viewBox=(format!("-{} -{TOP} {width:.0} {height:.0}", self.left)) {
                    @for mark in self.marks { (mark) }
                }
            }
        }
    }
}
