//! Contexts.

use std::ptr;
use std::sync::{Arc, Weak};

use ferrocl_gl::Share;
use ferrocl_os::mutex::{Mutex, lock};
use ferrocl_os::settings::log;
use opencl_sys::*;

use crate::handle::{Identity, object};
use crate::memory::shared::Allocations;
use crate::memory::storage::Domains;
use crate::schedule::QueueScheduler;
use crate::{Destructors, Device, Error, Queue, Result};

/// Hears of errors that a code alone does not explain.
pub type Listener = Box<dyn Fn(&str) + Send + Sync>;

pub struct Context {
    pub destructors: Destructors,
    identity: Identity,
    pub devices: Vec<Arc<Device>>,
    /// As the program gave them.
    pub properties: Vec<u64>,
    pub(crate) domains: Arc<Domains>,
    pub(crate) allocations: Allocations,
    pub(crate) gl: Option<Share>,
    listener: Option<Listener>,
    schedulers: Mutex<Vec<Weak<QueueScheduler>>>,
    default_queues: Mutex<Vec<(Arc<Device>, Weak<Queue>)>>,
}

object!(Context, CL_INVALID_CONTEXT, "context");

impl Context {
    pub fn new(
        listed: Vec<Arc<Device>>,
        properties: Vec<u64>,
        listener: Option<Listener>,
        gl: Option<Share>,
    ) -> Result<Arc<Self>> {
        ensure!(!listed.is_empty(), CL_INVALID_VALUE, "a context needs a device");
        ensure!(listed.iter().all(|device| device.is_available()), CL_DEVICE_NOT_AVAILABLE, "a device is lost");
        let mut devices: Vec<Arc<Device>> = Vec::new();
        for device in listed {
            if !devices.iter().any(|known| Arc::ptr_eq(known, &device)) {
                devices.push(device);
            }
        }
        Ok(Arc::new(Self {
            destructors: Destructors::default(),
            identity: Identity::default(),
            domains: Arc::new(Domains::of(&devices)?),
            devices,
            properties,
            allocations: Allocations::default(),
            gl,
            listener,
            schedulers: Mutex::default(),
            default_queues: Mutex::default(),
        }))
    }

    pub fn check_device(&self, device: &Device) -> Result<()> {
        let is_member = device.pick(&self.devices, |member| member).is_some();
        ensure!(is_member, CL_INVALID_DEVICE, "the device is not in the context");
        Ok(())
    }

    pub(crate) fn check_same(&self, other: &Self) -> Result<()> {
        ensure!(ptr::eq(self, other), CL_INVALID_CONTEXT, "the objects belong to different contexts");
        Ok(())
    }

    pub(crate) fn any_device(&self, test: impl Fn(&Device) -> bool) -> bool {
        self.devices.iter().any(|device| test(device))
    }

    pub(crate) fn can_allocate(&self, size: u64) -> bool {
        size > 0 && self.any_device(|device| size <= device.description().limits.max_allocation_bytes)
    }

    /// Passes on what an error code cannot carry.
    pub(crate) fn tell(&self, text: &str) {
        log(format_args!("{text}"));
        if let Some(listener) = &self.listener {
            listener(text);
        }
    }

    pub(crate) fn report(&self, error: ferrocl_device::Error) -> Error {
        self.tell(&error.to_string());
        error.into()
    }

    pub(crate) fn add_scheduler(&self, scheduler: &Arc<QueueScheduler>) {
        let mut schedulers = lock(&self.schedulers);
        if schedulers.len() == schedulers.capacity() {
            schedulers.retain(|scheduler| scheduler.strong_count() > 0);
        }
        schedulers.push(Arc::downgrade(scheduler));
    }

    pub(crate) fn finish_all_queues(&self) {
        let schedulers: Vec<_> = lock(&self.schedulers).iter().filter_map(Weak::upgrade).collect();
        for scheduler in schedulers {
            scheduler.drain();
        }
        if ferrocl_check::is_on() {
            ferrocl_check::CommandId::see_all();
        }
    }

    pub fn default_queue(&self, device: &Device) -> Option<Arc<Queue>> {
        lock(&self.default_queues).iter().find(|(owner, _)| ptr::eq(&**owner, device))?.1.upgrade()
    }

    /// The caller's failure to find the `queue` counts only once the device has passed.
    pub fn set_default_queue(&self, device: &Arc<Device>, queue: Result<Arc<Queue>>) -> Result<()> {
        self.check_device(device)?;
        ensure!(device.has_device_queues(), CL_INVALID_OPERATION, "the device has no queues of its own");
        let queue = &queue?;
        let fits = queue.is_on_device() && Arc::ptr_eq(queue.device(), device) && ptr::eq(&**queue.context(), self);
        ensure!(fits, CL_INVALID_COMMAND_QUEUE, "the queue is not on this device");
        let mut queues = lock(&self.default_queues);
        queues.retain(|(owner, _)| !Arc::ptr_eq(owner, device));
        queues.push((device.clone(), Arc::downgrade(queue)));
        Ok(())
    }
}
