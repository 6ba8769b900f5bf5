//! A lane does its steps in order. One that needs data or another lane's fence keeps no thread: the lane is woken.

use std::collections::VecDeque;
use std::mem;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use ferrocl_device::QueuePriority;
use ferrocl_os::process::lock;

use super::engine::Engine;
use super::launch::Launch;
use super::objects::{Region, Served};
use super::shared::Shared;
use super::upload::Upload;
use crate::protocol::Id;

/// A checked [`Command`](crate::protocol::Command), which keeps what it names.
pub enum Step {
    Work(Work),
    Write(Arc<Upload>),
    Read(Id, Region),
    StartTiming,
    Fence { id: Id, timed: bool },
    WaitFor(Id),
    Confine(Range<u32>),
}

/// What the device does by itself.
pub enum Work {
    Launch(Launch),
    Copy { from: Region, to: Region },
    Fill { to: Region, pattern: Vec<u8> },
}

pub struct Lane {
    pub served: Arc<Served>,
    mail: Mutex<Mail>,
    /// Only the lane's one task takes this lock.
    running: Mutex<Running>,
}

#[derive(Default)]
struct Mail {
    steps: VecDeque<Step>,
    has_task: bool,
    /// Something has happened since the task last looked.
    is_woken: bool,
}

struct Running {
    steps: VecDeque<Step>,
    engine: Engine,
}

impl Lane {
    pub fn new(served: &Arc<Served>, priority: QueuePriority) -> Arc<Self> {
        let running = Running { steps: VecDeque::new(), engine: Engine::new(served.device.clone(), priority) };
        Arc::new(Self { served: served.clone(), mail: Mutex::default(), running: Mutex::new(running) })
    }

    pub fn add(self: &Arc<Self>, step: Step, shared: &Shared) {
        lock(&self.mail).steps.push_back(step);
        self.wake(shared);
    }

    pub fn wake(self: &Arc<Self>, shared: &Shared) {
        let mut mail = lock(&self.mail);
        mail.is_woken = true;
        if !mem::replace(&mut mail.has_task, true) {
            let lane = self.clone();
            shared.add_task(move |shared| lane.run(shared));
        }
    }

    fn run(self: &Arc<Self>, shared: &Shared) {
        let running = &mut *lock(&self.running);
        loop {
            let known = running.steps.len();
            let mut mail = lock(&self.mail);
            mail.is_woken = false;
            running.steps.append(&mut mail.steps);
            drop(mail);
            prefetch_code(running.steps.iter_mut().skip(known.max(1)), shared);
            self.advance(running, shared);
            // New steps go to the device before the next wait, which keeps it busy.
            if running.engine.settle_one(shared) {
                continue;
            }
            shared.outbox.flush();
            let mut mail = lock(&self.mail);
            if !mail.is_woken {
                mail.has_task = false;
                return;
            }
        }
    }

    fn advance(self: &Arc<Self>, Running { steps, engine }: &mut Running, shared: &Shared) {
        while let Some(step) = steps.pop_front() {
            match step {
                Step::Work(work) => engine.perform(work, shared),
                Step::Read(transfer, from) => engine.read(transfer, &from, shared),
                Step::StartTiming => engine.start_timing(),
                Step::Fence { id, timed } => engine.fence(id, timed, shared),
                Step::Confine(units) => engine.units = units,
                Step::Write(ref upload) if upload.advance(engine, shared) => {}
                Step::WaitFor(fence) if shared.has_reached(fence, self) => {}
                Step::Write(_) | Step::WaitFor(_) => {
                    steps.push_front(step);
                    break;
                }
            }
        }
        engine.flush();
    }
}

/// Lets the device make the code of first launches that are behind other steps, side by side.
fn prefetch_code<'a>(steps: impl Iterator<Item = &'a mut Step>, shared: &Shared) {
    for step in steps {
        if let Step::Work(Work::Launch(launch)) = step
            && launch.is_first
        {
            // The launch itself will tell of a failure.
            _ = launch.lend(shared, |launch| {
                // SAFETY: the launch's memory is valid while it is lent.
                unsafe { launch.kernel.prefetch_code(&ferrocl_device::Launch { variables: None, ..launch }) };
                Ok(())
            });
        }
    }
}
