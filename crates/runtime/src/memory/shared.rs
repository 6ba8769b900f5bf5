//! Memory that the program names by pointer: shared virtual memory, and Intel's unified shared memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use ferrocl_device::process::lock;
use ferrocl_device::{ALIGNMENT, Residence, Resource};
use opencl_sys::*;

use super::storage::Domain;
use crate::work::Action;
use crate::{Context, Device, Queue, Result, Work};

const LARGEST_ALIGNMENT: u64 = 4096;

pub struct Allocation {
    resource: Box<dyn Resource>,
    size: u64,
    pub(crate) domain: Domain,
    /// Absent for shared virtual memory.
    pub unified: Option<Unified>,
}

#[derive(Clone)]
pub struct Unified {
    pub memory_type: cl_unified_shared_memory_type_intel,
    pub device: Option<Arc<Device>>,
    pub flags: cl_mem_alloc_flags_intel,
}

impl Allocation {
    pub fn bytes(&self) -> Range<u64> {
        let start = self.resource.address();
        start..start + self.size
    }

    pub(crate) fn is_reached_from(&self, domain: Domain) -> bool {
        self.domain == Domain::HOST || self.domain == domain
    }
}

/// By their first address.
#[derive(Default)]
pub(crate) struct Allocations(Mutex<BTreeMap<u64, Arc<Allocation>>>);

impl Allocations {
    fn add(&self, allocation: Allocation) -> u64 {
        let address = allocation.bytes().start;
        lock(&self.0).insert(address, Arc::new(allocation));
        address
    }

    pub fn at(&self, address: u64) -> Option<Arc<Allocation>> {
        let all = lock(&self.0);
        all.range(..=address).next_back().map(|(_, found)| found).filter(|found| found.bytes().end > address).cloned()
    }

    pub fn svm_at(&self, address: u64) -> Option<Arc<Allocation>> {
        self.at(address).filter(|allocation| allocation.domain == Domain::HOST)
    }

    /// Commands that name the allocation keep it until they have run.
    fn remove(&self, address: u64) -> Option<Arc<Allocation>> {
        lock(&self.0).remove(&address)
    }
}

fn checked_alignment(alignment: u32) -> Result<u64> {
    let alignment = u64::from(alignment);
    let is_valid = alignment == 0 || (alignment.is_power_of_two() && alignment <= LARGEST_ALIGNMENT);
    ensure!(is_valid, CL_INVALID_VALUE, "the alignment is not a power of two up to 4096");
    Ok(alignment.max(ALIGNMENT))
}

impl Context {
    pub fn allocation_at(&self, address: u64) -> Option<Arc<Allocation>> {
        self.allocations.at(address)
    }

    pub fn allocate_svm(&self, flags: cl_svm_mem_flags, size: u64, alignment: u32) -> Result<u64> {
        let access = flags & !(CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
        let is_known = [0, CL_MEM_READ_WRITE, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY].contains(&access);
        ensure!(is_known, CL_INVALID_VALUE, "the flags are unknown or exclude each other");
        let has_atomics = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0
            && !self.any_device(|device| device.svm_capabilities() & CL_DEVICE_SVM_ATOMICS == 0);
        ensure!(has_atomics || flags & CL_MEM_SVM_ATOMICS == 0, CL_INVALID_VALUE, "atomics are not available");
        ensure!(self.can_allocate(size), CL_INVALID_BUFFER_SIZE, "the size is zero or above the device's limit");
        let resource = self.domains.allocate_common(size, checked_alignment(alignment)?)?;
        Ok(self.allocations.add(Allocation { resource, size, domain: Domain::HOST, unified: None }))
    }

    pub fn free_svm(&self, address: u64) {
        self.allocations.remove(address);
    }

    pub fn allocate_unified(&self, unified: Unified, size: u64, alignment: u32) -> Result<u64> {
        unified.device.iter().try_for_each(|device| self.check_device(device))?;
        let placements = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
        let is_known = unified.flags & !(placements | CL_MEM_ALLOC_WRITE_COMBINED_INTEL) == 0;
        ensure!(is_known && unified.flags & placements != placements, CL_INVALID_PROPERTY, "wrong allocation flags");
        let alignment = checked_alignment(alignment)?;
        ensure!(self.can_allocate(size), CL_INVALID_BUFFER_SIZE, "the size is zero or above the device's limit");
        let owner = unified.device.as_ref().filter(|_| unified.memory_type == CL_MEM_TYPE_DEVICE_INTEL);
        let (resource, domain) = match owner {
            Some(owner) => (owner.backend.allocate(size, alignment, Residence::Device), self.domains.of_device(owner)),
            None => (self.domains.allocate_common(size, alignment), Domain::HOST),
        };
        let Ok(resource) = resource else { refuse!(CL_OUT_OF_RESOURCES, "out of memory") };
        Ok(self.allocations.add(Allocation { resource, size, domain, unified: Some(unified) }))
    }

    /// A blocking free waits for all queues, since any kernel may reach the memory through a stored pointer.
    pub fn free_unified(&self, address: u64, is_blocking: bool) -> Result<()> {
        if address == 0 {
            return Ok(());
        }
        let is_start = self.allocations.at(address).is_some_and(|found| found.bytes().start == address);
        ensure!(is_start, CL_INVALID_VALUE, "the pointer is not the start of an allocation");
        if is_blocking {
            self.finish_all_queues();
        }
        self.allocations.remove(address);
        Ok(())
    }
}

pub type Free = Box<dyn Fn(&[u64]) + Send + Sync>;

/// Frees the allocations when its turn comes, or lets `free` do it.
pub fn enqueued_free(queue: &Queue, addresses: Vec<u64>, free: Option<Free>) -> Work {
    let context = queue.context().clone();
    let action = Action::Host(Box::new(move || {
        match &free {
            Some(free) => free(&addresses),
            None => addresses.iter().for_each(|&address| context.free_svm(address)),
        }
        Ok(())
    }));
    Work { action, ..Work::empty(CL_COMMAND_SVM_FREE) }
}

/// Shared memory never moves, so a map only takes its turn.
pub fn map(flags: cl_map_flags, address: u64, size: u64) -> Result<Work> {
    ensure!(address != 0 && size != 0, CL_INVALID_VALUE, "the pointer is null or the size is zero");
    super::map::check_flags(flags)?;
    Ok(Work::empty(CL_COMMAND_SVM_MAP))
}
