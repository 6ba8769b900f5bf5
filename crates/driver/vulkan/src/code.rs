//! A version of a kernel: its SPIR-V, its constants, and a pipeline for each shape of work-group that it has run in.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::Mutex;
use std::time::Instant;

use ash::prelude::VkResult;
use ash::vk;
use ferrocl_abi::code::{Code, Needs, Version};
use ferrocl_abi::vulkan::{Dispatch, MOST_TEXTURES, VulkanNeeds, Wrap, specialization};
use ferrocl_device::{Error, Result};
use ferrocl_jit::compiler::{Generator, cache};
use ferrocl_jit::gpu::Autotuner;
use ferrocl_os::process::lock;
use ferrocl_os::{exit, settings};
use serde::Serialize;
use serde_bytes::ByteBuf;

use crate::driver::Logical;
use crate::memory::{Allocation, Purpose};
use crate::staging;

pub const WRAPS: [(Wrap, vk::SamplerAddressMode); 4] = [
    (Wrap::Edge, vk::SamplerAddressMode::CLAMP_TO_EDGE),
    (Wrap::Border, vk::SamplerAddressMode::CLAMP_TO_BORDER),
    (Wrap::Repeat, vk::SamplerAddressMode::REPEAT),
    (Wrap::Mirror, vk::SamplerAddressMode::MIRRORED_REPEAT),
];

/// All pipelines of a device share these.
pub struct Layouts {
    pub texture: vk::DescriptorSetLayout,
    /// By the number of textures.
    pub pipelines: Vec<vk::PipelineLayout>,
}

impl Layouts {
    pub fn new(raw: &ash::Device, push_constant_bytes: u32) -> VkResult<Self> {
        let (compute, mut samplers) = (vk::ShaderStageFlags::COMPUTE, Vec::new());
        for (_, mode) in WRAPS {
            let request = vk::SamplerCreateInfo::default()
                .mag_filter(vk::Filter::LINEAR)
                .min_filter(vk::Filter::LINEAR)
                .address_mode_u(mode)
                .address_mode_v(mode)
                .border_color(vk::BorderColor::FLOAT_TRANSPARENT_BLACK);
            // SAFETY: every GPU has such samplers.
            samplers.push([unsafe { raw.create_sampler(&request, None) }?]);
        }
        let bindings = WRAPS.map(|(wrap, _)| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(wrap as u32)
                .descriptor_type(vk::DescriptorType::COMBINED_IMAGE_SAMPLER)
                .stage_flags(compute)
                .immutable_samplers(&samplers[wrap as usize])
        });
        let request = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
        // SAFETY: the samplers are never destroyed.
        let texture = unsafe { raw.create_descriptor_set_layout(&request, None) }?;
        let pushed = [vk::PushConstantRange { stage_flags: compute, offset: 0, size: push_constant_bytes }];
        let with_textures = |count| {
            let sets = vec![texture; count];
            let request = vk::PipelineLayoutCreateInfo::default().set_layouts(&sets).push_constant_ranges(&pushed);
            // SAFETY: every GPU takes four sets with sixteen samplers, and this one so many bytes.
            unsafe { raw.create_pipeline_layout(&request, None) }
        };
        Ok(Self { texture, pipelines: (0..=MOST_TEXTURES).map(with_textures).collect::<VkResult<_>>()? })
    }
}

/// What a pipeline fixes beyond its module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Shape {
    pub threads: [u32; 3],
    /// Of the local arguments.
    pub local_bytes: u32,
}

/// A SPIR-V module and its pipelines.
pub struct Shader {
    logical: &'static Logical,
    module: vk::ShaderModule,
    entry: CString,
    textures: usize,
    uses_sub_groups: bool,
    /// Names its pipelines in the disk cache.
    key: Option<cache::Key>,
    pipelines: Mutex<BTreeMap<Shape, vk::Pipeline>>,
}

impl Shader {
    /// # Safety
    /// The module must be valid, have such an entry point and such needs, and use only what the device has enabled.
    pub unsafe fn new(
        logical: &'static Logical,
        words: &[u32],
        entry: &CStr,
        needs: &VulkanNeeds,
        key: Option<cache::Key>,
    ) -> Result<Self> {
        let _entered = logical.enter()?;
        // SAFETY: by the caller's promise.
        let module =
            unsafe { logical.raw.create_shader_module(&vk::ShaderModuleCreateInfo::default().code(words), None) };
        Ok(Self {
            logical,
            module: logical.check(module)?,
            entry: entry.into(),
            textures: needs.textures.len(),
            uses_sub_groups: needs.uses_sub_groups,
            key,
            pipelines: Mutex::default(),
        })
    }

    /// # Safety
    /// The compiler must have made the code for the device's profile.
    pub unsafe fn of(logical: &'static Logical, code: &Code, key: Option<cache::Key>) -> Result<Self> {
        let (Needs::Vulkan(needs), Ok(entry)) = (&code.needs, CString::new(code.entry.as_str())) else {
            return Err(Error::OutOfResources(format!("the code of `{}` is not for Vulkan", code.entry)));
        };
        let words: Vec<_> = code.bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        // SAFETY: by the caller's promise.
        unsafe { Self::new(logical, &words, &entry, needs, key) }
    }

