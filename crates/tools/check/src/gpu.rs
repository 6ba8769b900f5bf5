//! The limits of GPUs, which are tighter than those of the CPU that stands in for them.

use std::collections::HashSet;
use std::sync::Mutex;

use ferrocl_abi::program::{ArgumentKind, Kernel};
use ferrocl_device::Bounds;
use ferrocl_os::process::{PerProcess, lock};
use serde::{Deserialize, Serialize};

use crate::record::{Limit, Record, Warning};
use crate::settings::Settings;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Gpu {
    Nvidia,
    /// The least that OpenCL's full profile promises, and the work-groups that AMD's driver allows by default.
    Portable,
}

impl Gpu {
    fn allows(self, limit: Limit) -> u64 {
        let (nvidia, portable) = match limit {
            Limit::LocalMemory => (48 << 10, 32 << 10),
            Limit::WorkGroupSize => (1024, 256),
            Limit::WorkGroupDepth => (64, 64),
            Limit::ConstantBuffer => (64 << 10, 64 << 10),
            Limit::ConstantArguments => (9, 8),
            Limit::ArgumentSize => (3072, 1024),
            Limit::PrivateMemory => (512 << 10, 512 << 10),
        };
        if self == Self::Nvidia { nvidia } else { portable }
    }
}

/// `local_size` is absent if the driver chooses it, and `local_bytes` counts variables and arguments.
pub fn check_launch(kernel: &Kernel, local_size: Option<[u64; 3]>, local_bytes: u64, bounds: &[Bounds]) {
    static SENT: PerProcess<Mutex<HashSet<(String, Limit)>>> = PerProcess::new();
    let settings = Settings::current();
    let Some(gpu) = settings.gpu.filter(|_| settings.selects(kernel)) else { return };
    let sides = local_size.or(kernel.required_local_size.map(|sides| sides.map(u64::from))).unwrap_or([1; 3]);
    let constants = || bounds.iter().filter(|it| kernel.arguments[it.argument].kind == ArgumentKind::Constant);
    let needs = [
        (Limit::LocalMemory, local_bytes),
        (Limit::WorkGroupSize, sides.iter().product()),
        (Limit::WorkGroupDepth, sides[2]),
        (Limit::ConstantBuffer, constants().map(|it| it.span.end - it.span.start).max().unwrap_or(0)),
        (Limit::ConstantArguments, constants().count() as u64),
        (Limit::ArgumentSize, kernel.arguments_size.into()),
        (Limit::PrivateMemory, kernel.private_bytes),
    ];
    for (limit, needed) in needs {
        let allowed = gpu.allows(limit);
        if needed > allowed && lock(SENT.get_or_init(Mutex::default)).insert((kernel.name.clone(), limit)) {
            Record::Warning(Warning { kernel: kernel.name.clone(), limit, needed, allowed }).write();
        }
    }
}
