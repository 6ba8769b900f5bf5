//! What outlasts a launch.
//!
//! Each buffer, image and shared allocation is a [`Region`], which knows its unset bytes and its maps. A command leaves
//! a `footprint` on each region: the very bytes that it read and wrote. When it ends, those are compared with the
//! footprints of earlier commands, and `commands` tells whether anything ordered the two.
//!
//! The lock of the commands comes before that of a region.

mod byte_set;
mod commands;
mod effect;
mod footprint;
mod region;

pub use commands::{CommandId, QueueOrder, Turn};
pub use effect::{Effect, Part};
pub(crate) use footprint::{Footprint, Party, Touch, Touched};
pub use region::Region;
