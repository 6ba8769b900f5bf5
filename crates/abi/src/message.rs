//! The requests that the compiler process takes, and its responses.

use std::borrow::Cow;
use std::ffi::OsString;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::code::{Code, Format, Version};
use crate::program::Program;
use crate::target::Target;

/// How many programs a compiler keeps for later messages.
pub const PROGRAM_SLOTS: usize = 8;

/// What the driver sends. Each gets one [`Response`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Message<'a> {
    Request(Cow<'a, Request>),
    /// Asks for loadable code from the program in one of the compiler's [slots](PROGRAM_SLOTS). A program that comes
    /// with the message takes that slot first. So a large program is sent once, and not for each of its kernels.
    Generate {
        slot: usize,
        program: Option<Cow<'a, Program>>,
        wanted: Cow<'a, KernelVersion>,
    },
    /// Asks for the [`Work`] of a launch. The program is in a slot likewise.
    Estimate {
        slot: usize,
        program: Option<Cow<'a, Program>>,
        launch: Cow<'a, KernelLaunch>,
    },
}

/// One version of one kernel, for a program that is named elsewhere.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelVersion {
    pub kernel: String,
    pub target: Target,
    pub version: Version,
}

impl KernelVersion {
    pub fn of(self, program: Program) -> Generate {
        Generate { program, kernel: self.kernel, target: self.target, version: self.version, format: Format::Loadable }
    }
}

/// One launch of one kernel, for a program that is named elsewhere.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelLaunch {
    pub kernel: String,
    pub global_size: [u64; 3],
    pub local_size: [u64; 3],
    /// The integer arguments by index, with their bytes.
    pub values: Vec<(u32, ByteBuf)>,
}

/// A rough measure of a launch, in operations on scalars.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Work {
    /// What all the work-items execute together.
    pub executed: f64,
    /// What the kernel's code holds once its calls are inlined.
    pub written: f64,
    /// Whether a trip count had to be guessed, as when it depends on memory.
    pub is_guess: bool,
}

/// A request that stands alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Request {
    Compile(Compile),
    Link(Link),
    Generate(Generate),
    Estimate(Program, KernelLaunch),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Compile {
    pub source: Source,
    #[serde(with = "serde_bytes")]
    pub options: Vec<u8>,
    /// Embedded headers: the name in `#include`, and the text.
    pub headers: Vec<(ByteBuf, ByteBuf)>,
    /// Whether to link the result into an executable, as `clBuildProgram` does.
    pub link: bool,
    pub dialect: Dialect,
    pub working_folder: OsString,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Source {
    /// OpenCL C or C++ for OpenCL, and what diagnostics call it.
    Text { name: String, text: ByteBuf },
    /// A module, and the values of its specialisation constants by id.
    SpirV { words: Vec<u32>, constants: Vec<(u32, ByteBuf)> },
}

/// The optional parts of the language that a device offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dialect {
    /// Extension names and `__opencl_c_*` feature names.
    pub features: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    pub inputs: Vec<Program>,
    #[serde(with = "serde_bytes")]
    pub options: Vec<u8>,
}

/// Asks for one version of one kernel of an executable.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Generate {
    pub program: Program,
    pub kernel: String,
    pub target: Target,
    pub version: Version,
    pub format: Format,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Response {
    Built(Built),
    Generated(Code),
    Failed(Failure),
    Estimated(Work),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Built {
    pub program: Program,
    pub log: String,
    /// Every file that the preprocessor read or looked for.
    pub files: Vec<FileUse>,
    /// False where the source uses the date or the time.
    pub repeatable: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FileUse {
    /// As it was looked up: a relative path starts at the working folder.
    pub path: OsString,
    /// The BLAKE3 hash of the content, or none if there was no such file.
    pub hash: Option<[u8; 32]>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub cause: Cause,
    pub log: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Cause {
    Options,
    Program,
}
