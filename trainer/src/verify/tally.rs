//! One pass over the reference values, which keeps only sums for each point and each run.

use std::ops::Range;

use rayon::prelude::*;

use super::{LargestError, Trial, VerifyError};

/// The half-width of a 95% interval, in standard deviations.
pub const INTERVAL: f64 = 1.96;

/// Points that are predicted together: enough to outweigh a model's shared stages.
const BLOCK_POINTS: usize = 1 << 16;
/// Values that are read at once, which fit the second-level cache.
const BATCH_VALUES: usize = 1 << 16;
/// The most stripes of rows. The data sets their number, so threads cannot change a sum.
const MOST_STRIPES: usize = 16;

/// Sums over some rows of some consecutive points.
pub struct Tally {
    /// Each point's highest less lowest reference value.
    pub spans: Vec<f64>,
    /// Each point's sum of squared errors.
    pub squares: Vec<f64>,
    /// For each point, the rows whose interval holds the truth.
    pub covered: Vec<f32>,
    /// Σ (truth − the point's mean)².
    pub variation: f64,
    /// Each row's sum of squared errors and sum of variances.
    pub rows: Vec<[f64; 2]>,
    pub largest: LargestError,
}

impl Tally {
    /// Tallies all rows of a range of points.
    pub fn of(trial: &Trial, points: Range<usize>) -> Result<Self, VerifyError> {
        let (middle, rows) = (points.start + points.len() / 2, trial.runs.len());
        if points.len() > BLOCK_POINTS {
            let half = |points| Self::of(trial, points);
            let (a, b) = rayon::join(|| half(points.start..middle), || half(middle..points.end));
            return Ok(a?.beside(b?));
        }
        let origin = trial.study.values().read(0..1, points.clone())?;
        let count = (rows / 16).min(rows * points.len() / BATCH_VALUES).clamp(1, MOST_STRIPES);
        let stripe = |k: usize| {
            let rows = k * rows / count..(k + 1) * rows / count;
            Stripe::of(trial, rows, points.clone(), origin.as_slice())
        };
        let stripes: Vec<_> = (0..count).into_par_iter().map(stripe).collect();
        let whole = stripes.into_iter().reduce(|above, below| Ok(above?.above(below?)));
        let Stripe { lows, highs, sums, mut tally } = whole.expect("there is a stripe")?;
        tally.spans = highs.iter().zip(&lows).map(|(high, low)| high - low).collect();
        tally.variation -= sums.iter().map(|sum| sum * sum).sum::<f64>() / rows as f64;
        Ok(tally)
    }

    /// Appends the next points of the same rows.
    fn beside(mut self, next: Self) -> Self {
        self.spans.extend(next.spans);
        self.squares.extend(next.squares);
        self.covered.extend(next.covered);
        self.variation += next.variation;
        update(self.rows.as_flattened_mut(), next.rows.as_flattened(), |a, b| a + b);
        Self { largest: self.largest.max(next.largest), ..self }
    }
}

/// A tally in the making. Its variation is about an origin, the first run, so that a large offset
/// does not cancel.
struct Stripe {
    lows: Vec<f64>,
    highs: Vec<f64>,
    /// Σ (truth − origin).
    sums: Vec<f64>,
    tally: Tally,
}

