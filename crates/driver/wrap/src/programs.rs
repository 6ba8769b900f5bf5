//! The driver's programs between two calls of the runtime, which itself keeps only their `ir`.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use ferrocl_os::clock;
use ferrocl_os::process::lock;

use crate::driver::Program;

const MOST_OBJECTS: usize = 512;

/// A number and a time, so that a ticket from another process fits no program.
pub type Ticket = (u64, u64);

#[derive(Default)]
pub struct Programs {
    issued: AtomicU64,
    /// Built, and about to be loaded.
    executables: Mutex<HashMap<Ticket, Program>>,
    /// The latest objects and libraries, by the hash of their `ir`. Their binaries would link too, but a driver need
    /// not describe the kernels that come from those, and Intel's does not.
    objects: Mutex<VecDeque<(blake3::Hash, Arc<Program>)>>,
}

impl Programs {
    pub fn keep_executable(&self, program: Program) -> Ticket {
        let ticket = (self.issued.fetch_add(1, Ordering::Relaxed), clock::now());
        lock(&self.executables).insert(ticket, program);
        ticket
    }

    pub fn take_executable(&self, ticket: Ticket) -> Option<Program> {
        lock(&self.executables).remove(&ticket)
    }

    pub fn keep_object(&self, ir: &[u8], program: Program) {
        let (key, mut objects) = (blake3::hash(ir), lock(&self.objects));
        objects.retain(|(other, _)| *other != key);
        objects.truncate(MOST_OBJECTS - 1);
        objects.push_front((key, Arc::new(program)));
    }

    /// An object that is linked again and again stays among the latest.
    pub fn object(&self, ir: &[u8]) -> Option<Arc<Program>> {
        let (key, mut objects) = (blake3::hash(ir), lock(&self.objects));
        let index = objects.iter().position(|(other, _)| *other == key)?;
        let (_, program) = objects.remove(index)?;
        objects.push_front((key, program.clone()));
        Some(program)
    }
}
