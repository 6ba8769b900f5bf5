//! Reads operands and writes instructions, counting the text against its limit.

use std::collections::HashMap;
use std::fmt::{Arguments, Write};

use super::Translator;
use super::types::{BOOL, Number, Space, Type};
use super::value::{Form, Value};
use crate::binary::{Id, Instruction};
use crate::{Result, limits};

/// The function being translated.
#[derive(Default)]
pub struct Body {
    pub values: HashMap<Id, Value>,
    /// Runs once, before the first block.
    pub prologue: String,
    /// Of the current block.
    pub code: String,
    registers: u32,
}

impl Body {
    pub fn register(&mut self, ty: Type) -> Value {
        self.registers += 1;
        Value { ty, form: Form::Register(self.registers) }
    }
}

impl Translator<'_> {
    pub fn spend(&mut self, bytes: u64) -> Result<()> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > limits::TEXT_BYTES {
            return Err(invalid!("the translation is over the limit of {} MiB", limits::TEXT_BYTES >> 20));
        }
        Ok(())
    }

    pub fn body(&mut self) -> Result<&mut Body> {
        self.body.as_mut().ok_or_else(|| invalid!("this operation is not supported in a constant"))
    }

    pub fn value(&mut self, id: Id) -> Result<Value> {
        let known = self.body.as_ref().and_then(|body| body.values.get(&id)).or_else(|| self.globals.get(&id));
        let value = match known {
            Some(value) => value.clone(),
            None => {
                self.types.check_not_refused(id)?;
                self.built_in_variable(id)?
            }
        };
        self.spend(value.text_bound())?;
        Ok(value)
    }

    pub fn operand(&mut self, instruction: &mut Instruction) -> Result<Value> {
        self.value(instruction.word()?)
    }

    pub fn operands<const N: usize>(&mut self, instruction: &mut Instruction) -> Result<[Value; N]> {
        let values = self.values(&instruction.words::<N>()?)?;
        Ok(std::array::from_fn(|index| values[index].clone()))
    }

    pub fn values(&mut self, ids: &[Id]) -> Result<Vec<Value>> {
        ids.iter().map(|&id| self.value(id)).collect()
    }

    pub fn define(&mut self, id: Id, value: Value) -> Result<()> {
        self.annotations.check_known(id)?;
        match self.body.as_mut().map_or(&mut self.globals, |body| &mut body.values).insert(id, value) {
            Some(_) => Err(invalid!("%{id} is defined twice")),
            None => Ok(()),
        }
    }

    /// Adds a line to the current block, or outside a function to the module.
    pub fn write(&mut self, line: Arguments) -> Result<()> {
        let text = self.body.as_mut().map_or(&mut self.text, |body| &mut body.code);
        let before = text.len();
        _ = writeln!(text, "{line}");
        let added = text.len() - before;
        self.spend(added as u64)
    }

    pub fn emit(&mut self, ty: impl Into<Type>, operation: Arguments) -> Result<Value> {
        let result = self.body()?.register(ty.into());
        if result.ty == Type::Void {
            self.write(operation)?;
        } else {
            self.write(format_args!("{} = {operation}", result.bare()))?;
        }
        Ok(result)
    }

    /// An instruction, or outside a function a constant expression.
    pub fn apply(&mut self, ty: Type, operation: &str, operands: Arguments) -> Result<Value> {
        match self.body {
            Some(_) => self.emit(ty, format_args!("{operation} {operands}")),
            None => Ok(Value::text(ty, format!("{operation} ({operands})"))),
        }
    }

    pub fn in_prologue<T>(&mut self, build: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let swap = |body: &mut Body| std::mem::swap(&mut body.prologue, &mut body.code);
        swap(self.body()?);
        let result = build(self)?;
        swap(self.body()?);
        Ok(result)
    }

    /// Private memory for the whole function.
    pub fn allocate(&mut self, ty: impl std::fmt::Display, alignment: u64) -> Result<Value> {
        self.in_prologue(|this| this.emit(Space::Private.pointer(), format_args!("alloca {ty}, align {alignment}")))
    }

    /// Puts a value in private memory, and gives its address.
    pub fn spill(&mut self, value: &Value) -> Result<Value> {
        let slot = self.allocate(value.ty, self.types.layout(value.ty)?.alignment)?;
        self.write(format_args!("store {value}, {slot}"))?;
        Ok(slot)
    }

    pub fn binary(&mut self, operation: &str, left: &Value, right: &Value) -> Result<Value> {
        self.emit(left.ty, format_args!("{operation} {left}, {}", right.bare()))
    }

    /// With the same constant in every lane on the right.
    pub fn binary_with(&mut self, operation: &str, left: &Value, right: u64) -> Result<Value> {
        self.binary(operation, left, &Value::bits(left.number()?, right))
    }

    pub fn compare(&mut self, comparison: &str, left: &Value, right: &Value) -> Result<Value> {
        let lanes = left.number().map_or(1, |number| number.lanes);
        self.emit(BOOL.with_lanes(lanes), format_args!("{comparison} {left}, {}", right.bare()))
    }

    pub fn compare_with(&mut self, comparison: &str, left: &Value, right: u64) -> Result<Value> {
        self.compare(comparison, left, &Value::bits(left.number()?, right))
    }

    pub fn select(&mut self, condition: &Value, chosen: &Value, other: &Value) -> Result<Value> {
        self.emit(chosen.ty, format_args!("select {condition}, {chosen}, {other}"))
    }

    pub fn cast(&mut self, operation: &str, value: &Value, ty: impl Into<Type>) -> Result<Value> {
        let ty = ty.into();
        self.apply(ty, operation, format_args!("{value} to {ty}"))
    }

    /// Changes the width of integers.
    pub fn resize(&mut self, value: &Value, bits: u32, is_signed: bool) -> Result<Value> {
        let from = value.number()?;
        let operation = match from.bits.cmp(&bits) {
            std::cmp::Ordering::Equal => return Ok(value.clone()),
            std::cmp::Ordering::Greater => "trunc",
            std::cmp::Ordering::Less if is_signed => "sext",
            std::cmp::Ordering::Less => "zext",
        };
        self.cast(operation, value, Number::integer(bits).with_lanes(from.lanes))
    }

    pub fn move_to(&mut self, pointer: &Value, space: Space) -> Result<Value> {
        match pointer.ty.pointer()? {
            (from, _) if from == space => Ok(pointer.clone()),
            (_, pointee) => self.cast("addrspacecast", pointer, Type::Pointer { space, pointee }),
        }
    }
}
