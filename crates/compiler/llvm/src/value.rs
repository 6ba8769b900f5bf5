//! What all values share, and constants and global variables.

use std::fmt;

use llvm_sys::LLVMValueKind as Kind;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::{Context, Linkage, Module, Opcode, Type, borrowed_text, list, take_message};

/// An instruction, argument, constant, global variable, function or metadata.
#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Value(pub LLVMValueRef);

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(take_message(ffi!(LLVMPrintValueToString(self.0))).trim())
    }
}

impl Value {
    pub fn from_nullable(raw: LLVMValueRef) -> Option<Self> {
        (!raw.is_null()).then_some(Self(raw))
    }

    /// A vector of constants.
    pub fn vector(elements: &[Self]) -> Self {
        Self(ffi!(LLVMConstVector(elements.as_ptr() as _, elements.len() as u32)))
    }

    pub fn ty(self) -> Type {
        Type(ffi!(LLVMTypeOf(self.0)))
    }

    pub fn context(self) -> Context {
        self.ty().context()
    }

    fn kind(self) -> Kind {
        ffi!(LLVMGetValueKind(self.0))
    }

    pub fn name(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMGetValueName2(self.0, &mut length));
        borrowed_text(start, length)
    }

    pub fn set_name(self, name: &str) {
        ffi!(LLVMSetValueName2(self.0, name.as_ptr().cast(), name.len()));
    }

    pub fn is_instruction(self) -> bool {
        self.kind() == Kind::LLVMInstructionValueKind
    }

    pub fn is_argument(self) -> bool {
        self.kind() == Kind::LLVMArgumentValueKind
    }

    pub fn is_function(self) -> bool {
        self.kind() == Kind::LLVMFunctionValueKind
    }

    pub fn is_variable(self) -> bool {
        self.kind() == Kind::LLVMGlobalVariableValueKind
    }

    pub fn is_block(self) -> bool {
        self.kind() == Kind::LLVMBasicBlockValueKind
    }

    pub fn is_constant(self) -> bool {
        ffi!(LLVMIsConstant(self.0)) != 0
    }

    pub fn is_zero(self) -> bool {
        ffi!(LLVMIsNull(self.0)) != 0
    }

    /// Undefined or poison.
    pub fn is_undefined(self) -> bool {
        ffi!(LLVMIsUndef(self.0)) != 0
    }

    /// The operation of a constant expression.
    pub fn constant_opcode(self) -> Option<Opcode> {
        (self.kind() == Kind::LLVMConstantExprValueKind).then(|| ffi!(LLVMGetConstOpcode(self.0)))
    }

    fn is_small_int(self) -> bool {
        self.kind() == Kind::LLVMConstantIntValueKind && self.ty().is_int() && self.ty().bits() <= 64
    }

    /// A constant integer, sign-extended.
    pub fn as_int(self) -> Option<i64> {
        self.is_small_int().then(|| ffi!(LLVMConstIntGetSExtValue(self.0)))
    }

    pub fn as_unsigned(self) -> Option<u64> {
        self.is_small_int().then(|| ffi!(LLVMConstIntGetZExtValue(self.0)))
    }

    pub fn as_float(self) -> Option<f64> {
        (self.kind() == Kind::LLVMConstantFPValueKind).then(|| ffi!(LLVMConstRealGetDouble(self.0, &mut 0)))
    }

    /// The numbers of a constant scalar or vector of floats.
    pub fn as_floats(self) -> Option<Vec<f64>> {
        if self.is_constant() && self.ty().is_vector() {
            (0..self.ty().length() as u32).map(|index| self.member(index)?.as_float()).collect()
        } else {
            self.as_float().map(|number| vec![number])
        }
    }

    /// A member of a constant vector, array or struct.
    pub fn member(self, index: u32) -> Option<Self> {
        Self::from_nullable(ffi!(LLVMGetAggregateElement(self.0, index)))
    }

    pub fn operand_count(self) -> u32 {
        ffi!(LLVMGetNumOperands(self.0)) as u32
    }

    pub fn operand(self, index: u32) -> Self {
        Self(ffi!(LLVMGetOperand(self.0, index)))
    }

    pub fn operands(self) -> impl DoubleEndedIterator<Item = Self> + ExactSizeIterator {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    pub fn set_operand(self, index: u32, value: Self) {
        ffi!(LLVMSetOperand(self.0, index, value.0));
    }

    pub fn replace_operand(self, old: Self, new: Self) {
        for index in (0..self.operand_count()).filter(|&index| self.operand(index) == old) {
            self.set_operand(index, new);
        }
    }

    /// The user of each use, so one may come more than once.
    pub fn users(self) -> Vec<Self> {
        list(ffi!(LLVMGetFirstUse(self.0)), LLVMGetNextUse, |link| Self(ffi!(LLVMGetUser(link))))
    }

    pub fn is_used(self) -> bool {
        !ffi!(LLVMGetFirstUse(self.0)).is_null()
    }

    pub fn replace_uses(self, with: Self) {
        ffi!(LLVMReplaceAllUsesWith(self.0, with.0));
    }

    /// Of a global variable, `alloca`, load, store or atomic instruction.
    pub fn alignment(self) -> u32 {
        ffi!(LLVMGetAlignment(self.0))
    }

    pub fn aligned(self, bytes: u32) -> Self {
        ffi!(LLVMSetAlignment(self.0, bytes));
        self
    }

    /// The text of a metadata string.
    pub fn metadata_text(self) -> Option<String> {
        let mut length = 0;
        let start = ffi!(LLVMGetMDString(self.0, &mut length));
        (!start.is_null()).then(|| borrowed_text(start, length as usize))
    }
}

