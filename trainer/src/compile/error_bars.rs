//! The program for calibrated error bars: `std_dev[point] = level[point] · shape[region](inputs)`.
//!
//! The calibration gives both factors for the f64 model. The blob's own difference from that
//! model is added here, and the logarithm of the product is compiled as a field's is.

use nalgebra::DMatrix;
use nirom_linalg::kernel::{Shape, squared_distances};

use super::{
    approximate::{Centres, Design, Series, Union},
    check::AddedError,
    cost_model::Price,
    draft::{Draft, TileRows},
    tile::{AffinePoints, Target, TargetSpec, Unseen},
};
use crate::{
    Rom, TrainError,
    graph::Program,
    reduce::Transform,
    regress::gp::Kernel,
    subsample::{quantile, subsample},
    uncertainty::Calibrated,
    work_limits::POSTERIOR_RUNS,
};

/// The most points that the tiles are planned on, or that are rounded at once.
const MOST_PLANNED: usize = 1 << 15;

/// The mean square error, in octaves, that storing the error bars may add to that of their best fit.
const ALLOWANCE: f64 = 0.02;

/// Error bars matter most at the edges, where their series could overshoot by octaves.
const EDGE_WEIGHT: f64 = 0.3;

/// A point's index, and its standard deviation where its region's shape is 1.
pub type Level = (u32, f32);

/// A calibrated model, and how its blob differs from it.
pub struct ErrorBars<'r> {
    pub rom: &'r Rom,
    pub added: &'r AddedError<'r>,
}

impl ErrorBars<'_> {
    /// Each point's deviation that is the same at all inputs: the blob's own, and that of rounding them.
    fn flat_deviations(&self, points: &Calibrated) -> impl Iterator<Item = f64> {
        self.added
            .of(points)
            .zip(&points.rounding)
            .map(|(added, rounding)| added.typical.hypot(*rounding))
    }

    /// The levels of each region's points, by ascending index.
    pub fn levels(&self, regions: &[Calibrated]) -> Vec<Level> {
        let mut levels = Vec::new();
        for (calibration, own) in self.rom.calibration.regions.iter().zip(regions) {
            for ((point, &level), flat) in
                own.points.iter().zip(&own.levels).zip(self.flat_deviations(own))
            {
                levels.push((
                    point.index,
                    (calibration.widened(level, flat) * point.error_scale()) as f32,
                ));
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
        let regions = self.rom.sample.len();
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
        let octaves = self.rom.calibration.regions.iter().zip(&self.rom.sample).flat_map(
            |(calibration, own)| {
                let (flat, std) = (
                    calibration.flat_share(&own.levels, self.flat_deviations(own)),
                    &calibration.relative_std,
                );
                std.posterior.variances(unit).into_iter().map(move |variance| {
                    0.5 * ((1.0 - flat) * std.of_variance(variance).powi(2)
                        + flat * std.usual.powi(2))
                    .log2()
                })
            },
        );
        DMatrix::from_iterator(unit.nrows(), self.rom.sample.len(), octaves)
    }

    /// The features are a short series for the growth towards the edges, and a dip at each run.
    fn target(&self, levels: &[Level]) -> Target {
        let unit = &self.rom.surrogate.data.unit;
        // The region with most of the error shapes the features for all.
        let error = |region: &usize| self.rom.sample[*region].expected.iter().sum::<f64>();
        let main =
            (0..self.rom.sample.len()).max_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or(0);
        let kernel = &self.rom.surrogate.regions[main].kernel;
        let runs = unit.select_rows(&subsample(unit.nrows(), POSTERIOR_RUNS));
        let mut draw = self.rom.surrogate.data.draw(self.rom.seed, u64::MAX - 1);
        let mut design = Design::new(&mut draw, 3 * runs.nrows() + 512, kernel, EDGE_WEIGHT);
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
    let nearest = squared.column_iter().map(|to| (to.min().sqrt(), 1.0));
    let median = quantile(nearest, 0.5);
    dip.scales.iter_mut().for_each(|scale| *scale -= (0.7 * median.max(1e-6)).ln());
    dip
}
