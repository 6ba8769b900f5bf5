//! How a [checked](crate::code::Version::checked) kernel tells the driver what it is about to do.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The most sites in a kernel, and the most objects.
pub const MOST_SITES: usize = 1 << 20;
pub const MOST_OBJECTS: usize = Origin::UNKNOWN.object();

/// Each field is one word. An operation sets those that it names.
///
/// The *payload* follows it. For an access to a single value, that is a mask of the value's unset bits and then the
/// value itself, of `amount` bytes each. The mask has a meaning only beside a [`Label`] that is not zero.
#[repr(C)]
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub operation: Operation,
    /// The linear local id, always.
    pub item: u64,
    /// An index into [`Plan::sites`].
    pub site: u64,
    pub origin: Origin,
    pub address: u64,
    pub amount: u64,
    /// The [`Label`] of what is written or used.
    pub label: u64,
    /// What else a [`Form`] or an operation needs.
    pub extra: u64,
}

#[repr(u64)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The work-item starts in the group whose linear id is `amount`. The [`Plan`] is at `address`, as a message.
    Enter,
    /// `site` is about to touch `amount` bytes at `address`, through a pointer of `origin`. The answer has the bit
    /// [`ALLOWED`] if it may, and the label of what it reads.
    Access,
    /// The access of `site`, which was allowed, had the index `extra` into an array that is too short for it.
    BadIndex,
    /// `site` is about to touch the image `address` with the sampler `extra`, at the three coordinates in the payload.
    /// The answer is the label of what it reads.
    Texel,
    /// `site` depends on a value that has a `label`.
    Use,
    /// The life of a private variable of `amount` bytes starts at `address`.
    Declare,
    /// The pointer `address`, of `origin`, goes into memory or becomes an integer.
    Remember,
    /// Answers the origin of the pointer `address`, which came from memory or an integer.
    Recall,
    /// The next barrier has the `CLK_*_MEM_FENCE` flags in `amount`, and not all.
    LimitBarrier,
    /// Before the barrier `site`.
    Arrive,
    /// After a barrier.
    Depart,
    /// After a barrier of a sub-group of `amount` work-items.
    JoinSubGroup,
    Fence,
}

/// A bit of the answer to [`Operation::Access`], which no label has.
pub const ALLOWED: u32 = 1;

/// Why a value has unset bits. It travels with the value, and is zero if there are none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Label(pub u32);

impl Label {
    pub const NONE: Self = Self(0);
    /// Of unset bits that nothing has read yet. Every other label has this bit too.
    pub const FRESH: Self = Self(2);
    /// A bit: the value has been through arithmetic, and is no mere copy.
    pub const COMPUTED: u32 = 4;
    const OF_SOURCE: u32 = 8;
    const OF_READ: u32 = 16;
    const FLAG_BITS: u32 = 5;

    /// For an index into [`Plan::sources`].
    pub const fn of_source(index: usize) -> Self {
        Self((index as u32) << Self::FLAG_BITS | Self::OF_SOURCE | Self::FRESH.0)
    }

    /// For a read of memory, which the driver numbers.
    pub const fn of_read(index: usize) -> Self {
        Self((index as u32) << Self::FLAG_BITS | Self::OF_READ | Self::FRESH.0)
    }

    pub fn source(self) -> Option<usize> {
        (self.0 & Self::OF_SOURCE != 0).then_some((self.0 >> Self::FLAG_BITS) as usize)
    }

    pub fn read(self) -> Option<usize> {
        (self.0 & Self::OF_READ != 0).then_some((self.0 >> Self::FLAG_BITS) as usize)
    }
}

/// What a pointer was derived from: an index into [`Plan::objects`], above the address at which that object starts.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Origin(pub u64);

impl Origin {
    pub const ADDRESS_BITS: u32 = 48;
    /// Also that of the driver's own records.
    pub const UNKNOWN: Self = Self(!0 << Self::ADDRESS_BITS);

    pub const fn new(object: usize, start: u64) -> Self {
        Self((object as u64) << Self::ADDRESS_BITS | start)
    }

    pub const fn object(self) -> usize {
        (self.0 >> Self::ADDRESS_BITS) as usize
    }

    pub const fn start(self) -> u64 {
        self.0 & !Self::UNKNOWN.0
    }
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Plan {
    /// The kernel's arguments come first, in their order.
    pub objects: Vec<Object>,
    pub sites: Vec<Site>,
    pub sources: Vec<Source>,
    pub lines: Vec<Line>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Object {
    pub name: String,
    pub space: Space,
    /// None if it depends on the launch.
    pub size: Option<u64>,
    pub may_be_written: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Space {
    Global,
    Constant,
    Local,
    Private,
}

impl fmt::Display for Space {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Global => "global",
            Self::Constant => "constant",
            Self::Local => "local",
            Self::Private => "private",
        })
    }
}

/// An instruction, or one side of a copy.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Site {
    /// An index into [`Plan::lines`].
    pub line: u32,
    pub form: Form,
    pub reads: bool,
    pub writes: bool,
    pub is_atomic: bool,
    pub is_volatile: bool,
    /// It publishes the work-item's earlier accesses.
    pub releases: bool,
    /// It moves bytes whatever they mean, so it may store unset ones anywhere.
    pub is_verbatim: bool,
    /// The logarithm of the alignment that its pointer promises.
    pub alignment: u8,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Form {
    /// A load, a store or an atomic exchange.
    #[default]
    Value,
    /// A load of a vector, only to change some components and write it back.
    WriteBack,
    /// An atomic operation whose result depends on the old value.
    Update,
    /// A side of `memcpy`. The writing one has the source in `extra`, or zero if that was refused, and its label.
    Copy,
    /// `memset`, with the byte in `extra`.
    Fill,
    Texel {
        has_float_coordinates: bool,
    },
    Index {
        length: u64,
    },
    Barrier,
    Division,
    Use(Purpose),
}

/// What makes a value matter, besides a write to global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Purpose {
    Branch,
    Address,
    /// Of `printf`, or of an atomic, image or group function.
    Argument,
}

/// A site that can make an unset value without asking the driver.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Source {
    pub site: u32,
    /// What it reads. Without one, it divides by zero.
    pub variable: Option<Variable>,
}

/// The part of a private variable that lives in a register. All numbers are bytes.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub size: u64,
    pub offset: u64,
    pub length: u64,
}

/// The numbers are zero if the program has no line table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
    /// In bytes, from one.
    pub column: u32,
    /// Without its indentation.
    pub source: Option<String>,
    /// How many characters of `source` come before the column.
    pub source_offset: Option<u32>,
}
