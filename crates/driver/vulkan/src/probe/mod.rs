//! Finds out what Vulkan does not promise, by running a shader: whether denormals survive, whether `Fma` rounds once, and
//! whether division and square roots are correctly rounded. The findings are kept in the cache for each driver.

mod cases;
mod shader;

use ferrocl_abi::vulkan::{Arithmetic, Profile, VulkanNeeds};
use ferrocl_device::{ALIGNMENT, Result};
use ferrocl_jit::compiler::cache;
use serde::{Deserialize, Serialize};

use self::cases::{Case, Float};
use crate::code::{Shader, Shape};
use crate::driver::{Logical, Physical};
use crate::image;
use crate::memory::{Allocation, Purpose};
use crate::stream::{Access, Stage, VulkanStream};
use crate::switches::{self, Feature};

const GROUP_SIZE: u32 = 64;

#[derive(Serialize, Deserialize)]
pub struct Findings {
    pub profile: Profile,
    /// Of the rows of an image that the texture units can read.
    pub row_alignment: u64,
}

/// `open` is called only if the cache has no answer.
pub fn findings(
    physical: &Physical,
    declared: &Profile,
    open: impl FnOnce() -> Result<&'static Logical>,
) -> Result<Findings> {
    let gpu = &physical.properties;
    let driver = (gpu.driver_version, gpu.pipeline_cache_uuid, physical.version_1_1.driver_uuid);
    let build = physical.version_1_2.driver_info_as_c_str().unwrap_or_default().to_bytes();
    let key = cache::Key::of(&(
        "probe",
        env!("CARGO_PKG_VERSION"),
        Arithmetic::all(),
        gpu.vendor_id,
        gpu.device_id,
        driver,
        build,
        declared,
        switches::allows(Feature::Textures),
    ));
    if let Some(known) = cache::load(key) {
        return Ok(known);
    }
    let (logical, mut profile) = (open()?, *declared);
    let types =
        [(Float::HALF, &mut profile.half), (Float::SINGLE, &mut profile.single), (Float::DOUBLE, &mut profile.double)];
    for (float, arithmetic) in types.into_iter().filter(|(_, arithmetic)| arithmetic.contains(Arithmetic::PRESENT)) {
        let cases = float.cases();
        *arithmetic |= cases::judge(&cases, &run(logical, float, *arithmetic, &cases)?);
    }
    let findings = Findings { profile, row_alignment: image::row_alignment(logical)? };
    cache::store(key, &findings);
    Ok(findings)
}

/// The bits of each case's result.
fn run(logical: &'static Logical, float: Float, modes: Arithmetic, cases: &[Case]) -> Result<Vec<u64>> {
    let mut rows = vec![[0_u64; shader::ROW_WORDS]; cases.len().next_multiple_of(GROUP_SIZE as usize)];
    for (row, case) in rows.iter_mut().zip(cases) {
        row[..shader::OPERANDS].copy_from_slice(&case.operands);
    }
    let bytes: &mut [u8] = bytemuck::cast_slice_mut(rows.as_flattened_mut());
    let table = Allocation::new(logical, Purpose::Staging, bytes.len() as u64, ALIGNMENT)?;
    let words = shader::assemble(float.bits, modes, GROUP_SIZE);
    // SAFETY: the module uses only its type and the modes of that, which the device has.
    let shader = unsafe { Shader::new(logical, &words, shader::ENTRY, &VulkanNeeds::default(), None) }?;
    let pipeline = shader.pipeline(Shape { threads: [GROUP_SIZE, 1, 1], local_bytes: 0 })?;
    let (address, groups) = ([table.address as u32, (table.address >> 32) as u32], cases.len() as u32);
    // SAFETY: the table has a row for each invocation, and `do_now` waits.
    unsafe {
        table.pointer().copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
        VulkanStream::do_now(logical, |stream| {
            stream.encode(0, |encoder| {
                encoder.order(Stage::Compute, &[Access::ANYTHING]);
                encoder.dispatch(pipeline, &[], &address, [groups.div_ceil(GROUP_SIZE), 1, 1]);
                Ok(())
            })
        })?;
        table.pointer().copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len());
    }
    let mask = u64::MAX >> (u64::BITS - float.bits);
    Ok(rows.iter().zip(cases).map(|(row, case)| row[shader::OPERANDS + case.operation as usize] & mask).collect())
}
