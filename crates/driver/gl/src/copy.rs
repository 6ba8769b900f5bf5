//! Copies between a bound object and the host's memory. In each function that memory must hold the whole object.

use std::ptr;

use crate::functions::Gl;
use crate::names::*;
use crate::{Error, Layout, Object, Pixels, Result};

#[derive(Clone, Copy)]
pub struct Host {
    pub address: u64,
    pub row_pitch: u64,
}

/// An object of our own, which is bound until it is dropped.
struct Scratch {
    name: u32,
    delete: unsafe extern "C" fn(i32, *const u32),
}

impl Scratch {
    fn new(gl: &Gl, point: u32) -> Self {
        let calls = &gl.calls;
        let (generate, bind, delete) = match point {
            COPY_WRITE_BUFFER => (calls.glGenBuffers, calls.glBindBuffer, calls.glDeleteBuffers),
            TEXTURE_2D => (calls.glGenTextures, calls.glBindTexture, calls.glDeleteTextures),
            _ => (calls.glGenFramebuffers, calls.glBindFramebuffer, calls.glDeleteFramebuffers),
        };
        let mut name = 0;
        // SAFETY: the context is current, and one name is asked for.
        unsafe {
            generate(1, &mut name);
            bind(point, name);
        }
        Self { name, delete }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // SAFETY: the context is current, and the name is ours.
        unsafe { (self.delete)(1, &self.name) };
    }
}

/// Runs `copy` on the range of a buffer, bound for reading, that holds the object. Returns its pixels if there is none.
fn in_buffer(gl: &Gl, layout: Layout, copy: impl FnOnce(u64, u64) -> Result<()>) -> Result<Option<Pixels>> {
    match layout {
        Layout::Bytes(size) => copy(0, size)?,
        Layout::Texels { pixels, buffer, offset } => {
            Object::Buffer(buffer).bound(gl, |_| copy(offset, pixels.row_bytes()))?
        }
        Layout::Pixels(pixels) => return Ok(Some(pixels)),
    }
    Ok(None)
}

/// Returns whether the buffer could be mapped. A program may have made one that cannot, or have mapped it itself. Only
/// a context that reports errors can try.
unsafe fn copy_mapped(gl: &Gl, point: u32, offset: u64, size: u64, access: u32, host: Host) -> bool {
    let (host, calls) = (ptr::with_exposed_provenance_mut(host.address as usize), &gl.calls);
    // SAFETY: the map has `size` bytes, and the caller vouches for the host's.
    unsafe {
        let map = (calls.glMapBufferRange)(point, offset, size, access);
        if gl.check().is_err() || map.is_null() {
            return false;
        }
        let (from, to) = if access == MAP_READ_BIT { (map, host) } else { (host, map) };
        ptr::copy_nonoverlapping(from, to, size as usize);
        (calls.glUnmapBuffer)(point) != 0
    }
}

pub unsafe fn read(gl: &Gl, object: Object, layout: Layout, host: Host) -> Result<()> {
    let calls = &gl.calls;
    // SAFETY: the context is current, and each call stays within the object and the caller's memory.
    unsafe {
        let read_buffer = |offset, size| {
            if gl.reports_errors && copy_mapped(gl, COPY_READ_BUFFER, offset, size, MAP_READ_BIT, host) {
                return Ok(());
            }
            let _staging = Scratch::new(gl, COPY_WRITE_BUFFER);
            (calls.glBufferData)(COPY_WRITE_BUFFER, size, ptr::null(), STREAM_READ);
            (calls.glCopyBufferSubData)(COPY_READ_BUFFER, COPY_WRITE_BUFFER, offset, 0, size);
            if copy_mapped(gl, COPY_WRITE_BUFFER, 0, size, MAP_READ_BIT, host) { Ok(()) } else { Err(Error::Object) }
        };
        let Some(Pixels { format, size: [width, height, depth] }) = in_buffer(gl, layout, read_buffer)? else {
            return Ok(());
        };
        (calls.glPixelStorei)(PACK_ROW_LENGTH, (host.row_pitch / format.bytes) as i32);
        if let (Object::Texture { target, level, .. }, Some(desktop)) = (object, &gl.desktop) {
            (desktop.glGetTexImage)(target, level, format.channels, format.channel_type, host.address);
            return Ok(());
        }
        let _framebuffer = Scratch::new(gl, READ_FRAMEBUFFER);
        for layer in 0..depth {
            match object {
                Object::Texture { name, target: TEXTURE_3D | TEXTURE_2D_ARRAY, level } => {
                    (calls.glFramebufferTextureLayer)(READ_FRAMEBUFFER, COLOR_ATTACHMENT0, name, level, layer);
                }
                Object::Texture { name, target, level } => {
                    (calls.glFramebufferTexture2D)(READ_FRAMEBUFFER, COLOR_ATTACHMENT0, target, name, level);
                }
                _ => {
                    (calls.glFramebufferRenderbuffer)(READ_FRAMEBUFFER, COLOR_ATTACHMENT0, RENDERBUFFER, object.name())
                }
            }
            let slice = host.address + layer as u64 * height as u64 * host.row_pitch;
            (calls.glReadPixels)(0, 0, width, height, format.channels, format.channel_type, slice);
        }
    }
    Ok(())
}

