//! The three things that a device does. Transfers of buffers, images and shared memory all come down to the first two.

use std::any::Any;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{Kernel, Resource, ResourceRef};

/// Never empty: the runtime leaves out commands that have no bytes or no work-items.
#[derive(Clone, Copy)]
pub enum Command<'a> {
    /// No byte is both read and written.
    Copy {
        from: Place<'a>,
        to: Place<'a>,
        extent: Extent,
    },
    /// The pattern has 1 to 128 bytes and starts anew in each row, whose length it divides.
    Fill {
        to: Place<'a>,
        extent: Extent,
        pattern: &'a [u8],
    },
    Launch(Launch<'a>),
}

/// Bytes in a row, rows in a slice, and slices.
pub type Extent = [u64; 3];

/// Where one byte lies.
#[derive(Clone, Copy)]
pub enum Location<'a> {
    /// An address in host memory, pinned or not.
    Host(u64),
    /// An offset into the device's own memory, or into managed memory.
    Resource(ResourceRef<'a>, u64),
}

impl Location<'_> {
    pub fn is_on_host(self) -> bool {
        matches!(self, Self::Host(_))
    }

    /// The location so many bytes further on.
    pub fn after(self, bytes: u64) -> Self {
        match self {
            Self::Host(address) => Self::Host(address + bytes),
            Self::Resource(resource, offset) => Self::Resource(resource, offset + bytes),
        }
    }
}

/// Where a box of bytes starts, and how it is laid out.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    pub start: Location<'a>,
    /// Without meaning if there is one row.
    pub row_pitch: u64,
    /// Without meaning if there is one slice.
    pub slice_pitch: u64,
}

impl<'a> Place<'a> {
    /// The place of a box that has one row.
    pub fn row(start: Location<'a>) -> Self {
        Self { start, row_pitch: 0, slice_pitch: 0 }
    }

    pub fn is_on_host(&self) -> bool {
        self.start.is_on_host()
    }

    /// # Panics
    /// If the place is in a resource that has no address.
    #[inline]
    pub fn addressed(&self) -> AddressedPlace {
        let address = match self.start {
            Location::Host(address) => address,
            Location::Resource(resource, offset) => resource.known_address() + offset,
        };
        AddressedPlace { address, row_pitch: self.row_pitch, slice_pitch: self.slice_pitch, on_host: self.is_on_host() }
    }
}

/// A [`Place`] as a device with addresses sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct AddressedPlace {
    pub address: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
    pub on_host: bool,
}

#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// One of this device's kernels.
    pub kernel: &'a dyn Kernel,
    pub range: NdRange,
    /// The argument block, laid out as the kernel's [arguments](ferrocl_abi::program::Argument) say.
    ///
    /// - A buffer or pipe holds its address, or zero if the device has no addresses.
    /// - An image or queue holds its [`Token`](crate::Token).
    /// - A local argument holds its offset from the first local argument, to which the device adds what the kernel's
    ///   own variables take.
    ///
    /// A [foreign](crate::Foreign) device gets a list instead.
    pub arguments: &'a [u8],
    /// The bytes that all local arguments take, with their padding.
    pub local_bytes: u64,
    /// The buffers, images, pipes and shared pointers among the arguments, in their order. Null ones are left out.
    pub memory: &'a [MemoryArgument<'a>],
    /// The block of the program's variables, if it has any.
    pub variables: Option<&'a Resource>,
    /// Empty unless kernels are checked.
    pub bounds: &'a [Bounds],
    /// The [`Token`](crate::Token) of the default device queue, or zero.
    pub default_queue: u64,
}

impl<'a> Launch<'a> {
    /// A launch that the driver makes for its own ends. It makes no promise about the memory that it reaches.
    pub fn internal(kernel: &'a dyn Kernel, range: NdRange, arguments: &'a [u8]) -> Self {
        let memory = const { &[MemoryArgument::unknown(u32::MAX)] };
        Self { kernel, range, arguments, local_bytes: 0, memory, variables: None, bounds: &[], default_queue: 0 }
    }

