//! The records that a running kernel reads.

use std::ffi::c_void;

use crate::code::{Form, NARROW_LIMIT};

/// Runs the tiles `first..end`, numbered with dimension 0 fastest. `memory` is the calling thread's own, aligned to
/// 128 bytes: local memory, then private memory from [`Launch::private_offset`].
pub type Entry = unsafe extern "C" fn(launch: *const Launch, first: u64, end: u64, memory: *mut u8);

/// Does a [`Service`] for one work-item. Several threads may call at once.
pub type Serve = unsafe extern "C" fn(launch: *const Launch, service: Service, request: *mut c_void) -> i64;

/// Unused dimensions have size one and offset zero.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    /// As enqueued. The last group of a dimension may be smaller.
    pub local_size: [u64; 3],
    pub groups: [u64; 3],
    /// The unit of scheduling: equal to `local_size` and `groups` unless the code allows free tiling.
    pub tile_size: [u64; 3],
    pub tiles: [u64; 3],
    pub dimensions: u64,
    /// The argument block, which needs no alignment.
    pub arguments: *const u8,
    /// The block of program-scope variables.
    pub variables: *mut u8,
    /// A multiple of 128.
    pub private_offset: u64,
    /// The size of the entry's `memory`.
    pub memory_size: u64,
    /// The form to run. Only code that has both [forms](crate::code::Forms) reads it.
    pub form: Form,
    pub serve: Serve,
    /// The driver's own state, for `serve`.
    pub context: *const c_void,
}

/// The last parameter of a GPU kernel, after its arguments. One range may take several CUDA launches.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// The global id of the first thread of this CUDA launch, and its group.
    pub first_id: [u64; 3],
    pub first_group: [u64; 3],
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    /// As enqueued.
    pub local_size: [u64; 3],
    pub groups: [u64; 3],
    pub dimensions: u64,
    /// The address of the block of program-scope variables.
    pub variables: u64,
    /// The address of [`Grid::OUTPUT_WORDS`] zeroed words: the number that were asked for, and then `printf` records.
    pub output: u64,
    /// The local memory that the launch adds for each work-group, a multiple of 128.
    pub local_bytes: u64,
    /// The address of a zeroed 32-bit word, which a work-item sets before it ends in a trap.
    pub trap_flag: u64,
}

impl Grid {
    pub const OUTPUT_WORDS: u64 = 1 << 20;
}

/// Where nothing else is said, a request is made of the 64-bit words that are named.
#[repr(u32)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Service {
    /// The record that [`printf_descriptor`] describes.
    Printf,
    /// An [`Enqueue`].
    Enqueue,
    DefaultQueue,
    /// An [`Enqueue::kernel`]. The answer is its largest group, with the size of its sub-groups in the upper half.
    BlockLimits,
    NewEvent,
    /// The event, and +1 or -1.
    CountEvent,
    /// The event.
    IsEvent,
    /// The event and its status.
    SetStatus,
    /// The event, and the address for its two times.
    CaptureTimes,
    /// A [`Request`](crate::check::Request).
    Check,
    /// A work-item has met a trap, which fails the launch. There is no request.
    Trap,
}

/// A kernel's request to run a block, or to enqueue a marker.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Enqueue {
    pub queue: u64,
    pub awaited_count: u64,
    pub awaited: *const u64,
    /// Where to put the new event, or null.
    pub event: *mut u64,
    /// One more than the index of the block's kernel in its program. Zero for a marker, which has no further fields.
    pub kernel: u64,
    /// It begins with its size and its alignment, of 32 bits each.
    pub block: *const u32,
    pub range: *const DeviceRange,
    pub local_count: u64,
    pub local_sizes: *const u64,
}

/// `ndrange_t`. A local size of zero leaves the choice to the device.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct DeviceRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    pub local: [u64; 3],
}

/// The record of a `printf` call is made of 64-bit words: their number, the address of the format, and for each
/// argument this descriptor and then its bytes, padded to whole words. Pointers and strings are 8-byte integers.
pub const fn printf_descriptor(is_float: bool, element_bytes: u8, lanes: u8) -> u64 {
    (is_float as u64) << 16 | (lanes as u64) << 8 | element_bytes as u64
}

#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Image {
    pub data: *mut u8,
    pub row_pitch: u64,
    /// Between the slices of a 3D image, or the layers of any array.
    pub slice_pitch: u64,
    pub width: u32,
    pub height: u32,
    pub depth: u32,
    pub layers: u32,
    /// `cl_channel_order << 16 | cl_channel_type`, and perhaps [`Image::COMPACT`].
    pub format: u32,
}

impl Image {
    /// A bit of the format: offsets are below [`NARROW_LIMIT`], and a row holds at least two texels.
    pub const COMPACT: u32 = 1 << 31;

    /// Adds the bits of the format that let kernels read and write faster.
    pub fn with_hints(mut self) -> Self {
        const LARGEST_TEXEL: u128 = 16;
        let span = u128::from(self.slice_pitch) * u128::from(self.depth.max(self.layers).saturating_sub(1))
            + u128::from(self.row_pitch) * u128::from(self.height.saturating_sub(1))
            + LARGEST_TEXEL * u128::from(self.width);
        if self.width >= 2 && span < NARROW_LIMIT.into() {
            self.format |= Self::COMPACT;
        }
        self
    }
}

/// An image's record on a GPU.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct TexturedImage {
    pub image: Image,
    /// They filter linearly: clamped to the edge, clamped to the border, repeated and mirrored.
    pub textures: [u64; 4],
}

impl TexturedImage {
    /// A bit of the format: the textures exist.
    pub const FLAG: u32 = 1 << 30;
}

/// The start of a pipe's memory, which is otherwise zeroed: [`Pipe::bytes`] in all.
#[repr(C, align(128))]
#[derive(Clone, Copy, Debug)]
pub struct Pipe {
    pub packet_size: u32,
    pub capacity: u32,
}

impl Pipe {
    /// The header, then a sequence number and a packet for each slot.
    pub fn bytes(self) -> u64 {
        size_of::<Self>() as u64 + u64::from(self.capacity) * (8 + u64::from(self.packet_size))
    }
}
