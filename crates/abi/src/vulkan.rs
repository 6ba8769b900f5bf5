//! What the Vulkan device and the compiler's Vulkan back end agree on.
//!
//! The device describes its GPU as a [`Profile`]. The compiler answers with a SPIR-V 1.5 module that has one compute
//! entry point and uses nothing beyond that profile, and with the [`VulkanNeeds`] of its launches. Every profile
//! implies Vulkan 1.2 with `bufferDeviceAddress` and `shaderInt64`.
//!
//! | What a kernel needs | How it arrives |
//! | --- | --- |
//! | Buffers | As device addresses in the argument block |
//! | Arguments, and its place in the range | As the words of the [record](Dispatch) that it reads, in push constants |
//! | The size of its work-group and of its local arguments | As [specialization constants](specialization) |
//! | Tables and the formats of `printf` | In a block of [`Constants`], which the device uploads once |
//! | Images | As the address of an [`Image`](crate::launch::Image). Linear filtering may use [textures](Wrap) |
//! | Samplers | As their flags in the argument block |
//!
//! A range may take any number of dispatches, each of whole work-groups of one size, with
//! [`Grid::first_id`] and [`Grid::first_group`] saying where it starts. The smaller groups at the end of a range are
//! dispatches of their own. With [`GpuNeeds::free_tiling`] or a [width](crate::code::Version::width) above one, they are
//! padded instead, and the kernel leaves out what is past the end. Under such thread coarsening, each work-group of the
//! dispatch stands for `width` of the range along the [coarsened axis](crate::code::Facts::coarsened_axis).

use bitflags::bitflags;
use serde::{Deserialize, Serialize};

use crate::code::GpuNeeds;
use crate::dialect::Features;
use crate::launch::Grid;

/// The most work-items of a work-group, whatever the GPU allows.
pub const LARGEST_GROUP: u32 = 1024;
/// A GPU with wider sub-groups runs several of this size in each.
pub const WIDEST_SUB_GROUP: u32 = 64;
pub const MOST_TEXTURES: usize = 4;
/// What a kernel leaves at [`Grid::trap_flag`] if the driver has ended its loops early.
pub const LOOPS_CUT_SHORT: u32 = 2;

/// What a GPU has. The device enables every feature that this names.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Profile {
    pub abilities: Abilities,
    pub half: Arithmetic,
    pub single: Arithmetic,
    pub double: Arithmetic,
    /// The invocations of a subgroup in every pipeline that [asks](VulkanNeeds::uses_sub_groups): a power of two up to
    /// 128. It is one if compute shaders lack the basic, ballot or shuffle operations.
    pub sub_group_size: u32,
    /// `maxPushConstantsSize`.
    pub push_constant_bytes: u32,
    /// `maxComputeSharedMemorySize`.
    pub local_memory_bytes: u32,
    pub driver: Driver,
}

/// The drivers whose faults code must avoid. `docs/vulkan.md` lists those.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Driver {
    Nvidia,
    /// With the major version of Mesa.
    Lavapipe(u32),
    Other,
}

impl Driver {
    pub fn is_lavapipe(self) -> bool {
        matches!(self, Self::Lavapipe(_))
    }

    /// Version 22 has faults that 26 has not.
    pub fn is_old_lavapipe(self) -> bool {
        matches!(self, Self::Lavapipe(..26))
    }
}

/// Optional features of Vulkan.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Abilities(u32);

/// How a GPU computes with one floating-point type.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Arithmetic(u16);

