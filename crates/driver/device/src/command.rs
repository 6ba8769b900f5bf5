//! The three things that a device does. Transfers of buffers, images and shared memory all come down to the first two.

use crate::Kernel;

/// Never empty: the runtime leaves out commands that have no bytes or no work-items.
#[derive(Clone, Copy)]
pub enum Command<'a> {
    /// No byte is both read and written.
    Copy {
        from: Place,
        to: Place,
        extent: Extent,
    },
    /// The pattern has 1 to 128 bytes and starts anew in each row, whose length it divides.
    Fill {
        to: Place,
        extent: Extent,
        pattern: &'a [u8],
    },
    Launch(Launch<'a>),
}

/// Bytes in a row, rows in a slice, and slices.
pub type Extent = [u64; 3];

/// Where a box of bytes starts, and how it is laid out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub address: u64,
    /// Without meaning if there is one row.
    pub row_pitch: u64,
    /// Without meaning if there is one slice.
    pub slice_pitch: u64,
    /// Whether this is host memory, pinned or not, rather than the device's own or managed memory.
    pub on_host: bool,
}

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// One of this device's kernels.
    pub kernel: &'a dyn Kernel,
    pub range: NdRange,
    /// The argument block. A local argument holds its offset from the first local argument, to which the device adds
    /// what the kernel's own variables take.
    pub arguments: &'a [u8],
    /// The bytes that all local arguments take, with their padding.
    pub local_bytes: u64,
    /// The memory behind each buffer, image, pipe and shared pointer among the arguments, null ones left out.
    pub spans: &'a [Span],
    /// One bit for each of the first 64 arguments that is a buffer into which the host has no pointer.
    pub unwatched: u64,
    /// Empty unless kernels are checked.
    pub bounds: &'a [Bounds],
    /// The [`Resource::address`](crate::Resource::address) of the default device queue, or zero.
    pub default_queue: u64,
}

/// Unused dimensions have size one and offset zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// It need not divide `global` unless the kernel demands uniform groups.
    pub local: [u64; 3],
}

/// What one argument may reach: addresses, or for a local argument offsets like its own.
#[derive(Clone, Copy, Debug)]
pub struct Bounds {
    pub argument: usize,
    pub span: Span,
    pub is_read_only: bool,
}

/// The addresses `start..end` that an argument may reach.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
    /// For a pointer into memory that the driver did not allocate.
    pub const UNKNOWN: Self = Self { start: 0, end: u64::MAX };

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}
