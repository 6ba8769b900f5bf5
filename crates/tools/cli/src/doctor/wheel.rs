//! The loader inside PyOpenCL's wheel, which is the one that Ferrocl's own wheel registers with.

use std::path::PathBuf;
use std::{env, fs};

pub struct PyOpenCl {
    /// Its package. The loader finds that in `PYOPENCL_HOME`.
    pub home: PathBuf,
    /// It holds the loader, and `.icd` files that only this loader reads.
    pub libraries: PathBuf,
    pub loader: PathBuf,
}

impl PyOpenCl {
    /// Present if this command comes from a wheel, and PyOpenCL's wheel is installed beside that.
    pub fn beside_us() -> Option<Self> {
        let command = env::current_exe().ok()?;
        let package = command.ancestors().nth(2).filter(|package| package.ends_with("ferrocl_driver"))?;
        let home = package.with_file_name("pyopencl");
        let libraries = home.join(".libs");
        let mut files = fs::read_dir(&libraries).ok()?.flatten();
        let loader = files.find(|file| file.file_name().as_encoded_bytes().starts_with(b"libOpenCL"))?.path();
        Some(Self { home, libraries, loader })
    }
}
