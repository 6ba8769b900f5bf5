//! Buffers and images that are shared with OpenGL.
//!
//! ```no_run
//! use ferrocl::{Context, DeviceFilter, Queue, gl};
//!
//! # let vertex_buffer = 1;
//! let device = DeviceFilter::new().feature("cl_khr_gl_sharing").best()?;
//! // SAFETY: the OpenGL context outlives all that is made here.
//! let context = unsafe { Context::from_current_gl(&device) }?;
//! let queue = Queue::new(&context, &device)?;
//! let mut heights = gl::Shared::buffer(&context, vertex_buffer, gl::Access::ReadWrite)?;
//! heights.acquire(&queue)?.fill(&queue, 1.0f32)?;
//! # Ok::<(), ferrocl::Error>(())
//! ```

use std::ffi::CStr;
use std::mem::ManuallyDrop;
use std::ops::Deref;

use libloading::Library;
use opencl_sys::*;

use crate::handle::{Handle, MemoryClass};
use crate::pixel::Format;
use crate::queue::enqueue;
use crate::{Buffer, Context, Device, Driver, Element, Error, Image, Image2d, Queue, Result};

const TEXTURE_2D: u32 = 0x0DE1;
const TEXTURE_3D: u32 = 0x806F;

/// A library, its functions for the current context and display, and the property that names such a display.
const WINDOW_SYSTEMS: [(&str, [&CStr; 2], isize); 2] = [
    ("libEGL.so.1", [c"eglGetCurrentContext", c"eglGetCurrentDisplay"], CL_EGL_DISPLAY_KHR),
    ("libGL.so.1", [c"glXGetCurrentContext", c"glXGetCurrentDisplay"], CL_GLX_DISPLAY_KHR),
];

/// The context properties that name this thread's OpenGL context, and the library that it comes from.
fn current_context() -> Option<([(isize, isize); 2], Library)> {
    WINDOW_SYSTEMS.into_iter().find_map(|(library, functions, display_property)| {
        // SAFETY: these are the system's graphics libraries, and the functions take nothing and return a pointer.
        unsafe {
            let library = Library::new(library).ok()?;
            let ask = |name| library.get::<extern "C" fn() -> isize>(name).map_or(0, |function| function());
            let [context, display] = functions.map(ask);
            (context != 0).then_some(([(CL_GL_CONTEXT_KHR, context), (display_property, display)], library))
        }
    })
}

impl Context {
    /// A context that shares objects with this thread's current OpenGL context, of EGL or GLX.
    ///
    /// # Safety
    /// The OpenGL context and its display must outlive this context. While an object is shared, OpenGL must not give it
    /// new storage, and a clone of an [acquired](Acquired) object must not be used after the release.
    pub unsafe fn from_current_gl(device: &Device) -> Result<Self> {
        let absent = || Error::Invalid("this thread has no current OpenGL context".into());
        let (properties, _library) = current_context().ok_or_else(absent)?;
        // SAFETY: the caller keeps the context and the display alive.
        unsafe { Self::with_properties(std::slice::from_ref(device), &properties) }
    }
}

/// What kernels do with a shared object. A driver may spare a copy for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// They only read.
    Read,
    /// They only write.
    Write,
    /// They do both.
    ReadWrite,
}

impl Access {
    fn flags(self) -> cl_mem_flags {
        match self {
            Self::Read => CL_MEM_READ_ONLY,
            Self::Write => CL_MEM_WRITE_ONLY,
            Self::ReadWrite => CL_MEM_READ_WRITE,
        }
    }
}

/// An object of OpenGL, which can be used as a [`Buffer`] or an [`Image`] while it is [acquired](Self::acquire).
pub struct Shared<M> {
    memory: M,
    handle: Handle<MemoryClass>,
    context: Context,
    guarded: Guarded<M>,
}

/// Fails if a map forbids commands, and otherwise runs the command.
type Guarded<M> = fn(&M, &Queue, &dyn Fn() -> Result<()>) -> Result<()>;

