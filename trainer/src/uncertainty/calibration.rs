//! The one calibration: a point's error at inputs x has the deviation `level · s(x)`, and that of
//! rounding the inputs to f32.
//!
//! `s` is its region's [`RelativeStd`]. The level is the weighted root mean square of its held-out
//! residuals, each over its own `s`. So it holds truncation as well, and held-out runs that were easier
//! or harder than accepted inputs still give the error at those. It is that of the hardest kind of fold,
//! times the region's [`optimism`].
//!
//! - The expected error is the level times the root mean square of `s` over accepted inputs.
//! - An error bar is `level · s(x)` times one factor, which makes 1.96 bars cover nearly 95% of the residuals
//!   whatever their distribution, and times [`few_sets`].

use std::ops::Deref;

use nalgebra::DMatrix;
use nirom_linalg::host;

use super::relative_std::RelativeStd;
use crate::{
    data::Point,
    regress::{Decoder, HeldOutRow, Region, Surrogate},
    subsample::{quantile, subsample},
    validate::{FoldKind, root_mean_squares},
};

/// Accepted inputs over which `s` is averaged, and at which rounding is tried.
const FRESH_INPUTS: usize = 512;
const ROUNDED_INPUTS: usize = 24;
/// The most points of a region whose residuals set the factor.
const SCORED_POINTS: usize = 512;
/// The half-width of a 95% interval of a normal distribution, in deviations.
pub const INTERVAL: f64 = 1.96;
/// A new run errs by about this many times what the regression's own leave-one-out error says.
const LEFT_OUT_FACTOR: f64 = 1.25;
/// The share of the residuals that the bars cover before they are widened, which brings it to over 95%.
const COVERED: f64 = 0.94;
/// The least [`optimism`]: choices of transform, region and rank also saw the held-out runs.
const OPTIMISM: f64 = 1.05;
/// Compression is held to this NRMSE at most, so that even a poor model keeps to its runs.
const LARGEST_TOLERANCE: f64 = 0.1;

/// What turns any decoder's residuals into errors to expect.
pub struct Calibration {
    pub regions: Vec<RegionCalibration>,
    /// From levels to error bars.
    factor: f64,
}

pub struct RegionCalibration {
    pub relative_std: RelativeStd,
    /// The changes in the latent values that rounding some inputs to f32 makes.
    rounding: DMatrix<f64>,
    /// From the level of these runs' residuals to that of new runs.
    optimism: f64,
    /// Whether compression is held to the leave-one-out error, which is far less than the expected one
    /// on the lines of a grid, or where a few held-out runs were very hard.
    is_held_to_left_out: bool,
}

/// A decoder with the errors of its points, each over the point's error scale.
pub struct Calibrated {
    pub decoder: Decoder,
    /// The NRMSE to expect on accepted inputs.
    pub expected: Vec<f64>,
    /// The error that compression is held to: that, or the leave-one-out error if that is less.
    pub tolerances: Vec<f64>,
    /// The error bar where `s` is 1, without rounding.
    pub levels: Vec<f64>,
    /// The deviation that rounding the inputs causes.
    pub rounding: Vec<f64>,
}

impl Deref for Calibrated {
    type Target = Decoder;

    fn deref(&self) -> &Decoder {
        &self.decoder
    }
}

