//! The client of the compiler. It answers from the disk cache where it can, and otherwise asks a compiler process.

mod background;
pub mod cache;
mod child;
mod install;
mod pool;
mod spawn;

use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

pub use background::in_background;
use cache::Key;
use ferrocl_abi::code::{Code, Format, Version};
use ferrocl_abi::message::{Built, Cause, Compile, Failure, FileUse, Generate, Link, Request, Response};
use ferrocl_abi::program::Program;
use ferrocl_abi::target::Target;
use install::Installed;
pub use pool::Urgency;
use serde::Serialize;

use ferrocl_os::settings::log;

pub fn compile(request: &Compile) -> Result<Built, Failure> {
    // The working folder matters only through the files that were read, and those are checked on every hit.
    let Compile { source, options, headers, link, dialect, working_folder } = request;
    let key = key_of(&("compile", source, options, headers, link, dialect))?;
    let current = |built: &Built| built.files.iter().all(|file| is_unchanged(file, Path::new(working_folder)));
    cache::load(key).filter(current).map_or_else(|| build(key, &Request::Compile(request.clone())), Ok)
}

pub fn link(request: &Link) -> Result<Built, Failure> {
    let key = key_of(&("link", request))?;
    cache::load(key).map_or_else(|| build(key, &Request::Link(request.clone())), Ok)
}

/// Generates code in any format, past the cache.
pub fn generate(request: &Generate) -> Result<Code, Failure> {
    Ok(ask_for_code(request.clone(), Urgency::Awaited)?.0)
}

/// The source of all loadable versions of one kernel.
pub struct Generator {
    program: Arc<Program>,
    kernel: String,
    target: Target,
    key: Key,
}

impl Generator {
    pub fn new(program: Arc<Program>, kernel: &str, target: Target) -> Result<Self, Failure> {
        let key = key_of(&("kernel", &*program, kernel, &target))?;
        Ok(Self { program, kernel: kernel.into(), target, key })
    }

    /// Names what belongs to this kernel, for a device that keeps entries of its own in the cache.
    pub fn key(&self, detail: &impl Serialize) -> Key {
        Key::of(&(self.key, detail))
    }

    /// The code, if no compiler is needed for it.
    pub fn cached(&self, version: &Version) -> Option<Code> {
        cache::load(self.key(&("code", version)))
    }

    pub fn generate(&self, version: &Version, urgency: Urgency) -> Result<Code, Failure> {
        if let Some(code) = self.cached(version) {
            return Ok(code);
        }
        let request = Generate {
            program: Program::clone(&self.program),
            kernel: self.kernel.clone(),
            target: self.target.clone(),
            version: version.clone(),
            format: Format::Loadable,
        };
        let (code, storable) = ask_for_code(request, urgency)?;
        if storable {
            cache::store(self.key(&("code", version)), &code);
        }
        Ok(code)
    }

    /// The versions that an earlier process found useful.
    pub fn remembered(&self) -> Vec<Version> {
        cache::load(self.key(&"versions")).unwrap_or_default()
    }

    pub fn remember(&self, versions: &[Version]) {
        cache::store(self.key(&"versions"), &versions);
    }
}

fn key_of(request: &impl Serialize) -> Result<Key, Failure> {
    Ok(Key::of(&(&Installed::get().map_err(failure)?.greeting, request)))
}

fn is_unchanged(file: &FileUse, working_folder: &Path) -> bool {
    let path = working_folder.join(&file.path);
    match file.hash {
        None => !path.exists() || path.is_dir(),
        Some(hash) => path.is_file() && fs::read(path).is_ok_and(|text| blake3::hash(&text) == hash),
    }
}

fn build(key: Key, request: &Request) -> Result<Built, Failure> {
    let (Response::Built(built), storable) = ask(request, Urgency::Awaited)? else { return Err(wrong_answer()) };
    if storable && built.repeatable {
        cache::store(key, &built);
    }
    Ok(built)
}

fn ask_for_code(request: Generate, urgency: Urgency) -> Result<(Code, bool), Failure> {
    match ask(&Request::Generate(request), urgency)? {
        (Response::Generated(code), storable) => Ok((code, storable)),
        _ => Err(wrong_answer()),
    }
}

/// Also tells whether the answer came from the compiler that the keys name, and not from an upgrade of it.
fn ask(request: &Request, urgency: Urgency) -> Result<(Response, bool), Failure> {
    let installed = Installed::get().map_err(failure)?;
    let start = Instant::now();
    let answer = pool::ask(installed, request, urgency);
    let milliseconds = start.elapsed().as_millis();
    match request {
        Request::Generate(Generate { kernel, version, .. }) => {
            log(format_args!("generating {kernel} took {milliseconds} ms: {version:?}"));
            if let Ok((Response::Generated(code), _)) = &answer {
                let general = code.remarks.iter().filter(|remark| remark.line == 0);
                general.for_each(|remark| log(format_args!("{kernel}: {}", remark.text)));
                let names: Vec<_> = code.optimizations.iter().map(|optimization| optimization.name()).collect();
                log(format_args!("{kernel}: optimizations: {}", names.join(" ")));
            }
        }
        _ => log(format_args!("building a program took {milliseconds} ms")),
    }
    match answer.map_err(failure)? {
        (Response::Failed(failure), _) => Err(failure),
        (response, greeting) => Ok((response, greeting == installed.greeting)),
    }
}

fn wrong_answer() -> Failure {
    failure("the compiler answered another request".into())
}

fn failure(cause: String) -> Failure {
    Failure { cause: Cause::Program, log: format!("error: {cause}\n") }
}
