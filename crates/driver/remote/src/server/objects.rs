//! The objects that the client has named. Each is made when a command first needs it, and so by that command's thread.

use std::collections::HashMap;
use std::io;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ferrocl_device::{
    ALIGNMENT, Block, Device, Error, Extent, Features, Heap, ImageView, Location, MemoryRequest, Owner, Place,
    Residence, Resource, Result, Token,
};

use super::lane::Lane;
use super::program::Loaded;
use super::shared::Shared;
use crate::layout::Layout;
use crate::protocol::{self, Id, LARGEST_ALLOCATION, View};
use crate::wire::{require, violation};

/// A device that is on offer.
pub struct Served {
    /// Its place in the offer.
    pub index: usize,
    pub device: Arc<dyn Device>,
    heap: Arc<Heap>,
    /// One for all blocks, since the client keeps its own contexts apart.
    owner: Owner,
}

impl Served {
    pub fn new(index: usize, device: Arc<dyn Device>) -> Arc<Self> {
        Arc::new(Self { index, heap: Heap::new(&device.description().memory), device, owner: Owner::unique() })
    }
}

pub struct Memory {
    served: Arc<Served>,
    pub request: MemoryRequest,
    pub is_zeroed: AtomicBool,
    block: OnceLock<Result<Block>>,
    /// The failure of a write that nobody has waited for.
    pub spoiled_by: OnceLock<Error>,
}

impl Memory {
    pub fn new(served: &Arc<Served>, size: u64, alignment: u64) -> io::Result<Arc<Self>> {
        let is_sound =
            alignment.is_power_of_two() && alignment >= ALIGNMENT && size.max(alignment) <= LARGEST_ALLOCATION;
        require(is_sound, "an allocation that cannot be")?;
        let request = MemoryRequest { size, alignment, residence: Residence::Device };
        let (is_zeroed, block, spoiled_by) = Default::default();
        Ok(Arc::new(Self { served: served.clone(), request, is_zeroed, block, spoiled_by }))
    }

    pub fn holds(&self, offset: u64, size: u64) -> bool {
        offset.checked_add(size).is_some_and(|end| end <= self.request.size)
    }

    pub fn resource(&self, shared: &Shared) -> Result<&Resource> {
        if let Some(error) = self.spoiled_by.get() {
            return Err(error.clone());
        }
        let block = self.block.get_or_init(|| match self.allocate() {
            Err(Error::OutOfMemory) => {
                shared.collect_garbage();
                self.allocate()
            }
            outcome => outcome,
        });
        block.as_deref().map_err(Error::clone)
    }

    fn allocate(&self) -> Result<Block> {
        let Served { device, heap, owner, .. } = &*self.served;
        let allocate = if self.is_zeroed.load(Ordering::Relaxed) { Heap::allocate_zeroed } else { Heap::allocate };
        allocate(heap, &**device, self.request, *owner)
    }
}

/// A box that is known to lie within its memory.
#[derive(Clone)]
pub struct Region {
    pub memory: Arc<Memory>,
    pub offset: u64,
    pub layout: Layout,
}

impl Region {
    pub fn place(&self, shared: &Shared) -> Result<Place<'_>> {
        let start = Location::Resource(self.memory.resource(shared)?.into(), self.offset);
        Ok(Place { start, row_pitch: self.layout.row_pitch, slice_pitch: self.layout.slice_pitch })
    }
}

/// An image or a queue on the device.
pub struct LazyToken {
    /// It comes first, since it must be dropped before the memory that `make` keeps.
    token: OnceLock<Result<Token>>,
    make: Box<MakeToken>,
}

type MakeToken = dyn Fn(&Shared) -> Result<Token> + Send + Sync;

impl LazyToken {
    fn new(make: impl Fn(&Shared) -> Result<Token> + Send + Sync + 'static) -> Arc<Self> {
        Arc::new(Self { token: OnceLock::new(), make: Box::new(make) })
    }

    pub fn of_queue(served: &Served, size: u32, profiling: bool) -> io::Result<Arc<Self>> {
        let device = served.device.clone();
        require(device.description().has(Features::DEVICE_ENQUEUE), "a queue for a device that has none")?;
        Ok(Self::new(move |_| device.create_device_queue(size, profiling)))
    }

    pub fn of_image(served: &Served, objects: &Objects, view: View) -> io::Result<Arc<Self>> {
        let View { pixels, shape, format, sides: [width, height, depth, layers] } = view;
        let device = served.device.clone();
        let has_format =
            device.description().has(Features::IMAGES) && device.description().images.formats.contains(&format);
        require(has_format, "an image that the device cannot have")?;
        // A pixel has one byte at the least.
        let extent = [width.into(), height.into(), u64::from(depth) * u64::from(layers)];
        let Region { memory, offset, layout: Layout { row_pitch, slice_pitch, .. } } =
            objects.region(served, pixels, extent)?;
        Ok(Self::new(move |shared| {
            let pixels = memory.resource(shared)?;
            device.view_image(&ImageView {
                pixels,
                offset,
                shape,
                format,
                width,
                height,
                depth,
                layers,
                row_pitch,
                slice_pitch,
            })
        }))
    }

    pub fn value(&self, shared: &Shared) -> Result<u64> {
        self.token.get_or_init(|| (self.make)(shared)).as_ref().map(|token| token.value).map_err(Error::clone)
    }
}

pub enum Object {
    Memory(Arc<Memory>),
    Image(Arc<LazyToken>),
    Queue(Arc<LazyToken>),
    /// It is filled before the client hears that it has loaded.
    Program(Arc<OnceLock<Loaded>>),
    Lane(Arc<Lane>),
}

/// Each object, with the index of its device.
#[derive(Default)]
pub struct Objects(HashMap<Id, (usize, Object)>);

pub fn unknown() -> io::Error {
    violation("a name for no object of the right kind and device")
}

impl Objects {
    pub fn insert(&mut self, id: Id, served: &Served, object: Object) -> io::Result<()> {
        require(self.0.insert(id, (served.index, object)).is_none(), "a name that is in use")
    }

    pub fn remove(&mut self, id: Id) -> Option<Object> {
        self.0.remove(&id).map(|(_, object)| object)
    }

    pub fn on_any_device(&self, id: Id) -> Option<&Object> {
        self.0.get(&id).map(|(_, object)| object)
    }

    pub fn get(&self, served: &Served, id: Id) -> Option<&Object> {
        self.0.get(&id).filter(|(device, _)| *device == served.index).map(|(_, object)| object)
    }

    pub fn memory(&self, served: &Served, id: Id) -> io::Result<Arc<Memory>> {
        let Some(Object::Memory(memory)) = self.get(served, id) else { return Err(unknown()) };
        Ok(memory.clone())
    }

    pub fn program(&self, served: &Served, id: Id) -> io::Result<&Loaded> {
        let Some(Object::Program(program)) = self.get(served, id) else { return Err(unknown()) };
        program.get().ok_or_else(unknown)
    }

    pub fn region(&self, served: &Served, place: protocol::Place, extent: Extent) -> io::Result<Region> {
        let protocol::Place { memory, offset, row_pitch, slice_pitch } = place;
        let (memory, layout) = (self.memory(served, memory)?, Layout { extent, row_pitch, slice_pitch });
        require(layout.span().is_some_and(|span| memory.holds(offset, span)), "a region beyond its memory")?;
        Ok(Region { memory, offset, layout })
    }
}
