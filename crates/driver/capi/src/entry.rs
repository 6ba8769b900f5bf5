//! Turns functions that return a `Result` into C functions. There is a macro for each kind of entry point.

use std::panic::{AssertUnwindSafe, catch_unwind};

use ferrocl_check::record::{FailedCall, Record};
use ferrocl_os::settings::log;

use crate::prelude::*;

#[inline]
pub fn guard<T>(function: &'static str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let result = catch_unwind(AssertUnwindSafe(body)).unwrap_or(Err(Error::PANIC));
    result.inspect_err(|error| explain(function, error))
}

#[cold]
fn explain(function: &str, error: &Error) {
    log(format_args!("{function} returns {}: {}", error.code, error.cause));
    if ferrocl_check::is_on() {
        Record::FailedCall(FailedCall { function: function.into(), code: error.code, reason: error.cause.into() })
            .write();
    }
}

#[inline]
pub fn checked_waits(queue: &Queue, count: u32, list: In<Ref<Event>>) -> Result<Vec<Arc<Event>>> {
    const BAD_LIST: Error = Error::new(CL_INVALID_EVENT_WAIT_LIST, "the wait list is not a list of live events");
    let waits = if count == 0 && list.is_null() { Vec::new() } else { list.objects(count).or(Err(BAD_LIST))? };
    queue.check_ready(&waits)?;
    Ok(waits)
}

/// Checks the queue and the wait list, and only then makes the work, which may have effects.
#[inline]
pub fn enqueue(
    queue: Ref<Queue>,
    (wait_count, waits, event): (u32, In<Ref<Event>>, Out<Handle>),
    make: impl FnOnce(&Arc<Queue>) -> Result<Work>,
) -> Result<()> {
    let queue = queue.get()?;
    let waits = checked_waits(&queue, wait_count, waits)?;
    if let Some(made) = queue.enqueue(make(&queue)?, waits, !event.is_null())? {
        event.put(made.retain());
    }
    Ok(())
}

/// They return an error code.
macro_rules! calls {
    ($($(#[$note:meta])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> Result<()> $body:block)*) => {$(
        $(#[$note])*
        pub extern "C" fn $name($($parameter: $type),*) -> cl_int {
            $crate::entry::guard(stringify!($name), || $body).map_or_else(|error| error.code, |()| CL_SUCCESS)
        }
    )*};
}

/// They return a handle or an address, and end with a place for the error code.
macro_rules! constructors {
    ($($(#[$note:meta])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> Result<$made:ty> $body:block)*) => {$(
        $(#[$note])*
        pub extern "C" fn $name($($parameter: $type,)* code: Out<cl_int>) -> $made {
            let result = $crate::entry::guard::<$made>(stringify!($name), || $body);
            code.put(result.err().map_or(CL_SUCCESS, |error| error.code));
            result.unwrap_or_default()
        }
    )*};
}

/// They end with the room for the answer, its place, and a place for its size.
macro_rules! queries {
    ($($(#[$note:meta])* fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> Result<Info> $body:block)*) => {$(
        calls!($(#[$note])* fn $name($($parameter: $type,)* room: u64, place: Out<u8>, size: Out<u64>) -> Result<()> {
            let answer = || -> Result<Info> { $body };
            answer()?.deliver(room, place, size)
        });
    )*};
}

/// They start with a queue, and end with a wait list and a place for the event.
macro_rules! enqueues {
    ($(
        $(#[$note:meta])*
        fn $name:ident($queue:ident: &Queue $(, $parameter:ident: $type:ty)* $(,)?) -> Result<Work> $body:block
    )*) => {$(
        calls!($(#[$note])* fn $name(
            queue: Ref<Queue>, $($parameter: $type,)* wait_count: u32, waits: In<Ref<Event>>, event: Out<Handle>
        ) -> Result<()> {
            $crate::entry::enqueue(queue, (wait_count, waits, event), |$queue| $body)
        });
    )*};
}

/// They add a command to a command buffer, whose queue they get.
macro_rules! recordings {
    ($(fn $name:ident($queue:ident: &Queue $(, $parameter:ident: $type:ty)* $(,)?) -> Result<Work> $body:block)*) => {$(
        calls!(fn $name(
            recorder: Ref<ferrocl_runtime::CommandBuffer>, queue: Handle, properties: In<u64>, $($parameter: $type,)*
            wait_count: u32, waits: In<u32>, point: Out<u32>, mutable: Out<Handle>
        ) -> Result<()> {
            let ending = (wait_count, waits, point, mutable);
            $crate::command_buffer::record(recorder, queue, properties, ending, |$queue| $body)
        });
    )*};
}

/// They enqueue a command that a function of another name records.
macro_rules! recordable_enqueues {
    ($(#[recorded_by($recording:ident)] fn $name:ident $parameters:tt -> Result<Work> $body:block)*) => {$(
        enqueues!(fn $name $parameters -> Result<Work> $body);
        recordings!(fn $recording $parameters -> Result<Work> $body);
    )*};
}

macro_rules! reference_counting {
    ($type:ty, $retain:ident $(, $release:ident)?) => {
        calls!(
            fn $retain(object: Ref<$type>) -> Result<()> {
                object.get()?.retain();
                Ok(())
            }
            $(fn $release(object: Ref<$type>) -> Result<()> {
                object.get()?.release()
            })?
        );
    };
}
