//! Matrices, batches of them, and their transposes.

use ferrocl::{Buffer, Element, Error, Result};

use crate::launch::template;
use crate::{Algorithms, check};

/// A buffer seen as rows of equal length, one after the other; or as a batch of such matrices. Clones share the memory.
#[derive(Clone, Debug)]
pub struct Matrix<T: Element> {
    buffer: Buffer<T>,
    count: usize,
    rows: usize,
    columns: usize,
    is_transposed: bool,
}

impl<T: Element> Matrix<T> {
    /// Sees `buffer`, which must have `rows * columns` elements, as a matrix. Each side must be below 2³¹.
    pub fn new(buffer: &Buffer<T>, rows: usize, columns: usize) -> Result<Self> {
        Self::batch(buffer, 1, rows, columns)
    }

    /// Sees `buffer` as `count` matrices, one after the other.
    pub fn batch(buffer: &Buffer<T>, count: usize, rows: usize, columns: usize) -> Result<Self> {
        check::small("a side of the matrix", rows.max(columns))?;
        check::length("the matrix's buffer", rows.saturating_mul(columns).saturating_mul(count), buffer.len())?;
        Ok(Self { buffer: buffer.clone(), count, rows, columns, is_transposed: false })
    }

    /// The same memory with rows and columns exchanged, for [products](Algorithms::matrix_product). Nothing is moved:
    /// its buffer holds it column after column.
    #[must_use]
    pub fn transposed(&self) -> Self {
        Self { rows: self.columns, columns: self.rows, is_transposed: !self.is_transposed, ..self.clone() }
    }

    /// The elements.
    pub fn buffer(&self) -> &Buffer<T> {
        &self.buffer
    }

    /// The number of matrices.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    /// Whether the buffer holds it column after column.
    pub fn is_transposed(&self) -> bool {
        self.is_transposed
    }

    pub(crate) fn check_shape(&self, what: &str, rows: usize, columns: usize) -> Result<()> {
        if (self.rows, self.columns) == (rows, columns) {
            return Ok(());
        }
        Err(Error::Invalid(format!("{what} is {} by {}, and must be {rows} by {columns}", self.rows, self.columns)))
    }

    pub(crate) fn check_count(&self, what: &str, count: usize) -> Result<()> {
        if self.count == count {
            return Ok(());
        }
        Err(Error::Invalid(format!("{what} is a batch of {}, and must be one of {count}", self.count)))
    }

    pub(crate) fn check_plain(&self, what: &str) -> Result<()> {
        if self.is_transposed {
            return Err(Error::Invalid(format!("{what} cannot be a transposed view; copy it with `transpose`")));
        }
        self.check_count(what, 1)
    }

    /// The rectangles of this size that cover all the matrices. Kernels count them in 32 bits.
    pub(crate) fn tiles(&self, height: usize, width: usize) -> Result<usize> {
        let tiles = self.rows.div_ceil(height) * self.columns.div_ceil(width) * self.count;
        check::small("the number of tiles in the batch", tiles).map(|_| tiles)
    }
}

impl Algorithms {
    /// Sets the rows of `output` to the columns of `input`, in each matrix of a batch.
    pub fn transpose<T: Element>(&self, input: &Matrix<T>, output: &Matrix<T>) -> Result<()> {
        output.check_shape("the output", input.columns, input.rows)?;
        output.check_count("the output", input.count)?;
        check::apart(&input.buffer, &output.buffer)?;
        match (input.is_transposed, output.is_transposed) {
            (false, false) => {}
            (true, true) => return self.transpose(&input.transposed(), &output.transposed()),
            _ => return output.buffer.copy_from(self.queue(), &input.buffer).map(drop),
        }
        let fits = |side: &usize| side * (side + 1) * size_of::<T>() <= 24 << 10;
        let side = [32, 16, 8, 4, 2].into_iter().find(fits).unwrap_or(1);
        let source = self.source().alias::<T>("item_t").define("SIDE", side);
        let launch = source.kernel(template!("transpose"), "transpose")?.slice(&input.buffer).slice(&output.buffer);
        launch.size(input.rows).size(input.columns).over_groups(input.tiles(side, side)?)
    }
}
