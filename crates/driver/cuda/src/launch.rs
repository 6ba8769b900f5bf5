//! Starts a kernel.

use ferrocl_abi::launch::Grid;
use ferrocl_device::{ALIGNMENT, Launch, Result, grid};

use crate::driver::{Parameters, Shape};
use crate::loader::GpuCode;
use crate::stream::Encoder;
use crate::versions::Versions;
use crate::{autotuner, printf};

const MAX_BLOCKS: [u64; 3] = [i32::MAX as u64, 65535, 65535];

/// A kernel that prints has finished when this returns.
///
/// # Safety
/// All memory that the launch names must be valid until the stream has done it.
pub unsafe fn submit(encoder: &Encoder<'_>, versions: &Versions, launch: &Launch<'_>, variables: u64) -> Result<()> {
    let mut choice = versions.choose(encoder.cuda.context, launch)?;
    let launch = &Launch { range: choice.range, ..*launch };
    match encoder.recording {
        Some(recorded) => {
            versions.recall(&mut choice, launch);
            recorded.borrow_mut().extend(versions.recorded(&choice, launch));
        }
        None => versions.charge(&mut choice, launch),
    }
    if versions.kernel().prints {
        // SAFETY: by the caller's promise.
        return printf::collecting(encoder, |output| unsafe {
            start(encoder, versions, &choice.loaded.native, launch, [variables, output])
        });
    }
    // SAFETY: by the caller's promise.
    autotuner::run(encoder, versions, &choice, launch, |code| unsafe {
        start(encoder, versions, code, launch, [variables, 0])
    })
}

unsafe fn start(
    encoder: &Encoder<'_>,
    versions: &Versions,
    code: &GpuCode,
    launch: &Launch<'_>,
    [variables, output]: [u64; 2],
) -> Result<()> {
    let range = &launch.range;
    let trap_flag =
        if code.needs.may_trap { encoder.stream.trap_flag(encoder.current()?, &versions.kernel().name)? } else { 0 };
    let local_bytes = (code.needs.local_bytes + launch.local_bytes).next_multiple_of(ALIGNMENT);
    let (width, mut coarsening) = (u64::from(code.version.width.unwrap_or(1)), [1; 3]);
    coarsening[code.version.facts.coarsened_axis()] = width;
    let (shared_bytes, early) =
        ((local_bytes * width) as u32, code.needs.dependent_launch && encoder.recording.is_none());
    grid::each_part(range, code.needs.free_tiling || width > 1, coarsening, MAX_BLOCKS, |part| {
        let grid = Grid { variables, output, local_bytes, trap_flag, ..part.grid(range) };
        let shape = Shape { blocks: part.groups, threads: part.threads };
        let parameters = Parameters { block: launch.arguments, offsets: &versions.argument_offsets, grid: &grid };
        // SAFETY: the kernel takes its arguments and then the grid, and the caller keeps the memory valid.
        unsafe { code.function.launch(encoder.cuda, encoder.stream, shape, shared_bytes, early, parameters) }
    })
}
