//! A command as a snapshot: valid, complete, and apart from any event, so that it can run more than once.

use std::any::Any;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ferrocl_device::{Bounds, Command, Extent, Graph, MemoryArgument, NdRange, Place, Stream};
use opencl_sys::*;
use smallvec::SmallVec;

use crate::checked::Checked;
use crate::memory::prefetch::Prefetch;
use crate::memory::storage::{Domain, Intent};
use crate::program::DeviceKernel;
use crate::{Device, Memory};

type Outcome = ferrocl_device::Result<()>;

pub struct Work {
    pub(crate) command_type: cl_command_type,
    pub(crate) is_blocking: bool,
    pub(crate) action: Action,
    pub(crate) uses: SmallVec<[Use; 3]>,
    /// They come before the action.
    pub(crate) prefetches: Vec<Prefetch>,
    /// Whatever else must outlive the command.
    pub(crate) kept: Vec<Arc<dyn Any + Send + Sync>>,
    pub(crate) checked: Option<Box<Checked>>,
}

/// The resources that it names are kept alive by the `uses` and `kept` of its work, and must not outlast those.
#[expect(clippy::large_enum_variant, reason = "a boxed launch would cost an allocation")]
pub(crate) enum Action {
    Nothing,
    Copy { from: Place<'static>, to: Place<'static>, extent: Extent },
    Fill { to: Place<'static>, extent: Extent, pattern: SmallVec<[u8; 16]> },
    Launch(Launch),
    Host(Box<dyn Fn() -> Outcome + Send + Sync>),
    Replay(Arc<Recording>),
}

pub(crate) struct Launch {
    pub kernel: Arc<DeviceKernel>,
    pub range: NdRange,
    pub arguments: SmallVec<[u8; 64]>,
    pub local_bytes: u64,
    pub memory: SmallVec<[MemoryArgument<'static>; 3]>,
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
    pub works: Vec<Arc<Work>>,
    graph: OnceLock<Option<Box<dyn Graph>>>,
    /// Set after an update. Making a graph takes longer than one replay without it, and the next update may be near.
    defers_graph: AtomicBool,
}

impl Recording {
    pub fn new(works: Vec<Arc<Work>>, defers_graph: bool) -> Self {
        Self { works, graph: OnceLock::new(), defers_graph: defers_graph.into() }
    }

    fn works(&self) -> impl Iterator<Item = &Work> {
        self.works.iter().map(|work| &**work)
    }
}

impl Work {
    /// A command that does nothing but take its turn, such as a marker.
    #[inline]
    pub fn empty(command_type: cl_command_type) -> Self {
        let (uses, prefetches, kept) = Default::default();
        Self { command_type, is_blocking: false, action: Action::Nothing, uses, prefetches, kept, checked: None }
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
    pub(crate) fn is_small(&self) -> bool {
        const SMALL_BYTES: u64 = 64 << 10;
        match &self.action {
            Action::Nothing => self.prefetches.is_empty(),
            Action::Copy { extent, .. } | Action::Fill { extent, .. } => extent.iter().product::<u64>() <= SMALL_BYTES,
            _ => false,
        }
    }

    pub(crate) fn may_launch(&self) -> bool {
        matches!(self.action, Action::Launch(_) | Action::Replay(_))
    }

    /// Whether this is the first launch of its kernel to be asked.
    #[inline]
    pub(crate) fn claims_first_launch(&self) -> bool {
        let Action::Launch(Launch { kernel, .. }) = &self.action else { return false };
        !kernel.was_enqueued.load(Ordering::Relaxed) && !kernel.was_enqueued.swap(true, Ordering::Relaxed)
    }

    #[cold]
    pub(crate) fn prefetch_code(&self) {
        if let Some(Command::Launch(launch)) = self.command() {
            // SAFETY: `self` keeps the launch's resources alive.
            unsafe { launch.kernel.prefetch_code(&ferrocl_device::Launch { variables: None, ..launch }) };
        }
    }

    /// Drops all that the work holds, where it lies.
    pub(crate) fn release_objects(&mut self) {
        self.action = Action::Nothing;
        self.uses.clear();
        self.prefetches.clear();
        self.kept.clear();
        self.checked = None;
    }

    /// A launch has its variables only after [`Self::initialize_variables`].
    fn command(&self) -> Option<Command<'_>> {
        Some(match self.action {
            Action::Copy { from, to, extent } => Command::Copy { from, to, extent },
            Action::Fill { to, extent, ref pattern } => Command::Fill { to, extent, pattern },
            Action::Launch(ref launch) => Command::Launch(ferrocl_device::Launch {
                kernel: &*launch.kernel.code,
                range: launch.range,
                arguments: &launch.arguments,
                local_bytes: launch.local_bytes,
                memory: &launch.memory,
                variables: launch.kernel.variables.as_ref().and_then(|variables| variables.resource()),
                bounds: &launch.bounds,
                default_queue: launch.default_queue,
            }),
            Action::Nothing | Action::Host(_) | Action::Replay(_) => return None,
        })
    }

