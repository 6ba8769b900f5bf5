//! Starts a kernel.

use std::sync::Arc;

use ferrocl_abi::launch::Grid;
use ferrocl_device::{Launch, Result};

use crate::stream::Work;
use crate::versions::Versions;
use crate::{grid, printf};

/// A kernel that prints has finished when this returns.
///
/// # Safety
/// All memory that the launch names must be valid until the queue has done it.
pub unsafe fn submit(work: &Work<'_>, versions: &Arc<Versions>, launch: &Launch<'_>, variables: u64) -> Result<()> {
    let (range, loaded) = versions.choose(work, launch)?;
    let arguments = &versions.kernel().arguments;
    let mut parameters = Vec::with_capacity(arguments.len() + 1);
    parameters.extend(arguments.iter().map(|argument| launch.arguments[argument.offset as usize..].as_ptr()));
    let shared_bytes = (loaded.needs.local_bytes + launch.local_bytes) as u32;
    let early = loaded.needs.waits_for_earlier && !work.recording;
    let mut start = |output| {
        grid::parts(&range, loaded.needs.free_tiling.is_some()).try_for_each(|part| {
            let grid = Grid {
                first_id: [0, 1, 2].map(|axis| range.offset[axis] + part.first_group[axis] * range.local[axis]),
                first_group: part.first_group,
                global_offset: range.offset,
                global_size: range.global,
                local_size: range.local,
                groups: [0, 1, 2].map(|axis| range.global[axis].div_ceil(range.local[axis])),
                dimensions: range.dimensions.into(),
                variables,
                output,
            };
            parameters.truncate(arguments.len());
            parameters.push((&raw const grid).cast());
            // SAFETY: the kernel takes its arguments and then the grid, and the caller keeps the memory valid.
            unsafe { loaded.function.launch(work.current, work.queue, part.shape, shared_bytes, early, &parameters) }
        })
    };
    if versions.kernel().prints { printf::collecting(work, start) } else { start(0) }
}
