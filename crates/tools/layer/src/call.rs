//! The one path that every call takes. All arguments and results in OpenCL are integers or pointers, so it sees words.

use std::ffi::CStr;
use std::ops::Range;
use std::slice;

use opencl_sys::CL_SUCCESS;

use crate::commands::{self, Command};
use crate::record::{Class, Record, now};
use crate::{extensions, kernels, log, memory, objects, programs, tables, transfers};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Signed,
    Unsigned,
    Pointer,
    Nothing,
}

pub trait Word: Copy {
    const SHAPE: Shape;
    fn word(self) -> u64;
    /// # Safety
    /// The word must be a value of this type.
    unsafe fn from_word(word: u64) -> Self;
}

macro_rules! words {
    ($([$($generic:ident)*] $type:ty: $shape:ident,)*) => {$(
        impl<$($generic),*> Word for $type {
            const SHAPE: Shape = Shape::$shape;

            fn word(self) -> u64 {
                let mut word = 0;
                // SAFETY: each of these types is at most a word of plain bytes.
                unsafe { (&raw mut word).cast::<Self>().write(self) };
                word
            }

            unsafe fn from_word(word: u64) -> Self {
                // SAFETY: as above, and the caller vouches for the value.
                unsafe { std::mem::transmute_copy(&word) }
            }
        }
    )*};
}

words! {
    [] (): Nothing,
    [] i32: Signed,
    [] u32: Unsigned,
    [] u64: Unsigned,
    [] usize: Unsigned,
    [T] *const T: Pointer,
    [T] *mut T: Pointer,
    [A] Option<unsafe extern "C" fn(A)>: Pointer,
    [A B] Option<unsafe extern "C" fn(A, B)>: Pointer,
    [A B C] Option<unsafe extern "C" fn(A, B, C)>: Pointer,
    [A B C D] Option<unsafe extern "C" fn(A, B, C, D)>: Pointer,
}

/// What a call that succeeded means for the profile.
pub enum Effect {
    /// A command, on the queue that is the first argument.
    Enqueues(Command),
    /// A command on this queue.
    EnqueuesOn(u64, Command),
    /// An object of so many bytes, which the call returns.
    Creates(Class, u64),
    Retains(u64),
    Releases(u64),
    /// May have waited for commands.
    Waits,
    /// Waits for all of a queue.
    Finishes(u64),
    /// Returns the address of the extension function that has this name.
    LooksUp(u64),
    Nothing,
}

pub struct Function {
    pub name: &'static str,
    /// A parameter called `error` takes the error code, and one called `new_event` the command's event.
    pub parameters: &'static [(&'static str, Shape)],
    pub result: Shape,
}

impl Function {
    pub fn position(&self, parameter: &str) -> Option<usize> {
        self.parameters.iter().rposition(|(name, _)| *name == parameter)
    }

    fn releases(&self) -> bool {
        self.name.starts_with("clRelease") || self.name.ends_with("FreeINTEL") || self.name == "clSVMFree"
    }
}

/// A call that has returned.
pub struct Call<'a> {
    pub function: &'a Function,
    /// As the program passed them.
    pub arguments: &'a [u64],
    pub result: u64,
    /// None for a function that has no error code.
    pub code: Option<i32>,
    pub time: Range<u64>,
}

impl Call<'_> {
    /// Zero if the function has no such parameter.
    pub fn get(&self, parameter: &str) -> u64 {
        self.function.position(parameter).map_or(0, |at| self.arguments[at])
    }

    pub fn has_succeeded(&self) -> bool {
        self.code.map_or(self.function.result == Shape::Nothing || self.result != 0, |code| code == CL_SUCCESS)
    }

    /// The handles in an array.
    ///
    /// # Safety
    /// The driver must have accepted the array.
    pub unsafe fn list(&self, array: &str, count: &str) -> &[u64] {
        // SAFETY: the caller vouches for it.
        unsafe { words(self.get(array), self.get(count)) }
    }

    fn waits(&self) -> bool {
        matches!(self.function.name, "clFinish" | "clWaitForEvents" | "clMemBlockingFreeINTEL")
            || self.get("blocking") != 0
    }

    /// A program may well ask for a function that the driver lacks.
    fn record_failure(&self) {
        if self.get("function_name") == 0 {
            let name = Some(self.get("kernel_name")).filter(|&name| name != 0).and_then(memory::text);
            let kernel = name.or_else(|| kernels::name(self.get("kernel")));
            Record::Failed { call: self.function.name.into(), code: self.code, kernel, at: self.time.start }.write();
        }
    }
}

/// # Safety
/// Unless it is null, `array` must hold so many words.
pub unsafe fn words<'a>(array: u64, count: u64) -> &'a [u64] {
    // SAFETY: the caller vouches for it.
    if array == 0 { &[] } else { unsafe { slice::from_raw_parts(array as *const u64, count as usize) } }
}

