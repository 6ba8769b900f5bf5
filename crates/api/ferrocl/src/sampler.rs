//! Samplers.

use opencl_sys::*;

use crate::handle::{Handle, SamplerClass};
use crate::{Context, Result};

/// The unit of image coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Coordinates {
    /// Pixels.
    Pixels,
    /// The image spans 0 to 1.
    Normalized,
}

/// What lies outside an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Addressing {
    /// The kernel promises not to look.
    None = CL_ADDRESS_NONE,
    /// The nearest pixel of the edge.
    ClampToEdge = CL_ADDRESS_CLAMP_TO_EDGE,
    /// The border colour.
    Clamp = CL_ADDRESS_CLAMP,
    /// The image again. Needs normalised coordinates.
    Repeat = CL_ADDRESS_REPEAT,
    /// The image's mirror image. Needs normalised coordinates.
    MirroredRepeat = CL_ADDRESS_MIRRORED_REPEAT,
}

/// What lies between pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Filtering {
    /// The nearest pixel.
    Nearest = CL_FILTER_NEAREST,
    /// A blend of the neighbours.
    Linear = CL_FILTER_LINEAR,
}

/// How a kernel reads an image.
#[derive(Clone)]
pub struct Sampler {
    handle: Handle<SamplerClass>,
    pub(crate) context: Context,
}

wrapper!(Sampler, cl_sampler, sampler, handle);

impl Sampler {
    from_raw!(cl_sampler);

    fn wrap(handle: Handle<SamplerClass>) -> Result<Self> {
        // SAFETY: the query names a context.
        Ok(Self { context: unsafe { Context::of(&handle, CL_SAMPLER_CONTEXT) }?, handle })
    }

    /// A sampler for the kernels of `context`.
    pub fn new(
        context: &Context,
        coordinates: Coordinates,
        addressing: Addressing,
        filtering: Filtering,
    ) -> Result<Self> {
        let (driver, normalized) = (context.driver(), u32::from(coordinates == Coordinates::Normalized));
        // SAFETY: the context is alive, and the sampler comes with one reference.
        Self::wrap(unsafe {
            let raw =
                create!(driver, clCreateSampler(context.as_raw(), normalized, addressing as u32, filtering as u32))?;
            Handle::adopt(driver, raw)
        })
    }
}
