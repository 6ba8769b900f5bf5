//! The versions of one kernel that have been loaded on a GPU.

use std::sync::{Arc, Mutex};

use ferrocl_abi::code::{Code, GpuNeeds, Needs, Tier, Version};
use ferrocl_abi::program::{Kernel, Program};
use ferrocl_abi::target::GPU_REGISTERS;
use ferrocl_device::{Error, Launch, NdRange, Result};
use ferrocl_jit::compiler::{Generator, Urgency, cache, in_background};
use ferrocl_jit::facts::LaunchFacts;
use ferrocl_os::process::lock;
use ferrocl_os::settings;
use serde_bytes::ByteBuf;

use crate::contest::Contest;
use crate::driver::{Current, Function, LazyCurrent};
use crate::exit::Hold;
use crate::gpu::Gpu;
use crate::policy::Policy;
use crate::{exit, grid, image};

const MOST_REMEMBERED: usize = 16;

pub struct Loaded {
    pub version: Version,
    pub function: Function,
    pub needs: GpuNeeds,
    pub contest: Mutex<Contest>,
}

pub struct Versions {
    pub gpu: &'static Gpu,
    program: Arc<Program>,
    index: usize,
    pub argument_offsets: Vec<u32>,
    pub generator: Arc<Generator>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// From the highest rank to the lowest.
    loaded: Vec<Arc<Loaded>>,
    policy: Policy,
    /// The full versions of earlier processes that have not been loaded.
    recalled: Option<Vec<Version>>,
    /// A version is being made in the background.
    pending: bool,
}

impl State {
    fn add(&mut self, loaded: Loaded) {
        let place = self.loaded.partition_point(|other| other.version.rank() >= loaded.version.rank());
        self.loaded.insert(place, Arc::new(loaded));
    }
}

impl Versions {
    pub fn new(gpu: &'static Gpu, program: Arc<Program>, index: usize) -> Result<Self> {
        exit::watch();
        let generator = Generator::new(program.clone(), &program.kernels[index].name, gpu.target.clone());
        let generator = generator.map_err(|failure| Error::OutOfResources(failure.log))?;
        let argument_offsets = program.kernels[index].arguments.iter().map(|argument| argument.offset).collect();
        Ok(Self { gpu, program, index, argument_offsets, generator: Arc::new(generator), state: Mutex::default() })
    }

    pub fn kernel(&self) -> &Kernel {
        &self.program.kernels[self.index]
    }

    /// The code for a launch, and its range with the groups that the code is to run in. Only a launch that
    /// `counts` helps to earn another version.
    pub fn choose(
        self: &Arc<Self>,
        current: &LazyCurrent,
        launch: &Launch<'_>,
        counts: bool,
    ) -> Result<(NdRange, Arc<Loaded>)> {
        let mut state = lock(&self.state);
        loop {
            // All versions agree on whether the groups matter, so the first one tells.
            let mut launch = *launch;
            if state.loaded.first().is_some_and(|loaded| loaded.needs.free_tiling) {
                launch.range.local = grid::retiled(&launch.range, self.gpu.description.compute_units);
            }
            let facts =
                LaunchFacts { launch: &launch, arguments: &self.kernel().arguments, image_format: image::format_at };
            let threads = grid::product(launch.range.local);
            let suits =
                |loaded: &&Arc<Loaded>| threads <= loaded.function.max_threads && facts.allow(&loaded.version.facts);
            let found = state.loaded.iter().find(suits).cloned();
            if let Some(loaded) = found.clone().filter(|loaded| loaded.version.tier == Tier::Full) {
                return Ok((launch.range, loaded));
            }
            if let Some((version, code)) = self.recall(&mut state, &facts) {
                state.add(self.load(current.get()?, &Hold::awaited(), version, code, threads)?);
            } else if let Some(loaded) = found {
                if counts && !state.pending && settings::forced_tier().is_none() && state.policy.observe(&facts) {
                    let current = current.get()?;
                    state.pending = true;
                    self.make_in_background(current, state.policy.take(), threads, Self::improve);
                }
                return Ok((launch.range, loaded));
            } else {
                let version = state.policy.needed(&facts, settings::forced_tier().unwrap_or_default());
                state.add(self.make(current.get()?, version, threads)?);
            }
        }
    }