    /// For a device with addresses. It is zero if the program has no variables.
    pub fn variables_address(&self) -> u64 {
        self.variables.map_or(0, Resource::known_address)
    }
}

/// The memory that one argument may reach, and what the kernel may do to it.
#[derive(Clone, Copy)]
pub struct MemoryArgument<'a> {
    /// Which of the kernel's arguments this is.
    pub index: u32,
    /// Absent for a pointer into memory that the driver did not allocate.
    pub resource: Option<ResourceRef<'a>>,
    /// The part of the resource. For a shared pointer that is all of its allocation.
    pub offset: u64,
    pub size: u64,
    /// If not, a copy of these bytes on another device stays valid.
    pub may_write: bool,
    /// Whether the host has a pointer through which it can read the memory while the kernel runs.
    pub is_host_visible: bool,
}

impl MemoryArgument<'_> {
    /// A pointer of which nothing is known.
    pub const fn unknown(index: u32) -> Self {
        Self { index, resource: None, offset: 0, size: u64::MAX, may_write: true, is_host_visible: true }
    }

    /// Its addresses, if they are known.
    #[inline]
    pub fn span(&self) -> Option<Span> {
        let start = self.resource?.address()? + self.offset;
        Some(Span { start, end: start + self.size })
    }

    /// Whether the two are known to share no byte.
    #[inline]
    pub fn is_apart_from(&self, other: &Self) -> bool {
        let (Some(resource), Some(others)) = (self.resource, other.resource) else { return false };
        // Two resources with addresses may stand for the same host memory.
        if let (Some(span), Some(others)) = (self.span(), other.span()) {
            return !span.overlaps(others);
        }
        let offsets = |argument: &Self| Span { start: argument.offset, end: argument.offset + argument.size };
        !std::ptr::eq(&*resource, &*others) || !offsets(self).overlaps(offsets(other))
    }
}

/// Unused dimensions have size one and offset zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [u64; 3],
    pub global: [u64; 3],
    /// It need not divide `global` unless the kernel or the device demands uniform groups. Only for a
    /// [foreign](crate::Foreign) device may it be zero.
    pub local: [u64; 3],
}

/// What the checker lets one argument reach: addresses, or for a local argument offsets like its own.
#[derive(Clone, Debug)]
pub struct Bounds {
    pub argument: usize,
    pub span: Span,
    pub is_read_only: bool,
    pub is_write_only: bool,
    /// Zero unless the argument is an image.
    pub texel_bytes: u64,
    /// What the checker keeps for the memory from one command to the next.
    pub region: Option<Arc<dyn Any + Send + Sync>>,
}

impl Bounds {
    /// Memory that a kernel may read and write, and of which the checker keeps nothing.
    pub fn plain(argument: usize, span: Span) -> Self {
        Self { argument, span, is_read_only: false, is_write_only: false, texel_bytes: 0, region: None }
    }
}

/// The addresses or offsets `start..end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u64,
    pub end: u64,
}

impl Span {
    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

#[test]
fn arguments_are_apart_only_where_that_is_known() {
    fn part(resource: &Resource, offset: u64) -> MemoryArgument<'_> {
        MemoryArgument { resource: Some(resource.into()), offset, size: 16, ..MemoryArgument::unknown(0) }
    }
    let (one, other) = (Resource::opaque(()), Resource::opaque(()));
    assert!(part(&one, 0).is_apart_from(&part(&other, 0)));
    assert!(part(&one, 0).is_apart_from(&part(&one, 16)));
    assert!(!part(&one, 0).is_apart_from(&part(&one, 15)));
    assert!(!part(&one, 0).is_apart_from(&MemoryArgument::unknown(1)));

    let (whole, alias) = (Resource::at(1000, ()), Resource::at(1008, ()));
    assert!(!part(&whole, 0).is_apart_from(&part(&alias, 0)));
    assert!(part(&whole, 0).is_apart_from(&part(&alias, 8)));
}
