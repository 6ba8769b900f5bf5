//! Matrix products.

use ferrocl::vector::UInt4;
use ferrocl::{Element, Result};

use crate::launch::{Launch, Source, Template, template};
use crate::scratch::Scratch;
use crate::{Algorithms, Matrix, Number, check};

/// A GPU gives each column of a result with at most this many elements its own work-items, and no tiles.
const SMALL_RESULT: usize = 32 * 32;
/// A CPU reads a right matrix of at most this many bytes in place, since it stays in the cache.
const CACHED_BYTES: usize = 32 << 10;

/// The distance between the matrices of a factor. A single one serves all the products.
fn step<T: Element>(factor: &Matrix<T>) -> usize {
    if factor.count() == 1 { 0 } else { factor.rows() * factor.columns() }
}

impl Algorithms {
    /// Sets `output` to the product of `left` and `right`, any of which may be [transposed](Matrix::transposed).
    ///
    /// If `output` is a [batch](Matrix::batch), each factor is a batch of as many, or one matrix for all the products.
    #[doc(alias = "gemm", alias = "matmul")]
    pub fn matrix_product<T: Number>(&self, left: &Matrix<T>, right: &Matrix<T>, output: &Matrix<T>) -> Result<()> {
        right.check_shape("the right matrix", left.columns(), right.columns())?;
        output.check_shape("the output", left.rows(), right.columns())?;
        for (what, factor) in [("the left matrix", left), ("the right matrix", right)] {
            factor.check_count(what, if factor.count() == 1 { 1 } else { output.count() })?;
            check::apart(factor.buffer(), output.buffer())?;
        }
        if left.columns() == 0 || output.buffer().is_empty() {
            return output.buffer().fill(self.queue(), T::ZERO).map(drop);
        }
        if output.is_transposed() {
            return self.matrix_product(&right.transposed(), &left.transposed(), &output.transposed());
        }
        let source = self.source().alias_as::<T>("item_t", T::WRAPPING);
        let has_small_indices = [left, right, output].iter().all(|it| i32::try_from(it.buffer().len()).is_ok());
        if self.0.is_gpu && output.rows() * output.columns() <= SMALL_RESULT && has_small_indices {
            return small_product(source, [left, right, output]);
        }
        let ((left, _left_copy), (right, _right_copy)) = (self.in_rows(left)?, self.in_rows(right)?);
        let matrices = [&left, &right, output];
        if self.0.is_gpu { self.gpu_product(source, matrices) } else { self.cpu_product(source, matrices) }
    }

    /// The same matrix row after row, and the memory that holds it if it had to be moved. That costs little beside the
    /// product.
    fn in_rows<T: Element>(&self, matrix: &Matrix<T>) -> Result<(Matrix<T>, Option<Scratch<'_, T>>)> {
        let in_rows = |buffer| Matrix::batch(buffer, matrix.count(), matrix.rows(), matrix.columns());
        if !matrix.is_transposed() || matrix.rows() == 1 || matrix.columns() == 1 {
            return Ok((in_rows(matrix.buffer())?, None));
        }
        let scratch = self.scratch(matrix.buffer().len())?;
        let moved = in_rows(&scratch)?;
        self.transpose(&matrix.transposed(), &moved)?;
        Ok((moved, Some(scratch)))
    }

    fn gpu_product<T: Number>(&self, source: Source<'_>, [left, right, output]: [&Matrix<T>; 3]) -> Result<()> {
        let fills_large_tiles =
            output.rows().min(output.columns()) > 64 && output.tiles(128, 128)? >= self.0.compute_units;
        let quads = if size_of::<T>() <= 4 && fills_large_tiles { 2 } else { 1 };
        let source = source.alias_as::<T>("quad_t", &format!("{}4", T::WRAPPING));
        let source = source.define("QUADS", quads).define("DEPTH", 16 / quads);
        let launch = source.kernel(template!("product_gpu"), "multiply")?;
        let launch = [left, right, output].map(Matrix::buffer).into_iter().fold(launch, Launch::slice);
        let launch = launch.size(step(left)).size(step(right)).small([left.rows(), left.columns(), right.columns()]);
        launch.over_groups(output.tiles(64 * quads, 64 * quads)?)
    }

    fn cpu_product<T: Number>(&self, source: Source<'_>, [left, right, output]: [&Matrix<T>; 3]) -> Result<()> {
        const PRODUCT: Template = template!("product_cpu");
        const BAND: usize = 96;
        let (inner, columns) = (right.rows(), right.columns());
        let lanes = (self.0.vector_bytes / size_of::<T>()).min(columns).clamp(2, 16).next_power_of_two();
        // Processors with 64-byte vectors have twice the registers.
        let vectors = columns.div_ceil(lanes).min(if self.0.vector_bytes >= 64 { 4 } else { 2 });
        let width = lanes * vectors;
        let is_packed = !columns.is_multiple_of(width) || inner * columns * size_of::<T>() > CACHED_BYTES;
        let source = source.alias_as::<T>("wide_t", &format!("{}{lanes}", T::WRAPPING)).flag("IS_PACKED", is_packed);
        let source = source.define("LANES", lanes).define("VECTORS", vectors).define("BAND", BAND);
        let each = inner * columns.next_multiple_of(width);
        let packed = if is_packed { Some(self.scratch::<T>(each * right.count())?) } else { None };
        if let Some(panels) = &packed {
            let launch = source.kernel(PRODUCT, "pack_panels")?.slice(right.buffer()).slice(panels);
            launch.size(inner).size(columns).over_groups(right.tiles(inner, width)?)?;
        }
        let buffers = [left.buffer(), packed.as_deref().unwrap_or(right.buffer()), output.buffer()];
        let launch = buffers.into_iter().fold(source.kernel(PRODUCT, "multiply")?, Launch::slice);
        let sizes = [step(left), if right.count() == 1 { 0 } else { each }, left.rows(), inner, columns];
        sizes.into_iter().fold(launch, Launch::size).over_groups(output.tiles(BAND, width)?)
    }
}

fn small_product<T: Number>(source: Source<'_>, [left, right, output]: [&Matrix<T>; 3]) -> Result<()> {
    const ROWS: usize = 4;
    // In a narrower result, neighbours would no longer share whole sectors of memory.
    let columns = if output.columns() >= 16 { 2 } else { 1 };
    let steps = |factor: &Matrix<T>| {
        let [row, column] = if factor.is_transposed() { [1, factor.rows()] } else { [factor.columns(), 1] };
        UInt4([step(factor), row, column, 0].map(|step| step as u32))
    };
    let source = source.define("ROWS", ROWS).define("COLUMNS", columns);
    let source = source.flag("IS_A_TRANSPOSED", left.is_transposed()).flag("IS_B_TRANSPOSED", right.is_transposed());
    let launch = source.kernel(template!("product_small"), "multiply")?;
    let launch = [left, right, output].map(Matrix::buffer).into_iter().fold(launch, Launch::slice);
    let launch = launch.value(steps(left)).value(steps(right)).small([left.rows(), left.columns(), right.columns()]);
    launch.over_items(output.tiles(ROWS, columns)?)
}
