//! Builds and loads `peers.cpp`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;

use ferrocl::sys::{cl_command_queue, cl_mem};
use ferrocl::{Code, Queue};
use libloading::Library;

pub struct Peers {
    library: &'static Library,
    queue: Queue,
}

fn build() -> Result<PathBuf, Box<dyn Error>> {
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/compare/peers.cpp");
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libpeers.so");
    let mut compiler = Command::new("c++");
    compiler.args(["-std=c++17", "-O2", "-w", "-shared", "-fPIC", "-o"]).args([&library, &source]).args([
        "-lclblast",
        "-lclFFT",
        "-lOpenCL",
    ]);
    if compiler.status()?.success() {
        Ok(library)
    } else {
        Err("install libboost-dev, libclfft-dev and libclblast-dev".into())
    }
}

impl Peers {
    pub fn load(queue: &Queue, built: Option<PathBuf>) -> Result<Self, Box<dyn Error>> {
        // SAFETY: the library is `peers.cpp`. It stays loaded, as its caches hold OpenCL objects.
        let library = Box::leak(Box::new(unsafe { Library::new(built.map_or_else(build, Ok)?) }?));
        Ok(Self { library, queue: queue.clone() })
    }

    fn call(&self, name: &str, buffers: &[cl_mem], sizes: &[usize]) -> f64 {
        type Function = unsafe extern "C" fn(cl_command_queue, *const cl_mem, *const usize) -> f64;
        // SAFETY: all the functions have this signature, and the rows pass the buffers and sizes that each takes.
        unsafe {
            let function = self.library.get::<Function>(name).expect("a function of peers.cpp");
            function(self.queue.as_raw(), buffers.as_ptr(), sizes.as_ptr())
        }
    }

    /// Calls a function that gives a result.
    pub fn value(&self, name: &str, buffers: &[cl_mem]) -> ferrocl::Result<f64> {
        Ok(self.call(name, buffers, &[]))
    }

    /// Calls a function that gives an error code.
    pub fn run(&self, name: &str, buffers: &[cl_mem], sizes: &[usize]) -> ferrocl::Result<()> {
        Code(self.call(name, buffers, sizes) as i32).check("a peer")
    }
}
