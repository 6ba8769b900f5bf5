//! What a GPU says of itself.

use std::ffi::CStr;

use ash::{amd, arm, ext, khr, nv, vk};
use ferrocl_abi::vulkan::{Abilities, Arithmetic, Driver, LARGEST_GROUP, Profile};
use ferrocl_device::PciAddress;
use ferrocl_os::cores;

use super::instance::Instance;
use crate::switches::{self, Feature};

/// More would rarely be used, and some drivers copy them all at each dispatch.
const MOST_PUSH_CONSTANT_BYTES: u32 = 256;
/// Guesses, for drivers that do not tell.
const INTEGRATED_COMPUTE_UNITS: u32 = 8;
const DISCRETE_COMPUTE_UNITS: u32 = 32;

pub struct Physical {
    pub(super) instance: &'static Instance,
    pub(super) handle: vk::PhysicalDevice,
    extensions: Vec<vk::ExtensionProperties>,
    pub properties: vk::PhysicalDeviceProperties,
    /// These two are zero on an older GPU.
    pub version_1_1: vk::PhysicalDeviceVulkan11Properties<'static>,
    pub version_1_2: vk::PhysicalDeviceVulkan12Properties<'static>,
    pub memory: vk::PhysicalDeviceMemoryProperties,
    pub(super) families: Vec<vk::QueueFamilyProperties>,
}

/// What `VK_EXT_subgroup_size_control` allows compute shaders.
#[derive(Clone, Copy, Default)]
pub struct SubgroupControl {
    /// The GPU has several sizes, so a pipeline must ask for one.
    pub requires_size: bool,
    pub has_full_subgroups: bool,
}

impl Physical {
    pub(super) fn new(instance: &'static Instance, handle: vk::PhysicalDevice) -> Self {
        // SAFETY: the instance has listed this device.
        let mut physical = unsafe {
            Self {
                instance,
                handle,
                extensions: instance.raw.enumerate_device_extension_properties(handle).unwrap_or_default(),
                properties: instance.raw.get_physical_device_properties(handle),
                version_1_1: Default::default(),
                version_1_2: Default::default(),
                memory: instance.raw.get_physical_device_memory_properties(handle),
                families: instance.raw.get_physical_device_queue_family_properties(handle),
            }
        };
        (physical.version_1_1, physical.version_1_2) = (physical.core_properties(), physical.core_properties());
        physical
    }

    fn has_version_1_2(&self) -> bool {
        self.properties.api_version >= vk::API_VERSION_1_2
    }

    pub(super) fn has_extension(&self, name: &CStr) -> bool {
        self.extensions.iter().any(|extension| extension.extension_name_as_c_str() == Ok(name))
    }

