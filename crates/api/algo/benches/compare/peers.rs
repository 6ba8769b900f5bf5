//! Builds and loads `peers.cpp`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

use ferrocl::sys::{cl_command_queue, cl_mem};
use ferrocl::{Buffer, Element, Queue};
use libloading::Library;

pub struct Peers(&'static Library);

fn build() -> Result<PathBuf, Box<dyn Error>> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/compare/peers.cpp");
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libpeers.so");
    let mut compiler = Command::new("c++");
    compiler.args(["-O2", "-w", "-shared", "-fPIC", "-o"]).args([&library, &source]).args(["-lclblast", "-lOpenCL"]);
    if compiler.status()?.success() { Ok(library) } else { Err("install libboost-dev and libclblast-dev".into()) }
}

impl Peers {
    pub fn load(built: Option<PathBuf>) -> Result<Self, Box<dyn Error>> {
        // SAFETY: the library is `peers.cpp`. It stays loaded, as its caches hold OpenCL objects.
        Ok(Self(Box::leak(Box::new(unsafe { Library::new(built.map_or_else(build, Ok)?) }?))))
    }

    /// # Safety
    /// The buffers must be whole, and be those that the function of this name takes for `size`.
    pub unsafe fn call<T: Element>(&self, name: &str, queue: &Queue, buffers: &[&Buffer<T>], size: usize) -> i32 {
        type Function = unsafe extern "C" fn(cl_command_queue, *const cl_mem, usize) -> i32;
        let buffers: Vec<_> = buffers.iter().map(|buffer| buffer.as_raw()).collect();
        // SAFETY: all the functions have this signature.
        unsafe {
            self.0.get::<Function>(name).expect("a function of peers.cpp")(queue.as_raw(), buffers.as_ptr(), size)
        }
    }
}
