//! Reads SPIR-V for OpenCL, with no LLVM: the driver inspects a module, and the compiler translates it to the text of
//! portable IR. Any input gives a result or an error, in time and memory that [`limits`] bounds.

macro_rules! invalid {
    ($($message:tt)*) => { $crate::Error { message: format!($($message)*), has_place: false } };
}

mod binary;
mod inspect;
pub mod limits;
mod support;
mod translate;

use std::fmt;

pub use inspect::{Summary, inspect};
pub use support::{VERSIONS, capabilities, extensions};
pub use translate::{HOST_ACCESS, REFUSAL, translate};

/// Why a module was refused, as a line for the build log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    message: String,
    /// Whether the message names its instruction already.
    has_place: bool,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

type Result<T> = std::result::Result<T, Error>;
