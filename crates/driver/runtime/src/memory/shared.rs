//! Memory that the program names by pointer: shared virtual memory, and Intel's unified shared memory.
//!
//! | Kind | Where it lies if the context has a GPU |
//! | --- | --- |
//! | Coarse-grained SVM, and shared USM | managed memory, or pinned memory if a GPU has none |
//! | Fine-grained SVM, and host USM | pinned memory |
//! | Device USM | the device's own memory |
//!
//! Kernels reach all of it unannounced, so no command has to move it. Managed pages are only [prefetched](super::prefetch).

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use ferrocl_check::{Effect, Region};
use ferrocl_device::{ALIGNMENT, Addressing, Block, GUARD_BYTES, Residence, Resource, Svm};
use ferrocl_os::mutex::{Mutex, lock};
use opencl_sys::*;

use super::checked;
use super::geometry::Area;
use super::prefetch::Prefetch;
use super::storage::Domain;
use super::transfer::{self, Side};
use crate::work::Action;
use crate::{Context, Device, Queue, Result, Work};

const LARGEST_ALIGNMENT: u64 = 4096;
const PLACEMENTS: cl_mem_alloc_flags_intel =
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

pub struct Allocation {
    /// The checker's. It comes first, so that it ends before the memory can be used again.
    pub(super) region: Option<Arc<Region>>,
    resource: Block,
    size: u64,
    pub(crate) residence: Residence,
    /// Where it was allocated. Only a device's own memory is bound to that.
    pub(super) domain: Domain,
    /// That of the device which allocated it.
    pub(crate) addressing: Addressing,
    /// The ranges of managed memory that are mapped.
    maps: Mutex<Vec<Range<u64>>>,
    /// Whether the program or a launch has said where managed memory should lie. Launches then leave it alone.
    pub(super) is_placed: AtomicBool,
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
        let start = self.resource.known_address();
        start..start + self.size
    }

    pub(crate) fn resource(&self) -> &Resource {
        &self.resource
    }

    pub(crate) fn is_reached_from(&self, domain: Domain) -> bool {
        self.residence != Residence::Device || self.domain == domain
    }

    /// Whether a transfer on `device` names it by a host address. To another vendor's device, managed memory is that.
    pub(crate) fn is_on_host(&self, device: &Device, domain: Domain) -> bool {
        self.residence == Residence::Host || domain == Domain::HOST || device.addressing() != self.addressing
    }
}

/// By their first address.
#[derive(Default)]
pub(crate) struct Allocations(Mutex<BTreeMap<u64, Arc<Allocation>>>);

impl Allocations {
    pub fn at(&self, address: u64) -> Option<Arc<Allocation>> {
        self.near(address).filter(|found| found.bytes().contains(&address))
    }

    /// The allocation that holds the address, if only in one of its guards.
    pub fn near(&self, address: u64) -> Option<Arc<Allocation>> {
        let all = lock(&self.0);
        let (_, found) = all.range(..=address.saturating_add(GUARD_BYTES)).next_back()?;
        (address < found.bytes().end + GUARD_BYTES).then(|| found.clone())
    }

