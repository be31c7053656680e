//! How the runs are spaced along one input.

use nalgebra::DMatrix;

use super::Warp;

/// A warp is suggested once its θ exceeds this, which runs spread evenly over two decades do.
const CLEAR_WARP: f64 = 4.0;
/// Gaps between levels are at least this many times those within a level.
const LEVEL_CONTRAST: f64 = 4.0;
/// Among fewer runs, unequal values fall into such levels by chance.
const FEWEST_RUNS: usize = 10;
/// Together, the levels cover at most this share of the range.
const LEVEL_WIDTHS: f64 = 0.25;

/// An input's distinct values, ascending.
pub fn distinct(unit: &DMatrix<f64>, input: usize) -> Vec<f64> {
    let mut values = unit.column(input).as_slice().to_vec();
    values.sort_by(f64::total_cmp);
    values.dedup();
    values
}

/// The lowest and highest value of each of an input's levels, if its runs fall into levels of two
/// or more on average. Values need not be equal to share a level.
///
/// With the gaps between neighbouring values sorted by size, the input is cut at all gaps above the
/// first clear step down. Evenly or randomly spread values have no such step.
pub fn levels(unit: &DMatrix<f64>, input: usize) -> Option<Vec<[f64; 2]>> {
    let (values, warp) = (distinct(unit, input), Warp::new(suggested_warp(unit, input)));
    let gap = |low: &f64, high: &f64| warp.apply(*high) - warp.apply(*low);
    let mut gaps: Vec<f64> = values.array_windows().map(|[low, high]| gap(low, high)).collect();
    gaps.sort_by(|a, b| b.total_cmp(a));
    let range: f64 = gaps.iter().sum();
    let (mut within, most_cuts) = (range, (unit.nrows() / 2).saturating_sub(1));
    let last =
        (0..gaps.len().min(most_cuts)).rfind(|&cut| cut + 1 == gaps.len()).or_else(|| {
            (0..gaps.len().min(most_cuts)).filter(|_| unit.nrows() >= FEWEST_RUNS).find(|&cut| {
                within -= gaps[cut];
                within <= LEVEL_WIDTHS * range && gaps[cut] >= LEVEL_CONTRAST * gaps[cut + 1]
            })
        })?;
    let levels = values.chunk_by(|low, high| gap(low, high) < gaps[last]);
    Some(levels.map(|level| [level[0], level[level.len() - 1]]).collect())
}

/// The θ of the warp that takes the median of some ascending values to halfway between the ends
/// of the unit interval.
pub fn even_warp(sorted: &[f64]) -> f64 {
    let middle = [(sorted.len() - 1) / 2, sorted.len() / 2].map(|index| sorted[index]);
    let median = (0.5 * (middle[0] + middle[1])).clamp(1e-9, 1.0 - 1e-9);
    (2.0 * (1.0 / median - 1.0).ln()).clamp(Warp::BOUNDS[0], Warp::BOUNDS[1])
}

/// The warp that an input's runs suggest, such as a logarithm; 0 unless they clearly crowd one end.
pub fn suggested_warp(unit: &DMatrix<f64>, input: usize) -> f64 {
    Some(even_warp(&distinct(unit, input))).filter(|theta| theta.abs() > CLEAR_WARP).unwrap_or(0.0)
}

#[cfg(test)]
pub(super) mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    pub fn column(
        count: usize,
        seed: u64,
        value: impl Fn(usize, &mut ChaCha8Rng) -> f64,
    ) -> DMatrix<f64> {
        let random = &mut ChaCha8Rng::seed_from_u64(seed);
        let values = DMatrix::from_fn(count, 1, |run, _| value(run, random));
        values.add_scalar(-values.min()) / (values.max() - values.min())
    }

    #[test]
    fn levels_are_found_through_jitter_and_not_in_random_values() {
        for seed in 0..20 {
            let count = |unit| levels(&unit, 0).map(|levels| levels.len());
            for jitter in [0.0, 1e-9, 1e-2] {
                let grid = column(60, seed, |run, random| {
                    (run % 5) as f64 + jitter * random.random::<f64>()
                });
                assert_eq!(count(grid), Some(5));
            }
            assert_eq!(count(column(60, seed, |_, random| random.random())), None);
        }
    }
}