pub unsafe fn write(gl: &Gl, object: Object, layout: Layout, host: Host) -> Result<()> {
    let calls = &gl.calls;
    // SAFETY: the context is current, and each call stays within the object and the caller's memory.
    unsafe {
        let write_buffer = |offset, size| {
            if !(gl.reports_errors && copy_mapped(gl, COPY_READ_BUFFER, offset, size, MAP_WRITE_BIT, host)) {
                let _staging = Scratch::new(gl, COPY_WRITE_BUFFER);
                let data = ptr::with_exposed_provenance(host.address as usize);
                (calls.glBufferData)(COPY_WRITE_BUFFER, size, data, STREAM_DRAW);
                (calls.glCopyBufferSubData)(COPY_WRITE_BUFFER, COPY_READ_BUFFER, 0, offset, size);
            }
            Ok(())
        };
        if let Some(pixels) = in_buffer(gl, layout, write_buffer)? {
            write_pixels(gl, object, pixels, host);
        }
    }
    gl.finish();
    Ok(())
}

unsafe fn write_pixels(gl: &Gl, object: Object, Pixels { format, size: [width, height, depth] }: Pixels, host: Host) {
    let (calls, channels, kind, data) = (&gl.calls, format.channels, format.channel_type, host.address);
    // SAFETY: the context is current, and each call stays within the caller's memory.
    unsafe {
        (calls.glPixelStorei)(UNPACK_ROW_LENGTH, (host.row_pitch / format.bytes) as i32);
        match (object, &gl.desktop) {
            (Object::Texture { target: TEXTURE_1D, level, .. }, Some(desktop)) => {
                (desktop.glTexSubImage1D)(TEXTURE_1D, level, 0, width, channels, kind, data);
            }
            (Object::Texture { target: target @ (TEXTURE_3D | TEXTURE_2D_ARRAY), level, .. }, _) => {
                (calls.glTexSubImage3D)(target, level, 0, 0, 0, width, height, depth, channels, kind, data);
            }
            (Object::Texture { target, level, .. }, _) => {
                (calls.glTexSubImage2D)(target, level, 0, 0, width, height, channels, kind, data);
            }
            // Only a blit reaches a renderbuffer.
            _ => {
                let [texture, _from, _to] =
                    [TEXTURE_2D, READ_FRAMEBUFFER, DRAW_FRAMEBUFFER].map(|point| Scratch::new(gl, point));
                (calls.glTexImage2D)(TEXTURE_2D, 0, format.internal, width, height, 0, channels, kind, data);
                (calls.glFramebufferTexture2D)(READ_FRAMEBUFFER, COLOR_ATTACHMENT0, TEXTURE_2D, texture.name, 0);
                (calls.glFramebufferRenderbuffer)(DRAW_FRAMEBUFFER, COLOR_ATTACHMENT0, RENDERBUFFER, object.name());
                (calls.glBlitFramebuffer)(0, 0, width, height, 0, 0, width, height, COLOR_BUFFER_BIT, NEAREST);
            }
        }
    }
}