impl Calibration {
    /// From the decoders of the sample.
    pub fn new(surrogate: &Surrogate, decoders: &[Decoder], seed: u64) -> Self {
        let data = &surrogate.data;
        let fresh = data.draw(seed, u64::MAX - 2).typical(FRESH_INPUTS);
        let exact = fresh.rows(0, ROUNDED_INPUTS).into_owned();
        let rounded = data.domain.rounded(&exact);
        let region = |region: &Region| {
            let relative_std = RelativeStd::new(region, data, &fresh);
            RegionCalibration {
                relative_std,
                optimism: optimism(region),
                is_held_to_left_out: false,
                rounding: region.regression.predict(&rounded) - region.regression.predict(&exact),
            }
        };
        let mut regions: Vec<RegionCalibration> = surrogate.regions.iter().map(region).collect();

        let levels =
            Vec::from_iter(regions.iter().zip(decoders).map(|(own, decoder)| own.levels(decoder)));
        let scores =
            (0..levels.len()).flat_map(|at| regions[at].scores(&decoders[at], &levels[at]));
        // A few runs cannot show that errors have lighter tails than a normal distribution.
        let factor = (quantile(scores, COVERED) / INTERVAL).max(1.0);
        for ((own, decoder), levels) in regions.iter_mut().zip(decoders).zip(levels) {
            // An error bar never needs to be wider than its field's range.
            let in_ranges = |(point, (level, _)): (&Point, (f64, FoldKind))| {
                let [low, high] = data.limits[data.field_of(point)].runs;
                factor * own.optimism * level * point.error_scale() / (high - low)
            };
            let widest = decoder
                .points
                .iter()
                .zip(levels.iter().copied())
                .map(in_ranges)
                .fold(0.0, f64::max);
            own.relative_std.lower_ceiling(widest.recip());
            let levels: f64 = levels.iter().map(|(level, _)| level).sum();
            let expected = own.optimism * levels * own.relative_std.root_mean_square;
            own.is_held_to_left_out = decoder
                .left_out_errors
                .as_ref()
                .is_some_and(|errors| LEFT_OUT_FACTOR * errors.iter().sum::<f64>() < expected);
        }
        Self { regions, factor }
    }

    /// The errors of a decoder of each region.
    pub fn apply(&self, decoders: Vec<Decoder>) -> Vec<Calibrated> {
        let apply = |(own, decoder): (&RegionCalibration, Decoder)| {
            let changes = root_mean_squares(&host::mul_tr(&own.rounding, &decoder.weights));
            let rounding: Vec<f64> = changes
                .iter()
                .zip(&decoder.sensitivities)
                .map(|(change, slope)| change * slope)
                .collect();
            let (levels, widenings) =
                (own.levels(&decoder), FoldKind::ALL.map(|kind| few_sets(&decoder.rows, kind)));
            let with_rounding = |error: f64, at: usize| error.hypot(rounding[at]);
            let expect = |at: usize| {
                with_rounding(own.optimism * levels[at].0 * own.relative_std.root_mean_square, at)
            };
            let expected = Vec::from_iter((0..levels.len()).map(expect));
            let tolerance = |at: usize| match decoder
                .left_out_errors
                .as_ref()
                .filter(|_| own.is_held_to_left_out)
            {
                Some(errors) => with_rounding(LEFT_OUT_FACTOR * errors[at], at),
                None => expected[at],
            };
            let tolerances =
                (0..levels.len()).map(|at| tolerance(at).min(LARGEST_TOLERANCE)).collect();
            let bar = |&(level, kind): &(f64, FoldKind)| {
                self.factor * own.optimism * widenings[kind as usize] * level
            };
            let levels = levels.iter().map(bar).collect();
            Calibrated { decoder, expected, tolerances, levels, rounding }
        };
        self.regions.iter().zip(decoders).map(apply).collect()
    }
}

impl RegionCalibration {
    /// Each point's `√(Σ w (r / s)² / Σ w)` over the rows of the kind of fold for which that is largest,
    /// and that kind. A kernel can be wrong about which kind is the hardest.
    fn levels(&self, decoder: &Decoder) -> Vec<(f64, FoldKind)> {
        let (relative_std, rows) = (&self.relative_std, &decoder.rows);
        let mut levels = vec![(1e-9, FoldKind::Runs); decoder.points.len()];
        for kind in FoldKind::ALL {
            let weight = |row: &HeldOutRow| f64::from(row.kind == kind) * relative_std.weight(row);
            let total: f64 = rows.iter().map(weight).sum();
            if total > 0.0 {
                let factors = Vec::from_iter(
                    rows.iter().map(|row| weight(row) / relative_std.of_row(row).powi(2)),
                );
                let own = weighted_root_mean_squares(&decoder.residuals, &factors, total);
                levels
                    .iter_mut()
                    .zip(own)
                    .filter(|(level, own)| *own > level.0)
                    .for_each(|(level, own)| *level = (own.min(1e9), kind));
            }
        }
        levels
    }

