//! A GPU's compiler without its hardware. Mesa's drivers can stand in for a GPU that is not there, which makes pipelines
//! but runs nothing. So nothing is probed, and nothing uploaded.

use ferrocl_abi::code::Code;
use ferrocl_abi::vulkan::{Arithmetic, Profile};
use ferrocl_device::{Error, Result};

use crate::code::{Shader, Shape};
use crate::driver::{Logical, physical_devices};

pub struct OfflineGpu {
    logical: &'static Logical,
    pub profile: Profile,
}

impl OfflineGpu {
    /// The first of Vulkan's devices. `assumed` stands for what a probe would find of each of its types.
    pub fn open(assumed: Arithmetic) -> Result<Self> {
        let first = physical_devices().map_err(Error::OutOfResources)?.into_iter().next();
        let physical = &*Box::leak(Box::new(first.ok_or(Error::OutOfResources("Vulkan has no device".into()))?));
        if let Some(cause) = physical.obstacle() {
            return Err(Error::OutOfResources(cause));
        }
        let mut profile = physical.declared_profile();
        for arithmetic in [&mut profile.half, &mut profile.single, &mut profile.double] {
            if arithmetic.contains(Arithmetic::PRESENT) {
                *arithmetic |= assumed;
            }
        }
        Ok(Self { logical: Logical::open(physical, &profile)?, profile })
    }

    /// Makes a pipeline for groups of this size, with local arguments of so many bytes.
    ///
    /// # Safety
    /// The compiler must have made the code for this GPU's profile, and the groups must be within the GPU's limits.
    pub unsafe fn make_pipeline(&self, code: &Code, threads: [u32; 3], local_bytes: u32) -> Result<()> {
        // SAFETY: by the caller's promise.
        unsafe { Shader::of(self.logical, code, None) }?.pipeline(Shape { threads, local_bytes }).map(drop)
    }
}
