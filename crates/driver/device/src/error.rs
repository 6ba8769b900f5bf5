//! How a device fails.

use std::fmt;

use serde::{Deserialize, Serialize};

pub type Result<T> = std::result::Result<T, Error>;

/// The text goes to the context's callback.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Error {
    OutOfMemory,
    /// The command could not start: it needs too much, or its code could not be made.
    OutOfResources(String),
    /// The command went wrong as it ran.
    Fault(String),
    /// The device has [gone for good](crate::Device::is_lost), with all that only it held.
    Lost(String),
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::OutOfMemory => formatter.write_str("the device is out of memory"),
            Self::OutOfResources(cause) | Self::Fault(cause) => formatter.write_str(cause),
            Self::Lost(cause) => write!(formatter, "the device is lost: {cause}"),
        }
    }
}

impl std::error::Error for Error {}
