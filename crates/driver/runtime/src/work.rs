//! A command as a snapshot: valid, complete, and apart from any event, so that it can run more than once.

use std::any::Any;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use ferrocl_device::{Bounds, Command, Extent, Graph, NdRange, Place, Span, Stream};
use opencl_sys::*;
use smallvec::SmallVec;

use crate::memory::storage::{Domain, Intent};
use crate::{Device, Memory};

type Outcome = ferrocl_device::Result<()>;

pub struct Work {
    pub(crate) command_type: cl_command_type,
    pub(crate) is_blocking: bool,
    pub(crate) action: Action,
    pub(crate) uses: SmallVec<[Use; 3]>,
    /// Whatever else must outlive the command.
    pub(crate) kept: Vec<Arc<dyn Any + Send + Sync>>,
}

pub(crate) enum Action {
    Nothing,
    Copy { from: Place, to: Place, extent: Extent },
    Fill { to: Place, extent: Extent, pattern: SmallVec<[u8; 16]> },
    Launch(Launch),
    Host(Box<dyn Fn() -> Outcome + Send + Sync>),
    Replay(Arc<Recording>),
}

pub(crate) struct Launch {
    pub kernel: Arc<dyn ferrocl_device::Kernel>,
    pub range: NdRange,
    pub arguments: SmallVec<[u8; 64]>,
    pub local_bytes: u64,
    pub spans: SmallVec<[Span; 3]>,
    pub unwatched: u64,
    pub bounds: Vec<Bounds>,
    pub default_queue: u64,
}

/// Bytes of a memory object's storage that must be in a domain before the command runs.
pub(crate) struct Use {
    pub memory: Arc<Memory>,
    pub bytes: Range<u64>,
    pub domain: Domain,
    pub intent: Intent,
}

/// The commands of a command buffer, in an order that satisfies all of its sync points.
pub(crate) struct Recording {
    pub works: Vec<Work>,
    pub graph: OnceLock<Option<Box<dyn Graph>>>,
}

impl Work {
    /// A command that does nothing but take its turn, such as a marker.
    #[inline]
    pub fn empty(command_type: cl_command_type) -> Self {
        Self { command_type, is_blocking: false, action: Action::Nothing, uses: SmallVec::new(), kept: Vec::new() }
    }

    pub fn blocking(mut self, is_blocking: bool) -> Self {
        self.is_blocking = is_blocking;
        self
    }

    pub fn named(mut self, command_type: cl_command_type) -> Self {
        self.command_type = command_type;
        self
    }

    /// Whether doing the work takes less time than calling a thread for it.
    pub(crate) fn is_slight(&self) -> bool {
        const SLIGHT_BYTES: u64 = 64 << 10;
        match &self.action {
            Action::Nothing => true,
            Action::Copy { extent, .. } | Action::Fill { extent, .. } => extent.iter().product::<u64>() <= SLIGHT_BYTES,
            _ => false,
        }
    }

    /// Drops all that the work holds, where it lies.
    pub(crate) fn let_go(&mut self) {
        self.action = Action::Nothing;
        self.uses.clear();
        self.kept.clear();
    }

    fn command(&self) -> Option<Command<'_>> {
        Some(match self.action {
            Action::Copy { from, to, extent } => Command::Copy { from, to, extent },
            Action::Fill { to, extent, ref pattern } => Command::Fill { to, extent, pattern },
            Action::Launch(ref launch) => Command::Launch(ferrocl_device::Launch {
                kernel: &*launch.kernel,
                range: launch.range,
                arguments: &launch.arguments,
                local_bytes: launch.local_bytes,
                spans: &launch.spans,
                unwatched: launch.unwatched,
                bounds: &launch.bounds,
                default_queue: launch.default_queue,
            }),
            Action::Nothing | Action::Host(_) | Action::Replay(_) => return None,
        })
    }

    fn gather_memory(&self) -> Outcome {
        self.uses.iter().try_for_each(|used| used.memory.storage.acquire(&used.bytes, used.domain, used.intent))
    }

    /// Does ahead what a profile should not count as the work's own time.
    pub(crate) fn prepare(&self) -> Outcome {
        match (&self.action, self.command()) {
            // SAFETY: `self` keeps the driver's memory alive, and the program vouches for its own.
            (_, Some(Command::Launch(launch))) => unsafe { launch.kernel.prepare(&launch) },
            (Action::Replay(recording), _) => recording.works.iter().try_for_each(Self::prepare),
            _ => Ok(()),
        }
    }

    /// Does the work, and returns when it is done.
    pub(crate) fn run(&self, device: &Device) -> Outcome {
        self.gather_memory()?;
        match (&self.action, self.command()) {
            // SAFETY: `self` keeps the driver's memory alive, and the program vouches for its own.
            (_, Some(command)) => unsafe { device.backend.run(&command, device.units.clone()) },
            (Action::Host(function), _) => function(),
            (Action::Replay(recording), _) => recording.works.iter().try_for_each(|work| work.run(device)),
            _ => Ok(()),
        }
    }

    /// Whether a stream can take the work now, with no step on the host.
    pub(crate) fn suits_stream(&self) -> bool {
        let is_for_device = match &self.action {
            Action::Nothing => true,
            Action::Launch(launch) => launch.kernel.suits_stream(),
            Action::Copy { from, to, .. } => !from.on_host && !to.on_host,
            Action::Fill { to, .. } => !to.on_host,
            Action::Replay(recording) => recording.works.iter().all(Self::suits_stream),
            Action::Host(_) => false,
        };
        let is_in_place = |used: &Use| used.memory.storage.is_ready(&used.bytes, used.domain, used.intent);
        is_for_device && self.uses.iter().all(is_in_place)
    }

    /// # Safety
    /// `self` must live until a later mark of the stream has been reached.
    pub(crate) unsafe fn submit(&self, stream: &mut dyn Stream) -> Outcome {
        self.gather_memory()?;
        let Action::Replay(recording) = &self.action else {
            // SAFETY: the caller keeps `self`, and so its memory, alive.
            return self.command().map_or(Ok(()), |command| unsafe { stream.submit(&command) });
        };
        let commands = || recording.works.iter().filter_map(Self::command).collect::<Vec<_>>();
        // A device that cannot make or launch a graph still takes the commands one by one.
        let record = || stream.record(&commands()).ok()?;
        if let Some(graph) = recording.graph.get_or_init(record) {
            recording.works.iter().try_for_each(Self::gather_memory)?;
            // SAFETY: as above.
            if unsafe { graph.replay(stream, &commands) }.is_ok() {
                return Ok(());
            }
        }
        // SAFETY: as above.
        recording.works.iter().try_for_each(|work| unsafe { work.submit(stream) })
    }
}
