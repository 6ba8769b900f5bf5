//! Kernels.

mod arguments;
mod launch;
mod native;

use std::sync::Arc;
use std::sync::atomic::Ordering;

pub use arguments::ArgumentValue;
use arguments::Arguments;
use ferrocl_abi::program::{self as abi, ArgumentKind};
use ferrocl_device::{Features, KernelLimits};
use ferrocl_os::mutex::{Mutex, lock};
pub use launch::WorkSize;
use opencl_sys::*;

use crate::handle::{Identity, object};
use crate::program::DeviceKernel;
use crate::{Context, Device, Error, Program, Result};

pub struct Kernel {
    identity: Identity,
    /// For each device that the program was built for. There is at least one.
    entries: Vec<(Arc<Device>, Arc<DeviceKernel>)>,
    arguments: Mutex<Arguments>,
    pub program: Arc<Program>,
}

object!(Kernel, CL_INVALID_KERNEL, "kernel");

fn is_foreign(device: &Device) -> bool {
    device.description().foreign.is_some()
}

fn have_same_layout(one: &abi::Kernel, other: &abi::Kernel) -> bool {
    let place = |argument: &abi::Argument| (argument.kind, argument.offset, argument.size);
    one.arguments.iter().map(place).eq(other.arguments.iter().map(place))
}

/// A size of zero is one that a foreign driver does not tell.
fn take_same_values(one: &abi::Kernel, other: &abi::Kernel) -> bool {
    let (one, other) = (one.declared_arguments(), other.declared_arguments());
    let are_alike = |(one, other): (&abi::Argument, &abi::Argument)| match (one.kind, other.kind) {
        (ArgumentKind::Value { .. }, ArgumentKind::Value { .. }) => {
            one.size == other.size || one.size == 0 || other.size == 0
        }
        (one, other) => one == other,
    };
    one.len() == other.len() && one.iter().zip(other).all(are_alike)
}

impl Kernel {
    fn attach(
        program: Arc<Program>,
        entries: Vec<(Arc<Device>, Arc<DeviceKernel>)>,
        arguments: Arguments,
    ) -> Arc<Self> {
        program.attached_kernels.fetch_add(1, Ordering::Relaxed);
        Arc::new(Self { identity: Identity::default(), entries, arguments: Mutex::new(arguments), program })
    }

    pub fn new(program: Arc<Program>, name: &[u8]) -> Result<Arc<Self>> {
        let mut executables = program.executables()?;
        // The first signature lays out the arguments, and a foreign one may lack their sizes.
        executables.sort_by_key(|(device, _)| is_foreign(device));
        let mut entries = Vec::new();
        for (device, loaded) in &executables {
            if let Some(refusal) = loaded.binary.refusals.iter().find(|refusal| refusal.kernel.as_bytes() == name) {
                program.context.tell(&format!("the kernel `{}` cannot be created: {}", refusal.kernel, refusal.cause));
                refuse!(CL_INVALID_KERNEL_DEFINITION, "the kernel needs what a device lacks, as the build log says");
            }
            let is_named = |kernel: &abi::Kernel| !kernel.hidden && kernel.name.as_bytes() == name;
            if let Some(index) = loaded.binary.kernels.iter().position(is_named) {
                entries.push((device.clone(), loaded.entry(index).map_err(|error| program.context.report(error))?));
            }
        }
        ensure!(!entries.is_empty(), CL_INVALID_KERNEL_NAME, "the program has no kernel of this name");
        let agrees = |(device, entry): &(Arc<Device>, Arc<DeviceKernel>)| {
            let same = if is_foreign(device) { take_same_values } else { have_same_layout };
            same(entries[0].1.signature(), entry.signature())
        };
        let agree = entries.len() == executables.len() && entries[1..].iter().all(agrees);
        ensure!(agree, CL_INVALID_KERNEL_DEFINITION, "the kernel differs between the devices");
        let arguments = Arguments::new(entries[0].1.signature());
        Ok(Self::attach(program, entries, arguments))
    }

    /// Leaves out those that differ between the devices.
    pub fn all_in(program: &Arc<Program>) -> Result<Vec<Arc<Self>>> {
        let made = program.kernel_names()?.into_iter().map(|name| Self::new(program.clone(), name.as_bytes()));
        made.filter(|kernel| !matches!(kernel, Err(Error { code: CL_INVALID_KERNEL_DEFINITION, .. }))).collect()
    }

    pub fn duplicate(&self) -> Arc<Self> {
        Self::attach(self.program.clone(), self.entries.clone(), lock(&self.arguments).clone())
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.program.context
    }

    pub fn signature(&self) -> &abi::Kernel {
        self.entries[0].1.signature()
    }

    pub fn parameter(&self, index: u32) -> Result<&abi::Argument> {
        let parameter = self.signature().declared_arguments().get(index as usize);
        parameter.ok_or(Error::new(CL_INVALID_ARG_INDEX, "the kernel has no argument with this index"))
    }

    fn entry_on(&self, device: &Device) -> Option<&Arc<DeviceKernel>> {
        device.pick(&self.entries, |(device, _)| device).map(|(_, entry)| entry)
    }

    /// The device may be left out if the kernel has only one.
    fn queried(&self, device: Option<&Device>) -> Result<&(Arc<Device>, Arc<DeviceKernel>)> {
        let found = match (device, &self.entries[..]) {
            (Some(device), entries) => device.pick(entries, |(device, _)| device),
            (None, [only]) => Some(only),
            (None, _) => None,
        };
        found.ok_or(Error::new(CL_INVALID_DEVICE, "the device is not one of the kernel's"))
    }

    pub fn facts_on(&self, device: Option<&Device>) -> Result<(&abi::Kernel, KernelLimits)> {
        let (_, entry) = self.queried(device)?;
        Ok((entry.signature(), *entry.limits(self.context())?))
    }

    /// The device's own answer to a query about sub-groups, if it has one.
    pub fn sub_group_info(&self, device: Option<&Device>, name: u32, input: &[u64]) -> Result<Option<[u64; 3]>> {
        let (device, entry) = self.queried(device)?;
        ensure!(device.description().has(Features::SUB_GROUPS), CL_INVALID_OPERATION, "the device has no sub-groups");
        entry.code.sub_group_info(name, input).map_err(|error| self.context().report(error))
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.attached_kernels.fetch_sub(1, Ordering::Relaxed);
    }
}
