//! Built programs and their kernels: which version a launch takes, and how that is loaded.

use std::any::Any;
use std::sync::{Arc, Mutex};

use ferrocl_abi::code::{Code, GpuNeeds, Tier, Version};
use ferrocl_abi::program::Program;
use ferrocl_abi::target::Target;
use ferrocl_device::{Error, Executable, Kernel, KernelLimits, Launch, NdRange, Result, grid};
use ferrocl_jit::compiler::{Generator, Module};
use ferrocl_jit::facts::LaunchFacts;
use ferrocl_jit::gpu::{self, Autotuner, Step, Variant};
use ferrocl_jit::policy::{Accounting, Forced, Sample};
use ferrocl_jit::versions::{Loaded, Loader, Versions};
use ferrocl_os::exit;
use ferrocl_os::process::lock;

use crate::code::{self, Shape, VulkanCode};
use crate::driver::Logical;
use crate::duration::{Durations, ITEMS_PER_COMPUTE_UNIT, Plan, Stamps};
use crate::gpu::Gpu;
use crate::launch::{self, Dispatches};
use crate::stream::{Encoder, VulkanStream};

pub struct VulkanExecutable {
    gpu: &'static Gpu,
    module: Arc<Module>,
}

impl VulkanExecutable {
    pub fn new(gpu: &'static Gpu, program: Arc<Program>) -> Self {
        Self { gpu, module: Module::new(program) }
    }
}

impl Executable for VulkanExecutable {
    fn kernel(self: Arc<Self>, index: usize) -> Result<Arc<dyn Kernel>> {
        exit::watch();
        let gpu = self.gpu;
        let generator = Generator::new(self.module.clone(), index, Target::Vulkan(gpu.profile))?;
        Ok(Arc::new(VulkanKernel {
            gpu,
            versions: Arc::new(Versions::new(generator)),
            durations: Mutex::default(),
            image_format: Box::new(|address| gpu.image_formats.format_at(address)),
        }))
    }
}

pub struct VulkanKernel {
    gpu: &'static Gpu,
    versions: Arc<Versions<VulkanLoader>>,
    durations: Mutex<Durations>,
    image_format: Box<dyn Fn(u64) -> u32 + Send + Sync>,
}

/// The code for a launch.
struct Choice<'a> {
    loaded: &'a Loaded<Arc<VulkanCode>>,
    loader: VulkanLoader,
    /// The launch, with the groups that the code is to run in.
    launch: Launch<'a>,
}

