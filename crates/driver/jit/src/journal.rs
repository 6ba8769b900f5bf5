//! Tells `ferrocl profile` when code was being made. No command's times include that, and no layer can see it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use ferrocl_abi::wire;
use ferrocl_os::process::PerProcess;
use ferrocl_os::{clock, settings};
use serde::{Deserialize, Serialize};

use crate::compiler::Urgency;

/// Names the file that all processes of the program append their entries to.
pub const VARIABLE: &str = "FERROCL_PROFILE_JOURNAL";

/// One version was compiled or taken from the cache, and loaded. Times are those of [`clock::now`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Entry {
    pub kernel: String,
    /// Whether a launch stood still meanwhile.
    pub is_awaited: bool,
    pub start: u64,
    pub end: u64,
}

/// Writes its entry when it is dropped.
pub(crate) struct Timer {
    path: &'static Path,
    entry: Entry,
}

impl Timer {
    /// None unless the program is being profiled.
    pub fn start(kernel: &str, urgency: Urgency) -> Option<Self> {
        static PATH: PerProcess<Option<PathBuf>> = PerProcess::new();
        let path = PATH.get_or_init(|| settings::path(VARIABLE)).as_deref()?;
        let is_awaited = matches!(urgency, Urgency::Awaited);
        Some(Self { path, entry: Entry { kernel: kernel.into(), is_awaited, start: clock::now(), end: 0 } })
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        self.entry.end = clock::now();
        let append = || wire::send(&mut File::options().append(true).open(self.path)?, &self.entry);
        // A full disk must not stop the program.
        let _: io::Result<()> = append();
    }
}
