//! Each back-end operation as a kernel launch. Sizes are checked here, and kernels trust them.

use nalgebra::DMatrix;
use ocl::core;

use super::{
    Queue, failed,
    program::PANEL,
    queue::{Arguments, Buffer},
};
use crate::{
    AdamStep, Backend, Block, BlockMut, DeviceError, Real, Resident, Update, backend::Solver,
    kernel::Shape,
};

/// One size for every launch, as some drivers compile a kernel again for each size.
const GROUP: [usize; 2] = [128, 1];
const PARTIAL_SUMS: usize = 32 * GROUP[0];

impl<T: Real> Queue<T> {
    /// Launches an item for each entry of same-sized matrices.
    fn entrywise(&self, name: &'static str, matrices: &[&Buffer<T>], constants: &[T]) {
        assert!(matrices.iter().all(|matrix| matrix.size() == matrices[0].size()));
        let count = matrices[0].entries();
        self.launch(name, [count, 1], GROUP, |arguments| {
            matrices.iter().copied().fold(arguments.long(count), Arguments::buffer).reals(constants)
        });
    }
}

// A failure that is dropped here has been kept by the queue, and returns at the next download.
impl<T: Real> Backend<T> for Queue<T> {
    type Matrix = Buffer<T>;

    fn zeros(&self, rows: usize, columns: usize) -> Buffer<T> {
        let matrix = self.allocate(rows, columns);
        self.entrywise("clear", &[&matrix], &[]);
        matrix
    }

    fn write(&self, out: &mut Buffer<T>, values: &DMatrix<T>) {
        assert_eq!(out.size(), values.shape());
        let _ = self.send(out, values.as_slice());
    }

    fn download(&self, matrix: &Buffer<T>) -> Result<DMatrix<T>, DeviceError> {
        let (rows, columns) = matrix.size();
        Ok(DMatrix::from_vec(rows, columns, self.receive(matrix)?))
    }

    fn copy(&self, out: BlockMut<Buffer<T>>, source: Block<Buffer<T>>) {
        assert_eq!(out.size(), source.size());
        self.launch("copy", out.size().into(), GROUP, |arguments| {
            arguments.output(out).input(source)
        });
    }

    fn product(
        &self,
        out: BlockMut<Buffer<T>>,
        update: Update,
        a: Block<Buffer<T>>,
        b: Block<Buffer<T>>,
    ) {
        let ((rows, columns), depth, lower) = (out.size(), a.size().1, out.lower);
        assert_eq!((a.size(), b.size()), ((rows, depth), (depth, columns)));
        let tile = self.tiling.tile(rows, columns);
        let groups = [rows.div_ceil(tile.rows), columns.div_ceil(tile.columns)];
        self.launch(
            tile.kernel,
            groups.map(|count| count * tile.side),
            [tile.side; 2],
            |arguments| {
                arguments.output(out).input(a).input(b).int(depth).int(lower.into());
                arguments.reals(&[update.keep, update.factor].map(T::of))
            },
        );
    }

    fn combine(&self, out: &mut Buffer<T>, keep: T, other: &Buffer<T>, factor: T) {
        self.entrywise("combine", &[out, other], &[keep, factor]);
    }

    fn multiply(&self, out: &mut Buffer<T>, other: &Buffer<T>) {
        self.entrywise("multiply", &[out, other], &[]);
    }

    fn silu(&self, out: &mut Buffer<T>, z: &mut Buffer<T>) {
        let count = z.entries();
        assert!(out.size().0 == z.size().0 && out.entries() >= count);
        self.launch("silu", [count, 1], GROUP, |arguments| {
            arguments.long(count).buffer(out).buffer(z)
        });
    }

    fn sum_of_squares(&self, matrix: &Buffer<T>) -> Result<f64, DeviceError> {
        let sums = self.scratch(PARTIAL_SUMS, 1);
        self.launch("sum_squares", [PARTIAL_SUMS, 1], GROUP, |arguments| {
            arguments.long(matrix.entries()).buffer(&sums).buffer(matrix)
        });
        Ok(self.receive(&sums)?.into_iter().map(T::widen).sum())
    }

    fn adam(
        &self,
        weights: &mut Buffer<T>,
        gradient: &Buffer<T>,
        mean: &mut Buffer<T>,
        mean_square: &mut Buffer<T>,
        step: &AdamStep,
    ) {
        self.entrywise("adam", &[weights, gradient, mean, mean_square], &step.coefficients());
    }
}

impl Solver for Queue<f64> {
    const PANEL: usize = PANEL;

    fn spare_bytes(&self) -> usize {
        (self.processor.info.memory / 8) as usize
    }

    fn lane(&self) -> Result<Self, DeviceError> {
        Self::new(self.processor, self.launches.clone())
    }

    fn finish(&self) -> Result<(), DeviceError> {
        self.attempt(|| core::finish(&self.commands).map_err(failed))
    }

    fn with_uploaded(
        &self,
        values: &DMatrix<f64>,
        work: impl FnOnce(&Buffer<f64>),
    ) -> Result<(), DeviceError> {
        let matrix = self.scratch(values.nrows(), values.ncols());
        self.send(&matrix, values.as_slice())?;
        work(&matrix);
        // The device starts now, while the host produces the next block.
        self.attempt(|| core::flush(&self.commands).map_err(failed))
    }

    fn add_term(
        &self,
        out: &mut Buffer<f64>,
        inputs: &Buffer<f64>,
        factors: &Buffer<f64>,
        shape: Shape,
        noise: f64,
    ) {
        let (runs, count) = inputs.size();
        self.launch("add_term", [runs, runs], GROUP, |arguments| {
            arguments.output(out.block_mut(0..runs, 0..runs)).input(inputs.all()).int(count);
            arguments.input(factors.all()).int(factors.size().1).int(shape as usize).reals(&[noise])
        });
    }

    fn factor(&self, square: BlockMut<Buffer<f64>>) -> Result<Vec<f64>, DeviceError> {
        let (size, columns) = square.size();
        assert!(size == columns && size <= PANEL);
        let pivots = self.scratch(size, 1);
        self.launch("factorise", [size, 1], [PANEL, 1], |arguments| {
            arguments.output(square).buffer(&pivots)
        });
        self.receive(&pivots)
    }

    fn divide(&self, out: BlockMut<Buffer<f64>>, lower: Block<Buffer<f64>>) {
        let (rows, columns) = out.size();
        assert!(lower.size() == (columns, columns) && columns <= PANEL);
        self.launch("divide", [rows, 1], [PANEL, 1], |arguments| {
            arguments.output(out).input(lower).int(lower.transposed.into())
        });
    }

    fn add_row_squares(&self, out: &mut Buffer<f64>, block: Block<Buffer<f64>>) {
        let (rows, columns) = block.size();
        assert!(rows <= out.entries());
        self.launch("add_row_squares", [rows, 1], GROUP, |arguments| {
            arguments.buffer(out).input(block).int(rows).int(columns)
        });
    }
}