impl VulkanKernel {
    pub fn of<'a>(launch: &Launch<'a>) -> &'a Self {
        (launch.kernel as &dyn Any).downcast_ref().expect("the kernel is of this device")
    }

    fn facts<'a>(&'a self, launch: &'a Launch<'a>) -> LaunchFacts<'a> {
        LaunchFacts { launch, arguments: &self.versions.kernel().arguments, image_format: &*self.image_format }
    }

    /// Waits for the compiler if no version suits the launch.
    fn choose<'a>(&'a self, launch: &Launch<'a>) -> Result<Choice<'a>> {
        let (gpu, logical, mut launch) = (self.gpu, self.gpu.logical()?, *launch);
        logical.check_usable()?;
        let loader = |launch: &Launch<'_>, may_be_retiled| VulkanLoader {
            gpu,
            logical,
            threads: launch.range.local.map(|side| side as u32),
            local_bytes: launch.local_bytes,
            may_be_retiled,
        };
        // All versions agree on whether the groups matter, so the first one tells.
        let first = match self.versions.all().next() {
            Some(first) => first,
            None => self.versions.choose(loader(&launch, true), &self.facts(&launch))?,
        };
        if first.native.needs.gpu.free_tiling {
            launch.range.local = self.retiled(&launch.range);
        }
        let loader = loader(&launch, false);
        Ok(Choice { loaded: self.versions.choose(loader, &self.facts(&launch))?, loader, launch })
    }

    /// Each size of group takes a pipeline, so odd ones give way to powers of two.
    fn retiled(&self, range: &NdRange) -> [u64; 3] {
        let geometry = self.gpu.description.geometry();
        let local = geometry.retiled(range);
        if local.iter().all(|side| side.is_power_of_two()) {
            return local;
        }
        geometry.suggest(range.global.map(|side| side.min(geometry.max_group_size << 20).next_power_of_two()), false)
    }

    /// Counts a launch towards a full version, and moves it to one that this brings from the cache. Returns whether
    /// better code may still come.
    fn charge<'a>(&'a self, choice: &mut Choice<'a>) -> bool {
        if choice.loaded.version.tier == Tier::Full {
            return false;
        }
        let (facts, items) = (self.facts(&choice.launch), grid::product(choice.launch.range.global));
        let may_improve =
            self.versions.charge(choice.loader, choice.loaded, gpu::estimated_cost(items), || gpu::sample(&facts));
        choice.loaded = self.versions.best(choice.loader, &facts).unwrap_or(choice.loaded);
        may_improve
    }

    fn step<'a>(&'a self, choice: &'a Choice<'a>) -> Step<'a, VulkanLoader> {
        let (device, generator) = (&self.gpu.description, self.versions.generator());
        Step { device, generator, loader: choice.loader, baseline: &choice.loaded.native, launch: &choice.launch }
    }

    fn wave_items(&self) -> u64 {
        ITEMS_PER_COMPUTE_UNIT * u64::from(self.gpu.description.compute_units)
    }

    fn waves(&self, launch: &Launch<'_>) -> u64 {
        grid::product(launch.range.global).div_ceil(self.wave_items())
    }

    /// `output` is the address for what the kernel prints.
    ///
    /// # Safety
    /// All memory that the launch names must be valid until the stream has done it.
    pub unsafe fn submit(&self, stream: &VulkanStream, launch: &Launch<'_>, output: u64) -> Result<()> {
        let mut choice = self.choose(launch)?;
        self.charge(&mut choice);
        let waves = self.waves(launch);
        let plan = lock(&self.durations).plan(waves);
        let items_per_submission = plan.waves_per_submission.saturating_mul(self.wave_items());
        self.step(&choice).run(true, |code, is_compared| {
            let kernel = self.versions.kernel();
            let dispatches = Dispatches::new(self.gpu, kernel, code, &choice.launch, items_per_submission)?;
            // SAFETY: by the caller's promise.
            let stamps =
                unsafe { dispatches.submit(stream, Plan { is_timed: plan.is_timed || is_compared, ..plan }, output) }?;
            if let Some(stamps) = stamps.clone().filter(|_| plan.is_timed) {
                lock(&self.durations).add_sample(stamps, waves);
            }
            Ok(stamps)
        })
    }

    /// The nanoseconds that a launch takes, if it can go into a command buffer that is used again and again: its code
    /// will not get better, its time is known, and the host need not look after it.
    pub fn settled_time(&self, launch: &Launch<'_>) -> Result<Option<u64>> {
        let mut choice = self.choose(launch)?;
        let may_improve = self.charge(&mut choice);
        let code = &choice.loaded.native;
        let is_settled = !may_improve && !code.needs.gpu.may_trap && !lock(&code.autotuner).is_searching();
        Ok(lock(&self.durations).expected(self.waves(launch)).filter(|_| is_settled))
    }

    /// For a launch that has a [settled time](Self::settled_time).
    ///
    /// # Safety
    /// All memory that the launch names must be valid whenever the encoder's commands run.
    pub unsafe fn encode(&self, encoder: &mut Encoder, launch: &Launch<'_>) -> Result<()> {
        let choice = self.choose(launch)?;
        self.step(&choice).run(false, |code, _| {
            let dispatches = Dispatches::new(self.gpu, self.versions.kernel(), code, &choice.launch, u64::MAX)?;
            // SAFETY: by the caller's promise.
            unsafe { dispatches.encode(encoder) }.map(|()| None)
        })
    }
}

