//! A timeline semaphore, which counts the batches of one stream that have ended.

use std::hint;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use ash::vk;
use ferrocl_device::Result;
use ferrocl_os::process::{PerProcess, lock};
use ferrocl_os::{clock, exit};

use crate::driver::Logical;

/// A wait polls for so many nanoseconds before it sleeps, since the driver wakes it late. An integrated GPU shares its
/// power with the processor, and a software driver shares the processor itself.
const DISCRETE_POLLING: u64 = 4_000_000;
const INTEGRATED_POLLING: u64 = 200_000;
/// Each poll may hold up a thread that submits.
const POLL_INTERVAL: u64 = 500;
/// A sleeping wait holds up the process's exit for at most this long.
const SLEEP: u64 = 20_000_000;
/// How long the exit waits for a software driver's work.
const DRAINING: u64 = 5_000_000_000;

/// It is never destroyed, since another stream's batch may still name it. A later stream goes on counting.
pub struct Timeline {
    logical: &'static Logical,
    semaphore: vk::Semaphore,
    submitted: AtomicU64,
    completed: AtomicU64,
}

static IN_SOFTWARE: PerProcess<Mutex<Vec<&'static Timeline>>> = PerProcess::new();

/// A software driver compiles and runs kernels on threads of this process, whose libraries are about to be torn down.
fn drain_software_drivers() {
    let deadline = clock::now() + DRAINING;
    for timeline in lock(IN_SOFTWARE.get_or_init(Mutex::default)).iter().filter(|it| !it.logical.is_lost()) {
        _ = timeline.sleep(timeline.submitted(), deadline.saturating_sub(clock::now()));
    }
}

impl Timeline {
    /// The device must be entered.
    pub fn new(logical: &'static Logical) -> Result<&'static Self> {
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
        // SAFETY: the device has timeline semaphores enabled.
        let made =
            unsafe { logical.raw.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut kind), None) };
        let timeline = Self { logical, semaphore: logical.check(made)?, submitted: 0.into(), completed: 0.into() };
        let timeline = &*Box::leak(Box::new(timeline));
        if logical.physical.is_software() {
            lock(IN_SOFTWARE.get_or_init(Mutex::default)).push(timeline);
            exit::end_with(drain_software_drivers);
        }
        Ok(timeline)
    }

    pub fn submitted(&self) -> u64 {
        self.submitted.load(Ordering::Acquire)
    }

    /// As far as anybody has seen.
    pub fn completed(&self) -> u64 {
        self.completed.load(Ordering::Acquire)
    }

    /// Submits a command buffer that signals the next value, after the values of other timelines.
    ///
    /// # Safety
    /// The device must be entered, and no other thread may be submitting for this timeline. The command buffer and all
    /// that it names must stay valid until the value is reached.
    pub unsafe fn submit(&self, queue: usize, commands: vk::CommandBuffer, waits: &[(&Self, u64)]) -> Result<u64> {
        let (commands, signalled, next) = ([commands], [self.semaphore], [self.submitted() + 1]);
        let (awaited, values): (Vec<_>, Vec<_>) = waits.iter().map(|&(other, value)| (other.semaphore, value)).unzip();
        let stages = vec![vk::PipelineStageFlags::ALL_COMMANDS; waits.len()];
        let mut counts =
            vk::TimelineSemaphoreSubmitInfo::default().wait_semaphore_values(&values).signal_semaphore_values(&next);
        let submission = vk::SubmitInfo::default()
            .wait_semaphores(&awaited)
            .wait_dst_stage_mask(&stages)
            .command_buffers(&commands)
            .signal_semaphores(&signalled)
            .push_next(&mut counts);
        let queue = lock(&self.logical.queues[queue]);
        // SAFETY: the queue is locked, and the caller vouches for the rest.
        self.logical.check(unsafe { self.logical.raw.queue_submit(*queue, &[submission], vk::Fence::null()) })?;
        self.submitted.store(next[0], Ordering::Release);
        Ok(next[0])
    }

    /// Asks the driver how far the count has come. The device must be entered.
    pub fn poll(&self) -> Result<u64> {
        // SAFETY: the semaphore is never destroyed.
        let value = match unsafe { self.logical.raw.get_semaphore_counter_value(self.semaphore) } {
            // Some drivers release all waits on a lost device in this way.
            Ok(u64::MAX) => Err(vk::Result::ERROR_DEVICE_LOST),
            outcome => outcome,
        };
        let value = self.logical.check(value)?;
        self.completed.fetch_max(value, Ordering::AcqRel);
        Ok(value)
    }

    /// The value must have been submitted.
    pub fn wait(&self, value: u64) -> Result<()> {
        if self.completed() < value {
            self.spin(value)?;
        }
        while self.completed() < value {
            let _entered = self.logical.enter()?;
            self.sleep(value, SLEEP)?;
            self.poll()?;
        }
        Ok(())
    }

    fn spin(&self, value: u64) -> Result<()> {
        let polling = match self.logical.physical {
            physical if physical.is_software() => return Ok(()),
            physical if physical.is_integrated() => INTEGRATED_POLLING,
            _ => DISCRETE_POLLING,
        };
        let (_entered, deadline) = (self.logical.enter()?, clock::now() + polling);
        while self.poll()? < value && clock::now() < deadline {
            let next = clock::now() + POLL_INTERVAL;
            while clock::now() < next {
                hint::spin_loop();
            }
        }
        Ok(())
    }

    fn sleep(&self, value: u64, nanoseconds: u64) -> Result<()> {
        let (semaphores, values) = ([self.semaphore], [value]);
        let goal = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is never destroyed.
        match unsafe { self.logical.raw.wait_semaphores(&goal, nanoseconds) } {
            Err(vk::Result::TIMEOUT) => Ok(()),
            outcome => self.logical.check(outcome),
        }
    }
}
