//! The run-time library of `ferrocl check`, a sanitizer for kernels. It is linked into the driver.
//!
//! | Module | Job |
//! | --- | --- |
//! | `kernel` | Answers a checked kernel, which asks before each access and around each barrier |
//! | `host` | Keeps what outlasts a launch: which bytes of a buffer are set or mapped, and the order of commands |
//! | [`gpu`] | Warns of launches that a GPU would refuse |
//! | [`settings`] | What the user has asked of the command |
//! | [`record`] | Appends each fault to a file, which the command reads when the program has ended |
//!
//! A race is two accesses of which neither happens before the other, whatever their timing.

pub mod gpu;
mod host;
mod kernel;
pub mod record;
pub mod settings;

pub use host::{CommandId, Effect, Part, QueueOrder, Region, Turn};
pub use kernel::Checker;

/// Whether the program runs under `ferrocl check`.
#[inline]
pub fn is_on() -> bool {
    ferrocl_os::settings::check_records().is_some()
}
