//! Building, compiling and linking.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use ferrocl_abi::message::{Built, Cause, Compile, Failure, Link, Source};
use ferrocl_abi::program::{self as abi, ProgramKind};
use ferrocl_device::{Capabilities, Features, Owner};
use ferrocl_jit::compiler;
use ferrocl_os::mutex::{Mutex, lock};
use ferrocl_os::{process, settings};
use opencl_sys::*;

use super::variables::Variables;
use super::{Build, DeviceProgram, Origin, Program};
use crate::{Context, Device, Error, Result};

/// Is called when a build has ended, well or not, and before the call that started it returns. It runs on that call's
/// thread, since programs such as JOCL take a lock for the build and release it in the callback.
pub type Completion = Box<dyn FnOnce(&Arc<Program>)>;

/// What diagnostics call the program's own text.
const SOURCE_NAME: &str = "program.cl";

/// The codes for bad options and for a bad program.
type Codes = (cl_int, cl_int);

/// What to do for one device.
enum Step {
    Compile(Compile),
    Link(Link),
    Load(Arc<abi::Program>),
}

impl Step {
    fn run(self, device: &Arc<Device>, owner: Owner) -> std::result::Result<Build, Failure> {
        let parts = |built: Built| (Arc::new(built.program), built.log);
        let (binary, mut log) = match (self, device.backend.compiler()) {
            (Self::Compile(request), Some(own)) => parts(own.compile(&request)?),
            (Self::Compile(request), None) => parts(compiler::compile(&request)?),
            (Self::Link(request), Some(own)) => parts(own.link(&request)?),
            (Self::Link(request), None) => parts(compiler::link(&request)?),
            (Self::Load(binary), _) => (binary, String::new()),
        };
        let mut loaded = None;
        if binary.kind == ProgramKind::Executable {
            let refusal = |cause: &str| Failure { cause: Cause::Program, log: format!("{log}error: {cause}\n") };
            if binary.ptx_probe().is_some() && !device.description().has(Features::NVIDIA_DIALECT) {
                return Err(refusal("the program has inline PTX, which only NVIDIA's GPUs run"));
            }
            let executable = device.backend.load(binary.clone(), owner).map_err(|error| refusal(&error.to_string()))?;
            log += executable.log();
            let entries = Mutex::new(vec![None; binary.kernels.len()]);
            let variables = Variables::of(&binary, &executable, device, owner);
            loaded = Some(Arc::new(DeviceProgram { binary: binary.clone(), executable, variables, entries }));
        }
        Ok(Build { status: CL_BUILD_SUCCESS, log, loaded, ..Build::of(Some(binary)) })
    }
}

impl Program {
    /// No `devices` means all of the program's.
    pub fn build(self: &Arc<Self>, devices: &[Arc<Device>], options: &[u8], then: Option<Completion>) -> Result<()> {
        let step = |index: usize| match self.origin {
            Origin::Linked => refuse!(CL_INVALID_OPERATION, "a linked program cannot be built again"),
            Origin::Binary => match lock(&self.builds)[index].binary.clone() {
                Some(binary) if binary.kind == ProgramKind::Executable => Ok(Step::Load(binary)),
                Some(binary) => Ok(Step::Link(Link { inputs: vec![(*binary).clone()], options: Vec::new() })),
                None => refuse!(CL_INVALID_BINARY, "the device has no binary"),
            },
            _ => self.compile_step(index, options, &[], true),
        };
        let steps = self.plan(devices, step)?;
        self.perform(steps, options, (CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE), then)
    }

    /// `headers` are names for `#include`, and the programs whose source they stand for.
    pub fn compile(
        self: &Arc<Self>,
        devices: &[Arc<Device>],
        options: &[u8],
        headers: &[(Vec<u8>, Arc<Self>)],
        then: Option<Completion>,
    ) -> Result<()> {
        let steps = self.plan(devices, |index| self.compile_step(index, options, headers, false))?;
        self.perform(steps, options, (CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE), then)
    }

    /// An empty program for [`Self::link`]. No `devices` means all of the context's.
    pub fn unlinked(context: Arc<Context>, devices: Vec<Arc<Device>>) -> Result<Arc<Self>> {
        devices.iter().try_for_each(|device| context.check_device(device))?;
        Ok(Self::unbuilt(context, Origin::Linked, Some(devices).filter(|devices| !devices.is_empty())))
    }

    pub fn link(self: &Arc<Self>, options: &[u8], inputs: &[Arc<Self>], then: Option<Completion>) -> Result<()> {
        ensure!(!inputs.is_empty(), CL_INVALID_VALUE, "there is nothing to link");
        inputs.iter().try_for_each(|input| self.context.check_same(&input.context))?;
        let mut steps = Vec::new();
        for (index, device) in self.devices.iter().enumerate() {
            let parts: Vec<_> = inputs.iter().filter_map(|input| input.linkable_on(device)).collect();
            if !parts.is_empty() {
                ensure!(parts.len() == inputs.len(), CL_INVALID_OPERATION, "only some inputs have been compiled");
                steps.push((index, Step::Link(Link { inputs: parts, options: options.into() })));
            }
        }
        ensure!(!steps.is_empty(), CL_INVALID_OPERATION, "no input is a compiled object or a library");
        self.perform(steps, options, (CL_INVALID_LINKER_OPTIONS, CL_LINK_PROGRAM_FAILURE), then)
    }