    fn gather_memory(&self) -> Outcome {
        self.uses.iter().try_for_each(|used| used.memory.storage.acquire(&used.bytes, used.domain, used.intent))
    }

    fn prefetch_in(&self, stream: &mut dyn Stream) {
        for (addresses, to_host) in self.prefetches.iter().filter_map(Prefetch::begin) {
            stream.prefetch(addresses, to_host);
        }
    }

    /// Makes the variables of the programs that the work launches, if this is their first launch.
    #[inline]
    fn initialize_variables(&self) -> Outcome {
        match &self.action {
            Action::Launch(launch) => {
                launch.kernel.variables.as_ref().map_or(Ok(()), |variables| variables.initialize())
            }
            Action::Replay(recording) if recording.graph.get().is_none() => {
                recording.works().try_for_each(Self::initialize_variables)
            }
            _ => Ok(()),
        }
    }

    /// Does ahead what a profile should not count as the work's own time.
    pub(crate) fn prepare(&self) -> Outcome {
        self.initialize_variables()?;
        match (&self.action, self.command()) {
            // SAFETY: `self` keeps the driver's memory alive, and the program vouches for its own.
            (_, Some(Command::Launch(launch))) => unsafe { launch.kernel.prepare(&launch) },
            (Action::Replay(recording), _) => recording.works().try_for_each(Self::prepare),
            _ => Ok(()),
        }
    }

    /// Does the work, and returns when it is done.
    #[inline]
    pub(crate) fn run(&self, device: &Device) -> Outcome {
        match &self.checked {
            Some(checked) => checked.watch(self.command_type, || self.perform(device)),
            None => self.perform(device),
        }
    }

    fn perform(&self, device: &Device) -> Outcome {
        self.gather_memory()?;
        self.initialize_variables()?;
        for (addresses, to_host) in self.prefetches.iter().filter_map(Prefetch::begin) {
            device.backend.prefetch(addresses, to_host);
        }
        match (&self.action, &self.command()) {
            // SAFETY: `self` keeps the driver's memory alive, and the program vouches for its own.
            (_, Some(command)) => unsafe { device.backend.run(command, device.units.clone()) },
            (Action::Host(function), _) => function(),
            (Action::Replay(recording), _) => recording.works().try_for_each(|work| work.run(device)),
            _ => Ok(()),
        }
    }

    /// Whether a stream can take the work now, with no step on the host.
    pub(crate) fn suits_stream(&self, stream: &dyn Stream) -> bool {
        let is_for_device = match &self.action {
            Action::Nothing => true,
            Action::Launch(launch) => launch.kernel.code.suits_stream(),
            Action::Copy { from, to, .. } => !(from.is_on_host() || to.is_on_host()) || stream.takes_host_memory(),
            Action::Fill { to, .. } => !to.is_on_host() || stream.takes_host_memory(),
            Action::Replay(recording) => recording.works().all(|work| work.suits_stream(stream)),
            Action::Host(_) => false,
        };
        let is_in_place = |used: &Use| used.memory.storage.is_ready(&used.bytes, used.domain, used.intent);
        is_for_device && self.uses.iter().all(is_in_place)
    }

    /// # Safety
    /// `self` must live until a later fence of the stream has been reached.
    pub(crate) unsafe fn submit(&self, stream: &mut dyn Stream) -> Outcome {
        self.gather_memory()?;
        self.initialize_variables()?;
        self.prefetch_in(stream);
        let Action::Replay(recording) = &self.action else {
            // SAFETY: the caller keeps `self`, and so its memory, alive.
            return self.command().map_or(Ok(()), |command| unsafe { stream.submit(&command) });
        };
        let commands = || recording.works().filter_map(Self::command).collect::<Vec<_>>();
        // A device that cannot make or launch a graph still takes the commands one by one.
        let record = || stream.record(&commands()).ok()?;
        if !recording.defers_graph.swap(false, Ordering::Relaxed)
            && let Some(graph) = recording.graph.get_or_init(record)
        {
            for work in recording.works() {
                work.gather_memory()?;
                work.prefetch_in(stream);
            }
            // SAFETY: as above.
            if unsafe { graph.replay(stream, &commands) }.is_ok() {
                return Ok(());
            }
        }
        // SAFETY: as above.
        recording.works().try_for_each(|work| unsafe { work.submit(stream) })
    }
}
