//! The logical device, and the gate that every call on it passes: a forked child, a lost device and a process that is
//! exiting must all keep out of the driver.

use std::cell::Cell;
use std::marker::PhantomData;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use ash::prelude::VkResult;
use ash::{ext, khr, vk};
use ferrocl_abi::vulkan::{Abilities, Arithmetic, Profile};
use ferrocl_device::{Error, Result};
use ferrocl_os::exit::{self, Hold};
use ferrocl_os::process;

use super::Physical;
use super::physical::SubgroupControl;
use crate::code::Layouts;
use crate::memory::Allocator;
use crate::stream::Spares;

/// One for commands that the host waits for, and two that the streams share. Each costs time at the start.
const MOST_QUEUES: u32 = 3;

/// It is never destroyed.
pub struct Logical {
    pub physical: &'static Physical,
    /// Only for use while the device is [entered](Self::enter).
    pub raw: ash::Device,
    pub family: u32,
    pub queues: Vec<Mutex<vk::Queue>>,
    /// Zero if the queues have no time stamps.
    pub timestamp_bits: u32,
    pub subgroup_control: SubgroupControl,
    pub layouts: Layouts,
    pub allocator: Allocator,
    pub spares: Spares,
    is_lost: AtomicBool,
}

thread_local!(static DEPTH: Cell<u32> = const { Cell::new(0) });

/// Holds up the process's exit. Only the outermost of a thread has a hold, since a second one could wait for the exit
/// that waits for the first.
pub struct Entered {
    _hold: Option<Hold>,
    stays_on_thread: PhantomData<*const ()>,
}

impl Entered {
    fn new(take_hold: impl FnOnce() -> Option<Hold>) -> Option<Self> {
        let hold = if DEPTH.get() == 0 { Some(take_hold()?) } else { None };
        DEPTH.set(DEPTH.get() + 1);
        Some(Self { _hold: hold, stays_on_thread: PhantomData })
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        DEPTH.set(DEPTH.get() - 1);
    }
}

fn check_process(physical: &Physical) -> Result<()> {
    if physical.instance.generation == process::generation() {
        return Ok(());
    }
    Err(Error::OutOfResources("Vulkan cannot be used in a forked child".into()))
}

fn to_error(result: vk::Result) -> Error {
    match result {
        vk::Result::ERROR_OUT_OF_DEVICE_MEMORY | vk::Result::ERROR_OUT_OF_HOST_MEMORY => Error::OutOfMemory,
        vk::Result::ERROR_DEVICE_LOST => {
            Error::Lost("its driver has reset it, as after a kernel that ran too long or left its buffers".into())
        }
        other => Error::OutOfResources(format!("Vulkan's driver answers {other:?}")),
    }
}