bitflags! {
    impl Abilities: u32 {
        /// `shaderInt8`.
        const INT8 = 1 << 0;
        /// `shaderInt16`.
        const INT16 = 1 << 1;
        /// `storageBuffer8BitAccess`.
        const STORAGE_8 = 1 << 2;
        /// `storageBuffer16BitAccess`.
        const STORAGE_16 = 1 << 3;
        /// `shaderBufferInt64Atomics` and `shaderSharedInt64Atomics`.
        const INT64_ATOMICS = 1 << 4;
        /// `shaderBufferFloat32AtomicAdd`.
        const GLOBAL_FLOAT_ADD = 1 << 5;
        /// `shaderSharedFloat32AtomicAdd`.
        const LOCAL_FLOAT_ADD = 1 << 6;
        /// `workgroupMemoryExplicitLayout`, with its 8-bit and 16-bit access.
        const EXPLICIT_LAYOUT = 1 << 7;
        /// `vulkanMemoryModel` and `vulkanMemoryModelDeviceScope`.
        const MEMORY_MODEL = 1 << 8;
        /// The arithmetic subgroup operations.
        const SUB_GROUP_ARITHMETIC = 1 << 9;
        /// A subgroup runs on while another waits for it. Vulkan has no word for this.
        const SUB_GROUP_PROGRESS = 1 << 10;
    }

    /// A module declares each execution mode that is allowed here, so leave out those that cannot be combined. The
    /// last five say what the GPU then does. Vulkan promises none of them, so the device has to find out.
    impl Arithmetic: u16 {
        /// `shaderFloat16` or `shaderFloat64`. Always set for `float`.
        const PRESENT = 1 << 0;
        const DENORM_PRESERVE_MODE = 1 << 1;
        const SIGNED_ZERO_INF_NAN_MODE = 1 << 2;
        const ROUND_TO_EVEN_MODE = 1 << 3;
        const KEEPS_DENORMALS = 1 << 4;
        /// `Fma` with `NoContraction` rounds once.
        const FUSED_FMA = 1 << 5;
        /// `OpFDiv` is correctly rounded.
        const EXACT_DIVISION = 1 << 6;
        /// `Sqrt` is correctly rounded.
        const EXACT_SQRT = 1 << 7;
        /// `Fma` flushes denormals, and sums or products keep them.
        const FLUSHES_IN_FMA_ALONE = 1 << 8;
    }
}

impl Arithmetic {
    /// Whether a type that must have denormals can be offered. The compiler makes up for all else.
    pub fn is_complete(self) -> bool {
        self.contains(Self::PRESENT | Self::KEEPS_DENORMALS)
    }
}

impl Profile {
    /// A recent desktop GPU, for tools that have no device.
    pub const TYPICAL: Self = {
        let unusual = Arithmetic::EXACT_DIVISION.union(Arithmetic::EXACT_SQRT).union(Arithmetic::FLUSHES_IN_FMA_ALONE);
        let floats = Arithmetic::all().difference(unusual);
        Self {
            abilities: Abilities::all(),
            half: floats,
            single: floats,
            double: floats,
            sub_group_size: 32,
            push_constant_bytes: 128,
            local_memory_bytes: 32 << 10,
            driver: Driver::Other,
        }
    };

    /// The least that Ferrocl can use.
    pub const MINIMAL: Self = Self {
        abilities: Abilities::empty(),
        half: Arithmetic::empty(),
        single: Arithmetic::PRESENT,
        double: Arithmetic::empty(),
        sub_group_size: 1,
        push_constant_bytes: 128,
        local_memory_bytes: 16 << 10,
        driver: Driver::Other,
    };

    /// What kernels may use.
    pub fn features(&self) -> Features {
        let absent = Features::PIPES | Features::DEVICE_ENQUEUE | Features::KERNEL_CLOCK | Features::NVIDIA_DIALECT;
        let mut features = Features::all() - absent;
        features.set(Features::FP16, self.half.is_complete());
        features.set(Features::FP64, self.double.is_complete());
        features.set(Features::INT64_ATOMICS, self.abilities.contains(Abilities::INT64_ATOMICS));
        // Sub-groups that share a subgroup run in lockstep.
        let is_whole = (2..=WIDEST_SUB_GROUP).contains(&self.sub_group_size);
        let has_progress = self.abilities.contains(Abilities::SUB_GROUP_PROGRESS) && is_whole;
        features.set(Features::SUB_GROUP_PROGRESS, has_progress);
        if self.double.is_complete() && !self.abilities.contains(Abilities::INT64_ATOMICS) {
            features -= Features::FLOAT_ATOMICS;
        }
        features
    }

    /// The sub-group size of a kernel that does not require one.
    pub fn usual_sub_group_size(&self) -> u32 {
        self.sub_group_size.min(WIDEST_SUB_GROUP)
    }

    /// The sizes that a kernel may require. The smaller ones are parts of a subgroup.
    pub fn sub_group_sizes(&self) -> Vec<u32> {
        let usual = self.usual_sub_group_size();
        [8, 16, 32].into_iter().filter(|&size| size < usual).chain([usual]).collect()
    }
}

/// The start of a dispatch's *record*. The argument block follows at [`Dispatch::ARGUMENTS`].
///
/// [`Grid::output`] and [`Grid::trap_flag`] are as on any GPU, and only needed by a kernel that prints or may trap.
/// [`Grid::local_bytes`] is the size of the local arguments of one work-group.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    pub grid: Grid,
    /// The address of the code's [`Constants`].
    pub constants: u64,
    /// If the code [reads it](VulkanNeeds::reads_record), the address of a copy of the whole record.
    pub record: u64,
}

