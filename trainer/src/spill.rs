//! The built-in study: a pollutant's concentration after two spills.
//!
//! This is the Environmental Model Function of the surrogate-modelling literature.

use std::{f64::consts::PI, sync::Arc};

use nalgebra::DMatrix;
use nirom_study::{Field, Study};

use crate::hypercube;

/// Each input's name and range: mass, diffusion rate, and the second spill's place and time.
pub const INPUTS: [(&str, [f64; 2]); 4] =
    [("M", [7.0, 13.0]), ("D", [0.02, 0.12]), ("L", [0.01, 3.0]), ("tau", [30.01, 30.295])];

/// Values of the place `s` in [0, 2.5], the slow axis, and of the time `t` in [15, 60].
const SIDE: usize = 32;

fn concentration([mass, diffusion, place, delay]: [f64; 4], s: f64, t: f64) -> f64 {
    let plume = |s: f64, t: f64| {
        mass / (4.0 * PI * diffusion * t).sqrt() * (-s * s / (4.0 * diffusion * t)).exp()
    };
    plume(s, t) + if t > delay { plume(s - place, t - delay) } else { 0.0 }
}

/// Runs the simulation at `inputs` (runs × 4).
pub fn simulate(inputs: DMatrix<f64>) -> Study {
    let values = DMatrix::from_fn(inputs.nrows(), SIDE * SIDE, |run, point| {
        let [s, t] = [point / SIDE, point % SIDE].map(|step| step as f64 / (SIDE - 1) as f64);
        concentration(std::array::from_fn(|j| inputs[(run, j)]), 2.5 * s, 15.0 + 45.0 * t)
    });
    let names = INPUTS.iter().map(|(name, _)| name.to_string()).collect();
    let field = Field { name: "concentration".into(), shape: vec![SIDE, SIDE] };
    Study::new(names, inputs, vec![field], Arc::new(values))
        .expect("the formula is finite in range")
}

/// A study of `runs` runs on a centred Latin hypercube, the best of 100 by smallest distance.
pub fn study(runs: usize, seed: u64) -> Study {
    let unit = hypercube::best_of(100, runs, INPUTS.len(), seed);
    simulate(unit.map_with_location(|_, j, u| {
        let [low, high] = INPUTS[j].1;
        low + (high - low) * u
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_corners_of_the_grid_match_the_formula() {
        let study = simulate(DMatrix::from_row_slice(1, 4, &[10.0, 0.07, 1.5, 30.1]));
        let field = study.values().read(0..1, 0..1024).unwrap();
        // Evaluated in Python at (s, t) = (0, 15) and (2.5, 60).
        assert!(
            (field[0] - 2.7529632787052893).abs() < 1e-12
                && (field[1023] - 2.6792182645935823).abs() < 1e-12
        );
    }
}
