//! Command queues, on the host and on a device.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use ferrocl_check::{CommandId, QueueOrder};
use ferrocl_device::{QueuePriority, Token};
use opencl_sys::*;

use crate::handle::{Identity, object};
use crate::schedule::QueueScheduler;
use crate::{Context, Device, Error, Event, Result, Work, callbacks};

pub struct Queue {
    identity: Identity,
    pub(crate) scheduler: Arc<QueueScheduler>,
    properties: AtomicU64,
    /// The list of properties as the program gave it.
    pub listed: Vec<u64>,
    /// For a queue on the device: its size, and the device's own part.
    on_device: Option<(u32, Token)>,
    /// Present under `ferrocl check`.
    pub(crate) checked: Option<QueueOrder>,
}

object!(Queue, CL_INVALID_COMMAND_QUEUE, "command queue");

#[derive(Clone, Debug, Default)]
pub struct QueueSettings {
    pub properties: cl_command_queue_properties,
    pub size: Option<u64>,
    pub priority: Option<u64>,
    pub listed: Vec<u64>,
}

fn checked_priority(value: u64) -> Result<QueuePriority> {
    Ok(match value.try_into() {
        Ok(CL_QUEUE_PRIORITY_HIGH_KHR) => QueuePriority::High,
        Ok(CL_QUEUE_PRIORITY_MED_KHR) => QueuePriority::Medium,
        Ok(CL_QUEUE_PRIORITY_LOW_KHR) => QueuePriority::Low,
        _ => refuse!(CL_INVALID_VALUE, "unknown priority"),
    })
}

impl Queue {
    pub const HOST_PROPERTIES: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
    pub const PREFERRED_DEVICE_QUEUE_SIZE: u32 = 16 << 20;
    pub const MAX_DEVICE_QUEUE_SIZE: u32 = 256 << 20;

    /// Before OpenCL 2.0, and for a queue that exists, only the properties of a queue on the host are known.
    pub fn check_host_properties(properties: cl_command_queue_properties) -> Result<()> {
        ensure!(properties & !Self::HOST_PROPERTIES == 0, CL_INVALID_VALUE, "unknown queue property");
        Ok(())
    }

    /// Asking for a second default queue on a device gives the first.
    pub fn new(context: Arc<Context>, device: Arc<Device>, settings: QueueSettings) -> Result<Arc<Self>> {
        context.check_device(&device)?;
        let QueueSettings { properties, size, priority, listed } = settings;
        let priority = priority.map(checked_priority).transpose()?;
        let has = |property| properties & property != 0;
        Self::check_host_properties(properties & !(CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT))?;
        let is_unordered = has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let is_default = has(CL_QUEUE_ON_DEVICE_DEFAULT);
        let on_device = if has(CL_QUEUE_ON_DEVICE) {
            ensure!(is_unordered, CL_INVALID_VALUE, "a queue on the device must be out of order");
            ensure!(device.has_device_queues(), CL_INVALID_QUEUE_PROPERTIES, "the device has no queues of its own");
            ensure!(priority.is_none(), CL_INVALID_QUEUE_PROPERTIES, "a queue on the device has no priority");
            let size = size.filter(|&size| size > 0).unwrap_or(Self::PREFERRED_DEVICE_QUEUE_SIZE.into());
            ensure!(size <= Self::MAX_DEVICE_QUEUE_SIZE.into(), CL_INVALID_VALUE, "the queue is too large");
            if let Some(existing) = context.default_queue(&device).filter(|_| is_default) {
                return Ok(existing);
            }
            let made = device.backend.create_device_queue(size as u32, has(CL_QUEUE_PROFILING_ENABLE));
            Some((size as u32, made.map_err(|error| context.report(error))?))
        } else {
            ensure!(!is_default && size.is_none(), CL_INVALID_VALUE, "the property needs a queue on the device");
            None
        };
        let scheduler = QueueScheduler::new(context, device, is_unordered, priority.unwrap_or_default())?;
        let identity = Identity::default();
        let checked = ferrocl_check::is_on().then(QueueOrder::default);
        let queue = Arc::new(Self { identity, scheduler, properties: properties.into(), listed, on_device, checked });
        if is_default {
            queue.context().set_default_queue(queue.device(), Ok(queue.clone()))?;
        }
        Ok(queue)
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.scheduler.context
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.scheduler.device
    }

    pub fn properties(&self) -> cl_command_queue_properties {
        self.properties.load(Ordering::Relaxed)
    }

    pub fn is_on_device(&self) -> bool {
        self.on_device.is_some()
    }

    pub fn size(&self) -> Result<u32> {
        let size = self.on_device.as_ref().map(|(size, _)| *size);
        size.ok_or(Error::new(CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a size"))
    }

    /// What stands for the queue in a kernel, or zero for a queue on the host.
    pub(crate) fn token(&self) -> u64 {
        self.on_device.as_ref().map_or(0, |(_, token)| token.value)
    }

    pub fn check_on_host(&self) -> Result<()> {
        ensure!(!self.is_on_device(), CL_INVALID_COMMAND_QUEUE, "the host cannot use a queue on the device");
        Ok(())
    }

    /// Returns the properties from before.
    pub fn change_properties(&self, properties: cl_command_queue_properties, enable: bool) -> Result<u64> {
        self.check_on_host()?;
        Self::check_host_properties(properties)?;
        if properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 {
            self.scheduler.set_unordered(enable);
        }
        if enable {
            Ok(self.properties.fetch_or(properties, Ordering::Relaxed))
        } else {
            Ok(self.properties.fetch_and(!properties, Ordering::Relaxed))
        }
    }

    /// Checks all about an enqueue but the work, which is made afterwards since making it may have effects.
    pub fn check_ready(&self, waits: &[Arc<Event>]) -> Result<()> {
        self.check_on_host()?;
        waits.iter().try_for_each(|event| self.context().check_same(event.context()))
    }

    /// `work` was made for this queue's device, and [`Self::check_ready`] has passed.
    #[inline]
    pub fn enqueue(
        self: &Arc<Self>,
        mut work: Work,
        waits: Vec<Arc<Event>>,
        watched: bool,
    ) -> Result<Option<Arc<Event>>> {
        if self.context().gl.is_some() {
            work.use_gl_objects(&waits)?;
        }
        let is_blocking = work.is_blocking;
        for event in &waits {
            event.end_if_inherited();
        }
        let is_held_back = waits.iter().any(|event| !event.has_ended());
        let is_unordered = self.properties() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0;
        let event = (watched || is_unordered).then(|| Event::of_command(self, work.command_type, is_held_back));
        let id = self.checked.as_ref().map(|order| work.note_order(order, !is_unordered, &waits, event.as_deref()));
        let number = self.scheduler.push(work, waits, event.clone());
        if is_blocking {
            let outcome = self.scheduler.complete(number);
            if let Some(id) = id {
                CommandId::see(vec![id]);
            }
            callbacks::settle();
            outcome?;
        }
        Ok(event.filter(|_| watched))
    }

    pub fn flush(&self) -> Result<()> {
        self.check_on_host()?;
        self.scheduler.flush();
        Ok(())
    }

    /// The flush that comes with a release.
    pub fn flush_for_release(&self) {
        self.scheduler.flush();
        self.scheduler.retire();
    }

    /// Fails if a command has, and that is news to the program or to this thread.
    pub fn finish(&self) -> Result<()> {
        self.check_on_host()?;
        let awaited = self.checked.as_ref().map(QueueOrder::latest);
        let outcome = self.scheduler.finish();
        if let Some(awaited) = awaited {
            CommandId::see(awaited);
        }
        callbacks::settle();
        outcome
    }
}
