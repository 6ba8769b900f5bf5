//! Writing instructions. Operations on constants are folded.

use llvm_sys::core::*;
use llvm_sys::debuginfo::LLVMInstructionGetDebugLoc;
use llvm_sys::prelude::*;

use crate::{AtomicOp, Block, Context, FloatPredicate, IntPredicate, Module, Opcode, Ordering, Type, UNNAMED, Value};

pub struct Builder(pub LLVMBuilderRef);

impl Drop for Builder {
    fn drop(&mut self) {
        ffi!(LLVMDisposeBuilder(self.0));
    }
}

macro_rules! binary_operations {
    ($($name:ident $opcode:ident),*) => {$(
        pub fn $name(&self, left: Value, right: Value) -> Value {
            self.binary(Opcode::$opcode, left, right)
        }
    )*};
}

impl Builder {
    /// A builder that writes before `instruction`, at its source location.
    pub fn before(instruction: Value) -> Self {
        let builder = instruction.context().builder();
        builder.move_before(instruction);
        builder
    }

    pub fn move_before(&self, instruction: Value) {
        ffi!(LLVMPositionBuilderBefore(self.0, instruction.0));
    }

    pub fn move_to_end(&self, block: Block) {
        ffi!(LLVMPositionBuilderAtEnd(self.0, block.0));
    }

    /// What follows has the source location of `instruction`.
    pub fn locate_at(&self, instruction: Value) {
        ffi!(LLVMSetCurrentDebugLocation2(self.0, LLVMInstructionGetDebugLoc(instruction.0)));
    }

    pub fn block(&self) -> Block {
        Block(ffi!(LLVMGetInsertBlock(self.0)))
    }

    pub fn context(&self) -> Context {
        Context(ffi!(LLVMGetBuilderContext(self.0)))
    }

    pub fn module(&self) -> Module {
        self.block().function().module()
    }

    /// A new block at the end of the current function.
    pub fn new_block(&self, name: &str) -> Block {
        self.context().append_block(self.block().function(), name)
    }

    /// Places an instruction that is in no block.
    pub fn insert(&self, instruction: Value) -> Value {
        ffi!(LLVMInsertIntoBuilder(self.0, instruction.0));
        instruction
    }

    pub fn binary(&self, opcode: Opcode, left: Value, right: Value) -> Value {
        Value(ffi!(LLVMBuildBinOp(self.0, opcode, left.0, right.0, UNNAMED)))
    }

    binary_operations!(add LLVMAdd, sub LLVMSub, mul LLVMMul, udiv LLVMUDiv, urem LLVMURem, shl LLVMShl, lshr LLVMLShr);
    binary_operations!(and LLVMAnd, or LLVMOr, xor LLVMXor, fadd LLVMFAdd, fmul LLVMFMul, fdiv LLVMFDiv);

