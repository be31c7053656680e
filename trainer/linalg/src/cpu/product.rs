//! Matrix products cut into tiles. The cuts depend on the sizes alone, so results have the same
//! bits on any number of threads.

use faer::{
    Accum, MatMut, MatRef, Par,
    linalg::matmul::{
        matmul,
        triangular::{self, BlockStructure},
    },
};

use crate::{Real, Update, real::release_registers};

/// A tile with fewer multiply-adds is not worth another thread.
const SMALLEST_SHARE: usize = 1 << 24;
/// A narrower tile spends too long packing its operands.
const WIDEST_TILE: usize = 384;

/// An operand that spans fewer bytes is read fast in any order.
const CACHED_BYTES: usize = 1 << 18;
const DEEPEST_SLICE: usize = 128;

/// Where to halve a side, at a multiple of the SIMD kernels' heights; `None` to leave it whole.
fn cut(side: usize, multiply_adds: usize) -> Option<usize> {
    (side > WIDEST_TILE && multiply_adds > SMALLEST_SHARE).then(|| (side + 48) / 96 * 48)
}

fn both(first: impl FnOnce() + Send, second: impl FnOnce() + Send) {
    if rayon::current_num_threads() == 1 {
        first();
        second();
    } else {
        rayon::join(first, second);
    }
}

/// One tile. The caller has applied any `keep` other than zero or one.
///
/// faer reads B where it lies, and a deep transposed B falls out of the cache; so that goes in slices.
fn tile<T: Real>(
    mut out: MatMut<T>,
    part: BlockStructure,
    update: Update,
    a: MatRef<T>,
    b: MatRef<T>,
) {
    let (depth, factor, whole) = (a.ncols(), T::of(update.factor), BlockStructure::Rectangular);
    let scattered = depth * b.row_stride().unsigned_abs() * size_of::<T>() > CACHED_BYTES;
    let slices = if scattered { depth.div_ceil(DEEPEST_SLICE) } else { 1 };
    for slice in 0..slices {
        let (first, end) = (slice * depth / slices, (slice + 1) * depth / slices);
        let (a, b) = (a.subcols(first, end - first), b.subrows(first, end - first));
        let accumulate = if update.keep == 0.0 && slice == 0 { Accum::Replace } else { Accum::Add };
        if part == whole {
            matmul(out.as_mut(), accumulate, a, b, factor, Par::Seq);
        } else {
            triangular::matmul(
                out.as_mut(),
                part,
                accumulate,
                a,
                whole,
                b,
                whole,
                factor,
                Par::Seq,
            );
        }
    }
    release_registers();
}

/// Updates every entry of `out` with A B.
pub fn full<T: Real>(out: MatMut<T>, update: Update, a: MatRef<T>, b: MatRef<T>) {
    let (rows, columns) = out.shape();
    match cut(rows.max(columns), rows * columns * a.ncols()) {
        Some(at) if rows > columns => {
            let ((top, bottom), (a_top, a_bottom)) = (out.split_at_row_mut(at), a.split_at_row(at));
            both(|| full(top, update, a_top, b), || full(bottom, update, a_bottom, b));
        }
        Some(at) => {
            let ((left, right), (b_left, b_right)) = (out.split_at_col_mut(at), b.split_at_col(at));
            both(|| full(left, update, a, b_left), || full(right, update, a, b_right));
        }
        None => tile(out, BlockStructure::Rectangular, update, a, b),
    }
}

/// Updates the entries on and below the diagonal of `out` with A B.
pub fn lower<T: Real>(out: MatMut<T>, update: Update, a: MatRef<T>, b: MatRef<T>) {
    let (rows, columns) = out.shape();
    let square = rows == columns;
    let at = if square { cut(rows, rows * rows * a.ncols() / 2) } else { Some(columns) };
    let Some(at) = at else {
        return tile(out, BlockStructure::TriangularLower, update, a, b);
    };
    let (first, _, below, second) = out.split_at_mut(at, at);
    let ((a_top, a_bottom), (b_left, b_right)) = (a.split_at_row(at), b.split_at_col(at));
    let first = || lower(first, update, a_top, b_left);
    let below = || full(below, update, a_bottom, b_left);
    if square {
        both(below, || both(first, || lower(second, update, a_bottom, b_right)));
    } else {
        first();
        below();
    }
}
