//! A sharing context through GLX.

use std::ffi::c_char;

use crate::attributes::{Attribute, variants};
use crate::functions::{Gl, symbols_of};
use crate::{Binding, Error, Result};

const SCREEN: i32 = 0x800C;
const CONTEXT_MAJOR_VERSION: i32 = 0x2091;
const CONTEXT_MINOR_VERSION: i32 = 0x2092;
const CONTEXT_FLAGS_ARB: i32 = 0x2094;
const CONTEXT_RESET_ISOLATION_BIT_ARB: i32 = 0x8;
const CONTEXT_OPENGL_NO_ERROR_ARB: i32 = 0x31B3;
const CONTEXT_RESET_NOTIFICATION_STRATEGY_ARB: i32 = 0x8256;
const LOSE_CONTEXT_ON_RESET_ARB: i32 = 0x8252;
const GENERATE_RESET_ON_VIDEO_MEMORY_PURGE_NV: i32 = 0x20F7;

const NO_ERRORS: Attribute = [CONTEXT_OPENGL_NO_ERROR_ARB, 1];
const MUST_MATCH: [Attribute; 4] = [
    [CONTEXT_RESET_NOTIFICATION_STRATEGY_ARB, LOSE_CONTEXT_ON_RESET_ARB],
    NO_ERRORS,
    [GENERATE_RESET_ON_VIDEO_MEMORY_PURGE_NV, 1],
    [CONTEXT_FLAGS_ARB, CONTEXT_RESET_ISOLATION_BIT_ARB],
];

type ErrorHandler = Option<extern "C" fn(usize, usize) -> i32>;

functions!(Xlib {
    XSetErrorHandler(ErrorHandler) -> ErrorHandler;
    XSync(usize, i32) -> i32;
    XFree(*mut usize) -> i32;
});

functions!(Glx {
    glXGetProcAddressARB(*const c_char) -> usize;
    glXGetCurrentDisplay() -> usize;
    glXQueryContext(usize, usize, i32, *mut i32) -> i32;
    glXChooseFBConfig(usize, i32, *const i32, *mut i32) -> *mut usize;
    glXMakeContextCurrent(usize, usize, usize, usize) -> i32;
    glXDestroyContext(usize, usize);
});

functions!(Extension {
    glXCreateContextAttribsARB(usize, usize, usize, i32, *const i32) -> usize;
});

pub struct Context {
    xlib: Xlib,
    glx: Glx,
    display: usize,
    own: usize,
    reports_errors: bool,
}

impl Context {
    /// # Safety
    /// The display must be open.
    pub unsafe fn new(display: usize, shared: usize) -> Result<Self> {
        // SAFETY: the libraries are Xlib and GLX, and the caller vouches for the display.
        unsafe {
            let (xlib, glx) = (Xlib::load(symbols_of("libX11.so.6")?)?, Glx::load(symbols_of("libGL.so.1")?)?);
            let mut context = Self { xlib, glx, display, own: 0, reports_errors: true };
            (context.own, context.reports_errors) = context.without_exit(|| context.create(shared))?;
            Ok(context)
        }
    }

    /// Also tells whether the new context reports errors.
    fn create(&self, shared: usize) -> Result<(usize, bool)> {
        let (glx, display, mut screen, mut count) = (&self.glx, self.display, -1, 0);
        // SAFETY: the display is open, GLX checks the context, and the list has `count` items.
        unsafe {
            let extension = Extension::load(|name| (glx.glXGetProcAddressARB)(name.as_ptr()))?;
            if (glx.glXQueryContext)(display, shared, SCREEN, &mut screen) != 0 || screen < 0 {
                return Err(Error::Context);
            }
            let configurations = (glx.glXChooseFBConfig)(display, screen, &0, &mut count);
            let first = *configurations.as_ref().filter(|_| count > 0).ok_or(Error::Context)?;
            (self.xlib.XFree)(configurations);
            let create = |list: Vec<Attribute>| {
                let own = (extension.glXCreateContextAttribsARB)(display, first, shared, 1, list.as_ptr().cast());
                (own, !list.contains(&NO_ERRORS))
            };
            let version = [[CONTEXT_MAJOR_VERSION, 3], [CONTEXT_MINOR_VERSION, 2]];
            variants(version, &MUST_MATCH, 0).map(create).find(|&(own, _)| own != 0).ok_or(Error::Context)
        }
    }

    /// Xlib's own handler ends the process when a request fails.
    fn without_exit<T>(&self, requests: impl FnOnce() -> T) -> T {
        extern "C" fn ignore(_display: usize, _error: usize) -> i32 {
            0
        }
        // SAFETY: the display is open.
        unsafe {
            (self.xlib.XSync)(self.display, 0);
            let before = (self.xlib.XSetErrorHandler)(Some(ignore));
            let result = requests();
            (self.xlib.XSync)(self.display, 0);
            (self.xlib.XSetErrorHandler)(before);
            result
        }
    }
}

impl Binding for Context {
    fn enter(&self) -> Result<Gl> {
        // SAFETY: the display is open, and the context stays current until `leave`.
        unsafe {
            if self.without_exit(|| (self.glx.glXMakeContextCurrent)(self.display, 0, 0, self.own)) == 0 {
                return Err(Error::Context);
            }
            Gl::load(self.glx.glXGetProcAddressARB, true, self.reports_errors)
        }
    }

    fn leave(&self) {
        // SAFETY: the display is open, and the context is ours.
        unsafe {
            (self.glx.glXMakeContextCurrent)(self.display, 0, 0, 0);
            (self.glx.glXDestroyContext)(self.display, self.own);
        }
    }

    fn is_current(&self) -> bool {
        // SAFETY: the call has no preconditions.
        unsafe { (self.glx.glXGetCurrentDisplay)() == self.display }
    }

    /// Programs close their display before they release OpenCL's objects, and only a current one is surely open.
    fn can_leave(&self) -> bool {
        self.is_current()
    }
}