impl Kernel for VulkanKernel {
    fn limits(&self) -> Result<KernelLimits> {
        let (kernel, limits) = (self.versions.kernel(), &self.gpu.description.limits);
        let size = kernel.required_sub_group_size.unwrap_or(self.gpu.profile.usual_sub_group_size()).into();
        if !limits.sub_group_sizes.contains(&size) {
            let (name, sizes) = (&kernel.name, &limits.sub_group_sizes);
            return Err(Error::OutOfResources(format!("`{name}` requires sub-groups of {size}, not one of {sizes:?}")));
        }
        Ok(KernelLimits {
            max_group_size: limits.max_group_size,
            preferred_group_multiple: limits.preferred_group_multiple,
            sub_group_size: size,
            local_bytes: kernel.local_bytes,
            private_bytes: kernel.private_bytes,
        })
    }

    /// The host prints for a kernel when that has ended.
    fn suits_stream(&self) -> bool {
        !self.versions.kernel().prints
    }

    /// A stream stamps a launch's start only when its code is there, so this matters to kernels that print.
    unsafe fn prepare(&self, launch: &Launch<'_>) -> Result<()> {
        if !self.suits_stream() {
            let Choice { loaded, launch, .. } = &self.choose(launch)?;
            Dispatches::new(self.gpu, self.versions.kernel(), &loaded.native, launch, u64::MAX)?;
        }
        Ok(())
    }

    fn suggest_local_size(&self, global: [u64; 3], uniform: bool) -> [u64; 3] {
        self.gpu.description.geometry().suggest(global, uniform)
    }
}

#[derive(Clone, Copy)]
struct VulkanLoader {
    gpu: &'static Gpu,
    logical: &'static Logical,
    /// The size of the launch's groups, and of its local arguments.
    threads: [u32; 3],
    local_bytes: u64,
    /// The launch may yet get other groups, so no pipeline is made for these.
    may_be_retiled: bool,
}

impl VulkanLoader {
    fn shape(self, version: &Version) -> Shape {
        launch::shape(self.threads, self.local_bytes, version.width)
    }
}

impl Loader for VulkanLoader {
    type Native = Arc<VulkanCode>;

    const SAMPLE_INTERVAL: u64 = 0;

    fn accounting() -> Accounting {
        gpu::ACCOUNTING
    }

    fn forced(_: &ferrocl_abi::program::Kernel) -> Forced {
        gpu::forced()
    }

    fn sample(launch: &LaunchFacts<'_>) -> Sample {
        gpu::sample(launch)
    }

    /// Code that is not coarsened is all that there is, so its launch gets the error.
    fn admits(self, code: &Arc<VulkanCode>) -> bool {
        code.version.width.is_none() || launch::fits(self.gpu, code, self.shape(&code.version))
    }

    /// SPIR-V is not enough, since the driver's compiler takes as long as ours.
    fn is_cached(self, generator: &Generator, version: &Version) -> bool {
        generator.is_cached(version) && code::is_cached(self.logical, generator, version, self.shape(version))
    }

    /// The pipeline is made here too, so that the first launch of a better version does not wait for it.
    fn load(self, generator: &Generator, version: &Version, code: Code) -> Result<Arc<VulkanCode>> {
        let (code, shape) = (VulkanCode::load(self.logical, generator, version, code)?, self.shape(version));
        if !self.may_be_retiled && launch::fits(self.gpu, &code, shape) {
            code.shader.pipeline(shape)?;
        }
        Ok(Arc::new(code))
    }

    fn load_in_background(
        self,
        generator: &Generator,
        version: &Version,
        code: Result<Code>,
        then: impl FnOnce(Option<Result<Arc<VulkanCode>>>),
    ) {
        let entered = self.logical.enter_if_open();
        then(entered.map(|_entered| self.load(generator, version, code?)));
    }
}

impl Variant for VulkanCode {
    type Timer = Stamps;

    const TAKES_REGISTERS: bool = false;

    fn version(&self) -> &Version {
        &self.version
    }

    fn needs(&self) -> &GpuNeeds {
        &self.needs.gpu
    }

    fn autotuner(&self) -> &Mutex<Autotuner<Self>> {
        &self.autotuner
    }
}
