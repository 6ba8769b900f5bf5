//! Machine code for the kernels of a built program, from the disk cache or else from a compiler.

use std::sync::{Arc, OnceLock};

use ferrocl_abi::code::{Code, Debugging, Facts, Version};
use ferrocl_abi::message::{Failure, KernelLaunch, KernelVersion, Response, Work};
use ferrocl_abi::program::{Kernel, Program};
use ferrocl_abi::target::Target;
use ferrocl_device::{Error, NdRange, Result};
use ferrocl_os::process::set_once;
use ferrocl_os::settings;
use serde::Serialize;

use super::cache::{self, Key};
use super::{Question, Urgency, ask, ask_for_code, key_of, ledger};
use crate::policy::History;

/// A built program that all of its kernels share. It may hold thousands, so it is hashed once, and each compiler gets
/// it once.
pub struct Module {
    pub program: Arc<Program>,
    hash: OnceLock<Key>,
}

impl Module {
    pub fn new(program: Arc<Program>) -> Arc<Self> {
        Arc::new(Self { program, hash: OnceLock::new() })
    }

    pub(super) fn hash(&self) -> Key {
        *self.hash.get().unwrap_or_else(|| set_once(&self.hash, Key::of(&*self.program)))
    }
}

/// The source of all loadable versions of one kernel.
pub struct Generator {
    module: Arc<Module>,
    /// In [`Program::kernels`].
    index: usize,
    target: Target,
    key: Key,
    debugging: Option<Debugging>,
}

impl Generator {
    pub fn new(module: Arc<Module>, index: usize, target: Target) -> Result<Self> {
        let key = key_of(&("kernel", module.hash(), index, &target)).map_err(to_error)?;
        Ok(Self { module, index, target, key, debugging: None })
    }

    /// Makes all versions for a debugger.
    pub fn with_debugging(self, debugging: Debugging) -> Self {
        Self { key: self.key(&debugging), debugging: Some(debugging), ..self }
    }

    pub fn debugging(&self) -> Option<&Debugging> {
        self.debugging.as_ref()
    }

    pub fn kernel(&self) -> &Kernel {
        &self.module.program.kernels[self.index]
    }

    /// Names what belongs to this kernel, for a device that keeps entries of its own in the cache.
    pub fn key(&self, detail: &impl Serialize) -> Key {
        Key::of(&(self.key, detail))
    }

    fn code_key(&self, version: &Version) -> Key {
        self.key(&("code", self.made_for(version)))
    }

    /// One version that shows the variables serves all launches.
    fn made_for(&self, wanted: &Version) -> Version {
        let debugging = self.debugging.clone();
        let shows_variables = debugging.as_ref().is_some_and(|debugging| debugging.shows_variables);
        Version { debugging, ..if shows_variables { Version::default() } else { wanted.clone() } }
    }

    pub fn is_cached(&self, version: &Version) -> bool {
        cache::contains(self.code_key(version))
    }

    /// The code, if no compiler is needed for it.
    pub fn cached(&self, version: &Version) -> Option<Code> {
        cache::load(self.code_key(version))
    }

    pub fn generate(&self, version: &Version, urgency: Urgency) -> Result<Code> {
        if let Some(code) = self.cached(version) {
            return Ok(code);
        }
        let question = Question::Code(&self.module, &self.describe(version));
        let (code, storable) = ask_for_code(question, urgency).map_err(to_error)?;
        if storable {
            cache::store(self.code_key(version), &code);
        }
        Ok(code)
    }

    /// None if the compiler cannot tell. A request for code will then say why.
    pub(crate) fn estimate(&self, range: &NdRange, facts: &Facts) -> Option<Work> {
        let (kernel, values) = (self.kernel().name.clone(), facts.values.clone());
        let launch = KernelLaunch { kernel, global_size: range.global, local_size: range.local, values };
        let Ok((Response::Estimated(work), _)) = ask(Question::Work(&self.module, &launch), Urgency::Awaited) else {
            return None;
        };
        let Work { executed, written, .. } = work;
        settings::log(format_args!("a launch of {} may take {executed:.0} operations, from {written}", launch.kernel));
        Some(work)
    }

    fn describe(&self, version: &Version) -> KernelVersion {
        KernelVersion {
            kernel: self.kernel().name.clone(),
            target: self.target.clone(),
            version: self.made_for(version),
        }
    }

    /// Sees to it that the version reaches the cache even if the program ends before the compile does.
    pub(crate) fn order(&self, version: &Version) {
        if !self.is_cached(version)
            && let Err(error) = ledger::open_order(&self.module, self.describe(version), self.code_key(version))
        {
            settings::log(format_args!("the compile of {} will end with the program: {error}", self.kernel().name));
        }
    }

    pub(crate) fn close_order(&self, version: &Version) {
        ledger::close_order(self.code_key(version));
    }

    pub(crate) fn history(&self) -> History {
        cache::load(self.key(&"history")).unwrap_or_default()
    }

    pub(crate) fn save_history(&self, history: &History) {
        cache::store(self.key(&"history"), history);
    }
}

fn to_error(failure: Failure) -> Error {
    Error::OutOfResources(failure.log)
}
