//! Constants and registers. A value prints with its type, as most operands in IR do.

use std::fmt::{self, Display, Write};
use std::rc::Rc;

use super::types::{INT, Number, Type};
use crate::Result;

/// More than any scalar takes to print.
const SCALAR_TEXT: u64 = 64;

#[derive(Clone)]
pub struct Value {
    pub ty: Type,
    pub form: Form,
}

#[derive(Clone)]
pub enum Form {
    Register(u32),
    /// The same bits in every lane of a number.
    Bits(u64),
    /// Of any other type.
    Zero,
    /// Members are shared, so `text` can be far more than the memory that they take.
    Members {
        members: Rc<[Value]>,
        text: u64,
    },
    /// A symbol or a constant expression.
    Text(Rc<str>),
}

impl Value {
    pub fn bits(ty: Number, bits: u64) -> Self {
        Self { ty: ty.into(), form: Form::Bits(bits & ty.mask()) }
    }

    pub fn int(value: u32) -> Self {
        Self::bits(INT, value.into())
    }

    pub fn zero(ty: Type) -> Self {
        ty.number().map_or(Self { ty, form: Form::Zero }, |number| Self::bits(number, 0))
    }

    pub fn text(ty: Type, text: impl Into<Rc<str>>) -> Self {
        Self { ty, form: Form::Text(text.into()) }
    }

    pub fn composite(ty: Type, members: Vec<Self>) -> Self {
        let text = members.iter().map(Self::text_bound).fold(SCALAR_TEXT, u64::saturating_add);
        Self { ty, form: Form::Members { members: members.into(), text } }
    }

    pub fn text_bound(&self) -> u64 {
        match &self.form {
            Form::Members { text, .. } => *text,
            Form::Text(text) => SCALAR_TEXT + text.len() as u64,
            _ => SCALAR_TEXT,
        }
    }

    pub fn known(&self) -> Result<u64> {
        if let Form::Bits(bits) = self.form { Ok(bits) } else { Err(invalid!("expected a constant number")) }
    }

    pub fn number(&self) -> Result<Number> {
        self.ty.number()
    }

    /// The same value under another type with the same spelling.
    pub fn retyped(self, ty: Type) -> Self {
        Self { ty, ..self }
    }

    /// Prints without the type.
    pub fn bare(&self) -> Bare<'_> {
        Bare(self)
    }
}

pub struct Bare<'a>(&'a Value);

impl Display for Bare<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match (&self.0.form, self.0.ty) {
            (Form::Register(number), _) => write!(out, "%r{number}"),
            (Form::Bits(bits), Type::Number(ty)) if ty.lanes > 1 => {
                write!(out, "splat ({})", Value::bits(ty.scalar(), *bits))
            }
            (Form::Bits(bits), Type::Number(ty)) if ty.is_float => write!(out, "bitcast (i{} {bits} to {ty})", ty.bits),
            (Form::Bits(bits), _) => write!(out, "{bits}"),
            (Form::Zero, _) => out.write_str("zeroinitializer"),
            (Form::Text(text), _) => out.write_str(text),
            (Form::Members { members, .. }, ty) => {
                let (open, close) = match ty {
                    Type::Array(_) => ("[", "]"),
                    Type::Struct { packed: true, .. } => ("<{", "}>"),
                    Type::Struct { .. } => ("{", "}"),
                    _ => ("<", ">"),
                };
                write!(out, "{open}{}{close}", list(members.iter()))
            }
        }
    }
}

impl Display for Value {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} {}", self.ty, self.bare())
    }
}

pub fn list(items: impl IntoIterator<Item: Display>) -> String {
    let mut text = String::new();
    for (index, item) in items.into_iter().enumerate() {
        _ = write!(text, "{}{item}", if index == 0 { "" } else { ", " });
    }
    text
}

/// A string in IR, which keeps whatever a module puts in a name from being read as code.
pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for byte in text.bytes() {
        match byte {
            b' '..=b'~' if !b"\"\\".contains(&byte) => quoted.push(byte.into()),
            _ => _ = write!(quoted, "\\{byte:02X}"),
        }
    }
    quoted + "\""
}
