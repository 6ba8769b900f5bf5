//! The places where a context's bytes can live: the host's memory, and that of each device that does not work in it.

use std::sync::Arc;

use ferrocl_device::{Addressing, Block, Command, MemoryRequest, Owner, Residence, Result};
use opencl_sys::CL_OUT_OF_RESOURCES;

use super::validity::Holders;
use crate::Device;

/// One copy's place. It names no device, since several may work in the host's memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Domain(pub usize);

impl Domain {
    pub const HOST: Self = Self(0);

    pub(super) fn bit(self) -> Holders {
        1 << self.0
    }
}

pub(crate) struct Domains {
    /// The device of each domain. If none works in the host's memory, the first one stands there too.
    devices: Vec<Arc<Device>>,
    has_host_device: bool,
    pub owner: Owner,
}

impl Domains {
    pub fn of(listed: &[Arc<Device>]) -> crate::Result<Self> {
        let (on_host, discrete): (Vec<_>, Vec<_>) =
            listed.iter().cloned().partition(|device| device.addressing() == Addressing::Host);
        let mut devices = vec![on_host.first().unwrap_or(&listed[0]).clone()];
        devices.extend(discrete);
        ensure!(devices.len() <= Holders::BITS as usize, CL_OUT_OF_RESOURCES, "the context has too many devices");
        Ok(Self { devices, has_host_device: !on_host.is_empty(), owner: Owner::unique() })
    }

    pub fn count(&self) -> usize {
        self.devices.len()
    }

    pub fn of_device(&self, device: &Device) -> Domain {
        Domain(self.devices.iter().rposition(|own| own.root_id() == device.root_id()).unwrap_or(0))
    }

    pub(super) fn device(&self, domain: Domain) -> &Device {
        &self.devices[domain.0]
    }

    /// Whether a device works in the host's memory.
    pub fn has_host_device(&self) -> bool {
        self.has_host_device
    }

    /// Whether all devices work in one domain.
    pub fn is_single(&self) -> bool {
        self.count() == if self.has_host_device { 1 } else { 2 }
    }

    /// Whether there is one device, and the host reaches its memory, so that an object needs no second copy.
    pub fn is_mapped(&self) -> bool {
        self.is_single() && self.device(self.home()).description().memory.is_mapped()
    }

    /// Where new objects start. With several domains, only a command tells which device will use an object.
    pub fn home(&self) -> Domain {
        if self.is_single() { Domain(self.count() - 1) } else { Domain::HOST }
    }

    /// The domain that allocates memory which the host and the devices reach at one address, if any device can. A
    /// device that works in the host's memory reaches whatever another allocates, and so comes last.
    pub fn shared_allocator(&self) -> Option<Domain> {
        self.devices.iter().rposition(|device| device.addressing().is_shared()).map(Domain)
    }

    /// Whether every device reaches the host and managed memory that `allocator` gives.
    pub fn all_reach(&self, allocator: Domain) -> bool {
        let addressing = self.device(allocator).addressing();
        self.devices.iter().all(|device| device.addressing().reaches(addressing))
    }

    /// The fastest kind of memory that the host and all devices which reach `allocator`'s have at one address.
    pub fn shared_residence(&self, allocator: Domain) -> Residence {
        let addressing = self.device(allocator).addressing();
        let mut peers = self.devices.iter().filter(|device| device.addressing() == addressing);
        if peers.all(|device| device.description().memory.has_managed_memory) {
            Residence::Managed
        } else {
            Residence::Host
        }
    }

    /// Asks the device of `domain` for memory.
    pub fn allocate(&self, domain: Domain, residence: Residence, size: u64, alignment: u64) -> Result<Block> {
        let device = self.device(domain);
        device.heap.allocate(&*device.backend, MemoryRequest { size, alignment, residence }, self.owner)
    }

    /// Runs a transfer that touches only `domain` and the host's memory.
    ///
    /// # Safety
    /// The memory that it names must be valid.
    pub(super) unsafe fn run(&self, domain: Domain, command: &Command<'_>) -> Result<()> {
        if let Command::Copy { from, to, extent: [width, rows, slices] } = *command
            && domain == Domain::HOST
            && !self.has_host_device
        {
            // Asking a device would start one that the program may never use.
            let sides = [from.addressed(), to.addressed()];
            for (slice, row) in (0..slices).flat_map(|slice| (0..rows).map(move |row| (slice, row))) {
                let [from, to] = sides.map(|at| at.address + slice * at.slice_pitch + row * at.row_pitch);
                // SAFETY: the caller vouches for the memory, and the two sides of a copy do not overlap.
                unsafe { std::ptr::copy_nonoverlapping(from as *const u8, to as *mut u8, width as usize) };
            }
            return Ok(());
        }
        let backend = &self.device(domain).backend;
        // SAFETY: the caller vouches for the memory.
        unsafe { backend.run(command, 0..backend.description().compute_units) }
    }
}
