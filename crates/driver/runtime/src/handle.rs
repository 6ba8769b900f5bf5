//! The names by which a program knows objects, and their reference counts.
//!
//! A handle is the address of a slot. Slots are never freed and are reused late, so a stale, foreign or wrong-kind
//! handle is recognised without touching anything else. An object that the program has released keeps its handle for
//! as long as other objects use it, since queries on those can return it.

use std::any::Any;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, Weak};

use ferrocl_os::mutex;
use ferrocl_os::process::{PerProcess, between_forks, lock};

use crate::{Error, Result};

const FIRST_CHUNK_SLOTS: usize = 128;
/// How many other objects end before a slot is used again.
const QUARANTINE: usize = 4096;

static HEADER: AtomicUsize = AtomicUsize::new(0);
/// Each is twice the size of the one before.
static CHUNKS: [OnceLock<Box<[Slot]>>; 32] = [const { OnceLock::new() }; 32];
static SLOTS_USED: AtomicUsize = AtomicUsize::new(0);
static RETIRED: PerProcess<Mutex<VecDeque<&'static Slot>>> = PerProcess::new();

/// Sets the word that every handle points to, where a loader looks for the dispatch table.
pub fn set_header(header: usize) {
    HEADER.store(header, Ordering::Release);
}

#[repr(C, align(64))]
struct Slot {
    header: usize,
    entry: mutex::Mutex<SlotEntry>,
}

#[derive(Default)]
struct SlotEntry {
    object: Option<Weak<dyn Any + Send + Sync>>,
    /// Present while the program holds references.
    held: Option<Arc<dyn Any + Send + Sync>>,
    references: u32,
}

impl Slot {
    /// A forked child can use it as it is: while the program holds an object, only the count of references changes.
    #[inline]
    fn entry(&self) -> MutexGuard<'_, SlotEntry> {
        self.entry.lock_or_repair(|_, _| {})
    }

    fn vacant() -> &'static Self {
        let mut retired = lock(RETIRED.get_or_init(Mutex::default));
        if retired.len() > QUARANTINE
            && let Some(slot) = retired.pop_front()
        {
            return slot;
        }
        let position = SLOTS_USED.fetch_add(1, Ordering::Relaxed) + FIRST_CHUNK_SLOTS;
        let chunk = (position / FIRST_CHUNK_SLOTS).ilog2() as usize;
        let size = FIRST_CHUNK_SLOTS << chunk;
        let new = |_| Self { header: HEADER.load(Ordering::Acquire), entry: Default::default() };
        let make = || between_forks(|| CHUNKS[chunk].get_or_init(|| (0..size).map(new).collect()));
        &CHUNKS[chunk].get().unwrap_or_else(make)[position - size]
    }

    fn at(handle: Handle) -> Option<&'static Self> {
        if !handle.0.is_multiple_of(size_of::<Self>()) {
            return None;
        }
        let mut chunks = CHUNKS.iter().map_while(OnceLock::get);
        chunks.find_map(|chunk| chunk.get(handle.0.wrapping_sub(chunk.as_ptr().addr()) / size_of::<Self>()))
    }
}

/// An object's claim to a slot, made when the program first needs a name for it.
#[derive(Default)]
pub struct Identity(OnceLock<&'static Slot>);

impl Drop for Identity {
    fn drop(&mut self) {
        if let Some(slot) = self.0.get() {
            slot.entry().object = None;
            lock(RETIRED.get_or_init(Mutex::default)).push_back(slot);
        }
    }
}

#[repr(transparent)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Handle(pub usize);

impl Handle {
    pub const NULL: Self = Self(0);

    #[inline]
    pub fn get<T: Object>(self) -> Result<Arc<T>> {
        let object = Slot::at(self).and_then(|slot| slot.entry().object.as_ref()?.upgrade());
        object.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)
    }
}

pub trait Object: Any + Send + Sync + Sized {
    /// What a handle that names no such object gives.
    const INVALID: Error;

    fn identity(&self) -> &Identity;

    fn handle(self: &Arc<Self>) -> Handle {
        Handle(std::ptr::from_ref(slot_of(self)).expose_provenance())
    }

    /// Gives the program one more reference.
    fn retain(self: Arc<Self>) -> Handle {
        let handle = self.handle();
        let mut entry = slot_of(&self).entry();
        entry.references = entry.references.saturating_add(1);
        entry.held.get_or_insert(self);
        handle
    }

    fn release(self: Arc<Self>) -> Result<()> {
        let mut entry = slot_of(&self).entry();
        entry.references = entry.references.checked_sub(1).ok_or(Self::INVALID)?;
        if entry.references == 0 {
            // `self` outlives the lock, so no destructor runs under it.
            entry.held = None;
        }
        drop(entry);
        Ok(())
    }

    fn references(self: &Arc<Self>) -> u32 {
        slot_of(self).entry().references
    }
}

fn slot_of<T: Object>(object: &Arc<T>) -> &'static Slot {
    object.identity().0.get_or_init(|| {
        let slot = Slot::vacant();
        slot.entry().object = Some(Arc::<T>::downgrade(object));
        slot
    })
}

macro_rules! object {
    ($type:ty, $code:expr, $noun:literal) => {
        impl $crate::handle::Object for $type {
            const INVALID: $crate::Error = $crate::Error::new($code, concat!("the handle is not a live ", $noun));

            fn identity(&self) -> &$crate::handle::Identity {
                &self.identity
            }
        }
    };
}
pub(crate) use object;
