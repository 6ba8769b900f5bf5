//! Images.

use ferrocl_runtime::memory::format::Format;
use ferrocl_runtime::memory::transfer::{self, Side};
use ferrocl_runtime::memory::{ImageRequest, Rectangle};

use crate::memory::{Triple, exchange, map};
use crate::prelude::*;

/// `cl_image_desc`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Descriptor {
    object_type: u32,
    sides: [u64; 4],
    row_pitch: u64,
    slice_pitch: u64,
    mip_levels: u32,
    samples: u32,
    parent: Ref<Memory>,
}

fn read_request(descriptor: In<Descriptor>, properties: Vec<u64>) -> Result<ImageRequest> {
    const BAD: Error = Error::new(CL_INVALID_IMAGE_DESCRIPTOR, "the descriptor is null, or has levels or samples");
    let Descriptor { object_type, sides, row_pitch, slice_pitch, mip_levels: 0, samples: 0, parent } =
        descriptor.read().or(Err(BAD))?
    else {
        return Err(BAD);
    };
    let parent = parent.optional().or(Err(Error::new(BAD.code, "the parent is not a memory object")))?;
    let [width, height, depth, layers] = sides;
    Ok(ImageRequest { object_type, width, height, depth, layers, row_pitch, slice_pitch, parent, properties })
}

