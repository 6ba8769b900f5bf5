//! Solves Poisson's equation on a square by conjugate gradients. The sparse product is its one kernel, and all else is
//! formulas. The vectors are `f32`, and their dot products are summed in `f64` where the device has that.

use ferrocl::{Buffer, Queue, Result};
use ferrocl_algo::{Algorithms, Expression, Philox};

ferrocl::kernels!(
    Sparse,
    source = "
    kernel void multiply(global const uint *starts, global const uint *columns, global const float *values,
                         global const float *x, global float *product) {
        size_t row = get_global_id(0);
        float sum = 0;
        for (uint at = starts[row]; at < starts[row + 1]; at++) sum += values[at] * x[columns[at]];
        product[row] = sum;
    }"
);

const SIDE: usize = 100;
const LEN: usize = SIDE * SIDE;
/// The residual's length at which to stop, as a share of the right-hand side's.
const TOLERANCE: f64 = 1e-6;

/// The five-point Laplacian, in compressed sparse rows.
struct Laplacian {
    kernels: Sparse,
    starts: Buffer<u32>,
    columns: Buffer<u32>,
    values: Buffer<f32>,
}

impl Laplacian {
    fn new(queue: &Queue) -> Result<Self> {
        let (mut starts, mut columns, mut values) = (vec![0], Vec::new(), Vec::new());
        for (y, x) in (0..LEN).map(|row| (row / SIDE, row % SIDE)) {
            let entries = [(0, -1, -1.0), (-1, 0, -1.0), (0, 0, 4.0), (1, 0, -1.0), (0, 1, -1.0)];
            for (x, y, value) in
                entries.map(|(dx, dy, value)| (x.wrapping_add_signed(dx), y.wrapping_add_signed(dy), value))
            {
                if x < SIDE && y < SIDE {
                    columns.push((y * SIDE + x) as u32);
                    values.push(value);
                }
            }
            starts.push(columns.len() as u32);
        }
        Ok(Self {
            kernels: Sparse::build(queue.context())?,
            starts: Buffer::from_vec(queue, starts)?,
            columns: Buffer::from_vec(queue, columns)?,
            values: Buffer::from_vec(queue, values)?,
        })
    }

    fn multiply(&self, queue: &Queue, x: &Buffer<f32>, product: &Buffer<f32>) -> Result<()> {
        assert!(x.len() == LEN && product.len() == LEN && !x.overlaps(product));
        // SAFETY: `new` keeps the starts within the entries and the columns below `LEN`, and each row
        // has its own result.
        unsafe { self.kernels.multiply(queue, LEN, &self.starts, &self.columns, &self.values, x, product) }.map(drop)
    }
}

/// The `x` for which `matrix` times `x` is `b`, and the number of steps to it.
fn solve(algorithms: &Algorithms, matrix: &Laplacian, b: &Buffer<f32>) -> Result<(Buffer<f32>, usize)> {
    let queue = algorithms.queue();
    let has_double = queue.device().supports("cl_khr_fp64");
    let dot = |x, y| if has_double { algorithms.dot_as::<f64>(x, y) } else { algorithms.dot(x, y).map(f64::from) };
    let add_times = |factor: f64| Expression::new("x + factor * y").with("factor", factor as f32);

    let zeroed = || Buffer::<f32>::zeroed(queue, LEN);
    let (x, residual, direction, product) = (zeroed()?, zeroed()?, zeroed()?, zeroed()?);
    residual.copy_from(queue, b)?;
    direction.copy_from(queue, b)?;
    let (mut square, mut steps) = (dot(&residual, &residual)?, 0);
    let enough = TOLERANCE * TOLERANCE * square;
    while square > enough && steps < LEN {
        matrix.multiply(queue, &direction, &product)?;
        let length = square / dot(&direction, &product)?;
        algorithms.zip(&x, &direction, &x, add_times(length))?;
        algorithms.zip(&residual, &product, &residual, add_times(-length))?;
        let before = std::mem::replace(&mut square, dot(&residual, &residual)?);
        algorithms.zip(&residual, &direction, &direction, add_times(square / before))?;
        steps += 1;
    }
    Ok((x, steps))
}

fn main() -> Result<()> {
    let queue = Queue::open()?;
    let (algorithms, matrix) = (Algorithms::new(&queue)?, Laplacian::new(&queue)?);
    let (known, b) = (Buffer::zeroed(&queue, LEN)?, Buffer::zeroed(&queue, LEN)?);
    algorithms.fill_uniform(&mut Philox::new(1), &known)?;
    matrix.multiply(&queue, &known, &b)?;

    let (found, steps) = solve(&algorithms, &matrix, &b)?;
    let error = algorithms.zip_reduce(&found, &known, "fabs(x - y)", 0.0f32, "max(a, b)")?;
    println!("{LEN} unknowns in {steps} steps, with no error above {error:.1e}");
    assert!(steps < 4 * SIDE && error < 1e-3);
    Ok(())
}
