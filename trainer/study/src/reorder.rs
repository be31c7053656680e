//! From first axis fastest, as Fortran and MATLAB store arrays, to last axis fastest.

use std::io;

use nalgebra::DMatrix;

use crate::{
    limits::BATCH_VALUES,
    source::batches,
    storage::{Numbers, Spool},
};

/// Copies a tall matrix that is stored column by column into rows, a band of them at a time.
pub fn tall_to_rows(columns: &Numbers, rows: usize, width: usize) -> io::Result<Numbers> {
    let (mut spool, scalar) = (Spool::new(), columns.scalar().as_float());
    for band in batches(0..rows, (BATCH_VALUES / 16 / width).max(256)) {
        let mut block = DMatrix::zeros(band.len(), width);
        for (column, out) in block.as_mut_slice().chunks_mut(band.len()).enumerate() {
            columns.read(column * rows + band.start, out)?;
        }
        spool.push(block.transpose().as_slice(), scalar)?;
    }
    spool.into_numbers(scalar)
}

/// Reorders the `values` of an array with these `axes`.
pub fn to_c_order(values: &[f64], axes: &[usize]) -> Vec<f64> {
    fn gather(values: &[f64], axes: &[usize], stride: usize, out: &mut Vec<f64>) {
        match axes {
            [] | [_] => out.extend(values.iter().step_by(stride)),
            [axis, rest @ ..] => {
                (0..*axis).for_each(|at| gather(&values[at * stride..], rest, stride * axis, out));
            }
        }
    }
    let mut out = Vec::with_capacity(values.len());
    gather(values, axes, 1, &mut out);
    out
}
