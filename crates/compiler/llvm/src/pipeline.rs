//! Named passes, which can be verified, dumped and skipped one by one.
//!
//! A back end is a list of [`Pass`]es over its own state. Code inside a pass names a step of its own with [`run`], and
//! an optional optimization with [`allows`]. Three variables of the compiler's process steer all of them:
//!
//! | Variable | Effect |
//! | --- | --- |
//! | `FERROCL_VERIFY=1` | runs LLVM's verifier after each pass, as a debug build always does |
//! | `FERROCL_DUMP=/folder` | writes `KERNEL.NN.PASS.ll` after each pass, and all the names that were met to `KERNEL.passes` |
//! | `FERROCL_SKIP=a,b` | leaves those passes out, which may well make the code wrong |

use std::cell::RefCell;
use std::path::PathBuf;
use std::{env, fs};

use crate::Module;

/// A step of a back end whose state is `S`.
pub struct Pass<S> {
    name: &'static str,
    work: Work<S>,
    applies: fn(&S) -> bool,
}

enum Work<S> {
    Certain(fn(&mut S)),
    Fallible(fn(&mut S) -> Result<(), String>),
}

impl<S> Pass<S> {
    pub fn new(name: &'static str, work: fn(&mut S)) -> Self {
        Self { name, work: Work::Certain(work), applies: |_| true }
    }

    /// An error is the text of the build log.
    pub fn fallible(name: &'static str, work: fn(&mut S) -> Result<(), String>) -> Self {
        Self { name, work: Work::Fallible(work), applies: |_| true }
    }

    pub fn when(self, applies: fn(&S) -> bool) -> Self {
        Self { applies, ..self }
    }
}

#[derive(Default)]
struct Session {
    kernel: String,
    verifies: bool,
    dump_folder: Option<PathBuf>,
    skipped: Vec<String>,
    /// In the order in which they were first met.
    names: Vec<&'static str>,
    dumps: usize,
}

thread_local! {
    static SESSION: RefCell<Session> = RefCell::default();
}

/// Starts the passes of one version of a kernel on this thread.
pub fn begin(kernel: &str) {
    let setting = |name| env::var_os(name).filter(|value| !value.is_empty());
    let skipped = setting("FERROCL_SKIP").unwrap_or_default();
    SESSION.set(Session {
        kernel: kernel.into(),
        verifies: cfg!(debug_assertions) || setting("FERROCL_VERIFY").is_some_and(|value| value == "1"),
        dump_folder: setting("FERROCL_DUMP").map(PathBuf::from),
        skipped: skipped.to_string_lossy().split(',').map(String::from).collect(),
        ..Session::default()
    });
}

pub fn run_all<S>(passes: &[Pass<S>], module: Module, state: &mut S) -> Result<(), String> {
    for pass in passes {
        if !(pass.applies)(state) {
            continue;
        }
        match pass.work {
            Work::Certain(work) => drop(run(pass.name, module, || work(state))),
            Work::Fallible(work) => run(pass.name, module, || work(state)).unwrap_or(Ok(()))?,
        }
    }
    Ok(())
}

/// Does `work` unless it is skipped. Every function of the module must be valid afterwards.
pub fn run<T>(name: &'static str, module: Module, work: impl FnOnce() -> T) -> Option<T> {
    let result = if allows(name) { Some(work()) } else { None };
    SESSION.with_borrow_mut(|session| session.inspect(name, module));
    result
}

/// Whether an optimization may be applied. Nothing is verified or dumped, so this suits half-written functions.
pub fn allows(name: &'static str) -> bool {
    SESSION.with_borrow_mut(|session| {
        if session.dump_folder.is_some() && !session.names.contains(&name) {
            session.names.push(name);
            session.write("passes", &session.names.join("\n"));
        }
        !session.skipped.iter().any(|skipped| skipped == name)
    })
}

/// Adds `KERNEL.NN.NAME.txt` to the dumps, such as what an analysis has found.
pub fn dump_text(name: &str, text: impl FnOnce() -> String) {
    if SESSION.with_borrow(|session| session.dump_folder.is_some()) {
        let text = text();
        SESSION.with_borrow_mut(|session| session.dump(&format!("{name}.txt"), &text));
    }
}

impl Session {
    /// Invalid IR is the compiler's own fault, and no later pass could be trusted with it.
    fn inspect(&mut self, name: &str, module: Module) {
        if self.dump_folder.is_some() {
            self.dump(&format!("{name}.ll"), &module.to_string());
        }
        if self.verifies
            && let Err(cause) = module.verify()
        {
            panic!("the IR of `{}` is not valid after `{name}`: {cause}", self.kernel);
        }
    }

    fn dump(&mut self, suffix: &str, text: &str) {
        self.dumps += 1;
        self.write(&format!("{:02}.{suffix}", self.dumps), text);
    }

    fn write(&self, suffix: &str, text: &str) {
        let Some(folder) = &self.dump_folder else { return };
        let path = folder.join(format!("{}.{suffix}", self.kernel));
        if let Err(error) = fs::write(&path, text) {
            panic!("cannot write {}: {error}", path.display());
        }
    }
}
