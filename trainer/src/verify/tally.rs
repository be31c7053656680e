//! One pass over the reference values, which keeps only sums for each point and each run.

use std::ops::Range;

use nirom_linalg::slices::interleaved;
use rayon::prelude::*;

use super::{ComparedRuns, LargestError, VerifyError};
use crate::{
    lanes::{combine, sum_of_squares, update},
    predict::{PARALLEL_VALUES, ROW_VALUES},
    uncertainty::INTERVAL,
};

/// Points that are predicted together: enough to outweigh a model's shared stages.
const BLOCK_POINTS: usize = 1 << 16;
/// Rows of this many points are read one by one, which spares transposing them twice.
const WIDE_ROW: usize = 512;
/// The most stripes of rows. The data sets their number, so threads cannot change a sum.
const MOST_STRIPES: usize = 16;

/// Sums over some rows of some consecutive points.
pub struct Tally {
    /// The number of rows.
    pub count: usize,
    /// Each point's lowest, highest and mean reference value.
    lows: Vec<f64>,
    highs: Vec<f64>,
    means: Vec<f64>,
    /// Each point's sum of squared errors.
    pub squares: Vec<f64>,
    /// For each point, the rows whose interval holds the truth.
    pub covered: Vec<u32>,
    /// Σ (truth − the point's mean)².
    pub variation: f64,
    /// Each row's sum of squared errors and sum of variances, unless it was sampled out.
    pub rows: Vec<[f64; 2]>,
    /// Each row's highest reference value and highest prediction.
    pub peaks: Vec<[f64; 2]>,
    pub largest: LargestError,
}

impl Tally {
    /// Tallies all rows of a range of points.
    pub fn of(compared: &ComparedRuns, points: Range<usize>) -> Result<Self, VerifyError> {
        let rows = compared.runs.len();
        if points.len() > BLOCK_POINTS {
            return Self::of_blocks(compared, points);
        }
        let work = rows * (points.len() + ROW_VALUES);
        let count = (rows / 16).min(work / PARALLEL_VALUES).clamp(1, MOST_STRIPES);
        let stripe = |k: usize| {
            Self::of_stripe(compared, k * rows / count..(k + 1) * rows / count, points.clone())
        };
        if count == 1 {
            return stripe(0);
        }
        let stripes: Vec<_> = (0..count).into_par_iter().map(stripe).collect();
        stripes.into_iter().reduce(|above, below| Ok(above?.above(below?))).expect("a stripe")
    }

    /// Goes by a block for each thread, so that only the result is as wide as the field.
    fn of_blocks(compared: &ComparedRuns, points: Range<usize>) -> Result<Self, VerifyError> {
        let count = points.len().div_ceil(BLOCK_POINTS).next_multiple_of(2);
        let edge = |k: usize| points.start + k * points.len() / count;
        let (mut whole, threads) = (Self::empty(compared.runs.len()), rayon::current_num_threads());
        for first in (0..count).step_by(threads) {
            let blocks = (first..count.min(first + threads)).into_par_iter();
            let blocks: Vec<_> = blocks.map(|k| Self::of(compared, edge(k)..edge(k + 1))).collect();
            for block in blocks {
                whole = whole.beside(block?);
            }
        }
        Ok(whole)
    }

    /// A tally of no points.
    fn empty(count: usize) -> Self {
        Self {
            count,
            lows: Vec::new(),
            highs: Vec::new(),
            means: Vec::new(),
            squares: Vec::new(),
            covered: Vec::new(),
            variation: 0.0,
            rows: vec![[0.0; 2]; count],
            peaks: vec![[f64::NEG_INFINITY; 2]; count],
            largest: LargestError::NONE,
        }
    }

    /// Each point's highest less lowest reference value.
    pub fn spans(&self) -> impl Iterator<Item = f64> + Clone {
        self.highs.iter().zip(&self.lows).map(|(high, low)| high - low)
    }

    /// Appends the next points of the same rows.
    fn beside(mut self, next: Self) -> Self {
        self.lows.extend(next.lows);
        self.highs.extend(next.highs);
        self.means.extend(next.means);
        self.squares.extend(next.squares);
        self.covered.extend(next.covered);
        self.variation += next.variation;
        update(self.rows.as_flattened_mut(), next.rows.as_flattened(), |a, b| a + b);
        update(self.peaks.as_flattened_mut(), next.peaks.as_flattened(), larger);
        Self { largest: self.largest.max(next.largest), ..self }
    }

