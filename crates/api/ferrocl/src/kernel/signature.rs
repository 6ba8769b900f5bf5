//! A kernel's parameters as the driver describes them, and what may be passed to each.

use std::fmt;

use opencl_sys::*;

use crate::Result;
use crate::handle::{Handle, KernelClass};
use crate::info::{Decode, read_bytes};

/// Where a parameter points.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AddressSpace {
    /// To a buffer, an image or shared memory.
    Global,
    /// To a buffer that is only read.
    Constant,
    /// To a work-group's own memory.
    Local,
    /// Nowhere: it is a value.
    Private,
}

/// One parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type as the source spells it, without qualifiers: `float*`, say.
    pub type_name: String,
    /// Where it points.
    pub space: AddressSpace,
    /// Whether it points to data that the kernel does not change.
    pub is_const: bool,
    /// The scalar and the lanes of the type or of what it points to, unless that is a struct or has another name.
    number: Option<(&'static str, u8)>,
}

/// What an argument is. A type's name is absent if the argument suits any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Value(Option<&'static str>),
    Global(Option<&'static str>),
    Local(Option<&'static str>),
    Image(usize),
    Sampler,
    Anything,
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Value(name) => f.write_str(name.unwrap_or("a value")),
            Self::Global(name) => write!(f, "global {}*", name.unwrap_or("void")),
            Self::Local(name) => write!(f, "local {}*", name.unwrap_or("void")),
            Self::Image(dimensions) => write!(f, "image{dimensions}d_t"),
            Self::Sampler => f.write_str("sampler_t"),
            Self::Anything => f.write_str("bytes"),
        }
    }
}

const SCALARS: [&str; 11] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"];

/// Splits `float4` into `float` and 4.
fn number(type_name: &str) -> Option<(&'static str, u8)> {
    let stem = type_name.trim_end_matches(|c: char| c.is_ascii_digit());
    let lanes = match &type_name[stem.len()..] {
        "" => 1,
        digits => digits.parse().ok().filter(|lanes| [2, 3, 4, 8, 16].contains(lanes))?,
    };
    SCALARS.into_iter().find(|scalar| *scalar == stem).map(|scalar| (scalar, lanes))
}

impl Parameter {
    pub(super) fn read(kernel: &Handle<KernelClass>, index: u32) -> Result<Self> {
        let query = |id| {
            // SAFETY: the kernel is alive, and `read_bytes` passes room for `size` bytes.
            read_bytes(|size, value, needed| unsafe {
                call!(kernel.driver, clGetKernelArgInfo(kernel.raw, index, id, size, value, needed))
            })
        };
        let type_name = String::decode(&query(CL_KERNEL_ARG_TYPE_NAME)?)?;
        Ok(Self {
            name: String::decode(&query(CL_KERNEL_ARG_NAME)?)?,
            space: match u32::decode(&query(CL_KERNEL_ARG_ADDRESS_QUALIFIER)?)? {
                CL_KERNEL_ARG_ADDRESS_GLOBAL => AddressSpace::Global,
                CL_KERNEL_ARG_ADDRESS_CONSTANT => AddressSpace::Constant,
                CL_KERNEL_ARG_ADDRESS_LOCAL => AddressSpace::Local,
                _ => AddressSpace::Private,
            },
            is_const: u64::decode(&query(CL_KERNEL_ARG_TYPE_QUALIFIER)?)? & u64::from(CL_KERNEL_ARG_TYPE_CONST) != 0,
            number: number(type_name.strip_suffix('*').unwrap_or(&type_name).trim()),
            type_name,
        })
    }

    /// The driver gives a `typedef` by its own name, so only the types that both sides know can be told apart.
    pub(super) fn accepts(&self, shape: Shape) -> bool {
        let is_image = self.type_name.starts_with("image") && self.type_name.ends_with("_t");
        let is_sampler = self.type_name == "sampler_t";
        // An array of scalars may be seen as vectors, and the other way round.
        let points_to = |name: Option<&str>| match (self.number, name) {
            (Some((scalar, _)), Some(name)) => number(name).is_some_and(|(given, _)| given == scalar),
            _ => true,
        };
        match shape {
            Shape::Anything => true,
            Shape::Value(name) => {
                let same = self.number.is_none() || name.is_none_or(|name| number(name) == self.number);
                self.space == AddressSpace::Private && !is_image && !is_sampler && same
            }
            Shape::Global(name) => {
                matches!(self.space, AddressSpace::Global | AddressSpace::Constant) && !is_image && points_to(name)
            }
            Shape::Local(name) => self.space == AddressSpace::Local && points_to(name),
            Shape::Image(_) if is_image => self.type_name == shape.to_string(),
            Shape::Image(_) => self.space == AddressSpace::Global && !self.type_name.ends_with('*'),
            Shape::Sampler => self.space == AddressSpace::Private && self.number.is_none() && !is_image,
        }
    }
}

impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let space = match self.space {
            _ if !self.type_name.ends_with('*') => "",
            AddressSpace::Global => "global ",
            AddressSpace::Constant => "constant ",
            AddressSpace::Local => "local ",
            AddressSpace::Private => "",
        };
        write!(f, "{space}{} {}", self.type_name, self.name)
    }
}