    pub fn svm_at(&self, address: u64) -> Option<Arc<Allocation>> {
        self.at(address).filter(|allocation| allocation.residence != Residence::Device)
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

    /// `place` is the domain that allocates, and the kind of memory. `sharing` has the flags of SVM that tell how the
    /// host reaches it.
    fn allocate(
        &self,
        place: (Domain, Residence),
        size: u64,
        alignment: u64,
        sharing: cl_svm_mem_flags,
        unified: Option<Unified>,
    ) -> Result<u64> {
        let (domain, residence) = place;
        let resource = self.domains.allocate(domain, residence, size, alignment)?;
        let address = resource.known_address();
        let addressing = self.domains.device(domain).addressing();
        // Maps tell where SVM is wanted.
        let is_placed = unified.as_ref().is_none_or(|unified| unified.flags & PLACEMENTS != 0).into();
        let maps = Mutex::default();
        // Atomics let the host order commands in ways that the checker cannot see.
        let region = (checked::has_regions(&self.domains) && sharing & CL_MEM_SVM_ATOMICS == 0).then(|| {
            Region::of_shared_allocation(address..address + size, sharing & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0)
        });
        let allocation = Allocation { region, resource, size, residence, domain, addressing, maps, is_placed, unified };
        lock(&self.allocations.0).insert(address, Arc::new(allocation));
        Ok(address)
    }

    pub fn allocate_svm(&self, flags: cl_svm_mem_flags, size: u64, alignment: u32) -> Result<u64> {
        let Some(domain) =
            self.domains.shared_allocator().filter(|_| self.any_device(|device| !device.svm().is_empty()))
        else {
            refuse!(CL_INVALID_OPERATION, "no device has shared virtual memory");
        };
        let access = flags & !(CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS);
        let is_known = [0, CL_MEM_READ_WRITE, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY].contains(&access);
        ensure!(is_known, CL_INVALID_VALUE, "the flags are unknown or exclude each other");
        let all_have = |level| !self.any_device(|device| !device.svm().is_empty() && !device.svm().contains(level));
        let is_fine = flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0;
        ensure!(
            !is_fine || all_have(Svm::FINE_GRAIN_BUFFER),
            CL_INVALID_VALUE,
            "fine-grained buffers are not available"
        );
        let has_atomics = is_fine && all_have(Svm::ATOMICS);
        ensure!(has_atomics || flags & CL_MEM_SVM_ATOMICS == 0, CL_INVALID_VALUE, "atomics are not available");
        ensure!(self.can_allocate(size), CL_INVALID_BUFFER_SIZE, "the size is zero or above the device's limit");
        let residence = if is_fine { Residence::Host } else { self.domains.shared_residence(domain) };
        let address = self.allocate((domain, residence), size, checked_alignment(alignment)?, flags, None)?;
        // With several devices, the first to touch a page gets it.
        if residence == Residence::Managed && self.domains.is_single() {
            self.domains.device(domain).backend.prefetch(address..address + size, false);
        }
        Ok(address)
    }

    pub fn free_svm(&self, address: u64) {
        self.allocations.remove(address);
    }

    pub fn allocate_unified(&self, unified: Unified, size: u64, alignment: u32) -> Result<u64> {
        unified.device.iter().try_for_each(|device| self.check_device(device))?;
        let has_usm = |device: &Device| device.description().memory.usm.is_some();
        let is_offered = unified.device.as_deref().map_or_else(|| self.any_device(has_usm), has_usm);
        let Some(allocator) = self.domains.shared_allocator().filter(|_| is_offered) else {
            refuse!(CL_INVALID_OPERATION, "no device has unified shared memory");
        };
        let is_known = unified.flags & !(PLACEMENTS | CL_MEM_ALLOC_WRITE_COMBINED_INTEL) == 0;
        ensure!(is_known && unified.flags & PLACEMENTS != PLACEMENTS, CL_INVALID_PROPERTY, "wrong allocation flags");
        let can_move = unified.memory_type == CL_MEM_TYPE_SHARED_INTEL;
        ensure!(can_move || unified.flags & PLACEMENTS == 0, CL_INVALID_PROPERTY, "only shared memory has a placement");
        let alignment = checked_alignment(alignment)?;
        ensure!(self.can_allocate(size), CL_INVALID_BUFFER_SIZE, "the size is zero or above the device's limit");
        let own = unified.device.as_ref().map(|device| self.domains.of_device(device));
        let discrete = own.filter(|&domain| domain != Domain::HOST);
        let (domain, residence) = match (unified.memory_type, discrete) {
            (CL_MEM_TYPE_DEVICE_INTEL, Some(domain)) => (domain, Residence::Device),
            // A CPU's own memory is the host's.
            (CL_MEM_TYPE_DEVICE_INTEL, None) => (Domain::HOST, Residence::Host),
            (CL_MEM_TYPE_SHARED_INTEL, _) => {
                let domain = discrete.unwrap_or(allocator);
                (domain, self.domains.shared_residence(domain))
            }
            _ => (allocator, Residence::Host),
        };
        let starts_on_device = unified.flags & CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL != 0 && discrete.is_some();
        let sharing = if unified.memory_type == CL_MEM_TYPE_DEVICE_INTEL { 0 } else { CL_MEM_SVM_FINE_GRAIN_BUFFER };
        let Ok(address) = self.allocate((domain, residence), size, alignment, sharing, Some(unified)) else {
            refuse!(CL_OUT_OF_RESOURCES, "out of memory");
        };
        if residence == Residence::Managed && starts_on_device {
            self.domains.device(domain).backend.prefetch(address..address + size, false);
        }
        Ok(address)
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

/// Every command that names shared memory needs a device that has some.
pub fn check_svm(queue: &Queue) -> Result<()> {
    let memory = &queue.device().description().memory;
    ensure!(!memory.svm.is_empty() || memory.usm.is_some(), CL_INVALID_OPERATION, "the device has no shared memory");
    Ok(())
}

pub type Free = Box<dyn Fn(&[u64]) + Send + Sync>;

/// Frees the allocations when its turn comes, or lets `free` do it.
pub fn enqueued_free(queue: &Queue, addresses: Vec<u64>, free: Option<Free>) -> Result<Work> {
    check_svm(queue)?;
    let context = queue.context().clone();
    let action = Action::Host(Box::new(move || {
        match &free {
            Some(free) => free(&addresses),
            None => {
                for &address in &addresses {
                    context.free_svm(address);
                }
            }
        }
        Ok(())
    }));
    Ok(Work { action, ..Work::empty(CL_COMMAND_SVM_FREE) })
}

/// A command that prefetches ranges of managed memory to `target`.
fn prefetch(
    queue: &Queue,
    command_type: cl_command_type,
    ranges: Vec<(Arc<Allocation>, Range<u64>)>,
    target: Domain,
) -> Work {
    let to_host = target == Domain::HOST;
    if ranges.iter().all(|(allocation, _)| allocation.addressing == queue.device().addressing()) {
        let prefetches = ranges.into_iter().map(|(allocation, bytes)| Prefetch::requested(allocation, bytes, to_host));
        return Work { prefetches: prefetches.collect(), ..Work::empty(command_type) };
    }
    // Only a device of the kind that allocated the memory can move it.
    let (domains, own) = (queue.context().domains.clone(), queue.scheduler.domain);
    let action = Action::Host(Box::new(move || {
        for (allocation, bytes) in &ranges {
            let mover = if domains.device(own).addressing() != allocation.addressing { allocation.domain } else { own };
            domains.device(mover).backend.prefetch(bytes.clone(), to_host);
        }
        Ok(())
    }));
    Work { action, ..Work::empty(command_type) }
}

fn managed_at(queue: &Queue, address: u64) -> Option<Arc<Allocation>> {
    queue.context().allocations.at(address).filter(|allocation| allocation.residence == Residence::Managed)
}

pub fn map(queue: &Queue, flags: cl_map_flags, address: u64, size: u64) -> Result<Work> {
    check_svm(queue)?;
    ensure!(address != 0 && size != 0, CL_INVALID_VALUE, "the pointer is null or the size is zero");
    super::map::check_flags(flags)?;
    let mut work = Work::empty(CL_COMMAND_SVM_MAP);
    let Some(allocation) = queue.context().allocations.at(address) else { return Ok(work) };
    let bytes = address..address.saturating_add(size).min(allocation.bytes().end);
    if allocation.residence != Residence::Managed {
        work.note_effect(checked::map(allocation.part(Area::line(address, bytes.end - address)?), flags));
        return Ok(work);
    }
    let mut maps = lock(&allocation.maps);
    // A program that never unmaps must not make the list grow.
    maps.retain(|mapped| mapped.start != address);
    maps.push(bytes.clone());
    Ok(prefetch(queue, CL_COMMAND_SVM_MAP, vec![(allocation.clone(), bytes)], Domain::HOST))
}

pub fn unmap(queue: &Queue, address: u64) -> Result<Work> {
    check_svm(queue)?;
    ensure!(address != 0, CL_INVALID_VALUE, "the pointer is null");
    let take_map = |allocation: Arc<Allocation>| {
        let bytes = lock(&allocation.maps).extract_if(.., |mapped| mapped.start == address).next()?;
        Some((allocation, bytes))
    };
    let allocation = queue.context().allocations.at(address);
    let region = allocation.as_ref().and_then(|allocation| allocation.region.clone());
    let mapped = allocation.and_then(take_map);
    let mut work = prefetch(queue, CL_COMMAND_SVM_UNMAP, mapped.into_iter().collect(), queue.scheduler.domain);
    work.note_effect(region.map(|region| Effect::Unmap { region, address }));
    Ok(work)
}

/// Each range is an address and a size. A size of zero stands for the whole allocation.
pub fn migrate(
    queue: &Queue,
    command_type: cl_command_type,
    ranges: &[(u64, u64)],
    flags: cl_mem_migration_flags,
) -> Result<Work> {
    check_svm(queue)?;
    ensure!(!ranges.is_empty(), CL_INVALID_VALUE, "there is nothing to migrate");
    transfer::check_migration_flags(flags)?;
    let mut managed = Vec::new();
    for &(address, size) in ranges {
        check_range(queue, address, size)?;
        if command_type == CL_COMMAND_SVM_MIGRATE_MEM && size != 0 {
            let has_system_svm = queue.device().svm().contains(Svm::FINE_GRAIN_SYSTEM);
            let is_svm = has_system_svm || queue.context().allocations.at(address).is_some();
            ensure!(is_svm, CL_INVALID_VALUE, "the range is not in a shared allocation");
        }
        if let Some(allocation) = managed_at(queue, address) {
            let bytes = if size == 0 { allocation.bytes() } else { address..address + size };
            managed.push((allocation, bytes));
        }
    }
    let target = if flags & CL_MIGRATE_MEM_OBJECT_HOST != 0 { Domain::HOST } else { queue.scheduler.domain };
    Ok(prefetch(queue, command_type, managed, target))
}

pub fn check_range(queue: &Queue, address: u64, size: u64) -> Result<()> {
    // SAFETY: no command is made from the side.
    unsafe { Side::pointer(queue, address, size) }.map(drop)
}
