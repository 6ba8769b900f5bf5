//! Sends a long run of launches as a graph that is filled again and again. Changing a node takes the host a sixth of
//! the time of a launch.

use std::mem;

use ferrocl_device::{Error, Result};

use super::api::{self, Handle, KernelNode, fetch};
use super::{Context, Current};

/// Making the graph costs as much as many launches, so shorter runs go without.
const DIRECT_LAUNCHES: u32 = 256;
const NODES: usize = 32;

/// The launches on a stream since it was last given anything else.
#[derive(Default)]
pub struct Burst {
    direct: u32,
    chain: Option<Chain>,
    /// Launches that were taken have been lost, so nothing after them may seem to succeed.
    failure: Option<Error>,
}

struct Chain {
    context: &'static Context,
    graph: Handle,
    nodes: Vec<Handle>,
    executable: Option<Handle>,
    /// How many nodes hold a launch that has not been sent.
    filled: usize,
}

impl Burst {
    /// Tells whether it has taken the launch, which may then be held back until [`Burst::end`].
    ///
    /// # Safety
    /// The launch's function and memory must stay valid until the burst has ended and the stream has done it.
    pub unsafe fn offer(&mut self, current: &Current, stream: Handle, launch: &KernelNode) -> Result<bool> {
        self.failure.clone().map_or(Ok(()), Err)?;
        if self.direct < DIRECT_LAUNCHES {
            self.direct += 1;
            return Ok(false);
        }
        let chain = match &mut self.chain {
            Some(chain) => chain,
            None => self.chain.insert(Chain::new(current)?),
        };
        // SAFETY: by the caller's promise.
        unsafe { chain.add(launch) }?;
        if chain.filled == NODES {
            chain.send(stream).inspect_err(|error| self.failure = Some(error.clone()))?;
        }
        Ok(true)
    }

    pub fn end(&mut self, _: &Current, stream: Handle) -> Result<()> {
        self.failure.clone().map_or(Ok(()), Err)?;
        let chain = mem::take(self).chain.filter(|chain| chain.filled > 0);
        chain.map_or(Ok(()), |mut chain| chain.send(stream)).inspect_err(|error| self.failure = Some(error.clone()))
    }
}

impl Chain {
    fn new(current: &Current) -> Result<Self> {
        // SAFETY: a context is current.
        let graph = fetch(|graph| unsafe { api::cuGraphCreate(graph, 0) })?;
        Ok(Self { context: current.context, graph, nodes: Vec::new(), executable: None, filled: 0 })
    }

    unsafe fn add(&mut self, launch: &KernelNode) -> Result<()> {
        if let Some(executable) = self.executable {
            // SAFETY: the node is of this graph. Launches of it that are under way keep their parameters.
            unsafe { api::cuGraphExecKernelNodeSetParams_v2(executable, self.nodes[self.filled], launch) }.check()?;
        } else {
            let before = &self.nodes[self.filled.saturating_sub(1)..];
            // SAFETY: the graph is live, and `before` holds its last node if it has any.
            let add = |node: &mut _| unsafe {
                api::cuGraphAddKernelNode_v2(node, self.graph, before.first(), before.len(), launch)
            };
            self.nodes.push(fetch(add)?);
        }
        self.filled += 1;
        Ok(())
    }

    /// Nodes that are left over stay disabled, so only the last sending may have any.
    fn send(&mut self, stream: Handle) -> Result<()> {
        // SAFETY: the graph is live.
        let instantiate = || fetch(|made| unsafe { api::cuGraphInstantiateWithFlags(made, self.graph, 0) });
        let executable = *self.executable.insert(self.executable.map_or_else(instantiate, Ok)?);
        for &node in &self.nodes[mem::take(&mut self.filled)..] {
            // SAFETY: the node is of this graph.
            unsafe { api::cuGraphNodeSetEnabled(executable, node, 0) }.check()?;
        }
        // SAFETY: those who offered the launches keep them valid.
        unsafe { api::cuGraphLaunch(executable, stream) }.check()
    }
}

impl Drop for Chain {
    fn drop(&mut self) {
        // SAFETY: both are this value's own. The driver keeps an executable graph until its launches have ended.
        self.context.release(|| unsafe {
            self.executable.into_iter().for_each(|executable| api::cuGraphExecDestroy(executable).ignore());
            api::cuGraphDestroy(self.graph)
        });
    }
}
