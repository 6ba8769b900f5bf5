//! The records through which kernels reach images.

use std::collections::BTreeMap;
use std::sync::Mutex;

use ferrocl_abi::launch::{Image, TexturedImage};
use ferrocl_abi::program::ImageShape;
use ferrocl_device::{ALIGNMENT, Block, ImageView, MemoryRequest, Owner, Residence, Result, Token};
use ferrocl_os::process::lock;

use crate::driver::{Attribute, Texture, TextureFormat, Wrap};
use crate::gpu::Gpu;
use crate::memory::context_of;
use crate::stream::Encoder;

/// The format in the record at each address, which the host cannot read.
static FORMATS: Mutex<BTreeMap<u64, u32>> = Mutex::new(BTreeMap::new());

pub fn format_at(address: u64) -> u32 {
    lock(&FORMATS).get(&address).copied().unwrap_or_default()
}

struct View {
    record: Block,
    _textures: Vec<Texture>,
}

/// The token is the address of the image's record.
pub fn view(gpu: &'static Gpu, view: &ImageView<'_>) -> Result<Token> {
    let (image, shape) = (&view.record(), view.shape);
    gpu.do_now(|encoder| {
        let textures = if shape == ImageShape::Image2d { textures(encoder, image)? } else { Vec::new() };
        let ids = std::array::from_fn(|index| textures.get(index).map_or(0, |texture| texture.id));
        let mut content = TexturedImage { image: image.with_hints(), textures: ids };
        if !textures.is_empty() {
            content.image.format |= TexturedImage::FLAG;
        }
        let bytes = size_of_val(&content) as u64;
        let request = MemoryRequest { size: bytes, alignment: ALIGNMENT, residence: Residence::Device };
        let record = gpu.image_records.allocate(&gpu, request, Owner::DRIVER)?;
        let address = record.known_address();
        // SAFETY: both places have the size of the record, and `content` is not pinned.
        unsafe { encoder.stream.copy(encoder.current()?, &raw const content as u64, address, bytes) }?;
        lock(&FORMATS).insert(address, content.image.format);
        Ok(Token::new(address, View { record, _textures: textures }))
    })
}

impl Drop for View {
    fn drop(&mut self) {
        // After a reset, the address may be another record's.
        if !context_of(&self.record).is_gone() {
            lock(&FORMATS).remove(&self.record.known_address());
        }
    }
}

/// None if the texture units cannot filter this image, which the kernel then does by itself.
fn textures(encoder: &Encoder<'_>, image: &Image) -> Result<Vec<Texture>> {
    let cuda_device = &encoder.gpu.cuda_device;
    let aligned = (image.data as u64).is_multiple_of(cuda_device.attribute(Attribute::TextureAlignment)?.into())
        && image.row_pitch.is_multiple_of(cuda_device.attribute(Attribute::TexturePitchAlignment)?.into());
    const MAX_PITCH: u64 = 1 << 20;
    let usable = filterable(image.format).filter(|_| aligned && image.row_pitch <= MAX_PITCH);
    let Some((format, channels)) = usable else { return Ok(Vec::new()) };
    let wraps = [Wrap::Edge, Wrap::Border, Wrap::Repeat, Wrap::Mirror];
    wraps.into_iter().map(|wrap| Texture::new(encoder.current()?, image, format, channels, wrap)).collect()
}

fn filterable(format: u32) -> Option<(TextureFormat, u32)> {
    use opencl_sys::*;
    let channels = match (format & !Image::COMPACT) >> 16 {
        CL_R | CL_A | CL_INTENSITY | CL_LUMINANCE => 1,
        CL_RG | CL_RA => 2,
        CL_RGBA | CL_BGRA | CL_ARGB | CL_ABGR => 4,
        _ => return None,
    };
    let format = match format & 0xffff {
        CL_UNORM_INT8 => TextureFormat::Unsigned8,
        CL_UNORM_INT16 => TextureFormat::Unsigned16,
        CL_SNORM_INT8 => TextureFormat::Signed8,
        CL_SNORM_INT16 => TextureFormat::Signed16,
        CL_HALF_FLOAT => TextureFormat::Half,
        CL_FLOAT => TextureFormat::Float,
        _ => return None,
    };
    Some((format, channels))
}
