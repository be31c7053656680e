//! For each pixel of a picture, the places whose values it blends.

/// The value of a pixel that nothing covers, and of a missing point, which is left blank.
pub const UNCOVERED: f64 = f64::NEG_INFINITY;

/// A place at pixel coordinates from the top left, with a height towards the viewer.
#[derive(Clone, Copy)]
pub struct Vertex {
    pub at: [f64; 3],
    pub place: u32,
}

#[derive(Clone, Copy)]
struct Pixel {
    places: [u32; 4],
    weights: [f32; 4],
    /// −∞ while nothing covers the pixel.
    height: f32,
}

pub struct Raster {
    pub size: [usize; 2],
    pixels: Vec<Pixel>,
    /// Each place's pixel, if places outnumber pixels and none is hidden.
    homes: Vec<u32>,
}

impl Raster {
    pub fn new(size: [usize; 2]) -> Self {
        let empty = Pixel { places: [0; 4], weights: [0.0; 4], height: f32::NEG_INFINITY };
        Self { size, pixels: vec![empty; size[0] * size[1]], homes: Vec::new() }
    }

    /// Bilinear interpolation in a grid whose first row is at the bottom.
    pub fn of_grid(size: [usize; 2], [rows, columns]: [usize; 2]) -> Self {
        let [width, height] = size;
        let between = |pixels: usize, count: usize| {
            let place = |pixel: usize| (pixel as f64 + 0.5) / pixels as f64 * (count - 1) as f64;
            Vec::from_iter((0..pixels).map(place).map(|at| (at as usize, at.fract() as f32)))
        };
        let (across, mut pixels) = (between(width, columns), Vec::with_capacity(width * height));
        for (row, v) in between(height, rows).into_iter().rev() {
            pixels.extend(across.iter().map(|&(column, u)| Pixel {
                places: [0, 1, columns, columns + 1].map(|to| (row * columns + column + to) as u32),
                weights: [(1.0 - u) * (1.0 - v), u * (1.0 - v), (1.0 - u) * v, u * v],
                height: 0.0,
            }));
        }
        let mut raster = Self { size, pixels, homes: Vec::new() };
        let share = |index: usize, count: usize| index as f64 / (count - 1) as f64;
        raster.keep_peaks((0..rows * columns).map(|place| {
            let [x, y] = [share(place % columns, columns), 1.0 - share(place / columns, rows)];
            [x * width as f64, y * height as f64]
        }));
        raster
    }

    /// Notes where each place lies, so that [`Self::paint`] can show peaks between the pixels.
    pub fn keep_peaks(&mut self, places: impl ExactSizeIterator<Item = [f64; 2]>) {
        if 4 * places.len() > self.pixels.len() {
            self.homes = places.map(|at| self.index(at) as u32).collect();
        }
    }

    fn index(&self, [x, y]: [f64; 2]) -> usize {
        (y as usize).min(self.size[1] - 1) * self.size[0] + (x as usize).min(self.size[0] - 1)
    }

    /// Offers each pixel whose centre is in a box to `cover`, and keeps what is nearest the viewer.
    fn fill(&mut self, bounds: [[f64; 2]; 2], cover: impl Fn(f64, f64) -> Option<Pixel>) {
        let [columns, rows] = [0, 1].map(|axis| {
            let [first, end] = bounds[axis].map(|edge| (edge + 0.5) as usize);
            first..end.min(self.size[axis])
        });
        for (row, column) in rows.flat_map(|row| columns.clone().map(move |column| (row, column))) {
            let pixel = &mut self.pixels[row * self.size[0] + column];
            let covering = cover(column as f64 + 0.5, row as f64 + 0.5);
            *pixel = covering.filter(|new| new.height > pixel.height).unwrap_or(*pixel);
        }
    }