fn create(
    context: Arc<Context>,
    flags: u64,
    format: In<Format>,
    request: ImageRequest,
    host_ptr: u64,
) -> Result<Handle> {
    let format = format.read().or(Err(Error::new(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null")))?;
    // SAFETY: the program keeps its memory for as long as the flags require.
    Ok(unsafe { Memory::new_image(context, flags, format, request, host_ptr) }?.retain())
}

/// The functions from before there were descriptors call a wrong pitch a wrong size.
fn without_descriptor(error: Error) -> Error {
    if error.code == CL_INVALID_IMAGE_DESCRIPTOR { Error { code: CL_INVALID_IMAGE_SIZE, ..error } } else { error }
}

fn pixels(queue: &Queue, image: Ref<Memory>, origin: Triple, region: Triple) -> Result<Side> {
    Side::image(queue, image.get()?, origin.read()?, region.read()?)
}

constructors!(
    fn clCreateImage(
        context: Ref<Context>,
        flags: u64,
        format: In<Format>,
        descriptor: In<Descriptor>,
        host_ptr: u64,
    ) -> Result<Handle> {
        create(context.get()?, flags, format, read_request(descriptor, Vec::new())?, host_ptr)
    }

    fn clCreateImageWithProperties(
        context: Ref<Context>,
        list: In<u64>,
        flags: u64,
        format: In<Format>,
        descriptor: In<Descriptor>,
        host_ptr: u64,
    ) -> Result<Handle> {
        let (context, list) = (context.get()?, Properties::read(list, &[], CL_INVALID_PROPERTY)?);
        create(context, flags, format, read_request(descriptor, list.listed)?, host_ptr)
    }

    fn clCreateImage2D(
        context: Ref<Context>,
        flags: u64,
        format: In<Format>,
        width: u64,
        height: u64,
        row_pitch: u64,
        host_ptr: u64,
    ) -> Result<Handle> {
        let request =
            ImageRequest { object_type: CL_MEM_OBJECT_IMAGE2D, width, height, row_pitch, ..Default::default() };
        create(context.get()?, flags, format, request, host_ptr).map_err(without_descriptor)
    }

    fn clCreateImage3D(
        context: Ref<Context>,
        flags: u64,
        format: In<Format>,
        width: u64,
        height: u64,
        depth: u64,
        row_pitch: u64,
        slice_pitch: u64,
        host_ptr: u64,
    ) -> Result<Handle> {
        ensure!(depth > 1, CL_INVALID_IMAGE_SIZE, "this function needs a depth of at least two");
        let solid = ImageRequest { object_type: CL_MEM_OBJECT_IMAGE3D, ..Default::default() };
        let request = ImageRequest { width, height, depth, row_pitch, slice_pitch, ..solid };
        create(context.get()?, flags, format, request, host_ptr).map_err(without_descriptor)
    }

    fn clEnqueueMapImage(
        queue: Ref<Queue>,
        image: Ref<Memory>,
        blocking: cl_bool,
        flags: u64,
        origin: Triple,
        region: Triple,
        row_pitch: Out<u64>,
        slice_pitch: Out<u64>,
        wait_count: u32,
        waits: In<Ref<Event>>,
        event: Out<Handle>,
    ) -> Result<u64> {
        map((queue, image), blocking, flags, (wait_count, waits, event), |queue| {
            let (side, memory) = (pixels(queue, image, origin, region)?, image.get()?);
            let image = memory.image()?;
            let slice_pitch = if image.slice_pitch() == 0 { slice_pitch } else { slice_pitch.required()? };
            row_pitch.required()?.put(image.row_pitch);
            slice_pitch.put(image.slice_pitch());
            Ok(side)
        })
    }
);

calls!(
    fn clGetSupportedImageFormats(
        context: Ref<Context>,
        flags: u64,
        object_type: u32,
        capacity: u32,
        formats: Out<Format>,
        count: Out<u32>,
    ) -> Result<()> {
        let supported = Format::supported(&*context.get()?, flags, object_type)?;
        ensure!(capacity > 0 || formats.is_null(), CL_INVALID_VALUE, "the list has no room");
        formats.put_all(&supported[..supported.len().min(capacity as usize)]);
        count.put(supported.len() as u32);
        Ok(())
    }
);

macro_rules! exchange {
    ($name:ident, $kind:expr) => {
        enqueues!(
            fn $name(
                queue: &Queue,
                image: Ref<Memory>,
                blocking: cl_bool,
                origin: Triple,
                region: Triple,
                row_pitch: u64,
                slice_pitch: u64,
                host_ptr: u64,
            ) -> Result<Work> {
                let at = Rectangle { origin: [0; 3], row_pitch, slice_pitch };
                exchange(queue, $kind, blocking, pixels(queue, image, origin, region)?, host_ptr, at)
            }
        );
    };
}

exchange!(clEnqueueReadImage, CL_COMMAND_READ_IMAGE);
exchange!(clEnqueueWriteImage, CL_COMMAND_WRITE_IMAGE);

recordable_enqueues!(
    #[recorded_by(clCommandCopyImageKHR)]
    fn clEnqueueCopyImage(
        queue: &Queue,
        source: Ref<Memory>,
        target: Ref<Memory>,
        source_origin: Triple,
        target_origin: Triple,
        region: Triple,
    ) -> Result<Work> {
        let from = pixels(queue, source, source_origin, region)?;
        transfer::copy_image(queue, from, pixels(queue, target, target_origin, region)?)
    }

    #[recorded_by(clCommandCopyImageToBufferKHR)]
    fn clEnqueueCopyImageToBuffer(
        queue: &Queue,
        image: Ref<Memory>,
        buffer: Ref<Memory>,
        origin: Triple,
        region: Triple,
        offset: u64,
    ) -> Result<Work> {
        let (buffer, from) = (buffer.get()?, pixels(queue, image, origin, region)?);
        let to = from.packed_in(queue, buffer, offset)?;
        transfer::copy(queue, CL_COMMAND_COPY_IMAGE_TO_BUFFER, from, to)
    }

    #[recorded_by(clCommandCopyBufferToImageKHR)]
    fn clEnqueueCopyBufferToImage(
        queue: &Queue,
        buffer: Ref<Memory>,
        image: Ref<Memory>,
        offset: u64,
        origin: Triple,
        region: Triple,
    ) -> Result<Work> {
        let (buffer, to) = (buffer.get()?, pixels(queue, image, origin, region)?);
        transfer::copy(queue, CL_COMMAND_COPY_BUFFER_TO_IMAGE, to.packed_in(queue, buffer, offset)?, to)
    }

    #[recorded_by(clCommandFillImageKHR)]
    fn clEnqueueFillImage(
        queue: &Queue,
        image: Ref<Memory>,
        colour: In<u32>,
        origin: Triple,
        region: Triple,
    ) -> Result<Work> {
        let image = image.get()?;
        let colour = colour.items(image.image()?.format.colour_components() as u32)?;
        transfer::fill_image(queue, image, &colour, origin.read()?, region.read()?)
    }
);

queries!(
    fn clGetImageInfo(memory: Ref<Memory>, name: u32) -> Result<Info> {
        let memory = memory.get()?;
        let image = memory.image()?;
        Ok(match name {
            CL_IMAGE_FORMAT => image.format.into(),
            CL_IMAGE_ELEMENT_SIZE => image.pixel_bytes.into(),
            CL_IMAGE_ROW_PITCH => image.given_pitches[0].into(),
            CL_IMAGE_SLICE_PITCH => image.given_pitches[1].into(),
            CL_IMAGE_WIDTH => image.width().into(),
            CL_IMAGE_HEIGHT => image.height().into(),
            CL_IMAGE_DEPTH => image.depth().into(),
            CL_IMAGE_ARRAY_SIZE => image.layers().into(),
            CL_IMAGE_BUFFER => memory.parent.as_ref().filter(|parent| parent.check_buffer().is_ok()).into(),
            CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => 0_u32.into(),
            _ => return Err(UNKNOWN_QUERY),
        })
    }
);
