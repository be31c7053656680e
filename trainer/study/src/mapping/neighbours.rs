//! Interpolation from points with no cells, by a weighted linear fit to the nearest of them.

use std::cell::Cell;

use nalgebra::{Matrix3, Vector3};

use super::{Point, Stencil, sites::Sites, vector};

/// The points in a fit.
const COUNT: usize = 12;

/// The most that a fit may amplify noise: the sum of the magnitudes of its weights.
const MAX_GAIN: f64 = 8.0;

/// The weights of the sites around `point`. It is false if `point` is well outside them: farther
/// from the nearest than that one is from its own neighbours.
///
/// `last_radius` is how far the neighbours of the point before reached, which guides the search.
pub fn weigh(sites: &Sites, point: &Point, last_radius: &Cell<f64>, stencil: &mut Stencil) -> bool {
    sites.few_nearest(point, COUNT, 1.15 * last_radius.get(), stencil);
    let (Some(&(nearest, gap)), Some(&(_, radius))) = (stencil.first(), stencil.last()) else {
        return false;
    };
    last_radius.set(radius);
    fit(&sites.positions, point, stencil);
    // The nearest site's own radius is at least `radius - gap`.
    2.0 * gap <= radius
        || sites.nearest(&sites.positions[nearest]).take(COUNT).any(|(_, to)| gap <= to)
}

/// Sets the weights in `stencil` to those of a linear fit at `point`.
///
/// With shares `s ∝ 1/distance⁴` and their mean `m` and covariance `C` of the positions, the weight
/// of `x` is `s · (1 + (x - m)ᵀ C⁻¹ (point - m))`. That is exact for linear fields and at each
/// position. Where the positions barely span a direction, a ridge on `C` drops the slope along it.
pub fn fit(positions: &[Point], point: &Point, stencil: &mut Stencil) {
    let offset = |index: usize| vector(&positions[index]) - vector(point);
    stencil.iter_mut().for_each(|(index, square)| *square = offset(*index).norm_squared());
    let squares = || stencil.iter().map(|&(_, square)| square);
    let (least, most) = (squares().fold(f64::INFINITY, f64::min), squares().fold(0.0, f64::max));
    if least <= 1e-18 * most {
        stencil.retain(|&(_, square)| square == least);
        stencil.truncate(1);
        stencil[0].1 = 1.0;
        return;
    }
    stencil.iter_mut().for_each(|(_, share)| *share = (least / *share).powi(2));
    normalise(stencil);
    let mean: Vector3<f64> = stencil.iter().map(|&(index, share)| offset(index) * share).sum();
    let centred = |index: usize| offset(index) - mean;
    let outer =
        |&(index, share): &(usize, f64)| centred(index) * centred(index).transpose() * share;
    let covariance: Matrix3<f64> = stencil.iter().map(outer).sum();
    for ridge in [1e-11, 1e-8, 1e-5, 1e-2] {
        let ridged = covariance + Matrix3::identity() * ridge * covariance.trace();
        let Some(slope) = ridged.cholesky().map(|factor| factor.solve(&-mean)) else { continue };
        let weight = |&(index, share): &(usize, f64)| share * (1.0 + centred(index).dot(&slope));
        if stencil.iter().map(|entry| weight(entry).abs()).sum::<f64>() <= MAX_GAIN {
            stencil.iter_mut().for_each(|entry| entry.1 = weight(entry));
            return normalise(stencil);
        }
    }
}

fn normalise(stencil: &mut Stencil) {
    let sum: f64 = stencil.iter().map(|&(_, weight)| weight).sum();
    stencil.iter_mut().for_each(|(_, weight)| *weight /= sum);
}
