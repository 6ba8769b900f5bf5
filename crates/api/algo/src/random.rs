//! Random numbers from Philox, a counter-based generator.

use ferrocl::{Buffer, Result};

use crate::launch::template;
use crate::number::Class;
use crate::{Algorithms, Number, Real};

/// A place in a sequence of random bits from the Philox4x32-10 generator, which is the same on every device and in every
/// release. It is not for secrets.
///
/// Each position gives four elements of up to 32 bits, or two of 64.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Philox {
    /// The generator's key.
    pub seed: u64,
    /// Chooses one of a seed's independent sequences: the high half of the counter.
    pub stream: u64,
    /// How far the sequence has been used: the low half of the counter.
    pub position: u64,
}

impl Philox {
    /// The start of a seed's first sequence.
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }
}

impl Algorithms {
    /// Fills `output` with integers of any value, or floats from 0 up to but not with 1, and moves the generator on.
    pub fn fill_uniform<T: Number>(&self, generator: &mut Philox, output: &Buffer<T>) -> Result<()> {
        self.draw(generator, output, false)
    }

    /// Fills `output` from the normal distribution of mean 0 and variance 1, and moves the generator on. Devices differ
    /// in the last bits.
    pub fn fill_normal<T: Real>(&self, generator: &mut Philox, output: &Buffer<T>) -> Result<()> {
        self.draw(generator, output, true)
    }

    fn draw<T: Number>(&self, generator: &mut Philox, output: &Buffer<T>, is_normal: bool) -> Result<()> {
        let (lanes, digits) = match size_of::<T>() {
            8 => (2, f64::MANTISSA_DIGITS),
            4 => (4, f32::MANTISSA_DIGITS),
            _ => (4, ferrocl::Half::MANTISSA_DIGITS),
        };
        let source = self.source().alias_as::<T>("item_t", T::WRAPPING).define("LANES", lanes);
        let source = source.define("DIGITS", if T::CLASS == Class::Float { digits } else { 0 });
        let source = source.define("IS_NORMAL", u8::from(is_normal));
        let (Philox { seed, stream, position }, blocks) = (*generator, output.len().div_ceil(lanes));
        let launch = source.kernel(template!("random"), "draw")?.slice(output).size(output.len());
        launch.value(seed).value(stream).value(position).over_items(blocks)?;
        generator.position = position.wrapping_add(blocks as u64);
        Ok(())
    }
}
