use ferrocl::gl::{Access, Shared};
use ferrocl::pixel::{Rgba, Unorm8};
use ferrocl::{Context, Image2d, Queue};

use crate::support::assert_refused;

#[link(name = "EGL")]
unsafe extern "C" {
    safe fn eglGetPlatformDisplay(platform: u32, native: usize, attributes: usize) -> usize;
    safe fn eglInitialize(display: usize, major: Option<&mut i32>, minor: Option<&mut i32>) -> u32;
    safe fn eglBindAPI(api: u32) -> u32;
    safe fn eglCreateContext(display: usize, config: usize, shared: usize, attributes: usize) -> usize;
    safe fn eglMakeCurrent(display: usize, draw: usize, read: usize, context: usize) -> u32;
}

#[link(name = "GL")]
unsafe extern "C" {
    safe fn glBindTexture(target: u32, name: u32);
    safe fn glTexStorage2D(target: u32, levels: i32, format: u32, width: i32, height: i32);
    safe fn glGetTexImage(target: u32, level: i32, format: u32, kind: u32, pixels: &mut [u8; 8]);
}

const PLATFORM_SURFACELESS: u32 = 0x31DD;
const OPENGL_API: u32 = 0x30A2;
const TEXTURE_2D: u32 = 0x0DE1;
const RGBA8: u32 = 0x8058;
const RGBA: u32 = 0x1908;
const UNSIGNED_BYTE: u32 = 0x1401;

#[test]
fn a_texture_is_an_image_while_it_is_acquired() {
    let device = ferrocl_testkit::device();
    // SAFETY: the OpenGL context below is never destroyed, and its texture is immutable.
    let share = || unsafe { Context::from_current_gl(&device) };
    assert_refused(share(), "no current OpenGL context");

    let display = eglGetPlatformDisplay(PLATFORM_SURFACELESS, 0, 0);
    assert!(eglInitialize(display, None, None) != 0 && eglBindAPI(OPENGL_API) != 0);
    assert!(eglMakeCurrent(display, 0, 0, eglCreateContext(display, 0, 0, 0)) != 0);
    glBindTexture(TEXTURE_2D, 7);
    glTexStorage2D(TEXTURE_2D, 1, RGBA8, 2, 1);

    let queue = Queue::new(&share().unwrap(), &device).unwrap();
    assert_refused(
        Shared::<Image2d<Rgba<f32>>>::texture(queue.context(), 7, 0, Access::Write).map(drop),
        "not a 2D image of",
    );
    let mut texture = Shared::<Image2d<Rgba<Unorm8>>>::texture(queue.context(), 7, 0, Access::Write).unwrap();
    let (sent, mut seen) = ([1, 2, 3, 4, 5, 6, 7, 8], [0; 8]);
    texture.acquire(&queue).unwrap().write(&queue, &sent).unwrap();
    glGetTexImage(TEXTURE_2D, 0, RGBA, UNSIGNED_BYTE, &mut seen);
    assert_eq!(seen, sent);
}
