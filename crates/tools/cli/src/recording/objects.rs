//! The objects that are alive, and the memory that they take over time.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use ferrocl_layer::record::{Class, Memory, Properties};
use serde::Serialize;

use super::{Key, spans};

#[derive(Default)]
pub struct Objects {
    pub alive: HashMap<Key, Object>,
    pub allocations: BTreeMap<Class, Allocations>,
    /// The bytes of each SVM or USM allocation that is alive.
    shared: BTreeMap<Key, u64>,
    /// For each process, its bytes from each time on at which they changed.
    levels: BTreeMap<u32, Vec<(u64, u64)>>,
}

pub struct Object {
    pub class: Class,
    pub bytes: u64,
    pub properties: Properties,
    references: u64,
}

#[derive(Clone, Serialize)]
pub struct Allocations {
    pub class: Class,
    pub count: u64,
    pub bytes: u64,
    pub largest_bytes: u64,
    /// In the calls that made them.
    pub total_ns: u64,
}

impl Objects {
    pub(super) fn create(&mut self, key: Key, class: Class, bytes: u64, properties: Properties, time: Range<u64>) {
        self.alive.insert(key, Object { class, bytes, properties, references: 1 });
        if bytes == 0 {
            return;
        }
        if matches!(class, Class::SvmAllocation | Class::UsmAllocation) {
            self.shared.insert(key, bytes);
        }
        let none = Allocations { class, count: 0, bytes: 0, largest_bytes: 0, total_ns: 0 };
        let all = self.allocations.entry(class).or_insert(none);
        all.count += 1;
        all.bytes = all.bytes.saturating_add(bytes);
        all.largest_bytes = all.largest_bytes.max(bytes);
        all.total_ns += spans::length(&time);
        self.change_level(key.0, time.end, |level| level.saturating_add(bytes));
    }

    pub(super) fn retain(&mut self, key: Key) -> Option<()> {
        self.alive.get_mut(&key)?.references += 1;
        Some(())
    }

    pub(super) fn release(&mut self, key: Key, at: u64) -> Option<()> {
        let object = self.alive.get_mut(&key)?;
        object.references -= 1;
        if object.references == 0 {
            let bytes = self.alive.remove(&key)?.bytes;
            self.shared.remove(&key);
            if bytes > 0 {
                self.change_level(key.0, at, |level| level.saturating_sub(bytes));
            }
        }
        Some(())
    }

    fn change_level(&mut self, process: u32, at: u64, change: impl FnOnce(u64) -> u64) {
        let levels = self.levels.entry(process).or_default();
        let (last_time, level) = levels.last().copied().unwrap_or_default();
        levels.push((at.max(last_time), change(level)));
    }

    /// Times and bytes, of the process that had most at once.
    pub fn highest_levels(&self) -> &[(u64, u64)] {
        self.levels.values().max_by_key(|levels| peak(levels)).map_or(&[], Vec::as_slice)
    }

    pub(super) fn memory(&self, key: Key) -> Option<Memory> {
        match self.alive.get(&key)?.properties {
            Properties::Memory(memory) => Some(memory),
            Properties::Nothing | Properties::Sampler(_) => None,
        }
    }

    /// The object that owns the memory of a buffer or an image, and where it lies in that.
    pub(super) fn home(&self, (process, mut handle): Key) -> Option<(Key, Range<u64>)> {
        let mut memory = self.memory((process, handle))?;
        let (mut start, size) = (0, memory.size);
        // An image may lie in an image, that in a sub-buffer, and that in a buffer.
        for _ in 0..3 {
            let Some(parent) = memory.parent else { break };
            (start, handle) = (start + memory.offset, parent);
            memory = self.memory((process, parent)).unwrap_or_default();
        }
        Some(((process, handle), start..start + size))
    }

    /// The same for a pointer into shared memory, through which a kernel may reach its whole allocation.
    pub(super) fn allocation_at(&self, (process, address): Key) -> Option<(Key, Range<u64>)> {
        let (&key, &bytes) = self.shared.range((process, 0)..=(process, address)).next_back()?;
        (address - key.1 < bytes).then_some((key, 0..bytes))
    }
}

pub fn peak(levels: &[(u64, u64)]) -> u64 {
    levels.iter().map(|&(_, bytes)| bytes).max().unwrap_or(0)
}
