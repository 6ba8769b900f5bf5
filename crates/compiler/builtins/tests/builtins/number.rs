//! The scalar types of OpenCL C. A value is its bits, in the low end of a `u64`.

use std::fmt;

use ferrocl::Half;

#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub name: &'static str,
    pub bits: u32,
    pub is_signed: bool,
    /// The significant bits of a floating-point type, and zero for an integer.
    pub precision: i64,
}

const fn integer(name: &'static str, bits: u32, is_signed: bool) -> Type {
    Type { name, bits, is_signed, precision: 0 }
}

pub const INT: Type = integer("int", 32, true);
pub const UINT: Type = integer("uint", 32, false);
pub const INTEGERS: [Type; 8] = [
    integer("char", 8, true),
    integer("uchar", 8, false),
    integer("short", 16, true),
    integer("ushort", 16, false),
    INT,
    UINT,
    integer("long", 64, true),
    integer("ulong", 64, false),
];
pub const HALF: Type = Type { name: "half", bits: 16, is_signed: true, precision: 11 };
pub const FLOAT: Type = Type { name: "float", bits: 32, is_signed: true, precision: 24 };
pub const DOUBLE: Type = Type { name: "double", bits: 64, is_signed: true, precision: 53 };
pub const FLOATS: [Type; 3] = [HALF, FLOAT, DOUBLE];

pub fn all_types() -> impl Iterator<Item = Type> {
    INTEGERS.into_iter().chain(FLOATS)
}

pub fn integer_of(bits: u32, is_signed: bool) -> Type {
    INTEGERS.into_iter().find(|ty| (ty.bits, ty.is_signed) == (bits, is_signed)).expect("such an integer type")
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.name)
    }
}

impl Type {
    pub fn is_float(self) -> bool {
        self.precision > 0
    }

    pub fn vector(self, width: usize) -> String {
        if width == 1 { self.name.into() } else { format!("{self}{width}") }
    }

    /// Every finite value is below two to this power.
    pub fn exponent_limit(self) -> i64 {
        1 << (i64::from(self.bits) - self.precision - 1)
    }

    pub fn wrap(self, value: i128) -> u64 {
        value as u64 & (u64::MAX >> (64 - self.bits))
    }

    pub fn saturate(self, value: i128) -> i128 {
        let least = if self.is_signed { -1 << (self.bits - 1) } else { 0 };
        value.clamp(least, least + (1 << self.bits) - 1)
    }

    pub fn integer(self, bits: u64) -> i128 {
        let unused = 128 - self.bits;
        if self.is_signed { i128::from(bits) << unused >> unused } else { bits.into() }
    }

    pub fn decode(self, bits: u64) -> f64 {
        match self {
            HALF => Half::from_bits(bits as u16).into(),
            FLOAT => f32::from_bits(bits as u32).into(),
            DOUBLE => f64::from_bits(bits),
            _ => self.integer(bits) as f64,
        }
    }

    pub fn encode(self, value: f64) -> u64 {
        match self {
            HALF => Half::from_f64(value).to_bits().into(),
            FLOAT => (value as f32).to_bits().into(),
            DOUBLE => value.to_bits(),
            _ => self.wrap(value as i128),
        }
    }

    /// Equal bits, or two NaNs.
    pub fn same(self, a: u64, b: u64) -> bool {
        a == b || (self.decode(a).is_nan() && self.decode(b).is_nan())
    }

    pub fn show(self, bits: u64) -> String {
        format!("{:?} ({bits:#x})", self.decode(bits))
    }
}
