//! Rectangles of a back end's matrices, as operands.

use std::ops::Range;

/// A column-major matrix in a back end's memory.
pub trait Resident: Sized + Send + Sync {
    /// Rows and columns.
    fn size(&self) -> (usize, usize);

    /// Some rows and columns, to read.
    ///
    /// # Panics
    /// If they reach outside the matrix.
    fn block(&self, rows: Range<usize>, columns: Range<usize>) -> Block<'_, Self> {
        Block { area: Area::within(self.size(), rows, columns), matrix: self, transposed: false }
    }

    /// Some rows and columns, to write.
    ///
    /// # Panics
    /// If they reach outside the matrix.
    fn block_mut(&mut self, rows: Range<usize>, columns: Range<usize>) -> BlockMut<'_, Self> {
        BlockMut { area: Area::within(self.size(), rows, columns), matrix: self, lower: false }
    }

    /// The whole matrix, to read.
    fn all(&self) -> Block<'_, Self> {
        let (rows, columns) = self.size();
        self.block(0..rows, 0..columns)
    }

    /// The whole matrix, to write.
    fn all_mut(&mut self) -> BlockMut<'_, Self> {
        let (rows, columns) = self.size();
        self.block_mut(0..rows, 0..columns)
    }
}

/// A rectangle that lies inside its matrix.
#[derive(Clone, Copy)]
pub(crate) struct Area {
    pub row: usize,
    pub column: usize,
    pub rows: usize,
    pub columns: usize,
}

impl Area {
    fn within(size: (usize, usize), rows: Range<usize>, columns: Range<usize>) -> Self {
        assert!(rows.start <= rows.end && rows.end <= size.0);
        assert!(columns.start <= columns.end && columns.end <= size.1);
        Self { row: rows.start, column: columns.start, rows: rows.len(), columns: columns.len() }
    }
}

/// An operand to read.
pub struct Block<'a, M> {
    pub(crate) matrix: &'a M,
    pub(crate) area: Area,
    pub(crate) transposed: bool,
}

impl<M> Block<'_, M> {
    /// The transpose, without a copy.
    pub fn t(self) -> Self {
        Self { transposed: !self.transposed, ..self }
    }

    /// Rows and columns, after any transposition.
    pub fn size(&self) -> (usize, usize) {
        let Area { rows, columns, .. } = self.area;
        if self.transposed { (columns, rows) } else { (rows, columns) }
    }
}

impl<M> Clone for Block<'_, M> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M> Copy for Block<'_, M> {}

/// An operand to write.
pub struct BlockMut<'a, M> {
    pub(crate) matrix: &'a mut M,
    pub(crate) area: Area,
    pub(crate) lower: bool,
}

impl<M> BlockMut<'_, M> {
    /// Makes a product skip the entries above the block's diagonal.
    ///
    /// # Panics
    /// If the block is wider than tall.
    pub fn lower(self) -> Self {
        assert!(self.area.rows >= self.area.columns);
        Self { lower: true, ..self }
    }

    /// Rows and columns.
    pub fn size(&self) -> (usize, usize) {
        (self.area.rows, self.area.columns)
    }
}
