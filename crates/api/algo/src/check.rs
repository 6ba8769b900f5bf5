//! The rules on arguments that several algorithms share.

use ferrocl::{Buffer, Element, Error, Result};

pub fn length(what: &'static str, expected: usize, given: usize) -> Result<()> {
    if expected == given { Ok(()) } else { Err(Error::Length { what, expected, given }) }
}

pub fn apart<T: Element, U: Element>(input: &Buffer<T>, output: &Buffer<U>) -> Result<()> {
    if input.overlaps(output) {
        return Err(Error::Invalid("the output overlaps an input; give it a buffer of its own".into()));
    }
    Ok(())
}

/// The output has one element for each of the input's, and is either that very element or apart from all of them.
pub fn elementwise<T: Element, U: Element>(input: &Buffer<T>, output: &Buffer<U>) -> Result<()> {
    length("the output", input.len(), output.len())?;
    if input.offset() == output.offset() && size_of::<T>() == size_of::<U>() { Ok(()) } else { apart(input, output) }
}

/// A size that a kernel counts in 32 bits, with room left to round it up.
pub fn small(what: &str, size: usize) -> Result<u32> {
    let size = i32::try_from(size).map_err(|_| Error::Invalid(format!("{what} is {size}, and must be below 2^31")))?;
    Ok(size.cast_unsigned())
}