    pub fn not(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildNot(self.0, value.0, UNNAMED)))
    }

    pub fn fneg(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildFNeg(self.0, value.0, UNNAMED)))
    }

    pub fn freeze(&self, value: Value) -> Value {
        Value(ffi!(LLVMBuildFreeze(self.0, value.0, UNNAMED)))
    }

    pub fn compare(&self, predicate: IntPredicate, left: Value, right: Value) -> Value {
        Value(ffi!(LLVMBuildICmp(self.0, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn equal(&self, left: Value, right: Value) -> Value {
        self.compare(IntPredicate::LLVMIntEQ, left, right)
    }

    /// Unsigned `<`.
    pub fn below(&self, left: Value, right: Value) -> Value {
        self.compare(IntPredicate::LLVMIntULT, left, right)
    }

    pub fn is_not_zero(&self, value: Value) -> Value {
        self.compare(IntPredicate::LLVMIntNE, value, value.ty().zero())
    }

    pub fn compare_floats(&self, predicate: FloatPredicate, left: Value, right: Value) -> Value {
        Value(ffi!(LLVMBuildFCmp(self.0, predicate, left.0, right.0, UNNAMED)))
    }

    pub fn select(&self, condition: Value, then: Value, otherwise: Value) -> Value {
        Value(ffi!(LLVMBuildSelect(self.0, condition.0, then.0, otherwise.0, UNNAMED)))
    }

    pub fn cast(&self, opcode: Opcode, value: Value, to: Type) -> Value {
        Value(ffi!(LLVMBuildCast(self.0, opcode, value.0, to.0, UNNAMED)))
    }

    pub fn bitcast(&self, value: Value, to: Type) -> Value {
        self.cast(Opcode::LLVMBitCast, value, to)
    }

    /// Extends or truncates an integer.
    pub fn resize(&self, value: Value, to: Type, signed: bool) -> Value {
        Value(ffi!(LLVMBuildIntCast2(self.0, value.0, to.0, signed.into(), UNNAMED)))
    }

    /// The same bits as another scalar or vector type, pointers included.
    pub fn reinterpret(&self, value: Value, to: Type) -> Value {
        let address = self.context().int(64);
        match (value.ty().scalar().is_pointer(), to.scalar().is_pointer()) {
            (true, true) => self.cast(Opcode::LLVMAddrSpaceCast, value, to),
            (true, false) => self.bitcast(self.cast(Opcode::LLVMPtrToInt, value, value.ty().with_scalar(address)), to),
            (false, true) => self.cast(Opcode::LLVMIntToPtr, self.bitcast(value, to.with_scalar(address)), to),
            (false, false) => self.bitcast(value, to),
        }
    }

    pub fn alloca(&self, ty: Type) -> Value {
        Value(ffi!(LLVMBuildAlloca(self.0, ty.0, UNNAMED)))
    }

    pub fn load(&self, ty: Type, address: Value) -> Value {
        Value(ffi!(LLVMBuildLoad2(self.0, ty.0, address.0, UNNAMED)))
    }

    pub fn store(&self, value: Value, address: Value) -> Value {
        Value(ffi!(LLVMBuildStore(self.0, value.0, address.0)))
    }

    pub fn gep(&self, ty: Type, base: Value, indices: &[Value]) -> Value {
        Value(ffi!(LLVMBuildGEP2(self.0, ty.0, base.0, indices.as_ptr() as _, indices.len() as u32, UNNAMED)))
    }

    /// `base`, moved by a signed number of bytes.
    pub fn offset(&self, base: Value, bytes: Value) -> Value {
        if bytes.is_zero() && !bytes.ty().is_vector() { base } else { self.gep(self.context().int(8), base, &[bytes]) }
    }

    pub fn offset_by(&self, base: Value, bytes: i64) -> Value {
        self.offset(base, self.context().i64(bytes))
    }

    pub fn extract(&self, vector: Value, index: Value) -> Value {
        Value(ffi!(LLVMBuildExtractElement(self.0, vector.0, index.0, UNNAMED)))
    }

    pub fn lane(&self, vector: Value, index: u32) -> Value {
        self.extract(vector, self.context().i32(index.into()))
    }

    pub fn with_element(&self, vector: Value, element: Value, index: Value) -> Value {
        Value(ffi!(LLVMBuildInsertElement(self.0, vector.0, element.0, index.0, UNNAMED)))
    }

    pub fn with_lane(&self, vector: Value, element: Value, index: u32) -> Value {
        self.with_element(vector, element, self.context().i32(index.into()))
    }

    /// Picks elements from two vectors. A negative index gives poison.
    pub fn shuffle(&self, first: Value, second: Value, indices: impl IntoIterator<Item = i32>) -> Value {
        let int = self.context().int(32);
        let index = |index: i32| if index < 0 { int.poison() } else { int.constant(index.into()) };
        let mask = Value::vector(&indices.into_iter().map(index).collect::<Vec<_>>());
        Value(ffi!(LLVMBuildShuffleVector(self.0, first.0, second.0, mask.0, UNNAMED)))
    }

    pub fn permute(&self, vector: Value, indices: impl IntoIterator<Item = i32>) -> Value {
        self.shuffle(vector, vector.ty().poison(), indices)
    }

    pub fn splat(&self, value: Value, length: u32) -> Value {
        self.permute(self.with_lane(value.ty().vector(1).poison(), value, 0), (0..length).map(|_| 0))
    }

    pub fn member(&self, aggregate: Value, index: u32) -> Value {
        Value(ffi!(LLVMBuildExtractValue(self.0, aggregate.0, index, UNNAMED)))
    }

    pub fn with_member(&self, aggregate: Value, member: Value, index: u32) -> Value {
        Value(ffi!(LLVMBuildInsertValue(self.0, aggregate.0, member.0, index, UNNAMED)))
    }

    pub fn phi(&self, ty: Type, incoming: &[(Value, Block)]) -> Value {
        let phi = Value(ffi!(LLVMBuildPhi(self.0, ty.0, UNNAMED)));
        for &(value, block) in incoming {
            phi.add_incoming(value, block);
        }
        phi
    }

    pub fn call(&self, function: Value, arguments: &[Value]) -> Value {
        let (ty, count) = (function.content_type().0, arguments.len() as u32);
        let call = Value(ffi!(LLVMBuildCall2(self.0, ty, function.0, arguments.as_ptr() as _, count, UNNAMED)));
        call.set_calling_convention(function.calling_convention());
        call
    }

    /// Calls the C function at an address.
    pub fn call_pointer(&self, address: Value, result: Type, arguments: &[Value]) -> Value {
        let ty = result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>());
        Value(ffi!(LLVMBuildCall2(self.0, ty.0, address.0, arguments.as_ptr() as _, arguments.len() as u32, UNNAMED)))
    }

    /// Calls inline assembly.
    pub fn assembly(&self, text: &str, constraints: &str, volatile: bool, result: Type, arguments: &[Value]) -> Value {
        let ty = result.function(&arguments.iter().map(|argument| argument.ty()).collect::<Vec<_>>());
        let assembly = ffi!(LLVMGetInlineAsm(
            ty.0,
            text.as_ptr().cast(),
            text.len(),
            constraints.as_ptr().cast(),
            constraints.len(),
            volatile.into(),
            0,
            llvm_sys::LLVMInlineAsmDialect::LLVMInlineAsmDialectATT,
            0,
        ));
        self.call_pointer(Value(assembly), result, arguments)
    }

    pub fn intrinsic(&self, name: &str, overloads: &[Type], arguments: &[Value]) -> Value {
        self.call(self.module().intrinsic(name, overloads), arguments)
    }

    /// An intrinsic that is overloaded on the type of its first argument alone.
    pub fn math(&self, name: &str, arguments: &[Value]) -> Value {
        self.intrinsic(name, &[arguments[0].ty()], arguments)
    }

    pub fn atomic_update(&self, op: AtomicOp, address: Value, value: Value, ordering: Ordering, scope: u32) -> Value {
        Value(ffi!(LLVMBuildAtomicRMWSyncScope(self.0, op, address.0, value.0, ordering, scope)))
    }

    /// Gives the old value. A failure is relaxed.
    pub fn compare_and_swap(&self, address: Value, [old, new]: [Value; 2], ordering: Ordering, scope: u32) -> Value {
        let relaxed = Ordering::LLVMAtomicOrderingMonotonic;
        let pair = ffi!(LLVMBuildAtomicCmpXchgSyncScope(self.0, address.0, old.0, new.0, ordering, relaxed, scope));
        self.member(Value(pair), 0)
    }

    pub fn fence(&self, ordering: Ordering, scope: u32) {
        ffi!(LLVMBuildFenceSyncScope(self.0, ordering, scope, UNNAMED));
    }

    /// Keeps the optimizer from moving or merging accesses, and costs nothing at run time.
    pub fn compiler_fence(&self) {
        ffi!(LLVMBuildFence(self.0, Ordering::LLVMAtomicOrderingSequentiallyConsistent, 1, UNNAMED));
    }

    pub fn jump(&self, to: Block) -> Value {
        Value(ffi!(LLVMBuildBr(self.0, to.0)))
    }

    pub fn branch(&self, condition: Value, then: Block, otherwise: Block) -> Value {
        Value(ffi!(LLVMBuildCondBr(self.0, condition.0, then.0, otherwise.0)))
    }

    pub fn switch(&self, value: Value, otherwise: Block) -> Value {
        Value(ffi!(LLVMBuildSwitch(self.0, value.0, otherwise.0, 0)))
    }

    pub fn ret(&self, value: Option<Value>) -> Value {
        Value(match value {
            Some(value) => ffi!(LLVMBuildRet(self.0, value.0)),
            None => ffi!(LLVMBuildRetVoid(self.0)),
        })
    }

    pub fn unreachable(&self) -> Value {
        Value(ffi!(LLVMBuildUnreachable(self.0)))
    }
}
