//! Chooses the code for a GPU launch, and charges the launch to the JIT.

use std::sync::Arc;

use ferrocl_abi::code::Tier;
use ferrocl_abi::program::Kernel;
use ferrocl_device::{Launch, NdRange, Result, grid};
use ferrocl_jit::compiler::{Generator, Module};
use ferrocl_jit::facts::LaunchFacts;
use ferrocl_jit::gpu::estimated_cost;
use ferrocl_jit::policy::Sample;
use ferrocl_jit::versions::{self, Loaded, Loader};

use crate::driver::Context;
use crate::gpu::Gpu;
use crate::loader::{GpuCode, GpuLoader};
use crate::{exit, image};

/// The versions of one kernel on one GPU.
pub struct Versions {
    pub gpu: &'static Gpu,
    pub argument_offsets: Vec<u32>,
    jit: Arc<versions::Versions<GpuLoader>>,
}

/// The code for a launch.
pub struct Choice<'a> {
    pub loaded: &'a Loaded<Arc<GpuCode>>,
    /// The launch's range, with the groups that the code is to run in.
    pub range: NdRange,
    pub loader: GpuLoader,
}

impl Versions {
    pub fn new(gpu: &'static Gpu, module: Arc<Module>, index: usize) -> Result<Self> {
        exit::watch();
        let generator = Generator::new(module, index, gpu.target.clone())?;
        let argument_offsets = generator.kernel().arguments.iter().map(|argument| argument.offset).collect();
        Ok(Self { gpu, argument_offsets, jit: Arc::new(versions::Versions::new(generator)) })
    }

    pub fn kernel(&self) -> &Kernel {
        self.jit.kernel()
    }

    pub fn generator(&self) -> &Arc<Generator> {
        self.jit.generator()
    }

    /// Waits for the compiler if no version suits the launch.
    pub fn choose(&self, context: &'static Context, launch: &Launch<'_>) -> Result<Choice<'_>> {
        let loader = |range: &NdRange| GpuLoader { gpu: self.gpu, context, threads: grid::product(range.local) };
        // All versions agree on whether the groups matter, so the first one tells.
        let first = match self.jit.all().next() {
            Some(first) => first,
            None => self.jit.choose(loader(&launch.range), &self.facts(launch))?,
        };
        let mut launch = *launch;
        if first.native.needs.free_tiling {
            launch.range.local = self.gpu.description.geometry().retiled(&launch.range);
        }
        let loader = loader(&launch.range);
        Ok(Choice { loaded: self.jit.choose(loader, &self.facts(&launch))?, range: launch.range, loader })
    }

    /// Counts a launch towards a full version, and moves it to one that this brings from the cache. `launch` has the
    /// choice's range.
    pub fn charge<'a>(&'a self, choice: &mut Choice<'a>, launch: &Launch<'_>) {
        if choice.loaded.version.tier == Tier::Full {
            return;
        }
        let (facts, cost) = (self.facts(launch), estimated_cost(grid::product(launch.range.global)));
        self.jit.charge(choice.loader, choice.loaded, cost, || GpuLoader::sample(&facts));
        choice.loaded = self.jit.best(choice.loader, &facts).unwrap_or(choice.loaded);
    }

    /// As [`Self::charge`], without counting the launch.
    pub fn recall<'a>(&'a self, choice: &mut Choice<'a>, launch: &Launch<'_>) {
        if choice.loaded.version.tier == Tier::Full {
            return;
        }
        let facts = self.facts(launch);
        self.jit.recall(choice.loader, choice.loaded, &GpuLoader::sample(&facts));
        choice.loaded = self.jit.best(choice.loader, &facts).unwrap_or(choice.loaded);
    }

    /// What a graph must keep of a launch that it records. None if its code is as good as it gets.
    pub fn recorded(&self, choice: &Choice<'_>, launch: &Launch<'_>) -> Option<RecordedLaunch> {
        let is_quick = choice.loaded.version.tier == Tier::Quick;
        is_quick.then(|| RecordedLaunch {
            jit: self.jit.clone(),
            loader: choice.loader,
            sample: GpuLoader::sample(&self.facts(launch)),
        })
    }

    fn facts<'a>(&'a self, launch: &'a Launch<'a>) -> LaunchFacts<'a> {
        LaunchFacts { launch, arguments: &self.kernel().arguments, image_format: &image::format_at }
    }
}

/// A launch that was recorded in a graph with quick code. A replay does not pass through [`Versions`], so the graph
/// keeps this to charge it.
pub struct RecordedLaunch {
    jit: Arc<versions::Versions<GpuLoader>>,
    loader: GpuLoader,
    sample: Sample,
}

impl RecordedLaunch {
    pub fn has_better_code(&self) -> bool {
        self.jit.best_for_sample(self.loader, &self.sample).is_some_and(|best| best.version.tier == Tier::Full)
    }

    /// Counts one replay. Returns false if the launch will stay on quick code.
    pub fn charge(&self) -> bool {
        let Some(best) = self.jit.best_for_sample(self.loader, &self.sample) else { return false };
        let cost = estimated_cost(self.sample.items);
        // The last version that the kernel gets may have arrived a moment ago.
        best.version.tier == Tier::Full
            || self.jit.charge(self.loader, best, cost, || self.sample.clone())
            || self.has_better_code()
    }
}
