//! One component of a field as a figure: a curve, or a picture with a colour bar.

use super::{
    chart::{Chart, PLOT},
    colour::{CLEAR, ColourMap, shade},
    layout::{Geometry, Layout},
    projection::{self, AXES},
    raster::{Raster, UNCOVERED},
    scale::Scale,
};

/// The plot's width where two figures share a row.
const WIDE: f64 = 540.0;
/// The most contour lines in a picture.
const CONTOURS: usize = 16;

pub enum Canvas {
    Curve {
        /// Each value's position and index, from left to right.
        along: Vec<(f64, usize)>,
        name: String,
        resolution: usize,
    },
    Picture(Picture, Raster),
}

/// The frame of a picture.
pub struct Picture {
    pub scales: [Scale; 2],
    /// The axes' names, unless the view is oblique.
    pub axes: Option<[&'static str; 2]>,
    /// For each oblique view, from the top: where x, y and z point, across and up.
    views: Vec<[[f64; 2]; 3]>,
    size: [f64; 2],
    pub has_contours: bool,
}

impl Picture {
    /// Keeps the `aspect` (width over height), unless that would leave a sliver.
    pub fn new(scales: [Scale; 2], aspect: f64) -> Self {
        let aspect = if aspect.is_nan() { 1.0 } else { aspect.clamp(0.4, 7.0) };
        let width = if aspect > 2.0 { WIDE } else { PLOT[0] * aspect.min(1.0) };
        Self {
            scales,
            axes: None,
            views: Vec::new(),
            size: [width, width / aspect],
            has_contours: true,
        }
    }

    /// Holds these oblique views, one above the other. Each may be as large as a picture of its own.
    pub fn stack(&mut self, views: Vec<[[f64; 2]; 3]>) {
        let growth = (PLOT[0] / self.size[0]).min(views.len() as f64).max(1.0);
        (self.size, self.views) = (self.size.map(|side| growth * side), views);
    }

    /// A picture a quarter of the page wide has `resolution` pixels across.
    pub fn pixels(&self, resolution: usize) -> [usize; 2] {
        self.size.map(|side| (side / PLOT[0] * resolution as f64).ceil() as usize)
    }
}

impl Canvas {
    pub fn new(layout: &Layout, resolution: usize) -> Self {
        match layout.geometry {
            Geometry::Sequence => match &layout.axis {
                Some((name, values)) => Self::curve(values.clone(), name, resolution),
                None => Self::curve(
                    (0..layout.places).map(|at| at as f64).collect(),
                    "point",
                    resolution,
                ),
            },
            Geometry::Grid([rows, columns]) => {
                let scales = [columns, rows].map(|count| Scale::linear([0.0, count as f64 - 1.0]));
                let mut picture = Picture::new(scales, columns as f64 / rows as f64);
                picture.axes = Some(["column", "row"]);
                let raster = Raster::of_grid(picture.pixels(resolution), [rows, columns]);
                Self::Picture(picture, raster)
            }
            Geometry::Mesh { mesh, on_cells } => projection::canvas(mesh, on_cells, resolution),
        }
    }

    pub fn curve(positions: Vec<f64>, name: &str, resolution: usize) -> Self {
        let mut along: Vec<_> = positions.into_iter().zip(0..).collect();
        along.sort_by(|a, b| a.0.total_cmp(&b.0));
        Self::Curve { along, name: name.into(), resolution }
    }

    /// The CSS classes of a row of these figures.
    pub fn row_class(&self) -> &'static str {
        match self {
            Self::Picture(picture, _) if picture.size[0] > PLOT[0] => "row wide",
            _ => "row",
        }
    }

