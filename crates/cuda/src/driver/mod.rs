//! Owning wrappers around the CUDA driver API. What takes a [`Current`] needs its context to be the thread's own.

mod api;
mod burst;
mod card;
mod memory;
mod module;
mod queue;

pub use card::{Attribute, Card, Context, Current, cards};
pub use memory::{Memory, Registration, Texture, TextureFormat, Wrap, is_reachable};
pub use module::{Function, Shape, assemble};
pub use queue::{Event, Queue, Replay};
