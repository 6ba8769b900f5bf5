//! Binary semaphores, as a way to name events.
//!
//! The n-th wait that is enqueued is a command that waits for the event of the n-th signal. So on a GPU it is a wait
//! between two streams, and a failure passes through a semaphore as through any event. A wait that is enqueued before
//! its signal waits for a placeholder, which ends when that signal does.

use std::collections::VecDeque;
use std::sync::Arc;

use ferrocl_os::mutex::{Mutex, lock};
use opencl_sys::*;

use crate::event::PREREQUISITE_FAILED;
use crate::handle::{Identity, object};
use crate::schedule::Failure;
use crate::{Context, Device, Error, Event, Queue, Result, Work};

pub struct Semaphore {
    identity: Identity,
    pub context: Arc<Context>,
    pub device: Arc<Device>,
    /// As the program gave them.
    pub properties: Vec<u64>,
    unpaired: Mutex<Unpaired>,
}

object!(Semaphore, CL_INVALID_SEMAPHORE_KHR, "semaphore");

/// The earliest first. One of the two is empty.
#[derive(Default)]
struct Unpaired {
    signals: VecDeque<Arc<Event>>,
    placeholders: VecDeque<Arc<Event>>,
}

impl Semaphore {
    /// `devices` is the list among the properties, if there is one.
    pub fn new(context: Arc<Context>, devices: Option<&[Arc<Device>]>, properties: Vec<u64>) -> Result<Arc<Self>> {
        let device = match (devices, &context.devices[..]) {
            (Some([only]), _) | (None, [only]) => only.clone(),
            (Some(_), _) => refuse!(CL_INVALID_DEVICE, "a semaphore has one device"),
            (None, _) => refuse!(CL_INVALID_PROPERTY, "the context has several devices, and none is named"),
        };
        context.check_device(&device)?;
        Ok(Arc::new(Self { identity: Identity::default(), context, device, properties, unpaired: Mutex::default() }))
    }

    /// Whether a signal has completed that no wait has claimed.
    pub fn is_signaled(&self) -> bool {
        let signal = lock(&self.unpaired).signals.front().cloned();
        signal.is_some_and(|signal| signal.progress() == CL_COMPLETE)
    }

    /// [`Queue::check_ready`] has passed for `waits`.
    pub fn signal(queue: &Arc<Queue>, semaphores: &[Arc<Self>], waits: Vec<Arc<Event>>) -> Result<Arc<Event>> {
        check_use(queue, semaphores, &waits)?;
        let signal = enqueue(queue, CL_COMMAND_SEMAPHORE_SIGNAL_KHR, waits)?;
        for semaphore in semaphores {
            let mut unpaired = lock(&semaphore.unpaired);
            let Some(placeholder) = unpaired.placeholders.pop_front() else {
                unpaired.signals.push_back(signal.clone());
                continue;
            };
            drop(unpaired);
            if let Some(pair) = signal.when_ended((signal.clone(), placeholder), pass_on) {
                pass_on(pair);
            }
            // Whoever waits for the placeholder does not run this queue.
            queue.scheduler.flush_in_background();
        }
        Ok(signal)
    }

    /// [`Queue::check_ready`] has passed for `waits`.
    pub fn wait(queue: &Arc<Queue>, semaphores: &[Arc<Self>], mut waits: Vec<Arc<Event>>) -> Result<Arc<Event>> {
        check_use(queue, semaphores, &waits)?;
        waits.extend(semaphores.iter().map(|semaphore| semaphore.claim_signal()));
        enqueue(queue, CL_COMMAND_SEMAPHORE_WAIT_KHR, waits)
    }

    fn claim_signal(&self) -> Arc<Event> {
        let mut unpaired = lock(&self.unpaired);
        unpaired.signals.pop_front().unwrap_or_else(|| {
            let placeholder = Event::of_host(self.context.clone(), CL_COMMAND_SEMAPHORE_SIGNAL_KHR);
            unpaired.placeholders.push_back(placeholder.clone());
            placeholder
        })
    }
}

/// No signal can come now, so the waits that lack one fail.
impl Drop for Semaphore {
    fn drop(&mut self) {
        const ABANDONED: Error = Error::new(CL_INVALID_SEMAPHORE_KHR, "a semaphore was released before its signal");
        let placeholders = std::mem::take(&mut lock(&self.unpaired).placeholders);
        for placeholder in placeholders {
            placeholder.fail(ABANDONED.code, Failure::new(ABANDONED), 0);
        }
    }
}

fn check_use(queue: &Queue, semaphores: &[Arc<Semaphore>], waits: &[Arc<Event>]) -> Result<()> {
    ensure!(!semaphores.is_empty(), CL_INVALID_VALUE, "there is no semaphore");
    for semaphore in semaphores {
        queue.context().check_same(&semaphore.context)?;
        let is_own = Arc::ptr_eq(queue.device(), &semaphore.device);
        ensure!(is_own, CL_INVALID_COMMAND_QUEUE, "the semaphore belongs to another device");
    }
    if waits.iter().any(|event| event.poll() < CL_COMPLETE) { Err(PREREQUISITE_FAILED) } else { Ok(()) }
}

fn enqueue(queue: &Arc<Queue>, command_type: cl_command_type, waits: Vec<Arc<Event>>) -> Result<Arc<Event>> {
    Ok(queue.enqueue(Work::empty(command_type), waits, true)?.expect("a watched command has an event"))
}

fn pass_on((signal, placeholder): (Arc<Event>, Arc<Event>)) {
    if let Some(&id) = signal.checked.get() {
        placeholder.checked.get_or_init(|| id);
    }
    match signal.failure() {
        Some(failure) => placeholder.fail(signal.status(), failure, 0),
        None => placeholder.advance(CL_COMPLETE, None),
    }
}
