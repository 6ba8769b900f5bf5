//! Owning wrappers around the CUDA driver API. What takes a [`Current`] needs its context to be the thread's own.

mod api;
mod burst;
mod card;
mod context;
mod event;
mod graph;
mod launch;
mod memory;
mod module;
mod queue;
mod trap;

pub use card::{Attribute, Card, cards};
pub use context::{Context, Current, LazyCurrent};
pub use event::Event;
pub use graph::Replay;
pub use launch::{Parameters, Shape};
pub use memory::{Memory, Registration, Texture, TextureFormat, Wrap, is_reachable};
pub use module::{Function, assemble};
pub use queue::{Checkpoint, Queue};