impl Dispatch {
    pub const ARGUMENTS: u32 = 256;
    /// Of the copy of a record, and of the constants.
    pub const ALIGNMENT: u64 = 128;

    /// The 32 bits at an offset of the record, which is a multiple of four. Past the arguments they are zero.
    pub fn word(&self, arguments: &[u8], offset: u32) -> u32 {
        let (bytes, start) = match offset.checked_sub(Self::ARGUMENTS) {
            Some(start) => (arguments, start as usize),
            None => (self.bytes(), offset as usize),
        };
        u32::from_le_bytes(std::array::from_fn(|index| bytes.get(start + index).copied().unwrap_or(0)))
    }

    /// The whole record, in words.
    pub fn words(&self, arguments: &[u8]) -> impl Iterator<Item = u32> {
        (0..Self::ARGUMENTS + arguments.len() as u32).step_by(4).map(move |offset| self.word(arguments, offset))
    }

    fn bytes(&self) -> &[u8] {
        // SAFETY: the struct is made of 64-bit integers alone, so it has no padding.
        unsafe { std::slice::from_raw_parts((&raw const *self).cast(), size_of::<Self>()) }
    }
}

const _: () = assert!(size_of::<Dispatch>() <= Dispatch::ARGUMENTS as usize);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct VulkanNeeds {
    /// Its `local_bytes` are all the local memory of a dispatch's work-group but that of the arguments.
    pub gpu: GpuNeeds,
    /// The push constants, from offset zero: for each 32-bit word, where it lies in the [record](Dispatch).
    pub pushed: Vec<u32>,
    /// Some words did not fit in the push constants, or a struct is read by a variable index.
    pub reads_record: bool,
    pub constants: Constants,
    /// The pipeline must have subgroups of [`Profile::sub_group_size`]. Its work-groups are one row of invocations.
    pub uses_sub_groups: bool,
    /// The image arguments that the texture units filter, by index. Each has a descriptor set, in this order. Only an
    /// image whose [format in the version](crate::code::Facts::image_formats) has
    /// [`TexturedImage::FLAG`](crate::launch::TexturedImage::FLAG) is among them.
    pub textures: Vec<u32>,
    /// The pointer and image arguments through which nothing is written, by index.
    pub read_only: Vec<u32>,
    /// The kernel reaches no memory but that of its arguments, the program's variables and its own.
    pub is_traced: bool,
}

/// The bindings of a texture's descriptor set. Each is a combined image sampler for a 2D image of floats, with the
/// channels in their stored order. It filters linearly, and takes normalized coordinates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrap {
    Edge = 0,
    /// Transparent black.
    Border = 1,
    Repeat = 2,
    Mirror = 3,
}

/// The read-only data of one version of a kernel. It may be empty.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Constants {
    #[serde(with = "serde_bytes")]
    pub bytes: Vec<u8>,
    /// Where the bytes hold a 64-bit offset into themselves, which must become an address.
    pub relocations: Vec<u32>,
}

impl Constants {
    /// What to upload to this address.
    pub fn placed_at(&self, address: u64) -> Vec<u8> {
        let mut bytes = self.bytes.clone();
        for &offset in &self.relocations {
            if let Some(word) = bytes.get_mut(offset as usize..).and_then(|rest| rest.first_chunk_mut()) {
                *word = u64::from_le_bytes(*word).wrapping_add(address).to_le_bytes();
            }
        }
        bytes
    }
}

/// The ids of the specialization constants, after those of the three sides of the work-group.
pub const ITEMS_ID: u32 = 3;
pub const LOCAL_ARGUMENT_BYTES_ID: u32 = 4;

/// The values of the 32-bit specialization constants, by id. A module need not declare them all. `local_bytes` is at
/// least [`Grid::local_bytes`] times the width, and a multiple of 16.
pub fn specialization([x, y, z]: [u32; 3], local_bytes: u32) -> [u32; 5] {
    [x, y, z, x * y * z, local_bytes]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn relocations_become_addresses() {
        let constants = Constants { bytes: vec![7, 2, 0, 0, 0, 0, 0, 0, 0, 9], relocations: vec![1] };
        assert_eq!(constants.placed_at(0x1_0000_0100), [7, 2, 1, 0, 0, 1, 0, 0, 0, 9]);
    }

    #[test]
    fn a_type_without_denormals_is_not_offered() {
        let flushing = Profile { double: Arithmetic::PRESENT | Arithmetic::FUSED_FMA, ..Profile::TYPICAL };
        assert!(Profile::TYPICAL.features().contains(Features::FP64));
        assert!(!flushing.features().contains(Features::FP64));
    }
}
