//! Programs, and their state on each device.

mod build;
mod variables;

use std::collections::BTreeMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::AtomicUsize;
use std::sync::{Arc, Condvar, MutexGuard, OnceLock, PoisonError};

pub use build::Completion;
use ferrocl_abi::program::{self as abi, ProgramKind};
use ferrocl_device::{Capabilities, Executable, KernelLimits};
use ferrocl_os::mutex::{Mutex, lock};
use ferrocl_os::process;
use opencl_sys::*;
use variables::Variables;

use crate::handle::{Identity, object};
use crate::{Context, Device, Error, Result};

pub struct Program {
    identity: Identity,
    pub origin: Origin,
    pub devices: Vec<Arc<Device>>,
    /// One for each device.
    builds: Mutex<Vec<Build>>,
    build_ended: Condvar,
    constants: Mutex<BTreeMap<u32, Vec<u8>>>,
    pub(crate) attached_kernels: AtomicUsize,
    pub context: Arc<Context>,
}

object!(Program, CL_INVALID_PROGRAM, "program");

pub enum Origin {
    Source(Vec<u8>),
    SpirV { bytes: Vec<u8>, summary: ferrocl_spirv::Summary },
    Binary,
    Linked,
}

#[derive(Clone)]
pub struct Build {
    pub status: cl_build_status,
    pub options: Vec<u8>,
    pub log: String,
    pub binary: Option<Arc<abi::Program>>,
    loaded: Option<Arc<DeviceProgram>>,
    /// The generation of the process, while the build is in progress.
    started_in: u32,
}

/// An executable on one device.
pub(crate) struct DeviceProgram {
    pub binary: Arc<abi::Program>,
    executable: Arc<dyn Executable>,
    pub variables: Option<Arc<Variables>>,
    entries: Mutex<Vec<Option<Arc<DeviceKernel>>>>,
}

/// A kernel of an executable.
pub(crate) struct DeviceKernel {
    pub code: Arc<dyn ferrocl_device::Kernel>,
    pub variables: Option<Arc<Variables>>,
    /// By argument: what the device has proved.
    pub only_reads: Box<[bool]>,
    pub was_enqueued: AtomicBool,
    binary: Arc<abi::Program>,
    index: usize,
    limits: OnceLock<KernelLimits>,
}

impl DeviceKernel {
    pub fn signature(&self) -> &abi::Kernel {
        &self.binary.kernels[self.index]
    }

    #[inline]
    pub fn limits(&self, context: &Context) -> Result<&KernelLimits> {
        if let Some(limits) = self.limits.get() {
            return Ok(limits);
        }
        let limits = self.code.limits().map_err(|error| context.report(error))?;
        Ok(process::set_once(&self.limits, limits))
    }
}

impl DeviceProgram {
    pub fn entry(&self, index: usize) -> ferrocl_device::Result<Arc<DeviceKernel>> {
        let entry = &mut lock(&self.entries)[index];
        if let Some(entry) = entry {
            return Ok(entry.clone());
        }
        let code = self.executable.clone().kernel(index)?;
        let only_reads =
            (0..self.binary.kernels[index].arguments.len()).map(|argument| code.only_reads(argument)).collect();
        let made = DeviceKernel {
            code,
            variables: self.variables.clone(),
            only_reads,
            was_enqueued: AtomicBool::new(false),
            binary: self.binary.clone(),
            index,
            limits: OnceLock::new(),
        };
        Ok(entry.insert(Arc::new(made)).clone())
    }
}

impl Build {
    fn of(binary: Option<Arc<abi::Program>>) -> Self {
        Self { status: CL_BUILD_NONE, options: Vec::new(), log: String::new(), binary, loaded: None, started_in: 0 }
    }

    fn encode(&self) -> ferrocl_device::Result<Vec<u8>> {
        let Some(binary) = self.binary.as_deref() else { return Ok(Vec::new()) };
        let exported = self.loaded.as_ref().map_or(Ok(None), |loaded| loaded.executable.export())?;
        let replaced = exported.map(|ir| abi::Program { ir, ..binary.clone() });
        Ok(ferrocl_abi::binary::encode(replaced.as_ref().unwrap_or(binary)))
    }

    pub fn binary_type(&self) -> cl_program_binary_type {
        self.binary.as_ref().map_or(CL_PROGRAM_BINARY_TYPE_NONE, |binary| match binary.kind {
            ProgramKind::Object => CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT,
            ProgramKind::Library => CL_PROGRAM_BINARY_TYPE_LIBRARY,
            ProgramKind::Executable => CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
        })
    }
}

impl Program {
    fn new(context: Arc<Context>, origin: Origin, devices: Vec<Arc<Device>>, builds: Vec<Build>) -> Arc<Self> {
        Arc::new(Self {
            identity: Identity::default(),
            origin,
            devices,
            builds: Mutex::new(builds),
            build_ended: Condvar::new(),
            constants: Mutex::default(),
            attached_kernels: AtomicUsize::new(0),
            context,
        })
    }

