//! Parts of the output that are each judged on their own scale: the named fields, and within one,
//! points that vary far less than the rest, as when two quantities share a matrix.

use super::block::{NEGLIGIBLE, Point};

/// A jump of this factor between sorted ranges sets the smaller ones apart.
const JUMP: f32 = 100.0;
/// Under this share of a field's largest range, variation is the solver's round-off.
const ROUND_OFF: f32 = 1e-13;
const MOST_TIERS: usize = 3;

/// Numbers the parts of one field from `first` on. Returns the points of each.
pub fn assign(points: &mut [Point], first: usize) -> Vec<usize> {
    let largest = points.iter().map(|point| point.range).fold(0.0, f32::max);
    let real = points.iter().map(|point| point.range).filter(|&range| range > ROUND_OFF * largest);
    let mut ranges: Vec<f32> = real.collect();
    ranges.sort_unstable_by(|a, b| b.total_cmp(a));
    let mut tops = vec![largest];
    for &[above, below] in ranges.array_windows() {
        let apart = above > JUMP * below && below < 10.0 * NEGLIGIBLE * tops[tops.len() - 1];
        if apart && tops.len() < MOST_TIERS {
            tops.push(below);
        }
    }
    let mut counts = vec![0; tops.len()];
    for point in points {
        let tier = tops.iter().rposition(|&top| point.range <= top).unwrap_or(0);
        (point.part, point.part_range) = ((first + tier) as u8, tops[tier]);
        point.reported = point.range > NEGLIGIBLE * largest;
        counts[tier] += usize::from(point.varies());
    }
    counts
}

/// For each part, the mean of the values of its points that count, and their number.
pub fn means<'p>(values: impl IntoIterator<Item = (&'p Point, f64)>) -> Vec<(f64, usize)> {
    let mut sums: Vec<(f64, usize)> = Vec::new();
    for (point, value) in values.into_iter().filter(|(point, _)| point.counts()) {
        let part = usize::from(point.part);
        sums.resize(sums.len().max(part + 1), (0.0, 0));
        sums[part] = (sums[part].0 + value, sums[part].1 + 1);
    }
    sums.into_iter().map(|(sum, count)| (sum / count.max(1) as f64, count)).collect()
}

/// Weights with which the sum of the points' `values` is the geometric mean of those means.
pub fn geometric_weights(points: &[Point], values: &[f64]) -> Vec<f64> {
    let means = means(points.iter().zip(values.iter().map(|value| value.clamp(1e-30, 1e30))));
    let logarithms: Vec<f64> =
        means.iter().filter(|part| part.1 > 0).map(|part| part.0.ln()).collect();
    let parts = logarithms.len() as f64;
    let mean = (logarithms.iter().sum::<f64>() / parts).exp();
    let weight = |point: &Point| {
        let (own, count) = means[usize::from(point.part)];
        mean / (parts * count as f64 * own)
    };
    points.iter().map(weight).collect()
}
