//! Loads, stores, copies and addresses.

use spirv::{MemoryAccess, Op};

use super::Translator;
use super::annotations;
use super::calls::Argument;
use super::dispatch::Operation;
use super::types::{BOOL, INT, LONG, Space, Type};
use super::value::{Value, list};
use crate::Result;
use crate::binary::Instruction;

#[derive(Clone, Copy, Default)]
struct Access {
    is_volatile: bool,
    alignment: Option<u32>,
}

impl Access {
    fn read(instruction: &mut Instruction) -> Result<Self> {
        let flags = MemoryAccess::from_bits_retain(instruction.optional().unwrap_or(0));
        if flags.intersects(MemoryAccess::MAKE_POINTER_AVAILABLE | MemoryAccess::MAKE_POINTER_VISIBLE) {
            return Err(invalid!("Vulkan's memory model is not supported"));
        }
        let alignment = flags.contains(MemoryAccess::ALIGNED).then(|| annotations::alignment(instruction.word()?));
        let alignment = alignment.transpose()?.flatten();
        for scopes in [MemoryAccess::ALIAS_SCOPE_INTEL_MASK, MemoryAccess::NO_ALIAS_INTEL_MASK] {
            if flags.contains(scopes) {
                instruction.word()?;
            }
        }
        Ok(Self { is_volatile: flags.contains(MemoryAccess::VOLATILE), alignment })
    }

    /// What stands before the operands, and what after them.
    fn spelled(self) -> (&'static str, String) {
        let alignment = self.alignment.map(|bytes| format!(", align {bytes}"));
        (if self.is_volatile { "volatile " } else { "" }, alignment.unwrap_or_default())
    }
}

impl Translator<'_> {
    pub fn load(&mut self, operation: &mut Operation) -> Result<Value> {
        let (ty, pointer) = (operation.ty, self.operand(operation)?);
        let (volatile, alignment) = Access::read(operation)?.spelled();
        self.emit(ty, format_args!("load {volatile}{ty}, {pointer}{alignment}"))
    }

    pub fn store(&mut self, instruction: &mut Instruction) -> Result<()> {
        let [pointer, value] = self.operands(instruction)?;
        let (volatile, alignment) = Access::read(instruction)?.spelled();
        self.write(format_args!("store {volatile}{value}, {pointer}{alignment}"))
    }

    pub fn copy_memory(&mut self, instruction: &mut Instruction) -> Result<()> {
        let [target, source] = self.operands(instruction)?;
        let size = match instruction.op {
            Op::CopyMemorySized => self.operand(instruction).and_then(|size| self.resize(&size, 64, false))?,
            _ => Value::bits(LONG, self.types.layout(self.types.pointee(target.ty)?)?.size),
        };
        let is_volatile = Access::read(instruction)?.is_volatile | Access::read(instruction)?.is_volatile;
        self.copy_bytes(target, source, size, is_volatile)
    }

    pub fn copy_bytes(&mut self, target: Value, source: Value, size: Value, is_volatile: bool) -> Result<()> {
        let name = format!("llvm.memcpy.p{}.p{}.i64", target.ty.pointer()?.0 as u32, source.ty.pointer()?.0 as u32);
        self.call(Type::Void, &name, &[target, source, size, Value::bits(BOOL, is_volatile.into())]).map(drop)
    }

    pub fn access_chain(&mut self, operation: &mut Operation) -> Result<Value> {
        let base = self.operand(operation)?;
        let pointee = self.types.pointee(base.ty)?;
        let has_element = matches!(operation.op, Op::PtrAccessChain | Op::InBoundsPtrAccessChain);
        let mut indices = vec![if has_element { self.operand(operation)? } else { Value::int(0) }];
        let mut inner = pointee;
        for mut index in self.values(operation.rest())? {
            inner = if let Type::Struct { .. } = inner {
                let field = index.known()?;
                index = Value::bits(INT, field);
                self.types.member(inner, field)?
            } else {
                self.types.element(inner)?
            };
            indices.push(index);
        }
        let is_bounded = matches!(operation.op, Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain);
        let name = if is_bounded { "getelementptr inbounds" } else { "getelementptr" };
        self.apply(base.ty, name, format_args!("{pointee}, {base}, {}", list(indices)))
    }

    pub fn pointer_difference(&mut self, operation: &mut Operation) -> Result<Value> {
        let [left, right] = self.operands(operation)?;
        let size = self.types.layout(self.types.pointee(left.ty)?)?.size;
        let (left, right) = (self.cast("ptrtoint", &left, LONG)?, self.cast("ptrtoint", &right, LONG)?);
        let bytes = self.binary("sub", &left, &right)?;
        let elements = self.binary_with("sdiv", &bytes, size.max(1))?;
        self.resize(&elements, operation.ty.number()?.bits, true)
    }

    pub fn size_of(&mut self, operation: &mut Operation) -> Result<Value> {
        let pointer = self.operand(operation)?;
        Ok(Value::bits(operation.ty.number()?, self.types.layout(self.types.pointee(pointer.ty)?)?.size))
    }

    pub fn checked_cast(&mut self, operation: &mut Operation) -> Result<Value> {
        let name = match operation.ty.pointer()?.0 {
            Space::Global => "__to_global",
            Space::Local => "__to_local",
            Space::Private => "__to_private",
            _ => return Err(invalid!("a generic pointer cannot be cast to this storage class")),
        };
        let pointer = self.operand(operation)?;
        self.call(operation.ty, name, &[pointer])
    }

    /// The flags of fences in OpenCL C are those of SPIR-V, shifted.
    pub fn memory_semantics(&mut self, operation: &mut Operation) -> Result<Value> {
        let pointer = self.operand(operation)?;
        let flags = self.built_in(INT, "get_fence", &[Argument::pointer(&pointer, Type::Void, false)?])?;
        self.binary_with("shl", &flags, 8)
    }
}
