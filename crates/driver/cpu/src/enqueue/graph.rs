//! The events that the kernels of one host command make, and the blocks that wait for them.

use std::collections::HashMap;

use ferrocl_os::clock;

use super::block::Block;

/// The event of the kernel that the host enqueued.
pub const ROOT: u64 = 1;
const NULL_EVENT: u64 = u64::MAX;
/// A kernel that enqueues without end gets an error before the machine runs out of memory.
const MOST_BYTES: usize = 1 << 30;

#[derive(Default)]
struct Event {
    /// Zero if there is none.
    parent: u64,
    is_user: bool,
    /// By kernels. The graph keeps an event until it is complete in any case.
    references: i32,
    /// The events that must complete before the command starts.
    awaited: u32,
    /// The command itself, and its children that are not complete.
    unfinished: u32,
    /// Zero, or an error.
    status: i32,
    dependants: Vec<u64>,
    block: Option<Block>,
    bytes: usize,
    /// When the command started, ended and was complete.
    times: [u64; 3],
    /// Where to write the times, or zero.
    capture: u64,
}

pub struct Graph {
    events: HashMap<u64, Event>,
    /// Numbers are never used again, so a stale event is known for what it is.
    last: u64,
    bytes: usize,
    ready: Vec<(u64, Block)>,
}

impl Default for Graph {
    fn default() -> Self {
        let root = Event { references: 1, unfinished: 1, ..Event::default() };
        Self { events: HashMap::from([(ROOT, root)]), last: ROOT, bytes: 0, ready: Vec::new() }
    }
}

impl Graph {
    pub fn is_held(&self, id: u64) -> bool {
        id != ROOT && self.events.get(&id).is_some_and(|event| event.references > 0)
    }

    pub fn user_event(&mut self) -> u64 {
        self.insert(Event { is_user: true, references: 1, ..Event::default() }).unwrap_or(NULL_EVENT)
    }

    /// Adds a block, or without one a marker. The `awaited` events are held. Fails if there is no room.
    pub fn add(&mut self, parent: u64, awaited: &[u64], block: Option<Block>, is_held: bool) -> Option<u64> {
        let bytes = size_of_val(awaited) + block.as_ref().map_or(0, Block::bytes);
        let id = self.insert(Event { parent, references: is_held.into(), block, bytes, ..Event::default() })?;
        self.event(parent).unfinished += 1;
        for &earlier in awaited {
            let earlier = self.event(earlier);
            let (is_pending, status) = (earlier.unfinished > 0, earlier.status);
            if is_pending {
                earlier.dependants.push(id);
            }
            let event = self.event(id);
            event.awaited += u32::from(is_pending);
            event.status = event.status.min(status);
        }
        if self.event(id).awaited == 0 && !self.make_ready(id) {
            self.finish(id, 0);
        }
        Some(id)
    }

    pub fn count(&mut self, id: u64, change: i32) {
        if self.is_held(id) {
            let event = self.event(id);
            event.references = event.references.saturating_add(change);
            self.forget_if_unused(id);
        }
    }

    pub fn set_status(&mut self, id: u64, status: i32) {
        if status <= 0 && self.events.get(&id).is_some_and(|event| event.is_user && event.unfinished > 0) {
            self.finish(id, status);
        }
    }

    /// # Safety
    /// `address` must have room for two words until the event is complete.
    pub unsafe fn capture_times(&mut self, id: u64, address: u64) {
        if let Some(event) = self.events.get_mut(&id) {
            event.capture = address;
            event.report_times();
        }
    }

    /// The blocks that became ready last, in order. Taking those first keeps a deep recursion small.
    pub fn take_ready(&mut self, most: usize) -> Vec<(u64, Block)> {
        self.ready.split_off(self.ready.len().saturating_sub(most))
    }

    /// A kernel that started at `start` has ended, though its children may not have.
    pub fn end(&mut self, id: u64, start: u64, status: i32) {
        self.event(id).times = [start, clock::now(), 0];
        self.finish(id, status);
    }

    /// The status of the whole family, once it is complete.
    pub fn outcome(&self) -> Option<i32> {
        self.events.get(&ROOT).filter(|root| root.unfinished == 0).map(|root| root.status)
    }

    fn event(&mut self, id: u64) -> &mut Event {
        self.events.get_mut(&id).expect("an event is kept until it is complete")
    }

    fn insert(&mut self, mut event: Event) -> Option<u64> {
        event.bytes += 2 * size_of::<Event>();
        self.bytes = Some(self.bytes + event.bytes).filter(|&bytes| bytes <= MOST_BYTES)?;
        self.last += 1;
        self.events.insert(self.last, Event { unfinished: 1, ..event });
        Some(self.last)
    }

    /// False if there is nothing to run: the command is a marker, or one of its events has failed.
    fn make_ready(&mut self, id: u64) -> bool {
        let event = self.event(id);
        let Some(block) = event.block.take().filter(|_| event.status == 0) else { return false };
        self.ready.push((id, block));
        true
    }

    /// Takes one from what an event has unfinished, and follows all that comes of it.
    fn finish(&mut self, id: u64, status: i32) {
        let mut pending = vec![(id, status)];
        while let Some((id, status)) = pending.pop() {
            let event = self.event(id);
            event.status = event.status.min(status);
            event.unfinished -= 1;
            if event.unfinished > 0 {
                continue;
            }
            event.times[2] = if event.times[0] == 0 { 0 } else { clock::now() };
            event.report_times();
            let status = event.status;
            pending.extend((event.parent != 0).then_some((event.parent, status)));
            for dependant in std::mem::take(&mut event.dependants) {
                let event = self.event(dependant);
                event.status = event.status.min(status);
                event.awaited -= 1;
                if event.awaited == 0 && !self.make_ready(dependant) {
                    pending.push((dependant, 0));
                }
            }
            self.forget_if_unused(id);
        }
    }

    fn forget_if_unused(&mut self, id: u64) {
        if let Event { references: 0, unfinished: 0, bytes, .. } = *self.event(id) {
            self.bytes -= bytes;
            self.events.remove(&id);
        }
    }
}

impl Event {
    fn report_times(&self) {
        if self.capture != 0 && self.unfinished == 0 {
            let [start, end, complete] = self.times;
            // SAFETY: `capture_times` was promised room for two words.
            unsafe { (self.capture as *mut [u64; 2]).write_unaligned([end - start, complete - start]) };
        }
    }
}
