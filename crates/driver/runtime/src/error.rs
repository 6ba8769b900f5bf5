//! Why a call was refused.

use opencl_sys::{CL_MEM_OBJECT_ALLOCATION_FAILURE, CL_OUT_OF_RESOURCES, cl_int};

pub type Result<T> = std::result::Result<T, Error>;

/// The specification's error code, and what was wrong, for the log.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    pub code: cl_int,
    pub cause: &'static str,
}

impl Error {
    pub const PANIC: Self = Self::new(CL_OUT_OF_RESOURCES, "the driver met an internal error");

    pub const fn new(code: cl_int, cause: &'static str) -> Self {
        Self { code, cause }
    }
}

impl From<ferrocl_device::Error> for Error {
    fn from(error: ferrocl_device::Error) -> Self {
        match error {
            ferrocl_device::Error::OutOfMemory => Self::new(CL_MEM_OBJECT_ALLOCATION_FAILURE, "out of memory"),
            ferrocl_device::Error::Lost(_) => Self::new(CL_OUT_OF_RESOURCES, "the device is lost"),
            _ => Self::new(CL_OUT_OF_RESOURCES, "the device failed"),
        }
    }
}

/// Returns an error.
#[macro_export]
macro_rules! refuse {
    ($code:expr, $cause:expr) => {
        return Err($crate::Error::new($code, $cause))
    };
}

/// Returns an error unless a rule holds.
#[macro_export]
macro_rules! ensure {
    ($rule:expr, $code:expr, $cause:expr) => {
        let holds: bool = $rule;
        if !holds {
            return Err($crate::Error::new($code, $cause));
        }
    };
}