    fn recall(&self, state: &mut State, facts: &LaunchFacts<'_>) -> Option<(Version, Code)> {
        let remembered = || if settings::forced_tier().is_none() { self.generator.remembered() } else { Vec::new() };
        let recalled = state.recalled.get_or_insert_with(remembered);
        let version = recalled.remove(recalled.iter().rposition(|version| facts.allow(&version.facts))?);
        let code = self.generator.cached(&version)?;
        Some((version, code))
    }

    fn improve(&self, made: Option<Result<Loaded>>) {
        if let Some(Ok(Loaded { version, .. })) = &made {
            let mut remembered = self.generator.remembered();
            remembered.retain(|other| other != version);
            remembered.push(version.clone());
            self.generator.remember(&remembered[remembered.len().saturating_sub(MOST_REMEMBERED)..]);
        }
        let mut state = lock(&self.state);
        state.pending = false;
        match made {
            None => {}
            Some(Ok(loaded)) => state.add(loaded),
            Some(Err(error)) => {
                state.policy.give_up();
                settings::log(format_args!("{} gets no further versions: {error}", self.kernel().name));
            }
        }
    }

    /// Makes and loads a version that a launch is waiting for.
    pub fn make(&self, current: &Current, version: Version, threads: u64) -> Result<Loaded> {
        let code = generate(&self.generator, &version, Urgency::Awaited)?;
        self.load(current, &Hold::awaited(), version, code, threads)
    }

    /// Makes and loads a version on another thread. `then` gets nothing if the program is done with the GPU, and is
    /// not called if the kernel has been released.
    pub fn make_in_background(
        self: &Arc<Self>,
        current: &Current,
        version: Version,
        threads: u64,
        then: impl FnOnce(&Self, Option<Result<Loaded>>) + Send + 'static,
    ) {
        exit::warm_up(current);
        let (gpu, context, generator, weak) = (self.gpu, current.context, self.generator.clone(), Arc::downgrade(self));
        in_background(move || {
            if weak.strong_count() == 0 {
                return;
            }
            let code = generate(&generator, &version, Urgency::Background);
            let open = gpu.streams.keep_open();
            let Some(versions) = weak.upgrade() else { return };
            let load = |hold| versions.load(&context.enter()?, &hold, version, code?, threads);
            then(&versions, open.as_ref().and_then(|_| Hold::optional()).map(load));
        });
    }

    /// Code that takes too many registers for a group of `threads` is assembled again with fewer.
    fn load(&self, current: &Current, hold: &Hold, version: Version, code: Code, threads: u64) -> Result<Loaded> {
        let Needs::Gpu(needs) = code.needs else {
            return Err(Error::OutOfResources("the code is not for a GPU".into()));
        };
        for registers in [None, Some((GPU_REGISTERS / threads.next_power_of_two() as u32).min(255))] {
            let key = self.generator.key(&("machine code", &version, registers, self.gpu.card.driver_version));
            let assemble = || hold.assemble(current, &code.bytes, registers).map(ByteBuf::from);
            let image = cache::load(key).map_or_else(|| assemble().inspect(|image| cache::store(key, image)), Ok)?;
            let function = Function::load(current, &image, &code.entry)?;
            if threads <= function.max_threads {
                return Ok(Loaded { version, function, needs, contest: Mutex::default() });
            }
        }
        Err(Error::OutOfResources(format!("`{}` cannot run in groups of {threads}", self.kernel().name)))
    }
}

fn generate(generator: &Generator, version: &Version, urgency: Urgency) -> Result<Code> {
    generator.generate(version, urgency).map_err(|failure| Error::OutOfResources(failure.log))
}
