//! The instructions of `OpenCL.std`. Nearly all are the OpenCL C function of the same name.

use spirv::{FPRoundingMode, OpenclStd100Op as Standard};

use super::Translator;
use super::calls::Argument;
use super::conversions::rounding_suffix;
use super::dispatch::Operation;
use super::types::{INT, Space, Type};
use super::value::Value;
use crate::Result;

impl Translator<'_> {
    pub fn extended(&mut self, operation: &mut Operation) -> Result<Value> {
        let set = operation.word()?;
        if !self.preamble.standard_sets.contains(&set) {
            return Err(invalid!("%{set} is not an instruction set"));
        }
        let op = operation.choice(Standard::from_u32)?;
        let name = format!("{op:?}");
        self.annotations.check_error(operation.id, largest_error(&name))?;
        match op {
            Standard::printf => self.printf(operation),
            Standard::prefetch => Ok(Value::zero(Type::Void)),
            _ if name.starts_with("vload") => self.vector_load(&name, operation),
            _ if name.starts_with("vstore") => self.vector_store(&name, operation),
            _ => {
                let operands = self.values(operation.rest())?;
                let argument = |(index, value): (usize, &Value)| match self.types.pointee(value.ty) {
                    Ok(pointee) => Argument::pointer(value, pointee, false),
                    Err(_) => Argument::new(value, !is_unsigned(op, &name, index)),
                };
                let arguments = operands.iter().enumerate().map(argument).collect::<Result<Vec<_>>>()?;
                self.built_in(operation.ty, function_name(op, &name), &arguments)
            }
        }
    }

    fn printf(&mut self, operation: &mut Operation) -> Result<Value> {
        let format = self.operand(operation)?;
        let arguments = [vec![self.move_to(&format, Space::Constant)?], self.values(operation.rest())?].concat();
        self.call_as(INT.into(), "printf", "ptr addrspace(2), ...", &arguments)
    }

    fn vector_load(&mut self, name: &str, operation: &mut Operation) -> Result<Value> {
        let [offset, pointer] = self.operands(operation)?;
        let source = Argument::pointer(&pointer, self.types.pointee(pointer.ty)?, true)?;
        let name = with_length(name, operation.ty.number()?.lanes);
        self.built_in(operation.ty, &name, &[Argument::unsigned(&offset)?, source])
    }

    fn vector_store(&mut self, name: &str, operation: &mut Operation) -> Result<Value> {
        let [data, offset, pointer] = self.operands(operation)?;
        let (name, rounding) = match name.strip_suffix("_r") {
            Some(name) => (name, rounding_suffix(Some(operation.choice(FPRoundingMode::from_u32)?))),
            None => (name, ""),
        };
        let target = Argument::pointer(&pointer, self.types.pointee(pointer.ty)?, false)?;
        let name = with_length(name, data.number()?.lanes) + rounding;
        self.built_in(Type::Void, &name, &[Argument::signed(&data)?, Argument::unsigned(&offset)?, target])
    }
}

/// In units of the last place. OpenCL allows no function more than 16, except those that it gives no such bound.
fn largest_error(name: &str) -> f32 {
    match name {
        "sqrt" => 3.0,
        _ if ["native_", "half_", "fast_", "lgamma", "mad"].iter().any(|start| name.starts_with(start)) => {
            f32::INFINITY
        }
        _ => 16.0,
    }
}

/// One half is always aligned.
fn with_length(name: &str, lanes: u32) -> String {
    let stem = name.trim_end_matches('n');
    if lanes == 1 { stem.replace("a_half", "_half") } else { format!("{stem}{lanes}") }
}

fn function_name(op: Standard, name: &str) -> &str {
    match op {
        Standard::fclamp => "clamp",
        Standard::fmax_common => "max",
        Standard::fmin_common => "min",
        _ => name.strip_prefix("s_").or(name.strip_prefix("u_")).unwrap_or(name),
    }
}

fn is_unsigned(op: Standard, name: &str, index: usize) -> bool {
    let is_exception = matches!((op, index), (Standard::s_upsample | Standard::shuffle, 1) | (Standard::shuffle2, 2));
    is_exception || op == Standard::nan || name.starts_with("u_")
}
