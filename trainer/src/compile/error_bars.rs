//! The program for calibrated error bars: `std_dev[point] = level[point] · shape[region](inputs)`.
//!
//! The [`Calibration`] gives both factors for the f64 model. The blob's own difference from that
//! model is added here, and the logarithm of the product is compiled as a field's is.

use nalgebra::DMatrix;
use nirom_linalg::kernel::{Shape, squared_distances};

use super::{
    approximate::{Centres, Design, Series, Union},
    check::{Measured, Reference},
    cost_model::Price,
    draft::{Draft, TileRows},
    field::ErrorWeights,
    tile::{AffinePoints, Target, TargetSpec, Unseen},
};
use crate::{
    Rom, TrainError,
    data::{Draw, Point},
    graph::Program,
    reduce::Transform,
    regress::{Decoder, gp::Kernel},
    subsample::subsample,
    uncertainty::{Calibration, MOST_RUNS, weighted_quantile},
};

/// The most points that the tiles are planned on, or that are rounded at once.
const MOST_PLANNED: usize = 1 << 15;

/// The mean square error, in octaves, that storing the error bars may add to that of their best fit.
const ALLOWANCE: f64 = 0.02;

/// A point's index, and its standard deviation where its region's shape is 1.
pub type Level = (u32, f32);

/// A calibrated model, and how its blob differs from it.
pub struct ErrorBars<'r> {
    rom: &'r Rom,
    calibration: &'r Calibration,
    reference: &'r Reference,
    weights: &'r ErrorWeights,
    measured: &'r Measured,
    /// The weighted mean of (deviation / part's NRMSE)² over the sampled points.
    mean_square: f64,
}

impl<'r> ErrorBars<'r> {
    pub fn new(
        rom: &'r Rom,
        calibration: &'r Calibration,
        reference: &'r Reference,
        weights: &'r ErrorWeights,
        measured: &'r Measured,
    ) -> Self {
        let sampled = reference.points.iter().zip(&measured.deviations);
        let mean_square = (sampled.filter(|(point, _)| point.counts()))
            .map(|(point, d)| weights.relative(point, d * d / weights.part_nrmse(point)))
            .sum();
        Self { rom, calibration, reference, weights, measured, mean_square }
    }

    /// The blob's deviation from the f64 model at a point, if it is sampled.
    fn measured_deviation(&self, point: &Point) -> Option<f64> {
        self.reference.place(point.index).map(|place| self.measured.deviations[place])
    }

    /// The same at any point, given the fit's `error` there.
    ///
    /// A deviation d is a distortion of d² / 2e, and one price makes that about equal at all points.
    /// So d² is in proportion to the error e, by a factor that the sampled points give.
    fn deviation(&self, point: &Point, error: f64) -> f64 {
        self.measured_deviation(point).unwrap_or_else(|| {
            let weights = self.weights;
            (self.mean_square * weights.part_nrmse(point) * weights.floored(point, error)).sqrt()
        })
    }

    /// The levels of the points of each region's decoder, by ascending index.
    pub fn levels(&self, decoders: &[Decoder]) -> Vec<Level> {
        let mut levels = Vec::new();
        for (region, decoder) in decoders.iter().enumerate() {
            for (own, level) in self.calibration.levels(region, decoder).into_iter().enumerate() {
                let point = &decoder.points[own];
                let deviation = self.deviation(point, decoder.errors[own]);
                let widened = self.calibration.widened(region, level, deviation);
                levels.push((point.index, (widened * point.error_scale()) as f32));
            }
        }
        levels.sort_unstable_by_key(|(index, _)| *index);
        levels
    }

    /// The program for the points with these `levels`, and for the constant ones, which are `zeros`.
    ///
    /// The price is the allowance over the bytes that the program should take. If it takes over a
    /// quarter of `flash`, it is made again at a far higher price, which drops the dips at the runs.
    pub fn program(
        &self,
        levels: &[Level],
        zeros: &[(u32, f32)],
        flash: Option<usize>,
    ) -> Result<Program, TrainError> {
        let targets = [self.target(levels)];
        let build = |bytes: usize| {
            let price = Price::new(ALLOWANCE / bytes as f64, None);
            let draft = Draft::new(&targets, &self.rom.surrogate.data.domain, price);
            if levels.len() <= MOST_PLANNED {
                return draft.program(draft.sample_rows(|index| index).0, zeros);
            }
            let mut rows = TileRows::default();
            for piece in levels.chunks(MOST_PLANNED) {
                rows.append(draft.rows(vec![self.points(piece)]));
            }
            draft.program(rows, zeros)
        };
        let full = build(2500 + levels.len() / 2);
        Ok(match flash {
            Some(flash) if 4 * full.weight_bytes()? > flash => {
                drop(full);
                build(100 + levels.len() / 8)
            }
            _ => full,
        })
    }

