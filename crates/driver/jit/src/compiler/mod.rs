//! The client of the compiler. It answers from the disk cache where it can, and otherwise asks a compiler process.

mod background;
pub mod cache;
mod child;
pub(crate) mod companions;
mod generator;
mod install;
mod ledger;
mod pool;

use std::fs;
use std::path::Path;
use std::time::Instant;

pub(crate) use background::ahead_of_launch;
pub use background::in_background;
use cache::Key;
use ferrocl_abi::code::{Code, Version};
use ferrocl_abi::message::{
    Built, Cause, Compile, Failure, FileUse, Generate, KernelLaunch, KernelVersion, Link, Request, Response,
};
pub use generator::{Generator, Module};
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
    Ok(ask_for_code(Question::Request(&Request::Generate(request.clone())), Urgency::Awaited)?.0)
}

/// What a compiler is asked.
#[derive(Clone, Copy)]
enum Question<'a> {
    Request(&'a Request),
    Code(&'a Module, &'a KernelVersion),
    Work(&'a Module, &'a KernelLaunch),
}

impl Question<'_> {
    /// The kernel and the version, if this asks for code.
    fn code(&self) -> Option<(&str, &Version)> {
        match self {
            Self::Request(Request::Generate(Generate { kernel, version, .. }))
            | Self::Code(_, KernelVersion { kernel, version, .. }) => Some((kernel, version)),
            Self::Request(_) | Self::Work(..) => None,
        }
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
    let (Response::Built(built), storable) = ask(Question::Request(request), Urgency::Awaited)? else {
        return Err(wrong_answer());
    };
    if storable && built.repeatable {
        cache::store(key, &built);
    }
    Ok(built)
}

fn ask_for_code(question: Question<'_>, urgency: Urgency) -> Result<(Code, bool), Failure> {
    match ask(question, urgency)? {
        (Response::Generated(code), storable) => Ok((code, storable)),
        _ => Err(wrong_answer()),
    }
}

/// Also tells whether the answer came from the compiler that the keys name, and not from an upgrade of it.
fn ask(question: Question<'_>, urgency: Urgency) -> Result<(Response, bool), Failure> {
    let installed = Installed::get().map_err(failure)?;
    let start = Instant::now();
    let answer = pool::ask(installed, question, urgency);
    let milliseconds = start.elapsed().as_millis();
    match (question, question.code()) {
        (_, Some((kernel, version))) => log(format_args!("generating {kernel} took {milliseconds} ms: {version:?}")),
        (Question::Work(..), None) => {}
        (_, None) => log(format_args!("building a program took {milliseconds} ms")),
    }
    if let (Some((kernel, _)), Ok((Response::Generated(code), _))) = (question.code(), &answer) {
        for remark in code.remarks.iter().filter(|remark| remark.line == 0) {
            log(format_args!("{kernel}: {}", remark.text));
        }
        let names: Vec<_> = code.optimizations.iter().map(|optimization| optimization.name()).collect();
        log(format_args!("{kernel}: optimizations: {}", names.join(" ")));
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
