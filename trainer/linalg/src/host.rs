//! f64 products and factorisations on the host: faer on nalgebra's storage. Large products take
//! every thread.

use faer::{
    MatMut, MatRef, Par, Side,
    dyn_stack::{MemBuffer, MemStack},
    linalg::{cholesky::llt, triangular_solve},
};
use nalgebra::DMatrix;

use crate::{Update, cpu::product, real::release_registers};

fn view(matrix: &DMatrix<f64>) -> MatRef<'_, f64> {
    MatRef::from_column_major_slice(matrix.as_slice(), matrix.nrows(), matrix.ncols())
}

fn view_mut(matrix: &mut DMatrix<f64>) -> MatMut<'_, f64> {
    let (rows, columns) = matrix.shape();
    MatMut::from_column_major_slice_mut(matrix.as_mut_slice(), rows, columns)
}

fn multiply(left: MatRef<f64>, right: MatRef<f64>) -> DMatrix<f64> {
    let mut out = DMatrix::zeros(left.nrows(), right.ncols());
    product::full(view_mut(&mut out), Update::SET, left, right);
    out
}

/// A B.
pub fn mul(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
    multiply(view(a), view(b))
}

/// Aᵀ B.
pub fn tr_mul(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
    multiply(view(a).transpose(), view(b))
}

/// A Bᵀ.
pub fn mul_tr(a: &DMatrix<f64>, b: &DMatrix<f64>) -> DMatrix<f64> {
    multiply(view(a), view(b).transpose())
}

fn outer_square(a: MatRef<f64>) -> DMatrix<f64> {
    let mut gram = DMatrix::zeros(a.nrows(), a.nrows());
    product::lower(view_mut(&mut gram), Update::SET, a, a.transpose());
    mirrored(gram)
}

/// Copies the lower triangle over the upper one.
fn mirrored(mut matrix: DMatrix<f64>) -> DMatrix<f64> {
    let size = matrix.nrows();
    for j in 1..size {
        let (before, column) = matrix.as_mut_slice().split_at_mut(j * size);
        column.iter_mut().zip(before[j..].iter().step_by(size)).for_each(|(to, from)| *to = *from);
    }
    matrix
}

/// A Aᵀ.
pub fn row_gram(a: &DMatrix<f64>) -> DMatrix<f64> {
    outer_square(view(a))
}

/// Subtracts A Aᵀ from the lower triangle of `from`.
pub fn subtract_row_gram(from: &mut DMatrix<f64>, a: &DMatrix<f64>) {
    product::lower(view_mut(from), Update::SUBTRACT, view(a), view(a).transpose());
}

/// Aᵀ A.
pub fn column_gram(a: &DMatrix<f64>) -> DMatrix<f64> {
    outer_square(view(a).transpose())
}

/// Eigenvalues of a symmetric matrix, largest first, and an eigenvector in each column.
///
/// # Panics
/// If the matrix is not finite.
pub fn symmetric_eigen(matrix: &DMatrix<f64>) -> (Vec<f64>, DMatrix<f64>) {
    let size = matrix.nrows();
    let eigen = view(matrix).self_adjoint_eigen(Side::Lower).expect("a finite matrix converges");
    release_registers();
    let values = (0..size).rev().map(|index| eigen.S()[index]).collect();
    (values, DMatrix::from_fn(size, size, |row, column| eigen.U()[(row, size - 1 - column)]))
}

/// Orthonormal columns that span those of a tall matrix.
pub fn orthonormal(matrix: &DMatrix<f64>) -> DMatrix<f64> {
    let q = view(matrix).qr().compute_thin_Q();
    release_registers();
    DMatrix::from_fn(q.nrows(), q.ncols(), |row, column| q[(row, column)])
}

/// L⁻ᵀ B for a lower triangular L.
pub fn solve_transposed(lower: &DMatrix<f64>, mut b: DMatrix<f64>) -> DMatrix<f64> {
    let upper = view(lower).transpose();
    triangular_solve::solve_upper_triangular_in_place(upper, view_mut(&mut b), Par::Seq);
    release_registers();
    b
}

/// The factor L of a positive definite matrix L Lᵀ.
#[derive(Clone, Debug)]
pub struct Cholesky(DMatrix<f64>);

impl Cholesky {
    /// Factorises from the lower triangle; `None` unless positive definite.
    pub fn new(mut matrix: DMatrix<f64>) -> Option<Self> {
        let params = Default::default();
        let need = llt::factor::cholesky_in_place_scratch::<f64>(matrix.nrows(), Par::Seq, params);
        let mut memory = MemBuffer::new(need);
        let stack = MemStack::new(&mut memory);
        let lower = view_mut(&mut matrix);
        let outcome =
            llt::factor::cholesky_in_place(lower, Default::default(), Par::Seq, stack, params);
        release_registers();
        outcome.ok()?;
        let size = matrix.nrows().max(1);
        matrix
            .as_mut_slice()
            .chunks_mut(size)
            .enumerate()
            .for_each(|(j, column)| column[..j].fill(0.0));
        Some(Self(matrix))
    }

    /// L.
    pub fn lower(&self) -> &DMatrix<f64> {
        &self.0
    }

    /// ln det(L Lᵀ).
    pub fn log_determinant(&self) -> f64 {
        2.0 * self.0.diagonal().iter().map(|pivot| pivot.ln()).sum::<f64>()
    }

    /// L⁻¹ B.
    pub fn whiten(&self, mut b: DMatrix<f64>) -> DMatrix<f64> {
        triangular_solve::solve_lower_triangular_in_place(
            view(&self.0),
            view_mut(&mut b),
            Par::Seq,
        );
        release_registers();
        b
    }

    /// (L Lᵀ)⁻¹ B.
    pub fn solve(&self, b: DMatrix<f64>) -> DMatrix<f64> {
        let mut x = self.whiten(b);
        let upper = view(&self.0).transpose();
        triangular_solve::solve_upper_triangular_in_place(upper, view_mut(&mut x), Par::Seq);
        release_registers();
        x
    }

    /// (L Lᵀ)⁻¹.
    pub fn inverse(&self) -> DMatrix<f64> {
        let size = self.0.nrows();
        let mut inverse = DMatrix::zeros(size, size);
        let mut memory = MemBuffer::new(llt::inverse::inverse_scratch::<f64>(size, Par::Seq));
        let stack = MemStack::new(&mut memory);
        llt::inverse::inverse(view_mut(&mut inverse), view(&self.0), Par::Seq, stack);
        release_registers();
        mirrored(inverse)
    }
}
