//! Figures with two axes, as inline SVG.

use super::{colour::ColourMap, html::Html, scale::Scale};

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
    /// How far the labels reach below the plot.
    below: f64,
    body: Html,
}

impl Chart {
    /// An empty plot with no axes.
    pub fn bare(scales: [Scale; 2], size: [f64; 2]) -> Self {
        Self { scales, size, room: size[0].max(PLOT[0]), below: 2.0, body: Html::default() }
    }

    /// A plot with a grid and labelled axes. A name may be empty.
    pub fn new(scales: [Scale; 2], size: [f64; 2], [x_name, y_name]: [&str; 2]) -> Self {
        let (mut chart, [width, height]) = (Self::bare(scales, size), size);
        let mut grid = Html::default();
        for (share, label) in scales[1].ticks(((height / 30.0) as usize).max(3)) {
            let y = height * (1.0 - share);
            write!(grid, "M-3 {y:.1}H{width:.0}");
            write!(
                chart.body,
                r#"<text x="-6" y="{:.0}" text-anchor="end">{label}</text>"#,
                y + 3.5
            );
        }
        for x in chart.label_row(scales[0], width) {
            write!(grid, "M{x:.1} 0v{:.0}", height + 3.0);
        }
        write!(chart.body, r#"<path class="grid" d="{}"/>"#, grid.0);
        write!(chart.body, r#"<rect class="frame" width="{width:.1}" height="{height:.1}"/>"#);
        if !x_name.is_empty() {
            chart.below += LINE - 2.0;
            chart.centred(x_name, width / 2.0);
        }
        if !y_name.is_empty() {
            let place = format!(r#"transform="rotate(-90)" x="{:.0}" y="-37""#, -height / 2.0);
            write!(chart.body, r#"<text {place} text-anchor="middle">{y_name}</text>"#);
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

    fn centred(&mut self, text: &str, x: f64) {
        let y = self.size[1] + self.below;
        write!(self.body, r#"<text x="{x:.0}" y="{y:.0}" text-anchor="middle">{text}</text>"#);
    }

    fn place(&self, [x, y]: [f64; 2]) -> Option<[f64; 2]> {
        let [x, y] = [self.scales[0].share(x), 1.0 - self.scales[1].share(y)];
        (!(x + y).is_nan()).then_some([x * self.size[0], y * self.size[1]])
    }

    /// Joins points, with a gap at each NaN. `style` holds the path's attributes.
    pub fn line(&mut self, points: impl IntoIterator<Item = [f64; 2]>, style: &str) {
        write!(self.body, r#"<path {style} d=""#);
        let mut drawing = false;
        for point in points {
            let place = self.place(point);
            match place {
                Some([x, y]) if drawing => write!(self.body, "L{x:.1} {y:.1}"),
                Some([x, y]) => write!(self.body, "M{x:.1} {y:.1}h0"),
                None => {}
            }
            drawing = place.is_some();
        }
        write!(self.body, r#""/>"#);
    }

    pub fn curve(&mut self, points: impl IntoIterator<Item = [f64; 2]>, colour: &str) {
        self.line(points, &format!(r#"stroke="{colour}" stroke-width="1.5""#));
    }

    pub fn dots(&mut self, points: impl IntoIterator<Item = [f64; 2]>, colour: &str) {
        let apart = points.into_iter().flat_map(|point| [point, [f64::NAN; 2]]);
        self.line(apart, &format!(r#"stroke="{colour}" stroke-width="3.5" opacity=".65""#));
    }

    /// The dashed line on which the two values are equal, for axes with one scale.
    pub fn diagonal(&mut self) {
        write!(
            self.body,
            r#"<path class="guide" d="M0 {:.0}L{:.0} 0"/>"#,
            self.size[1], self.size[0]
        );
    }

    /// Fills the plot with an image, and puts its colour bar below.
    pub fn image(&mut self, address: &str, map: ColourMap, scale: Scale) {
        let ([width, height], bar) = (self.size, self.room);
        let size = format!(r#"width="{width:.1}" height="{height:.1}" preserveAspectRatio="none""#);
        write!(self.body, r#"<image {size} href="{address}"/>"#);
        let y = height + self.below + 7.0;
        write!(self.body, r#"<rect y="{y:.0}" width="{bar:.0}" height="9" fill="url(#{map:?})"/>"#);
        self.below += 17.0;
        let marks = self.label_row(scale, bar).into_iter().map(|x| format!("M{x:.1} {y:.0}v12"));
        write!(self.body, r#"<path class="frame" d="{}"/>"#, marks.collect::<String>());
    }

    /// Appends the figure. The caption is markup.
    pub fn write(self, page: &mut Html, caption: &str) {
        let (width, height) = (LEFT + self.room + 6.0, TOP + self.size[1] + self.below + 5.0);
        writeln!(
            page,
            "<figure><figcaption>{caption}</figcaption>\
             <svg viewBox=\"-{LEFT} -{TOP} {width:.0} {height:.0}\">{}</svg></figure>",
            self.body.0
        );
    }
}
