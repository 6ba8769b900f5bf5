//! The bytes behind memory objects, and how they move between devices.
//!
//! Storage has at most one copy in each [domain](super::domain), made on first use, and moves only the ranges that a
//! command needs and lacks.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ferrocl_check::Region;
use ferrocl_device::{ALIGNMENT, Addressing, Block, Command, Extent, Location, Place, Residence, Resource, Result};
use ferrocl_os::mutex::{Mutex, lock};
use ferrocl_os::process::set_once;

pub(crate) use super::domain::{Domain, Domains};
use super::mirror::{Demand, Mirror};
use super::validity::{Holders, Validity};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    /// May read, and may write any part.
    Change,
    /// Has no use for the old content.
    Replace,
}

pub(crate) struct Storage {
    /// The checker's. It comes first, so that it ends before the memory can be used again.
    pub(super) region: OnceLock<Arc<Region>>,
    pub size: u64,
    /// The program's own memory, which serves as the host's copy.
    pub borrowed: Option<u64>,
    /// The same, as kernels are given it.
    borrowed_resource: Option<Resource>,
    /// Kernels may reach it without naming it, so a map must not leave it on the host.
    pub stays_home: bool,
    pub(super) gl: OnceLock<super::gl::Link>,
    copies: Box<[OnceLock<Block>]>,
    /// The host's copy, if no device works in it.
    mirror: OnceLock<Mirror>,
    /// All devices use the host's copy, which is managed memory or a mapped resource.
    is_managed: bool,
    /// Absent if all devices use the host's copy.
    validity: Option<Mutex<Validity>>,
    domains: Arc<Domains>,
}

impl Storage {
    fn unallocated(domains: &Arc<Domains>, size: u64, holders: Option<Holders>) -> Self {
        let validity = holders.filter(|_| domains.count() > 1).map(|holders| Mutex::new(Validity::new(size, holders)));
        let copies = (0..domains.count()).map(|_| OnceLock::new()).collect();
        Self {
            region: OnceLock::new(),
            size,
            borrowed: None,
            borrowed_resource: None,
            stays_home: false,
            gl: OnceLock::new(),
            copies,
            mirror: OnceLock::new(),
            is_managed: false,
            validity,
            domains: domains.clone(),
        }
    }

    pub fn new(domains: &Arc<Domains>, size: u64) -> Result<Self> {
        if domains.is_mapped() {
            let mut storage = Self::unallocated(domains, size, None);
            storage.copies[0] = domains.allocate(domains.home(), Residence::Device, size, ALIGNMENT)?.into();
            return Ok(Self { is_managed: true, ..storage });
        }
        let storage = Self::unallocated(domains, size, Some(0));
        if !storage.is_mirrored(domains.home()) {
            storage.resource(domains.home())?;
        }
        Ok(storage)
    }

    /// Storage whose address the program can see.
    pub fn addressable(domains: &Arc<Domains>, size: u64) -> crate::Result<Self> {
        if domains.is_mapped() {
            return Ok(Self::new(domains, size)?);
        }
        if domains.is_single() && domains.device(domains.home()).addressing() != Addressing::Opaque {
            let storage = Self::unallocated(domains, size, Some(domains.home().bit()));
            storage.resource(domains.home())?;
            return Ok(Self { stays_home: true, ..storage });
        }
        let Some(allocator) = domains.shared_allocator().filter(|&allocator| domains.all_reach(allocator)) else {
            refuse!(opencl_sys::CL_INVALID_OPERATION, "the devices have no addresses in common");
        };
        let (mut storage, residence) = (Self::unallocated(domains, size, None), domains.shared_residence(allocator));
        storage.copies[0] = domains.allocate(allocator, residence, size, ALIGNMENT)?.into();
        Ok(Self { is_managed: residence == Residence::Managed, ..storage })
    }

    /// `common` is the kind of the memory, if every device reaches the address.
    pub fn borrowing(domains: &Arc<Domains>, address: u64, size: u64, common: Option<Residence>) -> Self {
        let holders = common.is_none().then_some(Domain::HOST.bit());
        let is_managed = common == Some(Residence::Managed);
        let borrowed_resource = Some(Resource::at(address, ()));
        Self { borrowed: Some(address), borrowed_resource, is_managed, ..Self::unallocated(domains, size, holders) }
    }

    /// The domain whose copy serves `domain`.
    fn resolve(&self, domain: Domain) -> Domain {
        if self.validity.is_some() { domain } else { Domain::HOST }
    }

    pub fn uses_host_copy(&self, domain: Domain) -> bool {
        self.resolve(domain) == Domain::HOST
    }

    /// Whether commands in `domain` name it by a [`Location::Host`].
    pub fn is_on_host(&self, domain: Domain) -> bool {
        if self.is_managed { domain == Domain::HOST } else { self.uses_host_copy(domain) }
    }

