//! Points of a study's fields, with their values in every run.

use nalgebra::DMatrix;
use nirom_study::Study;

use crate::subsample::subsample;

/// NRMSE leaves out a point whose range is under this share of its field's largest.
pub const NEGLIGIBLE: f32 = 1e-4;

/// What is known of one point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Point {
    /// Its position in a run.
    pub index: u32,
    /// Its lowest value.
    pub low: f32,
    /// Highest less lowest value; 0 if f32 cannot tell them apart.
    pub range: f32,
    /// Its [part](super::parts) of the output, and the largest range there.
    pub part: u8,
    pub part_range: f32,
    /// Whether the NRMSE of its field includes it.
    pub reported: bool,
}

impl Point {
    pub fn varies(&self) -> bool {
        self.range > 0.0
    }

    /// Whether no run of the study has a value here. It is then read as a constant.
    pub fn is_missing(&self, study: &Study) -> bool {
        study.missing_points().binary_search(&(self.index as usize)).is_ok()
    }

    pub fn high(&self) -> f64 {
        f64::from(self.low) + f64::from(self.range)
    }

    /// Whether its error counts in the choices for its part.
    pub fn counts(&self) -> bool {
        self.range > NEGLIGIBLE * self.part_range
    }

    /// What its errors are divided by. The floor keeps round-off from passing for signal.
    pub fn error_scale(&self) -> f64 {
        f64::from(self.range).max(f64::from(0.3 * NEGLIGIBLE) * f64::from(self.part_range))
    }

    /// Its deviation once standardised: 1, unless its range is under the floor of its error scale.
    pub fn standardised_std(&self) -> f64 {
        f64::from(self.range) / self.error_scale()
    }
}

/// Some points with their values.
#[derive(Clone, Debug)]
pub struct Block {
    pub points: Vec<Point>,
    /// Runs × points.
    pub values: DMatrix<f64>,
}

impl Block {
    /// Points with their values in so many `runs`, put in order and each taken once.
    pub fn of_columns<'v>(runs: usize, columns: impl Iterator<Item = (Point, &'v [f64])>) -> Self {
        let mut columns: Vec<_> = columns.collect();
        columns.sort_by_key(|(point, _)| point.index);
        columns.dedup_by_key(|(point, _)| point.index);
        let (points, values): (Vec<Point>, Vec<&[f64]>) = columns.into_iter().unzip();
        Self { values: DMatrix::from_vec(runs, points.len(), values.concat()), points }
    }

    pub fn columns(&self) -> impl Iterator<Item = (Point, &[f64])> {
        self.points.iter().copied().zip(self.values.as_slice().chunks(self.values.nrows()))
    }

    /// The points whose positions in a run are in a range.
    pub fn within(&self, range: &std::ops::Range<usize>) -> Self {
        self.thin(usize::MAX, |point| range.contains(&(point.index as usize)))
    }

    pub fn select(&self, columns: &[usize]) -> Self {
        let points = columns.iter().map(|&column| self.points[column]).collect();
        let runs = self.values.nrows();
        let mut values = Vec::with_capacity(runs * columns.len());
        for column in columns {
            values.extend_from_slice(&self.values.as_slice()[column * runs..][..runs]);
        }
        Self { points, values: DMatrix::from_vec(runs, columns.len(), values) }
    }

    /// The points of each of `regions`. The largest share keeps this block's memory.
    pub fn split(self, regions: usize, region_of: impl Fn(&Point) -> usize) -> Vec<Self> {
        let mut shares = vec![Vec::new(); regions];
        for (column, point) in self.points.iter().enumerate() {
            if let Some(share) = shares.get_mut(region_of(point)) {
                share.push(column);
            }
        }
        let Some(largest) = (0..regions).max_by_key(|&region| shares[region].len()) else {
            return Vec::new();
        };
        let kept = std::mem::take(&mut shares[largest]);
        let mut blocks: Vec<Self> = shares.iter().map(|share| self.select(share)).collect();
        let (runs, mut values) = (self.values.nrows(), Vec::from(self.values.data));
        for (to, &from) in kept.iter().enumerate().filter(|(to, from)| to != *from) {
            values.copy_within(from * runs..(from + 1) * runs, to * runs);
        }
        values.truncate(runs * kept.len());
        blocks[largest] = Self {
            points: kept.iter().map(|&column| self.points[column]).collect(),
            values: DMatrix::from_vec(runs, kept.len(), values),
        };
        blocks
    }

    pub fn select_runs(&self, runs: &[usize]) -> Self {
        let mut values = Vec::with_capacity(runs.len() * self.points.len());
        for column in self.values.as_slice().chunks(self.values.nrows()) {
            values.extend(runs.iter().map(|&run| column[run]));
        }
        let values = DMatrix::from_vec(runs.len(), self.points.len(), values);
        Self { points: self.points.clone(), values }
    }

    /// At most `most` of the points that `keep` accepts, spread over the block.
    pub fn thin(&self, most: usize, keep: impl Fn(&Point) -> bool) -> Self {
        let kept: Vec<usize> =
            (0..self.points.len()).filter(|&at| keep(&self.points[at])).collect();
        self.select(&subsample(kept.len(), most).into_iter().map(|at| kept[at]).collect::<Vec<_>>())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn splitting_a_block_equals_filtering_it() {
        let point = |index| Point { index, ..Point::default() };
        let values = DMatrix::from_fn(3, 9, |run, point| (10 * point + run) as f64);
        let block = Block { points: (0..9).map(point).collect(), values };
        let region_of = |point: &Point| [1, 0, 1, 255, 1, 1, 0, 255, 1][point.index as usize];
        for (region, share) in block.clone().split(3, region_of).iter().enumerate() {
            let expected = block.thin(usize::MAX, |point| region_of(point) == region);
            assert_eq!(share.values, expected.values);
            assert!(
                share.points.iter().map(|p| p.index).eq(expected.points.iter().map(|p| p.index))
            );
        }
    }
}
