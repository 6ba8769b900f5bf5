//! A sharing context through EGL, which checks all its handles itself.

use std::ffi::c_char;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::functions::{Gl, symbols_of};
use crate::{Binding, Error, Result};

const NONE: i32 = 0x3038;
const CONTEXT_CLIENT_TYPE: i32 = 0x3097;
const CONTEXT_MAJOR_VERSION: i32 = 0x3098;
const CONTEXT_MINOR_VERSION: i32 = 0x30FB;
const OPENGL_API: i32 = 0x30A2;

functions!(Egl {
    eglGetProcAddress(*const c_char) -> usize;
    eglGetCurrentDisplay() -> usize;
    eglQueryContext(usize, usize, i32, *mut i32) -> u32;
    eglBindAPI(i32) -> u32;
    eglCreateContext(usize, usize, usize, *const i32) -> usize;
    eglMakeCurrent(usize, usize, usize, usize) -> u32;
    eglDestroyContext(usize, usize) -> u32;
    eglReleaseThread() -> u32;
});

pub struct Context {
    egl: Egl,
    display: usize,
    shared: usize,
    own: AtomicUsize,
}

impl Context {
    pub fn new(display: usize, shared: usize) -> Result<Self> {
        // SAFETY: the library is EGL.
        let egl = unsafe { Egl::load(symbols_of("libEGL.so.1")?) }?;
        Ok(Self { egl, display, shared, own: AtomicUsize::new(0) })
    }
}

impl Binding for Context {
    fn enter(&self) -> Result<Gl> {
        let (Self { egl, display, shared, .. }, mut api) = (self, 0);
        // SAFETY: the pointers are to local values, and the context stays current until `leave`.
        unsafe {
            if (egl.eglQueryContext)(*display, *shared, CONTEXT_CLIENT_TYPE, &mut api) == 0 {
                return Err(Error::Context);
            }
            (egl.eglBindAPI)(api);
            let wishes = [CONTEXT_MAJOR_VERSION, 3, CONTEXT_MINOR_VERSION, if api == OPENGL_API { 2 } else { 1 }, NONE];
            let own = (egl.eglCreateContext)(*display, 0, *shared, wishes.as_ptr());
            self.own.store(own, Ordering::Relaxed);
            if own == 0 || (egl.eglMakeCurrent)(*display, 0, 0, own) == 0 {
                return Err(Error::Context);
            }
            Gl::load(egl.eglGetProcAddress, api == OPENGL_API)
        }
    }

    fn leave(&self) {
        // SAFETY: the calls take only handles.
        unsafe {
            (self.egl.eglReleaseThread)();
            (self.egl.eglDestroyContext)(self.display, self.own.load(Ordering::Relaxed));
        }
    }

    fn is_current(&self) -> bool {
        // SAFETY: the call has no preconditions.
        unsafe { (self.egl.eglGetCurrentDisplay)() == self.display }
    }

    fn can_leave(&self) -> bool {
        true
    }
}
