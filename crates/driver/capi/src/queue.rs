//! Command queues, markers and barriers.

use ferrocl_runtime::QueueSettings;

use crate::prelude::*;

constructors!(
    fn clCreateCommandQueue(context: Ref<Context>, device: Ref<Device>, properties: u64) -> Result<Handle> {
        let (context, device) = (context.get()?, device.get()?);
        Queue::check_host_properties(properties)?;
        Ok(Queue::new(context, device, QueueSettings { properties, ..QueueSettings::default() })?.retain())
    }

    fn clCreateCommandQueueWithProperties(context: Ref<Context>, device: Ref<Device>, list: In<u64>) -> Result<Handle> {
        let (context, device) = (context.get()?, device.get()?);
        let known = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_SIZE.into(), CL_QUEUE_PRIORITY_KHR];
        let list = Properties::read(list, &known, CL_INVALID_VALUE)?;
        let (properties, size) = (list.get(CL_QUEUE_PROPERTIES).unwrap_or(0), list.get(CL_QUEUE_SIZE));
        let priority = list.get(CL_QUEUE_PRIORITY_KHR);
        Ok(Queue::new(context, device, QueueSettings { properties, size, priority, listed: list.listed })?.retain())
    }
);

reference_counting!(Queue, clRetainCommandQueue);

calls!(
    fn clReleaseCommandQueue(queue: Ref<Queue>) -> Result<()> {
        let queue = queue.get()?;
        queue.flush_for_release();
        queue.release()
    }

    fn clSetCommandQueueProperty(queue: Ref<Queue>, properties: u64, enable: cl_bool, before: Out<u64>) -> Result<()> {
        before.put(queue.get()?.change_properties(properties, enable != 0)?);
        Ok(())
    }

    fn clSetDefaultDeviceCommandQueue(context: Ref<Context>, device: Ref<Device>, queue: Ref<Queue>) -> Result<()> {
        context.get()?.set_default_queue(&device.get()?, queue.get())
    }

    fn clFlush(queue: Ref<Queue>) -> Result<()> {
        queue.get()?.flush()
    }

    fn clFinish(queue: Ref<Queue>) -> Result<()> {
        queue.get()?.finish()
    }

    fn clEnqueueMarker(queue: Ref<Queue>, event: Out<Handle>) -> Result<()> {
        let (queue, event) = (queue.get()?, event.required());
        queue.check_on_host()?;
        let event = event?;
        event
            .put(queue.enqueue(Work::empty(CL_COMMAND_MARKER), Vec::new(), true)?.map_or(Handle::NULL, Object::retain));
        Ok(())
    }

    fn clEnqueueBarrier(queue: Ref<Queue>) -> Result<()> {
        barrier(&queue.get()?, Vec::new())
    }

    fn clEnqueueWaitForEvents(queue: Ref<Queue>, count: u32, events: In<Ref<Event>>) -> Result<()> {
        let queue = queue.get()?;
        if count == 0 {
            return Err(Event::NONE_TO_WAIT_FOR);
        }
        barrier(&queue, events.objects(count)?)
    }
);

fn barrier(queue: &Arc<Queue>, waits: Vec<Arc<Event>>) -> Result<()> {
    queue.check_ready(&waits)?;
    queue.enqueue(Work::empty(CL_COMMAND_BARRIER), waits, false).map(drop)
}

enqueues!(
    fn clEnqueueMarkerWithWaitList(_queue: &Queue) -> Result<Work> {
        Ok(Work::empty(CL_COMMAND_MARKER))
    }
);

recordable_enqueues!(
    #[recorded_by(clCommandBarrierWithWaitListKHR)]
    fn clEnqueueBarrierWithWaitList(_queue: &Queue) -> Result<Work> {
        Ok(Work::empty(CL_COMMAND_BARRIER))
    }
);

queries!(
    fn clGetCommandQueueInfo(queue: Ref<Queue>, name: u32) -> Result<Info> {
        let queue = queue.get()?;
        Ok(match name {
            CL_QUEUE_CONTEXT => queue.context().into(),
            CL_QUEUE_DEVICE => queue.device().into(),
            CL_QUEUE_REFERENCE_COUNT => queue.references().into(),
            CL_QUEUE_PROPERTIES => queue.properties().into(),
            CL_QUEUE_PROPERTIES_ARRAY => Info::words(&queue.listed),
            CL_QUEUE_SIZE => queue.size()?.into(),
            CL_QUEUE_DEVICE_DEFAULT => queue.context().default_queue(queue.device()).as_ref().into(),
            _ => return Err(UNKNOWN_QUERY),
        })
    }
);