    /// For some of a decoder's points: each residual that set its level, over `level · s`, with its weight.
    /// Each point's weights sum to the number of points that it stands for.
    fn scores(&self, decoder: &Decoder, levels: &[(f64, FoldKind)]) -> Vec<(f64, f64)> {
        let (relative_std, mut scores) = (&self.relative_std, Vec::new());
        let rows = Vec::from_iter(
            decoder
                .rows
                .iter()
                .map(|row| (row.kind, relative_std.of_row(row), relative_std.weight(row))),
        );
        let counted =
            Vec::from_iter((0..levels.len()).filter(|&point| decoder.points[point].counts()));
        let picked = subsample(counted.len(), SCORED_POINTS);
        for point in picked.iter().map(|&place| counted[place]) {
            let ((level, kind), residuals) =
                (levels[point], decoder.residuals.column(point).data.into_slice());
            let own = residuals.iter().zip(&rows).filter(|(_, row)| row.0 == kind);
            let share = counted.len() as f64
                / (picked.len() as f64 * own.clone().map(|(_, row)| row.2).sum::<f64>());
            scores.extend(
                own.map(|(residual, (_, s, weight))| {
                    (residual.abs() / (level * s), share * weight)
                }),
            );
        }
        scores
    }

    /// An error bar's level with a further `deviation`, which is the same at all inputs.
    pub fn widened(&self, level: f64, deviation: f64) -> f64 {
        level.hypot(deviation / self.relative_std.usual)
    }

    /// The mean share of the variance at a usual input that such `deviations` have, over some points.
    pub fn flat_share(&self, levels: &[f64], deviations: impl Iterator<Item = f64>) -> f64 {
        // Part of that error grows towards the edges too.
        const MOST_FLAT: f64 = 0.6;
        let shares = levels
            .iter()
            .zip(deviations)
            .map(|(&level, deviation)| 1.0 - (level / self.widened(level, deviation)).powi(2));
        (shares.sum::<f64>() / levels.len().max(1) as f64).min(MOST_FLAT)
    }
}

/// The error of new runs over that of held-out ones: `OPTIMISM + parameters / (runs · modes)`.
///
/// A kernel's parameters are fitted again for each fold, but its form was chosen on all runs. That
/// gains the more by chance, the fewer values judged it. `modes` is the number of latent values that
/// share the held-out error: `(Σ e)² / Σ e²` for their RMSEs e.
fn optimism(Region { held_out, coefficients, .. }: &Region) -> f64 {
    let runs = Vec::from_iter(held_out.rows.iter().map(|own| own.row.run));
    let errors = root_mean_squares(&(&held_out.latents - coefficients.select_rows(&runs)));
    let modes =
        errors.iter().sum::<f64>().powi(2) / errors.iter().map(|error| error * error).sum::<f64>();
    OPTIMISM + held_out.parameters_per_run / modes.max(1.0)
}

/// How much wider an interval must be whose level rests on the m independent sets of `rows` of one kind.
///
/// `1 + 2.5 / m` is about the ratio of Student's t to the normal quantile, for half as many degrees of
/// freedom: errors are far from normal. m counts as at least six: fewer sets are
/// the levels of a coarse grid, whose scaled errors are on the high side already.
fn few_sets(rows: &[HeldOutRow], kind: FoldKind) -> f64 {
    let sets = rows.chunk_by(|a, b| a.kind.is_grouped() && a.row.fold == b.row.fold);
    1.0 + 2.5 / sets.filter(|set| set[0].kind == kind).count().max(6) as f64
}

/// `√(Σ factor · value² / total)` of each column; infinite if it is not a number.
fn weighted_root_mean_squares(values: &DMatrix<f64>, factors: &[f64], total: f64) -> Vec<f64> {
    let sum = |column: &[f64]| {
        column.iter().zip(factors).map(|(value, factor)| factor * value * value).sum::<f64>()
    };
    values
        .as_slice()
        .chunks(factors.len())
        .map(|column| (sum(column) / total).sqrt().min(f64::INFINITY))
        .collect()
}
