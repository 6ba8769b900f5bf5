//! Samplers.

use std::sync::Arc;

use opencl_sys::*;

use crate::handle::{Identity, object};
use crate::{Context, Device, Result};

pub struct Sampler {
    identity: Identity,
    pub context: Arc<Context>,
    pub is_normalized: bool,
    pub addressing: cl_addressing_mode,
    pub filter: cl_filter_mode,
    /// As the program gave them.
    pub properties: Vec<u64>,
}

object!(Sampler, CL_INVALID_SAMPLER, "sampler");

impl Sampler {
    pub fn new(context: Arc<Context>, settings: [u64; 3], properties: Vec<u64>) -> Result<Arc<Self>> {
        ensure!(context.any_device(Device::has_images), CL_INVALID_OPERATION, "no device has images");
        let [normalized, addressing, filter] = settings.map(|value| u32::try_from(value).unwrap_or(u32::MAX));
        let is_known = normalized <= CL_TRUE
            && (CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT).contains(&addressing)
            && (CL_FILTER_NEAREST..=CL_FILTER_LINEAR).contains(&filter);
        ensure!(is_known, CL_INVALID_VALUE, "unknown sampler setting");
        let is_normalized = normalized == CL_TRUE;
        Ok(Arc::new(Self { identity: Identity::default(), context, is_normalized, addressing, filter, properties }))
    }

    /// The value of the same sampler written as a constant in OpenCL C.
    pub(crate) fn bits(&self) -> u64 {
        let filter = if self.filter == CL_FILTER_LINEAR { 0x20 } else { 0x10 };
        u64::from(u32::from(self.is_normalized) | (self.addressing - CL_ADDRESS_NONE) << 1 | filter)
    }
}
