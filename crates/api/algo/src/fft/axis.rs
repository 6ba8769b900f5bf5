//! The transform along one side: by Stockham's passes if its length has only small factors, and else by Bluestein's
//! convolution.

use ferrocl::{Buffer, Result};

use super::pass::{Kind, Pass, factors, longest_line};
use super::{CONJUGATE, FORWARD, Scale, UNCHANGED, complex_source, root, table, with_scales};
use crate::launch::{Template, template};
use crate::{Algorithms, Real};

pub const STEPS: Template = template!("complex", "fft_steps");

/// It sees a buffer as `[any][len][inner]`, and transforms along the middle.
#[derive(Clone)]
pub struct Axis<T: Real> {
    algorithms: Algorithms,
    pub len: usize,
    inner: usize,
    method: Method<T>,
}

#[derive(Clone)]
enum Method<T: Real> {
    Passes(Vec<Pass<T>>),
    Convolution { padded: Box<Axis<T>>, chirp: Buffer<T::Complex>, spectrum: Buffer<T::Complex> },
}

/// Deals the primes into the fewest products of at most `longest`, each to the least so far.
fn deal(primes: &[usize], longest: usize) -> Vec<usize> {
    let mut lines = Vec::new();
    while lines.is_empty() || lines.iter().any(|&line| line > longest) {
        lines = vec![1; lines.len() + 1];
        for prime in primes {
            lines[0] *= prime;
            lines.sort_unstable();
        }
    }
    lines
}

impl<T: Real> Axis<T> {
    pub fn new(algorithms: &Algorithms, len: usize, inner: usize) -> Result<Self> {
        let method = if let Some(primes) = factors(len) {
            let is_one_row = inner == 1 && len <= longest_line::<T>(algorithms, true);
            let (mut passes, mut span) = (Vec::new(), 1);
            for line in deal(&primes, longest_line::<T>(algorithms, is_one_row)) {
                let order = if span == 1 { 1 } else { span * line };
                passes.push(Pass::new(algorithms, line, [len / line * inner, span * inner], inner, order)?);
                span *= line;
            }
            Method::Passes(passes)
        } else {
            let padded = Box::new(Self::new(algorithms, (2 * len - 1).next_power_of_two(), inner)?);
            let chirp = |k: usize| if k < len { root(k * k, 2 * len) } else { (0.0, 0.0) };
            let spectrum = table::<T>(algorithms, (0..padded.len).map(|k| chirp(k.min(padded.len - k))))?;
            Self::new(algorithms, padded.len, 1)?.run([&spectrum; 2], [CONJUGATE, [1.0 / padded.len as f64; 2]])?;
            Method::Convolution { chirp: table::<T>(algorithms, (0..len).map(chirp))?, spectrum, padded }
        };
        Ok(Self { algorithms: algorithms.clone(), len, inner, method })
    }

    /// The two buffers are the same, or apart.
    pub fn run(&self, [input, output]: [&Buffer<T::Complex>; 2], [scale_in, scale_out]: [Scale; 2]) -> Result<()> {
        match &self.method {
            Method::Passes(passes) => {
                let other = if passes.len() > 1 { Some(self.algorithms.scratch(output.len())?) } else { None };
                let mut from = input;
                for (index, pass) in passes.iter().enumerate() {
                    // The last pass writes the very elements that it reads, so it can stay in place.
                    let is_last = index + 1 == passes.len();
                    let to = other.as_deref().filter(|_| !is_last && from == output).unwrap_or(output);
                    let scales =
                        [if index == 0 { scale_in } else { UNCHANGED }, if is_last { scale_out } else { UNCHANGED }];
                    pass.run(&self.algorithms, Kind::Complex, [from, to], scales)?;
                    from = to;
                }
                Ok(())
            }
            Method::Convolution { padded, chirp, spectrum } => {
                let work = self.algorithms.scratch(input.len() / self.len * padded.len)?;
                self.modulate([input, &work, chirp], [self.len, padded.len], [scale_in, UNCHANGED])?;
                padded.run([&work, &work], FORWARD)?;
                self.modulate([&work, &work, spectrum], [padded.len; 2], FORWARD)?;
                padded.run([&work, &work], [CONJUGATE; 2])?;
                self.modulate([&work, output, chirp], [padded.len, self.len], [UNCHANGED, scale_out])
            }
        }
    }

    fn modulate(&self, buffers: [&Buffer<T::Complex>; 3], [from, to]: [usize; 2], scales: [Scale; 2]) -> Result<()> {
        let source = complex_source::<T>(&self.algorithms, 1);
        let launch = buffers.into_iter().fold(source.kernel(STEPS, "modulate")?, |it, buffer| it.slice(buffer));
        with_scales::<T>(launch.small([from, to, self.inner]), scales).over_items(buffers[1].len())
    }
}
