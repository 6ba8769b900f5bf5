//! What can go wrong.

use std::fmt;
use std::path::PathBuf;

/// The result of every fallible call in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

const HOW_TO_GET_A_DRIVER: &str = "Install an OpenCL driver, such as Ferrocl's Debian package, tarball or wheel, and \
    register it or start this program with `ferrocl run --`. `ferrocl doctor` tells why a driver is not seen";

/// What went wrong. `Debug` prints the same message as `Display`, so that it reads well when `main` returns it.
#[derive(Clone, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The ICD loader or a driver could not be loaded.
    #[error("cannot load {}: {reason}. {HOW_TO_GET_A_DRIVER}", path.display())]
    NoDriver {
        /// The library or `.icd` file.
        path: PathBuf,
        /// Why it failed.
        reason: String,
    },
    /// No device passed a filter.
    #[error("no OpenCL device{wanted} was found. {}", alternatives(available))]
    NoDevice {
        /// The filter, in words.
        wanted: String,
        /// The names of the devices that there are.
        available: Vec<String>,
    },
    /// The driver is too old for a call.
    #[error("the driver lacks {name}; it needs a newer version of OpenCL")]
    MissingFunction {
        /// The C function.
        name: &'static str,
    },
    /// The driver returned an error code.
    #[error("{call} failed with {code}: {}", code.cause())]
    Call {
        /// The C function.
        call: &'static str,
        /// What it returned.
        code: Code,
    },
    /// A program did not build.
    #[error("the program did not build ({code}):\n{log}")]
    Build {
        /// What the driver returned.
        code: Code,
        /// The compiler's messages.
        log: String,
    },
    /// A program has no kernel of some name.
    #[error("the program has no kernel `{name}`; it has: {}", available.join(", "))]
    NoKernel {
        /// The name asked for.
        name: String,
        /// The names that there are.
        available: Vec<String>,
    },
    /// A kernel was given too many arguments or too few.
    #[error("kernel `{kernel}` takes {expected} arguments, and was given {given}")]
    ArgumentCount {
        /// The kernel's name.
        kernel: String,
        /// How many it takes.
        expected: usize,
        /// How many it was given.
        given: usize,
    },
    /// An argument does not suit its parameter.
    #[error("argument {index}{} of kernel `{kernel}`: {problem}", name.as_ref().map_or(String::new(), |name| format!(" (`{name}`)")))]
    Argument {
        /// The kernel's name.
        kernel: String,
        /// The position of the argument, from zero.
        index: usize,
        /// The parameter's name, if the driver knows it.
        name: Option<String>,
        /// What is wrong with it.
        problem: String,
    },
    /// Two lengths that must agree do not.
    #[error("{what} has {given} elements, and must have {expected}")]
    Length {
        /// The data in question.
        what: &'static str,
        /// The length that is needed.
        expected: usize,
        /// Its length.
        given: usize,
    },
    /// Memory is mapped, so the host alone may use it.
    #[error("the memory is mapped; drop its map first")]
    Mapped,
    /// The device cannot do something.
    #[error("{0}")]
    Unsupported(String),
    /// An argument of a call makes no sense.
    #[error("{0}")]
    Invalid(String),
}

fn alternatives(available: &[String]) -> String {
    match available {
        [] => HOW_TO_GET_A_DRIVER.into(),
        _ => format!("There is: {}", available.join("; ")),
    }
}

impl Error {
    /// The OpenCL error code, if the driver returned one.
    pub fn code(&self) -> Option<Code> {
        match self {
            Self::Call { code, .. } | Self::Build { code, .. } => Some(*code),
            _ => None,
        }
    }

    pub(crate) fn check_length(what: &'static str, expected: usize, given: usize) -> Result<()> {
        if expected == given { Ok(()) } else { Err(Self::Length { what, expected, given }) }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// An OpenCL error code.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Code(pub i32);

impl Code {
    /// Turns what the C function `call` returned into a result.
    #[inline]
    pub fn check(self, call: &'static str) -> Result<()> {
        if self.0 == 0 { Ok(()) } else { Err(Error::Call { call, code: self }) }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.write_str(name),
            None => write!(f, "error {}", self.0),
        }
    }
}

impl fmt::Debug for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

macro_rules! codes {
    ($($number:literal $name:ident $cause:literal,)*) => {
        impl Code {
            $(#[doc = concat!("Likely cause: ", $cause, ".")] pub const $name: Self = Self($number);)*

            /// The name in the C headers, such as `CL_INVALID_VALUE`.
            pub fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some(concat!("CL_", stringify!($name))),)*
                    _ => None,
                }
            }

            /// The likely cause, in words.
            pub fn cause(self) -> &'static str {
                match self.0 {
                    $($number => $cause,)*
                    _ => "the code is the vendor's own",
                }
            }
        }
    };
}

