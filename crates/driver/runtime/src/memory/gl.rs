//! Memory objects that stand for OpenGL's. Each has storage of its own, which an acquire fills and a release copies
//! back, if a command could have changed it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use ferrocl_gl::{Layout, Object, Share};
use opencl_sys::*;

use super::format::Format;
use super::storage::{Domain, Intent};
use super::{ImageRequest, Memory};
use crate::work::Action;
use crate::{Context, Error, Event, Queue, Result, Work};

pub(super) struct Link {
    object: Object,
    layout: Layout,
    /// Both follow the order in which commands are enqueued.
    is_acquired: AtomicBool,
    is_changed: AtomicBool,
}

const NOT_SHARED: Error = Error::new(CL_INVALID_GL_OBJECT, "the memory object was not made from OpenGL's");
const NOT_ACQUIRED: Error = Error::new(CL_INVALID_GL_OBJECT, "the OpenGL object has not been acquired");

impl From<ferrocl_gl::Error> for Error {
    fn from(error: ferrocl_gl::Error) -> Self {
        use ferrocl_gl::Error::*;
        match error {
            Context => Self::new(CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR, "the OpenGL context cannot be shared"),
            Object => Self::new(CL_INVALID_GL_OBJECT, "the OpenGL object is unknown, incomplete or has changed"),
            Target => Self::new(CL_INVALID_VALUE, "textures of this target cannot be shared"),
            Level => Self::new(CL_INVALID_MIP_LEVEL, "the texture has no such level"),
            Format => Self::new(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "OpenCL has no such image format"),
            Multisampled => Self::new(CL_INVALID_OPERATION, "the renderbuffer is multisampled"),
        }
    }
}

impl Context {
    fn share(&self) -> Result<&Share> {
        self.gl.as_ref().ok_or(Error::new(CL_INVALID_CONTEXT, "the context was not made from OpenGL's"))
    }
}

impl Event {
    pub fn from_gl_fence(context: &Arc<Context>, fence: usize) -> Result<Arc<Self>> {
        let event = Self::of_host(context.clone(), CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
        let reached = event.clone();
        context.share()?.after_fence(fence, move || reached.advance(CL_COMPLETE, None))?;
        Ok(event)
    }
}

impl Memory {
    pub fn from_gl(context: &Arc<Context>, flags: cl_mem_flags, object: Object) -> Result<Arc<Self>> {
        let share = context.share()?;
        let is_access = [0, CL_MEM_READ_WRITE, CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY].contains(&flags);
        ensure!(is_access, CL_INVALID_VALUE, "a shared object takes only one flag of access");
        let (layout, (_, object_type)) = (share.describe(object)?, object.types()?);
        // SAFETY: there is no host pointer.
        let buffer = |size| unsafe { Self::buffer(context.clone(), flags, size, 0, Vec::new(), false) };
        let memory = match layout {
            Layout::Bytes(size) => buffer(size)?,
            Layout::Pixels(pixels) | Layout::Texels { pixels, .. } => {
                let [width, height, depth] = pixels.size.map(|side| side as u64);
                let layers = if object_type == CL_MEM_OBJECT_IMAGE1D_ARRAY { height } else { depth };
                let parent =
                    if matches!(layout, Layout::Texels { .. }) { Some(buffer(pixels.row_bytes())?) } else { None };
                let request = ImageRequest { object_type, width, height, depth, layers, parent, ..Default::default() };
                let format = Format { order: pixels.format.order, data_type: pixels.format.data_type };
                // SAFETY: there is no host pointer.
                unsafe { Self::new_image(context.clone(), flags, format, request, 0) }?
            }
        };
        memory.storage.gl.get_or_init(|| Link { object, layout, is_acquired: false.into(), is_changed: false.into() });
        Ok(memory)
    }

    fn link(&self) -> Result<&Link> {
        self.storage.gl.get().ok_or(NOT_SHARED)
    }

    pub fn gl_object(&self) -> Result<Object> {
        Ok(self.link()?.object)
    }

