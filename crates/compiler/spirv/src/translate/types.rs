//! Types, with their spelling in IR and their layout.

use std::collections::HashMap;
use std::fmt::{self, Display};

use spirv::{AccessQualifier, Capability, Op, StorageClass};

use super::Translator;
use super::images::Image;
use super::value::list;
use crate::binary::{Id, Instruction};
use crate::{Error, Result, limits};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Void,
    Number(Number),
    Pointer {
        space: Space,
        pointee: Id,
    },
    Array(Id),
    Struct {
        id: Id,
        packed: bool,
    },
    /// An opaque struct or a function.
    Unsized,
    Image(Image),
    SampledImage(Image),
    Pipe(AccessQualifier),
    Handle(Handle),
}

/// A scalar or vector. Booleans are integers of one bit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Number {
    pub is_float: bool,
    pub bits: u32,
    pub lanes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Handle {
    Sampler,
    Event,
    DeviceEvent,
    Reservation,
    Queue,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Space {
    Private,
    Global,
    Constant,
    Local,
    Generic,
}

pub const BOOL: Number = Number::integer(1);
pub const INT: Number = Number::integer(32);
pub const LONG: Number = Number::integer(64);

impl Number {
    pub const fn integer(bits: u32) -> Self {
        Self { is_float: false, bits, lanes: 1 }
    }

    pub const fn with_lanes(self, lanes: u32) -> Self {
        Self { lanes, ..self }
    }

    pub const fn scalar(self) -> Self {
        self.with_lanes(1)
    }

    /// Integers with the same size and lanes.
    pub fn as_integers(self) -> Self {
        Self { is_float: false, ..self }
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    pub fn bytes(self) -> u64 {
        u64::from(self.bits * self.lanes).div_ceil(8).next_power_of_two()
    }
}

impl Space {
    fn of(class: StorageClass) -> Result<Self> {
        Ok(match class {
            // Built-in variables become private ones.
            StorageClass::Function | StorageClass::Private | StorageClass::Input => Self::Private,
            StorageClass::CrossWorkgroup => Self::Global,
            StorageClass::UniformConstant => Self::Constant,
            StorageClass::Workgroup => Self::Local,
            StorageClass::Generic => Self::Generic,
            _ => return Err(invalid!("the storage class {class:?} is not supported")),
        })
    }

    /// A pointer to something that the module has no type for.
    pub fn pointer(self) -> Type {
        Type::Pointer { space: self, pointee: 0 }
    }
}

impl Type {
    pub fn number(self) -> Result<Number> {
        if let Self::Number(number) = self { Ok(number) } else { Err(invalid!("expected a scalar or a vector")) }
    }

    pub fn pointer(self) -> Result<(Space, Id)> {
        if let Self::Pointer { space, pointee } = self {
            Ok((space, pointee))
        } else {
            Err(invalid!("expected a pointer"))
        }
    }
}

impl From<Number> for Type {
    fn from(number: Number) -> Self {
        Self::Number(number)
    }
}

impl Display for Number {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (self.lanes, self.is_float, self.bits) {
            (1, false, bits) => write!(out, "i{bits}"),
            (1, true, 16) => out.write_str("half"),
            (1, true, 32) => out.write_str("float"),
            (1, true, _) => out.write_str("double"),
            (lanes, ..) => write!(out, "<{lanes} x {}>", self.scalar()),
        }
    }
}

impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Void | Self::Unsized => out.write_str("void"),
            Self::Number(number) => number.fmt(out),
            Self::Pointer { space, .. } => write!(out, "ptr addrspace({})", *space as u32),
            Self::Array(id) | Self::Struct { id, .. } => write!(out, "%type{id}"),
            Self::SampledImage(_) => out.write_str("[2 x ptr addrspace(1)]"),
            Self::Image(_) | Self::Pipe(_) | Self::Handle(_) => out.write_str("ptr addrspace(1)"),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Layout {
    pub size: u64,
    pub alignment: u64,
    depth: u32,
}

struct Aggregate {
    /// One for an array. They stay ids, since a pointer type may be completed later.
    members: Vec<Id>,
    length: u64,
    layout: Layout,
}

#[derive(Default)]
pub struct Types {
    by_id: HashMap<Id, Type>,
    aggregates: HashMap<Id, Aggregate>,
    /// The types, and also the constants, variables and functions, that could not be translated.
    pub refused: HashMap<Id, Error>,
}

impl Types {
    pub fn get(&self, id: Id) -> Result<Type> {
        self.check_not_refused(id)?;
        self.by_id.get(&id).copied().ok_or_else(|| invalid!("%{id} is not a type"))
    }

    pub fn is_declared(&self, id: Id) -> bool {
        self.by_id.contains_key(&id) || self.refused.contains_key(&id)
    }

    pub fn check_not_refused(&self, id: Id) -> Result<()> {
        self.refused.get(&id).cloned().map_or(Ok(()), Err)
    }

    pub fn pointee(&self, pointer: Type) -> Result<Type> {
        self.get(pointer.pointer()?.1)
    }

    pub fn length(&self, composite: Type) -> Result<u64> {
        match composite {
            Type::Number(Number { lanes: lanes @ 2.., .. }) => Ok(lanes.into()),
            Type::Array(id) | Type::Struct { id, .. } => Ok(self.aggregates[&id].length),
            _ => Err(invalid!("expected a vector, an array or a struct")),
        }
    }

    pub fn member(&self, composite: Type, index: u64) -> Result<Type> {
        if index >= self.length(composite)? {
            return Err(invalid!("there is no member {index}"));
        }
        match composite {
            Type::Struct { id, .. } => self.get(self.aggregates[&id].members[index as usize]),
            _ => self.element(composite),
        }
    }

    pub fn element(&self, sequence: Type) -> Result<Type> {
        match sequence {
            Type::Array(id) => self.get(self.aggregates[&id].members[0]),
            Type::Number(vector) if vector.lanes > 1 => Ok(vector.scalar().into()),
            _ => Err(invalid!("expected a vector or an array")),
        }
    }

    pub fn layout(&self, ty: Type) -> Result<Layout> {
        let size = match ty {
            Type::Void | Type::Unsized | Type::SampledImage(_) => return Err(invalid!("the type has no size")),
            Type::Array(id) | Type::Struct { id, .. } => return Ok(self.aggregates[&id].layout),
            Type::Number(number) => number.bytes(),
            _ => 8,
        };
        Ok(Layout { size, alignment: size, depth: 0 })
    }

    pub fn announce_pointer(&mut self, instruction: &mut Instruction) -> Result<()> {
        let (id, space) = (instruction.word()?, Space::of(instruction.choice(StorageClass::from_u32)?)?);
        self.by_id.entry(id).or_insert(space.pointer());
        Ok(())
    }

    fn insert(&mut self, id: Id, ty: Type) -> Result<()> {
        match (self.by_id.insert(id, ty), ty) {
            (None, _) => Ok(()),
            (Some(announced), Type::Pointer { space, .. }) if announced == space.pointer() => Ok(()),
            _ => Err(invalid!("%{id} is defined twice")),
        }
    }

    /// Lays out the members one after another, `repeats` times.
    fn add_aggregate(&mut self, id: Id, members: &[Id], repeats: u64, packed: bool) -> Result<()> {
        let mut layout = Layout { size: 0, alignment: 1, depth: 1 };
        for &member in members {
            let member = self.layout(self.get(member)?)?;
            let alignment = if packed { 1 } else { member.alignment };
            layout.size = layout.size.next_multiple_of(alignment) + member.size;
            layout.alignment = layout.alignment.max(alignment);
            layout.depth = layout.depth.max(member.depth + 1);
        }
        layout.size = layout.size.next_multiple_of(layout.alignment).saturating_mul(repeats);
        if layout.size > limits::TYPE_BYTES {
            return Err(invalid!("the type is over the limit of {} GiB", limits::TYPE_BYTES >> 30));
        } else if layout.depth > limits::NESTING {
            return Err(invalid!("the type is nested beyond the limit of {}", limits::NESTING));
        }
        self.aggregates
            .insert(id, Aggregate { members: members.to_vec(), length: members.len() as u64 * repeats, layout });
        Ok(())
    }
}

impl Translator<'_> {
    pub fn declare_type(&mut self, instruction: &mut Instruction) -> Result<()> {
        let id = instruction.word()?;
        self.annotations.check_known(id)?;
        let ty = match instruction.op {
            Op::TypeVoid => Type::Void,
            Op::TypeBool => BOOL.into(),
            Op::TypeInt => integer(instruction.word()?)?.into(),
            Op::TypeFloat => float(instruction.word()?, instruction.optional())?.into(),
            Op::TypeVector => vector(self.types.get(instruction.word()?)?.number()?, instruction.word()?)?.into(),
            Op::TypePointer => {
                let space = Space::of(instruction.choice(StorageClass::from_u32)?)?;
                Type::Pointer { space, pointee: instruction.word()? }
            }
            Op::TypeArray => self.array(id, instruction.words()?)?,
            Op::TypeStruct => self.structure(id, instruction.rest())?,
            Op::TypeOpaque | Op::TypeFunction => Type::Unsized,
            Op::TypeImage => Type::Image(Image::read(instruction)?),
            Op::TypeSampledImage => Type::SampledImage(Image::of(self.types.get(instruction.word()?)?)?),
            Op::TypePipe => Type::Pipe(instruction.choice(AccessQualifier::from_u32)?),
            Op::TypeSampler => Type::Handle(Handle::Sampler),
            Op::TypeEvent => Type::Handle(Handle::Event),
            Op::TypeDeviceEvent => Type::Handle(Handle::DeviceEvent),
            Op::TypeReserveId => Type::Handle(Handle::Reservation),
            Op::TypeQueue => Type::Handle(Handle::Queue),
            _ => return Err(invalid!("this type is not supported")),
        };
        match ty {
            Type::Number(Number { is_float: true, bits: 64, .. }) => {
                self.preamble.check_offered(Capability::Float64)?
            }
            Type::Pipe(_) | Type::Handle(Handle::Reservation) => self.preamble.check_offered(Capability::Pipes)?,
            Type::Handle(Handle::Queue | Handle::DeviceEvent) => {
                self.preamble.check_offered(Capability::DeviceEnqueue)?
            }
            _ => {}
        }
        self.types.insert(id, ty)
    }

    fn array(&mut self, id: Id, [element, length]: [Id; 2]) -> Result<Type> {
        let length = self.value(length)?.known()?;
        self.types.add_aggregate(id, &[element], length, false)?;
        self.write(format_args!("%type{id} = type [{length} x {}]", self.types.get(element)?))?;
        Ok(Type::Array(id))
    }

    fn structure(&mut self, id: Id, members: &[Id]) -> Result<Type> {
        let packed = self.annotations.of(id).packed;
        self.types.add_aggregate(id, members, 1, packed)?;
        let members = members.iter().map(|&member| self.types.get(member)).collect::<Result<Vec<_>>>()?;
        let (open, close) = if packed { ("<{", "}>") } else { ("{", "}") };
        self.write(format_args!("%type{id} = type {open} {} {close}", list(members)))?;
        Ok(Type::Struct { id, packed })
    }
}

/// Optimizers leave odd widths, under `SPV_INTEL_arbitrary_precision_integers`.
fn integer(bits: u32) -> Result<Number> {
    if (2..=64).contains(&bits) {
        Ok(Number::integer(bits))
    } else {
        Err(invalid!("a width of {bits} bits is not supported"))
    }
}

fn float(bits: u32, encoding: Option<u32>) -> Result<Number> {
    match (bits, encoding) {
        (16 | 32 | 64, None) => Ok(Number { is_float: true, bits, lanes: 1 }),
        (_, None) => Err(invalid!("a width of {bits} bits is not supported")),
        _ => Err(invalid!("only IEEE 754's encoding is supported")),
    }
}

fn vector(component: Number, lanes: u32) -> Result<Number> {
    match (component.lanes, lanes) {
        (1, 2 | 3 | 4 | 8 | 16) => Ok(component.with_lanes(lanes)),
        _ => Err(invalid!("a vector has 2, 3, 4, 8 or 16 scalars")),
    }
}
