//! Fourier transforms: by Stockham's passes if the length has only small factors, and else by Bluestein's convolution.

use std::f64::consts::TAU;
use std::fmt;

use ferrocl::{Buffer, Element, Error, Result};

use crate::launch::template;
use crate::{Algorithms, Matrix, Real, check};

const RADICES: [usize; 8] = [8, 4, 2, 3, 5, 7, 11, 13];

/// What the real and the imaginary parts are multiplied by.
type Scale = [f64; 2];
const UNCHANGED: Scale = [1.0, 1.0];
const CONJUGATE: Scale = [1.0, -1.0];

/// A plan for discrete Fourier transforms of one size, from [`Algorithms::fft`] or [`Algorithms::fft_2d`].
///
/// It transforms in place. A buffer may hold any whole number of signals, and fewer than 2²⁹ elements in all.
#[derive(Clone)]
pub struct Fft<T: Real> {
    along_rows: Axis<T>,
    along_columns: Option<Axis<T>>,
}

#[derive(Clone)]
struct Axis<T: Real> {
    algorithms: Algorithms,
    len: usize,
    method: Method<T>,
}

#[derive(Clone)]
enum Method<T: Real> {
    /// The radix and the twiddle factors of each pass.
    Passes(Vec<(usize, Buffer<T::Complex>)>),
    Convolution {
        padded: Box<Axis<T>>,
        chirp: Buffer<T::Complex>,
        spectrum: Buffer<T::Complex>,
    },
}

/// The point `step / steps` of the way clockwise round the unit circle.
fn root(step: usize, steps: usize) -> (f64, f64) {
    let (sine, cosine) = (TAU * (step % steps) as f64 / steps as f64).sin_cos();
    (cosine, -sine)
}

fn radices(mut len: usize) -> Option<Vec<usize>> {
    let mut found = Vec::new();
    while len > 1 {
        let radix = RADICES.into_iter().find(|&radix| len.is_multiple_of(radix))?;
        found.push(radix);
        len /= radix;
    }
    Some(found)
}

fn check_size(len: usize) -> Result<()> {
    // Padding makes a signal up to four times as long.
    if len < 1 << 29 { Ok(()) } else { Err(Error::Invalid(format!("a transform of {len} elements is past 2^29"))) }
}

impl<T: Real> Axis<T> {
    fn new(algorithms: &Algorithms, len: usize) -> Result<Self> {
        let table = |count: usize, value: &dyn Fn(usize) -> (f64, f64)| {
            let values: Vec<_> = (0..count).map(value).map(|(real, imaginary)| T::complex(real, imaginary)).collect();
            Buffer::from_slice(algorithms.queue(), &values)
        };
        let method = if let Some(radices) = radices(len) {
            let pass = |span: &mut usize, radix: usize| {
                let (before, after) = (*span, *span * radix);
                *span = after;
                Some(table(after - before, &|at| root((at / before + 1) * (at % before), after)).map(|it| (radix, it)))
            };
            Method::Passes(radices.into_iter().scan(1, pass).collect::<Result<_>>()?)
        } else {
            let padded = Box::new(Self::new(algorithms, (2 * len - 1).next_power_of_two())?);
            let chirp = |k: usize| if k < len { root(k * k, 2 * len) } else { (0.0, 0.0) };
            let spectrum = table(padded.len, &|k| chirp(k.min(padded.len - k)))?;
            padded.run(&spectrum, CONJUGATE, [1.0 / padded.len as f64; 2])?;
            Method::Convolution { chirp: table(len, &chirp)?, spectrum, padded }
        };
        Ok(Self { algorithms: algorithms.clone(), len, method })
    }

    fn launch(
        &self,
        (name, radix): (&str, usize),
        buffers: [&Buffer<T::Complex>; 3],
        sizes: [usize; 2],
        scales: [Scale; 2],
    ) -> Result<()> {
        let suffix = if size_of::<T>() == 4 { "f" } else { "" };
        let literal = |(x, y): (f64, f64)| format!("(complex_t)({x:e}{suffix}, {y:e}{suffix}),");
        let roots: String = (0..radix).map(|step| literal(root(step, radix))).collect();
        let source =
            self.algorithms.source().alias::<T::Complex>("complex_t").define("RADIX", radix).define("ROOTS", roots);
        let launch = buffers.into_iter().fold(source.kernel(template!("fft"), name)?, |it, buffer| it.slice(buffer));
        let launch = sizes.into_iter().fold(launch, |it, size| it.value(size as u32));
        let launch = scales.into_iter().fold(launch, |it, [real, imaginary]| it.value(T::complex(real, imaginary)));
        launch.over_items(buffers[1].len() / if name == "join" { radix } else { 1 })
    }