impl Logical {
    /// Enables what `profile` names. The GPU must have no [obstacle](Physical::obstacle).
    pub fn open(physical: &'static Physical, profile: &Profile) -> Result<&'static Self> {
        check_process(physical)?;
        exit::watch();
        let _entered = Entered::new(|| Some(Hold::awaited()));
        let family = physical.queue_family().expect("a GPU without one has an obstacle");
        let properties = &physical.families[family as usize];
        let count = properties.queue_count.min(MOST_QUEUES);
        let raw = process::as_own_threads(|| create(physical, profile, family, count)).map_err(to_error)?;
        exit::close_at_exit();
        // SAFETY: the device was made with these queues.
        let queues = (0..count).map(|index| Mutex::new(unsafe { raw.get_device_queue(family, index) })).collect();
        Ok(Box::leak(Box::new(Self {
            physical,
            family,
            queues,
            timestamp_bits: properties.timestamp_valid_bits,
            subgroup_control: physical.subgroup_control(),
            layouts: Layouts::new(&raw, profile.push_constant_bytes).map_err(to_error)?,
            allocator: Allocator::new(physical),
            spares: Spares::default(),
            is_lost: AtomicBool::new(false),
            raw,
        })))
    }

    /// A forked child must not touch the locks of the device's objects either.
    pub fn is_inherited(&self) -> bool {
        check_process(self.physical).is_err()
    }

    pub fn is_lost(&self) -> bool {
        self.is_lost.load(Ordering::Relaxed)
    }

    /// Comes before any lock of the device's objects is taken.
    pub fn check_usable(&self) -> Result<()> {
        check_process(self.physical)?;
        if self.is_lost() { Err(to_error(vk::Result::ERROR_DEVICE_LOST)) } else { Ok(()) }
    }

    /// Comes before any call of the driver.
    pub fn enter(&self) -> Result<Entered> {
        self.check_usable()?;
        Ok(Entered::new(|| Some(Hold::awaited())).expect("an awaited hold is always given"))
    }

    /// For work that can be left undone, such as freeing. None in a forked child, and once the exit has begun.
    pub fn enter_if_open(&self) -> Option<Entered> {
        if self.is_inherited() { None } else { Entered::new(Hold::optional) }
    }

    /// Every result of the driver comes through here, so that a lost device is noticed.
    pub fn check<T>(&self, result: VkResult<T>) -> Result<T> {
        result.map_err(|error| {
            if error == vk::Result::ERROR_DEVICE_LOST {
                self.is_lost.store(true, Ordering::Relaxed);
            }
            to_error(error)
        })
    }
}

fn create(physical: &Physical, profile: &Profile, family: u32, queue_count: u32) -> VkResult<ash::Device> {
    let has = |ability| profile.abilities.contains(ability);
    let offered: vk::PhysicalDeviceVulkan12Features<'_> = physical.core_features();
    let basic = vk::PhysicalDeviceFeatures::default()
        .shader_int64(true)
        .shader_int16(has(Abilities::INT16))
        .shader_float64(profile.double.contains(Arithmetic::PRESENT));
    let mut version_1_1 =
        vk::PhysicalDeviceVulkan11Features::default().storage_buffer16_bit_access(has(Abilities::STORAGE_16));
    let mut version_1_2 = vk::PhysicalDeviceVulkan12Features::default()
        .buffer_device_address(true)
        .timeline_semaphore(true)
        .host_query_reset(true)
        .scalar_block_layout(offered.scalar_block_layout == vk::TRUE)
        .shader_subgroup_extended_types(offered.shader_subgroup_extended_types == vk::TRUE)
        .subgroup_broadcast_dynamic_id(offered.subgroup_broadcast_dynamic_id == vk::TRUE)
        .shader_int8(has(Abilities::INT8))
        .storage_buffer8_bit_access(has(Abilities::STORAGE_8))
        .shader_float16(profile.half.contains(Arithmetic::PRESENT))
        .shader_buffer_int64_atomics(has(Abilities::INT64_ATOMICS))
        .shader_shared_int64_atomics(has(Abilities::INT64_ATOMICS))
        .vulkan_memory_model(has(Abilities::MEMORY_MODEL))
        .vulkan_memory_model_device_scope(has(Abilities::MEMORY_MODEL));
    let mut floats = vk::PhysicalDeviceShaderAtomicFloatFeaturesEXT::default()
        .shader_buffer_float32_atomic_add(has(Abilities::GLOBAL_FLOAT_ADD))
        .shader_shared_float32_atomic_add(has(Abilities::LOCAL_FLOAT_ADD));
    let mut layout: vk::PhysicalDeviceWorkgroupMemoryExplicitLayoutFeaturesKHR<'_> =
        physical.extension_features(khr::workgroup_memory_explicit_layout::NAME);
    let mut subgroups: vk::PhysicalDeviceSubgroupSizeControlFeatures<'_> =
        physical.extension_features(ext::subgroup_size_control::NAME);

    let priorities = vec![0.5; queue_count as usize];
    let queues = [vk::DeviceQueueCreateInfo::default().queue_family_index(family).queue_priorities(&priorities)];
    let mut extensions = Vec::new();
    let mut request = vk::DeviceCreateInfo::default()
        .queue_create_infos(&queues)
        .enabled_features(&basic)
        .push_next(&mut version_1_1)
        .push_next(&mut version_1_2);
    if has(Abilities::GLOBAL_FLOAT_ADD) || has(Abilities::LOCAL_FLOAT_ADD) {
        extensions.push(ext::shader_atomic_float::NAME.as_ptr());
        request = request.push_next(&mut floats);
    }
    if has(Abilities::EXPLICIT_LAYOUT) {
        extensions.push(khr::workgroup_memory_explicit_layout::NAME.as_ptr());
        request = request.push_next(&mut layout);
    }
    if physical.has_extension(ext::subgroup_size_control::NAME) {
        extensions.push(ext::subgroup_size_control::NAME.as_ptr());
        request = request.push_next(&mut subgroups);
    }
    // SAFETY: the GPU offers every feature and extension that the request names.
    unsafe { physical.instance.raw.create_device(physical.handle, &request.enabled_extension_names(&extensions), None) }
}
