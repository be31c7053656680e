//! The part of the box of inputs that the runs occupy.
//!
//! With `φ(x)` the inputs and perhaps their products in pairs, and Φ those of the runs, the leverage
//! `φᵀ (ΦᵀΦ + λ I)⁻¹ φ` is large wherever the runs leave a linear or quadratic function undetermined:
//! off a mixture's plane, outside a band, between the lines of a one-at-a-time sweep.

use nalgebra::DMatrix;
use nirom_linalg::host;
use nirom_runtime::Support as View;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{
    Domain, Warp,
    groups::groupings,
    spacing::{distinct, even_warp, suggested_warp},
};
use crate::{hypercube, jitter::factorise, subsample::subsample};

/// λ. Inputs may be off an exact constraint by about its root, in half-ranges.
const RIDGE: f64 = 1e-8;
/// An input is accepted up to this many times the largest leverage of a run that is left out,
/// alone or with its group.
const ALLOWED_LEVERAGE: f64 = 2.0;
/// A design fills its box unless more than this share of the box would be refused.
const LEAST_REFUSED: f64 = 0.1;
/// n independent runs or groups from all over a box miss a share q of it with probability (1 − q)ⁿ, which must be under this.
const CHANCE: f64 = 1e-3;
/// The share of the runs that a group must stay under, and the most groups of a kind that are left out.
const LARGEST_GROUP: f64 = 0.45;
const LEFT_OUT_GROUPS: usize = 32;
/// Points at which the refused share is measured.
const BOX_POINTS: usize = 1024;
/// With over twice this many features, the device keeps only as many random combinations of them.
/// Those preserve a leverage to about √(2 / rows).
const SKETCH_ROWS: usize = 24;

/// The parts of the runtime's [`View`].
#[derive(Clone, Debug)]
pub struct Support {
    warps: Vec<nirom_shared::Warp>,
    quadratic: bool,
    weights: Vec<f32>,
    centre: Vec<f32>,
}

impl Support {
    /// Of the runs at the `unit` inputs; `None` if they fill their box and it has no tails.
    pub fn of(domain: &Domain, unit: &DMatrix<f64>) -> Option<Self> {
        if unit.ncols() < 2 {
            return None;
        }
        let random = &mut ChaCha8Rng::seed_from_u64(0);
        let shares = hypercube::latin(BOX_POINTS, unit.ncols(), random, Rng::random);
        // A box is filled if it is so either on the suggested scales or on those of the runs' medians.
        let boxes = [suggested_warp, |unit: &DMatrix<f64>, j| even_warp(&distinct(unit, j))]
            .map(|theta| in_box_of_runs(unit, &shares, theta));
        // A level that holds half of the runs is the centre of a sweep, not one of several draws.
        let mut groups: Vec<Vec<usize>> = Vec::new();
        let mut draws = unit.nrows();
        for mut grouping in groupings(unit, &boxes[0].rows(0, BOX_POINTS / 4).into()) {
            grouping
                .groups
                .retain(|group| (group.len() as f64) < LARGEST_GROUP * unit.nrows() as f64);
            let picked = subsample(grouping.groups.len(), LEFT_OUT_GROUPS);
            groups.extend(picked.iter().map(|&place| grouping.groups[place].clone()));
            draws = draws.min(
                grouping
                    .groups
                    .iter()
                    .map(|group| unit.nrows() / group.len())
                    .max()
                    .unwrap_or(draws),
            );
        }
        // Inputs may depend on each other as they are, or on the scales that their runs suggest.
        let mut scales = vec![
            vec![0.0; unit.ncols()],
            Vec::from_iter((0..unit.ncols()).map(|j| suggested_warp(unit, j))),
        ];
        scales.dedup();
        let degrees = [true, false]
            .into_iter()
            .filter(|&quadratic| !quadratic || unit.ncols() <= View::MAX_QUADRATIC_INPUTS);
        let forms =
            degrees.flat_map(|quadratic| scales.iter().map(move |thetas| (thetas, quadratic)));
        let candidates = forms.map(|(thetas, quadratic)| {
            let support = Self::fit(domain, unit, &groups, thetas, quadratic, random);
            let accepted = |points| support.leverages(domain, points).filter(|&h| h <= 1.0).count();
            (boxes.iter().map(accepted).max(), support)
        });
        let (accepted, mut support) = candidates.min_by_key(|(accepted, _)| *accepted)?;
        let refused = 1.0 - accepted? as f64 / BOX_POINTS as f64;
        if refused > LEAST_REFUSED && (1.0 - refused).powi(draws as i32) < CHANCE {
            return Some(support);
        }
        // The box of the runs is kept to its corners, but not the corners that tails add to it.
        domain.has_tails().then(|| {
            let corners = in_box_of_runs(unit, &shares.map(f64::round), suggested_warp);
            [&boxes[0], &corners].into_iter().for_each(|points| support.admit(domain, points));
            support
        })
    }

