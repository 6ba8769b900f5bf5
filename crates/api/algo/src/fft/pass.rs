//! One launch of a transform. It is a step of Stockham's algorithm whose radix is a whole *line*: as many elements as
//! fit in local memory or in a core's cache. Each line is transformed there, in *stages* of small radices.

use std::fmt::Write;

use ferrocl::{Buffer, Result};

use super::{Circle, Scale, complex_source, root, table, with_scales};
use crate::launch::template;
use crate::{Algorithms, GROUP, Real};

const PRIMES: [usize; 6] = [13, 11, 7, 5, 3, 2];
/// The lines that a CPU transforms together, one in each lane of its vectors.
const CPU_LINES: usize = 8;
/// More local memory than this would leave a GPU's compute unit too few groups.
const GPU_BYTES: usize = 47 << 10;

/// Whether a pass also does the step between a real signal's spectrum and that of its pairs as complex numbers.
#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Complex,
    FromReal,
    ToReal,
}

#[derive(Clone)]
pub struct Pass<T: Real> {
    len: usize,
    /// The distances between the elements of a line, in the input and in the output.
    strides: [usize; 2],
    /// The numbers in each element of the axis.
    inner: usize,
    /// Those of a work-group.
    lines: usize,
    /// The list of stages, and the roots of unity of their radices, in C.
    stages: String,
    roots: String,
    twiddles: Buffer<T::Complex>,
    circle: Circle<T>,
}

/// The prime factors, the largest first, if all are small.
pub fn factors(mut len: usize) -> Option<Vec<usize>> {
    let mut found = Vec::new();
    while len > 1 {
        let prime = PRIMES.into_iter().find(|&prime| len.is_multiple_of(prime))?;
        found.push(prime);
        len /= prime;
    }
    Some(found)
}

/// The fewest radices that are powers of two up to `largest`, as even as can be, and then the odd primes.
fn radices(len: usize, largest: usize) -> Vec<usize> {
    let bits = len.trailing_zeros();
    let count = bits.div_ceil(largest.ilog2());
    let powers = (0..count).rev().map(|stage| 1 << ((bits + stage) / count));
    let all: Vec<_> = powers.chain(factors(len >> bits).unwrap_or_default()).collect();
    if all.is_empty() { vec![1] } else { all }
}

/// The room of a line in local memory. The gaps spread a stage's accesses over the banks.
fn pitch(len: usize) -> usize {
    (len + len / 16) | 1
}

/// How many numbers a GPU's work-group holds at most, with their gaps and without.
fn gpu_room<T: Real>(algorithms: &Algorithms) -> (usize, usize) {
    let room = algorithms.0.local_bytes.min(GPU_BYTES) / size_of::<T::Complex>();
    (room, 1 << (room * 15 / 16).max(64).ilog2())
}

/// The longest line of a pass. Where lines lie side by side, a GPU must take several to use whole sectors of memory.
pub fn longest_line<T: Real>(algorithms: &Algorithms, is_contiguous: bool) -> usize {
    match (algorithms.0.is_gpu, is_contiguous) {
        (false, _) => algorithms.0.private_bytes / CPU_LINES / size_of::<T::Complex>(),
        (true, true) => gpu_room::<T>(algorithms).1,
        (true, false) => gpu_room::<T>(algorithms).1 / 4,
    }
}

impl<T: Real> Pass<T> {
    /// `order` is that of the roots that the pass needs beyond those of its stages.
    pub fn new(algorithms: &Algorithms, len: usize, strides: [usize; 2], inner: usize, order: usize) -> Result<Self> {
        let (lines, largest) = if algorithms.0.is_gpu {
            let (room, numbers) = gpu_room::<T>(algorithms);
            (1 << (numbers / len).min(room / pitch(len)).clamp(1, GROUP).ilog2(), (numbers / GROUP).clamp(8, 16))
        } else {
            (CPU_LINES, 8)
        };
        let (mut stages, mut roots, mut twiddles, mut span) = (String::new(), String::new(), Vec::new(), 1);
        let (mut radices, suffix) = (radices(len, largest), if size_of::<T>() == 4 { "f" } else { "" });
        for &radix in &radices {
            let _ = write!(stages, "STAGE({radix}, {span}) ");
            twiddles.extend((1..radix).flat_map(|r| (0..span).map(move |k| root(r * k, span * radix))));
            span *= radix;
        }
        radices.dedup();
        for radix in radices {
            let literal = |(x, y): (f64, f64)| format!("(complex_t)({x:e}{suffix}, {y:e}{suffix}),");
            let _ = write!(
                roots,
                "[{radix}] = {{{}}},",
                (0..radix).map(|step| literal(root(step, radix))).collect::<String>()
            );
        }
        let (twiddles, circle) = (table::<T>(algorithms, twiddles.into_iter())?, Circle::new(algorithms, order)?);
        Ok(Self { len, strides, inner, lines, stages, roots, twiddles, circle })
    }

    /// The buffers can be the same if the strides are, and the kind is `Complex`.
    pub fn run(
        &self,
        algorithms: &Algorithms,
        kind: Kind,
        [from, to]: [&Buffer<T::Complex>; 2],
        scales: [Scale; 2],
    ) -> Result<()> {
        let (lanes, template) = match algorithms.0.is_gpu {
            true => (1, template!("complex", "fft_pass", "fft_gpu")),
            false => (CPU_LINES, template!("complex", "fft_pass", "fft_cpu")),
        };
        let source = complex_source::<T>(algorithms, lanes)
            .define("KIND", format_args!("{kind:?}"))
            .define("LEN", self.len)
            .define("LINES", self.lines)
            .define("PITCH", pitch(self.len))
            .define("STAGES", &self.stages)
            .define("ROOTS", &self.roots)
            .flag("READS_ROWS", self.strides[0] == 1)
            .flag("WRITES_ROWS", self.strides[1] == 1)
            .flag("IS_TWIDDLED", self.strides[1] > self.inner);
        // The spectrum of a real signal has one more number.
        let lines = from.len().min(to.len()) / self.len;
        let launch = source.kernel(template, "transform")?.slice(from).slice(to).slice(&self.twiddles);
        let launch = self.circle.pass_to(launch).small([lines, self.strides[0], self.strides[1], self.inner]);
        with_scales::<T>(launch, scales).over_groups(lines.div_ceil(self.lines))
    }
}
