//! What `ferrocl check` tells the driver, through a file that all processes of the program read.

use std::ffi::CString;
use std::fs::File;

use ferrocl_abi::program::Kernel;
use ferrocl_abi::wire;
use ferrocl_os::process::PerProcess;
use serde::{Deserialize, Serialize};

use crate::gpu::Gpu;
use crate::record::{Finding, Kind, Witness};

/// Set by `ferrocl check`, for the program that it runs.
pub const VARIABLE: &str = "FERROCL_CHECK_SETTINGS";

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Settings {
    /// Patterns for the names of the kernels to check. Without any, all are checked.
    pub kernels: Vec<String>,
    pub suppressions: Vec<Suppression>,
    pub stops_at_first: bool,
    /// Whether two writes race even if they store the same value.
    pub has_same_value_races: bool,
    pub gpu: Option<Gpu>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Suppression {
    /// None stands for all.
    pub kind: Option<Kind>,
    /// A pattern.
    pub kernel: String,
    /// A pattern for a file, or for `FILE:LINE`. Folders may be left out.
    pub place: String,
}

/// A pattern is as in the shell.
fn matches(pattern: &str, text: &str) -> bool {
    let (Ok(pattern), Ok(text)) = (CString::new(pattern), CString::new(text)) else { return false };
    // SAFETY: both are C strings, which are only read.
    pattern == text || unsafe { libc::fnmatch(pattern.as_ptr(), text.as_ptr(), 0) } == 0
}

impl Settings {
    pub fn current() -> &'static Self {
        static CURRENT: PerProcess<Settings> = PerProcess::new();
        let read = || wire::receive(&mut File::open(ferrocl_os::settings::path(VARIABLE)?).ok()?).ok();
        CURRENT.get_or_init(|| read().unwrap_or_default())
    }

    pub fn selects(&self, kernel: &Kernel) -> bool {
        self.kernels.is_empty() || !kernel.hidden && self.kernels.iter().any(|pattern| matches(pattern, &kernel.name))
    }

    pub fn suppresses(&self, finding: &Finding) -> bool {
        self.suppressions.iter().any(|suppression| suppression.covers(finding))
    }
}

impl Suppression {
    fn covers(&self, finding: &Finding) -> bool {
        let witnesses = || [&finding.at].into_iter().chain(&finding.other).chain(&finding.used);
        let mut names = witnesses().filter_map(|witness| witness.command.as_ref()).chain([&finding.kernel]);
        self.kind.is_none_or(|kind| kind == finding.kind)
            && names.any(|name| matches(&self.kernel, name))
            && witnesses().any(|witness| self.covers_place(witness))
    }

    fn covers_place(&self, Witness { file, line, .. }: &Witness) -> bool {
        let places = [file.clone(), format!("{file}:{line}")];
        places.iter().any(|place| matches(&self.place, place) || matches(&format!("*/{}", self.place), place))
    }
}