codes! {
    0 SUCCESS "nothing went wrong",
    -1 DEVICE_NOT_FOUND "the platform has no device of that type",
    -2 DEVICE_NOT_AVAILABLE "the device is switched off or held by another process",
    -3 COMPILER_NOT_AVAILABLE "the driver has no compiler, and loads only binaries",
    -4 MEM_OBJECT_ALLOCATION_FAILURE "the device's memory is full",
    -5 OUT_OF_RESOURCES "a kernel needs too many registers or too much local memory, or an earlier one faulted",
    -6 OUT_OF_HOST_MEMORY "the host's memory is full",
    -7 PROFILING_INFO_NOT_AVAILABLE "the queue was made without profiling, or the command is not complete",
    -8 MEM_COPY_OVERLAP "the source and the destination overlap",
    -9 IMAGE_FORMAT_MISMATCH "the two images differ in format",
    -10 IMAGE_FORMAT_NOT_SUPPORTED "the device lacks this image format",
    -11 BUILD_PROGRAM_FAILURE "the source has errors, which the build log lists",
    -12 MAP_FAILURE "the region cannot be mapped into the host's address space",
    -13 MISALIGNED_SUB_BUFFER_OFFSET "a slice given to a kernel must start at a multiple of the device's base alignment",
    -14 EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST "a command that was waited for has failed",
    -15 COMPILE_PROGRAM_FAILURE "the source has errors, which the build log lists",
    -16 LINKER_NOT_AVAILABLE "the driver has no linker",
    -17 LINK_PROGRAM_FAILURE "a symbol is missing or defined twice",
    -18 DEVICE_PARTITION_FAILED "the device cannot be divided that way",
    -19 KERNEL_ARG_INFO_NOT_AVAILABLE "the program was not built from source with -cl-kernel-arg-info",
    -30 INVALID_VALUE "a size, offset, flag or query is out of range or unknown to this driver",
    -31 INVALID_DEVICE_TYPE "the device type is unknown",
    -32 INVALID_PLATFORM "the platform is not one of this driver's",
    -33 INVALID_DEVICE "the device is not part of the context",
    -34 INVALID_CONTEXT "the objects belong to different contexts",
    -35 INVALID_QUEUE_PROPERTIES "the device does not offer this kind of queue",
    -36 INVALID_COMMAND_QUEUE "the queue was released, or an earlier kernel on it faulted",
    -37 INVALID_HOST_PTR "the host pointer and the memory flags disagree",
    -38 INVALID_MEM_OBJECT "a buffer or image is of the wrong kind, or was released",
    -39 INVALID_IMAGE_FORMAT_DESCRIPTOR "the channel order and the channel type do not go together",
    -40 INVALID_IMAGE_SIZE "the image is empty or larger than the device allows",
    -41 INVALID_SAMPLER "the argument is not a sampler",
    -42 INVALID_BINARY "the binary is damaged, or is for another device or driver",
    -43 INVALID_BUILD_OPTIONS "a build option is unknown or malformed",
    -44 INVALID_PROGRAM "the program is of the wrong kind, or was released",
    -45 INVALID_PROGRAM_EXECUTABLE "the program was not built for this device",
    -46 INVALID_KERNEL_NAME "the program has no kernel of that name",
    -47 INVALID_KERNEL_DEFINITION "the kernel's signature differs between devices",
    -48 INVALID_KERNEL "the kernel was released",
    -49 INVALID_ARG_INDEX "the kernel has fewer parameters",
    -50 INVALID_ARG_VALUE "the argument is of the wrong kind for the parameter",
    -51 INVALID_ARG_SIZE "the argument's size is not the parameter's",
    -52 INVALID_KERNEL_ARGS "an argument was not set",
    -53 INVALID_WORK_DIMENSION "a launch has one, two or three dimensions",
    -54 INVALID_WORK_GROUP_SIZE "the local size is too large, does not divide the global size, or is not the required one",
    -55 INVALID_WORK_ITEM_SIZE "a side of the local size is larger than the device allows",
    -56 INVALID_GLOBAL_OFFSET "the offset plus the global size overflows",
    -57 INVALID_EVENT_WAIT_LIST "an event in the wait list is not valid",
    -58 INVALID_EVENT "the event is of the wrong kind, or was released",
    -59 INVALID_OPERATION "the device or the object's state does not allow this",
    -60 INVALID_GL_OBJECT "the OpenGL object does not exist or has no storage",
    -61 INVALID_BUFFER_SIZE "the size is zero or above the device's largest allocation",
    -62 INVALID_MIP_LEVEL "the texture has no such level",
    -63 INVALID_GLOBAL_WORK_SIZE "the global size is larger than the device can count",
    -64 INVALID_PROPERTY "a property is unknown, repeated or has a bad value",
    -65 INVALID_IMAGE_DESCRIPTOR "the image's sizes or pitches are not valid",
    -66 INVALID_COMPILER_OPTIONS "a compiler option is unknown or malformed",
    -67 INVALID_LINKER_OPTIONS "a linker option is unknown or malformed",
    -68 INVALID_DEVICE_PARTITION_COUNT "more compute units were asked for than the device has",
    -69 INVALID_PIPE_SIZE "the pipe is empty or its packets are too large",
    -70 INVALID_DEVICE_QUEUE "the argument is not an on-device queue",
    -71 INVALID_SPEC_ID "the module has no specialisation constant with that id",
    -72 MAX_SIZE_RESTRICTION_EXCEEDED "a buffer is larger than the module says that it may be",
    -1000 INVALID_GL_SHAREGROUP_REFERENCE_KHR "the OpenGL context is not valid",
    -1001 PLATFORM_NOT_FOUND_KHR "no OpenCL driver is installed",
}