    /// The first call for a shape waits for the driver's compiler. The shape must be within the device's limits.
    pub fn pipeline(&self, shape: Shape) -> Result<vk::Pipeline> {
        let mut pipelines = lock(&self.pipelines);
        if let Some(&known) = pipelines.get(&shape) {
            return Ok(known);
        }
        let made = self.make_pipeline(shape)?;
        pipelines.insert(shape, made);
        Ok(made)
    }

    /// Each pipeline has a cache of its own, so that processes never overwrite each other's entries.
    fn make_pipeline(&self, shape: Shape) -> Result<vk::Pipeline> {
        let (logical, start) = (self.logical, Instant::now());
        let _entered = logical.enter()?;
        let key = self.key.map(|key| pipeline_key(key, shape));
        let stored: Option<ByteBuf> = key.and_then(cache::load);
        let request =
            vk::PipelineCacheCreateInfo::default().initial_data(stored.as_ref().map_or(&[], |data| &data[..]));
        // SAFETY: the data is whole, since entries have checksums, and its key names the driver that made it.
        let pipeline_cache = logical.check(unsafe { logical.raw.create_pipeline_cache(&request, None) })?;
        let made = self.compile(shape, pipeline_cache);
        exit::close_at_exit();
        // SAFETY: the cache is this call's own.
        unsafe {
            if let (Some(key), None, Ok(_)) = (key, &stored, &made)
                && let Ok(data) = logical.raw.get_pipeline_cache_data(pipeline_cache)
            {
                cache::store(key, &ByteBuf::from(data));
            }
            logical.raw.destroy_pipeline_cache(pipeline_cache, None);
        }
        let (name, milliseconds) = (self.entry.to_string_lossy(), start.elapsed().as_millis());
        settings::log(format_args!("a pipeline of {name} took {milliseconds} ms: {shape:?}"));
        logical.check(made)
    }

    fn compile(&self, shape: Shape, pipeline_cache: vk::PipelineCache) -> VkResult<vk::Pipeline> {
        let values = specialization(shape.threads, shape.local_bytes);
        let entry = |id| vk::SpecializationMapEntry { constant_id: id, offset: 4 * id, size: size_of::<u32>() };
        let entries: Vec<_> = (0..values.len() as u32).map(entry).collect();
        let constants = vk::SpecializationInfo::default().map_entries(&entries).data(bytemuck::cast_slice(&values));
        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(self.module)
            .name(&self.entry)
            .specialization_info(&constants);
        let (size, control) = (self.logical.physical.version_1_1.subgroup_size, self.logical.subgroup_control);
        let mut required =
            vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default().required_subgroup_size(size);
        if self.uses_sub_groups && control.requires_size {
            stage = stage.push_next(&mut required);
        }
        let fills_subgroups = shape.threads.iter().product::<u32>().is_multiple_of(size);
        if self.uses_sub_groups && control.has_full_subgroups && fills_subgroups {
            stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
        }
        let layout = self.logical.layouts.pipelines[self.textures];
        let request = [vk::ComputePipelineCreateInfo::default().stage(stage).layout(layout)];
        // SAFETY: the module is valid and fits the layout, as `new` was promised.
        let made = unsafe { self.logical.raw.create_compute_pipelines(pipeline_cache, &request, None) };
        made.map(|pipelines| pipelines[0]).map_err(|(_, error)| error)
    }
}

impl Drop for Shader {
    fn drop(&mut self) {
        let Some(_entered) = self.logical.enter_if_open() else { return };
        // SAFETY: a kernel outlives its launches.
        unsafe {
            lock(&self.pipelines).values().for_each(|&pipeline| self.logical.raw.destroy_pipeline(pipeline, None));
            self.logical.raw.destroy_shader_module(self.module, None);
        }
    }
}

fn shader_key(logical: &Logical, generator: &Generator, version: &Version) -> cache::Key {
    let gpu = &logical.physical.properties;
    generator.key(&("pipelines", version, gpu.vendor_id, gpu.device_id, gpu.driver_version, gpu.pipeline_cache_uuid))
}

fn pipeline_key(shader: cache::Key, shape: Shape) -> cache::Key {
    cache::Key::of(&(shader, shape))
}

/// Whether the driver's compiler has no work to do for this pipeline.
pub fn is_cached(logical: &Logical, generator: &Generator, version: &Version, shape: Shape) -> bool {
    cache::contains(pipeline_key(shader_key(logical, generator, version), shape))
}

pub struct VulkanCode {
    pub version: Version,
    pub needs: VulkanNeeds,
    pub shader: Shader,
    pub constants: Option<Allocation>,
    pub autotuner: Mutex<Autotuner<Self>>,
}

impl VulkanCode {
    pub fn load(logical: &'static Logical, generator: &Generator, version: &Version, code: Code) -> Result<Self> {
        // SAFETY: the generator's target is this device's profile.
        let shader = unsafe { Shader::of(logical, &code, Some(shader_key(logical, generator, version))) }?;
        let Needs::Vulkan(mut needs) = code.needs else { unreachable!("only Vulkan's code makes a shader") };
        let (data, mut constants) = (std::mem::take(&mut needs.constants), None);
        if !data.bytes.is_empty() {
            let block = Allocation::new(logical, Purpose::Device, data.bytes.len() as u64, Dispatch::ALIGNMENT)?;
            // SAFETY: the block is new, and has room.
            unsafe { staging::write(block.start(), &data.placed_at(block.address)) }?;
            constants = Some(block);
        }
        Ok(Self { version: version.clone(), needs, shader, constants, autotuner: Mutex::default() })
    }
}
