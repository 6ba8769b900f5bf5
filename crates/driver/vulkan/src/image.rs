//! The records through which kernels reach images, and the textures that filter them.
//!
//! Pixels are rows in a resource. A texture is a linear Vulkan image over the same bytes, so nothing is ever copied.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ash::vk;
use ferrocl_abi::launch::{Image, TexturedImage};
use ferrocl_abi::program::ImageShape;
use ferrocl_device::{ALIGNMENT, ImageFormat, ImageView, Result, Token};
use ferrocl_os::process::lock;
use ferrocl_os::settings;

use crate::code::WRAPS;
use crate::driver::Logical;
use crate::gpu::Gpu;
use crate::memory::{self, Allocation, Purpose};
use crate::staging;
use crate::stream::VulkanStream;
use crate::switches::{self, Feature};

const COLOUR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: COLOUR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// By the address of each record, which the host cannot read: its format, and its textures if it has any.
#[derive(Default)]
pub struct Formats(Mutex<BTreeMap<u64, (u32, vk::DescriptorSet)>>);

impl Formats {
    pub fn format_at(&self, address: u64) -> u32 {
        lock(&self.0).get(&address).map_or(0, |&(format, _)| format)
    }

    pub fn textures_at(&self, address: u64) -> vk::DescriptorSet {
        lock(&self.0).get(&address).map_or(vk::DescriptorSet::null(), |&(_, set)| set)
    }
}

struct View {
    gpu: &'static Gpu,
    record: Allocation,
    _texture: Option<Texture>,
}

/// The token is the address of the image's record.
pub fn view(gpu: &'static Gpu, view: &ImageView<'_>) -> Result<Token> {
    let logical = gpu.logical()?;
    let texture = Texture::over(logical, view)?;
    let mut image = view.record().with_hints();
    if texture.is_some() {
        image.format |= TexturedImage::FLAG;
    }
    let record = Allocation::new(logical, Purpose::Device, size_of::<TexturedImage>() as u64, ALIGNMENT)?;
    // SAFETY: the allocation is new, and has room.
    unsafe { staging::write(record.start(), &bytes_of(&image)) }?;
    let set = texture.as_ref().map_or(vk::DescriptorSet::null(), |texture| texture.set);
    lock(&gpu.image_formats.0).insert(record.address, (image.format, set));
    Ok(Token::new(record.address, View { gpu, record, _texture: texture }))
}

/// The record has padding, so it is no plain data.
fn bytes_of(image: &Image) -> Vec<u8> {
    let Image { data, row_pitch, slice_pitch, width, height, depth, layers, format } = *image;
    let (longs, words) = ([data.addr() as u64, row_pitch, slice_pitch], [width, height, depth, layers, format, 0]);
    [bytemuck::bytes_of(&longs), bytemuck::bytes_of(&words)].concat()
}

impl Drop for View {
    fn drop(&mut self) {
        if !self.record.chunk.logical.is_inherited() {
            lock(&self.gpu.image_formats.0).remove(&self.record.address);
        }
    }
}

/// A software driver filters no faster than a kernel does, and less precisely than OpenCL's tests allow.
fn has_texture_units(logical: &Logical) -> bool {
    !logical.physical.is_software() && switches::allows(Feature::Textures)
}

/// The bytes that the driver rounds the rows of a linear image up to. It is one if there are no textures.
pub fn row_alignment(logical: &'static Logical) -> Result<u64> {
    let format = vk::Format::R8_UNORM;
    if !has_texture_units(logical) || !logical.physical.filters(format, 1, 2) {
        return Ok(1);
    }
    let _entered = logical.enter()?;
    let pitch = Texture::unbound(logical, format, 1, 2)?.layout().row_pitch;
    Ok(if pitch.is_power_of_two() { pitch } else { 1 })
}

struct Texture {
    logical: &'static Logical,
    image: vk::Image,
    view: vk::ImageView,
    pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
}

impl Texture {
    /// None if the texture units cannot filter this image, which the kernel then does by itself.
    fn over(logical: &'static Logical, view: &ImageView<'_>) -> Result<Option<Self>> {
        let is_wanted = view.shape == ImageShape::Image2d && has_texture_units(logical);
        let Some(format) = filterable(view.format).filter(|_| is_wanted) else { return Ok(None) };
        let (raw, entered) = (&logical.raw, logical.enter()?);
        if !logical.physical.filters(format, view.width, view.height) {
            return Ok(None);
        }
        let mut texture = Self::unbound(logical, format, view.width, view.height)?;
        let chunk = &memory::allocation_of(view.pixels).chunk;
        let (offset, layout) = (chunk.offset(view.pixels.known_address() + view.offset), texture.layout());
        // SAFETY: the image is live.
        let needs = unsafe { raw.get_image_memory_requirements(texture.image) };
        let conditions = [
            ("pitch", layout.offset == 0 && (layout.row_pitch == view.row_pitch || view.height == 1)),
            ("place", offset.is_multiple_of(needs.alignment) && offset + needs.size <= chunk.size),
            ("type of memory", needs.memory_type_bits >> chunk.memory_type & 1 == 1),
        ];
        if let Some((cause, _)) = conditions.iter().find(|(_, holds)| !holds) {
            settings::log(format_args!("the texture units cannot read an image, because of its {cause}"));
            return Ok(None);
        }
        let request = vk::ImageViewCreateInfo::default()
            .image(texture.image)
            .view_type(vk::ImageViewType::TYPE_2D)
            .format(format)
            .subresource_range(WHOLE);
        // SAFETY: the place meets the image's needs, and the view is of all of the image.
        unsafe {
            logical.check(raw.bind_image_memory(texture.image, chunk.memory, offset))?;
            texture.view = logical.check(raw.create_image_view(&request, None))?;
        }
        texture.describe()?;
        drop(entered);
        texture.make_readable()?;
        Ok(Some(texture))
    }

