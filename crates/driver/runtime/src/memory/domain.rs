//! The places where a context's bytes can live: the host's memory, and that of each device that does not share it.

use std::sync::Arc;

use ferrocl_device::{Command, MemoryRequest, Owner, Residence, Resource, Result};
use opencl_sys::CL_OUT_OF_RESOURCES;

use super::validity::Holders;
use crate::Device;

pub(super) type Backend = Arc<dyn ferrocl_device::Device>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Domain(pub usize);

impl Domain {
    pub const HOST: Self = Self(0);

    pub(super) fn bit(self) -> Holders {
        1 << self.0
    }
}

pub(crate) struct Domains {
    /// The device of each domain. If none shares the host's memory, the first one stands there too.
    backends: Vec<Backend>,
    pub owner: Owner,
}

impl Domains {
    pub fn of(devices: &[Arc<Device>]) -> crate::Result<Self> {
        let shares = |device: &&Arc<Device>| device.description().shares_host_memory;
        let mut backends = vec![devices.iter().find(shares).unwrap_or(&devices[0]).backend.clone()];
        backends.extend(devices.iter().filter(|device| !shares(device)).map(|device| device.backend.clone()));
        ensure!(backends.len() <= Holders::BITS as usize, CL_OUT_OF_RESOURCES, "the context has too many devices");
        Ok(Self { backends, owner: Owner::unique() })
    }

    pub fn count(&self) -> usize {
        self.backends.len()
    }

    /// The domain of the device that was listed last.
    pub fn last(&self) -> Domain {
        Domain(self.count() - 1)
    }

    pub fn of_device(&self, device: &Device) -> Domain {
        Domain(self.backends.iter().rposition(|backend| Arc::ptr_eq(backend, &device.backend)).unwrap_or(0))
    }

    pub(super) fn backend(&self, domain: Domain) -> &Backend {
        &self.backends[domain.0]
    }

    /// Whether a device works in the host's memory.
    pub fn has_host_device(&self) -> bool {
        self.backends[0].description().shares_host_memory
    }

    /// Whether all devices work in one domain.
    pub fn is_single(&self) -> bool {
        self.count() == if self.has_host_device() { 1 } else { 2 }
    }

    /// Where new objects start. With several domains, only a command tells which device will use an object.
    pub fn home(&self) -> Domain {
        if self.is_single() { self.last() } else { Domain::HOST }
    }

    /// The fastest kind of memory that has one address on the host and on all devices.
    pub fn common_residence(&self) -> Residence {
        let discrete = &self.backends[1..];
        let all_have_it = discrete.iter().all(|backend| backend.description().has_managed_memory);
        if all_have_it && !discrete.is_empty() { Residence::Managed } else { Residence::Host }
    }

    /// Asks the device of `domain` for memory.
    pub fn allocate(
        &self,
        domain: Domain,
        residence: Residence,
        size: u64,
        alignment: u64,
    ) -> Result<Box<dyn Resource>> {
        self.backend(domain).allocate(MemoryRequest { size, alignment, residence, owner: self.owner })
    }

    /// Runs a transfer that touches only `domain` and the host's memory.
    ///
    /// # Safety
    /// The memory that it names must be valid.
    pub(super) unsafe fn run(&self, domain: Domain, command: &Command<'_>) -> Result<()> {
        if let Command::Copy { from, to, extent: [width, rows, slices] } = *command
            && domain == Domain::HOST
            && !self.has_host_device()
        {
            // Asking a device would start one that the program may never use.
            for (slice, row) in (0..slices).flat_map(|slice| (0..rows).map(move |row| (slice, row))) {
                let [from, to] = [from, to].map(|at| at.address + slice * at.slice_pitch + row * at.row_pitch);
                // SAFETY: the caller vouches for the memory, and the two sides of a copy do not overlap.
                unsafe { std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, width as usize) };
            }
            return Ok(());
        }
        let backend = self.backend(domain);
        // SAFETY: the caller vouches for the memory.
        unsafe { backend.run(command, 0..backend.description().compute_units) }
    }
}
