//! Moves stars in an OpenGL vertex buffer with a kernel, draws them, and saves the last frame as a PNG.

use std::error::Error;
use std::ffi::c_void;
use std::fs::File;
use std::{env, ptr};

use ferrocl::vector::Float4;
use ferrocl::{Buffer, Context, DeviceFilter, Queue, gl};

const STARS: usize = 200_000;
const SIDE: usize = 800;
const FRAMES: usize = 30;

// A star is its position and its velocity.
ferrocl::kernels!(
    Galaxy,
    source = "
    kernel void scatter(global float4 *stars) {
        uint i = get_global_id(0);
        float along = i * 2654435761u / 0x1p32f, across = (i * i * 2246822519u + i * 3266489917u) / 0x1p32f - 0.5f;
        float radius = 0.04f + 0.86f * along * along, angle = i % 2 * M_PI_F + 12 * across * across * across;
        float2 outward = (float2)(cos(angle), sin(angle));
        stars[i] = (float4)(radius * outward, -outward.y, outward.x);
    }

    kernel void orbit(global float4 *stars, float seconds) {
        float4 star = stars[get_global_id(0)];
        for (int step = 0; step < 32; step++) {
            star.zw -= seconds / 32 * star.xy / dot(star.xy, star.xy);
            star.xy += seconds / 32 * star.zw;
        }
        stars[get_global_id(0)] = star;
    }"
);

fn main() -> Result<(), Box<dyn Error>> {
    let canvas = Canvas::open()?;
    let device = DeviceFilter::new().feature("cl_khr_gl_sharing").best()?;
    // SAFETY: the OpenGL context lives until the process ends, and its buffer keeps its storage.
    let context = unsafe { Context::from_current_gl(&device) }?;
    let (queue, galaxy) = (Queue::new(&context, &device)?, Galaxy::build(&context)?);
    let mut stars = gl::Shared::<Buffer<Float4>>::buffer(&context, canvas.vertices, gl::Access::ReadWrite)?;

    // SAFETY: each work-item touches only its own star.
    unsafe { galaxy.scatter(&queue, STARS, &*stars.acquire(&queue)?) }?;
    for _ in 0..FRAMES {
        let acquired = stars.acquire(&queue)?;
        // SAFETY: as above.
        unsafe { galaxy.orbit(&queue, STARS, &*acquired, 0.06) }?;
        acquired.release()?;
    }

    let (pixels, path) = (canvas.draw(), env::temp_dir().join("ferrocl-galaxy.png"));
    let mut encoder = png::Encoder::new(File::create(&path)?, SIDE as u32, SIDE as u32);
    encoder.set_color(png::ColorType::Rgb);
    encoder.write_header()?.write_image_data(pixels.as_flattened())?;
    println!("wrote {}", path.display());

    let lit = pixels.iter().filter(|&&pixel| pixel != [0; 3]).count();
    assert!(lit > STARS / 4 && pixels[0] == [0; 3], "the stars have left their orbits");
    Ok(())
}

/// An OpenGL context with no window, and a vertex buffer for the stars.
struct Canvas {
    vertices: u32,
}

type Handle = *mut c_void;

#[link(name = "EGL")]
unsafe extern "C" {
    fn eglGetPlatformDisplay(platform: u32, native: Handle, attributes: *const isize) -> Handle;
    fn eglInitialize(display: Handle, major: *mut i32, minor: *mut i32) -> u32;
    fn eglBindAPI(api: u32) -> u32;
    fn eglChooseConfig(display: Handle, wishes: *const i32, configs: *mut Handle, room: i32, count: *mut i32) -> u32;
    fn eglCreatePbufferSurface(display: Handle, config: Handle, attributes: *const i32) -> Handle;
    fn eglCreateContext(display: Handle, config: Handle, shared: Handle, attributes: *const i32) -> Handle;
    fn eglMakeCurrent(display: Handle, draw: Handle, read: Handle, context: Handle) -> u32;
}

