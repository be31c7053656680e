//! Calibrated error bars: `std_dev[point] = level[point] · spread[region](inputs)`.
//!
//! The spread is a kernel's posterior deviation, which grows away from the runs. The levels come
//! from held-out errors, so they hold truncation as well; the compiled model's error is added.

use nalgebra::DMatrix;
use nirom_linalg::kernel::Shape;

use super::{
    builder::Builder,
    design::Design,
    features::{Centres, Series, Union},
    price::Price,
    program::Draft,
    target::{Target, Teacher, Unseen},
    tree::Points,
};
use crate::{
    TrainError,
    data::Draw,
    reduce::Transform,
    regress::{Surrogate, gp::Kernel},
    subsample::subsample,
    uncertainty::{Calibration, MOST_RUNS, weighted_quantile},
};

/// The most points that the tiles are planned on.
const MOST_PLANNED: usize = 1 << 15;

/// The mean square error, in octaves, that storing the error bars may add to that of their best fit.
const ALLOWANCE: f64 = 0.02;

/// A point, and its standard deviation where the spread is 1.
pub type Level = (u32, f32);

/// A calibrated model, whose error bars are to be compiled.
pub struct ErrorBars<'r> {
    pub surrogate: &'r Surrogate,
    pub calibration: &'r Calibration,
}

impl ErrorBars<'_> {
    /// Adds the program for points with these indices and levels, and for those that have none.
    ///
    /// Each region's spread is levelled by its `flat` share.
    ///
    /// It is lean, with no dips at the runs, if the full one would take over a quarter of `flash`.
    pub fn program(
        &self,
        builder: Builder,
        levels: Vec<Level>,
        flat: &[f64],
        zeros: &[(u32, f32)],
        flash: Option<usize>,
        seed: u64,
    ) -> Result<Builder, TrainError> {
        let sample: Vec<_> =
            subsample(levels.len(), MOST_PLANNED).into_iter().map(|row| levels[row]).collect();
        let multiplicity = levels.len() as f64 / sample.len() as f64;
        let unseen = (multiplicity > 1.0)
            .then(|| Unseen { multiplicity, importance: 1.0 / MOST_PLANNED as f64 });
        let targets = [self.target(self.points(&sample), flat, unseen, seed)];
        let build = |builder: Builder, bytes: usize| {
            let price = Price::new(ALLOWANCE / bytes as f64, None);
            let draft = Draft::new(builder, &targets, &self.surrogate.data.domain, price);
            let rows = match unseen {
                None => draft.sample_rows(|index| index).0,
                // In pieces, as encoding holds several copies of its points.
                Some(_) => {
                    let encode = |levels| draft.rows(vec![self.points(levels)]);
                    let mut pieces = levels.chunks(1 << 15).map(encode);
                    let mut rows = pieces.next().expect("some points are unseen");
                    pieces.for_each(|later| rows.append(later));
                    rows
                }
            };
            draft.finish(Some(rows), zeros)
        };
        let (before, bytes) = (builder.bytes(), 2500 + levels.len() / 2);
        let Some(flash) = flash else { return build(builder, bytes) };
        let full = build(builder.clone(), bytes)?;
        if 4 * (full.bytes() - before) > flash {
            build(builder, 100 + levels.len() / 8)
        } else {
            Ok(full)
        }
    }

    /// Points as `log₂ std_dev = log₂ level + log₂ spread`, given each one's index and level.
    fn points(&self, levels: &[Level]) -> Points {
        let region = |row: usize| usize::from(self.surrogate.membership[levels[row].0 as usize]);
        let sampled = levels.len().min(MOST_PLANNED);
        Points {
            indices: levels.iter().map(|(index, _)| *index).collect(),
            offsets: levels
                .iter()
                .map(|&(_, level)| f64::from(level).clamp(1e-37, 1e37).log2())
                .collect(),
            weights: DMatrix::from_fn(
                levels.len(),
                self.calibration.relative_stds.len(),
                |row, k| f64::from(region(row) == k),
            ),
            importance: vec![1.0 / sampled as f64; levels.len()],
        }
    }

    /// A short series for the growth towards the edges, and a dip at each run.
    fn target(&self, sample: Points, flat: &[f64], unseen: Option<Unseen>, seed: u64) -> Target {
        let (unit, kernel) = (
            &self.surrogate.data.unit,
            &self.calibration.relative_stds[self.calibration.main].posterior.kernel,
        );
        let runs = unit.select_rows(&subsample(unit.nrows(), MOST_RUNS));
        let mut design =
            Design::new(&mut Draw::new(unit, seed, u64::MAX - 1), 3 * runs.nrows() + 512, kernel);
        design.unit.rows_mut(0, runs.nrows()).copy_from(&runs);
        let octaves = self.calibration.relative_stds.iter().zip(flat).flat_map(|(spread, flat)| {
            let squared = move |variance| {
                (1.0 - flat) * spread.relative(variance).powi(2) + flat * spread.usual.powi(2)
            };
            spread
                .posterior
                .variances(&design.unit)
                .into_iter()
                .map(move |variance| 0.5 * squared(variance).log2())
        });
        let latents = DMatrix::from_iterator(
            design.unit.nrows(),
            self.calibration.relative_stds.len(),
            octaves,
        );
        let teacher = Teacher {
            transform: Transform::Log,
            design,
            latents,
            sample,
            unseen,
            allowance: ALLOWANCE,
        };
        Target::new(teacher, |design: &Design, coordinates: &DMatrix<f64>| {
            let (series, _) =
                Series::grow(kernel, design, coordinates, ALLOWANCE, 24 + 4 * kernel.inputs());
            let mut sets = Centres::of_parts(&dip_kernel(kernel, &runs), &runs);
            sets.insert(0, Box::new(series));
            vec![Box::new(Union(sets))]
        })
    }
}

/// A bell in the kernel's metric, about as wide as the gap between neighbouring runs.
fn dip_kernel(kernel: &Kernel, runs: &DMatrix<f64>) -> Kernel {
    let mut dip = Kernel::plain(Shape::Rbf, kernel.inputs());
    (dip.scales, dip.warps) = (kernel.scales.clone(), kernel.warps.clone());
    let g = dip.features(runs).g;
    let mut squared = nirom_linalg::kernel::squared_distances(&g, &g);
    squared.fill_diagonal(f64::INFINITY);
    let gap =
        weighted_quantile(squared.column_iter().map(|to| (to.min().sqrt(), 1)).collect(), 0.5);
    dip.scales.iter_mut().for_each(|scale| *scale -= (0.7 * gap.max(1e-6)).ln());
    dip
}
