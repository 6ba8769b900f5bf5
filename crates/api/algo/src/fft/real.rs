//! Transforms of real signals.
//!
//! The pairs of a row of even length are transformed as complex numbers, and the spectra of its even and its odd
//! elements are then untangled. A row of odd length is transformed as complex numbers with no imaginary parts.

use std::fmt;

use ferrocl::{Buffer, Element, Result};

use super::axis::{Axis, STEPS};
use super::pass::{Kind, Pass, factors, longest_line};
use super::{Circle, FORWARD, axes, check_shape, complex_source, inverse, signals};
use crate::{Algorithms, Real, check};

/// A plan for discrete Fourier transforms of real signals of one size, from [`Algorithms::real_fft`],
/// [`Algorithms::real_fft_2d`] or [`Algorithms::real_fft_3d`].
///
/// Half of such a spectrum mirrors the other, so a row of `n` elements gives only its first `n / 2 + 1` numbers, as in
/// FFTW and NumPy. A buffer may hold any whole number of signals, and fewer than 2²⁹ elements in all.
#[derive(Clone)]
pub struct RealFft<T: Real> {
    algorithms: Algorithms,
    shape: Vec<usize>,
    /// The length of a row.
    columns: usize,
    rows: Rows<T>,
    /// The other sides, which are transformed as complex numbers.
    axes: Vec<Axis<T>>,
}

#[derive(Clone)]
enum Rows<T: Real> {
    /// One pass transforms the pairs and untangles them.
    Short(Pass<T>),
    Even(Axis<T>, Circle<T>),
    Odd(Axis<T>),
}

impl<T: Real> RealFft<T> {
    fn new(algorithms: &Algorithms, outer: &[usize], columns: usize) -> Result<Self> {
        let (shape, half) = ([outer, &[columns]].concat(), columns / 2);
        check_shape(&shape)?;
        let rows = if half == 0 || columns % 2 == 1 {
            Rows::Odd(Axis::new(algorithms, columns.max(1), 1)?)
        } else if half <= longest_line::<T>(algorithms, true) && factors(half).is_some() {
            Rows::Short(Pass::new(algorithms, half, [1, 1], 1, columns)?)
        } else {
            Rows::Even(Axis::new(algorithms, half, 1)?, Circle::new(algorithms, columns)?)
        };
        Ok(Self { algorithms: algorithms.clone(), shape, columns, rows, axes: axes(algorithms, outer, half + 1)? })
    }

    /// The number of elements in one signal.
    pub fn signal_len(&self) -> usize {
        self.shape.iter().product()
    }

    /// The number of elements in one spectrum.
    pub fn spectrum_len(&self) -> usize {
        self.signal_len().checked_div(self.columns).map_or(0, |rows| rows * (self.columns / 2 + 1))
    }

    /// Sets `spectra` to those of `signals`, as [`Fft::forward`](super::Fft::forward) defines them.
    pub fn forward(&self, signals: &Buffer<T>, spectra: &Buffer<T::Complex>) -> Result<()> {
        if self.count(signals, spectra)? == 0 {
            return Ok(());
        }
        let algorithms = &self.algorithms;
        match &self.rows {
            Rows::Short(pass) => {
                self.read_pairs(signals, |pairs| pass.run(algorithms, Kind::FromReal, [pairs, spectra], FORWARD))?;
            }
            Rows::Even(axis, circle) => {
                let tangled = algorithms.scratch(signals.len() / 2)?;
                self.read_pairs(signals, |pairs| axis.run([pairs, &tangled], FORWARD))?;
                self.untangle("from_pairs", circle, [&tangled, spectra])?;
            }
            Rows::Odd(axis) => {
                let whole = algorithms.scratch(signals.len())?;
                algorithms.map(signals, &whole, format!("({})(x, 0)", T::Complex::NAME))?;
                axis.run([&whole, &whole], FORWARD)?;
                self.mirror([&whole, spectra], [self.columns, self.columns / 2 + 1])?;
            }
        }
        self.axes.iter().try_for_each(|axis| axis.run([spectra, spectra], FORWARD))
    }