    fn run(&self, data: &Buffer<T::Complex>, scale_in: Scale, scale_out: Scale) -> Result<()> {
        match &self.method {
            Method::Passes(passes) => {
                let other = self.algorithms.scratch(data.len())?;
                let (mut from, mut span) = (data, 1);
                for (index, (radix, twiddles)) in passes.iter().enumerate() {
                    // The last pass writes the very elements that it reads, so it can stay in place.
                    let is_last = index + 1 == passes.len();
                    let to = if is_last || from != data { data } else { &other };
                    let scales =
                        [(index == 0, scale_in), (is_last, scale_out)].map(|(on, it)| if on { it } else { UNCHANGED });
                    self.launch(("join", *radix), [from, to, twiddles], [span, self.len / radix], scales)?;
                    (from, span) = (to, span * radix);
                }
                Ok(())
            }
            Method::Convolution { padded, chirp, spectrum } => {
                const MODULATE: (&str, usize) = ("modulate", 8);
                let work = self.algorithms.scratch(data.len() / self.len * padded.len)?;
                self.launch(MODULATE, [data, &work, chirp], [self.len, padded.len], [scale_in, UNCHANGED])?;
                padded.run(&work, UNCHANGED, UNCHANGED)?;
                self.launch(MODULATE, [&work, &work, spectrum], [padded.len; 2], [UNCHANGED; 2])?;
                padded.run(&work, CONJUGATE, CONJUGATE)?;
                self.launch(MODULATE, [&work, data, chirp], [padded.len, self.len], [UNCHANGED, scale_out])
            }
        }
    }

    fn transform(&self, data: &Buffer<T::Complex>, is_inverse: bool) -> Result<()> {
        let share = 1.0 / self.len as f64;
        if is_inverse { self.run(data, CONJUGATE, [share, -share]) } else { self.run(data, UNCHANGED, UNCHANGED) }
    }
}

impl<T: Real> Fft<T> {
    /// Replaces each signal `x` of `n` elements with `X[k] = Σ x[j] exp(-2πi jk / n)`.
    pub fn forward(&self, data: &Buffer<T::Complex>) -> Result<()> {
        self.transform(data, false)
    }

    /// Undoes [`forward`](Self::forward), including the division by the number of elements.
    pub fn inverse(&self, data: &Buffer<T::Complex>) -> Result<()> {
        self.transform(data, true)
    }

    fn shape(&self) -> (usize, usize) {
        (self.along_columns.as_ref().map_or(1, |axis| axis.len), self.along_rows.len)
    }

    fn transform(&self, data: &Buffer<T::Complex>, is_inverse: bool) -> Result<()> {
        let ((rows, columns), algorithms) = (self.shape(), &self.along_rows.algorithms);
        let len = rows * columns;
        check::length("the buffer of signals", data.len().checked_next_multiple_of(len).unwrap_or(0), data.len())?;
        check_size(data.len())?;
        if data.is_empty() {
            return Ok(());
        }
        self.along_rows.transform(data, is_inverse)?;
        let Some(axis) = &self.along_columns else { return Ok(()) };
        let scratch = algorithms.scratch(len)?;
        let turned = Matrix::new(&scratch, columns, rows)?;
        (0..data.len()).step_by(len).try_for_each(|start| {
            let signal = Matrix::new(&data.slice(start..start + len)?, rows, columns)?;
            algorithms.transpose(&signal, &turned)?;
            axis.transform(&scratch, is_inverse)?;
            algorithms.transpose(&turned, &signal)
        })
    }
}

impl<T: Real> fmt::Debug for Fft<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Fft<{}>{:?}", T::Complex::NAME, self.shape())
    }
}

impl Algorithms {
    /// Plans transforms of signals of any length. Those with no prime factor above 13 are the fastest.
    pub fn fft<T: Real>(&self, len: usize) -> Result<Fft<T>> {
        check_size(len)?;
        Ok(Fft { along_rows: Axis::new(self, len)?, along_columns: None })
    }

    /// Plans transforms of matrices of any size, which lie row after row.
    pub fn fft_2d<T: Real>(&self, rows: usize, columns: usize) -> Result<Fft<T>> {
        check_size(rows.saturating_mul(columns.max(1)))?;
        Ok(Fft { along_columns: Some(Axis::new(self, rows)?), ..self.fft(columns)? })
    }
}
