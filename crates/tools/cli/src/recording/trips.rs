//! Finds needless trips between the host and a device.
//!
//! For each buffer it keeps the hashes of what the host has read from it or written to it, until a command may have
//! changed that. A transfer of data that is still there is needless.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use ferrocl_layer::record::{Kind, Transferred};

use super::Key;
use super::objects::Objects;

/// For each buffer.
const MOST_KNOWN: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trip {
    /// Data is read and written back unchanged.
    BackToItsBuffer,
    /// Data is read, and written unchanged to another place in the same context.
    ThroughTheHost,
    UploadedAgain,
    ReadAgain,
}

#[derive(Default)]
pub struct Trips {
    /// The number of transfers, and their bytes.
    pub found: BTreeMap<Trip, (u64, u64)>,
    /// Launches that the host waited for, only to launch the next.
    pub awaited_launches: u64,
    /// By the buffer that owns the memory.
    known: HashMap<Key, Vec<Known>>,
    /// The buffer from which data was last read, by its context and its hash.
    origins: HashMap<(Key, u64), Key>,
    last_steps: HashMap<u32, Step>,
}

struct Known {
    place: Range<u64>,
    hash: u64,
    was_read: bool,
}

/// What a process has done last.
#[derive(PartialEq)]
enum Step {
    Launch,
    WaitForLaunch,
    Other,
}

impl Trips {
    pub(super) fn copy(&mut self, process: u32, data: Transferred, objects: &Objects) -> Option<()> {
        let Transferred { buffer, offset, bytes, is_upload, hash } = data;
        let context = (process, objects.memory((process, buffer))?.context);
        let (home, whole) = objects.home((process, buffer))?;
        let place = whole.start + offset..whole.start + offset + bytes;
        let holds = |buffer: &Key| self.known.get(buffer).into_iter().flatten().filter(|known| known.hash == hash);
        let was_read_elsewhere =
            || self.origins.get(&(context, hash)).is_some_and(|it| holds(it).any(|it| it.was_read));
        let trip = match (is_upload, holds(&home).find(|known| known.place == place).map(|known| known.was_read)) {
            (true, Some(true)) => Some(Trip::BackToItsBuffer),
            (true, Some(false)) => Some(Trip::UploadedAgain),
            (true, None) if was_read_elsewhere() => Some(Trip::ThroughTheHost),
            (false, Some(true)) => Some(Trip::ReadAgain),
            _ => None,
        };
        if let Some(trip) = trip {
            let found = self.found.entry(trip).or_default();
            *found = (found.0 + 1, found.1 + bytes);
        }
        let known = self.known.entry(home).or_default();
        known.retain(|known| known.place.end <= place.start || place.end <= known.place.start);
        if known.len() == MOST_KNOWN {
            known.remove(0);
        }
        known.push(Known { place, hash, was_read: !is_upload });
        if !is_upload {
            self.origins.insert((context, hash), home);
        }
        Some(())
    }

    pub(super) fn change(&mut self, memory: Key, objects: &Objects) {
        if let Some((home, _)) = objects.home(memory) {
            self.forget(home);
        }
    }

    pub(super) fn change_all(&mut self) {
        self.known = HashMap::new();
    }

    pub(super) fn forget(&mut self, buffer: Key) {
        self.known.remove(&buffer);
    }

    pub(super) fn note_command(&mut self, process: u32, kind: Kind) {
        let is_launch = kind == Kind::Kernel;
        let before = self.last_steps.insert(process, if is_launch { Step::Launch } else { Step::Other });
        self.awaited_launches += u64::from(is_launch && before == Some(Step::WaitForLaunch));
    }

    pub(super) fn note_wait(&mut self, process: u32) {
        if let Some(step @ Step::Launch) = self.last_steps.get_mut(&process) {
            *step = Step::WaitForLaunch;
        }
    }
}
