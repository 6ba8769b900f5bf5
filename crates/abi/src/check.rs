//! How a [checked](crate::code::Version::checked) kernel tells the driver what it is about to do.

use serde::{Deserialize, Serialize};

/// The most sites in a kernel, and the most objects.
pub const MOST_SITES: usize = 1 << 20;
pub const MOST_OBJECTS: usize = Origin::UNKNOWN.object();

/// Each field is one word. An operation sets those that it names.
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
}

#[repr(u64)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    /// The work-item starts in the group whose linear id is `amount`. The [`Plan`] is at `address`, as a message.
    Enter,
    /// `site` is about to touch `amount` bytes at `address`, through a pointer of `origin`. It may if the answer is 1.
    Access,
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

/// An instruction. One that neither reads nor writes is a barrier.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Site {
    /// An index into [`Plan::lines`].
    pub line: u32,
    pub reads: bool,
    pub writes: bool,
    pub is_atomic: bool,
    pub is_volatile: bool,
    /// It publishes the work-item's earlier accesses.
    pub releases: bool,
    pub uses: Uses,
}

/// How much of what is read matters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Uses {
    #[default]
    All,
    /// A struct has padding, and a vector is read whole for some of its components.
    Part,
    /// A vector is read only to change some components and write it back.
    Nothing,
}

/// The number is zero if the program has no line table.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Line {
    pub file: String,
    pub line: u32,
    pub source: Option<String>,
}
