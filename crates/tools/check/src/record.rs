//! What the driver tells `ferrocl check`, through a file that all processes of the program append to.

use std::fs::File;

use ferrocl_abi::check::{Line, Space};
use ferrocl_abi::wire;
use ferrocl_os::settings;
use serde::{Deserialize, Serialize};

#[derive(Debug, Serialize, Deserialize)]
pub enum Record {
    Launch,
    Found(Box<Finding>),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub kernel: String,
    pub message: String,
    pub at: Witness,
    /// The earlier access of a race, or a work-item that waits at another barrier.
    pub other: Option<Witness>,
    pub buffer: Option<Buffer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    OutOfBounds,
    ReadOnlyWrite,
    UninitializedRead,
    DataRace,
    BarrierDivergence,
}

/// Who did what, and where. Ids have as many numbers as the launch has dimensions.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Witness {
    pub action: String,
    pub file: String,
    pub line: u32,
    pub source: Option<String>,
    pub global_id: Vec<u64>,
    pub local_id: Vec<u64>,
    pub group_id: Vec<u64>,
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

/// Findings with the same one are reported once.
pub type Place = (Kind, String, String, Option<String>, [Option<Line>; 2]);

impl Finding {
    pub fn place(&self) -> Place {
        let line = |it: &Witness| Line { file: it.file.clone(), line: it.line, source: it.source.clone() };
        let mut lines = [Some(line(&self.at)), self.other.as_ref().map(line)];
        lines.sort_by_key(|line| line.as_ref().map(|it| it.line));
        let action = if self.other.is_none() { self.at.action.clone() } else { String::new() };
        (self.kind, self.kernel.clone(), action, self.buffer.as_ref().map(|buffer| buffer.name.clone()), lines)
    }
}

impl Record {
    /// The file is not kept open, since the program may close descriptors that it does not know.
    pub(crate) fn write(&self) {
        let append = |path| wire::send(&mut File::options().append(true).open(path)?, self);
        if let Some(Err(error)) = settings::check_records().map(append) {
            settings::log(format_args!("cannot record what the checker saw: {error}"));
        }
    }
}
