//! Calls to built-in functions, by the names that Clang mangles for OpenCL C.

use super::Translator;
use super::types::{Handle, Number, Space, Type};
use super::value::{Value, list, quoted};
use crate::Result;

/// A type of OpenCL C, as far as mangling needs it.
#[derive(Clone)]
pub enum Spelling {
    /// Never abbreviated.
    Scalar(&'static str),
    /// A prefix, and the type that it applies to. A vector, an opaque type or an enum is all prefix.
    Compound(String, Option<Box<Spelling>>),
}

impl Spelling {
    pub fn named(name: &str) -> Self {
        Self::Compound(format!("{}{name}", name.len()), None)
    }

    pub fn of(ty: Type, is_signed: bool) -> Result<Self> {
        Ok(match ty {
            Type::Void => Self::Scalar("v"),
            Type::Number(Number { bits, .. }) if !matches!(bits, 1 | 8 | 16 | 32 | 64) => {
                return Err(invalid!("no built-in function takes integers of {bits} bits"));
            }
            Type::Number(number) if number.lanes == 1 => Self::Scalar(letters(number, is_signed)),
            Type::Number(number) => Self::Compound(format!("Dv{}_{}", number.lanes, letters(number, is_signed)), None),
            Type::Image(image) => {
                Self::named(&format!("ocl_{}_{}", image.name(), ["ro", "wo", "rw"][image.access as usize]))
            }
            Type::Handle(Handle::Sampler) => Self::named("ocl_sampler"),
            Type::Handle(Handle::Event) => Self::named("ocl_event"),
            Type::Handle(Handle::DeviceEvent) => Self::named("ocl_clkevent"),
            Type::Handle(Handle::Reservation) => Self::named("ocl_reserveid"),
            Type::Handle(Handle::Queue) => Self::named("ocl_queue"),
            _ => return Err(invalid!("no built-in function takes a `{ty}` here")),
        })
    }

    fn pointer(self, space: Space, is_const: bool) -> Self {
        let space = if space == Space::Private { String::new() } else { format!("U3AS{}", space as u32) };
        let qualifiers = space + if is_const { "K" } else { "" };
        let qualified = if qualifiers.is_empty() { self } else { Self::Compound(qualifiers, Some(self.into())) };
        Self::Compound("P".to_owned(), Some(qualified.into()))
    }

    fn in_full(&self) -> String {
        match self {
            Self::Scalar(letters) => (*letters).to_owned(),
            Self::Compound(prefix, inner) => prefix.clone() + &inner.as_deref().map(Self::in_full).unwrap_or_default(),
        }
    }

    /// A compound type that was `seen` before is named by its number.
    fn mangle(&self, seen: &mut Vec<String>) -> String {
        let (Self::Compound(prefix, inner), full) = (self, self.in_full()) else { return self.in_full() };
        match seen.iter().position(|earlier| *earlier == full) {
            Some(0) => "S_".to_owned(),
            Some(index) => format!("S{:X}_", index - 1),
            None => {
                let mangled = prefix.clone() + &inner.as_ref().map(|inner| inner.mangle(seen)).unwrap_or_default();
                seen.push(full);
                mangled
            }
        }
    }
}

fn letters(number: Number, is_signed: bool) -> &'static str {
    let [signed, unsigned, float] = match number.bits {
        1 => ["b"; 3],
        8 => ["c", "h", ""],
        16 => ["s", "t", "Dh"],
        32 => ["i", "j", "f"],
        _ => ["l", "m", "d"],
    };
    if number.is_float {
        float
    } else if is_signed {
        signed
    } else {
        unsigned
    }
}

#[derive(Clone)]
pub struct Argument {
    value: Value,
    spelling: Spelling,
}

impl Argument {
    pub fn new(value: &Value, is_signed: bool) -> Result<Self> {
        Ok(Self { value: value.clone(), spelling: Spelling::of(value.ty, is_signed)? })
    }

    /// Also for types that have no sign.
    pub fn signed(value: &Value) -> Result<Self> {
        Self::new(value, true)
    }

    pub fn unsigned(value: &Value) -> Result<Self> {
        Self::new(value, false)
    }

    pub fn enumerator(name: &str, value: u32) -> Self {
        Self { value: Value::int(value), spelling: Spelling::named(name) }
    }

    /// Integers behind a pointer are signed.
    pub fn pointer(value: &Value, pointee: Type, is_const: bool) -> Result<Self> {
        Self::pointer_to(value, Spelling::of(pointee, true)?, is_const)
    }

    pub fn pointer_to(value: &Value, pointee: Spelling, is_const: bool) -> Result<Self> {
        Ok(Self { value: value.clone(), spelling: pointee.pointer(value.ty.pointer()?.0, is_const) })
    }
}

pub fn mangled(name: &str, arguments: &[Argument]) -> String {
    let mut seen = Vec::new();
    let types: String = arguments.iter().map(|argument| argument.spelling.mangle(&mut seen)).collect();
    format!("_Z{}{name}{}", name.len(), if arguments.is_empty() { "v" } else { &types })
}

impl Translator<'_> {
    pub fn built_in(&mut self, result: impl Into<Type>, name: &str, arguments: &[Argument]) -> Result<Value> {
        const MOST_ARGUMENTS: usize = 8;
        if arguments.len() > MOST_ARGUMENTS {
            return Err(invalid!("there are too many operands"));
        }
        let values: Vec<_> = arguments.iter().map(|argument| argument.value.clone()).collect();
        self.call(result, &mangled(name, arguments), &values)
    }

    /// Calls a function of two numbers that returns their type.
    pub fn built_in_binary(&mut self, name: &str, left: &Value, right: &Value, is_signed: bool) -> Result<Value> {
        self.built_in(left.ty, name, &[Argument::new(left, is_signed)?, Argument::new(right, is_signed)?])
    }

    /// Calls a function whose name is not mangled.
    pub fn call(&mut self, result: impl Into<Type>, name: &str, arguments: &[Value]) -> Result<Value> {
        let parameters = list(arguments.iter().map(|argument| argument.ty));
        self.call_as(result.into(), name, &parameters, arguments)
    }

    pub fn call_as(&mut self, result: Type, name: &str, parameters: &str, arguments: &[Value]) -> Result<Value> {
        let symbol = format!("@{}", quoted(name));
        let (convention, attributes) = if name.starts_with("llvm.") { ("", "") } else { ("spir_func", "#0") };
        let declaration = || format!("declare {convention} {result} {symbol}({parameters}) {attributes}\n");
        self.called.entry(symbol.clone()).or_insert_with(declaration);
        self.emit(result, format_args!("call {convention} {result} ({parameters}) {symbol}({})", list(arguments)))
    }
}
