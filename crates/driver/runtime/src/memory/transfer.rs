//! Copies, fills and migrations. Each is made from one or two [`Side`]s, whatever kind of memory they are in.

use std::sync::Arc;

use ferrocl_device::{Location, Place, Resource, ResourceRef};
use opencl_sys::*;

use super::geometry::{Area, Rectangle};
use super::shared::Allocation;
use super::storage::{Domain, Intent};
use super::{Memory, checked};
use crate::work::{Action, Use};
use crate::{Queue, Result, Work};

/// Bytes that a command reads or writes, checked against the queue that it is for.
pub struct Side {
    pub(super) owner: Owner,
    /// In the storage of a memory object, or else in the address space.
    pub(super) area: Area,
    /// The queue's.
    pub(super) domain: Domain,
}

pub(super) enum Owner {
    Object(Arc<Memory>),
    Shared {
        allocation: Arc<Allocation>,
        /// Whether the queue's device takes it for host memory.
        is_on_host: bool,
    },
    Program,
}

impl Side {
    fn of_object(queue: &Queue, memory: Arc<Memory>, area: Area) -> Result<Self> {
        queue.context().check_same(&memory.context)?;
        Ok(Self { area: memory.locate(area)?, owner: Owner::Object(memory), domain: queue.scheduler.domain })
    }

    pub fn buffer(queue: &Queue, buffer: Arc<Memory>, offset: u64, size: u64) -> Result<Self> {
        buffer.check_buffer()?;
        Self::of_object(queue, buffer, Area::line(offset, size)?)
    }

    pub fn buffer_rectangle(queue: &Queue, buffer: Arc<Memory>, at: Rectangle, region: [u64; 3]) -> Result<Self> {
        buffer.check_buffer()?;
        Self::of_object(queue, buffer, Area::in_buffer(at, region)?)
    }

    pub fn image(queue: &Queue, memory: Arc<Memory>, origin: [u64; 3], region: [u64; 3]) -> Result<Self> {
        let image = memory.image()?;
        queue.context().check_same(&memory.context)?;
        image.check_device(queue.device())?;
        let area = image.area_of(origin, region)?;
        Self::of_object(queue, memory, area)
    }

    /// The bytes of a buffer that hold the pixels of this side without gaps.
    pub fn packed_in(&self, queue: &Queue, buffer: Arc<Memory>, offset: u64) -> Result<Self> {
        buffer.check_buffer()?;
        let parent = self.memory().and_then(|image| image.parent.as_ref());
        let is_own = parent.is_some_and(|parent| Arc::ptr_eq(parent, &buffer))
            && self.memory().is_some_and(|image| image.object_type() == CL_MEM_OBJECT_IMAGE1D_BUFFER);
        ensure!(!is_own, CL_INVALID_MEM_OBJECT, "the image was made from this buffer");
        Self::of_object(queue, buffer, Area::tight(offset, self.area.extent)?)
    }

    /// # Safety
    /// The bytes must be valid whenever a command made from this side runs.
    unsafe fn at_address(queue: &Queue, address: u64, area: Area) -> Result<Self> {
        ensure!(address != 0, CL_INVALID_VALUE, "the pointer is null");
        let (area, domain) = (area.moved(address)?, queue.scheduler.domain);
        let Some(allocation) = queue.context().allocations.at(address) else {
            return Ok(Self { owner: Owner::Program, area, domain });
        };
        ensure!(area.end <= allocation.bytes().end, CL_INVALID_VALUE, "the region runs past its allocation");
        ensure!(allocation.is_reached_from(domain), CL_INVALID_VALUE, "the memory is another device's");
        let is_on_host = allocation.is_on_host(queue.device(), domain);
        Ok(Self { owner: Owner::Shared { allocation, is_on_host }, area, domain })
    }

