//! What a GPU offers.

use ferrocl_abi::launch::Grid;
use ferrocl_abi::target::{Target, WARP};
use ferrocl_device::{Description, DeviceKind, ImageLimits, Result};

use crate::driver::{Attribute, Card};

/// These are the same on every GPU since Volta.
pub const MAX_GROUP_SIZE: u64 = 1024;
pub const MAX_GROUP_SIDES: [u64; 3] = [1024, 1024, 64];
pub const LOCAL_MEMORY_BYTES: u64 = 48 << 10;
/// A launch takes 4 KiB, with padding and the record of the grid.
const MAX_PARAMETER_BYTES: u64 = 3072;

pub fn describe(card: &Card, target: &Target) -> Result<Description> {
    let memory = card.memory_bytes()?;
    Ok(Description {
        kind: DeviceKind::Gpu,
        name: card.name()?,
        vendor: "NVIDIA Corporation".into(),
        vendor_id: 0x10de,
        uuid: card.uuid()?,
        dialect: target.dialect(),
        compute_units: card.attribute(Attribute::Multiprocessors)?,
        clock_megahertz: card.attribute(Attribute::ClockKilohertz)? / 1000,
        shares_host_memory: false,
        has_managed_memory: card.attribute(Attribute::ConcurrentManagedAccess)? != 0,
        global_memory_bytes: memory,
        max_allocation_bytes: memory / 4,
        cache_bytes: card.attribute(Attribute::CacheBytes)?.into(),
        cache_line_bytes: 128,
        local_memory_bytes: LOCAL_MEMORY_BYTES,
        constant_buffer_bytes: 64 << 10,
        printf_buffer_bytes: Grid::OUTPUT_WORDS,
        max_parameter_bytes: MAX_PARAMETER_BYTES,
        max_group_size: MAX_GROUP_SIZE,
        max_group_sides: MAX_GROUP_SIDES,
        preferred_group_multiple: WARP.into(),
        vector_bytes: 0,
        has_fma: true,
        sub_group_sizes: vec![WARP.into()],
        images: ImageLimits {
            max_side_2d: 32768,
            max_side_3d: 16384,
            max_layers: 2048,
            max_buffer_pixels: 1 << 28,
            row_alignment: card.attribute(Attribute::TexturePitchAlignment)?.into(),
        },
    })
}
