//! Reading and changing instructions.

use llvm_sys::core::*;

use crate::{AtomicOp, Block, FloatPredicate, IntPredicate, Opcode, Ordering, Type, Value};

impl Value {
    /// The operation, if this is an instruction.
    pub fn opcode(self) -> Option<Opcode> {
        self.is_instruction().then(|| ffi!(LLVMGetInstructionOpcode(self.0)))
    }

    pub fn is(self, opcode: Opcode) -> bool {
        self.opcode() == Some(opcode)
    }

    pub fn block(self) -> Block {
        Block(ffi!(LLVMGetInstructionParent(self.0)))
    }

    pub fn next(self) -> Option<Self> {
        Self::from_nullable(ffi!(LLVMGetNextInstruction(self.0)))
    }

    pub fn previous(self) -> Option<Self> {
        Self::from_nullable(ffi!(LLVMGetPreviousInstruction(self.0)))
    }

    /// A copy that is in no block yet.
    pub fn duplicate(self) -> Self {
        Self(ffi!(LLVMInstructionClone(self.0)))
    }

    pub fn detach(self) -> Self {
        ffi!(LLVMInstructionRemoveFromParent(self.0));
        self
    }

    pub fn metadata(self, kind: &str) -> Option<Self> {
        Self::from_nullable(ffi!(LLVMGetMetadata(self.0, self.context().metadata_kind(kind))))
    }

    pub fn set_metadata(self, kind: &str, node: Option<Self>) {
        let node = node.map_or(std::ptr::null_mut(), |node| node.0);
        ffi!(LLVMSetMetadata(self.0, self.context().metadata_kind(kind), node));
    }

    /// The function that a call names, if this is such a call.
    pub fn callee(self) -> Option<Self> {
        self.is(Opcode::LLVMCall).then(|| Self(ffi!(LLVMGetCalledValue(self.0)))).filter(|callee| callee.is_function())
    }

    /// The text and the constraints, if this is a call of inline assembly.
    pub fn inline_assembly(self) -> Option<(String, String)> {
        if !self.is(Opcode::LLVMCall) {
            return None;
        }
        let assembly = Self::from_nullable(ffi!(LLVMIsAInlineAsm(LLVMGetCalledValue(self.0))))?;
        let [text, constraints] = [LLVMGetInlineAsmAsmString, LLVMGetInlineAsmConstraintString].map(|get| {
            let mut length = 0;
            let start = ffi!(get(assembly.0, &mut length));
            crate::borrowed_text(start, length)
        });
        Some((text, constraints))
    }

    /// Whether a call of inline assembly must run as written, even if nothing uses its results.
    pub fn is_volatile_assembly(self) -> bool {
        ffi!(LLVMGetInlineAsmHasSideEffects(LLVMGetCalledValue(self.0))) != 0
    }

    /// The type that a call takes its function to have.
    pub fn called_type(self) -> Type {
        Type(ffi!(LLVMGetCalledFunctionType(self.0)))
    }

    pub fn arguments(self) -> Vec<Self> {
        self.operands().take(ffi!(LLVMGetNumArgOperands(self.0)) as usize).collect()
    }

    pub fn incoming(self) -> Vec<(Self, Block)> {
        let edge = |index| (self.operand(index), Block(ffi!(LLVMGetIncomingBlock(self.0, index))));
        (0..self.operand_count()).map(edge).collect()
    }

    pub fn incoming_from(self, block: Block) -> Option<Self> {
        (0..self.operand_count())
            .find(|&index| ffi!(LLVMGetIncomingBlock(self.0, index)) == block.0)
            .map(|index| self.operand(index))
    }

    pub fn add_incoming(self, mut value: Self, mut block: Block) {
        ffi!(LLVMAddIncoming(self.0, &mut value.0, &mut block.0, 1));
    }

    /// The condition of a branch that has one.
    pub fn condition(self) -> Option<Self> {
        let conditional = self.is(Opcode::LLVMBr) && ffi!(LLVMIsConditional(self.0)) != 0;
        conditional.then(|| Self(ffi!(LLVMGetCondition(self.0))))
    }

    pub fn add_case(self, value: Self, block: Block) {
        ffi!(LLVMAddCase(self.0, value.0, block.0));
    }

    pub fn int_predicate(self) -> IntPredicate {
        ffi!(LLVMGetICmpPredicate(self.0))
    }

    pub fn float_predicate(self) -> FloatPredicate {
        ffi!(LLVMGetFCmpPredicate(self.0))
    }

    pub fn allocated_type(self) -> Type {
        Type(ffi!(LLVMGetAllocatedType(self.0)))
    }

    /// The type that the first index of a `getelementptr` steps over.
    pub fn indexed_type(self) -> Type {
        Type(ffi!(LLVMGetGEPSourceElementType(self.0)))
    }

    /// The path of an `extractvalue` or `insertvalue`.
    pub fn member_path(self) -> Vec<u32> {
        ffi!(std::slice::from_raw_parts(LLVMGetIndices(self.0), LLVMGetNumIndices(self.0) as usize)).to_vec()
    }

    /// Of a `shufflevector`. Those that do not matter are negative.
    pub fn shuffle_indices(self) -> Vec<i32> {
        (0..ffi!(LLVMGetNumMaskElements(self.0))).map(|at| ffi!(LLVMGetMaskValue(self.0, at))).collect()
    }

    pub fn is_volatile(self) -> bool {
        ffi!(LLVMGetVolatile(self.0)) != 0
    }

    pub fn set_volatile(self, volatile: bool) {
        ffi!(LLVMSetVolatile(self.0, volatile.into()));
    }

