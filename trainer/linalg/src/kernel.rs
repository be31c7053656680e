//! Stationary kernel shapes and the exponential, vectorised, on the calling thread.

use nalgebra::DMatrix;

use crate::real::{Real, vectorised};

/// How correlation falls with the Euclidean distance r between scaled inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// exp(−r² / 2).
    Rbf,
    /// (1 + a + a² / 3) exp(−a), with a = √5 r.
    Matern52,
    /// (1 + a) exp(−a), with a = √3 r.
    Matern32,
}

/// Calls `$body` with `$at` bound to the shape's formula, so that each loop is compiled for one.
macro_rules! with_formula {
    ($shape:expr, |$at:ident| $body:expr) => {
        match $shape {
            Shape::Rbf => with_formula!(@ rbf, $at, $body),
            Shape::Matern52 => with_formula!(@ matern52, $at, $body),
            Shape::Matern32 => with_formula!(@ matern32, $at, $body),
        }
    };
    (@ $formula:ident, $at:ident, $body:expr) => {{
        let $at = $formula;
        vectorised(#[inline(always)] || $body)
    }};
}

#[inline(always)]
fn rbf(squared: f64) -> (f64, f64) {
    let value = (-0.5 * squared).exponential();
    (value, -0.5 * value)
}

#[inline(always)]
fn matern52(squared: f64) -> (f64, f64) {
    let a = (5.0 * squared).sqrt();
    let decay = (-a).exponential();
    (squared.mul_add(5.0 / 3.0, 1.0 + a) * decay, -5.0 / 6.0 * (1.0 + a) * decay)
}

#[inline(always)]
fn matern32(squared: f64) -> (f64, f64) {
    let a = (3.0 * squared).sqrt();
    let decay = (-a).exponential();
    (a.mul_add(decay, decay), -1.5 * decay)
}

impl Shape {
    /// Replaces each r² by the shape's value.
    pub fn values(self, squared: &mut [f64]) {
        with_formula!(self, |at| for value in squared {
            *value = at(*value).0;
        });
    }

    /// Replaces each r² by the shape's value, and writes d value / d(r²) to `slopes`.
    pub fn values_and_slopes(self, squared: &mut [f64], slopes: &mut [f64]) {
        assert_eq!(squared.len(), slopes.len());
        with_formula!(self, |at| for (value, slope) in squared.iter_mut().zip(slopes) {
            (*value, *slope) = at(*value);
        });
    }

    /// shape(|Aᵢ − Bⱼ|) for each row i of A and row j of B.
    pub fn cross(self, a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
        let mut matrix = squared_distances(a, b);
        self.values(matrix.as_mut_slice());
        matrix
    }
}

/// Replaces each x by eˣ, within one ulp.
pub fn exp(values: &mut [f64]) {
    crate::slices::map(values, f64::exponential);
}

/// |Aᵢ − Bⱼ|² for each row i of A and row j of B.
pub fn squared_distances(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
    let mut matrix = DMatrix::zeros(a.nrows(), b.nrows());
    for (j, column) in matrix.as_mut_slice().chunks_mut(a.nrows().max(1)).enumerate() {
        squared_distances_to(a, 0, b, j, column);
    }
    matrix
}

/// Writes |Aᵢ − Bⱼ|² for the rows i = `first`, `first` + 1, … of A.
///
/// Differences come before squares: |a|² + |b|² − 2 a·b would cancel for close runs.
pub fn squared_distances_to(
    a: &DMatrix<f64>,
    first: usize,
    b: &DMatrix<f64>,
    j: usize,
    out: &mut [f64],
) {
    assert!(a.ncols() == b.ncols() && first + out.len() <= a.nrows());
    out.fill(0.0);
    vectorised(
        #[inline(always)]
        || {
            for (input, column) in a.as_slice().chunks(a.nrows().max(1)).enumerate() {
                let centre = b[(j, input)];
                for (sum, value) in out.iter_mut().zip(&column[first..]) {
                    *sum = (value - centre).mul_add(value - centre, *sum);
                }
            }
        },
    );
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_at_unit_distance_match_their_closed_forms() {
        let (a, b) = (
            DMatrix::from_row_slice(1, 2, &[0.6, 1.0]),
            DMatrix::from_row_slice(1, 2, &[0.0, 0.2]),
        );
        let (root3, root5) = (3f64.sqrt(), 5f64.sqrt());
        for (shape, expected) in [
            (Shape::Rbf, (-0.5f64).exp()),
            (Shape::Matern52, (1.0 + root5 + 5.0 / 3.0) * (-root5).exp()),
            (Shape::Matern32, (1.0 + root3) * (-root3).exp()),
        ] {
            assert!((shape.cross(&a, &b)[0] - expected).abs() < 1e-15, "{shape:?}");
        }
    }

    #[test]
    fn slopes_match_finite_differences() {
        for shape in [Shape::Rbf, Shape::Matern52, Shape::Matern32] {
            let (mut values, mut slopes) = ([0.7 - 1e-6, 0.7, 0.7 + 1e-6], [0.0; 3]);
            shape.values_and_slopes(&mut values, &mut slopes);
            assert!(((values[2] - values[0]) / 2e-6 - slopes[1]).abs() < 1e-9, "{shape:?}");
        }
    }
}