    /// # Safety
    /// The bytes must be valid whenever a command made from this side runs.
    pub unsafe fn pointer(queue: &Queue, address: u64, size: u64) -> Result<Self> {
        // SAFETY: the caller vouches for the bytes.
        unsafe { Self::at_address(queue, address, Area::line(0, size)?) }
    }

    /// The program's end of a transfer to or from this side.
    ///
    /// # Safety
    /// As for [`Self::pointer`].
    pub unsafe fn counterpart(&self, queue: &Queue, address: u64, at: Rectangle) -> Result<Self> {
        let area = match self.memory().map(|memory| memory.image()) {
            Some(Ok(image)) => image.host_area(self.area.extent, at.row_pitch, at.slice_pitch)?,
            _ if self.area.is_empty() => Area::line(0, 0)?,
            _ => Area::in_buffer(at, self.area.extent)?,
        };
        // SAFETY: the caller vouches for the bytes.
        unsafe { Self::at_address(queue, address, area) }
    }

    pub(super) fn memory(&self) -> Option<&Arc<Memory>> {
        match &self.owner {
            Owner::Object(memory) => Some(memory),
            _ => None,
        }
    }

    fn overlaps(&self, other: &Self) -> bool {
        let space = |side: &Self| side.memory().map(|memory| Arc::as_ptr(&memory.storage));
        space(self) == space(other) && self.area.overlaps(&other.area)
    }

    pub(super) fn writing_intent(&self) -> Intent {
        if self.area.has_gaps() { Intent::Change } else { Intent::Replace }
    }

    /// Makes `work` keep the bytes alive and bring them to `domain`, and returns where they will be. The place is good
    /// for as long as the work holds them.
    pub(super) fn attach(self, work: &mut Work, domain: Domain, intent: Intent) -> Result<Place<'static>> {
        // SAFETY: the work keeps the resource's owner, and drops its action first.
        let start_of = |resource: &Resource| Location::Resource(unsafe { ResourceRef::unbound(resource) }, 0);
        Ok(match self.owner {
            Owner::Object(memory) => {
                let base = if memory.storage.is_on_host(domain) {
                    Location::Host(memory.storage.address(domain)?)
                } else {
                    start_of(memory.storage.resource(domain)?)
                };
                work.uses.push(Use { memory, bytes: self.area.bytes(), domain, intent });
                self.area.place(base)
            }
            Owner::Shared { allocation, is_on_host } => {
                let mut place = self.area.place(Location::Host(0));
                if !is_on_host {
                    place.start = start_of(allocation.resource()).after(self.area.start - allocation.bytes().start);
                }
                work.kept.push(allocation);
                place
            }
            Owner::Program => self.area.place(Location::Host(0)),
        })
    }
}

/// Both sides have the same extent.
pub fn copy(queue: &Queue, command_type: cl_command_type, from: Side, to: Side) -> Result<Work> {
    match (from.memory(), to.memory()) {
        (Some(source), None) => source.flags.check_host_access(true, false)?,
        (None, Some(target)) => target.flags.check_host_access(false, true)?,
        (Some(source), Some(target)) if command_type == CL_COMMAND_COPY_BUFFER_RECT && Arc::ptr_eq(source, target) => {
            let pitches = |side: &Side| (side.area.row_pitch, side.area.slice_pitch);
            ensure!(pitches(&from) == pitches(&to), CL_INVALID_VALUE, "a copy within a buffer has one set of pitches");
        }
        _ => {}
    }
    ensure!(!from.overlaps(&to), CL_MEM_COPY_OVERLAP, "the source and the target overlap");
    let mut work = Work::empty(command_type);
    if !from.area.is_empty() {
        let (extent, intent, domain) = (from.area.extent, to.writing_intent(), queue.scheduler.domain);
        let is_same_place = aliased(&from, &to, domain);
        // An object that lives in the program's memory may be read into, or written from, that very memory.
        let intent = if is_same_place && from.memory().is_some() { Intent::Change } else { intent };
        work.note_effect(checked::transfer(Some(&from), Some(&to)));
        let from = from.attach(&mut work, domain, Intent::Read)?;
        let to = to.attach(&mut work, domain, intent)?;
        if !is_same_place {
            work.action = Action::Copy { from, to, extent };
        }
    }
    Ok(work)
}

