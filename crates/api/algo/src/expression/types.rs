//! The types of a formula's parts.

use std::fmt;
use std::ops::Range;

use ferrocl::Declarations;

/// In the order of C's usual arithmetic conversions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scalar {
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

use Scalar::*;

/// Each scalar in that order, its name, and the signed integer of its size.
const SCALARS: [(Scalar, &str, Scalar); 11] = [
    (Char, "char", Char),
    (UChar, "uchar", Char),
    (Short, "short", Short),
    (UShort, "ushort", Short),
    (Int, "int", Int),
    (UInt, "uint", Int),
    (Long, "long", Long),
    (ULong, "ulong", Long),
    (Half, "half", Short),
    (Float, "float", Int),
    (Double, "double", Long),
];

impl Scalar {
    pub fn is_floating(self) -> bool {
        self >= Half
    }

    /// The signed integer of the same size.
    pub fn mask(self) -> Self {
        SCALARS[self as usize].2
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    /// A scalar, which has one lane, or a vector.
    Number(Scalar, usize),
    Struct(String),
    Array(Box<Type>, usize),
    /// A number of some type. The compiler knows which, and judges its use.
    Unknown,
}

impl Type {
    /// The scalar or vector of this name.
    pub fn number(name: &str) -> Option<Self> {
        let stem = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let (scalar, ..) = SCALARS.into_iter().find(|(_, name, _)| *name == stem)?;
        match &name[stem.len()..] {
            "" => Some(Self::Number(scalar, 1)),
            lanes @ ("2" | "3" | "4" | "8" | "16") => Some(Self::Number(scalar, lanes.parse().ok()?)),
            _ => None,
        }
    }

    pub fn named(name: &str, declarations: &Declarations) -> Self {
        let structure = || declarations.fields(name).map(|_| Self::Struct(name.into()));
        Self::number(name).or_else(structure).unwrap_or(Self::Unknown)
    }

    /// The name and the type of each field of the struct `name`.
    pub fn fields<'a>(name: &str, declarations: &'a Declarations) -> Vec<(&'a str, Self)> {
        let field = |declarator: &'a String| {
            let (element, rest) = declarator.rsplit_once(' ')?;
            let mut parts = rest.split('[');
            let name = parts.next()?;
            let array_of =
                |inner, length: &str| Some(Self::Array(Box::new(inner), length.strip_suffix(']')?.parse().ok()?));
            Some((name, parts.try_rfold(Self::named(element, declarations), array_of)?))
        };
        declarations.fields(name).unwrap_or_default().iter().filter_map(field).collect()
    }

    /// What comparing two of these gives.
    pub fn truth(&self) -> Self {
        match *self {
            Self::Number(_, 1) => Self::Number(Int, 1),
            Self::Number(scalar, lanes) => Self::Number(scalar.mask(), lanes),
            _ => Self::Unknown,
        }
    }

    pub fn is_floating(&self) -> bool {
        matches!(self, Self::Number(scalar, _) if scalar.is_floating())
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(scalar, 1) => f.write_str(SCALARS[*scalar as usize].1),
            Self::Number(scalar, lanes) => write!(f, "{}{lanes}", SCALARS[*scalar as usize].1),
            Self::Struct(name) => f.write_str(name),
            Self::Array(element, length) => write!(f, "[{element}; {length}]"),
            Self::Unknown => f.write_str("number"),
        }
    }
}

/// A part of a formula, translated.
pub struct Operand {
    pub code: String,
    pub of: Type,
    /// Whether it is made only of literals with no suffix, and so may take the type of what it meets.
    pub is_literal: bool,
    /// Where it stands in the formula, in bytes.
    pub span: Range<usize>,
}

impl Operand {
    pub fn cast(&mut self, to: Type) {
        if self.of != to {
            // The inner parentheses of a cast to a vector hold a list, in which a comma would split the value.
            let is_vector = matches!(to, Type::Number(_, 2..));
            self.code =
                if is_vector { format!("(({to})(({})))", self.code) } else { format!("(({to})({}))", self.code) };
            self.of = to;
        }
    }
}
