//! Owning wrappers around the CUDA driver API. What takes a [`Current`] needs its context to be the thread's own.

mod api;
mod assembler;
mod context;
mod device;
mod event;
mod graph;
mod graph_batch;
mod launch;
mod memory;
mod module;
mod stream;
mod trap;

pub use assembler::{Assembled, AssemblerOptions, assemble};
pub use context::{Context, Current, LazyCurrent};
pub use device::{Attribute, CudaDevice, devices};
pub use event::Event;
pub use graph::Replay;
pub use launch::{Parameters, Shape};
pub use memory::{Memory, Registration, Texture, TextureFormat, Wrap, is_reachable};
pub use module::Function;
pub use stream::{Checkpoint, CudaStream};