/// The body of a function that stands for `$next`, and goes through [`observe`].
macro_rules! observed_call {
    ($next:expr, $name:ident($($parameter:ident: $type:ty),*) -> $result:ty $(=> $effect:expr)?) => {{
        use $crate::call::{Function, Word, observe};
        let parameters = const { &[$((stringify!($parameter), <$type as Word>::SHAPE)),*] };
        let function = Function { name: stringify!($name), parameters, result: <$result as Word>::SHAPE };
        let given: [u64; _] = [$($parameter.word()),*];
        // SAFETY: the next function has this very type and is not null. The program vouches for its arguments, and an
        // effect reads them only after the driver has accepted them.
        unsafe {
            let next: unsafe extern "C" fn($($type),*) -> $result = std::mem::transmute_copy(&$next);
            let call = |passed: &[u64]| {
                let [$($parameter),*] = *passed else { unreachable!("a call keeps its number of arguments") };
                next($(Word::from_word($parameter)),*).word()
            };
            let [$($parameter),*] = given;
            let effect = || None$(.or(Some($effect)))?;
            <$result as Word>::from_word(observe(&function, &given, &call, &effect))
        }
    }};
}

/// Makes `observed`, which gives a table whose functions go through [`observe`].
macro_rules! functions {
    ($($name:ident($($parameter:ident),*) $(=> $effect:expr)?;)*) => {
        #[allow(non_camel_case_types, non_snake_case, unused_variables, unused_unsafe)]
        pub fn observed(mut table: opencl_sys::cl_icd::cl_icd_dispatch) -> opencl_sys::cl_icd::cl_icd_dispatch {
            use $crate::call::Word;
            // Each parameter's name also stands for its type, which the table's field settles.
            $(
                unsafe extern "C" fn $name<$($parameter: Word,)* R: Word>($($parameter: $parameter),*) -> R {
                    observed_call!($crate::tables().timed.$name, $name($($parameter: $parameter),*) -> R $(=> $effect)?)
                }
                table.$name = table.$name.and(Some($name));
            )*
            table
        }
    };
}

/// # Safety
/// The arguments must be as the function demands.
pub unsafe fn observe(
    function: &Function,
    given: &[u64],
    next: &dyn Fn(&[u64]) -> u64,
    effect: &dyn Fn() -> Option<Effect>,
) -> u64 {
    let (mut own_code, mut own_event, mut passed) = (CL_SUCCESS, 0u64, given.to_vec());
    let mut supply = |name, own: u64| {
        let argument = &mut passed[function.position(name)?];
        *argument = if *argument == 0 { own } else { *argument };
        Some(*argument)
    };
    let (code_at, event_at) =
        (supply("error", &raw mut own_code as u64), supply("new_event", &raw mut own_event as u64));
    // Once a handle is released, another thread may be given the same one, so this is recorded first.
    if function.releases()
        && let Some(Effect::Releases(handle)) = effect()
    {
        Record::Released { handle, at: now() }.write();
    }
    let start = now();
    let result = next(&passed);
    let time = start..now();
    // SAFETY: the driver has written the code, and the event if it succeeded. The caller vouches for the rest.
    unsafe {
        let code =
            code_at.map(|at| *(at as *const i32)).or((function.result == Shape::Signed).then_some(result as i32));
        let mut call = Call { function, arguments: given, result, code, time };
        if call.has_succeeded() {
            let event = event_at.map_or(0, |at| *(at as *const u64));
            if event != 0 && own_event == 0 {
                objects::created(Class::Event, event, 0, &call);
                tables().below.clRetainEvent.map(|retain| retain(event as _));
            }
            apply(effect().unwrap_or(Effect::Nothing), &mut call, event);
        } else {
            call.record_failure();
        }
        programs::record_build(&call);
        transfers::follow_reads(&call);
        if call.waits() {
            Record::Waited { call: function.name.into(), start, end: call.time.end }.write();
        }
        log::call(&call);
        call.result
    }
}

/// # Safety
/// The call must have succeeded. The layer takes over one reference to `event`, unless that is null.
unsafe fn apply(effect: Effect, call: &mut Call, event: u64) {
    // SAFETY: the driver has accepted the arguments.
    unsafe {
        match effect {
            Effect::Enqueues(command) => apply(Effect::EnqueuesOn(call.arguments[0], command), call, event),
            Effect::EnqueuesOn(queue, mut command) => {
                command.detail = command.detail.or_else(|| transfers::detail(call));
                commands::enqueued(queue, command, call.time.start, event);
            }
            Effect::Creates(class, bytes) => objects::created(class, call.result, bytes, call),
            Effect::Retains(handle) => Record::Retained { handle }.write(),
            Effect::Waits => commands::collect(None),
            Effect::Finishes(queue) => commands::collect(Some(queue)),
            Effect::LooksUp(name) => call.result = extensions::observed(CStr::from_ptr(name as _), call.result),
            Effect::Releases(_) | Effect::Nothing => {}
        }
    }
}