    pub fn is_atomic(self) -> bool {
        ffi!(LLVMIsAtomic(self.0)) != 0
    }

    /// For a compare-and-swap, that of its success.
    pub fn ordering(self) -> Ordering {
        let get = if self.is(Opcode::LLVMAtomicCmpXchg) { LLVMGetCmpXchgSuccessOrdering } else { LLVMGetOrdering };
        ffi!(get(self.0))
    }

    /// The [scope](crate::Context::sync_scope) of an atomic instruction.
    pub fn sync_scope(self) -> u32 {
        ffi!(LLVMGetAtomicSyncScopeID(self.0))
    }

    pub fn set_sync_scope(self, scope: u32) {
        ffi!(LLVMSetAtomicSyncScopeID(self.0, scope));
    }

    /// Whether an atomic instruction's scope is the whole system, which is the one without a name.
    pub fn is_seen_by_host(self) -> bool {
        self.sync_scope() == self.context().sync_scope("")
    }

    pub fn set_ordering(self, ordering: Ordering) {
        ffi!(LLVMSetOrdering(self.0, ordering));
    }

    pub fn atomic_op(self) -> AtomicOp {
        ffi!(LLVMGetAtomicRMWBinOp(self.0))
    }

    pub fn is_exact(self) -> bool {
        ffi!(LLVMGetExact(self.0)) != 0
    }

    /// Of a sum, difference, product or shift.
    pub fn has_no_signed_wrap(self) -> bool {
        ffi!(LLVMGetNSW(self.0)) != 0
    }

    pub fn has_no_unsigned_wrap(self) -> bool {
        ffi!(LLVMGetNUW(self.0)) != 0
    }

    /// Whether a `zext` gives the same as a `sext`.
    pub fn is_non_negative(self) -> bool {
        ffi!(LLVMGetNNeg(self.0)) != 0
    }

    /// Whether an `or` has no bit set in both operands.
    pub fn is_disjoint(self) -> bool {
        ffi!(LLVMGetIsDisjoint(self.0)) != 0
    }

    /// Marks a sum, difference, product or shift, unless it has been folded to a constant.
    pub fn without_wrap(self, signed: bool, unsigned: bool) -> Self {
        if self.is_instruction() {
            ffi!(LLVMSetNSW(self.0, signed.into()));
            ffi!(LLVMSetNUW(self.0, unsigned.into()));
        }
        self
    }

    /// Removes the flags that make the result poison where the program's promises do not hold.
    pub fn drop_promises(self) {
        use Opcode::*;
        match self.opcode() {
            Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl | LLVMTrunc) => drop(self.without_wrap(false, false)),
            Some(LLVMUDiv | LLVMSDiv | LLVMLShr | LLVMAShr) => ffi!(LLVMSetExact(self.0, 0)),
            Some(LLVMOr) => ffi!(LLVMSetIsDisjoint(self.0, 0)),
            Some(LLVMZExt | LLVMUIToFP) => ffi!(LLVMSetNNeg(self.0, 0)),
            Some(LLVMICmp) => ffi!(LLVMSetICmpSameSign(self.0, 0)),
            Some(LLVMGetElementPtr) => ffi!(LLVMGEPSetNoWrapFlags(self.0, 0)),
            _ => {}
        }
    }

    /// Takes `nuw` from a `getelementptr`.
    pub fn allow_unsigned_wrap_of_address(self) {
        ffi!(LLVMGEPSetNoWrapFlags(self.0, LLVMGEPGetNoWrapFlags(self.0) & !llvm_sys::LLVMGEPFlagNUW));
    }

    /// Removes all metadata but the source location.
    pub fn keep_only_location(self) {
        let mut count = 0;
        let entries = ffi!(LLVMInstructionGetAllMetadataOtherThanDebugLoc(self.0, &mut count));
        // Despite its name, that function lists the location too, whose kind has a fixed number.
        const LOCATION: u32 = 0;
        let kinds = (0..count as u32).map(|index| ffi!(LLVMValueMetadataEntriesGetKind(entries, index)));
        for kind in kinds.filter(|&kind| kind != LOCATION) {
            ffi!(LLVMSetMetadata(self.0, kind, std::ptr::null_mut()));
        }
        ffi!(LLVMDisposeValueMetadataEntries(entries));
    }

    /// Only for an instruction that has some.
    pub fn clear_fast_math(self) {
        // The C API can only add flags, but a copy that is built anew has none.
        let builder = crate::Builder::before(self);
        let operand = |index| self.operand(index);
        let plain = match self.opcode().expect("only instructions have flags") {
            Opcode::LLVMFCmp => builder.compare_floats(self.float_predicate(), operand(0), operand(1)),
            Opcode::LLVMFNeg => builder.fneg(operand(0)),
            Opcode::LLVMSelect => builder.select(operand(0), operand(1), operand(2)),
            Opcode::LLVMPHI => builder.phi(self.ty(), &self.incoming()),
            Opcode::LLVMCall => match self.callee().filter(|callee| callee.is_declaration()) {
                Some(callee) => builder.call(callee, &self.arguments()),
                None => return,
            },
            opcode if self.operand_count() == 1 => builder.cast(opcode, operand(0), self.ty()),
            opcode => builder.binary(opcode, operand(0), operand(1)),
        };
        self.replace_and_erase(plain);
    }

    /// The `LLVMFastMath*` flags, or zero for any other kind of value.
    pub fn fast_math(self) -> u32 {
        let can = self.is_instruction() && ffi!(LLVMCanValueUseFastMathFlags(self.0)) != 0;
        if can { ffi!(LLVMGetFastMathFlags(self.0)) } else { 0 }
    }
}