    /// Draws `values` on `scale`. A curve takes the `colour`, and shows `behind` in grey.
    pub fn draw(&self, values: &[f64], look: Look, behind: Option<&[f64]>) -> Chart {
        let Look { scale, map, colour, quantity } = look;
        match self {
            Self::Curve { along, name, resolution } => {
                let across = Scale::linear([along[0].0, along[along.len() - 1].0]);
                let mut chart = Chart::new([across, scale.padded()], PLOT, [name, quantity]);
                if let Some(behind) = behind {
                    chart.backdrop(outline(along, behind, *resolution));
                }
                chart.curve(outline(along, values, *resolution), colour);
                if along.len() <= 32 {
                    chart.dots(outline(along, values, 32), colour);
                }
                chart
            }
            Self::Picture(picture, raster) => {
                let painted = raster.paint(values, map == ColourMap::Errors);
                let step = (map == ColourMap::Values && picture.has_contours)
                    .then(|| scale.step(CONTOURS));
                let mut chart = match picture.axes {
                    Some(names) => Chart::new(picture.scales, picture.size, names),
                    None => Chart::bare(picture.scales, picture.size),
                };
                for (view, directions) in picture.views.iter().enumerate() {
                    let share = (view as f64 + 0.5) / picture.views.len() as f64;
                    chart.compass(share, [0, 1, 2].map(|axis| (AXES[axis], directions[axis])));
                }
                let indices = shades(&painted, raster.size[0], scale, step);
                chart.image(&map.image(&indices, raster.size), map, scale);
                chart
            }
        }
    }
}

/// How values are shown.
#[derive(Clone, Copy)]
pub struct Look<'a> {
    pub scale: Scale,
    pub map: ColourMap,
    pub colour: &'static str,
    /// What a curve's upright axis is called.
    pub quantity: &'a str,
}

/// A curve cut down to the lowest and highest point of each of `most` stretches.
fn outline(along: &[(f64, usize)], values: &[f64], most: usize) -> Vec<[f64; 2]> {
    let mut kept = Vec::new();
    for stretch in along.chunks(along.len().div_ceil(most)) {
        let points = stretch.iter().map(|&(x, index)| [x, values[index]]);
        let points = points.filter(|[_, value]| *value > UNCOVERED);
        let by_value = |a: &[f64; 2], b: &[f64; 2]| a[1].total_cmp(&b[1]);
        match points.clone().min_by(by_value).zip(points.max_by(by_value)) {
            Some((low, high)) => {
                kept.extend(if low[0] < high[0] { [low, high] } else { [high, low] })
            }
            None => kept.push([f64::NAN; 2]),
        }
    }
    kept.dedup();
    kept
}

/// Each pixel's palette index, with a contour where a multiple of `step` lies between neighbours.
fn shades(painted: &[f64], width: usize, scale: Scale, step: Option<f64>) -> Vec<u8> {
    let contours = step.map_or(Vec::new(), |step| contours(painted, width, step));
    let index = |(at, &value): (usize, &f64)| match value {
        UNCOVERED => CLEAR,
        _ => shade(scale.share(value), contours.get(at) == Some(&true)),
    };
    painted.iter().enumerate().map(index).collect()
}

/// Whether each pixel is on a contour. A rough field has none, as they would hide its colours.
fn contours(painted: &[f64], width: usize, step: f64) -> Vec<bool> {
    // The shift keeps a plateau on a round value, such as 0, from breaking up into specks.
    let mut bands = painted.to_vec();
    nirom_linalg::vectorised(
        #[inline(always)]
        || bands.iter_mut().for_each(|value| *value = (*value / step + 0.02).floor()),
    );
    let differ = |a: f64, b: f64| a != b && a != UNCOVERED && b != UNCOVERED;
    let mut contours = Vec::with_capacity(bands.len());
    for (index, row) in bands.chunks(width).enumerate() {
        let below = bands.get((index + 1) * width..(index + 2) * width).unwrap_or(row);
        let right = |at: usize| row[(at + 1).min(width - 1)];
        contours
            .extend((0..width).map(|at| differ(row[at], right(at)) | differ(row[at], below[at])));
    }
    let covered = bands.iter().filter(|&&band| band != UNCOVERED).count();
    if 4 * contours.iter().filter(|&&on| on).count() < covered { contours } else { Vec::new() }
}
