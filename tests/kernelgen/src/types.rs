//! Scalar, vector and pointer types, and their values as bits.

use std::fmt;

use half::f16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
    /// A pointer to `void`.
    Pointer(Space),
    /// Such a pointer, held in a `ulong`.
    Address(Space),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    Constant,
    Local,
    Private,
    Generic,
}

impl Space {
    pub const ALL: [Self; 5] = [Self::Global, Self::Constant, Self::Local, Self::Private, Self::Generic];

    pub fn pointer(self) -> Type {
        Type::scalar(Class::Pointer(self), 64)
    }

    pub fn address(self) -> Type {
        Type::scalar(Class::Address(self), 64)
    }

    /// What stands before the type that a pointer points to.
    pub fn qualifier(self) -> &'static str {
        match self {
            Self::Global => "global ",
            Self::Constant => "constant ",
            Self::Local => "local ",
            Self::Private => "private ",
            Self::Generic => "",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub class: Class,
    pub bits: u32,
    pub lanes: usize,
}

/// The bits of each component, zero-extended.
pub type Value = [u64; 16];

pub const UCHAR: Type = Type::scalar(Class::Unsigned, 8);
pub const INT: Type = Type::scalar(Class::Signed, 32);
pub const UINT: Type = Type::scalar(Class::Unsigned, 32);
pub const LONG: Type = Type::scalar(Class::Signed, 64);
pub const ULONG: Type = Type::scalar(Class::Unsigned, 64);
pub const FLOAT: Type = Type::scalar(Class::Float, 32);
pub const DOUBLE: Type = Type::scalar(Class::Float, 64);

impl Type {
    pub const fn scalar(class: Class, bits: u32) -> Self {
        Self { class, bits, lanes: 1 }
    }

    pub fn with_lanes(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    pub fn with_class(self, class: Class) -> Self {
        Self { class, ..self }
    }

    pub fn component(self) -> Self {
        self.with_lanes(1)
    }

    pub fn is_float(self) -> bool {
        self.class == Class::Float
    }

    /// Present for pointers and addresses.
    pub fn space(self) -> Option<Space> {
        match self.class {
            Class::Pointer(space) | Class::Address(space) => Some(space),
            _ => None,
        }
    }

    pub fn is_vector(self) -> bool {
        self.lanes > 1
    }

    /// The type of a comparison.
    pub fn truth(self) -> Self {
        if self.is_vector() { self.with_class(Class::Signed) } else { INT }
    }

    pub fn component_bytes(self) -> usize {
        self.bits as usize / 8
    }

    pub fn bytes(self) -> usize {
        self.component_bytes() * self.lanes.next_power_of_two()
    }

    pub fn least(self) -> i128 {
        if self.class == Class::Signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn most(self) -> i128 {
        self.least() + (1 << self.bits) - 1
    }

    pub fn wrap(self, number: i128) -> u64 {
        number as u64 & u64::MAX >> (64 - self.bits)
    }

    pub fn saturate(self, number: i128) -> u64 {
        self.wrap(number.clamp(self.least(), self.most()))
    }

    pub fn integer(self, bits: u64) -> i128 {
        let number = i128::from(bits);
        if number > self.most() { number - (1 << self.bits) } else { number }
    }

    pub fn real(self, bits: u64) -> f64 {
        match self.bits {
            16 => f16::from_bits(bits as u16).to_f64(),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// Stands for any NaN that arithmetic gives, whose sign and payload are the device's choice.
    pub fn some_nan(self) -> u64 {
        match self.bits {
            16 => 0x7e5b,
            32 => 0x7fd5_a5a7,
            _ => 0x7ffa_5a5a_5a5a_5a5b,
        }
    }

    pub fn is_some_nan(self, bits: u64) -> bool {
        self.is_float() && bits == self.some_nan()
    }

    pub fn round(self, real: f64) -> u64 {
        match self.bits {
            _ if real.is_nan() => self.some_nan(),
            16 => {
                // `from_f64` may round twice, so it is given only values that it holds exactly.
                let exponent = (real.to_bits() >> 52 & 0x7ff) as i32 - 1023;
                let unit = 2f64.powi(exponent.clamp(-14, 16) - 10);
                f16::from_f64((real / unit).round_ties_even() * unit).to_bits().into()
            }
            32 => (real as f32).to_bits().into(),
            _ => real.to_bits(),
        }
    }

    /// The nearest value of a float type, or the low bits for an integer type.
    pub fn encode(self, number: i128) -> u64 {
        match (self.class, self.bits) {
            (Class::Float, 32) => (number as f32).to_bits().into(),
            (Class::Float, _) => self.round(number as f64),
            _ => self.wrap(number),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.class {
            Class::Pointer(space) => return write!(f, "{space:?}Pointer"),
            Class::Address(_) => return f.write_str("ulong"),
            _ => {}
        }
        let names = if self.is_float() { ["", "half", "float", "double"] } else { ["char", "short", "int", "long"] };
        let sign = if self.class == Class::Unsigned { "u" } else { "" };
        write!(f, "{sign}{}", names[self.component_bytes().ilog2() as usize])?;
        if self.is_vector() { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}
