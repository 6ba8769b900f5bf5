//! Memory objects that the Rust API has no type for: pipes, and images of every shape and format.

use std::{mem, ptr};

use ferrocl::sys::*;
use ferrocl::{Bytes, Functions};

use crate::launch::QUEUE;

pub struct Memory([u8; size_of::<cl_mem>()]);

fn functions() -> &'static Functions {
    ferrocl_testkit::driver().functions()
}

impl Memory {
    fn new(create: impl FnOnce(cl_context, &mut cl_int) -> cl_mem) -> Self {
        let mut code = 0;
        let handle = create(QUEUE.context().as_raw(), &mut code);
        assert_eq!(code, CL_SUCCESS);
        Self(handle.expose_provenance().to_ne_bytes())
    }

    pub fn pipe(packet_size: u32, packets: u32) -> Self {
        let create = functions().clCreatePipe.unwrap();
        // SAFETY: the context is alive.
        Self::new(|context, code| unsafe { create(context, 0, packet_size, packets, ptr::null(), code) })
    }

    /// A copy of `texels`, which have no gaps. The layers of an array follow its last axis in `size`.
    pub fn image(kind: u32, format: cl_image_format, size: [usize; 3], texels: &[u8]) -> Self {
        let create = functions().clCreateImage.unwrap();
        // SAFETY: the description is plain data, in which zero means unused.
        let mut description: cl_image_desc = unsafe { mem::zeroed() };
        description.image_type = kind;
        [description.image_width, description.image_height, description.image_depth] = size;
        description.image_array_size = if kind == CL_MEM_OBJECT_IMAGE1D_ARRAY { size[1] } else { size[2] };
        let is_srgb = [CL_sRGBA, CL_sBGRA].contains(&format.image_channel_order);
        let flags = CL_MEM_COPY_HOST_PTR | if is_srgb { CL_MEM_READ_ONLY } else { CL_MEM_READ_WRITE };
        let texels = texels.as_ptr().cast_mut().cast();
        // SAFETY: the callers give all the texels, which the driver only reads.
        Self::new(|context, code| unsafe { create(context, flags, &format, &description, texels, code) })
    }

    pub fn argument(&self) -> Bytes<'_> {
        Bytes(&self.0)
    }

    fn handle(&self) -> cl_mem {
        ptr::with_exposed_provenance_mut(usize::from_ne_bytes(self.0))
    }

    pub fn texels(&self, region: [usize; 3], texel_bytes: usize) -> Vec<u8> {
        let mut texels = vec![0; region.iter().product::<usize>() * texel_bytes];
        let (read, origin, to) = (functions().clEnqueueReadImage.unwrap(), [0; 3], texels.as_mut_ptr().cast());
        let (queue, from, size) = (QUEUE.as_raw(), origin.as_ptr(), region.as_ptr());
        // SAFETY: the call blocks, and there is room for the region.
        let code =
            unsafe { read(queue, self.handle(), CL_TRUE, from, size, 0, 0, to, 0, ptr::null(), ptr::null_mut()) };
        assert_eq!(code, CL_SUCCESS);
        texels
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        // SAFETY: this value owns one reference.
        unsafe { functions().clReleaseMemObject.unwrap()(self.handle()) };
    }
}

pub fn formats_of_2d_images() -> Vec<cl_image_format> {
    let mut formats = vec![cl_image_format { image_channel_order: 0, image_channel_data_type: 0 }; 256];
    let (list, context, mut count) = (functions().clGetSupportedImageFormats.unwrap(), QUEUE.context().as_raw(), 0);
    // SAFETY: there is room for as many formats as the call may write.
    let code = unsafe { list(context, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D, 256, formats.as_mut_ptr(), &mut count) };
    assert_eq!(code, CL_SUCCESS);
    formats.truncate(count as usize);
    formats
}
