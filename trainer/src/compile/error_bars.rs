//! Calibrated error bars: `std_dev[point] = level[point] · spread[region](inputs)`.
//!
//! The spread is a kernel's posterior deviation, which grows away from the runs. The levels come
//! from held-out errors, so they hold truncation as well; the compiled model's error is added.

use nalgebra::DMatrix;
use nirom_linalg::kernel::Shape;

use super::{
    builder::Builder,
    draw::{Design, Draw},
    features::{Centres, Series, Union},
    price::Price,
    program::Draft,
    spread::{MOST_RUNS, Spread, weighted_quantile},
    target::{Target, Teacher, Unseen},
    tree::Points,
};
use crate::TrainError;
use crate::fit::{Decoder, Fitted, Transform, block::Point, gp::Kernel, survey::spread};

/// The most points that the tiles are planned on.
const MOST_PLANNED: usize = 1 << 15;

/// The mean square error, in octaves, that storing the error bars may add to that of their best fit.
const ALLOWANCE: f64 = 0.02;

/// A point, and its standard deviation where the spread is 1.
pub type Level = (u32, f32);

/// The spreads of a model's regions, and the factor that gives its levels the right coverage.
pub struct ErrorBars<'f> {
    fitted: &'f Fitted,
    spreads: Vec<Spread>,
    factor: f64,
    /// The region with most of the error.
    main: usize,
}

impl<'f> ErrorBars<'f> {
    /// Calibrates on the decoders of the sample.
    pub fn new(fitted: &'f Fitted, decoders: &[Decoder], seed: u64) -> Self {
        let unit = &fitted.prepared.unit;
        let fresh = Draw::new(unit, seed, u64::MAX - 2).typical(128);
        let spreads =
            fitted.regions.iter().map(|region| Spread::new(region, &fitted.prepared, &fresh));
        let error = |region: &usize| decoders[*region].errors.iter().sum::<f64>();
        let main = (0..decoders.len()).max_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or(0);
        let mut bars = Self { fitted, spreads: spreads.collect(), factor: 1.0, main };

        let mut scores = Vec::new();
        for (region, decoder) in decoders.iter().enumerate() {
            let (levels, left_out) = (bars.levels(region, decoder), &bars.spreads[region].left_out);
            let step = decoder.points.len().div_ceil(512).max(1);
            for point in (0..decoder.points.len()).step_by(step) {
                let errors = decoder.residuals.column(point);
                let score = |(error, &run): (&f64, &usize)| {
                    (error.abs() / (levels[point] * left_out[run]), step)
                };
                scores.extend(errors.iter().zip(&decoder.probes).map(score));
            }
        }
        // A little over 95%, as held-out runs are a little easier than new ones.
        bars.factor = weighted_quantile(scores, 0.957) / 1.96;
        bars
    }

    /// Each point's deviation over its unit, where the spread is 1.
    pub fn levels(&self, region: usize, decoder: &Decoder) -> Vec<f64> {
        let left_out = &self.spreads[region].left_out;
        let level = |errors: &[f64]| {
            let scaled = errors
                .iter()
                .zip(&decoder.probes)
                .map(|(error, &run)| (error / left_out[run]).powi(2));
            self.factor * (scaled.sum::<f64>() / errors.len() as f64).sqrt().max(1e-9)
        };
        decoder.residuals.as_slice().chunks(decoder.probes.len()).map(level).collect()
    }

    /// A level with a further error, which is the same at all inputs.
    pub fn widened(&self, region: usize, level: f64, deviation: f64) -> f64 {
        level.hypot(deviation / self.spreads[region].usual)
    }

    /// The mean share of the variance at a usual input that is such a further error, given its
    /// deviation at each of the decoder's points.
    pub fn flat_share(
        &self,
        region: usize,
        decoder: &Decoder,
        deviation: impl Fn(&Point) -> f64,
    ) -> f64 {
        let levels = self.levels(region, decoder).into_iter().zip(&decoder.points);
        let shares = levels.map(|(level, point)| {
            1.0 - (level / self.widened(region, level, deviation(point))).powi(2)
        });
        // Part of that error grows towards the edges too.
        (shares.sum::<f64>() / decoder.points.len().max(1) as f64).min(0.6)
    }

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
            spread(levels.len(), MOST_PLANNED).into_iter().map(|row| levels[row]).collect();
        let multiplicity = levels.len() as f64 / sample.len() as f64;
        let unseen = (multiplicity > 1.0)
            .then(|| Unseen { multiplicity, importance: 1.0 / MOST_PLANNED as f64 });
        let targets = [self.target(self.points(&sample), flat, unseen, seed)];
        let build = |builder: Builder, bytes: usize| {
            let price = Price::new(ALLOWANCE / bytes as f64, None);
            let draft = Draft::new(builder, &targets, &self.fitted.prepared.domain, price);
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
        let region = |row: usize| usize::from(self.fitted.membership[levels[row].0 as usize]);
        let sampled = levels.len().min(MOST_PLANNED);
        Points {
            indices: levels.iter().map(|(index, _)| *index).collect(),
            offsets: levels
                .iter()
                .map(|&(_, level)| f64::from(level).clamp(1e-37, 1e37).log2())
                .collect(),
            weights: DMatrix::from_fn(levels.len(), self.spreads.len(), |row, k| {
                f64::from(region(row) == k)
            }),
            importance: vec![1.0 / sampled as f64; levels.len()],
        }
    }

    /// A short series for the growth towards the edges, and a dip at each run.
    fn target(&self, sample: Points, flat: &[f64], unseen: Option<Unseen>, seed: u64) -> Target {
        let (unit, kernel) = (&self.fitted.prepared.unit, &self.spreads[self.main].kernel);
        let runs = unit.select_rows(&spread(unit.nrows(), MOST_RUNS));
        let mut design = Draw::new(unit, seed, u64::MAX - 1).design(3 * runs.nrows() + 512, kernel);
        design.unit.rows_mut(0, runs.nrows()).copy_from(&runs);
        let octaves = self.spreads.iter().zip(flat).flat_map(|(spread, flat)| {
            let squared = move |variance| {
                (1.0 - flat) * spread.relative(variance).powi(2) + flat * spread.usual.powi(2)
            };
            spread
                .variances(&design.unit)
                .into_iter()
                .map(move |variance| 0.5 * squared(variance).log2())
        });
        let latents = DMatrix::from_iterator(design.unit.nrows(), self.spreads.len(), octaves);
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