    fn linkable_on(&self, device: &Device) -> Option<abi::Program> {
        let binary = self.finished_builds()[self.index_of(device).ok()?].binary.clone()?;
        (binary.kind != ProgramKind::Executable).then(|| (*binary).clone())
    }

    fn plan(&self, devices: &[Arc<Device>], step: impl Fn(usize) -> Result<Step>) -> Result<Vec<(usize, Step)>> {
        let devices = if devices.is_empty() { &self.devices } else { devices };
        let mut indices = devices.iter().map(|device| self.index_of(device)).collect::<Result<Vec<_>>>()?;
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| Ok((index, step(index)?))).collect()
    }

    fn compile_step(&self, index: usize, options: &[u8], headers: &[(Vec<u8>, Arc<Self>)], link: bool) -> Result<Step> {
        let source = match &self.origin {
            Origin::Source(text) => Source::Text { name: SOURCE_NAME.into(), text: text.clone().into() },
            Origin::SpirV { summary, .. } => {
                let takes_spirv = self.devices[index].description().can(Capabilities::SPIRV);
                ensure!(takes_spirv, CL_INVALID_OPERATION, "the device takes no SPIR-V");
                let constants = lock(&self.constants).iter().map(|(&id, value)| (id, value.clone().into())).collect();
                Source::SpirV { words: summary.words.clone(), constants }
            }
            _ => refuse!(CL_INVALID_OPERATION, "the program has no source"),
        };
        let embed = |(name, header): &(Vec<u8>, Arc<Self>)| {
            self.context.check_same(&header.context)?;
            let Origin::Source(text) = &header.origin else { refuse!(CL_INVALID_OPERATION, "a header has no source") };
            Ok((name.clone().into(), text.clone().into()))
        };
        let for_checker: &[u8] =
            if settings::check_records().is_some() { b"-gline-tables-only -gembed-source " } else { b"" };
        Ok(Step::Compile(Compile {
            source,
            options: [for_checker, options].concat(),
            headers: headers.iter().map(embed).collect::<Result<_>>()?,
            link,
            dialect: self.devices[index].description().features.dialect(),
            working_folder: std::env::current_dir().unwrap_or_default().into(),
        }))
    }

    fn perform(
        self: &Arc<Self>,
        steps: Vec<(usize, Step)>,
        options: &[u8],
        codes: Codes,
        then: Option<Completion>,
    ) -> Result<()> {
        let mut builds = lock(&self.builds);
        let is_idle = steps.iter().all(|(index, _)| builds[*index].status != CL_BUILD_IN_PROGRESS);
        ensure!(is_idle, CL_INVALID_OPERATION, "an earlier build has not ended");
        let is_free = self.attached_kernels.load(Ordering::Relaxed) == 0;
        ensure!(is_free, CL_INVALID_OPERATION, "the program still has kernels");
        for (index, _) in &steps {
            builds[*index].status = CL_BUILD_IN_PROGRESS;
            builds[*index].started_in = process::generation();
            builds[*index].options = options.into();
        }
        drop(builds);
        let outcome = self.run(steps, codes);
        // A link with bad options gives the caller no program to hear of.
        if let Some(then) = then
            && !matches!(outcome, Err(Error { code: CL_INVALID_LINKER_OPTIONS, .. }))
        {
            then(self);
        }
        outcome
    }

    fn run(&self, steps: Vec<(usize, Step)>, (bad_options, bad_program): Codes) -> Result<()> {
        let mut outcome = Ok(());
        for (index, step) in steps {
            let crash = |_| Err(Failure { cause: Cause::Program, log: format!("error: {}\n", Error::PANIC.cause) });
            let result = catch_unwind(AssertUnwindSafe(|| step.run(&self.devices[index], self.context.domains.owner)))
                .unwrap_or_else(crash);
            let mut build = result.unwrap_or_else(|Failure { cause, log }| {
                settings::log(format_args!("a build failed:\n{}", log.trim_end()));
                let code = if cause == Cause::Options { bad_options } else { bad_program };
                outcome = outcome.and(Err(Error::new(code, "the build log names the cause")));
                let given = lock(&self.builds)[index].binary.clone().filter(|_| matches!(self.origin, Origin::Binary));
                Build { status: CL_BUILD_ERROR, log, ..Build::of(given) }
            });
            let mut builds = lock(&self.builds);
            build.options = std::mem::take(&mut builds[index].options);
            let replaced = std::mem::replace(&mut builds[index], build);
            drop(builds);
            self.build_ended.notify_all();
            drop(replaced);
        }
        outcome
    }
}
