//! Writes typed Rust functions for the kernels of an OpenCL C file, for `ferrocl::kernels!` and
//! `ferrocl build --emit rust`, and the types and constants of a header for `ferrocl::header!`.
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
mod exports;
mod headers;
mod items;
mod names;
mod preprocess;
mod rust_structs;
mod token;

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use declarations::Unit;
use token::Token;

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
    /// Headers whose types and constants Rust has already.
    pub shared: Vec<PathBuf>,
    /// More traits for the structs to derive.
    pub derives: Vec<String>,
    /// The structs that may lack a Rust type without a warning.
    pub opaque: Vec<String>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            name: "Kernels".into(),
            visibility: "pub".into(),
            defines: vec![],
            includes: vec![],
            options: vec![],
            shared: vec![],
            derives: vec![],
            opaque: vec![],
        }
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
    #[error("{0}")]
    Rust(String),
}

/// The `-D` among build options, as directives.
fn macros_of(options: &[String]) -> String {
    let words = options.join(" ").replace("-D ", "-D");
    let defines = words.split_whitespace().filter_map(|word| word.strip_prefix("-D"));
    let defines = defines.map(|define| define.split_once('=').unwrap_or((define, "1")));
    defines.map(|(name, value)| format!("#define {name} {value}\n")).collect()
}

/// A source that has been read.
struct Source {
    /// With its macros and headers.
    text: String,
    tokens: Vec<Token>,
    unit: Unit,
    files: Vec<PathBuf>,
}

impl Source {
    fn alone(source: &[u8], path: &Path, options: &Options, shared: HashSet<Token>) -> Result<Self, Error> {
        let (body, files) = headers::inline(source, path, &options.includes)?;
        let define =
            |(name, value): &(String, String)| format!("#define {name} {}\n", value.replace(['\r', '\n'], " "));
        let text = options.defines.iter().map(define).collect::<String>() + &body;
        let preprocess::Preprocessed { tokens, macros } = preprocess::run(&(macros_of(&options.options) + &text))?;
        let mut unit = declarations::read(&tokens, shared);
        macros.into_iter().for_each(|(name, tokens)| unit.export_macro(name, &tokens));
        Ok(Self { text, tokens, unit, files })
    }

    fn with_shared(source: &[u8], path: &Path, options: &Options) -> Result<Self, Error> {
        let (mut shared, mut files) = (HashSet::new(), Vec::new());
        for path in &options.shared {
            let header = fs::read(path).map_err(|_| Error::NoHeader(path.display().to_string()))?;
            let header = Self::alone(&header, path, options, HashSet::new())?;
            shared.extend(header.unit.names().cloned());
            files.extend(header.files.into_iter().chain([path.clone()]));
        }
        // The macros of the options are no header's.
        shared.retain(|name| options.defines.iter().all(|(defined, _)| **defined != **name));
        let mut source = Self::alone(source, path, options, shared)?;
        source.files.extend(files);
        Ok(source)
    }
}

/// Writes the bindings of `source`. Headers are looked for beside `path` first.
pub fn generate(source: &[u8], path: &Path, options: &Options) -> Result<Bindings, Error> {
    let Source { text, unit, files, .. } = Source::with_shared(source, path, options)?;
    if unit.kernels.is_empty() {
        return Err(Error::NoKernel);
    }
    Ok(Bindings { rust: emit::rust(&unit, &text, options), files })
}

/// Writes the structs, enums and constants of a header, for all the sources that [share](Options::shared) it.
pub fn generate_header(source: &[u8], path: &Path, options: &Options) -> Result<Bindings, Error> {
    let Source { mut unit, files, .. } = Source::with_shared(source, path, options)?;
    unit.is_header = true;
    // Two headers in one module would each have these.
    unit.shared.extend(options.defines.iter().map(|(name, _)| name.as_str().into()));
    Ok(Bindings { rust: items::header(&unit, options), files })
}

/// Puts before `source` the structs that it takes from the Rust sources `rust`, as `kernels!` would when the program
/// runs. Its lines keep their numbers.
pub fn with_rust_structs(source: &[u8], path: &Path, options: &Options, rust: &[Vec<u8>]) -> Result<String, Error> {
    let Source { tokens, unit, .. } = Source::alone(source, path, options, HashSet::new())?;
    let rust: Vec<_> = rust.iter().map(|file| ferrocl_text::decode(file)).collect();
    let is_own = |name: &str| unit.types.contains_key(name) || unit.types.contains_key(&format!("struct {name}"));
    let names = tokens.iter().map(|token| &**token).filter(|name| token::is_identifier(name) && !is_own(name));
    let declarations = rust_structs::Items::read(rust.iter().map(String::as_str))?.declarations(names)?;
    Ok(format!("{declarations}#line 1\n{}", ferrocl_text::decode(source)))
}
