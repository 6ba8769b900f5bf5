//! Collects and prints what a kernel passed to `printf`.

use std::cell::RefCell;
use std::collections::HashMap;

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
        let texts = RefCell::new(HashMap::new());
        let text = |address| texts.borrow_mut().entry(address).or_insert_with(|| read_text(encoder, address)).clone();
        let mut out = Vec::new();
        for record in records(&words) {
            printf::format(record, &text, &mut out);
        }
        printf::print(&out);
        Ok(())
    })
}

/// A record that did not fit has left a zero.
fn records(mut words: &[u64]) -> impl Iterator<Item = &[u64]> {
    std::iter::from_fn(move || {
        let length = *words.first().filter(|&&length| length > 0)?;
        words.split_off(..length as usize)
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

#[test]
fn records_end_where_the_buffer_was_full() {
    let all = |words: &[u64]| records(words).map(<[u64]>::to_vec).collect::<Vec<_>>();
    assert_eq!(all(&[2, 7, 3, 8, 9, 0, 0]), [vec![2, 7], vec![3, 8, 9]]);
    assert_eq!(all(&[2, 7, 9, 1]), [vec![2, 7]]);
}
