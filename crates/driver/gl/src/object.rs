//! Finding out what an object is.

use opencl_sys::*;

use crate::formats::Format;
use crate::functions::Gl;
use crate::names::*;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub enum Object {
    Buffer(u32),
    Texture { name: u32, target: u32, level: i32 },
    Renderbuffer(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Bytes(u64),
    Pixels(Pixels),
    /// A texture that lies in a buffer.
    Texels {
        pixels: Pixels,
        buffer: u32,
        offset: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pixels {
    pub format: Format,
    /// The layers of an array come after its other sides.
    pub size: [i32; 3],
}

impl Pixels {
    pub fn row_bytes(&self) -> u64 {
        self.size[0] as u64 * self.format.bytes
    }
}

const CUBE_FACES: std::ops::RangeInclusive<u32> = TEXTURE_CUBE_MAP_POSITIVE_X..=TEXTURE_CUBE_MAP_NEGATIVE_Z;

impl Object {
    pub fn name(self) -> u32 {
        let (Self::Buffer(name) | Self::Texture { name, .. } | Self::Renderbuffer(name)) = self;
        name
    }

    /// What the sharing extension calls it, and the type of its memory object.
    pub fn types(self) -> Result<(cl_gl_object_type, cl_mem_object_type)> {
        let target = match self {
            Self::Buffer(_) => return Ok((CL_GL_OBJECT_BUFFER, CL_MEM_OBJECT_BUFFER)),
            Self::Renderbuffer(_) => return Ok((CL_GL_OBJECT_RENDERBUFFER, CL_MEM_OBJECT_IMAGE2D)),
            Self::Texture { target, .. } => binding_point(target),
        };
        Ok(match target {
            TEXTURE_1D => (CL_GL_OBJECT_TEXTURE1D, CL_MEM_OBJECT_IMAGE1D),
            TEXTURE_1D_ARRAY => (CL_GL_OBJECT_TEXTURE1D_ARRAY, CL_MEM_OBJECT_IMAGE1D_ARRAY),
            TEXTURE_BUFFER => (CL_GL_OBJECT_TEXTURE_BUFFER, CL_MEM_OBJECT_IMAGE1D_BUFFER),
            TEXTURE_CUBE_MAP if matches!(self, Self::Texture { target: TEXTURE_CUBE_MAP, .. }) => {
                return Err(Error::Target);
            }
            TEXTURE_2D | TEXTURE_RECTANGLE | TEXTURE_CUBE_MAP => (CL_GL_OBJECT_TEXTURE2D, CL_MEM_OBJECT_IMAGE2D),
            TEXTURE_2D_ARRAY => (CL_GL_OBJECT_TEXTURE2D_ARRAY, CL_MEM_OBJECT_IMAGE2D_ARRAY),
            TEXTURE_3D => (CL_GL_OBJECT_TEXTURE3D, CL_MEM_OBJECT_IMAGE3D),
            _ => return Err(Error::Target),
        })
    }

    /// Binds the object only while `work` runs, since a binding would keep a deleted object alive.
    pub(crate) fn bound<T>(self, gl: &Gl, work: impl FnOnce(Layout) -> Result<T>) -> Result<T> {
        self.types()?;
        let calls = &gl.calls;
        let (exists, bind, point) = match self {
            Self::Buffer(_) => (calls.glIsBuffer, calls.glBindBuffer, COPY_READ_BUFFER),
            Self::Texture { target, .. } => (calls.glIsTexture, calls.glBindTexture, binding_point(target)),
            Self::Renderbuffer(_) => (calls.glIsRenderbuffer, calls.glBindRenderbuffer, RENDERBUFFER),
        };
        // SAFETY: the context is current, and the calls take only numbers.
        unsafe {
            if exists(self.name()) == 0 {
                return Err(Error::Object);
            }
            bind(point, self.name());
            let result = gl.check().and_then(|()| self.layout(gl)).and_then(work);
            bind(point, 0);
            let errors = gl.check();
            result.and_then(|done| errors.map(|()| done))
        }
    }

    /// A program may have given the object another size, which a copy would overrun.
    pub(crate) fn unchanged(self, gl: &Gl, layout: Layout, work: impl FnOnce() -> Result<()>) -> Result<()> {
        self.bound(gl, |found| if found == layout { work() } else { Err(Error::Object) })
    }

    fn layout(self, gl: &Gl) -> Result<Layout> {
        match self {
            Self::Buffer(_) => {
                let mut size = 0;
                // SAFETY: the context is current, and the answer is one number.
                unsafe { (gl.calls.glGetBufferParameteri64v)(COPY_READ_BUFFER, BUFFER_SIZE, &mut size) };
                if size > 0 { Ok(Layout::Bytes(size as u64)) } else { Err(Error::Object) }
            }
            Self::Renderbuffer(_) => {
                let get = |name| parameter(gl.calls.glGetRenderbufferParameteriv, RENDERBUFFER, name);
                if get(RENDERBUFFER_SAMPLES) > 0 {
                    return Err(Error::Multisampled);
                }
                let size = [get(RENDERBUFFER_WIDTH), get(RENDERBUFFER_HEIGHT), 1];
                pixels((get(RENDERBUFFER_INTERNAL_FORMAT), size)).map(Layout::Pixels)
            }
            Self::Texture { target: TEXTURE_BUFFER, level: 0, .. } => {
                let get = |name| level_parameter(gl, TEXTURE_BUFFER, 0, name);
                let (buffer, offset) =
                    (get(TEXTURE_BUFFER_DATA_STORE_BINDING) as u32, get(TEXTURE_BUFFER_OFFSET) as u64);
                // Before OpenGL 4.3 there is no offset to ask for.
                let _ = gl.check();
                let (internal, [width, ..]) = picture(gl, TEXTURE_BUFFER, 0);
                let width = if buffer == 0 { 0 } else { width };
                Ok(Layout::Texels { pixels: pixels((internal, [width, 1, 1]))?, buffer, offset })
            }
            Self::Texture { target: TEXTURE_BUFFER, .. } => Err(Error::Level),
            Self::Texture { target, level, .. } => {
                check_levels(gl, target, level)?;
                pixels(picture(gl, target, level)).map(Layout::Pixels)
            }
        }
    }
}

fn binding_point(target: u32) -> u32 {
    if CUBE_FACES.contains(&target) { TEXTURE_CUBE_MAP } else { target }
}

fn parameter(query: unsafe extern "C" fn(u32, u32, *mut i32), point: u32, name: u32) -> i32 {
    let mut value = 0;
    // SAFETY: the context is current, and the answer is one number.
    unsafe { query(point, name, &mut value) };
    value
}

fn level_parameter(gl: &Gl, target: u32, level: i32, name: u32) -> i32 {
    let mut value = 0;
    // SAFETY: the context is current, and the answer is one number.
    unsafe { (gl.calls.glGetTexLevelParameteriv)(target, level, name, &mut value) };
    value
}

/// The internal format and the size of one level.
fn picture(gl: &Gl, target: u32, level: i32) -> (i32, [i32; 3]) {
    let get = |name| level_parameter(gl, target, level, name);
    (get(TEXTURE_INTERNAL_FORMAT), [TEXTURE_WIDTH, TEXTURE_HEIGHT, TEXTURE_DEPTH].map(get))
}

fn pixels((internal, size): (i32, [i32; 3])) -> Result<Pixels> {
    if size.iter().all(|&side| side > 0) {
        Ok(Pixels { format: Format::of(internal as u32)?, size })
    } else {
        Err(Error::Object)
    }
}

/// Checks that the level lies in the texture's range, and that the texture has all the levels that it samples.
fn check_levels(gl: &Gl, target: u32, level: i32) -> Result<()> {
    let get = |name| parameter(gl.calls.glGetTexParameteriv, binding_point(target), name);
    let base = get(TEXTURE_BASE_LEVEL);
    let (internal, size) = picture(gl, target, base);
    let shrinking = match target {
        TEXTURE_1D | TEXTURE_1D_ARRAY => 1,
        TEXTURE_3D => 3,
        _ => 2,
    };
    let halvings = size[..shrinking].iter().max().and_then(|side| side.checked_ilog2()).ok_or(Error::Object)? as i32;
    let last = if target == TEXTURE_RECTANGLE { base } else { get(TEXTURE_MAX_LEVEL).min(base + halvings) };
    let least = if gl.desktop.is_some() { base } else { 0 };
    if !(least..=last).contains(&level) {
        return Err(Error::Level);
    }
    let is_immutable = get(TEXTURE_IMMUTABLE_FORMAT) != 0;
    // Before OpenGL 4.2 no texture is immutable, and asking is an error.
    let _ = gl.check();
    let last_sampled = if [NEAREST, LINEAR].contains(&(get(TEXTURE_MIN_FILTER) as u32)) { base } else { last };
    let fits = |face, level: i32| {
        let side = |axis: usize| if axis < shrinking { (size[axis] >> (level - base)).max(1) } else { size[axis] };
        picture(gl, face, level) == (internal, std::array::from_fn(side))
    };
    let mut faces = if CUBE_FACES.contains(&target) { CUBE_FACES } else { target..=target };
    let is_complete = is_immutable || faces.all(|face| (base..=last_sampled).all(|level| fits(face, level)));
    if is_complete { Ok(()) } else { Err(Error::Object) }
}
