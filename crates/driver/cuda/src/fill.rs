//! Fills of boxes of bytes. What the driver's `memset` cannot do, a kernel does.

use std::sync::Arc;

use ferrocl_abi::message::{Compile, Source};
use ferrocl_device::rows::{flatten, rows};
use ferrocl_device::{AddressedPlace, Error, Extent, Launch, NdRange, Result};
use ferrocl_jit::compiler;
use ferrocl_os::process::lock;

use crate::driver::Context;
use crate::program::{GpuExecutable, GpuKernel};
use crate::stream::Encoder;

const MAX_PATTERN_BYTES: usize = 128;

/// The kernels of `fill.cl`.
pub struct Fillers {
    context: &'static Context,
    bytes: GpuKernel,
    words: GpuKernel,
}

/// They stay loaded for as long as their context lasts.
fn fillers(encoder: &Encoder<'_>) -> Result<Arc<Fillers>> {
    let gpu = encoder.gpu;
    let mut known = lock(&gpu.fillers);
    if let Some(fillers) = known.as_ref().filter(|fillers| !fillers.context.is_gone()) {
        return Ok(fillers.clone());
    }
    let request = Compile {
        source: Source::Text { name: "fill.cl".into(), text: include_bytes!("fill.cl").to_vec().into() },
        options: Vec::new(),
        headers: Vec::new(),
        link: true,
        dialect: gpu.target.dialect(),
        working_folder: "/".into(),
    };
    let built = compiler::compile(&request).map_err(|failure| Error::OutOfResources(failure.log))?;
    let executable = Arc::new(GpuExecutable::new(gpu, Arc::new(built.program))?);
    let (bytes, words) = (GpuKernel::new(executable.clone(), 0)?, GpuKernel::new(executable, 1)?);
    Ok(known.insert(Arc::new(Fillers { context: encoder.cuda.context, bytes, words })).clone())
}

/// # Safety
/// The box must be valid until the stream has filled it.
pub unsafe fn submit(encoder: &Encoder<'_>, mut to: AddressedPlace, mut extent: Extent, pattern: &[u8]) -> Result<()> {
    flatten(&mut [&mut to], &mut extent);
    let [width, height, _] = extent;
    let repeats = |period: usize| pattern.iter().cycle().skip(period).zip(pattern).all(|(later, byte)| later == byte);
    // SAFETY: each of these writes the box and nothing else.
    unsafe {
        if to.on_host {
            encoder.stream.finish(encoder.current()?)?;
            for row in rows(to, extent) {
                let row = std::slice::from_raw_parts_mut(row as *mut u8, width as usize);
                for part in row.chunks_exact_mut(pattern.len()) {
                    part.copy_from_slice(pattern);
                }
            }
            Ok(())
        } else if height == 1 && repeats(1) {
            encoder.stream.set_bytes(encoder.current()?, to.address, pattern[0], width)
        } else if height == 1 && repeats(4) && (to.address | width).is_multiple_of(4) {
            let word = u32::from_le_bytes(std::array::from_fn(|index| pattern[index % pattern.len()]));
            encoder.stream.set_words(encoder.current()?, to.address, word, width / 4)
        } else {
            launch_filler(encoder, to, extent, pattern)
        }
    }
}

/// # Safety
/// As for [`submit`].
unsafe fn launch_filler(
    encoder: &Encoder<'_>,
    to: AddressedPlace,
    [width, height, depth]: Extent,
    pattern: &[u8],
) -> Result<()> {
    let fillers = fillers(encoder)?;
    let in_words = (to.address | to.row_pitch | to.slice_pitch | pattern.len() as u64).is_multiple_of(8);
    let (kernel, unit) = if in_words { (&fillers.words, 8) } else { (&fillers.bytes, 1) };
    let mut arguments = pattern.to_vec();
    arguments.resize(MAX_PATTERN_BYTES, 0);
    let scalars = [pattern.len() as u64 / unit, to.address, to.row_pitch / unit, to.slice_pitch / unit];
    arguments.extend(scalars.into_iter().flat_map(u64::to_ne_bytes));
    let range = NdRange { dimensions: 3, offset: [0; 3], global: [width / unit, height, depth], local: [1; 3] };
    let launch = Launch::internal(kernel, range, &arguments);
    // SAFETY: by the promise of `submit`'s caller.
    unsafe { kernel.submit(encoder, &launch) }
}
