//! The CPU's steps of a blocked Cholesky factorisation.

use faer::{MatMut, MatRef, Par, linalg::triangular_solve};
use nalgebra::DMatrix;
use rayon::prelude::*;

use super::{Cpu, in_chunks, view, view_mut};
use crate::{
    Block, BlockMut, DeviceError, Resident,
    backend::Solver,
    host::Cholesky,
    kernel::{Shape, squared_distances_to},
    real::release_registers,
};

/// Rows that one thread substitutes at a time.
const STRIP: usize = 192;

impl Solver for Cpu {
    const PANEL: usize = 192;

    fn spare_bytes(&self) -> usize {
        128 << 20
    }

    fn lane(&self) -> Result<Self, DeviceError> {
        Ok(Self)
    }

    fn finish(&self) -> Result<(), DeviceError> {
        Ok(())
    }

    fn with_uploaded(
        &self,
        values: &DMatrix<f64>,
        work: impl FnOnce(&DMatrix<f64>),
    ) -> Result<(), DeviceError> {
        work(values);
        Ok(())
    }

    fn add_term(
        &self,
        out: &mut DMatrix<f64>,
        inputs: &DMatrix<f64>,
        factors: &DMatrix<f64>,
        shape: Shape,
        noise: f64,
    ) {
        let (rows, runs) = out.shape();
        in_chunks([out.as_mut_slice()], rows, |first, [columns]| {
            let (mut values, mut dots) = (vec![0.0; runs], vec![0.0; runs]);
            for (j, column) in (first / rows..).zip(columns.chunks_mut(rows)) {
                let (values, dots) = (&mut values[j..], &mut dots[j..]);
                squared_distances_to(inputs, j, inputs, j, values);
                shape.values(values);
                dots.fill(0.0);
                for factor in factors.as_slice().chunks(runs) {
                    dots.iter_mut().zip(&factor[j..]).for_each(|(dot, h)| *dot += h * factor[j]);
                }
                let terms = values.iter().zip(dots).map(|(value, dot)| value * *dot);
                column[j..].iter_mut().zip(terms).for_each(|(out, term)| *out += term);
                column[j] += noise;
            }
        });
    }

    fn factor(&self, square: BlockMut<DMatrix<f64>>) -> Result<Vec<f64>, DeviceError> {
        let mut square = view_mut(square);
        let size = square.nrows();
        let Some(factor) = Cholesky::new(DMatrix::from_fn(size, size, |i, j| square[(i, j)]))
        else {
            return Ok(vec![f64::NAN; size]);
        };
        square.copy_from_triangular_lower(view(factor.lower().all()));
        Ok(factor.lower().diagonal().data.into())
    }

    fn divide(&self, out: BlockMut<DMatrix<f64>>, lower: Block<DMatrix<f64>>) {
        // X T = B is Tᵀ Xᵀ = Bᵀ.
        let solve: fn(MatRef<f64>, MatMut<f64>, Par) = if lower.transposed {
            |t, x, par| triangular_solve::solve_lower_triangular_in_place(t, x, par)
        } else {
            |t, x, par| triangular_solve::solve_upper_triangular_in_place(t, x, par)
        };
        let triangle = view(lower.t());
        let mut rest = view_mut(out).transpose_mut();
        let mut strips = Vec::new();
        while rest.ncols() >= 2 * STRIP {
            let (strip, after) = rest.split_at_col_mut(STRIP);
            strips.push(strip);
            rest = after;
        }
        strips.push(rest);
        strips.into_par_iter().for_each(|strip| {
            solve(triangle, strip, Par::Seq);
            release_registers();
        });
    }

    fn add_row_squares(&self, out: &mut DMatrix<f64>, block: Block<DMatrix<f64>>) {
        for column in view(block).col_iter() {
            for (sum, value) in out.as_mut_slice().iter_mut().zip(column.iter()) {
                *sum += value * value;
            }
        }
    }
}
