//! Maps. A map points into the host's copy of the storage, so on a device that shares that copy it moves nothing.

use std::sync::Arc;

use ferrocl_check::Effect;
use ferrocl_os::mutex::lock;
use opencl_sys::*;

use super::geometry::Area;
use super::storage::{Domain, Intent};
use super::transfer::Side;
use super::{Memory, checked};
use crate::work::Use;
use crate::{Queue, Result, Work};

const WRITES: cl_map_flags = CL_MAP_WRITE | CL_MAP_WRITE_INVALIDATE_REGION;

pub(super) struct Mapping {
    address: u64,
    area: Area,
    writes: bool,
}

pub struct Mapped {
    pub work: Work,
    pub address: u64,
}

pub(super) fn check_flags(flags: cl_map_flags) -> Result<()> {
    let is_valid = flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 || flags == CL_MAP_WRITE_INVALIDATE_REGION;
    ensure!(is_valid, CL_INVALID_VALUE, "the map flags are unknown or exclude each other");
    Ok(())
}

impl Side {
    pub fn map(self, flags: cl_map_flags) -> Result<Mapped> {
        let Some(memory) = self.memory().cloned() else { refuse!(CL_INVALID_MEM_OBJECT, "there is nothing to map") };
        check_flags(flags)?;
        ensure!(!self.area.is_empty(), CL_INVALID_VALUE, "the size is zero");
        let (area, writes) = (self.area, flags & WRITES != 0);
        memory.flags.check_host_access(flags & CL_MAP_READ != 0, writes)?;
        let intent = if flags == CL_MAP_WRITE_INVALIDATE_REGION { self.writing_intent() } else { Intent::Read };
        let mut work = Work::empty(if memory.image().is_ok() { CL_COMMAND_MAP_IMAGE } else { CL_COMMAND_MAP_BUFFER });
        if memory.storage.stays_home {
            // Kernels may have written it unannounced.
            let (bytes, domain) = (area.bytes(), memory.context.domains.home());
            work.uses.push(Use { memory: memory.clone(), bytes, domain, intent: Intent::Change });
        }
        memory.storage.prepare_host_copy(area.extent.iter().product(), self.domain)?;
        work.note_effect(checked::map(self.part(), flags));
        let address = self.attach(&mut work, Domain::HOST, intent)?.addressed().address;
        let mut maps = lock(&memory.maps);
        let clashes = writes && maps.iter().any(|other| other.writes && other.area.overlaps(&area));
        ensure!(!clashes, CL_INVALID_OPERATION, "the region is already mapped for writing");
        maps.push(Mapping { address, area, writes });
        Ok(Mapped { work, address })
    }
}

impl Memory {
    pub fn map_count(&self) -> u32 {
        lock(&self.maps).len() as u32
    }

    /// Whether the program has a pointer through which it can read the object while a kernel runs.
    pub(crate) fn is_host_visible(&self) -> bool {
        self.storage.borrowed.is_some()
            || self.map_count() > 0
            || self.parent.as_ref().is_some_and(|parent| parent.is_host_visible())
    }

    /// Takes back a map whose command has failed.
    pub fn cancel_map(&self, address: u64) -> Result<()> {
        self.remove_map(address).map(drop)
    }

    fn remove_map(&self, address: u64) -> Result<Mapping> {
        let mut maps = lock(&self.maps);
        let Some(index) = maps.iter().rposition(|mapping| mapping.address == address) else {
            refuse!(CL_INVALID_VALUE, "the pointer is not a map of this object");
        };
        Ok(maps.remove(index))
    }

    pub fn unmap(self: &Arc<Self>, queue: &Queue, address: u64) -> Result<Work> {
        queue.context().check_same(&self.context)?;
        let Mapping { area, writes, .. } = self.remove_map(address)?;
        let mut work = Work::empty(CL_COMMAND_UNMAP_MEM_OBJECT);
        let mut add = |bytes, domain, intent| work.uses.push(Use { memory: self.clone(), bytes, domain, intent });
        if writes && (self.context.domains.count() > 1 || self.storage.gl.get().is_some()) {
            // Row by row, since another device may have written between the rows.
            for bytes in area.runs() {
                add(bytes, Domain::HOST, Intent::Replace);
            }
        }
        if self.storage.stays_home {
            add(area.bytes(), self.context.domains.home(), Intent::Change);
        }
        work.note_effect(self.storage.region.get().map(|region| Effect::Unmap { region: region.clone(), address }));
        work.kept.push(self.clone());
        Ok(work)
    }
}