/// Global variables and functions.
impl Value {
    pub fn module(self) -> Module {
        Module(ffi!(LLVMGetGlobalParent(self.0)))
    }

    /// What a variable holds, or a function's own type.
    pub fn content_type(self) -> Type {
        Type(ffi!(LLVMGlobalGetValueType(self.0)))
    }

    pub fn is_declaration(self) -> bool {
        ffi!(LLVMIsDeclaration(self.0)) != 0
    }

    pub fn linkage(self) -> Linkage {
        ffi!(LLVMGetLinkage(self.0))
    }

    pub fn set_linkage(self, linkage: Linkage) {
        ffi!(LLVMSetLinkage(self.0, linkage));
    }

    /// Makes the symbol visible to the other objects of its library, and to nothing else.
    pub fn share_within_library(self) {
        self.set_linkage(Linkage::LLVMExternalLinkage);
        ffi!(LLVMSetVisibility(self.0, llvm_sys::LLVMVisibility::LLVMHiddenVisibility));
    }

    pub fn initializer(self) -> Option<Self> {
        Self::from_nullable(ffi!(LLVMGetInitializer(self.0)))
    }

    pub fn set_initializer(self, value: Self) {
        ffi!(LLVMSetInitializer(self.0, value.0));
    }

    pub fn is_read_only(self) -> bool {
        ffi!(LLVMIsGlobalConstant(self.0)) != 0
    }

    pub fn set_read_only(self, read_only: bool) {
        ffi!(LLVMSetGlobalConstant(self.0, read_only.into()));
    }

    /// The operands of one kind of metadata.
    pub fn description(self, kind: &str) -> Option<Vec<Self>> {
        let context = self.context();
        let (kind, mut count) = (context.metadata_kind(kind), 0);
        let entries = ffi!(LLVMGlobalCopyAllMetadata(self.0, &mut count));
        let index = (0..count as u32).find(|&index| ffi!(LLVMValueMetadataEntriesGetKind(entries, index)) == kind);
        let node = index.map(|index| ffi!(LLVMValueMetadataEntriesGetMetadata(entries, index)));
        ffi!(LLVMDisposeValueMetadataEntries(entries));
        node.map(|node| Self(ffi!(LLVMMetadataAsValue(context.0, node))).operands().collect())
    }

    /// Makes a C++ definition an ordinary one, once nothing more will be linked with it.
    pub fn leave_comdat(self) {
        ffi!(llvm_sys::comdat::LLVMSetComdat(self.0, std::ptr::null_mut()));
    }

    /// Deletes an instruction, function or variable that nothing uses.
    pub fn erase(self) {
        match self.kind() {
            Kind::LLVMFunctionValueKind => ffi!(LLVMDeleteFunction(self.0)),
            Kind::LLVMGlobalVariableValueKind => ffi!(LLVMDeleteGlobal(self.0)),
            _ => ffi!(LLVMInstructionEraseFromParent(self.0)),
        }
    }

    pub fn replace_and_erase(self, with: Self) {
        self.replace_uses(with);
        self.erase();
    }
}
