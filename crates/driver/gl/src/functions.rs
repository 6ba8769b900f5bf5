//! Loading functions, and the part of OpenGL that we call.

use std::ffi::{CStr, c_char, c_void};

use libloading::Library;

use crate::names::*;
use crate::{Error, Result};

/// Declares a table of C functions, which is loaded whole or not at all.
macro_rules! functions {
    ($table:ident { $($name:ident($($parameter:ty),*) $(-> $result:ty)?;)* }) => {
        #[allow(non_snake_case)]
        pub(crate) struct $table {
            $(pub $name: unsafe extern "C" fn($($parameter),*) $(-> $result)?,)*
        }

        impl $table {
            /// # Safety
            /// `find` must give the address of the function with that name, or zero.
            unsafe fn load(find: impl Fn(&std::ffi::CStr) -> usize) -> $crate::Result<Self> {
                Ok(Self {$($name: {
                    let name = std::ffi::CString::new(stringify!($name)).unwrap_or_default();
                    type Function = unsafe extern "C" fn($($parameter),*) $(-> $result)?;
                    // SAFETY: the caller vouches for the address, and zero is `None`.
                    let function = unsafe { std::mem::transmute::<usize, Option<Function>>(find(&name)) };
                    function.ok_or($crate::Error::Context)?
                },)*})
            }
        }
    };
}

/// Finds the symbols of a system library, which stays loaded.
pub fn symbols_of(library: &str) -> Result<impl Fn(&CStr) -> usize> {
    // SAFETY: the initialisers of the system's graphics libraries have no preconditions.
    let library: &Library = Box::leak(Box::new(unsafe { Library::new(library) }.or(Err(Error::Context))?));
    // SAFETY: only the address is taken.
    Ok(move |name: &CStr| unsafe { library.get::<usize>(name) }.map_or(0, |symbol| *symbol))
}

functions!(Calls {
    glGetError() -> u32;
    glFinish();
    glIsSync(usize) -> u8;
    glWaitSync(usize, u32, u64);
    glPixelStorei(u32, i32);
    glIsBuffer(u32) -> u8;
    glGenBuffers(i32, *mut u32);
    glDeleteBuffers(i32, *const u32);
    glBindBuffer(u32, u32);
    glBufferData(u32, u64, *const c_void, u32);
    glGetBufferParameteri64v(u32, u32, *mut i64);
    glMapBufferRange(u32, u64, u64, u32) -> *mut u8;
    glUnmapBuffer(u32) -> u8;
    glCopyBufferSubData(u32, u32, u64, u64, u64);
    glIsTexture(u32) -> u8;
    glGenTextures(i32, *mut u32);
    glDeleteTextures(i32, *const u32);
    glBindTexture(u32, u32);
    glGetTexParameteriv(u32, u32, *mut i32);
    glGetTexLevelParameteriv(u32, i32, u32, *mut i32);
    glTexImage2D(u32, i32, u32, i32, i32, i32, u32, u32, u64);
    glTexSubImage2D(u32, i32, i32, i32, i32, i32, u32, u32, u64);
    glTexSubImage3D(u32, i32, i32, i32, i32, i32, i32, i32, u32, u32, u64);
    glIsRenderbuffer(u32) -> u8;
    glBindRenderbuffer(u32, u32);
    glGetRenderbufferParameteriv(u32, u32, *mut i32);
    glGenFramebuffers(i32, *mut u32);
    glDeleteFramebuffers(i32, *const u32);
    glBindFramebuffer(u32, u32);
    glFramebufferRenderbuffer(u32, u32, u32, u32);
    glFramebufferTexture2D(u32, u32, u32, u32, i32);
    glFramebufferTextureLayer(u32, u32, u32, i32, i32);
    glBlitFramebuffer(i32, i32, i32, i32, i32, i32, i32, i32, u32, u32);
    glReadPixels(i32, i32, i32, i32, u32, u32, u64);
});

functions!(DesktopCalls {
    glClampColor(u32, u32);
    glGetTexImage(u32, i32, u32, u32, u64);
    glTexSubImage1D(u32, i32, i32, i32, u32, u32, u64);
});

/// Exists only on the thread where our context is current.
pub struct Gl {
    pub calls: Calls,
    /// Absent in OpenGL ES.
    pub desktop: Option<DesktopCalls>,
    /// If not, a call that would be an error has any effect.
    pub reports_errors: bool,
}

impl Gl {
    /// # Safety
    /// `find` must be the window system's, and a context must be current for as long as the result lives.
    pub unsafe fn load(
        find: unsafe extern "C" fn(*const c_char) -> usize,
        is_desktop: bool,
        reports_errors: bool,
    ) -> Result<Self> {
        // SAFETY: the caller vouches for `find` and for the context.
        unsafe {
            let find = |name: &CStr| find(name.as_ptr());
            let (calls, desktop) = (Calls::load(find)?, is_desktop.then(|| DesktopCalls::load(find)).transpose()?);
            (calls.glPixelStorei)(PACK_ALIGNMENT, 1);
            (calls.glPixelStorei)(UNPACK_ALIGNMENT, 1);
            if let Some(desktop) = &desktop {
                (desktop.glClampColor)(CLAMP_READ_COLOR, 0);
            }
            Ok(Self { calls, desktop, reports_errors })
        }
    }

    /// Fails if a call has since the last check.
    pub fn check(&self) -> Result<()> {
        const MOST_FLAGS: usize = 8;
        // SAFETY: the context is current.
        let errors = (0..MOST_FLAGS).take_while(|_| unsafe { (self.calls.glGetError)() } != 0).count();
        if errors == 0 { Ok(()) } else { Err(Error::Object) }
    }

    pub fn finish(&self) {
        // SAFETY: the context is current.
        unsafe { (self.calls.glFinish)() };
    }

    /// Holds back our later commands.
    pub fn wait_for_fence(&self, fence: usize) -> Result<()> {
        // SAFETY: the context is current, and `glIsSync` takes any value.
        unsafe {
            if (self.calls.glIsSync)(fence) == 0 {
                return Err(Error::Object);
            }
            (self.calls.glWaitSync)(fence, 0, TIMEOUT_IGNORED);
        }
        self.check()
    }
}