impl Stripe {
    fn of(
        trial: &Trial,
        rows: Range<usize>,
        points: Range<usize>,
        origin: &[f64],
    ) -> Result<Self, VerifyError> {
        let (width, zeros) = (points.len(), || vec![0.0; points.len()]);
        let tally = Tally {
            spans: Vec::new(),
            squares: zeros(),
            covered: vec![0.0; width],
            variation: 0.0,
            rows: Vec::with_capacity(rows.len()),
            largest: LargestError::NONE,
        };
        let mut stripe = Self { lows: origin.into(), highs: origin.into(), sums: zeros(), tally };
        let (mut truth, mut work, mut scratch) = (zeros(), zeros(), trial.scratch());
        let mut field = vec![0.0; width];
        let mut std_dev = vec![0.0; if trial.has_std_dev() { width } else { 0 }];
        let height = (BATCH_VALUES / width.max(1)).clamp(4, 1024);
        for top in rows.clone().step_by(height) {
            let batch = top..rows.end.min(top + height);
            let values = trial.study.values().read(batch.clone(), points.clone())?;
            for row in batch.clone() {
                trial.predict(row, points.start, [&mut field, &mut std_dev], &mut scratch)?;
                let columns = values.as_slice().chunks_exact(batch.len());
                truth.iter_mut().zip(columns).for_each(|(y, column)| *y = column[row - top]);
                let error = nirom_linalg::vectorised(
                    #[inline(always)]
                    || {
                        stripe.add_truth(&truth, origin, &mut work);
                        stripe.add_errors(&truth, &field, &std_dev, &mut work)
                    },
                );
                if error > stripe.tally.largest.error {
                    let point = work.iter().position(|&other| other == error).unwrap_or(0);
                    stripe.tally.largest = LargestError {
                        error,
                        run_index: trial.runs[row],
                        point_index: points.start + point,
                        truth: truth[point],
                        predicted: field[point],
                    };
                }
            }
        }
        Ok(stripe)
    }

    #[inline(always)]
    fn add_truth(&mut self, truth: &[f64], origin: &[f64], offsets: &mut [f64]) {
        update(&mut self.lows, truth, |low, y| if y < low { y } else { low });
        update(&mut self.highs, truth, larger);
        offsets.copy_from_slice(truth);
        update(offsets, origin, |y, origin| y - origin);
        update(&mut self.sums, offsets, |sum, offset| sum + offset);
        self.tally.variation += sum_of_squares(offsets);
    }

    /// Leaves the absolute errors in `errors`, and returns the largest.
    #[inline(always)]
    fn add_errors(&mut self, truth: &[f64], field: &[f32], std: &[f32], errors: &mut [f64]) -> f64 {
        errors.copy_from_slice(truth);
        // `min` turns NaN into infinity, which no comparison can overlook.
        update(errors, field, |y, predicted| (f64::from(predicted) - y).abs().min(f64::INFINITY));
        update(&mut self.tally.squares, errors, |sum, error| sum + error * error);
        for ((count, &error), &std_dev) in self.tally.covered.iter_mut().zip(&*errors).zip(std) {
            *count += f32::from(error <= INTERVAL * f64::from(std_dev));
        }
        self.tally.rows.push([sum_of_squares(errors), sum_of_squares(std)]);
        lanes(errors, larger).into_iter().fold(0.0, larger)
    }

    /// Appends the next rows of the same points.
    fn above(mut self, next: Self) -> Self {
        update(&mut self.lows, &next.lows, f64::min);
        update(&mut self.highs, &next.highs, f64::max);
        update(&mut self.sums, &next.sums, |a, b| a + b);
        let (tally, next) = (&mut self.tally, next.tally);
        update(&mut tally.squares, &next.squares, |a, b| a + b);
        update(&mut tally.covered, &next.covered, |a, b| a + b);
        tally.variation += next.variation;
        tally.rows.extend(next.rows);
        tally.largest = tally.largest.max(next.largest);
        self
    }
}

#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}

#[inline(always)]
fn update<A: Copy, B: Copy>(values: &mut [A], others: &[B], with: impl Fn(A, B) -> A) {
    for (value, &other) in values.iter_mut().zip(others) {
        *value = with(*value, other);
    }
}

/// Folds into independent lanes, which vectorises.
#[inline(always)]
fn lanes<T: Copy>(values: &[T], fold: impl Fn(f64, T) -> f64 + Copy) -> [f64; 16] {
    let (mut lanes, (chunks, rest)) = ([0.0; 16], values.as_chunks::<16>());
    for chunk in chunks {
        update(&mut lanes, chunk, fold);
    }
    update(&mut lanes, rest, fold);
    lanes
}

#[inline(always)]
fn sum_of_squares<T: Copy + Into<f64>>(values: &[T]) -> f64 {
    lanes(values, |sum, value| sum + value.into() * value.into()).iter().sum()
}