    /// The device must be entered, and [filter](crate::driver::Physical::filters) such an image.
    fn unbound(logical: &'static Logical, format: vk::Format, width: u32, height: u32) -> Result<Self> {
        let request = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(vk::Extent3D { width, height, depth: 1 })
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .tiling(vk::ImageTiling::LINEAR)
            .usage(vk::ImageUsageFlags::SAMPLED)
            .initial_layout(vk::ImageLayout::PREINITIALIZED);
        // SAFETY: the GPU has said that it supports such an image.
        let image = logical.check(unsafe { logical.raw.create_image(&request, None) })?;
        let (view, pool, set) = Default::default();
        Ok(Self { logical, image, view, pool, set })
    }

    fn layout(&self) -> vk::SubresourceLayout {
        let level = vk::ImageSubresource::default().aspect_mask(COLOUR);
        // SAFETY: the image is linear.
        unsafe { self.logical.raw.get_image_subresource_layout(self.image, level) }
    }

    /// Makes the descriptor set, whose layout has the samplers.
    fn describe(&mut self) -> Result<()> {
        let (logical, kind) = (self.logical, vk::DescriptorType::COMBINED_IMAGE_SAMPLER);
        let sizes = [vk::DescriptorPoolSize { ty: kind, descriptor_count: WRAPS.len() as u32 }];
        let layouts = [logical.layouts.texture];
        let image = [vk::DescriptorImageInfo::default().image_view(self.view).image_layout(vk::ImageLayout::GENERAL)];
        // SAFETY: the pool has room for the one set, and each write is of one of its bindings.
        unsafe {
            let request = vk::DescriptorPoolCreateInfo::default().max_sets(1).pool_sizes(&sizes);
            self.pool = logical.check(logical.raw.create_descriptor_pool(&request, None))?;
            let request = vk::DescriptorSetAllocateInfo::default().descriptor_pool(self.pool).set_layouts(&layouts);
            self.set = logical.check(logical.raw.allocate_descriptor_sets(&request))?[0];
            let write = vk::WriteDescriptorSet::default().dst_set(self.set).descriptor_type(kind).image_info(&image);
            logical.raw.update_descriptor_sets(&WRAPS.map(|(wrap, _)| write.dst_binding(wrap as u32)), &[]);
        }
        Ok(())
    }

    /// In both layouts Vulkan promises that a linear image and a buffer see the same bytes.
    fn make_readable(&self) -> Result<()> {
        let change = [vk::ImageMemoryBarrier::default()
            .dst_access_mask(vk::AccessFlags::SHADER_READ)
            .old_layout(vk::ImageLayout::PREINITIALIZED)
            .new_layout(vk::ImageLayout::GENERAL)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(self.image)
            .subresource_range(WHOLE)];
        let (all, flags) = (vk::PipelineStageFlags::ALL_COMMANDS, vk::DependencyFlags::empty());
        VulkanStream::do_now(self.logical, |stream| {
            stream.encode(0, |encoder| {
                // SAFETY: the image is bound, and `do_now` waits.
                unsafe { self.logical.raw.cmd_pipeline_barrier(encoder.buffer, all, all, flags, &[], &[], &change) };
                Ok(())
            })
        })
    }
}

impl Drop for Texture {
    fn drop(&mut self) {
        let Some(_entered) = self.logical.enter_if_open() else { return };
        // SAFETY: the image's token outlives the commands that name it.
        unsafe {
            self.logical.raw.destroy_descriptor_pool(self.pool, None);
            self.logical.raw.destroy_image_view(self.view, None);
            self.logical.raw.destroy_image(self.image, None);
        }
    }
}

/// The format with the same channels in their stored order. Texture units filter `CL_SNORM_INT8` too coarsely.
fn filterable(format: ImageFormat) -> Option<vk::Format> {
    use ash::vk::Format as F;
    use opencl_sys::*;
    let [one, two, four] = match format.data_type {
        CL_UNORM_INT8 => [F::R8_UNORM, F::R8G8_UNORM, F::R8G8B8A8_UNORM],
        CL_UNORM_INT16 => [F::R16_UNORM, F::R16G16_UNORM, F::R16G16B16A16_UNORM],
        CL_SNORM_INT16 => [F::R16_SNORM, F::R16G16_SNORM, F::R16G16B16A16_SNORM],
        CL_HALF_FLOAT => [F::R16_SFLOAT, F::R16G16_SFLOAT, F::R16G16B16A16_SFLOAT],
        CL_FLOAT => [F::R32_SFLOAT, F::R32G32_SFLOAT, F::R32G32B32A32_SFLOAT],
        _ => return None,
    };
    match format.order {
        CL_R | CL_A | CL_INTENSITY | CL_LUMINANCE => Some(one),
        CL_RG | CL_RA => Some(two),
        CL_RGBA | CL_BGRA | CL_ARGB | CL_ABGR => Some(four),
        _ => None,
    }
}
