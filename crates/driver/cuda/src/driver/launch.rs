//! One CUDA launch, for a stream or for a graph.

use std::ptr;

use ferrocl_abi::launch::Grid;
use ferrocl_device::Result;
use smallvec::SmallVec;

use super::api::{self, Handle, KernelNode, LaunchAttribute, LaunchConfiguration};

const CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION: u32 = 6;

/// The size of one CUDA launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub blocks: [u32; 3],
    pub threads: [u32; 3],
}

/// A kernel takes the arguments that lie at these offsets of a block, and then the grid.
#[derive(Clone, Copy)]
pub struct Parameters<'a> {
    pub block: &'a [u8],
    pub offsets: &'a [u32],
    pub grid: &'a Grid,
}

impl Parameters<'_> {
    fn addresses(&self) -> SmallVec<[*const u8; 16]> {
        let arguments = self.offsets.iter().map(|&offset| self.block[offset as usize..].as_ptr());
        arguments.chain([ptr::from_ref(self.grid).cast()]).collect()
    }
}

/// All of a launch but its parameters.
#[derive(Clone, Copy)]
pub(super) struct KernelLaunch {
    pub function: Handle,
    pub shape: Shape,
    pub shared_bytes: u32,
    /// The kernel may start before the one ahead of it has ended, and waits for that by itself.
    pub is_early: bool,
}

impl KernelLaunch {
    /// # Safety
    /// The parameters must be the function's. It and all that they name must outlive the launch.
    pub unsafe fn send(&self, stream: Handle, parameters: Parameters<'_>) -> Result<()> {
        const START_EARLY: LaunchAttribute = LaunchAttribute {
            id: CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION,
            value: [1, 0, 0, 0, 0, 0, 0, 0],
        };
        let Self { function, shape: Shape { blocks, threads }, shared_bytes, is_early } = *self;
        let (attributes, attribute_count) = (&START_EARLY, is_early.into());
        let configuration = LaunchConfiguration { blocks, threads, shared_bytes, stream, attributes, attribute_count };
        // SAFETY: by the caller's promise.
        unsafe { api::cuLaunchKernelEx(&configuration, function, parameters.addresses().as_ptr(), ptr::null()) }.check()
    }

    /// The record is valid during the call.
    pub fn as_node<T>(&self, parameters: Parameters<'_>, call: impl FnOnce(&KernelNode) -> T) -> T {
        let Self { function, shape: Shape { blocks, threads }, shared_bytes, .. } = *self;
        let addresses = parameters.addresses();
        call(&KernelNode { function, blocks, threads, shared_bytes, parameters: addresses.as_ptr(), unused: [0; 3] })
    }
}
