//! Writes typed Rust functions for the kernels of an OpenCL C file, for `ferrocl::kernels!` and
//! `ferrocl build --emit rust`.
//!
//! It needs no compiler: it inlines the headers, preprocesses the result and reads its top-level declarations. The code
//! that it writes checks each signature against the driver's, so a misreading is an error and never a wrong launch.
//!
//! ```text
//! kernel void scale(global float *x, float by)
//!     becomes
//! pub unsafe fn scale(&self, queue: &Queue, work_size: impl Into<WorkSize>, x: &impl Pointer<f32>, by: f32)
//! ```
//!
//! It does not know the device, and follows `#if` as for OpenCL C 1.2 with images, `half` and `double`. It has nothing
//! to do with rust-bindgen.

mod constant;
mod declarations;
mod emit;
mod expand;
mod headers;
mod preprocess;
mod token;

use std::path::{Path, PathBuf};

/// How the source is built, and what its Rust side is called.
#[derive(Clone, Debug)]
pub struct Options {
    /// The name of the struct that holds the kernels.
    pub name: String,
    /// The visibility of the structs, as Rust spells it.
    pub visibility: String,
    /// Macros, by name and value.
    pub defines: Vec<(String, String)>,
    /// Folders in which `#include` looks.
    pub includes: Vec<PathBuf>,
    /// Other build options.
    pub options: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self { name: "Kernels".into(), visibility: "pub".into(), defines: vec![], includes: vec![], options: vec![] }
    }
}

#[derive(Clone, Debug)]
pub struct Bindings {
    /// Rust items, which hold the source with all its headers.
    pub rust: String,
    /// The headers that were read.
    pub files: Vec<PathBuf>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("cannot find the header {0}; add its folder to the includes")]
    NoHeader(String),
    #[error("the source has no kernel")]
    NoKernel,
    #[error("the source is past a limit: {0}")]
    Limit(&'static str),
}

/// Writes the bindings of `source`. Headers are looked for beside `path` first.
pub fn generate(source: &[u8], path: &Path, options: &Options) -> Result<Bindings, Error> {
    let (body, files) = headers::inline(source, path, &options.includes)?;
    let define = |(name, value): &(String, String)| format!("#define {name} {}\n", value.replace(['\r', '\n'], " "));
    let text = options.defines.iter().map(define).collect::<String>() + &body;
    let unit = declarations::read(&preprocess::run(&text)?);
    if unit.kernels.is_empty() {
        return Err(Error::NoKernel);
    }
    Ok(Bindings { rust: emit::rust(&unit, &text, options), files })
}