    /// Appends the next rows of the same points. For m rows and then n, the variation gains
    /// `m n / (m + n)` times the squared distance between their means.
    pub fn above(mut self, next: Self) -> Self {
        let share = next.count as f64 / (self.count + next.count) as f64;
        let shift: f64 = self.means.iter().zip(&next.means).map(|(a, b)| (b - a) * (b - a)).sum();
        self.variation += next.variation + self.count as f64 * share * shift;
        self.count += next.count;
        update(&mut self.lows, &next.lows, f64::min);
        update(&mut self.highs, &next.highs, f64::max);
        update(&mut self.means, &next.means, |a, b| a + share * (b - a));
        update(&mut self.squares, &next.squares, |a, b| a + b);
        update(&mut self.covered, &next.covered, |a, b| a + b);
        self.rows.extend(next.rows);
        self.peaks.extend(next.peaks);
        Self { largest: self.largest.max(next.largest), ..self }
    }

    /// Sums are about an origin, the stripe's first row, so that a large offset does not cancel.
    fn of_stripe(
        compared: &ComparedRuns,
        rows: Range<usize>,
        points: Range<usize>,
    ) -> Result<Self, VerifyError> {
        let (width, zeros) = (points.len(), || vec![0.0; points.len()]);
        let mut tally = Self {
            lows: vec![f64::INFINITY; width],
            highs: vec![f64::NEG_INFINITY; width],
            means: zeros(),
            squares: zeros(),
            covered: vec![0; width],
            count: rows.len(),
            ..Self::empty(0)
        };
        let (mut work, mut origin) = (zeros(), zeros());
        let mut predicted = compared.room(width);
        let height = if width >= WIDE_ROW { 1 } else { 8 * WIDE_ROW / width.max(1) };
        for top in rows.clone().step_by(height) {
            let batch = top..rows.end.min(top + height);
            let values = compared.study.values().read(batch.clone(), points.clone())?;
            let mut values = if height == 1 { values } else { values.transpose() };
            for (row, truth) in batch.zip(values.as_mut_slice().chunks_exact_mut(width.max(1))) {
                compared.predict(row, points.start, &mut predicted)?;
                // An exact constant adds to no sum, and the lowest one is no run's peak.
                for point in compared.missing_in(points.clone()) {
                    (truth[point], predicted.field[point]) = (f32::MIN.into(), f32::MIN);
                    predicted.std_dev.iter_mut().for_each(|std_dev| std_dev[point] = 0.0);
                }
                let truth = &*truth;
                let (field, std_dev) = (&predicted.field, predicted.std_dev.as_deref());
                if row == rows.start {
                    origin.copy_from_slice(truth);
                }
                let error = nirom_linalg::vectorised(
                    #[inline(always)]
                    || {
                        tally.add_truth(truth, &origin, &mut work);
                        tally.add_errors(truth, field, std_dev.unwrap_or_default(), &mut work)
                    },
                );
                if error > tally.largest.error {
                    let is_it = |&at: &usize| work[at] == error && field[at] != f32::MIN;
                    let Some(point) = (0..width).find(is_it) else { continue };
                    tally.largest = LargestError {
                        error,
                        run_index: compared.runs[row],
                        point_index: points.start + point,
                        truth: truth[point],
                        predicted: field[point],
                    };
                }
            }
        }
        let count = rows.len() as f64;
        tally.variation -= sum_of_squares(&tally.means) / count;
        update(&mut tally.means, &origin, |sum, origin| origin + sum / count);
        Ok(tally)
    }

    /// While rows are added, `means` holds Σ (truth − origin).
    #[inline(always)]
    fn add_truth(&mut self, truth: &[f64], origin: &[f64], offsets: &mut [f64]) {
        update(&mut self.lows, truth, |low, y| if y < low { y } else { low });
        update(&mut self.highs, truth, larger);
        combine(offsets, truth, origin, |y, origin| y - origin);
        update(&mut self.means, offsets, |sum, offset| sum + offset);
        self.variation += sum_of_squares(offsets);
    }

    /// Leaves the absolute errors in `errors`, and returns the largest.
    #[inline(always)]
    fn add_errors(&mut self, truth: &[f64], field: &[f32], std: &[f32], errors: &mut [f64]) -> f64 {
        // `min` turns NaN into infinity, which no comparison can overlook.
        combine(errors, truth, field, |y, predicted| {
            (f64::from(predicted) - y).abs().min(f64::INFINITY)
        });
        update(&mut self.squares, errors, |sum, error| sum + error * error);
        for ((count, &error), &std_dev) in self.covered.iter_mut().zip(&*errors).zip(std) {
            *count += u32::from(error <= INTERVAL * f64::from(std_dev));
        }
        self.rows.push([sum_of_squares(errors), sum_of_squares(std)]);
        self.peaks.push([highest(truth), highest(field)]);
        highest(errors)
    }
}

#[inline(always)]
fn highest<T: Copy + Into<f64>>(values: &[T]) -> f64 {
    let lanes = interleaved(values, f64::NEG_INFINITY, |high, value| larger(high, value.into()));
    lanes.into_iter().fold(f64::NEG_INFINITY, larger)
}

#[inline(always)]
fn larger(a: f64, b: f64) -> f64 {
    if b > a { b } else { a }
}
