//! Fourier transforms.
//!
//! | Module | Its job |
//! | --- | --- |
//! | `pass` | one launch, which transforms lines that fit in local memory or in a core's cache |
//! | `axis` | one side of any length: by several passes if it has only small factors, and else by a convolution |
//! | `real` | real signals, as complex ones of half the length |

mod axis;
mod pass;
mod real;

use std::f64::consts::TAU;
use std::fmt;

use axis::Axis;
use ferrocl::{Buffer, Element, Error, Result};
pub use real::RealFft;

use crate::launch::{Launch, Source};
use crate::{Algorithms, Real, check};

/// What the real and the imaginary parts are multiplied by. An inverse transform is a forward one between conjugations.
type Scale = [f64; 2];
const UNCHANGED: Scale = [1.0, 1.0];
const CONJUGATE: Scale = [1.0, -1.0];
/// The scales on the way in and on the way out.
const FORWARD: [Scale; 2] = [UNCHANGED; 2];

fn inverse(len: usize) -> [Scale; 2] {
    [CONJUGATE, CONJUGATE.map(|sign| sign / len as f64)]
}

/// The point `step / steps` of the way clockwise round the unit circle.
fn root(step: usize, steps: usize) -> (f64, f64) {
    let (sine, cosine) = (TAU * (step % steps) as f64 / steps as f64).sin_cos();
    (cosine, -sine)
}

fn table<T: Real>(algorithms: &Algorithms, values: impl Iterator<Item = (f64, f64)>) -> Result<Buffer<T::Complex>> {
    let values: Vec<_> = values.map(|(real, imaginary)| T::complex(real, imaginary)).collect();
    Buffer::from_slice(algorithms.queue(), &values)
}

/// All the roots of unity of some order, each as the product of a fine and a coarse one. So the table stays in a cache.
#[derive(Clone)]
struct Circle<T: Real> {
    table: Buffer<T::Complex>,
    /// The bits of a step that choose the fine root.
    shift: u32,
}

impl<T: Real> Circle<T> {
    fn new(algorithms: &Algorithms, order: usize) -> Result<Self> {
        let shift = order.ilog2().div_ceil(2);
        let steps = (0..1 << shift).chain((0..=order >> shift).map(|coarse| coarse << shift));
        Ok(Self { table: table::<T>(algorithms, steps.map(|step| root(step, order)))?, shift })
    }

    fn pass_to<'a>(&self, launch: Launch<'a>) -> Launch<'a> {
        launch.slice(&self.table).value(self.shift)
    }
}

/// What `complex.cl` needs, to compute with `lanes` numbers at once.
fn complex_source<T: Real>(algorithms: &Algorithms, lanes: usize) -> Source<'_> {
    algorithms.source().alias::<T::Complex>("complex_t").define("REAL", T::NAME).define("LANES", lanes)
}

fn with_scales<T: Real>(launch: Launch<'_>, scales: [Scale; 2]) -> Launch<'_> {
    scales.into_iter().fold(launch, |launch, [real, imaginary]| launch.value(T::complex(real, imaginary)))
}

fn check_size(len: usize) -> Result<()> {
    // Padding makes a signal up to four times as long.
    if len < 1 << 29 { Ok(()) } else { Err(Error::Invalid(format!("a transform of {len} elements is past 2^29"))) }
}

fn check_shape(shape: &[usize]) -> Result<()> {
    check_size(shape.iter().fold(1, |len, &side| side.max(1).saturating_mul(len)))
}

/// The number of signals of `len` elements in `data`.
fn signals<E: Element>(data: &Buffer<E>, len: usize) -> Result<usize> {
    check::length("the buffer of signals", data.len().checked_next_multiple_of(len).unwrap_or(0), data.len())?;
    check_size(data.len()).map(|()| data.len().checked_div(len).unwrap_or(0))
}

/// Plans the sides of `shape` that need any work, for elements that are `inner` numbers each.
fn axes<T: Real>(algorithms: &Algorithms, shape: &[usize], mut inner: usize) -> Result<Vec<Axis<T>>> {
    let mut axes = Vec::new();
    for &len in shape.iter().rev().filter(|&&len| len > 1) {
        axes.push(Axis::new(algorithms, len, inner)?);
        inner *= len;
    }
    Ok(axes)
}

/// A plan for discrete Fourier transforms of one size, from [`Algorithms::fft`], [`Algorithms::fft_2d`] or
/// [`Algorithms::fft_3d`].
///
/// It transforms in place. A buffer may hold any whole number of signals, and fewer than 2²⁹ elements in all.
#[derive(Clone)]
pub struct Fft<T: Real> {
    shape: Vec<usize>,
    axes: Vec<Axis<T>>,
}

impl<T: Real> Fft<T> {
    fn new(algorithms: &Algorithms, shape: &[usize]) -> Result<Self> {
        check_shape(shape)?;
        Ok(Self { shape: shape.into(), axes: axes(algorithms, shape, 1)? })
    }

    /// Replaces each signal `x` of `n` elements with `X[k] = Σ x[j] exp(-2πi jk / n)`, along each of its sides.
    pub fn forward(&self, data: &Buffer<T::Complex>) -> Result<()> {
        self.transform(data, |_| FORWARD)
    }

    /// Undoes [`forward`](Self::forward), including the division by the number of elements.
    pub fn inverse(&self, data: &Buffer<T::Complex>) -> Result<()> {
        self.transform(data, inverse)
    }

    fn transform(&self, data: &Buffer<T::Complex>, scales: fn(usize) -> [Scale; 2]) -> Result<()> {
        if signals(data, self.shape.iter().product())? == 0 {
            return Ok(());
        }
        self.axes.iter().try_for_each(|axis| axis.run([data, data], scales(axis.len)))
    }
}

impl<T: Real> fmt::Debug for Fft<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fft<{}>{:?}", T::Complex::NAME, self.shape)
    }
}

impl Algorithms {
    /// Plans transforms of signals of any length. Those with no prime factor above 13 are the fastest.
    pub fn fft<T: Real>(&self, len: usize) -> Result<Fft<T>> {
        Fft::new(self, &[len])
    }

    /// Plans transforms of matrices of any size, which lie row after row.
    pub fn fft_2d<T: Real>(&self, rows: usize, columns: usize) -> Result<Fft<T>> {
        Fft::new(self, &[rows, columns])
    }

    /// Plans transforms of volumes of any size, which lie plane after plane, and in those row after row.
    pub fn fft_3d<T: Real>(&self, planes: usize, rows: usize, columns: usize) -> Result<Fft<T>> {
        Fft::new(self, &[planes, rows, columns])
    }
}
