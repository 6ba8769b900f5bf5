//! The one path that every call takes. All arguments and results in OpenCL are integers or pointers, so it sees words.

use opencl_sys::{CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE, CL_SUCCESS};

use crate::commands::{self, Command};
use crate::record::{Class, Record, now};
use crate::{log, tables};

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
    /// An object of so many bytes, which the call returns.
    Creates(Class, u64),
    Retains(u64),
    Releases(u64),
    /// May have waited for commands.
    Waits,
    /// Waits for all of a queue.
    Finishes(u64),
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
        self.name.starts_with("clRelease") || self.name == "clSVMFree"
    }

    fn builds(&self) -> bool {
        matches!(self.name, "clBuildProgram" | "clCompileProgram" | "clLinkProgram")
    }
}

/// Makes `observed`, which gives a table whose functions go through [`observe`].
macro_rules! functions {
    ($($name:ident($($parameter:ident),*) $(=> $effect:expr)?;)*) => {
        #[allow(non_camel_case_types, non_snake_case, unused_variables, unused_unsafe)]
        pub fn observed(mut table: opencl_sys::cl_icd::cl_icd_dispatch) -> opencl_sys::cl_icd::cl_icd_dispatch {
            use $crate::call::{Function, Word, observe};
            // Each parameter's name also stands for its type, which the table's field settles.
            $(
                unsafe extern "C" fn $name<$($parameter: Word,)* R: Word>($($parameter: $parameter),*) -> R {
                    let parameters = const { &[$((stringify!($parameter), $parameter::SHAPE)),*] };
                    let function = Function { name: stringify!($name), parameters, result: R::SHAPE };
                    // SAFETY: the field has this very type and is not null. The program vouches for its arguments,
                    // and an effect reads them only after the driver has accepted them.
                    unsafe {
                        let next: unsafe extern "C" fn($($parameter),*) -> R =
                            std::mem::transmute_copy(&$crate::tables().timed.$name);
                        let call = |[$($parameter),*]: [u64; _]| next($(Word::from_word($parameter)),*).word();
                        let effect = |[$($parameter),*]: [u64; _]| None$(.or(Some($effect)))?;
                        R::from_word(observe(&function, [$($parameter.word()),*], call, effect))
                    }
                }
                table.$name = table.$name.and(Some($name));
            )*
            table
        }
    };
}

/// # Safety
/// The arguments must be as the function demands.
pub unsafe fn observe<const N: usize>(
    function: &Function,
    given: [u64; N],
    call: impl FnOnce([u64; N]) -> u64,
    effect: impl Fn([u64; N]) -> Option<Effect>,
) -> u64 {
    let (mut own_code, mut own_event, mut passed) = (CL_SUCCESS, 0u64, given);
    let mut supply = |name, own: u64| {
        let argument = &mut passed[function.position(name)?];
        *argument = if *argument == 0 { own } else { *argument };
        Some(*argument)
    };
    let (code_at, event_at) =
        (supply("error", &raw mut own_code as u64), supply("new_event", &raw mut own_event as u64));
    // Once a handle is released, another thread may be given the same one, so this is recorded first.
    if function.releases()
        && let Some(Effect::Releases(handle)) = effect(given)
    {
        Record::Released { handle }.write();
    }
    let start = now();
    let result = call(passed);
    // SAFETY: the driver has written the code, and the event if it succeeded. The caller vouches for the rest.
    unsafe {
        let code =
            code_at.map(|at| *(at as *const i32)).or((function.result == Shape::Signed).then_some(result as i32));
        let succeeded = code.map_or(function.result == Shape::Nothing || result != 0, |code| code == CL_SUCCESS);
        let event = event_at.filter(|_| succeeded).map_or(0, |at| *(at as *const u64));
        log::call(function, &given, result, code);
        let refused_source = [CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE].map(Some);
        if function.builds() && (succeeded || refused_source.contains(&code)) {
            Record::Built { start, end: now() }.write();
        }
        if event != 0 && own_event == 0 {
            Record::Created { class: Class::Event, handle: event, bytes: 0 }.write();
            tables().below.clRetainEvent.map(|retain| retain(event as _));
        }
        match succeeded.then(|| effect(given)).flatten() {
            Some(Effect::Enqueues(command)) => commands::enqueued(given[0], command, start, event),
            Some(Effect::Creates(class, bytes)) => Record::Created { class, handle: result, bytes }.write(),
            Some(Effect::Retains(handle)) => Record::Retained { handle }.write(),
            Some(Effect::Waits) => commands::collect(None),
            Some(Effect::Finishes(queue)) => commands::collect(Some(queue)),
            Some(Effect::Releases(_) | Effect::Nothing) | None => {}
        }
    }
    result
}