    fn is_mirrored(&self, domain: Domain) -> bool {
        domain == Domain::HOST && self.validity.is_some() && self.borrowed.is_none() && !self.domains.has_host_device()
    }

    /// Must come before the host's copy is used for so many bytes at once, on behalf of the device of `domain`.
    pub fn prepare_host_copy(&self, bytes: u64, domain: Domain) -> Result<()> {
        match &self.validity {
            Some(validity) => self.meet(&mut lock(validity), Demand { bytes, domain }),
            None => Ok(()),
        }
    }

    /// Takes the validity to show that its lock is held, which keeps [`Mirror::dispose_if`] away.
    fn meet(&self, _: &mut Validity, demand: Demand) -> Result<()> {
        if !self.is_mirrored(Domain::HOST) {
            return Ok(());
        }
        match self.mirror.get() {
            Some(mirror) => mirror.meet(&self.domains, self.size, demand),
            None => drop(self.mirror.set(Mirror::new(&self.domains, self.size, demand)?)),
        }
        Ok(())
    }

    /// The copy that the device of `domain` works in. It never changes or moves.
    #[inline]
    pub fn resource(&self, domain: Domain) -> Result<&Resource> {
        let domain = self.resolve(domain);
        let copy = &self.copies[domain.0];
        if let Some(copy) = copy.get() {
            return Ok(copy);
        }
        if let (Some(borrowed), Domain::HOST) = (&self.borrowed_resource, domain) {
            return Ok(borrowed);
        }
        let residence = if domain == Domain::HOST { Residence::Host } else { Residence::Device };
        let made = self.domains.allocate(domain, residence, self.size, ALIGNMENT)?;
        Ok(set_once::<Block>(copy, made))
    }

    /// The address of the copy in `domain`. The host's always has one.
    pub fn address(&self, domain: Domain) -> Result<u64> {
        if self.is_mirrored(domain) {
            return Ok(self.mirror.get().expect("the host's copy has been prepared").address());
        }
        let resource = self.resource(domain)?;
        let mapped = resource.host_address().filter(|_| domain == Domain::HOST);
        mapped.or(resource.address()).map_or_else(|| self.domains.device(domain).backend.address_of(resource), Ok)
    }

    fn location(&self, domain: Domain) -> Result<Location<'_>> {
        if self.is_on_host(domain) {
            Ok(Location::Host(self.address(domain)?))
        } else {
            Ok(Location::Resource(self.resource(domain)?.into(), 0))
        }
    }

    /// Gives new storage its first content, by a transfer to the start that `command` gets.
    ///
    /// # Safety
    /// The command must stay within the storage, and any other memory that it names must be valid.
    pub unsafe fn initialize<'a>(&'a self, command: impl FnOnce(Location<'a>) -> Command<'a>) -> Result<()> {
        let home = self.domains.home();
        if self.is_mirrored(home) {
            let mirror = Mirror::pageable(self.size, true)?;
            self.mirror.get_or_init(|| mirror);
        }
        self.acquire(&(0..self.size), home, Intent::Change)?;
        // SAFETY: the caller vouches for the command.
        unsafe { self.domains.run(home, &command(self.location(home)?)) }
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
            if let Some(mirror) = self.mirror.get() {
                let is_stale =
                    || validity.within(&(0..self.size)).all(|(_, holders)| holders & Domain::HOST.bit() == 0);
                // SAFETY: `meet` needs the lock that is held here, and comes before each use of the mirror.
                unsafe { mirror.dispose_if(is_stale) };
            }
        }
        Ok(())
    }

    fn fetch(&self, validity: &mut Validity, bytes: &Range<u64>, domain: Domain) -> Result<()> {
        let parts: Vec<_> = missing(validity, bytes, domain).collect();
        let mut rest = &parts[..];
        while let Some(rows) = take_rows(&mut rest) {
            // Two devices exchange bytes through the host.
            let source = Domain(rows[0].1.trailing_zeros() as usize);
            if source != Domain::HOST {
                let bytes = rows.iter().map(|(row, _)| row.end - row.start).sum();
                self.meet(validity, Demand { bytes, domain: source })?;
            }
            for (from, to) in [(source, Domain::HOST), (Domain::HOST, domain)] {
                if from != to {
                    self.copy(rows, from, to)?;
                    for (row, _) in rows {
                        validity.update(row, |holders| holders | to.bit());
                    }
                }
            }
        }
        Ok(())
    }

    fn copy(&self, rows: &[Part], source: Domain, target: Domain) -> Result<()> {
        let first = &rows[0].0;
        let extent: Extent = [first.end - first.start, rows.len() as u64, 1];
        let place = |base| Place { row_pitch: pitch_of(rows), ..Place::row(Location::after(base, first.start)) };
        let (from, to) = (place(self.location(source)?), place(self.location(target)?));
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
