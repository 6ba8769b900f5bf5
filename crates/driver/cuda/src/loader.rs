//! The GPU's part in the JIT: a version is PTX that NVIDIA's driver assembles, and a launch's cost is an estimate,
//! since the host does not see how long it takes.

use std::sync::{Arc, Mutex};

use ferrocl_abi::code::{Code, GpuNeeds, Needs, Version};
use ferrocl_abi::target::GPU_REGISTERS;
use ferrocl_device::{Error, Result};
use ferrocl_jit::compiler::{Generator, cache};
use ferrocl_jit::facts::LaunchFacts;
use ferrocl_jit::gpu::{self, Autotuner};
use ferrocl_jit::policy::{Accounting, Forced, Sample};
use ferrocl_jit::versions::Loader;
use serde_bytes::ByteBuf;

use crate::driver::{AssemblerOptions, Context, Function};
use crate::exit::{self, Hold};
use crate::gpu::Gpu;

pub struct GpuCode {
    pub version: Version,
    pub function: Function,
    pub needs: GpuNeeds,
    pub autotuner: Mutex<Autotuner<Self>>,
}

#[derive(Clone, Copy)]
pub struct GpuLoader {
    pub gpu: &'static Gpu,
    pub context: &'static Context,
    /// The size of the launch's blocks.
    pub threads: u64,
}

impl GpuLoader {
    /// Code that takes too many registers for the launch's blocks is assembled again with fewer.
    fn assemble(self, hold: &Hold, generator: &Generator, version: &Version, code: Code) -> Result<Arc<GpuCode>> {
        let name = &generator.kernel().name;
        let Needs::Gpu(needs) = code.needs else {
            return Err(Error::OutOfResources(format!("the code of `{name}` is not for a GPU")));
        };
        let current = &self.context.enter()?;
        for registers in [None, Some((GPU_REGISTERS / self.threads.next_power_of_two() as u32).min(255))] {
            let key = self.machine_code_key(generator, version, registers);
            let register_limit = registers.into_iter().chain(needs.register_limit).min();
            let options = AssemblerOptions { register_limit, is_verbose: false };
            let assemble = || exit::assemble(hold, current, &code.bytes, options).map(|made| ByteBuf::from(made.image));
            let image = cache::load(key).map_or_else(|| assemble().inspect(|image| cache::store(key, image)), Ok)?;
            let function = Function::load(current, &image, &code.entry)?;
            if self.threads <= function.max_threads {
                return Ok(Arc::new(GpuCode {
                    version: version.clone(),
                    function,
                    needs,
                    autotuner: Mutex::default(),
                }));
            }
        }
        Err(Error::OutOfResources(format!("`{name}` cannot run in groups of {}", self.threads)))
    }

    fn machine_code_key(self, generator: &Generator, version: &Version, registers: Option<u32>) -> cache::Key {
        generator.key(&("machine code", version, registers, self.gpu.cuda_device.driver_version))
    }
}

impl Loader for GpuLoader {
    type Native = Arc<GpuCode>;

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

    fn admits(self, code: &Arc<GpuCode>) -> bool {
        self.threads <= code.function.max_threads
    }

    /// PTX is not enough, since NVIDIA's assembler takes as long as a compile.
    fn is_cached(self, generator: &Generator, version: &Version) -> bool {
        generator.is_cached(version) && cache::contains(self.machine_code_key(generator, version, None))
    }

    fn load(self, generator: &Generator, version: &Version, code: Code) -> Result<Arc<GpuCode>> {
        self.assemble(&Hold::awaited(), generator, version, code)
    }

    fn prepare_background(self) {
        // If the context is gone, the launch itself reports that.
        if let Ok(current) = self.context.enter() {
            exit::warm_up(&current);
        }
    }

    fn load_in_background(
        self,
        generator: &Generator,
        version: &Version,
        code: Result<Code>,
        then: impl FnOnce(Option<Result<Arc<GpuCode>>>),
    ) {
        // `then` may unload the code again, so the streams stay open until it has returned.
        let open = self.gpu.streams.keep_open();
        let hold = open.as_ref().and_then(|_| Hold::optional());
        then(hold.map(|hold| self.assemble(&hold, generator, version, code?)));
    }
}