#[link(name = "GL")]
unsafe extern "C" {
    fn glGenBuffers(count: i32, names: *mut u32);
    fn glBindBuffer(target: u32, name: u32);
    fn glBufferData(target: u32, size: usize, data: Handle, usage: u32);
    fn glEnableClientState(array: u32);
    fn glVertexPointer(components: i32, kind: u32, stride: i32, offset: usize);
    fn glEnable(feature: u32);
    fn glBlendFunc(source: u32, target: u32);
    fn glColor3f(red: f32, green: f32, blue: f32);
    fn glClear(buffers: u32);
    fn glDrawArrays(mode: u32, first: i32, count: i32);
    fn glReadPixels(x: i32, y: i32, width: i32, height: i32, format: u32, kind: u32, pixels: *mut [u8; 3]);
}

const EGL_PLATFORM_SURFACELESS: u32 = 0x31DD;
const EGL_OPENGL_API: u32 = 0x30A2;
const EGL_SURFACE_TYPE: i32 = 0x3033;
const EGL_PBUFFER_BIT: i32 = 1;
const EGL_RED_SIZE: i32 = 0x3024;
const EGL_WIDTH: i32 = 0x3057;
const EGL_HEIGHT: i32 = 0x3056;
const EGL_NONE: i32 = 0x3038;
const GL_ARRAY_BUFFER: u32 = 0x8892;
const GL_DYNAMIC_DRAW: u32 = 0x88E8;
const GL_VERTEX_ARRAY: u32 = 0x8074;
const GL_FLOAT: u32 = 0x1406;
const GL_UNSIGNED_BYTE: u32 = 0x1401;
const GL_RGB: u32 = 0x1907;
const GL_BLEND: u32 = 0x0BE2;
const GL_ONE: u32 = 1;
const GL_POINTS: u32 = 0;
const GL_COLOR_BUFFER_BIT: u32 = 0x4000;

impl Canvas {
    fn open() -> Result<Self, &'static str> {
        let (null, mut config, mut vertices) = (ptr::null_mut(), ptr::null_mut(), 0);
        let wishes = [EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RED_SIZE, 8, EGL_NONE];
        let size = [EGL_WIDTH, SIDE as i32, EGL_HEIGHT, SIDE as i32, EGL_NONE];
        // SAFETY: the lists end in `EGL_NONE`, and EGL checks its handles, so any failure shows in its last call.
        unsafe {
            let display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS, null, ptr::null());
            eglInitialize(display, &mut 0, &mut 0);
            eglBindAPI(EGL_OPENGL_API);
            eglChooseConfig(display, wishes.as_ptr(), &mut config, 1, &mut 0);
            let surface = eglCreatePbufferSurface(display, config, size.as_ptr());
            if eglMakeCurrent(display, surface, surface, eglCreateContext(display, config, null, ptr::null())) == 0 {
                return Err("EGL gave no OpenGL context. On Debian, install libegl-mesa0 and libgl1-mesa-dri");
            }
            glGenBuffers(1, &mut vertices);
            glBindBuffer(GL_ARRAY_BUFFER, vertices);
            glBufferData(GL_ARRAY_BUFFER, STARS * size_of::<Float4>(), null, GL_DYNAMIC_DRAW);
        }
        Ok(Self { vertices })
    }

    fn draw(&self) -> Vec<[u8; 3]> {
        let mut pixels = vec![[0; 3]; SIDE * SIDE];
        // SAFETY: the context is current, the buffer has all the stars, and `pixels` has room for the surface.
        unsafe {
            glClear(GL_COLOR_BUFFER_BIT);
            glEnable(GL_BLEND);
            glBlendFunc(GL_ONE, GL_ONE);
            glColor3f(0.12, 0.17, 0.35);
            glBindBuffer(GL_ARRAY_BUFFER, self.vertices);
            glEnableClientState(GL_VERTEX_ARRAY);
            glVertexPointer(2, GL_FLOAT, size_of::<Float4>() as i32, 0);
            glDrawArrays(GL_POINTS, 0, STARS as i32);
            glReadPixels(0, 0, SIDE as i32, SIDE as i32, GL_RGB, GL_UNSIGNED_BYTE, pixels.as_mut_ptr());
        }
        pixels
    }
}
