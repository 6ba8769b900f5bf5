//! Allocations and textures.

use std::ptr::null;

use ferrocl_abi::launch::Image;
use ferrocl_device::{Error, Residence, Result};

use super::api::{self, PitchedResource, Sampling, Status, fetch};
use super::{Context, Current};

/// What the driver promises of every allocation.
const NATURAL_ALIGNMENT: u64 = 256;

pub struct Memory {
    pub context: &'static Context,
    residence: Residence,
    start: u64,
    alignment: u64,
}

impl Memory {
    pub fn new(current: &Current, size: u64, alignment: u64, residence: Residence) -> Result<Self> {
        const CU_MEMHOSTALLOC_PORTABLE: u32 = 1;
        const CU_MEMHOSTALLOC_DEVICEMAP: u32 = 2;
        const CU_MEM_ATTACH_GLOBAL: u32 = 1;
        let slack = alignment.saturating_sub(NATURAL_ALIGNMENT);
        let bytes = size.max(1).checked_add(slack).ok_or(Error::OutOfMemory)?;
        // SAFETY: a context is current.
        let start = fetch(|start| unsafe {
            match residence {
                Residence::Device => api::cuMemAlloc_v2(start, bytes),
                Residence::Host => {
                    api::cuMemHostAlloc(start, bytes, CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP)
                }
                Residence::Managed => api::cuMemAllocManaged(start, bytes, CU_MEM_ATTACH_GLOBAL),
            }
        })?;
        Ok(Self { context: current.context, residence, start, alignment })
    }

    pub fn address(&self) -> u64 {
        self.start.next_multiple_of(self.alignment)
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: the allocation is this value's own.
        self.context.release(|| unsafe {
            match self.residence {
                Residence::Device | Residence::Managed => api::cuMemFree_v2(self.start),
                Residence::Host => api::cuMemFreeHost(self.start),
            }
        });
    }
}

/// Keeps host memory pinned, for all GPUs.
pub struct Registration {
    context: &'static Context,
    address: u64,
}

impl Registration {
    /// # Safety
    /// The memory must outlive the result.
    pub unsafe fn new(current: &Current, address: u64, bytes: u64) -> Result<Self> {
        const CU_MEMHOSTREGISTER_PORTABLE: u32 = 1;
        // SAFETY: a context is current, and the caller vouches for the memory.
        unsafe { api::cuMemHostRegister_v2(address, bytes, CU_MEMHOSTREGISTER_PORTABLE) }.check()?;
        Ok(Self { context: current.context, address })
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: the registration is this value's own.
        self.context.release(|| unsafe { api::cuMemHostUnregister(self.address) });
    }
}

/// Whether this address is in pinned, managed or device memory.
pub fn is_reachable(_: &Current, address: u64) -> bool {
    const CU_POINTER_ATTRIBUTE_MEMORY_TYPE: u32 = 2;
    // SAFETY: the attribute has four bytes, and any address may be asked about.
    unsafe { api::cuPointerGetAttribute(&mut 0, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address) == Status::CUDA_SUCCESS }
}

/// `CUarray_format`: each is a `CU_AD_FORMAT_*`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextureFormat {
    Unsigned8 = 0x01,
    Unsigned16 = 0x02,
    Signed8 = 0x08,
    Signed16 = 0x09,
    Half = 0x10,
    Float = 0x20,
}

/// `CUaddress_mode`: `CU_TR_ADDRESS_MODE_WRAP`, `CLAMP`, `MIRROR` and `BORDER`.
#[derive(Clone, Copy)]
pub enum Wrap {
    Repeat = 0,
    Edge = 1,
    Mirror = 2,
    Border = 3,
}

/// Filters a 2D image linearly. Coordinates are normalized only where they repeat or mirror.
pub struct Texture {
    context: &'static Context,
    pub id: u64,
}

impl Texture {
    pub fn new(current: &Current, image: &Image, format: TextureFormat, channels: u32, wrap: Wrap) -> Result<Self> {
        const CU_RESOURCE_TYPE_PITCH2D: u32 = 3;
        const CU_TR_FILTER_MODE_LINEAR: u32 = 1;
        const CU_TRSF_NORMALIZED_COORDINATES: u32 = 2;
        let resource = PitchedResource {
            kind: CU_RESOURCE_TYPE_PITCH2D,
            address: image.data as u64,
            format: format as u32,
            channels,
            width: image.width.into(),
            height: image.height.into(),
            pitch: image.row_pitch,
            ..Default::default()
        };
        let flags = if matches!(wrap, Wrap::Repeat | Wrap::Mirror) { CU_TRSF_NORMALIZED_COORDINATES } else { 0 };
        let sampling =
            Sampling { address_modes: [wrap as u32; 3], filter: CU_TR_FILTER_MODE_LINEAR, flags, ..Default::default() };
        // SAFETY: both records are complete, and the view is optional.
        let id = fetch(|id| unsafe { api::cuTexObjectCreate(id, &resource, &sampling, null()) })?;
        Ok(Self { context: current.context, id })
    }
}

impl Drop for Texture {
    fn drop(&mut self) {
        // SAFETY: the texture is this value's own.
        self.context.release(|| unsafe { api::cuTexObjectDestroy(self.id) });
    }
}