    fn exchange_with_gl(&self, is_acquire: bool) -> Result<()> {
        let (share, link, address) = (self.context.share()?, self.link()?, self.storage.address(Domain::HOST)?);
        let row_pitch = self.image().map_or(0, |image| image.row_pitch);
        let copy = if is_acquire { Share::read } else { Share::write };
        // SAFETY: the storage was made for this layout.
        Ok(unsafe { copy(share, link.object, link.layout, address, row_pitch) }?)
    }

    /// The object that takes all of the shared storage: this one, unless it was made from that.
    fn shared_whole(self: Arc<Self>) -> Arc<Self> {
        let is_texels = self.link().is_ok_and(|link| matches!(link.layout, Layout::Texels { .. }));
        match &self.parent {
            Some(parent) if !is_texels => parent.clone().shared_whole(),
            _ => self,
        }
    }
}

impl Work {
    /// `command_type` is that of an acquire or a release.
    pub fn gl_transfer(queue: &Queue, command_type: cl_command_type, objects: Vec<Arc<Memory>>) -> Result<Self> {
        let (share, is_acquire) = (queue.context().share()?, command_type == CL_COMMAND_ACQUIRE_GL_OBJECTS);
        for memory in &objects {
            let link = memory.link()?;
            queue.context().check_same(&memory.context)?;
            memory.storage.prepare_host_copy(memory.storage.size, queue.scheduler.domain)?;
            if !is_acquire && !link.is_acquired.load(Ordering::Relaxed) {
                return Err(NOT_ACQUIRED);
            }
        }
        let mut work = Self::empty(command_type);
        let mut copied = Vec::new();
        for memory in objects.into_iter().map(Memory::shared_whole) {
            let link = memory.link()?;
            let was_acquired = link.is_acquired.swap(is_acquire, Ordering::Relaxed);
            // Even a write-only object is copied in, since a kernel may write only a part of it.
            let is_stale = if is_acquire { !was_acquired } else { link.is_changed.swap(false, Ordering::Relaxed) };
            if is_stale {
                let intent = if is_acquire { Intent::Replace } else { Intent::Read };
                work.uses.push(memory.clone().whole_use(Domain::HOST, intent));
                copied.push(memory);
            }
        }
        work.note_overwrites();
        // The commands of a current OpenGL context come before an acquire and after a release, with no event.
        work.is_blocking = !is_acquire && share.is_current();
        if is_acquire {
            share.finish_current();
        }
        work.action = Action::Host(Box::new(move || {
            let copy = |memory: &Arc<Memory>| memory.exchange_with_gl(is_acquire);
            copied.iter().try_for_each(copy).map_err(|error| ferrocl_device::Error::Fault(error.cause.into()))
        }));
        Ok(work)
    }

    /// Checks that the shared objects of a command that is being enqueued are acquired, and notes its changes.
    pub(crate) fn use_gl_objects(&self, waits: &[Arc<Event>]) -> Result<()> {
        let has_fence = waits.iter().any(|event| event.command_type == CL_COMMAND_GL_FENCE_SYNC_OBJECT_KHR);
        let is_acquire = self.command_type == CL_COMMAND_ACQUIRE_GL_OBJECTS;
        ensure!(is_acquire || !has_fence, CL_INVALID_EVENT, "only an acquire can wait for an OpenGL fence");
        if let Action::Replay(recording) = &self.action {
            return recording.works.iter().try_for_each(|work| work.use_gl_objects(&[]));
        }
        if is_acquire || self.command_type == CL_COMMAND_RELEASE_GL_OBJECTS {
            return Ok(());
        }
        for used in &self.uses {
            let Ok(link) = used.memory.link() else { continue };
            if !link.is_acquired.load(Ordering::Relaxed) {
                return Err(NOT_ACQUIRED);
            }
            link.is_changed.fetch_or(used.intent != Intent::Read, Ordering::Relaxed);
        }
        Ok(())
    }
}
