//! Gives objects and addresses short names, such as `buffer#3`, in the order in which they are first seen.

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

struct Names {
    /// With the bytes of a shared allocation.
    known: BTreeMap<u64, (String, u64)>,
    counts: BTreeMap<String, u64>,
}

fn names() -> MutexGuard<'static, Names> {
    static NAMES: Mutex<Names> = Mutex::new(Names { known: BTreeMap::new(), counts: BTreeMap::new() });
    NAMES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Replaces the name of an earlier object that had this handle.
pub fn give(noun: &str, handle: u64, bytes: u64) -> String {
    let mut names = names();
    let count = names.counts.entry(noun.into()).or_default();
    *count += 1;
    let name = format!("{noun}#{count}");
    names.known.insert(handle, (name.clone(), bytes));
    name
}

pub fn of(handle: u64) -> Option<String> {
    names().known.get(&handle).map(|(name, _)| name.clone())
}

/// For what no call makes: a platform, a device, or a place in the host's memory.
pub fn of_any(noun: &str, handle: u64) -> String {
    of(handle).filter(|name| name.starts_with(noun)).unwrap_or_else(|| give(noun, handle, 0))
}

/// A place in a shared allocation, or else in the host's memory.
pub fn of_address(address: u64) -> String {
    let inside = |(start, (name, bytes)): (&u64, &(String, u64))| match address - start {
        offset if offset >= *bytes => None,
        0 => Some(name.clone()),
        offset => Some(format!("{name}+{offset}")),
    };
    let shared = names().known.range(..=address).next_back().and_then(inside);
    shared.unwrap_or_else(|| of_any("host", address))
}
