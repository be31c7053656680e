//! The modes of a matrix with holes: gappy POD, by alternating least squares.
//!
//! A point's values over the runs are `y = B a + noise`, where the orthonormal columns of `B` are a
//! constant and the modes. The runs `O` that have the point give its coefficients,
//! `a = (B_Oᵀ B_O + σ² Λ⁻¹)⁻¹ B_Oᵀ y_O`, where `Λ` holds the variance of each. In turn, the points
//! that a run has give its row of `B` in the same way. Values that are hidden as a test set the
//! rank and `σ`.

use nalgebra::{DMatrix, DVector};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

const RANKS: [usize; 11] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48];

/// The turns between points and runs at each rank.
const TURNS: usize = 6;

/// An error that a model in 32 bits cannot show.
const NEGLIGIBLE: f64 = 1e-6;

#[derive(Clone)]
pub struct Modes {
    /// Runs × (1 + rank).
    basis: Basis,
    /// The RMS error of the hidden values, in the unit of the sample.
    pub error: f64,
}

impl Modes {
    /// The modes of a `sample` of runs × points with NaN for each hole, and a variance of about 1.
    pub fn of(sample: &DMatrix<f64>) -> Self {
        let ((runs, points), mut random) = (sample.shape(), ChaCha8Rng::seed_from_u64(0));
        let holed = hide(sample, &mut random);
        let hidden = Vec::from_iter(
            (0..sample.len()).filter(|&at| holed[at].is_nan() && !sample[at].is_nan()),
        );
        let constant = Basis::new(DMatrix::repeat(runs, 1, (runs as f64).sqrt().recip()), [0.0]);
        // With no modes a hole gets its point's mean, which is right only if nothing varies.
        let mut modes = Self { basis: constant, error: points.min(1) as f64 };
        let (mut best, mut misses, mut filled) = (modes.clone(), 0, modes.basis.filled(&holed));
        for rank in
            RANKS.into_iter().filter(|&rank| rank + 2 < runs && rank < points && !hidden.is_empty())
        {
            let known = &modes.basis.columns;
            let start = |run: usize, mode: usize| {
                known.get((run, mode)).copied().unwrap_or_else(|| random.random_range(-1.0..1.0))
            };
            modes.basis.columns = DMatrix::from_fn(runs, 1 + rank, start).qr().q();
            for _ in 0..TURNS {
                filled = modes.turn(&holed, filled);
                let squares = hidden.iter().map(|&at| (filled[at] - sample[at]).powi(2));
                modes.error = (squares.sum::<f64>() / hidden.len() as f64).sqrt();
            }
            (best, misses) = if modes.error < 0.9 * best.error {
                (modes.clone(), 0)
            } else {
                (best, misses + 1)
            };
            if misses == 2 || best.error < NEGLIGIBLE {
                break;
            }
        }
        if best.rank() > 0 {
            (0..TURNS).fold(best.basis.filled(sample), |filled, _| best.turn(sample, filled));
        }
        best
    }

    pub fn rank(&self) -> usize {
        self.basis.columns.ncols() - 1
    }

    /// Improves the modes from the last `filled` form of `holed`, and gives the next.
    fn turn(&mut self, holed: &DMatrix<f64>, filled: DMatrix<f64>) -> DMatrix<f64> {
        let (rank, means) = (self.rank(), filled.row_mean());
        let centred = |values: &DMatrix<f64>| {
            values.map_with_location(|_, point, value| value - means[point])
        };
        let coefficients = self.basis.columns.columns(1, rank).transpose() * centred(&filled);
        let (shapes, ridges) = self.principal(coefficients.transpose(), holed.nrows());
        let shapes = Basis::new(shapes, ridges);
        let weights = shapes.filled(&centred(holed).transpose()).transpose() * &shapes.columns;
        let (modes, ridges) = self.principal(weights, holed.ncols());
        self.basis.columns.columns_mut(1, rank).copy_from(&modes);
        self.basis =
            Basis::new(self.basis.columns.clone().qr().q(), [0.0].into_iter().chain(ridges));
        self.basis.filled(holed)
    }

    /// The left singular vectors of a factor, and `σ² / λ` for each, where `λ = s² / count`.
    fn principal(&self, factor: DMatrix<f64>, count: usize) -> (DMatrix<f64>, Vec<f64>) {
        let svd = factor.svd(true, false);
        let ridge = |s: &f64| count as f64 * (self.error / s.max(1e-15)).powi(2);
        (svd.u.expect("it was asked for"), svd.singular_values.iter().map(ridge).collect())
    }

    /// Each run that is NaN among one point's `values`, and the value that the modes give it.
    pub fn missing(&self, values: &[f64]) -> Vec<(usize, f64)> {
        // An offset keeps a point that never changes exact.
        self.basis
            .missing(values, values.iter().copied().find(|value| !value.is_nan()).unwrap_or(0.0))
    }
}

/// `sample` with further holes as a test. A patch is harder to fill than as many scattered values,
/// so most copy the real holes of another run.
fn hide(sample: &DMatrix<f64>, random: &mut ChaCha8Rng) -> DMatrix<f64> {
    let runs = sample.nrows();
    let holes = |point: usize| sample.column(point).iter().filter(|value| value.is_nan()).count();
    let holes = Vec::from_iter((0..sample.ncols()).map(holes));
    let scattered = (64.0 / sample.len() as f64).clamp(0.01, 0.1);
    sample.map_with_location(|run, point, value| {
        let is_copy =
            3 * holes[point] <= runs && sample[((run + 2 * runs / 5 + 1) % runs, point)].is_nan();
        if is_copy || random.random_bool(scattered) { f64::NAN } else { value }
    })
}

#[derive(Clone)]
struct Basis {
    /// `B`.
    columns: DMatrix<f64>,
    /// `I + σ² Λ⁻¹`.
    gram: DMatrix<f64>,
}

impl Basis {
    fn new(columns: DMatrix<f64>, ridges: impl IntoIterator<Item = f64>) -> Self {
        let diagonal = ridges.into_iter().map(|ridge| 1.0 + ridge.max(1e-12));
        Self {
            gram: DMatrix::from_diagonal(&DVector::from_iterator(columns.ncols(), diagonal)),
            columns,
        }
    }

    fn filled(&self, holed: &DMatrix<f64>) -> DMatrix<f64> {
        let mut filled = holed.clone();
        for (column, values) in holed.as_slice().chunks(holed.nrows()).enumerate() {
            self.missing(values, 0.0)
                .into_iter()
                .for_each(|(row, value)| filled[(row, column)] = value);
        }
        filled
    }

    /// The index of each NaN in `values`, and its estimate from a fit to the others less `offset`.
    fn missing(&self, values: &[f64], offset: f64) -> Vec<(usize, f64)> {
        let holes = Vec::from_iter((0..values.len()).filter(|&at| values[at].is_nan()));
        if holes.is_empty() {
            return Vec::new();
        }
        let known = values.iter().map(|value| if value.is_nan() { 0.0 } else { value - offset });
        let projected = self.columns.tr_mul(&DVector::from_iterator(values.len(), known));
        // B_Oᵀ B_O = I - B_Mᵀ B_M, where M are the holes.
        let rows = self.columns.select_rows(&holes);
        let solved = (&self.gram - rows.tr_mul(&rows))
            .cholesky()
            .map(|factor| rows * factor.solve(&projected));
        let estimate = |at: usize| offset + solved.as_ref().map_or(0.0, |solved| solved[at]);
        holes.into_iter().enumerate().map(|(at, hole)| (hole, estimate(at))).collect()
    }
}
