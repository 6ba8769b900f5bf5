//! Sends a long run of launches as a graph that is filled again and again. Changing a node takes the host a sixth of
//! the time of a launch.
//!
//! A launch is held as a copy until there are enough for a graph. Those that are left over, and those of a graph that
//! the driver refuses, go out one by one.

use std::ops::Range;

use ferrocl_abi::launch::Grid;
use ferrocl_device::{Error, Result};
use ferrocl_os::settings;

use super::api::Handle;
use super::graph::{Graph, Replay};
use super::launch::{KernelLaunch, Parameters};
use super::{Current, LazyCurrent};

/// Making the graph costs as much as many launches, so shorter runs go without.
const DIRECT_LAUNCHES: u32 = 256;
const NODES: usize = 32;

/// The launches on a stream since it was last given anything else.
#[derive(Default)]
pub struct GraphBatch {
    direct: u32,
    held: HeldLaunches,
    graph: Option<(Graph, Replay)>,
    /// A held launch was refused. Nothing more is sent until somebody has taken this.
    refusal: Option<Error>,
}

#[derive(Default)]
struct HeldLaunches {
    launches: Vec<Held>,
    blocks: Vec<u8>,
    offsets: Vec<u32>,
}

struct Held {
    launch: KernelLaunch,
    block: Range<usize>,
    offsets: Range<usize>,
    grid: Grid,
}

impl HeldLaunches {
    fn push(&mut self, launch: KernelLaunch, parameters: Parameters<'_>) {
        let block = self.blocks.len()..self.blocks.len() + parameters.block.len();
        let offsets = self.offsets.len()..self.offsets.len() + parameters.offsets.len();
        self.blocks.extend_from_slice(parameters.block);
        self.offsets.extend_from_slice(parameters.offsets);
        self.launches.push(Held { launch, block, offsets, grid: *parameters.grid });
    }

    fn iter(&self) -> impl Iterator<Item = (&KernelLaunch, Parameters<'_>)> {
        self.launches.iter().map(|Held { launch, block, offsets, grid }| {
            (launch, Parameters { block: &self.blocks[block.clone()], offsets: &self.offsets[offsets.clone()], grid })
        })
    }

    fn clear(&mut self) {
        self.launches.clear();
        self.blocks.clear();
        self.offsets.clear();
    }
}

impl GraphBatch {
    /// Only a launch that `may_wait` is held back, until [`Self::flush`].
    ///
    /// # Safety
    /// As for [`KernelLaunch::send`]. The function must also stay loaded until the batch has ended.
    pub unsafe fn launch(
        &mut self,
        current: &LazyCurrent,
        stream: Handle,
        launch: KernelLaunch,
        parameters: Parameters<'_>,
        may_wait: bool,
    ) -> Result<()> {
        if self.direct < DIRECT_LAUNCHES || !may_wait || self.refusal.is_some() {
            self.direct = self.direct.saturating_add(1);
            self.flush(current.get()?, stream)?;
            // SAFETY: by the caller's promise.
            return unsafe { launch.send(stream, parameters) };
        }
        if self.held.launches.len() + 1 < NODES {
            self.held.push(launch, parameters);
            return Ok(());
        }
        let current = current.get()?;
        self.held.push(launch, parameters);
        match self.send_graph(current, stream) {
            Ok(()) => {
                self.held.clear();
                Ok(())
            }
            Err(error) => {
                settings::log(format_args!("launches go out one by one, since their graph failed: {error}"));
                self.end(current, stream)
            }
        }
    }

    fn send_graph(&mut self, current: &Current, stream: Handle) -> Result<()> {
        // SAFETY: those who gave the launches keep them valid, and the functions of earlier ones loaded.
        unsafe {
            if let Some((graph, replay)) = &mut self.graph {
                for (index, (launch, parameters)) in self.held.iter().enumerate() {
                    graph.set_launch(replay, index, launch, parameters)?;
                }
                return replay.send(current, stream);
            }
            let mut graph = Graph::new(current)?;
            for (launch, parameters) in self.held.iter() {
                graph.add_launch(current, launch, parameters)?;
            }
            let replay = graph.instantiate(current)?;
            self.graph.insert((graph, replay)).1.send(current, stream)
        }
    }

    pub fn is_holding(&self) -> bool {
        !self.held.launches.is_empty()
    }

    /// Sends the held launches, up to the first that is refused.
    pub fn flush(&mut self, _: &Current, stream: Handle) -> Result<()> {
        if self.is_holding() {
            // SAFETY: those who gave the launches keep them valid.
            let sent = self.held.iter().try_for_each(|(launch, parameters)| unsafe { launch.send(stream, parameters) });
            self.refusal = sent.err();
            self.held.clear();
        }
        self.refusal.clone().map_or(Ok(()), Err)
    }

    pub fn end(&mut self, current: &Current, stream: Handle) -> Result<()> {
        (self.direct, self.graph) = (0, None);
        self.flush(current, stream)
    }

    pub fn take_refusal(&mut self) -> Option<Error> {
        self.refusal.take()
    }
}
