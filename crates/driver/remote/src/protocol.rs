//! The messages. Each may be followed by a *payload* of plain bytes, which its comment describes.

use std::ops::Range;

use ferrocl_abi::message::Failure;
use ferrocl_abi::program::ImageShape;
use ferrocl_device::{Description, Extent, ImageFormat, KernelLimits, NdRange, Owner, QueuePriority, Result};
use serde::{Deserialize, Serialize};

/// Both ends must have the same. It changes with the encoding or meaning of any message, and with portable IR.
pub const VERSION: u32 = 1;

/// The most bytes of a transfer in one message, and so the most that another lane's message waits for.
pub const PIECE_BYTES: u64 = 256 << 10;
/// The most bytes that the client sends ahead of their turn, for all writes together. The server has to hold them.
pub const EAGER_BYTES: u64 = 64 << 20;
/// The most for the size and for the alignment of an allocation.
pub const LARGEST_ALLOCATION: u64 = 1 << 48;

/// Names an object, a transfer, a fence or a question. The client counts up from one.
pub type Id = u64;

/// From the client. A `device` is a place in the [`Reply::Offer`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Request {
    /// The memory is allocated when a command first needs it. If that fails, so does every such command.
    Allocate {
        id: Id,
        device: usize,
        size: u64,
        alignment: u64,
    },
    /// The memory, which nothing has used yet, must start as zeros.
    Clear(Id),
    ViewImage {
        id: Id,
        device: usize,
        view: View,
    },
    CreateDeviceQueue {
        id: Id,
        device: usize,
        size: u32,
        profiling: bool,
    },
    OpenLane {
        id: Id,
        device: usize,
        priority: QueuePriority,
    },
    /// Any object. Commands that were sent before still have it.
    Release(Id),
    Ask(Id, Question),
    /// For the lane with this name.
    Command(Id, Command),
    /// The payload is the next piece of this write.
    Data(Id),
}

/// What the client waits for. Each gets one [`Reply::Answer`].
#[derive(Debug, Serialize, Deserialize)]
pub enum Question {
    /// The server's clock, as an [`Answer::Number`].
    Time,
    /// Where kernels find the memory, as an [`Answer::Number`].
    Address {
        device: usize,
        memory: Id,
    },
    /// The payload is a [`Compile`](ferrocl_abi::message::Compile).
    Compile {
        device: usize,
    },
    /// The payload is a [`Link`](ferrocl_abi::message::Link).
    Link {
        device: usize,
    },
    /// The payload is a program binary.
    Load {
        device: usize,
        program: Id,
        owner: Owner,
    },
    Export {
        device: usize,
        program: Id,
    },
    SubGroupInfo {
        device: usize,
        program: Id,
        kernel: usize,
        name: u32,
        input: Vec<u64>,
    },
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Command {
    /// The payload is the kernel's arguments, with the name of each image and queue in place of its token.
    Launch(Launch),
    Copy {
        from: Place,
        to: Place,
        extent: Extent,
    },
    /// The payload is the pattern.
    Fill {
        to: Place,
        extent: Extent,
    },
    /// The client sends the first `eager` bytes unasked, and the rest as they are [granted](Reply::Grant). Nobody waits
    /// for a write that `is_posted`, so its failure spoils the memory.
    Write {
        transfer: Id,
        to: Place,
        extent: Extent,
        eager: u64,
        is_posted: bool,
    },
    Read {
        transfer: Id,
        from: Place,
        extent: Extent,
    },
    /// The next fence tells when the next command began.
    StartTiming,
    /// It gets an [`Answer::Reached`], or the first failure since the fence before it.
    Fence {
        id: Id,
        timed: bool,
    },
    /// An earlier fence of any lane.
    WaitFor(Id),
    /// Later commands use only these compute units.
    Confine(Range<u32>),
}

/// Where a box of bytes lies in the server's memory.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Place {
    pub memory: Id,
    pub offset: u64,
    pub row_pitch: u64,
    pub slice_pitch: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Launch {
    pub program: Id,
    pub kernel: usize,
    pub range: NdRange,
    pub local_bytes: u64,
    pub memory: Vec<MemoryArgument>,
    pub variables: Option<Id>,
    pub default_queue: Option<Id>,
}

/// A [`ferrocl_device::MemoryArgument`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct MemoryArgument {
    pub index: u32,
    /// Absent for an address that the program has passed.
    pub part: Option<Part>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Part {
    pub memory: Id,
    pub offset: u64,
    pub size: u64,
    pub may_write: bool,
}

/// A [`ferrocl_device::ImageView`].
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct View {
    pub pixels: Place,
    pub shape: ImageShape,
    pub format: ImageFormat,
    /// Width, height, depth and layers.
    pub sides: [u32; 4],
}

/// From the server.
#[derive(Debug, Serialize, Deserialize)]
pub enum Reply {
    /// The first message, and only that.
    Offer(Vec<Offered>),
    /// The heartbeat, by which the client tells a long kernel from a dead link.
    Alive,
    Answer(Id, Result<Answer>),
    /// The client may send a write up to this many bytes from its start.
    Grant(Id, u64),
    /// The payload is the next piece of this read.
    Data(Id),
    /// The payload is what kernels have printed.
    Printed,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Offered {
    pub description: Description,
    pub has_addresses: bool,
    pub has_compiler: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Answer {
    /// For a timed fence: the start and the end, on the server's clock.
    Reached(Option<[u64; 2]>),
    Number(u64),
    /// The log. The payload is a program binary.
    Built(String),
    NotBuilt(Failure),
    Loaded {
        log: String,
        kernels: Vec<Result<KernelFacts>>,
    },
    /// Whether there is anything to export, which is then the payload.
    Exported(bool),
    SubGroupInfo(Option<[u64; 3]>),
}

/// All that the runtime asks of a kernel before its launch.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KernelFacts {
    pub limits: Result<KernelLimits>,
    /// The arguments that it is proved never to write through.
    pub only_reads: Vec<usize>,
}
