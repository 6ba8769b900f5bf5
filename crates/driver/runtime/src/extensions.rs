//! The extensions that the platform and its devices offer.

use std::collections::BTreeSet;

use ferrocl_device::{Addressing, Capabilities, Description, Features};
use ferrocl_os::process::set_once;

use crate::Device;

/// Those that the runtime provides by itself, for any device.
const ALWAYS: &[&str] = &[
    "cl_khr_command_buffer",
    "cl_khr_command_buffer_mutable_dispatch",
    "cl_khr_create_command_queue",
    "cl_khr_device_uuid",
    "cl_khr_extended_versioning",
    "cl_khr_gl_event",
    "cl_khr_gl_sharing",
    "cl_khr_icd",
    "cl_khr_priority_hints",
    "cl_khr_semaphore",
];
/// A foreign driver chooses the local size at the launch, and does not tell which.
const WITH_OWN_LOCAL_SIZES: &[&str] = &["cl_khr_suggested_local_work_size"];
const WITH_SPIRV: &[&str] = &[
    "cl_khr_il_program",
    "cl_khr_spirv_linkonce_odr",
    "cl_khr_spirv_no_integer_wrap_decoration",
    "cl_khr_spirv_queries",
];
const WITH_CXX: &[&str] = &["cl_ext_cxx_for_opencl"];
const WITH_ADDRESSES: &[&str] = &["cl_ext_buffer_device_address"];
const WITH_USM: &[&str] = &["cl_intel_unified_shared_memory"];
const WITH_VARIABLES: &[&str] = &["cl_intel_global_variable_access"];
const WITH_SPIRV_SUB_GROUPS: &[&str] = &["cl_intel_spirv_subgroups"];
const WITH_IMAGES: &[&str] = &["cl_khr_image2d_from_buffer"];
const WITH_PCI_ADDRESS: &[&str] = &["cl_khr_pci_bus_info"];
const WITH_NVIDIA_ATTRIBUTES: &[&str] = &["cl_nv_device_attribute_query"];

/// Those whose entry points the platform has. It answers without looking for devices, which may be slow.
pub fn of_platform() -> BTreeSet<&'static str> {
    [ALWAYS, WITH_OWN_LOCAL_SIZES, WITH_SPIRV, WITH_CXX, WITH_ADDRESSES, WITH_VARIABLES, WITH_USM]
        .concat()
        .into_iter()
        .collect()
}

/// Libraries ask on each of their calls, so the answer is kept.
pub fn of(device: &Device) -> &BTreeSet<&'static str> {
    device.extensions.get().unwrap_or_else(|| set_once(&device.extensions, derive(device.description())))
}

fn derive(description: &Description) -> BTreeSet<&'static str> {
    let for_any_compiler = [
        (true, ALWAYS),
        (description.memory.addressing != Addressing::Opaque, WITH_ADDRESSES),
        (description.memory.usm.is_some(), WITH_USM),
        (description.has(Features::IMAGES), WITH_IMAGES),
        (description.pci_address.is_some(), WITH_PCI_ADDRESS),
        (description.nvidia.is_some(), WITH_NVIDIA_ATTRIBUTES),
    ];
    if let Some(foreign) = &description.foreign {
        // This happens once, and the device lasts as long as the process.
        let own = foreign.extensions.iter().map(|(name, _)| &*name.clone().leak());
        return offered(for_any_compiler).chain(own).collect();
    }
    let for_ours = [
        (true, WITH_OWN_LOCAL_SIZES),
        (description.can(Capabilities::SPIRV), WITH_SPIRV),
        (description.can(Capabilities::CXX), WITH_CXX),
        (description.has(Features::PROGRAM_VARIABLES), WITH_VARIABLES),
        (
            description.can(Capabilities::SPIRV) && description.has(Features::SUB_GROUP_EXTENSIONS),
            WITH_SPIRV_SUB_GROUPS,
        ),
    ];
    offered(for_any_compiler).chain(offered(for_ours)).chain(description.features.extensions()).collect()
}

fn offered<const N: usize>(groups: [(bool, &'static [&'static str]); N]) -> impl Iterator<Item = &'static str> {
    groups.into_iter().filter(|(is_offered, _)| *is_offered).flat_map(|(_, names)| names.iter().copied())
}

/// Major, minor and patch.
pub fn version(name: &str) -> (u32, u32, u32) {
    match name {
        "cl_khr_command_buffer" => (0, 9, 8),
        "cl_khr_command_buffer_mutable_dispatch" => (0, 9, 5),
        "cl_khr_semaphore" => (1, 0, 1),
        "cl_khr_integer_dot_product" => (2, 0, 0),
        "cl_intel_global_variable_access" => (0, 9, 0),
        "cl_intel_subgroups_short" => (1, 1, 0),
        "cl_intel_unified_shared_memory" => (1, 1, 0),
        "cl_ext_buffer_device_address" => (1, 0, 2),
        _ => (1, 0, 0),
    }
}
