//! Buffers, images, pipes and shared allocations, and the commands that move their bytes.

mod buffer;
mod checked;
mod domain;
mod flags;
pub mod format;
mod geometry;
mod gl;
mod image;
mod map;
mod mirror;
mod pipe;
pub(crate) mod prefetch;
pub mod shared;
pub(crate) mod storage;
pub mod transfer;
mod validity;
pub mod variable;

use std::ops::Range;
use std::sync::Arc;

use ferrocl_os::mutex::Mutex;
pub use flags::Flags;
pub use geometry::Rectangle;
pub use image::{Image, ImageRequest};
pub use map::Mapped;
use opencl_sys::*;
use storage::{Domain, Intent, Storage};

use crate::handle::{Identity, object};
use crate::work::Use;
use crate::{Context, Destructors, Error, Result};

pub struct Memory {
    pub destructors: Destructors,
    identity: Identity,
    pub kind: Kind,
    pub(crate) storage: Arc<Storage>,
    /// Where the object starts in its storage.
    pub(crate) offset: u64,
    pub size: u64,
    pub flags: Flags,
    /// As the program gave them.
    pub properties: Vec<u64>,
    /// The object that this one was made from.
    pub parent: Option<Arc<Memory>>,
    maps: Mutex<Vec<map::Mapping>>,
    pub context: Arc<Context>,
}

object!(Memory, CL_INVALID_MEM_OBJECT, "memory object");

pub enum Kind {
    Buffer,
    Image(Image),
    Pipe(ferrocl_abi::launch::Pipe),
}

impl Memory {
    /// An object that takes all of its storage.
    fn new(context: Arc<Context>, kind: Kind, flags: Flags, storage: Arc<Storage>) -> Self {
        if checked::has_regions(&context.domains) {
            storage.make_region(flags.has(CL_MEM_COPY_HOST_PTR) || matches!(kind, Kind::Pipe(_)));
        }
        Self {
            destructors: Destructors::default(),
            identity: Identity::default(),
            kind,
            offset: 0,
            size: storage.size,
            storage,
            flags,
            properties: Vec::new(),
            parent: None,
            maps: Mutex::default(),
            context,
        }
    }

    fn part_of(parent: Arc<Self>, kind: Kind, flags: Flags, origin: u64, size: u64) -> Self {
        let whole = Self::new(parent.context.clone(), kind, flags, parent.storage.clone());
        Self { offset: parent.offset + origin, size, parent: Some(parent), ..whole }
    }

    pub fn object_type(&self) -> cl_mem_object_type {
        match &self.kind {
            Kind::Buffer => CL_MEM_OBJECT_BUFFER,
            Kind::Image(image) => image.object_type,
            Kind::Pipe(_) => CL_MEM_OBJECT_PIPE,
        }
    }

    pub fn check_buffer(&self) -> Result<()> {
        ensure!(matches!(self.kind, Kind::Buffer), CL_INVALID_MEM_OBJECT, "the memory object is not a buffer");
        Ok(())
    }

    pub fn image(&self) -> Result<&Image> {
        match &self.kind {
            Kind::Image(image) => Ok(image),
            _ => Err(Error::new(CL_INVALID_MEM_OBJECT, "the memory object is not an image")),
        }
    }

    /// Where a sub-buffer starts in its parent.
    pub fn origin(&self) -> u64 {
        if matches!(self.kind, Kind::Buffer) { self.offset } else { 0 }
    }

    /// The program's own memory behind the object, or zero.
    pub fn host_pointer(&self) -> u64 {
        self.storage.borrowed.map_or(0, |address| address + self.offset)
    }

    pub fn uses_svm_pointer(&self) -> bool {
        self.storage.borrowed.is_some_and(|address| self.context.allocations.svm_at(address).is_some())
    }

    pub(crate) fn address(&self, domain: Domain) -> Result<u64> {
        Ok(self.storage.address(domain)? + self.offset)
    }

    pub(crate) fn bytes(&self) -> Range<u64> {
        // The last row of an image in the program's memory may lack its padding.
        self.offset..self.storage.size.min(self.offset + self.size)
    }

    pub(crate) fn whole_use(self: Arc<Self>, domain: Domain, intent: Intent) -> Use {
        Use { bytes: self.bytes(), memory: self, domain, intent }
    }
}
