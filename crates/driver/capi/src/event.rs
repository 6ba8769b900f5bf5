//! Events.

use crate::context::NO_CALLBACK;
use crate::prelude::*;

type Notify = Option<extern "C" fn(event: Handle, status: cl_int, data: usize)>;

constructors!(
    fn clCreateUserEvent(context: Ref<Context>) -> Result<Handle> {
        Ok(Event::user(context.get()?).retain())
    }
);

reference_counting!(Event, clRetainEvent, clReleaseEvent);

calls!(
    fn clSetUserEventStatus(event: Ref<Event>, status: cl_int) -> Result<()> {
        event.get()?.set_user_status(status)
    }

    fn clWaitForEvents(count: u32, events: In<Ref<Event>>) -> Result<()> {
        Event::wait_for_all(&events.objects(count)?)
    }

    fn clSetEventCallback(event: Ref<Event>, trigger: cl_int, notify: Notify, data: usize) -> Result<()> {
        let (handle, event, notify) = (event.0, event.get()?, notify.ok_or(NO_CALLBACK)?);
        event.add_callback(trigger, move |status| notify(handle, status, data))
    }
);

queries!(
    fn clGetEventInfo(event: Ref<Event>, name: u32) -> Result<Info> {
        let event = event.get()?;
        Ok(match name {
            CL_EVENT_COMMAND_QUEUE => event.queue().into(),
            CL_EVENT_CONTEXT => event.context().into(),
            CL_EVENT_COMMAND_TYPE => event.command_type.into(),
            CL_EVENT_COMMAND_EXECUTION_STATUS => event.poll().into(),
            CL_EVENT_REFERENCE_COUNT => event.references().into(),
            _ => return Err(UNKNOWN_QUERY),
        })
    }

    fn clGetEventProfilingInfo(event: Ref<Event>, name: u32) -> Result<Info> {
        let times = event.get()?.times();
        Ok(Info::from(match name {
            CL_PROFILING_COMMAND_QUEUED => times?.queued,
            CL_PROFILING_COMMAND_SUBMIT => times?.submitted,
            CL_PROFILING_COMMAND_START => times?.started,
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => times?.ended,
            _ => return Err(UNKNOWN_QUERY),
        }))
    }
);
