//! Matrices, their products and their transposes.

use ferrocl::{Buffer, Element, Error, Result};

use crate::launch::{Launch, Template, template};
use crate::{Algorithms, Number, check};

/// A buffer seen as rows of equal length, one after the other. Clones share the memory.
#[derive(Clone, Debug)]
pub struct Matrix<T: Element> {
    buffer: Buffer<T>,
    rows: usize,
    columns: usize,
}

impl<T: Element> Matrix<T> {
    /// Sees `buffer`, which must have `rows * columns` elements, as a matrix. Each side must be below 2³¹.
    pub fn new(buffer: &Buffer<T>, rows: usize, columns: usize) -> Result<Self> {
        check::small("a side of the matrix", rows.max(columns))?;
        check::length("the matrix's buffer", rows.saturating_mul(columns), buffer.len())?;
        Ok(Self { buffer: buffer.clone(), rows, columns })
    }

    /// The elements.
    pub fn buffer(&self) -> &Buffer<T> {
        &self.buffer
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.columns
    }

    pub(crate) fn check_shape(&self, what: &str, rows: usize, columns: usize) -> Result<()> {
        if (self.rows, self.columns) == (rows, columns) {
            return Ok(());
        }
        Err(Error::Invalid(format!("{what} is {} by {}, and must be {rows} by {columns}", self.rows, self.columns)))
    }

    fn tiles(&self, height: usize, width: usize) -> usize {
        self.rows.div_ceil(height) * self.columns.div_ceil(width)
    }
}

impl Algorithms {
    /// Sets `output` to the product of `left` and `right`.
    pub fn matrix_product<T: Number>(&self, left: &Matrix<T>, right: &Matrix<T>, output: &Matrix<T>) -> Result<()> {
        right.check_shape("the right matrix", left.columns, right.columns)?;
        output.check_shape("the output", left.rows, right.columns)?;
        [left, right].iter().try_for_each(|input| check::apart(&input.buffer, &output.buffer))?;
        if left.columns == 0 {
            return output.buffer.fill(self.queue(), T::ZERO).map(drop);
        }
        if self.0.is_gpu { self.gpu_product(left, right, output) } else { self.cpu_product(left, right, output) }
    }

    fn gpu_product<T: Number>(&self, left: &Matrix<T>, right: &Matrix<T>, output: &Matrix<T>) -> Result<()> {
        let quads = if size_of::<T>() <= 4 && output.tiles(128, 128) >= self.0.compute_units { 2 } else { 1 };
        let source =
            self.source().alias_as::<T>("item_t", T::WRAPPING).define("QUADS", quads).define("DEPTH", 16 / quads);
        let source = source.alias_as::<T>("quad_t", &format!("{}4", T::WRAPPING));
        let launch = source.kernel(template!("product_gpu"), "multiply")?;
        let launch = launch.slice(&left.buffer).slice(&right.buffer).slice(&output.buffer);
        let launch =
            [left.rows, left.columns, right.columns].into_iter().fold(launch, |it, side| it.value(side as u32));
        launch.over_groups(output.tiles(64 * quads, 64 * quads))
    }

    fn cpu_product<T: Number>(&self, left: &Matrix<T>, right: &Matrix<T>, output: &Matrix<T>) -> Result<()> {
        const PRODUCT: Template = template!("product_cpu");
        const BAND: usize = 96;
        let lanes = (self.0.vector_bytes / size_of::<T>()).clamp(2, 16).next_power_of_two();
        // Processors with 64-byte vectors have twice the registers.
        let vectors = if self.0.vector_bytes >= 64 { 4 } else { 2 };
        let source =
            self.source().alias_as::<T>("item_t", T::WRAPPING).define("LANES", lanes).define("VECTORS", vectors);
        let source = source.alias_as::<T>("wide_t", &format!("{}{lanes}", T::WRAPPING)).define("BAND", BAND);
        let width = lanes * vectors;
        let panels = self.scratch::<T>(right.rows * right.columns.next_multiple_of(width))?;
        let launch = source.kernel(PRODUCT, "pack_panels")?.slice(&right.buffer).slice(&panels);
        launch.size(right.rows).size(right.columns).over_groups(right.columns.div_ceil(width))?;
        let launch = source.kernel(PRODUCT, "multiply")?.slice(&left.buffer).slice(&panels).slice(&output.buffer);
        let launch = [left.rows, left.columns, right.columns].into_iter().fold(launch, Launch::size);
        launch.over_groups(output.tiles(BAND, width))
    }

    /// Sets the rows of `output` to the columns of `input`.
    pub fn transpose<T: Element>(&self, input: &Matrix<T>, output: &Matrix<T>) -> Result<()> {
        output.check_shape("the output", input.columns, input.rows)?;
        check::apart(&input.buffer, &output.buffer)?;
        let fits = |side: &usize| side * (side + 1) * size_of::<T>() <= 24 << 10;
        let side = [32, 16, 8, 4, 2].into_iter().find(fits).unwrap_or(1);
        let source = self.source().alias::<T>("item_t").define("SIDE", side);
        let launch = source.kernel(template!("transpose"), "transpose")?.slice(&input.buffer).slice(&output.buffer);
        launch.size(input.rows).size(input.columns).over_groups(input.tiles(side, side))
    }
}