fn aliased(from: &Side, to: &Side, domain: Domain) -> bool {
    let start = |side: &Side| match side.memory() {
        Some(memory) => {
            Some(memory.storage.borrowed.filter(|_| memory.storage.uses_host_copy(domain))? + side.area.start)
        }
        None => Some(side.area.start),
    };
    let size = |side: &Side| side.area.end - side.area.start;
    start(from).is_some() && start(from) == start(to) && size(from) == size(to)
}

pub fn copy_image(queue: &Queue, from: Side, to: Side) -> Result<Work> {
    let format = |side: &Side| side.memory().and_then(|memory| memory.image().ok()).map(|image| image.format);
    ensure!(format(&from) == format(&to), CL_IMAGE_FORMAT_MISMATCH, "the images have different formats");
    copy(queue, CL_COMMAND_COPY_IMAGE, from, to)
}

/// A caller that has to read the pattern asks first.
pub fn check_pattern_size(size: u64) -> Result<()> {
    const LONGEST: u64 = 128;
    ensure!(
        size.is_power_of_two() && size <= LONGEST,
        CL_INVALID_VALUE,
        "the pattern's size is not a power of two up to 128"
    );
    Ok(())
}

/// The pattern is a pixel, or has passed [`check_pattern_size`].
pub fn fill(queue: &Queue, command_type: cl_command_type, to: Side, pattern: &[u8]) -> Result<Work> {
    let is_aligned = [to.area.start, to.area.extent[0]].iter().all(|bytes| bytes.is_multiple_of(pattern.len() as u64));
    ensure!(is_aligned, CL_INVALID_VALUE, "the start or the size is not a multiple of the pattern's size");
    let mut work = Work::empty(command_type);
    if !to.area.is_empty() {
        let (extent, intent) = (to.area.extent, to.writing_intent());
        work.note_effect(checked::transfer(None, Some(&to)));
        let to = to.attach(&mut work, queue.scheduler.domain, intent)?;
        work.action = Action::Fill { to, extent, pattern: pattern.into() };
    }
    Ok(work)
}

/// `colour` has as many components as the image's format asks for.
pub fn fill_image(queue: &Queue, image: Arc<Memory>, colour: &[u32], at: [u64; 3], region: [u64; 3]) -> Result<Work> {
    let pixel = image.image()?.format.encode(colour);
    fill(queue, CL_COMMAND_FILL_IMAGE, Side::image(queue, image, at, region)?, &pixel)
}

pub fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(flags & !known == 0, CL_INVALID_VALUE, "unknown migration flag");
    Ok(())
}

pub fn migrate(queue: &Queue, objects: Vec<Arc<Memory>>, flags: cl_mem_migration_flags) -> Result<Work> {
    ensure!(!objects.is_empty(), CL_INVALID_VALUE, "there is nothing to migrate");
    check_migration_flags(flags)?;
    let domain = if flags & CL_MIGRATE_MEM_OBJECT_HOST != 0 { Domain::HOST } else { queue.scheduler.domain };
    let intent = if flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED != 0 { Intent::Replace } else { Intent::Read };
    let mut work = Work::empty(CL_COMMAND_MIGRATE_MEM_OBJECTS);
    for memory in objects {
        queue.context().check_same(&memory.context)?;
        if !memory.storage.stays_home {
            if domain == Domain::HOST {
                memory.storage.prepare_host_copy(memory.size, queue.scheduler.domain)?;
                memory.address(domain)?;
            } else {
                memory.storage.resource(domain)?;
            }
            work.uses.push(memory.whole_use(domain, intent));
        }
    }
    Ok(work)
}