    /// Points as `log₂ std_dev = log₂ level + log₂ shape`, with a latent value for each region.
    fn points(&self, levels: &[Level]) -> AffinePoints {
        let region =
            |row: usize| usize::from(self.rom.surrogate.membership[levels[row].0 as usize]);
        let octaves = |&(_, level): &Level| f64::from(level).clamp(1e-37, 1e37).log2();
        let regions = self.rom.decoders.len();
        AffinePoints {
            indices: levels.iter().map(|(index, _)| *index).collect(),
            offsets: levels.iter().map(octaves).collect(),
            weights: DMatrix::from_fn(levels.len(), regions, |row, k| f64::from(region(row) == k)),
            importance: vec![1.0 / levels.len() as f64; levels.len()],
        }
    }

    /// `log₂ shape` of each region at the `unit` inputs: rows × regions.
    ///
    /// `shape² = (1 − f) s(x)² + f s̄²`, for the relative deviation s and its usual value s̄. The
    /// share f of the variance is the blob's own error, which does not fall near the runs.
    fn log_shapes(&self, unit: &DMatrix<f64>) -> DMatrix<f64> {
        let regions = self.rom.decoders.iter().zip(&self.calibration.relative_stds).enumerate();
        let octaves = regions.flat_map(|(region, (decoder, std))| {
            let deviation = |point: &Point| self.measured_deviation(point).unwrap_or(0.0);
            let flat = self.calibration.flat_share(region, decoder, deviation);
            std.posterior.variances(unit).into_iter().map(move |variance| {
                0.5 * ((1.0 - flat) * std.relative(variance).powi(2) + flat * std.usual.powi(2))
                    .log2()
            })
        });
        DMatrix::from_iterator(unit.nrows(), self.rom.decoders.len(), octaves)
    }

    /// The features are a short series for the growth towards the edges, and a dip at each run.
    fn target(&self, levels: &[Level]) -> Target {
        let unit = &self.rom.surrogate.data.unit;
        let kernel = &self.calibration.relative_stds[self.calibration.main].posterior.kernel;
        let runs = unit.select_rows(&subsample(unit.nrows(), MOST_RUNS));
        let mut draw = Draw::new(unit, self.rom.seed, u64::MAX - 1);
        let mut design = Design::new(&mut draw, 3 * runs.nrows() + 512, kernel);
        design.unit.rows_mut(0, runs.nrows()).copy_from(&runs);

        let sample = subsample(levels.len(), MOST_PLANNED).into_iter().map(|row| levels[row]);
        let spec = TargetSpec {
            transform: Transform::Log,
            latents: self.log_shapes(&design.unit),
            design,
            sample: self.points(&Vec::from_iter(sample)),
            unseen: (levels.len() > MOST_PLANNED).then(|| Unseen {
                multiplicity: levels.len() as f64 / MOST_PLANNED as f64,
                importance: 1.0 / MOST_PLANNED as f64,
            }),
            allowance: ALLOWANCE,
        };
        Target::new(spec, |design: &Design, coordinates: &DMatrix<f64>| {
            let (series, _) =
                Series::grow(kernel, design, coordinates, ALLOWANCE, 24 + 4 * kernel.inputs());
            let mut sets = Centres::of_parts(&dip_kernel(kernel, &runs), &runs);
            sets.insert(0, Box::new(series));
            vec![Box::new(Union(sets))]
        })
    }
}

/// An RBF kernel in the same metric, whose length scale is 0.7 of the median distance from a run
/// to its nearest neighbour.
fn dip_kernel(kernel: &Kernel, runs: &DMatrix<f64>) -> Kernel {
    let mut dip = Kernel::plain(Shape::Rbf, kernel.inputs());
    (dip.scales, dip.warps) = (kernel.scales.clone(), kernel.warps.clone());
    let g = dip.features(runs).g;
    let mut squared = squared_distances(&g, &g);
    squared.fill_diagonal(f64::INFINITY);
    let nearest = squared.column_iter().map(|to| (to.min().sqrt(), 1));
    let median = weighted_quantile(nearest.collect(), 0.5);
    dip.scales.iter_mut().for_each(|scale| *scale -= (0.7 * median.max(1e-6)).ln());
    dip
}
