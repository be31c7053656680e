//! Kernels near a fitted one, for the search to start from.

use nalgebra::DMatrix;
use nirom_linalg::{host, kernel::Shape};

use super::{Kernel, Objective};
use crate::data::spacing::suggested_warp;

/// The shapes, smoothest first.
pub const SHAPES: [Shape; 3] = [Shape::Rbf, Shape::Matern52, Shape::Matern32];

/// A term that a kernel may gain.
#[derive(Clone, Copy, Debug)]
pub enum Term {
    Tilts,
    Loads,
    /// The first, or the second, coordinate that mixes the inputs.
    Direction(usize),
    Bends,
    /// It comes last, as it has a parameter for each coordinate.
    Detail,
}

impl Term {
    /// In the order in which they are tried.
    pub const ALL: [Self; 6] = [
        Self::Tilts,
        Self::Loads,
        Self::Direction(0),
        Self::Direction(1),
        Self::Bends,
        Self::Detail,
    ];
}

impl Kernel {
    /// A start for the runs at the `unit` inputs, with the warps that they suggest.
    pub fn warped(shape: Shape, unit: &DMatrix<f64>) -> Self {
        let warps = (0..unit.ncols()).map(|input| suggested_warp(unit, input)).collect();
        Self { warps, ..Self::plain(shape, unit.ncols()) }
    }

    /// A start with no warps, and length scales so long that its functions are nearly linear.
    pub fn nearly_linear(shape: Shape, inputs: usize) -> Self {
        let mut kernel = Self { noise: [1e-8_f64.ln()], ..Self::plain(shape, inputs) };
        kernel.scales.iter_mut().for_each(|scale| *scale -= 3.0);
        kernel
    }

    pub fn has(&self, term: Term) -> bool {
        match term {
            Term::Tilts => !self.tilts.is_empty(),
            Term::Loads => !self.loads.is_empty(),
            Term::Direction(earlier) => self.directions.len() > earlier * self.inputs(),
            Term::Bends => !self.bends.is_empty(),
            Term::Detail => !self.detail.is_empty(),
        }
    }

    /// A smoother shape reaches further, so it needs shorter length scales for the same data.
    pub fn reshaped(&self, shape: Shape) -> Self {
        let roughness = |shape| SHAPES.iter().position(|&other| other == shape).unwrap_or(0) as f64;
        let shift = 0.8 * (roughness(self.shape) - roughness(shape));
        let mut kernel = Self { shape, noise: [self.noise[0] + 2.0], ..self.clone() };
        kernel.scales.iter_mut().for_each(|scale| *scale += shift);
        kernel
    }

    /// With one more term, if that can add anything. Extra noise smooths the cost at first.
    pub fn with(&self, term: Term, unit: &DMatrix<f64>, targets: &DMatrix<f64>) -> Option<Self> {
        let inputs = self.inputs();
        let mut kernel = Self { noise: [self.noise[0] + 4.0], ..self.clone() };
        match term {
            Term::Tilts => kernel.tilts = vec![0.0; inputs],
            Term::Loads => (kernel.loads, kernel.pivots) = (vec![0.0; inputs], vec![0.0; inputs]),
            Term::Direction(earlier)
                if self.directions.len() == earlier * inputs && earlier + 1 < inputs =>
            {
                kernel.directions.extend(self.steepest_direction(unit, targets));
            }
            Term::Direction(_) => return None,
            Term::Bends => kernel.bends = vec![0.0; inputs * inputs + self.directions.len()],
            Term::Detail => {
                // The main part turns smoother and longer, and leaves the short scales to the detail.
                kernel = self.reshaped(Shape::Rbf);
                kernel.scales.iter_mut().for_each(|scale| *scale -= 0.5);
                let stretch = self.scales[0] - kernel.scales[0] + 1.0;
                kernel.detail = [vec![-8.0], vec![stretch; self.coordinates()]].concat();
            }
        }
        Some(kernel)
    }

    /// A new direction w is at a saddle at zero, where the cost's gradient is H w. Tiny directions
    /// along every axis read off H, and its lowest eigenvector is the way down.
    fn steepest_direction(&self, unit: &DMatrix<f64>, targets: &DMatrix<f64>) -> Vec<f64> {
        let (inputs, mut probe) = (self.inputs(), self.clone());
        probe.directions.extend(DMatrix::from_diagonal_element(inputs, inputs, 1e-3).iter());
        let gradient = Objective::Likelihood.cost(&probe, unit, targets).1.directions;
        let finite = gradient[self.directions.len()..]
            .iter()
            .map(|&slope| if slope.is_finite() { slope } else { 0.0 });
        let axes = host::symmetric_eigen(&DMatrix::from_iterator(inputs, inputs, finite)).1;
        axes.column(inputs - 1).as_slice().to_vec()
    }
}
