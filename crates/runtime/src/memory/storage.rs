//! The bytes behind memory objects, and how they move between devices.
//!
//! A domain is a place where bytes can live: the host's memory, or that of one device that does not share it. Storage
//! has at most one copy in each, made on first use, and moves only the ranges that a command needs and lacks.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use ferrocl_device::process::lock;
use ferrocl_device::{ALIGNMENT, Command, Extent, Place, Residence, Resource, Result};
use opencl_sys::CL_OUT_OF_RESOURCES;

use super::validity::{Holders, Validity};
use crate::Device;

type Backend = Arc<dyn ferrocl_device::Device>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Domain(pub usize);

impl Domain {
    pub const HOST: Self = Self(0);

    fn bit(self) -> Holders {
        1 << self.0
    }
}

/// The domains of a context, as the devices that allocate in them.
pub(crate) struct Domains(Vec<Backend>);

impl Domains {
    pub fn of(devices: &[Arc<Device>]) -> crate::Result<Self> {
        let shares = |device: &&Arc<Device>| device.description().shares_host_memory;
        let mut owners = vec![devices.iter().find(shares).unwrap_or(&devices[0]).backend.clone()];
        owners.extend(devices.iter().filter(|device| !shares(device)).map(|device| device.backend.clone()));
        ensure!(owners.len() <= Holders::BITS as usize, CL_OUT_OF_RESOURCES, "the context has too many devices");
        Ok(Self(owners))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn of_device(&self, device: &Device) -> Domain {
        Domain(self.0.iter().rposition(|owner| Arc::ptr_eq(owner, &device.backend)).unwrap_or(0))
    }

    /// Where new objects start.
    pub fn home(&self) -> Domain {
        if self.0[0].description().shares_host_memory { Domain::HOST } else { Domain(1) }
    }

    /// Whether all devices work in one domain.
    pub fn is_single(&self) -> bool {
        self.count() == self.home().0 + 1
    }

    /// Host memory that every device reaches at the same address.
    pub fn allocate_common(&self, size: u64, alignment: u64) -> Result<Box<dyn Resource>> {
        self.0[self.count() - 1].allocate(size, alignment, Residence::Host)
    }

    /// Runs a transfer that touches only `domain` and the host's memory.
    ///
    /// # Safety
    /// The memory that it names must be valid.
    unsafe fn run(&self, domain: Domain, command: &Command<'_>) -> Result<()> {
        let owner = &self.0[domain.0];
        // SAFETY: the caller vouches for the memory.
        unsafe { owner.run(command, 0..owner.description().compute_units) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    /// May read, and may write any part.
    Change,
    /// Has no use for the old content.
    Replace,
}

pub(crate) struct Storage {
    pub size: u64,
    /// The program's own memory, which serves as the host's copy.
    pub borrowed: Option<u64>,
    /// Kernels may reach it without naming it, so a map must not leave it on the host.
    pub stays_home: bool,
    pub(super) gl: OnceLock<super::gl::Link>,
    copies: Box<[OnceLock<Box<dyn Resource>>]>,
    /// Absent if all devices use the host's copy.
    validity: Option<Mutex<Validity>>,
    domains: Arc<Domains>,
}

impl Storage {
    fn unallocated(domains: &Arc<Domains>, size: u64, holders: Option<Holders>) -> Self {
        let validity = holders.filter(|_| domains.count() > 1).map(|holders| Mutex::new(Validity::new(size, holders)));
        let copies = (0..domains.count()).map(|_| OnceLock::new()).collect();
        Self {
            size,
            borrowed: None,
            stays_home: false,
            gl: OnceLock::new(),
            copies,
            validity,
            domains: domains.clone(),
        }
    }

    pub fn new(domains: &Arc<Domains>, size: u64) -> Result<Self> {
        let storage = Self::unallocated(domains, size, Some(0));
        storage.address(domains.home())?;
        Ok(storage)
    }

    /// Storage whose address the program can see.
    pub fn addressable(domains: &Arc<Domains>, size: u64) -> Result<Self> {
        if domains.is_single() {
            let storage = Self::unallocated(domains, size, Some(domains.home().bit()));
            storage.address(domains.home())?;
            return Ok(Self { stays_home: true, ..storage });
        }
        let mut storage = Self::unallocated(domains, size, None);
        storage.copies[0] = domains.allocate_common(size, ALIGNMENT)?.into();
        Ok(storage)
    }

    /// `is_common` says that every device reaches the address.
    pub fn borrowing(domains: &Arc<Domains>, address: u64, size: u64, is_common: bool) -> Self {
        let holders = (!is_common).then_some(Domain::HOST.bit());
        Self { borrowed: Some(address), ..Self::unallocated(domains, size, holders) }
    }

    /// The domain whose copy serves `domain`.
    fn resolve(&self, domain: Domain) -> Domain {
        if self.validity.is_some() { domain } else { Domain::HOST }
    }

    pub fn is_on_host(&self, domain: Domain) -> bool {
        self.resolve(domain) == Domain::HOST
    }

    /// It never changes.
    pub fn address(&self, domain: Domain) -> Result<u64> {
        let domain = self.resolve(domain);
        if let (Some(address), Domain::HOST) = (self.borrowed, domain) {
            return Ok(address);
        }
        let copy = &self.copies[domain.0];
        if let Some(copy) = copy.get() {
            return Ok(copy.address());
        }
        let residence = if domain == Domain::HOST { Residence::Host } else { Residence::Device };
        let made = self.domains.0[domain.0].allocate(self.size, ALIGNMENT, residence)?;
        Ok(copy.get_or_init(|| made).address())
    }

    fn place(&self, domain: Domain, offset: u64) -> Result<Place> {
        let address = self.address(domain)? + offset;
        Ok(Place { address, row_pitch: 0, slice_pitch: 0, on_host: self.is_on_host(domain) })
    }

    /// Gives new storage its first content, by a transfer to the place that `command` gets.
    ///
    /// # Safety
    /// The command must stay within the storage, and any other memory that it names must be valid.
    pub unsafe fn initialize<'a>(&self, command: impl FnOnce(Place) -> Command<'a>) -> Result<()> {
        let home = self.domains.home();
        self.acquire(&(0..self.size), home, Intent::Change)?;
        // SAFETY: the caller vouches for the command.
        unsafe { self.domains.run(home, &command(self.place(home, 0)?)) }
    }

    /// Whether [`Self::acquire`] has nothing to copy.
    pub fn is_ready(&self, bytes: &Range<u64>, domain: Domain, intent: Intent) -> bool {
        let Some(validity) = self.validity.as_ref().filter(|_| intent != Intent::Replace) else { return true };
        missing(&lock(validity), bytes, domain).next().is_none()
    }

    /// Makes the bytes current in `domain`, and stale elsewhere unless they are only read.
    #[inline]
    pub fn acquire(&self, bytes: &Range<u64>, domain: Domain, intent: Intent) -> Result<()> {
        let Some(validity) = &self.validity else { return Ok(()) };
        let mut validity = lock(validity);
        if intent != Intent::Replace {
            self.fetch(&mut validity, bytes, domain)?;
        }
        if intent != Intent::Read {
            validity.update(bytes, |_| domain.bit());
        }
        Ok(())
    }

    fn fetch(&self, validity: &mut Validity, bytes: &Range<u64>, domain: Domain) -> Result<()> {
        let parts: Vec<_> = missing(validity, bytes, domain).collect();
        let mut rest = &parts[..];
        while let Some(rows) = take_rows(&mut rest) {
            // Two devices exchange bytes through the host.
            let source = Domain(rows[0].1.trailing_zeros() as usize);
            for (from, to) in [(source, Domain::HOST), (Domain::HOST, domain)] {
                if from != to {
                    self.copy(rows, from, to)?;
                    rows.iter().for_each(|(row, _)| validity.update(row, |holders| holders | to.bit()));
                }
            }
        }
        Ok(())
    }

    fn copy(&self, rows: &[Part], source: Domain, target: Domain) -> Result<()> {
        let first = &rows[0].0;
        let extent: Extent = [first.end - first.start, rows.len() as u64, 1];
        let place = |domain| self.place(domain, first.start).map(|place| Place { row_pitch: pitch_of(rows), ..place });
        let (from, to) = (place(source)?, place(target)?);
        // SAFETY: both places lie in copies that `self` owns or borrows.
        unsafe { self.domains.run(Domain(source.0.max(target.0)), &Command::Copy { from, to, extent }) }
    }
}

type Part = (Range<u64>, Holders);

fn pitch_of(rows: &[Part]) -> u64 {
    rows.get(1).map_or(0, |(second, _)| second.start - rows[0].0.start)
}

/// The first parts, for as long as they are alike and evenly spaced, as the rows of a mapped rectangle are.
fn take_rows<'a>(parts: &mut &'a [Part]) -> Option<&'a [Part]> {
    let ((first, holders), pitch) = (parts.first()?, pitch_of(parts));
    let row = |index: u64| (first.start + index * pitch..first.end + index * pitch, *holders);
    let count = (0..).zip(*parts).take_while(|(index, part)| row(*index) == **part).count();
    parts.split_off(..count)
}

fn missing(validity: &Validity, bytes: &Range<u64>, domain: Domain) -> impl Iterator<Item = Part> {
    validity.within(bytes).filter(move |(_, holders)| *holders != 0 && holders & domain.bit() == 0)
}
