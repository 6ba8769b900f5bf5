//! CUDA graphs whose nodes run one after the other.
//!
//! They are built node by node. While a stream is being captured, the host's `cuCtxSynchronize` would fail.

use ferrocl_device::Result;

use super::api::{self, BoxCopy, Handle, MemsetNode, Status, fetch};
use super::launch::{KernelLaunch, Parameters};
use super::{Context, Current};

pub(super) struct Graph {
    context: &'static Context,
    handle: Handle,
    nodes: Vec<Handle>,
}

impl Graph {
    pub fn new(current: &Current) -> Result<Self> {
        // SAFETY: a context is current.
        let handle = fetch(|graph| unsafe { api::cuGraphCreate(graph, 0) })?;
        Ok(Self { context: current.context, handle, nodes: Vec::new() })
    }

    /// `add` gets the place for the node, the graph, and the list of nodes to follow with its length.
    fn append(&mut self, add: impl FnOnce(&mut Handle, Handle, Option<&Handle>, usize) -> Status) -> Result<()> {
        let last = self.nodes.last();
        let node = fetch(|node| add(node, self.handle, last, last.is_some().into()))?;
        self.nodes.push(node);
        Ok(())
    }

    /// # Safety
    /// The parameters must be those of the launch's function, which must be loaded.
    pub unsafe fn add_launch(&mut self, _: &Current, launch: &KernelLaunch, parameters: Parameters<'_>) -> Result<()> {
        launch.as_node(parameters, |launch| {
            // SAFETY: the graph and its nodes are live, and the caller vouches for the launch.
            self.append(|node, graph, last, count| unsafe {
                api::cuGraphAddKernelNode_v2(node, graph, last, count, launch)
            })
        })
    }

    pub fn add_copy(&mut self, current: &Current, copy: &BoxCopy) -> Result<()> {
        // SAFETY: the graph and its nodes are live, and nothing runs yet.
        self.append(|node, graph, last, count| unsafe {
            api::cuGraphAddMemcpyNode(node, graph, last, count, copy, current.context.handle)
        })
    }

    pub fn add_memset(&mut self, current: &Current, memset: &MemsetNode) -> Result<()> {
        // SAFETY: the graph and its nodes are live, and nothing runs yet.
        self.append(|node, graph, last, count| unsafe {
            api::cuGraphAddMemsetNode(node, graph, last, count, memset, current.context.handle)
        })
    }

    pub fn instantiate(&self, _: &Current) -> Result<Replay> {
        // SAFETY: the graph is live.
        let handle = fetch(|made| unsafe { api::cuGraphInstantiateWithFlags(made, self.handle, 0) })?;
        Ok(Replay { context: self.context, handle })
    }

    /// Changes a node in what was made from this graph. Launches of that which are under way stay as they are.
    ///
    /// # Safety
    /// As for [`Self::add_launch`]. The node's old function must still be loaded too.
    pub unsafe fn set_launch(
        &self,
        replay: &mut Replay,
        index: usize,
        launch: &KernelLaunch,
        parameters: Parameters<'_>,
    ) -> Result<()> {
        // SAFETY: by the caller's promise.
        let set =
            |launch: &_| unsafe { api::cuGraphExecKernelNodeSetParams_v2(replay.handle, self.nodes[index], launch) };
        launch.as_node(parameters, set).check()
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the graph is this value's own.
        self.context.release(|| unsafe { api::cuGraphDestroy(self.handle) });
    }
}

/// An executable CUDA graph.
pub struct Replay {
    context: &'static Context,
    handle: Handle,
}

impl Replay {
    /// # Safety
    /// All that the nodes name must be valid until the stream has done them.
    pub(super) unsafe fn send(&mut self, _: &Current, stream: Handle) -> Result<()> {
        self.context.check()?;
        // SAFETY: by the caller's promise.
        unsafe { api::cuGraphLaunch(self.handle, stream) }.check()
    }
}

impl Drop for Replay {
    fn drop(&mut self) {
        // SAFETY: the graph is this value's own. The driver keeps it until its launches have ended.
        self.context.release(|| unsafe { api::cuGraphExecDestroy(self.handle) });
    }
}
