//! Runs NVIDIA's assembler during a build, where only it has the build's answer: on inline PTX, and for
//! `-cl-nv-verbose`. Otherwise a kernel is assembled when it is first launched.

use std::sync::Arc;

use ferrocl_abi::code::{Needs, Version};
use ferrocl_device::{Error, Result};
use ferrocl_jit::compiler::{Generator, Module, Urgency, cache};

use crate::driver::AssemblerOptions;
use crate::exit::{self, Hold};
use crate::gpu::Gpu;

/// Returns what the build log gains. An error fails the build.
pub fn assemble_early(gpu: &'static Gpu, module: &Arc<Module>) -> Result<String> {
    let program = &module.program;
    let generator = |index| Generator::new(module.clone(), index, gpu.target.clone());
    let all_kernels = |is_verbose| {
        let listed = (0..program.kernels.len()).filter(|&index| !program.kernels[index].hidden);
        listed.map(|index| assemble(gpu, &generator(index)?, is_verbose)).collect::<Result<String>>()
    };
    if program.options.split_whitespace().any(|option| option == "-cl-nv-verbose") {
        return all_kernels(true);
    }
    if let Some(index) = program.ptx_probe() {
        let probe = generator(index)?;
        let verdict = probe.key(&("assembles", gpu.cuda_device.driver_version));
        if !cache::contains(verdict) {
            assemble(gpu, &probe, false).or_else(|_| all_kernels(false))?;
            cache::store(verdict, &true);
        }
    }
    Ok(String::new())
}

/// Returns the assembler's report on the version that relies on nothing.
fn assemble(gpu: &'static Gpu, generator: &Generator, is_verbose: bool) -> Result<String> {
    let code = generator.generate(&Version::default(), Urgency::Awaited).map_err(|error| {
        Error::OutOfResources(error.to_string().trim_start_matches("error: ").trim_end().to_owned())
    })?;
    let register_limit = if let Needs::Gpu(needs) = code.needs { needs.register_limit } else { None };
    exit::watch();
    let options = AssemblerOptions { register_limit, is_verbose };
    Ok(exit::assemble(&Hold::awaited(), &gpu.enter()?, &code.bytes, options)?.report)
}