    fn unbuilt(context: Arc<Context>, origin: Origin, devices: Option<Vec<Arc<Device>>>) -> Arc<Self> {
        let devices = devices.unwrap_or_else(|| context.devices.clone());
        let builds = vec![Build::of(None); devices.len()];
        Self::new(context, origin, devices, builds)
    }

    pub fn from_source(context: Arc<Context>, text: Vec<u8>) -> Arc<Self> {
        Self::unbuilt(context, Origin::Source(text), None)
    }

    pub fn from_spirv(context: Arc<Context>, bytes: &[u8]) -> Result<Arc<Self>> {
        let takes_spirv = context.any_device(|device| device.description().can(Capabilities::SPIRV));
        ensure!(takes_spirv, CL_INVALID_OPERATION, "no device takes SPIR-V");
        let summary = ferrocl_spirv::inspect(bytes).map_err(|error| {
            context.tell(&format!("the SPIR-V module is malformed: {error}"));
            Error::new(CL_INVALID_VALUE, "the SPIR-V module is malformed")
        })?;
        Ok(Self::unbuilt(context, Origin::SpirV { bytes: bytes.into(), summary }, None))
    }

    /// Reads one binary for [`Self::from_binaries`].
    pub fn read_binary(context: &Context, device: &Device, bytes: &[u8]) -> Result<Arc<abi::Program>> {
        ensure!(!bytes.is_empty(), CL_INVALID_VALUE, "a binary is empty");
        let cause = match ferrocl_abi::binary::decode(bytes) {
            Ok(binary) if device.description().takes_ir(&binary.ir) => return Ok(Arc::new(binary)),
            Ok(_) => "it was made by another device's compiler".into(),
            Err(error) => error.to_string(),
        };
        context.tell(&format!("the program binary cannot be used: {cause}"));
        refuse!(CL_INVALID_BINARY, "the binary is damaged or foreign")
    }

    /// Takes a binary for each device.
    pub fn from_binaries(
        context: Arc<Context>,
        devices: Vec<Arc<Device>>,
        binaries: &[Result<Arc<abi::Program>>],
    ) -> Result<Arc<Self>> {
        devices.iter().try_for_each(|device| context.check_device(device))?;
        let builds = binaries.iter().map(|binary| Ok(Build::of(Some(binary.clone()?)))).collect::<Result<_>>()?;
        Ok(Self::new(context, Origin::Binary, devices, builds))
    }

    pub fn set_constant(&self, id: u32, value: &[u8]) -> Result<()> {
        let Origin::SpirV { summary, .. } = &self.origin else {
            refuse!(CL_INVALID_PROGRAM, "the program was not made from SPIR-V");
        };
        let Some(&size) = summary.constants.get(&id) else { refuse!(CL_INVALID_SPEC_ID, "no constant has this id") };
        ensure!(value.len() == size, CL_INVALID_VALUE, "the constant has another size");
        lock(&self.constants).insert(id, value.into());
        Ok(())
    }

    /// The places of the device and its ancestors among the program's devices, the nearest first.
    fn indices_of(&self, device: &Device) -> impl Iterator<Item = usize> {
        device.lineage().filter_map(|device| self.devices.iter().position(|own| std::ptr::eq(&**own, device)))
    }

    fn index_of(&self, device: &Device) -> Result<usize> {
        self.indices_of(device).next().ok_or(Error::new(CL_INVALID_DEVICE, "the device is not the program's"))
    }

    /// A sub-device that has no build of its own has its parent's.
    pub fn build_on(&self, device: &Device) -> Result<Build> {
        let (own, builds) = (self.index_of(device)?, lock(&self.builds));
        let nearest = self.indices_of(device).find(|&index| builds[index].status != CL_BUILD_NONE);
        Ok(builds[nearest.unwrap_or(own)].clone())
    }

    /// Waits for the builds that other threads are making. In a forked child, those of the parent never end.
    fn finished_builds(&self) -> MutexGuard<'_, Vec<Build>> {
        let is_running =
            |build: &Build| build.status == CL_BUILD_IN_PROGRESS && build.started_in == process::generation();
        let is_busy = |builds: &mut Vec<Build>| builds.iter().any(is_running);
        self.build_ended.wait_while(lock(&self.builds), is_busy).unwrap_or_else(PoisonError::into_inner)
    }

    /// For each device. It is empty where there is none.
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let builds = self.finished_builds().clone();
        builds.iter().map(|build| build.encode().map_err(|error| self.context.report(error))).collect()
    }

    /// Never empty.
    pub(crate) fn executables(&self) -> Result<Vec<(Arc<Device>, Arc<DeviceProgram>)>> {
        let builds = self.finished_builds();
        let pairs = self.devices.iter().zip(builds.iter());
        let found: Vec<_> = pairs.filter_map(|(device, build)| Some((device.clone(), build.loaded.clone()?))).collect();
        ensure!(!found.is_empty(), CL_INVALID_PROGRAM_EXECUTABLE, "the program has not been built");
        Ok(found)
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let executables = self.executables()?;
        let listed = executables[0].1.binary.kernels.iter().filter(|kernel| !kernel.hidden);
        Ok(listed.map(|kernel| kernel.name.clone()).collect())
    }
}
