//! A checked copy of a kernel's request to run a block.

use std::{ptr, slice};

use ferrocl_abi::launch::{DeviceRange, Enqueue};
use ferrocl_abi::program::Kernel as Metadata;
use ferrocl_device::{ALIGNMENT, Kernel, NdRange};

use super::Refusal;
use crate::description::LOCAL_MEMORY_BYTES;
use crate::kernel::shape::product;
use crate::program::{Loaded, Sizes};

pub struct Block {
    pub kernel: usize,
    pub range: NdRange,
    pub arguments: Vec<u8>,
    pub local_bytes: u64,
    /// What the block has captured. The first argument points into this.
    captured: Vec<u8>,
}

impl Block {
    /// There is no block if the request is for a marker, or has no work-items.
    ///
    /// # Safety
    /// The request's pointers must be valid.
    pub unsafe fn new(program: &Loaded, request: &Enqueue) -> Result<Option<Self>, Refusal> {
        let Some(kernel) = (request.kernel as usize).checked_sub(1) else { return Ok(None) };
        let metadata = &program.program.kernels[kernel];
        // SAFETY: the caller vouches for the request, and the copy stays within the block's own size.
        let (range, local_sizes, captured, address) = unsafe {
            let (size, alignment) = (*request.block as usize, (*request.block.add(1) as usize).max(1));
            let mut captured = vec![0_u8; size + alignment];
            let start = captured.as_mut_ptr().map_addr(|address| address.next_multiple_of(alignment));
            ptr::copy_nonoverlapping(request.block.cast(), start, size);
            (&*request.range, list(request.local_sizes, request.local_count), captured, start as u64)
        };
        let range = checked_range(range, metadata, &Sizes(program.limits(kernel)))?;
        let (mut words, mut local_bytes) = (vec![address], 0_u64);
        for &size in local_sizes {
            if size == 0 {
                return Err(Refusal::InvalidArgumentSize);
            }
            let offset = local_bytes.next_multiple_of(ALIGNMENT);
            words.push(offset);
            local_bytes = offset.saturating_add(size);
            if local_bytes.saturating_add(metadata.local_bytes) > LOCAL_MEMORY_BYTES {
                return Err(Refusal::OutOfResources);
            }
        }
        if words.len() != metadata.arguments.len() {
            return Err(Refusal::InvalidArgumentSize);
        }
        let arguments = words.into_iter().flat_map(u64::to_ne_bytes).collect();
        Ok(range.map(|range| Self { kernel, range, arguments, local_bytes, captured }))
    }

    pub fn bytes(&self) -> usize {
        self.arguments.len() + self.captured.len()
    }
}

/// # Safety
/// Unless `count` is zero, `start` must point at that many words.
pub unsafe fn list<'a>(start: *const u64, count: u64) -> &'a [u64] {
    // SAFETY: the caller vouches for the words.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(start, count as usize) } }
}

fn checked_range(range: &DeviceRange, metadata: &Metadata, sizes: &Sizes) -> Result<Option<NdRange>, Refusal> {
    let dimensions = range.dimensions;
    if !(1..=3).contains(&dimensions) {
        return Err(Refusal::InvalidRange);
    }
    let used =
        |sides: [u64; 3], unused| [0, 1, 2].map(|axis| if axis < dimensions as usize { sides[axis] } else { unused });
    let (offset, global) = (used(range.offset, 0), used(range.global, 1));
    if global.contains(&0) {
        return Ok(None);
    }
    let is_open = used(range.local, 0) == [0; 3];
    let local = if is_open { sizes.suggest_local_size(global, metadata.uniform_groups) } else { used(range.local, 1) };
    let fits = |axis: usize| {
        offset[axis].checked_add(global[axis]).is_some()
            && (!metadata.uniform_groups || global[axis].is_multiple_of(local[axis]))
    };
    if !(1..=sizes.0.max_group_size).contains(&product(local)) || !(0..3).all(fits) {
        return Err(Refusal::InvalidRange);
    }
    Ok(Some(NdRange { dimensions, offset, global, local }))
}
