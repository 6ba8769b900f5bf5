//! What the driver tells `ferrocl check`, through a file that all processes of the program append to.

use std::collections::HashSet;
use std::fs::File;
use std::sync::Mutex;

use ferrocl_abi::check::Space;
use ferrocl_abi::wire;
use ferrocl_os::process::{PerProcess, lock};
use ferrocl_os::settings;
use serde::{Deserialize, Serialize};

use crate::settings::Settings;

#[derive(Debug, Serialize, Deserialize)]
pub enum Record {
    Launch,
    Found(Box<Finding>),
    Warning(Warning),
    FailedCall(FailedCall),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    /// Empty if only transfers are at fault.
    pub kernel: String,
    pub message: String,
    pub at: Witness,
    /// The earlier access of a race, or a work-item that waits at another barrier.
    pub other: Option<Witness>,
    pub buffer: Option<Buffer>,
    /// What only this kind of fault has, such as an index.
    pub detail: Option<String>,
    /// Where an unset value, or a quotient by zero, came to matter.
    pub used: Option<Witness>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    OutOfBounds,
    ReadOnlyWrite,
    UninitializedRead,
    DataRace,
    BarrierDivergence,
    WriteOnlyRead,
    MappedAccess,
    MisalignedAccess,
    IndexOutOfRange,
    ImageOutOfBounds,
    DivisionByZero,
    CommandRace,
}

/// Who did what, and where. Ids have as many numbers as the launch has dimensions, and none for a whole command.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Witness {
    pub action: String,
    pub file: String,
    pub line: u32,
    pub column: u32,
    pub source: Option<String>,
    /// How many characters of `source` come before the column.
    pub source_offset: Option<u32>,
    pub global_id: Vec<u64>,
    pub local_id: Vec<u64>,
    pub group_id: Vec<u64>,
    /// For a whole command: the name of its kernel, or of the function that enqueued it.
    pub command: Option<String>,
    /// The queues of a process are numbered from one, as they are made.
    pub queue: Option<u32>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buffer {
    pub name: String,
    pub space: Space,
    pub argument: Option<usize>,
    /// In bytes, like the offset and length of the access.
    pub size: Option<u64>,
    pub offset: i64,
    pub length: u64,
}

/// A launch that a GPU would refuse.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Warning {
    pub kernel: String,
    pub limit: Limit,
    pub needed: u64,
    pub allowed: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    LocalMemory,
    WorkGroupSize,
    WorkGroupDepth,
    ConstantBuffer,
    ConstantArguments,
    ArgumentSize,
    PrivateMemory,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct FailedCall {
    pub function: String,
    pub code: i32,
    pub reason: String,
}

/// Findings with the same one are reported once.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    kind: Kind,
    /// The kernel, the action and the buffer, as far as they tell findings apart.
    names: [Option<String>; 3],
    /// Of each witness: its line, file, text and command.
    lines: Vec<(u32, String, Option<String>, Option<String>)>,
}

impl Finding {
    pub(crate) fn new(kind: Kind, kernel: &str, message: String, at: Witness) -> Self {
        Self { kind, kernel: kernel.into(), message, at, other: None, buffer: None, detail: None, used: None }
    }

    pub fn place(&self) -> Place {
        let line = |it: &Witness| (it.line, it.file.clone(), it.source.clone(), it.command.clone());
        let mut lines: Vec<_> = [&self.at].into_iter().chain(&self.other).map(line).collect();
        lines.sort();
        let action = self.other.is_none().then(|| self.at.action.clone());
        let names = [Some(self.kernel.clone()), action, self.buffer.as_ref().map(|buffer| buffer.name.clone())];
        Place { kind: self.kind, names, lines }
    }

    /// Ends the process if the user wants only the first fault.
    pub(crate) fn send(self) {
        static SENT: PerProcess<Mutex<HashSet<Place>>> = PerProcess::new();
        if !lock(SENT.get_or_init(Mutex::default)).insert(self.place()) {
            return;
        }
        let settings = Settings::current();
        let stops = settings.stops_at_first && !settings.suppresses(&self);
        Record::Found(self.into()).write();
        if stops {
            ferrocl_printf::flush();
            // SAFETY: the process only ends. Its exit handlers would wait for the very command that is running.
            unsafe { libc::_exit(1) };
        }
    }
}

impl Record {
    /// The file is not kept open, since the program may close descriptors that it does not know.
    pub fn write(&self) {
        let append = |path| wire::send(&mut File::options().append(true).open(path)?, self);
        if let Some(Err(error)) = settings::check_records().map(append) {
            settings::log(format_args!("cannot record what the checker saw: {error}"));
        }
    }
}
