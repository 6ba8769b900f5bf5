//! What the layer tells `ferrocl profile`, through a file that all processes of the program append to.

use std::fs::{File, OpenOptions};
use std::sync::OnceLock;
use std::{env, process};

use ferrocl_abi::wire;
use serde::{Deserialize, Serialize};

/// Names the file. The layer does not load without it.
pub const FILE_VARIABLE: &str = "FERROCL_PROFILE_RECORDS";
/// If this is set, the layer also prints each call.
pub const CALLS_VARIABLE: &str = "FERROCL_PROFILE_CALLS";

/// A process id, and what happened there.
pub type Entry = (u32, Record);

/// Times are in nanoseconds. Handles and command numbers mean something only within one process.
#[derive(Debug, Serialize, Deserialize)]
pub enum Record {
    /// Comes before the first command of a queue.
    Queue {
        queue: u64,
        device: u64,
        device_name: String,
        platform_name: String,
    },
    /// `at` is the host's time just before the call.
    Enqueued {
        command: u64,
        queue: u64,
        kind: Kind,
        name: String,
        bytes: u64,
        at: u64,
    },
    /// By the device's clock.
    Timed {
        command: u64,
        queued: u64,
        start: u64,
        end: u64,
    },
    Built {
        start: u64,
        end: u64,
    },
    Created {
        class: Class,
        handle: u64,
        bytes: u64,
    },
    Retained {
        handle: u64,
    },
    Released {
        handle: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Kernel,
    Transfer,
    Other,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Transfer => "transfer",
            Self::Other => "other",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Context,
    Queue,
    Buffer,
    Image,
    Pipe,
    SvmAllocation,
    Sampler,
    Program,
    Kernel,
    Event,
}

impl Class {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Context => "context",
            Self::Queue => "queue",
            Self::Buffer => "buffer",
            Self::Image => "image",
            Self::Pipe => "pipe",
            Self::SvmAllocation => "SVM allocation",
            Self::Sampler => "sampler",
            Self::Program => "program",
            Self::Kernel => "kernel",
            Self::Event => "event",
        }
    }
}

static FILE: OnceLock<File> = OnceLock::new();

pub(crate) fn start() -> bool {
    let file = env::var_os(FILE_VARIABLE).and_then(|path| OpenOptions::new().append(true).open(path).ok());
    file.map(|file| FILE.get_or_init(|| file)).is_some()
}

impl Record {
    pub(crate) fn write(self) {
        if let Some(mut file) = FILE.get() {
            // A full disk must not stop the program.
            let _ = wire::send(&mut file, &(process::id(), self));
        }
    }
}

/// The host's time, the same in all processes.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is valid, and Linux has this clock.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}
