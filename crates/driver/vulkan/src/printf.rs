//! Collects and prints what a kernel passed to `printf`.

use std::sync::Mutex;

use ferrocl_abi::launch::Grid;
use ferrocl_device::{ALIGNMENT, Result};
use ferrocl_os::process::lock;

use crate::driver::Logical;
use crate::gpu::Gpu;
use crate::memory::{Allocation, Purpose, Region};
use crate::stream::VulkanStream;
use crate::{staging, transfer};

const WORD_BYTES: u64 = 8;
const TEXT_STEP: u64 = 256;

/// Buffers for the output, each with the number of words at its start that are not zero.
#[derive(Default)]
pub struct Spares(Mutex<Vec<(Allocation, u64)>>);

/// Calls `launch` with a stream and the address of an empty buffer, and prints its content once the stream has finished.
pub fn collecting(gpu: &Gpu, launch: impl FnOnce(&VulkanStream, u64) -> Result<()>) -> Result<()> {
    let logical = gpu.logical()?;
    logical.check_usable()?;
    let spare = lock(&gpu.spare_outputs.0).pop();
    let make = || Allocation::new(logical, Purpose::Device, WORD_BYTES * Grid::OUTPUT_WORDS, ALIGNMENT);
    let (output, dirty) = spare.map_or_else(|| make().map(|made| (made, Grid::OUTPUT_WORDS)), Ok)?;
    let launched = VulkanStream::do_now(logical, |stream| {
        let mut recorder = stream.recorder()?;
        let encoder = recorder.encoder()?;
        // SAFETY: the buffer has this size, and `do_now` waits.
        unsafe { transfer::fill(encoder, output.start(), [WORD_BYTES * dirty, 1, 1], &[0]) }?;
        encoder.order_all();
        drop(recorder);
        launch(stream, output.address)
    });
    // What a kernel printed before it trapped may tell why.
    let used = read_words(&output, 1)?[0].min(Grid::OUTPUT_WORDS - 1) + 1;
    ferrocl_printf::print_records(&read_words(&output, used)?[1..], |address| read_text(logical, address));
    lock(&gpu.spare_outputs.0).push((output, used));
    launched
}

fn read_words(output: &Allocation, count: u64) -> Result<Vec<u64>> {
    let mut words = vec![0_u64; count as usize];
    // SAFETY: the callers ask for no more than the buffer holds.
    unsafe { staging::read(output.start(), bytemuck::cast_slice_mut(&mut words)) }?;
    Ok(words)
}

/// An address outside the GPU's memory gives no text.
fn read_text(logical: &Logical, start: u64) -> Vec<u8> {
    let mut text = Vec::new();
    let Some(chunk) = logical.allocator.find(start) else { return text };
    let end = chunk.address + chunk.size;
    for address in (start..end).step_by(TEXT_STEP as usize) {
        let mut part = vec![0; TEXT_STEP.min(end - address) as usize];
        // SAFETY: the part lies in the chunk.
        let is_read = unsafe { staging::read(Region::row(&chunk, address), &mut part) }.is_ok();
        text.extend(part.iter().take_while(|&&byte| byte != 0));
        if !is_read || part.contains(&0) {
            break;
        }
    }
    text
}
