//! The memory behind a buffer, an image or a shared allocation, and which of its bytes have been set.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{self, Arc, MutexGuard, Weak};

use ferrocl_os::mutex::{self, Mutex};
use ferrocl_os::process::{self, PerProcess};

use super::byte_set::{ByteSet, WORD, words};
use super::footprint::Trace;
use crate::record::Finding;

pub struct Region {
    pub(crate) bytes: Range<u64>,
    /// Whether the program names it by pointers.
    pub(super) is_shared: bool,
    /// A bit for each byte that is set. Absent if the host may write the memory at any time.
    set: Option<Box<[AtomicU64]>>,
    /// It may be written unseen, so all of it counts as set from now on.
    is_trusted: AtomicBool,
    was_written: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub maps: Vec<Mapping>,
    /// Of the latest commands.
    pub traces: Vec<Trace>,
    /// Faults of kernels that have copied unset values to these bytes, which count only if the host reads those.
    carried: Vec<(Range<u64>, Finding)>,
}

pub(super) struct Mapping {
    pub address: u64,
    pub bytes: ByteSet,
    pub writes: bool,
}

/// By their first address, with their end.
type Registry = BTreeMap<u64, (u64, Weak<Region>)>;

/// A region must not be dropped under this lock.
fn registry() -> MutexGuard<'static, Registry> {
    static REGISTRY: PerProcess<sync::Mutex<Registry>> = PerProcess::new();
    process::lock(REGISTRY.get_or_init(sync::Mutex::default))
}

impl Region {
    fn new(bytes: Range<u64>, is_shared: bool, is_open_to_host: bool) -> Arc<Self> {
        let set = (!is_open_to_host).then(|| words(bytes.clone()).map(|_| AtomicU64::new(0)).collect());
        Arc::new(Self {
            bytes,
            is_shared,
            set,
            is_trusted: false.into(),
            was_written: false.into(),
            state: Mutex::default(),
        })
    }

    fn registered(self: Arc<Self>) -> Arc<Self> {
        registry().insert(self.bytes.start, (self.bytes.end, Arc::downgrade(&self)));
        self
    }

    /// The driver's own memory behind a buffer or an image.
    pub fn of_object(bytes: Range<u64>, has_content: bool) -> Arc<Self> {
        let region = Self::new(bytes.clone(), false, false);
        if has_content {
            region.mark_set(bytes);
        }
        region.registered()
    }

    /// The program's memory behind a buffer or an image. It may lie within another region.
    pub fn of_host_pointer(bytes: Range<u64>) -> Arc<Self> {
        if let (_, Some(outer)) = Self::around(bytes.start) {
            outer.is_trusted.store(true, Relaxed);
        }
        Self::new(bytes, false, true)
    }

    /// `is_open_to_host` says that the host needs no map.
    pub fn of_shared_allocation(bytes: Range<u64>, is_open_to_host: bool) -> Arc<Self> {
        Self::new(bytes, true, is_open_to_host).registered()
    }

    /// The region that holds an address and its bytes, or else the gap between two regions.
    pub(crate) fn around(address: u64) -> (Range<u64>, Option<Arc<Self>>) {
        let all = registry();
        match all.range(..=address).next_back() {
            Some((&start, (end, region))) if address < *end => (start..*end, region.upgrade()),
            before => {
                let next = all.range(address..).next().map_or(u64::MAX, |(&start, _)| start);
                (before.map_or(0, |(_, (end, _))| *end)..next, None)
            }
        }
    }

    /// For a kernel that is not checked, and may follow any stored pointer.
    pub(crate) fn trust_shared_allocations() {
        let all: Vec<_> = registry().values().filter_map(|(_, region)| region.upgrade()).collect();
        for region in all.iter().filter(|region| region.is_shared) {
            region.is_trusted.store(true, Relaxed);
        }
    }

    pub(super) fn state(&self) -> MutexGuard<'_, State> {
        mutex::lock(&self.state)
    }

    pub(super) fn needs_maps(&self) -> bool {
        !self.is_shared || self.set.is_some()
    }

    /// Whether a byte can be unset at all.
    #[inline]
    pub(crate) fn is_tracked(&self) -> bool {
        self.set.is_some() && !self.is_trusted.load(Relaxed)
    }

    pub(crate) fn was_written(&self) -> bool {
        self.was_written.load(Relaxed)
    }

    #[inline]
    fn word(&self, number: u64) -> Option<&AtomicU64> {
        self.set.as_ref()?.get(number.wrapping_sub(self.bytes.start / WORD) as usize)
    }

    /// As [`words`] gives them.
    #[inline]
    fn unset_words(&self, bytes: Range<u64>) -> impl Iterator<Item = (u64, u64)> {
        let unset = |(number, bits): (u64, u64)| Some((number, bits & !self.word(number)?.load(Relaxed)));
        words(if self.is_tracked() { bytes } else { 0..0 }).filter_map(unset).filter(|&(_, bits)| bits != 0)
    }

    #[inline]
    pub(crate) fn has_unset(&self, bytes: Range<u64>) -> bool {
        self.unset_words(bytes).next().is_some()
    }

    #[inline]
    pub(crate) fn mark_set(&self, bytes: Range<u64>) {
        for (number, bits) in self.unset_words(bytes) {
            if let Some(word) = self.word(number) {
                word.fetch_or(bits, Relaxed);
            }
            self.was_written.store(true, Relaxed);
        }
    }

    /// Each bit stands for a byte, from `address` on.
    pub(crate) fn mark_unset(&self, address: u64, bits: u64) {
        let spread = u128::from(bits) << (address % WORD);
        for (number, bits) in [(address / WORD, spread as u64), (address / WORD + 1, (spread >> WORD) as u64)] {
            if let Some(word) = self.word(number) {
                word.fetch_and(!bits, Relaxed);
            }
        }
    }

    /// Makes the bytes from `address` on as set as those of `source`.
    pub(super) fn copy_marks(&self, address: u64, source: &Self, bytes: Range<u64>) {
        self.mark_set(address..address + (bytes.end - bytes.start));
        for (number, bits) in source.unset_words(bytes.clone()) {
            self.mark_unset(address + number * WORD - bytes.start, bits);
        }
    }

    pub(crate) fn carry(&self, bytes: Range<u64>, finding: Finding) {
        let (carried, place) = (&mut self.state().carried, finding.place());
        match carried.iter_mut().find(|(_, known)| known.place() == place) {
            Some((known, _)) => *known = known.start.min(bytes.start)..known.end.max(bytes.end),
            None => carried.push((bytes, finding)),
        }
    }

    pub(super) fn note_host_read(&self, bytes: Range<u64>) {
        let arrives =
            |(own, _): &mut (Range<u64>, _)| self.has_unset(own.start.max(bytes.start)..own.end.min(bytes.end));
        let arrived: Vec<_> = self.state().carried.extract_if(.., arrives).collect();
        for (_, finding) in arrived {
            finding.send();
        }
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        let mut all = registry();
        // The memory may belong to a new region already.
        if all.get(&self.bytes.start).is_some_and(|(_, region)| std::ptr::eq(region.as_ptr(), self)) {
            all.remove(&self.bytes.start);
        }
    }
}
