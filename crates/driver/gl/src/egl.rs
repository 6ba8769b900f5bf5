//! A sharing context through EGL, which checks all its handles itself.

use std::ffi::c_char;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::attributes::{Attribute, variants};
use crate::functions::{Gl, symbols_of};
use crate::{Binding, Error, Result};

const NONE: i32 = 0x3038;
const CONTEXT_CLIENT_TYPE: i32 = 0x3097;
const CONTEXT_MAJOR_VERSION: i32 = 0x3098;
const CONTEXT_MINOR_VERSION: i32 = 0x30FB;
const OPENGL_API: i32 = 0x30A2;
const CONTEXT_OPENGL_NO_ERROR_KHR: i32 = 0x31B3;
const CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY: i32 = 0x31BD;
const CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT: i32 = 0x3138;
const LOSE_CONTEXT_ON_RESET: i32 = 0x31BF;
const GENERATE_RESET_ON_VIDEO_MEMORY_PURGE_NV: i32 = 0x334C;

const NO_ERRORS: Attribute = [CONTEXT_OPENGL_NO_ERROR_KHR, 1];
/// Before EGL 1.5, OpenGL ES has a name of its own for the strategy.
const MUST_MATCH: [Attribute; 4] = [
    [CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY, LOSE_CONTEXT_ON_RESET],
    NO_ERRORS,
    [CONTEXT_OPENGL_RESET_NOTIFICATION_STRATEGY_EXT, LOSE_CONTEXT_ON_RESET],
    [GENERATE_RESET_ON_VIDEO_MEMORY_PURGE_NV, 1],
];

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
            let version = [[CONTEXT_MAJOR_VERSION, 3], [CONTEXT_MINOR_VERSION, if api == OPENGL_API { 2 } else { 1 }]];
            let create = |list: Vec<Attribute>| {
                ((egl.eglCreateContext)(*display, 0, *shared, list.as_ptr().cast()), !list.contains(&NO_ERRORS))
            };
            let made = variants(version, &MUST_MATCH, NONE).map(create).find(|&(own, _)| own != 0);
            let (own, reports_errors) = made.ok_or(Error::Context)?;
            self.own.store(own, Ordering::Relaxed);
            if (egl.eglMakeCurrent)(*display, 0, 0, own) == 0 {
                return Err(Error::Context);
            }
            Gl::load(egl.eglGetProcAddress, api == OPENGL_API, reports_errors)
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
