//! Collects and prints what a kernel passed to `printf`.

use ferrocl_abi::launch::Grid;
use ferrocl_device::{ALIGNMENT, Residence, Result};
use ferrocl_printf as printf;

use crate::driver::{Memory, is_reachable};
use crate::stream::Encoder;

/// Calls `launch` with the address of an empty buffer, and prints its content once the stream has finished.
pub fn collecting(encoder: &Encoder<'_>, launch: impl FnOnce(u64) -> Result<()>) -> Result<()> {
    let make = || Memory::new(encoder.current()?, 8 * Grid::OUTPUT_WORDS, ALIGNMENT, Residence::Device);
    encoder.gpu.spare_outputs.lend(encoder.current()?, make, |buffer| {
        // SAFETY: the buffer has this size, and is lent until the stream has finished.
        unsafe { encoder.stream.set_bytes(encoder.current()?, buffer.address(), 0, 8 * Grid::OUTPUT_WORDS) }?;
        let launched = launch(buffer.address());
        encoder.stream.finish(encoder.current()?).and(launched)?;
        let used = read::<u64>(encoder, buffer.address(), 1)?[0].min(Grid::OUTPUT_WORDS - 1);
        let words = read(encoder, buffer.address() + 8, used as usize)?;
        printf::print_records(&words, |address| read_text(encoder, address));
        Ok(())
    })
}

fn read<T: Copy + Default>(encoder: &Encoder<'_>, address: u64, count: usize) -> Result<Vec<T>> {
    let mut values = vec![T::default(); count];
    // SAFETY: the driver refuses a range that the device does not have, and `values` is not pinned.
    unsafe {
        encoder.stream.copy(encoder.current()?, address, values.as_mut_ptr() as u64, size_of_val(&values[..]) as u64)
    }?;
    Ok(values)
}

/// The driver refuses to read past the end of a variable, so the steps shrink there.
fn read_text(encoder: &Encoder<'_>, address: u64) -> Vec<u8> {
    let (mut text, mut step) = (Vec::new(), 256);
    let Ok(current) = encoder.current() else { return text };
    while step > 0 && is_reachable(current, address + text.len() as u64) {
        match read::<u8>(encoder, address + text.len() as u64, step) {
            Ok(part) if part.contains(&0) => {
                text.extend(part.into_iter().take_while(|&byte| byte != 0));
                break;
            }
            Ok(part) => text.extend(part),
            Err(_) => step /= 2,
        }
    }
    text
}
