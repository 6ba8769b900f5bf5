//! `cl_khr_gl_sharing` and `cl_khr_gl_event`.

use ferrocl_gl::{Display, Object as GlObject, Share};

use crate::context::read_properties;
use crate::prelude::*;

const DISPLAYS: [isize; 4] = [CL_EGL_DISPLAY_KHR, CL_GLX_DISPLAY_KHR, CL_WGL_HDC_KHR, CL_CGL_SHAREGROUP_KHR];

pub fn property_names() -> impl Iterator<Item = u64> {
    DISPLAYS.into_iter().chain([CL_GL_CONTEXT_KHR]).map(|name| name as u64)
}

/// Nothing if the properties name no OpenGL context.
pub fn open_share(properties: &Properties) -> Result<Option<Share>> {
    let get = |name: isize| properties.get(name as u64).unwrap_or(0) as usize;
    let (display, context) = match (DISPLAYS.map(get), get(CL_GL_CONTEXT_KHR)) {
        ([0, 0, 0, 0], 0) => return Ok(None),
        ([0, 0, 0, 0], _) | ([_, 0, 0, 0] | [0, _, 0, 0], 0) => return Err(ferrocl_gl::Error::Context.into()),
        ([display, 0, 0, 0], context) => (Display::Egl(display), context),
        ([0, display, 0, 0], context) => (Display::Glx(display), context),
        _ => refuse!(CL_INVALID_OPERATION, "sharing needs one display, of EGL or GLX"),
    };
    // SAFETY: the program keeps its display open while it shares objects.
    Ok(Some(unsafe { Share::open(display, context) }?))
}

fn share(context: Ref<Context>, flags: u64, object: GlObject) -> Result<Handle> {
    Ok(Memory::from_gl(&context.get()?, flags, object)?.retain())
}

fn share_texture_of(object_type: u32, context: Ref<Context>, flags: u64, texture: GlObject) -> Result<Handle> {
    context.get()?;
    ensure!(texture.types()?.0 == object_type, CL_INVALID_VALUE, "the target has another number of dimensions");
    share(context, flags, texture)
}

constructors!(
    fn clCreateFromGLBuffer(context: Ref<Context>, flags: u64, name: u32) -> Result<Handle> {
        share(context, flags, GlObject::Buffer(name))
    }

    fn clCreateFromGLRenderbuffer(context: Ref<Context>, flags: u64, name: u32) -> Result<Handle> {
        share(context, flags, GlObject::Renderbuffer(name))
    }

    fn clCreateFromGLTexture(context: Ref<Context>, flags: u64, target: u32, level: i32, name: u32) -> Result<Handle> {
        share(context, flags, GlObject::Texture { name, target, level })
    }

    fn clCreateFromGLTexture2D(
        context: Ref<Context>,
        flags: u64,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Handle> {
        share_texture_of(CL_GL_OBJECT_TEXTURE2D, context, flags, GlObject::Texture { name, target, level })
    }

    fn clCreateFromGLTexture3D(
        context: Ref<Context>,
        flags: u64,
        target: u32,
        level: i32,
        name: u32,
    ) -> Result<Handle> {
        share_texture_of(CL_GL_OBJECT_TEXTURE3D, context, flags, GlObject::Texture { name, target, level })
    }

    fn clCreateEventFromGLsyncKHR(context: Ref<Context>, fence: usize) -> Result<Handle> {
        Ok(Event::from_gl_fence(&context.get()?, fence)?.retain())
    }
);

calls!(
    fn clGetGLObjectInfo(memory: Ref<Memory>, object_type: Out<u32>, name: Out<u32>) -> Result<()> {
        let object = memory.get()?.gl_object()?;
        object_type.put(object.types()?.0);
        name.put(object.name());
        Ok(())
    }

    fn clGetGLTextureInfo(memory: Ref<Memory>, name: u32, room: u64, place: Out<u8>, size: Out<u64>) -> Result<()> {
        let GlObject::Texture { target, level, .. } = memory.get()?.gl_object()? else {
            refuse!(CL_INVALID_GL_OBJECT, "the OpenGL object is not a texture");
        };
        ensure!(!place.is_null() || !size.is_null(), CL_INVALID_VALUE, "there is no place for the answer");
        match name {
            CL_GL_TEXTURE_TARGET => Info::from(target).deliver(room, place, size),
            CL_GL_MIPMAP_LEVEL => Info::from(level).deliver(room, place, size),
            _ => Err(UNKNOWN_QUERY),
        }
    }
);

enqueues!(
    fn clEnqueueAcquireGLObjects(queue: &Queue, count: u32, objects: In<Ref<Memory>>) -> Result<Work> {
        Work::gl_transfer(queue, CL_COMMAND_ACQUIRE_GL_OBJECTS, objects.objects(count)?)
    }

    fn clEnqueueReleaseGLObjects(queue: &Queue, count: u32, objects: In<Ref<Memory>>) -> Result<Work> {
        Work::gl_transfer(queue, CL_COMMAND_RELEASE_GL_OBJECTS, objects.objects(count)?)
    }
);

queries!(
    /// Every device shares in the same way. The current one is a GPU if there is any.
    fn clGetGLContextInfoKHR(list: In<u64>, name: u32) -> Result<Info> {
        let (platform, properties) = read_properties(list, CL_INVALID_VALUE)?;
        open_share(&properties)?.ok_or(ferrocl_gl::Error::Context)?;
        let devices = platform.devices(CL_DEVICE_TYPE_ALL)?;
        match name {
            CL_DEVICES_FOR_GL_CONTEXT_KHR => Ok(Info::list(&devices)),
            CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR => Ok(Info::list(
                devices.iter().find(|device| device.device_type() == CL_DEVICE_TYPE_GPU).or(devices.first()),
            )),
            _ => Err(UNKNOWN_QUERY),
        }
    }
);
