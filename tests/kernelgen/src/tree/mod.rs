//! A kernel with its launch and its data.

mod expression;
mod layout;
mod statement;

pub use expression::*;
use serde::{Deserialize, Serialize};
pub use statement::*;

pub use crate::types::{Class, DOUBLE, FLOAT, INT, LONG, Space, Type, UCHAR, UINT, ULONG, Value};

/// Of every buffer and sub-buffer, in bytes. It suits the largest vector.
pub const BUFFER_ALIGNMENT: usize = 128;

#[derive(Clone, Debug)]
pub struct Kernel {
    pub range: Range,
    /// Whether it is built with `-cl-denorms-are-zero`.
    pub flushes_denormals: bool,
    pub structs: Vec<Struct>,
    pub objects: Vec<Object>,
    /// A function calls only those before it. The last is the kernel's own body.
    pub functions: Vec<Function>,
}

/// Unused dimensions have size one and offset zero.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Range {
    pub dimensions: usize,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: [usize; 3],
}

impl Range {
    pub fn groups(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| self.global[axis].div_ceil(self.local[axis]))
    }
}

#[derive(Clone, Debug)]
pub struct Struct {
    pub layout: Layout,
    pub fields: Vec<Field>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    Natural,
    /// Without gaps between the fields, and with this alignment as a whole.
    Packed(usize),
    /// The first field covers all others, so that `{}` clears them.
    Union,
}

#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub ty: Type,
    pub length: Option<usize>,
}

/// A variable, an array or an argument of the kernel.
#[derive(Clone, Debug)]
pub struct Object {
    pub storage: Storage,
    pub element: Element,
    pub length: Option<usize>,
    /// Whether a local or private object is declared with the alignment of a buffer.
    pub is_aligned: bool,
    /// For a buffer that is all or part of another: that object, and the offset in bytes. It then has no data.
    pub within: Option<(usize, usize)>,
    /// What the host passes. All other objects start as zeros.
    pub data: Data,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Data {
    pub bytes: Vec<u8>,
    pub links: Vec<Link>,
}

/// Eight bytes of [`Data`] that hold an address.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Link {
    pub at: usize,
    /// A buffer that lies within no other, and the offset in bytes.
    pub target: (usize, usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Plain(Type),
    Struct(usize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Argument,
    Global,
    Constant,
    /// A buffer of which the kernel gets only sub-buffers.
    Parent,
    Local,
    LocalArgument,
    /// A private array of the kernel, which functions reach through a pointer.
    Lent,
    /// A parameter or variable of one function.
    Private,
}

#[derive(Clone, Debug, Default)]
pub struct Function {
    pub parameters: Vec<usize>,
    pub variables: Vec<usize>,
    /// The variable that it returns.
    pub result: Option<usize>,
    pub body: Block,
    pub never_inline: bool,
    /// Whether its pointer parameters leave out their address space.
    pub generic: bool,
}

impl Storage {
    pub fn space(self) -> Space {
        match self {
            Self::Global | Self::Parent => Space::Global,
            Self::Constant => Space::Constant,
            Self::Local | Self::LocalArgument => Space::Local,
            Self::Argument | Self::Lent | Self::Private => Space::Private,
        }
    }
}

impl Object {
    pub fn plain_type(&self) -> Type {
        match self.element {
            Element::Plain(ty) => ty,
            Element::Struct(_) => unreachable!("the caller has left out structs"),
        }
    }

    pub fn is_kernel_parameter(&self) -> bool {
        matches!(self.storage, Storage::Argument | Storage::Global | Storage::Constant | Storage::LocalArgument)
    }

    /// Whether the host allocates memory for it.
    pub fn is_allocation(&self) -> bool {
        matches!(self.storage, Storage::Global | Storage::Constant | Storage::Parent) && self.within.is_none()
    }
}