    fn core_properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self) -> T {
        let mut found = T::default();
        if self.has_version_1_2() {
            let mut all = vk::PhysicalDeviceProperties2::default().push_next(&mut found);
            // SAFETY: callers ask only for structures of version 1.2, or of an extension that the device has.
            unsafe { self.instance.raw.get_physical_device_properties2(self.handle, &mut all) };
        }
        found
    }

    fn extension_properties<T: vk::ExtendsPhysicalDeviceProperties2 + Default>(&self, name: &CStr) -> Option<T> {
        (self.has_version_1_2() && self.has_extension(name)).then(|| self.core_properties())
    }

    pub(super) fn core_features<T: vk::ExtendsPhysicalDeviceFeatures2 + Default>(&self) -> T {
        let mut found = T::default();
        let mut all = vk::PhysicalDeviceFeatures2::default().push_next(&mut found);
        // SAFETY: callers ask only for structures of a version or an extension that the device has.
        unsafe { self.instance.raw.get_physical_device_features2(self.handle, &mut all) };
        found
    }

    /// All false without the extension.
    pub(super) fn extension_features<T: vk::ExtendsPhysicalDeviceFeatures2 + Default>(&self, name: &CStr) -> T {
        if self.has_extension(name) { self.core_features() } else { T::default() }
    }

    fn basic_features(&self) -> vk::PhysicalDeviceFeatures {
        // SAFETY: the instance has listed this device.
        unsafe { self.instance.raw.get_physical_device_features(self.handle) }
    }

    pub fn name(&self) -> String {
        self.properties.device_name_as_c_str().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub fn is_software(&self) -> bool {
        self.properties.device_type == vk::PhysicalDeviceType::CPU
    }

    /// Whether it works in the host's memory.
    pub fn is_integrated(&self) -> bool {
        self.is_software() || self.properties.device_type == vk::PhysicalDeviceType::INTEGRATED_GPU
    }

    /// Two drivers for one GPU need not agree on its UUID.
    pub fn is_same(&self, other: &Self) -> bool {
        let place = |at: PciAddress| [at.domain, at.bus, at.device, at.function];
        match (self.pci_address(), other.pci_address()) {
            (Some(own), Some(others)) => place(own) == place(others),
            _ => self.version_1_1.device_uuid == other.version_1_1.device_uuid,
        }
    }

    /// Why it cannot be a device.
    pub fn obstacle(&self) -> Option<String> {
        let (name, version) = (self.name(), self.properties.api_version);
        if !self.has_version_1_2() {
            let (major, minor) = (vk::api_version_major(version), vk::api_version_minor(version));
            return Some(format!("{name} has Vulkan {major}.{minor}, and 1.2 is needed"));
        }
        let features: vk::PhysicalDeviceVulkan12Features<'_> = self.core_features();
        let needs = [
            ("bufferDeviceAddress", features.buffer_device_address),
            ("shaderInt64", self.basic_features().shader_int64),
            ("timelineSemaphore", features.timeline_semaphore),
            ("hostQueryReset", features.host_query_reset),
            ("a queue for compute shaders", self.queue_family().is_some().into()),
        ];
        let lacking: Vec<_> = needs.into_iter().filter(|&(_, has)| has == vk::FALSE).map(|(need, _)| need).collect();
        (!lacking.is_empty()).then(|| format!("{name} lacks {}", lacking.join(" and ")))
    }

    /// A family without graphics comes first, since the desktop does not wait behind its work.
    pub(super) fn queue_family(&self) -> Option<u32> {
        let usable = (0..).zip(&self.families).filter(|(_, it)| it.queue_flags.contains(vk::QueueFlags::COMPUTE));
        let rank = |family: &vk::QueueFamilyProperties| {
            let draws = family.queue_flags.contains(vk::QueueFlags::GRAPHICS);
            (family.timestamp_valid_bits == 0, draws == switches::allows(Feature::ComputeQueue))
        };
        usable.min_by_key(|(_, family)| rank(family)).map(|(index, _)| index)
    }

    pub fn pci_address(&self) -> Option<PciAddress> {
        let at: vk::PhysicalDevicePCIBusInfoPropertiesEXT<'_> = self.extension_properties(ext::pci_bus_info::NAME)?;
        Some(PciAddress { domain: at.pci_domain, bus: at.pci_bus, device: at.pci_device, function: at.pci_function })
    }

    pub fn compute_units(&self) -> u32 {
        let nvidia = self.extension_properties(nv::shader_sm_builtins::NAME);
        let amd = self.extension_properties(amd::shader_core_properties2::NAME);
        let arm = self.extension_properties(arm::shader_core_builtins::NAME);
        let told = (nvidia.map(|it: vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV<'_>| it.shader_sm_count))
            .or(amd.map(|it: vk::PhysicalDeviceShaderCoreProperties2AMD<'_>| it.active_compute_unit_count))
            .or(arm.map(|it: vk::PhysicalDeviceShaderCoreBuiltinsPropertiesARM<'_>| it.shader_core_count));
        match told {
            Some(count @ 1..) => count,
            _ if self.is_software() => cores::count() as u32,
            _ if self.is_integrated() => INTEGRATED_COMPUTE_UNITS,
            _ => DISCRETE_COMPUTE_UNITS,
        }
    }

    /// Of one allocation with a buffer over all of it.
    pub fn max_buffer_bytes(&self) -> u64 {
        let limits = self.extension_properties(khr::maintenance4::NAME);
        let buffer = limits.map_or(u64::MAX, |it: vk::PhysicalDeviceMaintenance4Properties<'_>| it.max_buffer_size);
        buffer.min(self.version_1_1.max_memory_allocation_size)
    }

    fn subgroup_sizes(&self) -> Option<vk::PhysicalDeviceSubgroupSizeControlProperties<'static>> {
        self.extension_properties(ext::subgroup_size_control::NAME)
    }

    pub fn subgroup_control(&self) -> SubgroupControl {
        let Some(sizes) = self.subgroup_sizes() else { return SubgroupControl::default() };
        let features: vk::PhysicalDeviceSubgroupSizeControlFeatures<'_> = self.core_features();
        SubgroupControl {
            requires_size: features.subgroup_size_control == vk::TRUE
                && sizes.min_subgroup_size < sizes.max_subgroup_size
                && sizes.required_subgroup_size_stages.contains(vk::ShaderStageFlags::COMPUTE),
            has_full_subgroups: features.compute_full_subgroups == vk::TRUE,
        }
    }

    /// A kernel with sub-groups has all of its work-items in one row, so that row sets a limit too.
    pub fn max_group_size(&self) -> u32 {
        let limits = &self.properties.limits;
        let sizes = self.subgroup_sizes().filter(|_| self.subgroup_control().requires_size);
        let subgroups = sizes.map_or(u32::MAX, |sizes| sizes.max_compute_workgroup_subgroups);
        let in_subgroups = subgroups.saturating_mul(self.version_1_1.subgroup_size.max(1));
        let in_row = limits.max_compute_work_group_size[0];
        1 << LARGEST_GROUP.min(limits.max_compute_work_group_invocations).min(in_row).min(in_subgroups).ilog2()
    }

    /// The profile without what only a [probe](crate::probe) can tell.
    pub fn declared_profile(&self) -> Profile {
        use vk::SubgroupFeatureFlags as Operations;
        let basic = self.basic_features();
        let version_1_1: vk::PhysicalDeviceVulkan11Features<'_> = self.core_features();
        let version_1_2: vk::PhysicalDeviceVulkan12Features<'_> = self.core_features();
        let floats: vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT<'_> =
            self.extension_features(ext::shader_atomic_float::NAME);
        let layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'_> =
            self.extension_features(khr::workgroup_memory_explicit_layout::NAME);
        let operations = self.version_1_1.subgroup_supported_operations;
        let has_subgroups = self.version_1_1.subgroup_supported_stages.contains(vk::ShaderStageFlags::COMPUTE)
            && operations.contains(Operations::BASIC | Operations::BALLOT | Operations::SHUFFLE);
        let has_arithmetic = has_subgroups && operations.contains(Operations::ARITHMETIC);
        // The GPUs of AMD, NVIDIA and Intel promise it under their vendors' own OpenCL.
        let has_progress = [0x1002, 0x10de, 0x8086].contains(&self.properties.vendor_id);
        let offers = [
            (Abilities::SUB_GROUP_PROGRESS, has_progress.into()),
            (Abilities::INT8, version_1_2.shader_int8),
            (Abilities::INT16, basic.shader_int16),
            (Abilities::STORAGE_8, version_1_2.storage_buffer8_bit_access),
            (Abilities::STORAGE_16, version_1_1.storage_buffer16_bit_access),
            (
                Abilities::INT64_ATOMICS,
                version_1_2.shader_buffer_int64_atomics & version_1_2.shader_shared_int64_atomics,
            ),
            (Abilities::GLOBAL_FLOAT_ADD, floats.shader_buffer_float32_atomic_add),
            (Abilities::LOCAL_FLOAT_ADD, floats.shader_shared_float32_atomic_add),
            (
                Abilities::EXPLICIT_LAYOUT,
                layout.workgroup_memory_explicit_layout
                    & layout.workgroup_memory_explicit_layout8_bit_access
                    & layout.workgroup_memory_explicit_layout16_bit_access,
            ),
            (Abilities::MEMORY_MODEL, version_1_2.vulkan_memory_model & version_1_2.vulkan_memory_model_device_scope),
            (Abilities::SUB_GROUP_ARITHMETIC, has_arithmetic.into()),
        ];
        let [half, single, double] = self.arithmetic([version_1_2.shader_float16, vk::TRUE, basic.shader_float64]);
        let limits = &self.properties.limits;
        Profile {
            abilities: offers.into_iter().filter(|&(_, has)| has == vk::TRUE).map(|(ability, _)| ability).collect(),
            half,
            single,
            double,
            sub_group_size: if has_subgroups { self.version_1_1.subgroup_size } else { 1 },
            push_constant_bytes: limits.max_push_constants_size.min(MOST_PUSH_CONSTANT_BYTES),
            local_memory_bytes: limits.max_compute_shared_memory_size,
            driver: match self.version_1_2.driver_id {
                vk::DriverId::NVIDIA_PROPRIETARY => Driver::Nvidia,
                // The oldest versions give zero.
                vk::DriverId::MESA_LLVMPIPE => Driver::Lavapipe(vk::api_version_major(self.properties.driver_version)),
                _ => Driver::Other,
            },
        }
    }

    /// The execution modes of `half`, `float` and `double`.
    fn arithmetic(&self, are_present: [vk::Bool32; 3]) -> [Arithmetic; 3] {
        let it = &self.version_1_2;
        let denormals =
            [it.shader_denorm_preserve_float16, it.shader_denorm_preserve_float32, it.shader_denorm_preserve_float64];
        let rounding = [
            it.shader_rounding_mode_rte_float16,
            it.shader_rounding_mode_rte_float32,
            it.shader_rounding_mode_rte_float64,
        ];
        let special_values = [
            it.shader_signed_zero_inf_nan_preserve_float16,
            it.shader_signed_zero_inf_nan_preserve_float32,
            it.shader_signed_zero_inf_nan_preserve_float64,
        ];
        let modes = [
            (Arithmetic::DENORM_PRESERVE_MODE, combinable(denormals, it.denorm_behavior_independence)),
            (Arithmetic::ROUND_TO_EVEN_MODE, combinable(rounding, it.rounding_mode_independence)),
            (Arithmetic::SIGNED_ZERO_INF_NAN_MODE, special_values),
            (Arithmetic::PRESENT, are_present),
        ];
        std::array::from_fn(|width| {
            let offered = modes.iter().filter(|(_, widths)| widths[width] & are_present[width] == vk::TRUE);
            offered.map(|&(mode, _)| mode).collect()
        })
    }

    /// Whether the texture units filter linear images of this format and size.
    pub fn filters(&self, format: vk::Format, width: u32, height: u32) -> bool {
        use vk::FormatFeatureFlags as Features;
        let (kind, tiling, usage) = (vk::ImageType::TYPE_2D, vk::ImageTiling::LINEAR, vk::ImageUsageFlags::SAMPLED);
        let (raw, flags) = (&self.instance.raw, vk::ImageCreateFlags::empty());
        // SAFETY: the instance has listed this device, and the format is one of Vulkan 1.0.
        let (features, limits) = unsafe {
            (
                raw.get_physical_device_format_properties(self.handle, format).linear_tiling_features,
                raw.get_physical_device_image_format_properties(self.handle, format, kind, tiling, usage, flags),
            )
        };
        features.contains(Features::SAMPLED_IMAGE | Features::SAMPLED_IMAGE_FILTER_LINEAR)
            && limits.is_ok_and(|limits| width <= limits.max_extent.width && height <= limits.max_extent.height)
    }
}

/// Widths that must share a mode can have it only if all of them support it.
fn combinable(
    [half, single, double]: [vk::Bool32; 3],
    independence: vk::ShaderFloatControlsIndependence,
) -> [vk::Bool32; 3] {
    match independence {
        vk::ShaderFloatControlsIndependence::ALL => [half, single, double],
        vk::ShaderFloatControlsIndependence::TYPE_32_ONLY => [half & double, single, half & double],
        _ => [half & single & double; 3],
    }
}
