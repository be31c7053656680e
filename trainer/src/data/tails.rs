//! How far beyond its runs an input may still be drawn, where the runs thin out towards its ends.
//!
//! Ends are given in the unit interval of the runs. Together they leave out about 1% of further runs.

use nalgebra::DMatrix;

use super::{
    Warp,
    spacing::{distinct, even_warp, suggested_warp},
};

/// Fewer distinct values do not show how an input is distributed.
const FEWEST_VALUES: usize = 16;
/// The mean evidence for a normal distribution above which an input has tails, and below which it is
/// plainly uniform.
const TAILED: f64 = -0.08;
const UNIFORM: f64 = -0.17;
/// The outermost gaps that show how an end thins out, and by how much they must exceed even ones.
const OUTER_GAPS: usize = 6;
const THIN: f64 = 1.2;
/// The mean unevenness of neighbouring gaps above which values were drawn at random.
const RANDOM_GAPS: f64 = 0.4;

/// The ends of each input whose values follow a bell curve, `√(2 ln(25 · inputs))` deviations out.
///
/// A normal distribution fits some values better than a uniform one by ln(range / σ√(2πe)) each, in the
/// log likelihood. That is −0.18 for uniform values and near 0.1 for a few dozen normal ones, but it
/// varies. So an input also has tails if the inputs have them on average and it is not plainly uniform.
pub fn of_normals(unit: &DMatrix<f64>) -> Vec<[f64; 2]> {
    let fit = |input: usize| {
        let values = Some(distinct(unit, input)).filter(|values| values.len() >= FEWEST_VALUES)?;
        let moments = |warp: Warp| {
            let warped =
                DMatrix::from_iterator(values.len(), 1, values.iter().map(|&u| warp.apply(u)));
            (warped.mean(), warped.variance().sqrt())
        };
        let warp = Warp::new(suggested_warp(unit, input));
        let (mean, std) = moments(warp);
        // Values that thin out towards one end only may be uniform in their logarithm, whose θ the median
        // gives only roughly.
        let stds =
            [0.7, 0.85, 1.0, 1.15].map(|share| moments(Warp::new(share * even_warp(&values))).1);
        let widest = stds.into_iter().fold(std, f64::max);
        let evidence = -(widest * (std::f64::consts::TAU * std::f64::consts::E).sqrt()).ln();
        let reach = std * (2.0 * (25.0 * unit.ncols() as f64).ln()).sqrt();
        Some((evidence, [warp.undo(mean - reach).min(0.0), warp.undo(mean + reach).max(1.0)]))
    };
    let fits: Vec<_> = (0..unit.ncols()).map(fit).collect();
    let usual =
        fits.iter().flatten().map(|fit| fit.0).sum::<f64>() / fits.iter().flatten().count() as f64;
    let least = if usual > TAILED { UNIFORM } else { TAILED };
    fits.into_iter()
        .map(|fit| fit.filter(|fit| fit.0 > least).map_or([0.0, 1.0], |fit| fit.1))
        .collect()
}

/// The ends of an input, as far as an exponential tail would reach where its values are sparse or random.
///
/// In such a tail of scale σ, the ith gap from the end has the mean σ / i, and a further run passes
/// the last of n by c σ with probability e⁻ᶜ / n. The sparse end of a logarithmic range looks the
/// same, so this is not for a box of [independent](are_independent) inputs.
pub fn of_thin_ends(unit: &DMatrix<f64>, input: usize) -> [f64; 2] {
    let values = distinct(unit, input);
    let count = values.len();
    if count < FEWEST_VALUES {
        return [0.0, 1.0];
    }
    // Values that were drawn at random may stop short of an end by chance, which stratified ones cannot.
    // Neighbouring gaps then differ by half of their sum on average, and else by under a third.
    let unevenness = values.array_windows().map(|[a, b, c]| ((c - b) - (b - a)).abs() / (c - a));
    let is_random = unevenness.sum::<f64>() > RANDOM_GAPS * (count - 2) as f64;
    let reach = |inwards: &[f64]| {
        // Σ i · gapᵢ / k is the mean excess of the outermost k values over the next.
        let scale = (inwards[..OUTER_GAPS].iter().sum::<f64>() / OUTER_GAPS as f64
            - inwards[OUTER_GAPS])
            .abs();
        let mean_rank = 0.5 * (OUTER_GAPS + 1) as f64;
        let is_thin = is_random || scale > THIN * mean_rank / count as f64;
        f64::from(is_thin) * scale * (200.0 * unit.ncols() as f64 / count as f64).ln().max(1.0)
    };
    let descending: Vec<f64> = values.iter().rev().copied().collect();
    [-reach(&values), 1.0 + reach(&descending)]
}

/// Whether no two inputs are correlated by more than chance allows. For independent ones, r √n is
/// normal, and one pair of p passes √(2 ln(10 p)) in a few designs of a hundred.
pub fn are_independent(unit: &DMatrix<f64>) -> bool {
    let mut centred = unit.clone();
    for mut input in centred.column_iter_mut() {
        input.add_scalar_mut(-input.mean());
        input.normalize_mut();
    }
    let largest = (centred.tr_mul(&centred) - DMatrix::identity(unit.ncols(), unit.ncols())).amax();
    let pairs = unit.ncols() * unit.ncols().saturating_sub(1) / 2;
    pairs == 0 || largest * (unit.nrows() as f64).sqrt() < (2.0 * (10.0 * pairs as f64).ln()).sqrt()
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::{super::spacing::tests::column, *};

    #[test]
    fn a_bell_has_tails_and_uniform_or_logarithmic_values_have_none() {
        for seed in 0..20 {
            let bell = column(100, seed, |_, random| (0..12).map(|_| random.random::<f64>()).sum());
            let [low, high] = of_normals(&bell)[0];
            // Values beyond the ends are then as rare as those 2.5 deviations out.
            let reach = 2.5 * bell.variance().sqrt();
            assert!(
                low < bell.mean() - reach && high > bell.mean() + reach && high - low < 1.4,
                "{low} {high}"
            );
            for decades in [0.01, 1.5, 6.0] {
                let even =
                    column(200, seed, |_, random| 10_f64.powf(decades * random.random::<f64>()));
                assert_eq!(of_normals(&even)[0], [0.0, 1.0]);
            }
        }
    }

    #[test]
    fn the_sparse_end_of_an_exponential_reaches_further() {
        for seed in 0..20 {
            let [low, high] =
                of_thin_ends(&column(80, seed, |_, random| -random.random::<f64>().ln()), 0);
            assert!(low > -0.1 && high > 1.05, "{low} {high}");
        }
        assert_eq!(of_thin_ends(&column(30, 0, |run, _| run as f64), 0), [0.0, 1.0]);
    }
}