    fn fit(
        domain: &Domain,
        unit: &DMatrix<f64>,
        groups: &[Vec<usize>],
        thetas: &[f64],
        quadratic: bool,
        random: &mut impl Rng,
    ) -> Self {
        let warps: Vec<Warp> = thetas.iter().copied().map(Warp::new).collect();
        let v = domain.rounded(unit).map_with_location(|_, j, u| 2.0 * warps[j].apply(u) - 1.0);
        let (features, used) = features(&v, unit, quadratic);
        let gram = host::column_gram(&features);
        let (energies, axes) = host::symmetric_eigen(&gram);
        // W with Wᵀ W = (ΦᵀΦ + λ I)⁻¹.
        let mut root = DMatrix::from_fn(used.len(), used.len(), |axis, feature| {
            f64::from(used[feature]) * axes[(feature, axis)]
                / (energies[axis].max(0.0) + RIDGE).sqrt()
        });
        let whitened = host::mul_tr(&root, &features);
        let own: Vec<f64> = whitened.column_iter().map(|run| run.norm_squared()).collect();
        // Left out, a run of leverage h has h / (1 − h).
        let alone = own.iter().map(|h| h / (1.0 - h).max(1e-12));
        let together = groups.iter().map(|group| {
            let rows = features.select_rows(group);
            let whitened =
                factorise(&(&gram - host::column_gram(&rows)), RIDGE).whiten(rows.transpose());
            whitened.column_iter().map(|run| run.norm_squared()).fold(0.0, f64::max)
        });
        let largest = alone.chain(together).fold(0.0, f64::max);
        root /= (ALLOWED_LEVERAGE * largest).sqrt();
        if used.len() > 2 * SKETCH_ROWS {
            let sign =
                |_, _| if random.random() { 1.0 } else { -1.0 } / (SKETCH_ROWS as f64).sqrt();
            root = host::mul(&DMatrix::from_fn(SKETCH_ROWS, used.len(), sign), &root);
        }
        let upper = root.qr().unpack_r().transpose();
        let rows = upper.column_iter().enumerate();
        let weights = rows.flat_map(|(row, weights)| &weights.data.into_slice()[row..]);
        let central = (0..own.len()).min_by(|&a, &b| own[a].total_cmp(&own[b])).unwrap_or(0);
        let record = |(j, &warp)| domain.warp_record(j, warp, [2.0, -1.0], 1);
        let mut support = Self {
            warps: warps.iter().enumerate().map(record).collect(),
            quadratic,
            weights: weights.map(|&weight| weight as f32).collect(),
            centre: domain.to_accepted(unit.row(central).iter().copied()),
        };
        support.admit(domain, unit);
        support
    }

    /// Grows until it holds these points of the unit box, with room for round-off.
    fn admit(&mut self, domain: &Domain, unit: &DMatrix<f64>) {
        let largest = self.leverages(domain, unit).map(|h| 1.1 * h).fold(1.0, f32::max);
        self.weights.iter_mut().for_each(|weight| *weight /= largest.sqrt());
    }

    fn leverages(&self, domain: &Domain, unit: &DMatrix<f64>) -> impl Iterator<Item = f32> {
        unit.row_iter().map(|row| self.view().leverage(&domain.to_inputs(row.iter().copied())))
    }

    pub fn view(&self) -> View<'_> {
        View::new(&self.warps, self.quadratic, &self.weights, &self.centre)
    }
}

/// Φ in the runtime's order, and which of its columns are in use; the others are zero.
///
/// An input with two levels has no square: that would refuse all values between them, which the
/// expected error covers instead.
fn features(v: &DMatrix<f64>, unit: &DMatrix<f64>, quadratic: bool) -> (DMatrix<f64>, Vec<bool>) {
    let (mut values, mut used) = (vec![1.0; v.nrows()], vec![true; 1 + v.ncols()]);
    values.extend(v);
    for i in (0..v.ncols()).filter(|_| quadratic) {
        let has_two_levels =
            super::spacing::levels(unit, i).is_some_and(|levels| levels.len() == 2);
        for j in i..v.ncols() {
            used.push(i != j || !has_two_levels);
            values.extend(
                &(v.column(i).component_mul(&v.column(j)) * f64::from(used[used.len() - 1])),
            );
        }
    }
    (DMatrix::from_vec(v.nrows(), used.len(), values), used)
}

/// Points at these `shares` of the range of the runs, on the scale of a warp with `theta(unit, input)`.
fn in_box_of_runs(
    unit: &DMatrix<f64>,
    shares: &DMatrix<f64>,
    theta: fn(&DMatrix<f64>, usize) -> f64,
) -> DMatrix<f64> {
    let mut points = shares.clone();
    for (j, mut column) in points.column_iter_mut().enumerate() {
        let warp = Warp::new(theta(unit, j));
        let [low, high] = [unit.column(j).min(), unit.column(j).max()].map(|u| warp.apply(u));
        column.apply(|share| *share = warp.undo(low + (high - low) * *share));
    }
    points
}