impl<M> Shared<M> {
    /// Takes over the reference of a new object, for which `wrap` is `M::from_raw`.
    unsafe fn adopt(context: &Context, raw: cl_mem, wrap: unsafe fn(Driver, cl_mem) -> Result<M>) -> Result<Self> {
        // SAFETY: the object is alive, and no other wrapper has it.
        let (handle, memory) = unsafe { (Handle::adopt(context.driver(), raw), wrap(context.driver(), raw)?) };
        Ok(Self { memory, handle, context: context.clone(), guarded: |_, _, command| command() })
    }

    /// Takes the object from OpenGL, and waits until it is ready on every queue.
    ///
    /// On a driver without `cl_khr_gl_event`, call `glFinish` first.
    pub fn acquire<'a>(&'a mut self, queue: &'a Queue) -> Result<Acquired<'a, M>> {
        queue.context().check_same(&self.context, "the shared object")?;
        (self.guarded)(&self.memory, queue, &|| {
            // SAFETY: the list has one live object.
            unsafe { enqueue!(queue, Some("acquire"), clEnqueueAcquireGLObjects(1, &self.handle.raw)) }?.wait()
        })?;
        Ok(Acquired { shared: self, queue })
    }
}

impl<T: Element> Shared<Buffer<T>> {
    /// Shares the buffer object with this name.
    pub fn buffer(context: &Context, name: u32, access: Access) -> Result<Self> {
        // SAFETY: the driver checks the name.
        let shared = unsafe {
            let raw = create!(context.driver(), clCreateFromGLBuffer(context.as_raw(), access.flags(), name))?;
            Self::adopt(context, raw, Buffer::from_raw)
        }?;
        Ok(Self { guarded: |buffer, queue, command| buffer.begin_command(queue).and_then(|_held| command()), ..shared })
    }
}

impl<F: Format, const D: usize> Shared<Image<F, D>> {
    /// Shares a level of the 2D or 3D texture with this name. It fails if the texture has another format than `F`.
    pub fn texture(context: &Context, name: u32, level: i32, access: Access) -> Result<Self> {
        let (driver, target) = (context.driver(), if D == 3 { TEXTURE_3D } else { TEXTURE_2D });
        // SAFETY: the driver checks the name and the level.
        unsafe {
            let raw = create!(driver, clCreateFromGLTexture(context.as_raw(), access.flags(), target, level, name))?;
            Self::adopt(context, raw, Image::from_raw)
        }
    }
}

impl<F: Format> Shared<Image2d<F>> {
    /// Shares the renderbuffer with this name. It fails if that has another format than `F`.
    pub fn renderbuffer(context: &Context, name: u32, access: Access) -> Result<Self> {
        // SAFETY: the driver checks the name.
        unsafe {
            let raw = create!(context.driver(), clCreateFromGLRenderbuffer(context.as_raw(), access.flags(), name))?;
            Self::adopt(context, raw, Image::from_raw)
        }
    }
}

/// A shared object that OpenCL may use. Dropping it is [`release`](Self::release) without the error.
pub struct Acquired<'a, M> {
    shared: &'a Shared<M>,
    queue: &'a Queue,
}

impl<M> Acquired<'_, M> {
    /// Gives the object back after all commands of the queue that acquired it, and waits until OpenGL may use it.
    pub fn release(self) -> Result<()> {
        ManuallyDrop::new(self).give_back()
    }

    fn give_back(&self) -> Result<()> {
        let Self { shared, queue } = *self;
        (shared.guarded)(&shared.memory, queue, &|| {
            queue.barrier()?;
            // SAFETY: the list has one live object.
            unsafe { enqueue!(queue, Some("release"), clEnqueueReleaseGLObjects(1, &shared.handle.raw)) }?.wait()
        })
    }
}

impl<M> Deref for Acquired<'_, M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.shared.memory
    }
}

impl<M> Drop for Acquired<'_, M> {
    fn drop(&mut self) {
        let _ = self.give_back();
    }
}
