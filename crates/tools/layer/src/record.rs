//! What the layer tells `ferrocl profile`, through a file that all processes of the program append to.

use std::ffi::OsString;
use std::fs::{File, OpenOptions};
use std::sync::OnceLock;
use std::{env, process};

use ferrocl_abi::wire;
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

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
        is_cpu: bool,
    },
    /// `at` is the host's time just before the call.
    Enqueued {
        command: u64,
        queue: u64,
        kind: Kind,
        name: String,
        bytes: u64,
        at: u64,
        detail: Option<Detail>,
    },
    /// By the device's clock.
    Timed {
        command: u64,
        queued: u64,
        start: u64,
        end: u64,
    },
    /// Data has been copied apart from a command, or its hash is known only now.
    Copied(Transferred),
    /// A command has been added to a command buffer.
    Recorded {
        command_buffer: u64,
        name: String,
        launch: Option<Launch>,
    },
    /// A call that blocks has returned.
    Waited {
        call: String,
        start: u64,
        end: u64,
    },
    Failed {
        call: String,
        /// None if the function has no error code.
        code: Option<i32>,
        kernel: Option<String>,
        at: u64,
    },
    /// What a new program is made from. A source comes only with the first program of its process that has it.
    Content {
        program: u64,
        hash: u64,
        source: Option<ByteBuf>,
    },
    Built {
        start: u64,
        end: u64,
        build: Build,
    },
    /// The times are those of the call.
    Created {
        class: Class,
        handle: u64,
        bytes: u64,
        start: u64,
        end: u64,
        properties: Properties,
    },
    Retained {
        handle: u64,
    },
    Released {
        handle: u64,
        at: u64,
    },
}

/// What a command does to memory objects.
#[derive(Debug, Serialize, Deserialize)]
pub enum Detail {
    Launches(Launch),
    Copies(Transferred),
    Writes(Vec<u64>),
    WritesAnything,
    /// A command buffer.
    Replays(u64),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub kernel: u64,
    /// None if it is as in this kernel's last launch.
    pub setup: Option<Setup>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Setup {
    pub program: u64,
    pub size: WorkSize,
    pub arguments: Vec<Argument>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct WorkSize {
    pub global: Vec<u64>,
    /// Empty if the driver chooses.
    pub local: Vec<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Argument {
    pub value: Value,
    /// False also where the driver does not tell.
    pub is_const: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Value {
    Unset,
    /// They may be a handle.
    Bytes(ByteBuf),
    /// Local memory, or a null buffer.
    Size(u64),
    Pointer(u64),
}

/// Data on its way between the host and a buffer.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Transferred {
    pub buffer: u64,
    pub offset: u64,
    pub bytes: u64,
    pub is_upload: bool,
    pub hash: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Build {
    pub program: u64,
    pub step: Step,
    pub options: Vec<u8>,
    /// The working folder, from which headers are found.
    pub folder: OsString,
    /// A hash of their handles.
    pub devices: u64,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub enum Step {
    #[default]
    Build,
    /// Each header has its name and its program.
    Compile {
        headers: Vec<(Vec<u8>, u64)>,
    },
    Link {
        inputs: Vec<u64>,
    },
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Properties {
    Nothing,
    Memory(Memory),
    /// Whether its coordinates are normalized, its addressing mode and its filter.
    Sampler([u32; 3]),
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    pub context: u64,
    pub size: u64,
    /// The object whose memory it shares, from `offset` on.
    pub parent: Option<u64>,
    pub offset: u64,
    pub is_read_only: bool,
    /// An image's channel order and type.
    pub format: Option<[u32; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Kernel,
    Transfer,
    Other,
    CommandBuffer,
}

impl Kind {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Transfer => "transfer",
            Self::Other => "other",
            Self::CommandBuffer => "command_buffer",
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
    UsmAllocation,
    CommandBuffer,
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
            Self::UsmAllocation => "USM allocation",
            Self::CommandBuffer => "command buffer",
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
