//! What the stand-in devices and their tests have in common.

use std::sync::Arc;

use ferrocl_abi::program as abi;
use ferrocl_device::{Backend, Description, DeviceKind, KernelLimits, Limits, MemoryModel};
use ferrocl_runtime::{Device, Platform};
use opencl_sys::CL_DEVICE_TYPE_ALL;

/// What new memory holds.
pub const POISON: u8 = 0xA5;

/// What the kernel `step` does to each byte of its buffer.
pub fn stepped(byte: u8) -> u8 {
    byte.wrapping_mul(3).wrapping_add(1)
}

/// A device with no optional feature.
pub fn description(kind: DeviceKind, memory: MemoryModel) -> Description {
    Description {
        kind,
        name: String::new(),
        vendor: String::new(),
        vendor_id: 0,
        uuid: [0; 16],
        pci_address: None,
        nvidia: None,
        foreign: None,
        compute_units: 2,
        clock_megahertz: 0,
        features: Default::default(),
        capabilities: Default::default(),
        single_precision: Default::default(),
        half_precision: Default::default(),
        memory,
        limits: Limits {
            max_allocation_bytes: 1 << 20,
            max_group_size: 2,
            max_group_sides: [2; 3],
            ..Default::default()
        },
        images: Default::default(),
    }
}

pub fn kernel_limits() -> KernelLimits {
    KernelLimits { max_group_size: 2, preferred_group_multiple: 1, sub_group_size: 1, local_bytes: 0, private_bytes: 0 }
}

/// An executable whose kernels each take one buffer.
pub fn program(names: &[&str]) -> abi::Program {
    let kernel = |name: &&str| {
        let argument = abi::Argument { kind: abi::ArgumentKind::Global, offset: 0, size: 8, info: None };
        abi::Kernel { name: name.to_string(), arguments: vec![argument], arguments_size: 8, ..Default::default() }
    };
    let (options, ir, variables) = Default::default();
    let kernels = names.iter().map(kernel).collect();
    abi::Program { kind: abi::ProgramKind::Executable, options, ir, kernels, variables, refusals: Vec::new() }
}

pub type StandIns = Vec<Arc<dyn ferrocl_device::Device>>;

struct Given(StandIns);

impl Backend for Given {
    fn name(&self) -> &'static str {
        "stand-in"
    }

    fn kinds(&self) -> &[DeviceKind] {
        &[DeviceKind::Cpu, DeviceKind::Gpu, DeviceKind::Accelerator]
    }

    fn discover(&self, _: bool, _: &[&ferrocl_device::Description]) -> StandIns {
        self.0.clone()
    }
}

pub fn platform(stand_ins: StandIns) -> Arc<Platform> {
    Platform::new(&[Box::leak(Box::new(Given(stand_ins)))])
}

pub fn devices(stand_ins: StandIns) -> Vec<Arc<Device>> {
    platform(stand_ins).devices(CL_DEVICE_TYPE_ALL).unwrap()
}
