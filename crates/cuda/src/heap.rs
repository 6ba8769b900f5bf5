//! Keeps freed memory for reuse, since the driver's `free` waits until the whole GPU is idle.

use std::collections::VecDeque;
use std::sync::Mutex;

use ferrocl_device::process::lock;
use ferrocl_device::{Error, Residence, Resource, Result};

use crate::driver::Memory;
use crate::gpu::Gpu;

const MOST_SPARE_BLOCKS: usize = 256;
const MOST_SPARE_BYTES: u64 = 1 << 30;
/// The spare blocks take at most this part of the GPU's memory.
const SPARE_PART: u64 = 16;
/// Programs rely on it for counters that they never clear.
const LARGEST_ZEROED: usize = 64 << 10;

#[derive(Clone, Copy, PartialEq, Eq)]
struct Kind {
    size: u64,
    alignment: u64,
    residence: Residence,
}

/// The oldest come first.
#[derive(Default)]
pub struct Heap(Mutex<VecDeque<(Kind, Memory)>>);

pub struct Block {
    gpu: &'static Gpu,
    kind: Kind,
    memory: Option<Memory>,
}

impl Block {
    pub fn new(gpu: &'static Gpu, size: u64, alignment: u64, residence: Residence) -> Result<Self> {
        let kind = Kind { size: rounded(size), alignment, residence };
        let spare = {
            let mut spares = lock(&gpu.heap.0);
            spares.iter().rposition(|(other, _)| *other == kind).and_then(|index| spares.remove(index))
        };
        let make = || Memory::new(&gpu.enter()?, kind.size, alignment, residence);
        let memory = match spare.map_or_else(make, |(_, memory)| Ok(memory)) {
            Err(Error::OutOfMemory) => {
                lock(&gpu.heap.0).clear();
                make()?
            }
            other => other?,
        };
        if residence == Residence::Device && size <= LARGEST_ZEROED as u64 {
            // A copy, unlike a fill, does not wait for a free multiprocessor.
            let zeros = vec![0_u8; size as usize];
            // SAFETY: both have this size, and `do_now` waits.
            gpu.do_now(|work| unsafe { work.queue.copy(work.current, zeros.as_ptr() as u64, memory.address(), size) })?;
        }
        Ok(Self { gpu, kind, memory: Some(memory) })
    }
}

/// Similar sizes become equal, and waste at most a sixteenth.
fn rounded(size: u64) -> u64 {
    const LEAST_STEP: u64 = 512;
    if size > MOST_SPARE_BYTES {
        size
    } else {
        size.max(1).next_multiple_of(LEAST_STEP.max(size.next_power_of_two() / 32))
    }
}

impl Resource for Block {
    fn address(&self) -> u64 {
        self.memory.as_ref().map_or(0, Memory::address)
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let limit = MOST_SPARE_BYTES.min(self.gpu.description.global_memory_bytes / SPARE_PART);
        let Some(memory) = self.memory.take().filter(|_| self.kind.size <= limit) else { return };
        let mut spares = lock(&self.gpu.heap.0);
        spares.push_back((self.kind, memory));
        let mut bytes = 0;
        let fits = |(kind, _): &&(Kind, Memory)| {
            bytes += kind.size;
            bytes <= limit
        };
        let excess = spares.len() - spares.iter().rev().take(MOST_SPARE_BLOCKS).take_while(fits).count();
        let oldest: Vec<_> = spares.drain(..excess).collect();
        // Other threads need not wait while these are freed.
        drop(spares);
        drop(oldest);
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn rounding_wastes_little(size in 0..1_u64 << 32, shift in 0..32) {
        let size: u64 = size >> shift;
        proptest::prop_assert!((size.max(1)..=size + (size / 16).max(512)).contains(&rounded(size)));
    }
}