    /// Undoes [`forward`](Self::forward), including the division by the number of elements. It leaves `spectra` as
    /// they are, and ignores the imaginary parts that the spectrum of a real signal cannot have.
    pub fn inverse(&self, spectra: &Buffer<T::Complex>, signals: &Buffer<T>) -> Result<()> {
        if self.count(signals, spectra)? == 0 {
            return Ok(());
        }
        let algorithms = &self.algorithms;
        let (copy, mut spectra) = (algorithms.scratch(if self.axes.is_empty() { 0 } else { spectra.len() })?, spectra);
        for axis in &self.axes {
            axis.run([spectra, &copy], inverse(axis.len))?;
            spectra = &copy;
        }
        let scales = inverse(self.columns / 2);
        match &self.rows {
            Rows::Short(pass) => {
                self.write_pairs(signals, |pairs| pass.run(algorithms, Kind::ToReal, [spectra, pairs], scales))
            }
            Rows::Even(axis, circle) => self.write_pairs(signals, |pairs| {
                self.untangle("to_pairs", circle, [spectra, pairs])?;
                axis.run([pairs, pairs], scales)
            }),
            Rows::Odd(axis) => {
                let whole = algorithms.scratch(signals.len())?;
                self.mirror([spectra, &whole], [self.columns / 2 + 1, self.columns])?;
                axis.run([&whole, &whole], inverse(self.columns))?;
                algorithms.map(&whole, signals, "x.x")
            }
        }
    }

    /// The number of signals, if the buffers suit the plan and each other.
    fn count(&self, real: &Buffer<T>, spectra: &Buffer<T::Complex>) -> Result<usize> {
        let count = signals(real, self.signal_len())?;
        check::length("the buffer of spectra", count * self.spectrum_len(), spectra.len())?;
        check::apart(real, spectra).map(|()| count)
    }

    /// A slice that starts at an odd element is not aligned for pairs, and goes through a copy.
    fn read_pairs(&self, signals: &Buffer<T>, read: impl FnOnce(&Buffer<T::Complex>) -> Result<()>) -> Result<()> {
        match signals.cast() {
            Ok(pairs) => read(&pairs),
            Err(_) => read(&self.algorithms.copy_of(signals)?.cast()?),
        }
    }

    fn write_pairs(&self, signals: &Buffer<T>, write: impl FnOnce(&Buffer<T::Complex>) -> Result<()>) -> Result<()> {
        if let Ok(pairs) = signals.cast() {
            return write(&pairs);
        }
        let aligned = self.algorithms.scratch::<T>(signals.len())?;
        write(&aligned.cast()?)?;
        signals.copy_from(self.algorithms.queue(), &aligned).map(drop)
    }

    fn untangle(&self, kernel: &str, circle: &Circle<T>, [from, to]: [&Buffer<T::Complex>; 2]) -> Result<()> {
        let source = complex_source::<T>(&self.algorithms, 1);
        let launch = circle.pass_to(source.kernel(STEPS, kernel)?.slice(from).slice(to));
        launch.small([self.columns / 2]).over_items(to.len())
    }

    fn mirror(&self, [from, to]: [&Buffer<T::Complex>; 2], lengths: [usize; 2]) -> Result<()> {
        let source = complex_source::<T>(&self.algorithms, 1);
        source.kernel(STEPS, "mirror")?.slice(from).slice(to).small(lengths).over_items(to.len())
    }
}

impl<T: Real> fmt::Debug for RealFft<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "RealFft<{}>{:?}", T::NAME, self.shape)
    }
}

impl Algorithms {
    /// Plans transforms of real signals of any length. Even ones with no prime factor above 13 are the fastest.
    #[doc(alias = "rfft")]
    pub fn real_fft<T: Real>(&self, len: usize) -> Result<RealFft<T>> {
        RealFft::new(self, &[], len)
    }

    /// Plans transforms of real matrices. A spectrum has `columns / 2 + 1` columns.
    pub fn real_fft_2d<T: Real>(&self, rows: usize, columns: usize) -> Result<RealFft<T>> {
        RealFft::new(self, &[rows], columns)
    }

    /// Plans transforms of real volumes. A spectrum has `columns / 2 + 1` columns.
    pub fn real_fft_3d<T: Real>(&self, planes: usize, rows: usize, columns: usize) -> Result<RealFft<T>> {
        RealFft::new(self, &[planes, rows], columns)
    }
}
