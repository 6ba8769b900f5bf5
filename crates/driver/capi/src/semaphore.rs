//! `cl_khr_semaphore`. Its semaphores are binary, and so take no payloads.

use ferrocl_runtime::Semaphore;

use crate::entry::checked_waits;
use crate::prelude::*;

type Devices = Vec<Arc<Device>>;

/// Returns all the words of the list, and the devices if it names some. Their list ends with a zero of its own.
fn read_properties(list: In<u64>) -> Result<(Vec<u64>, Option<Devices>)> {
    const TYPE: u64 = CL_SEMAPHORE_TYPE_KHR as u64;
    const DEVICES: u64 = CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as u64;
    let (mut words, mut has_type, mut devices) = (Vec::new(), false, None::<Devices>);
    loop {
        words.push(list.at(words.len())?);
        match words[words.len() - 1] {
            0 => break,
            TYPE if !has_type => {
                let kind = list.at(words.len())?;
                ensure!(kind == CL_SEMAPHORE_TYPE_BINARY_KHR.into(), CL_INVALID_PROPERTY, "unknown type of semaphore");
                words.push(kind);
                has_type = true;
            }
            DEVICES if devices.is_none() => {
                let handles = list.until_zero(words.len());
                devices = Some(handles.iter().map(|&handle| Handle(handle as usize).get()).collect::<Result<_>>()?);
                words.extend(handles.into_iter().chain([0]));
            }
            _ => refuse!(CL_INVALID_PROPERTY, "a property is unknown or repeated"),
        }
    }
    ensure!(has_type, CL_INVALID_VALUE, "the properties lack the type");
    Ok((words, devices))
}

constructors!(
    fn clCreateSemaphoreWithPropertiesKHR(context: Ref<Context>, list: In<u64>) -> Result<Handle> {
        let (context, (words, devices)) = (context.get()?, read_properties(list)?);
        Ok(Semaphore::new(context, devices.as_deref(), words)?.retain())
    }
);

reference_counting!(Semaphore, clRetainSemaphoreKHR, clReleaseSemaphoreKHR);

macro_rules! semaphore_commands {
    ($($name:ident: $enqueue:path;)*) => {$(
        calls!(fn $name(
            queue: Ref<Queue>, count: u32, semaphores: In<Ref<Semaphore>>, _payloads: In<u64>,
            wait_count: u32, waits: In<Ref<Event>>, event: Out<Handle>
        ) -> Result<()> {
            let queue = queue.get()?;
            let waits = checked_waits(&queue, wait_count, waits)?;
            let made = $enqueue(&queue, &semaphores.objects(count)?, waits)?;
            if !event.is_null() {
                event.put(made.retain());
            }
            Ok(())
        });
    )*};
}

semaphore_commands! {
    clEnqueueSignalSemaphoresKHR: Semaphore::signal;
    clEnqueueWaitSemaphoresKHR: Semaphore::wait;
}

queries!(
    fn clGetSemaphoreInfoKHR(semaphore: Ref<Semaphore>, name: u32) -> Result<Info> {
        let semaphore = semaphore.get()?;
        Ok(match name {
            CL_SEMAPHORE_CONTEXT_KHR => (&semaphore.context).into(),
            CL_SEMAPHORE_REFERENCE_COUNT_KHR => semaphore.references().into(),
            CL_SEMAPHORE_PROPERTIES_KHR => Info::words(&semaphore.properties),
            CL_SEMAPHORE_TYPE_KHR => CL_SEMAPHORE_TYPE_BINARY_KHR.into(),
            CL_SEMAPHORE_PAYLOAD_KHR => u64::from(semaphore.is_signaled()).into(),
            CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => (&semaphore.device).into(),
            _ => return Err(UNKNOWN_QUERY),
        })
    }

    /// It belongs to `cl_khr_external_semaphore`, but programs look it up with the others before they know of that.
    fn clGetSemaphoreHandleForTypeKHR(semaphore: Ref<Semaphore>, _device: Handle, _handle_type: u32) -> Result<Info> {
        semaphore.get()?;
        refuse!(CL_INVALID_VALUE, "no semaphore has an external handle")
    }
);