    pub fn triangle(&mut self, corners: [Vertex; 3]) {
        let bounds = [0, 1].map(|axis| {
            let [a, b, c] = corners.map(|corner| corner.at[axis]);
            [a.min(b).min(c), a.max(b).max(c)]
        });
        let ([a, b, c], [i, j, k]) = (corners.map(|v| v.at), corners.map(|v| v.place));
        self.fill(bounds, |x, y| {
            let area = |p: [f64; 3], q: [f64; 3]| (p[0] - x) * (q[1] - y) - (q[0] - x) * (p[1] - y);
            let areas = [area(b, c), area(c, a), area(a, b)];
            let [u, v, w] = areas.map(|area| area / areas.iter().sum::<f64>());
            [u, v, w].iter().all(|weight| (-1e-9..2.0).contains(weight)).then(|| Pixel {
                places: [i, j, k, k],
                weights: [u as f32, v as f32, w as f32, 0.0],
                height: (u * a[2] + v * b[2] + w * c[2]) as f32,
            })
        });
    }

    /// A ball, so that of two at one height the closer centre wins a pixel.
    pub fn ball(&mut self, Vertex { at, place }: Vertex, radius: f64) {
        self.fill([0, 1].map(|axis| [at[axis] - radius, at[axis] + radius]), |x, y| {
            let rise = radius * radius - (x - at[0]).powi(2) - (y - at[1]).powi(2);
            let height = (at[2] + rise.sqrt()) as f32;
            (rise > 0.0).then_some(Pixel {
                places: [place; 4],
                weights: [1.0, 0.0, 0.0, 0.0],
                height,
            })
        });
    }

    /// Each pixel's value, or [`UNCOVERED`]. With `peaks`, that is at least its places' highest.
    pub fn paint(&self, values: &[f64], peaks: bool) -> Vec<f64> {
        let blend = |pixel: &Pixel| {
            // An undefined value takes only the pixels in which it weighs most.
            let (mut sum, mut total, mut missing) = (0.0, 0.0, 0.0);
            for (place, weight) in pixel.places.iter().zip(&pixel.weights) {
                let (value, weight) = (values[*place as usize], f64::from(*weight));
                if value.is_finite() {
                    (sum, total) = (sum + weight * value, total + weight);
                } else if value == UNCOVERED {
                    missing += weight;
                }
            }
            let undefined = if 2.0 * missing > 1.0 - total { UNCOVERED } else { f64::NAN };
            if total >= 0.5 { sum / total } else { undefined }
        };
        let paint = |pixel: &Pixel| if pixel.height.is_finite() { blend(pixel) } else { UNCOVERED };
        let mut painted: Vec<f64> = self.pixels.iter().map(paint).collect();
        for (&home, &value) in self.homes.iter().zip(values).filter(|_| peaks) {
            let pixel = &mut painted[home as usize];
            *pixel = if *pixel == UNCOVERED { value } else { pixel.max(value) };
        }
        painted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_triangle_reproduces_a_plane_and_hides_what_is_behind() {
        let mut raster = Raster::new([4, 4]);
        let corners = [[0.0, 0.0], [4.0, 0.0], [0.0, 4.0]];
        for (first, height) in [(0, 1.0), (3, 0.0)] {
            let vertex = |k: usize| Vertex {
                at: [corners[k][0], corners[k][1], height],
                place: first + k as u32,
            };
            raster.triangle([0, 1, 2].map(vertex));
        }
        let painted = raster.paint(&[0.0, 4.0, 40.0, -1.0, -1.0, -1.0], false);
        assert_eq!([painted[1], painted[8], painted[15]], [6.5, 25.5, UNCOVERED]);
    }

    #[test]
    fn a_missing_point_is_blank_and_an_undefined_one_is_not() {
        let painted =
            Raster::of_grid([4, 1], [2, 2]).paint(&[UNCOVERED, 3.0, UNCOVERED, 3.0], false);
        assert_eq!(painted, [UNCOVERED, UNCOVERED, 3.0, 3.0]);
        assert!(Raster::of_grid([1, 1], [2, 2]).paint(&[f64::NAN; 4], false)[0].is_nan());
    }

    #[test]
    fn a_spike_in_a_fine_grid_still_shows() {
        let mut values = vec![0.0; 100 * 100];
        values[97] = 5.0;
        let painted = Raster::of_grid([4, 4], [100, 100]).paint(&values, true);
        assert_eq!(painted.iter().position(|&value| value == 5.0), Some(15));
    }
}
