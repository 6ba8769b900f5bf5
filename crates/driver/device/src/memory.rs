//! A device's memory, and host memory that needs no device.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::{self, NonNull};

use crate::{Error, Result};

/// The bytes on each side of an allocation that belong to nothing else. Kernels written on GPUs get away with small
/// slips, such as a range that was rounded up, or a stencil that reads its neighbour at the edge.
pub const GUARD_BYTES: u64 = 1024;

/// One allocation: a device's own object, which frees the memory when it is dropped, and perhaps an address.
pub struct Resource {
    address: Option<u64>,
    host_address: Option<u64>,
    object: Box<dyn Any + Send + Sync>,
}

impl Resource {
    /// Memory that only its device can find, through [`Self::object`].
    pub fn opaque(object: impl Any + Send + Sync) -> Self {
        Self { address: None, host_address: None, object: Box::new(object) }
    }

    /// Memory that kernels find at `address`.
    pub fn at(address: u64, object: impl Any + Send + Sync) -> Self {
        Self { address: Some(address), host_address: None, object: Box::new(object) }
    }

    /// The same memory, which the host finds at an address of its own: see [`MemoryModel::is_mapped`].
    ///
    /// [`MemoryModel::is_mapped`]: crate::MemoryModel::is_mapped
    pub fn mapped_at(self, host_address: u64) -> Self {
        Self { host_address: Some(host_address), ..self }
    }

    #[inline]
    pub fn host_address(&self) -> Option<u64> {
        self.host_address
    }

    #[inline]
    pub fn address(&self) -> Option<u64> {
        self.address
    }

    /// # Panics
    /// If its device has [no addresses](crate::Addressing::Opaque).
    #[inline]
    pub fn known_address(&self) -> u64 {
        self.address.expect("the device has addresses")
    }

    /// The device's own object. Memory that a device only reaches by its address has another.
    pub fn object<T: Any>(&self) -> Option<&T> {
        self.object.downcast_ref()
    }
}

/// A borrowed resource. Unlike a plain reference, it can lie in a command next to what keeps the resource alive, so
/// that naming a buffer costs no count of references.
#[derive(Clone, Copy)]
pub struct ResourceRef<'a>(NonNull<Resource>, PhantomData<&'a Resource>);

// SAFETY: it stands for a shared reference, and a resource is `Sync`.
unsafe impl Send for ResourceRef<'_> {}
// SAFETY: as above.
unsafe impl Sync for ResourceRef<'_> {}

impl ResourceRef<'_> {
    /// # Safety
    /// The resource must stay alive, and in its place, for as long as the result or a copy of it is used.
    #[inline]
    pub unsafe fn unbound(resource: &Resource) -> ResourceRef<'static> {
        ResourceRef(resource.into(), PhantomData)
    }
}

impl<'a> From<&'a Resource> for ResourceRef<'a> {
    fn from(resource: &'a Resource) -> Self {
        Self(resource.into(), PhantomData)
    }
}

impl Deref for ResourceRef<'_> {
    type Target = Resource;

    #[inline]
    fn deref(&self) -> &Resource {
        // SAFETY: the lifetime, or the caller of `unbound`, keeps the resource alive.
        unsafe { self.0.as_ref() }
    }
}

/// What stands for an image or a device queue in an argument block, until this is dropped.
pub struct Token {
    /// Never zero. Its meaning is the device's.
    pub value: u64,
    _object: Box<dyn Any + Send + Sync>,
}

impl Token {
    pub fn new(value: u64, object: impl Any + Send + Sync) -> Self {
        Self { value, _object: Box::new(object) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryRequest {
    pub size: u64,
    /// A power of two, and at least [`ALIGNMENT`](crate::ALIGNMENT).
    pub alignment: u64,
    /// Always [`Residence::Device`] unless the device's addressing [is shared](crate::Addressing::is_shared).
    pub residence: Residence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Residence {
    /// The device's own memory, which the host reaches only if the device shares the host's.
    Device,
    /// Host memory that kernels reach at the same address.
    Host,
    /// Memory with one address on the host and on all devices, whose pages move to whichever touches them.
    Managed,
}

/// Zeroed host memory, with guards, whose pages cost nothing until they are written.
pub struct PageableMemory {
    start: usize,
    length: usize,
}

impl PageableMemory {
    pub fn new(size: u64) -> Result<Self> {
        let length = size.checked_add(2 * GUARD_BYTES).ok_or(Error::OutOfMemory)? as usize;
        let kind = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: a new anonymous mapping disturbs nothing.
        let start = unsafe { libc::mmap(ptr::null_mut(), length, libc::PROT_READ | libc::PROT_WRITE, kind, -1, 0) };
        if start == libc::MAP_FAILED { Err(Error::OutOfMemory) } else { Ok(Self { start: start as usize, length }) }
    }

    /// Gives the pages back to the system, and keeps their addresses.
    ///
    /// # Safety
    /// Nothing may need the content, and no device may have pinned it.
    pub unsafe fn discard(&self) {
        // SAFETY: the range is ours, and the caller vouches for its content.
        unsafe { libc::madvise(self.start as *mut _, self.length, libc::MADV_DONTNEED) };
    }

    pub fn address(&self) -> u64 {
        self.start as u64 + GUARD_BYTES
    }
}

impl Drop for PageableMemory {
    fn drop(&mut self) {
        // SAFETY: the range is ours, and nothing uses it any more.
        unsafe { libc::munmap(self.start as *mut _, self.length) };
    }
}
