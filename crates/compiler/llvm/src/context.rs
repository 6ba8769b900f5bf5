//! Contexts, and the types and modules that they make.

use std::ffi::c_void;
use std::ops::Deref;
use std::ptr::null_mut;

use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::{Block, Builder, Module, Type, Value, c_string, take_message};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Context(pub LLVMContextRef);

/// Frees the context, with all its modules, when dropped.
pub struct OwnedContext(Context);

impl Default for OwnedContext {
    fn default() -> Self {
        // Without a handler, LLVM exits on the first error.
        extern "C" fn keep_error(info: LLVMDiagnosticInfoRef, errors: *mut c_void) {
            if ffi!(LLVMGetDiagInfoSeverity(info)) == LLVMDiagnosticSeverity::LLVMDSError {
                ffi!(&mut *errors.cast::<Vec<String>>()).push(take_message(ffi!(LLVMGetDiagInfoDescription(info))));
            }
        }
        let context = ffi!(LLVMContextCreate());
        let errors = Box::into_raw(Box::<Vec<String>>::default());
        ffi!(LLVMContextSetDiagnosticHandler(context, Some(keep_error), errors.cast()));
        Self(Context(context))
    }
}

impl Deref for OwnedContext {
    type Target = Context;

    fn deref(&self) -> &Context {
        &self.0
    }
}

impl Drop for OwnedContext {
    fn drop(&mut self) {
        let errors = self.errors();
        ffi!(LLVMContextDispose(self.0.0));
        drop(ffi!(Box::from_raw(errors)));
    }
}

impl Context {
    fn errors(self) -> *mut Vec<String> {
        ffi!(LLVMContextGetDiagnosticContext(self.0)).cast()
    }

    /// The errors that LLVM has reported since the last call.
    pub fn take_errors(self) -> String {
        std::mem::take(ffi!(&mut *self.errors())).join("\n")
    }

    pub fn module(self, name: &str) -> Module {
        Module(ffi!(LLVMModuleCreateWithNameInContext(c_string(name).as_ptr(), self.0)))
    }

    /// Reads bitcode or IR text whole.
    pub fn parse(self, bytes: &[u8]) -> Result<Module, String> {
        let buffer =
            ffi!(LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), c"ir".as_ptr()));
        let (mut module, mut message) = (null_mut(), null_mut());
        let failed = ffi!(llvm_sys::ir_reader::LLVMParseIRInContext2(self.0, buffer, &mut module, &mut message));
        ffi!(LLVMDisposeMemoryBuffer(buffer));
        if failed == 0 { Ok(Module(module)) } else { Err(take_message(message)) }
    }

    /// Reads bitcode, leaving each function's body until it is linked.
    pub fn parse_lazily(self, bytes: &[u8]) -> Result<Module, String> {
        let buffer =
            ffi!(LLVMCreateMemoryBufferWithMemoryRangeCopy(bytes.as_ptr().cast(), bytes.len(), c"ir".as_ptr()));
        let mut module = null_mut();
        let failed = ffi!(llvm_sys::bit_reader::LLVMGetBitcodeModuleInContext2(self.0, buffer, &mut module));
        if failed == 0 { Ok(Module(module)) } else { Err(self.take_errors()) }
    }

    pub fn builder(self) -> Builder {
        Builder(ffi!(LLVMCreateBuilderInContext(self.0)))
    }

    pub fn append_block(self, function: Value, name: &str) -> Block {
        Block(ffi!(LLVMAppendBasicBlockInContext(self.0, function.0, c_string(name).as_ptr())))
    }

    pub fn void(self) -> Type {
        Type(ffi!(LLVMVoidTypeInContext(self.0)))
    }

    pub fn int(self, bits: u32) -> Type {
        Type(ffi!(LLVMIntTypeInContext(self.0, bits)))
    }

    pub fn half(self) -> Type {
        Type(ffi!(LLVMHalfTypeInContext(self.0)))
    }

    pub fn float(self) -> Type {
        Type(ffi!(LLVMFloatTypeInContext(self.0)))
    }

    pub fn double(self) -> Type {
        Type(ffi!(LLVMDoubleTypeInContext(self.0)))
    }

    pub fn pointer(self, address_space: u32) -> Type {
        Type(ffi!(LLVMPointerTypeInContext(self.0, address_space)))
    }

    pub fn structure(self, fields: &[Type], packed: bool) -> Type {
        Type(ffi!(LLVMStructTypeInContext(self.0, fields.as_ptr() as _, fields.len() as u32, packed.into())))
    }

    pub fn bool(self, value: bool) -> Value {
        self.int(1).constant(value.into())
    }

    pub fn i32(self, value: i64) -> Value {
        self.int(32).constant(value)
    }

    pub fn i64(self, value: i64) -> Value {
        self.int(64).constant(value)
    }

    /// A constant array of bytes, with no terminator added.
    pub fn bytes(self, bytes: &[u8]) -> Value {
        Value(ffi!(LLVMConstStringInContext2(self.0, bytes.as_ptr().cast(), bytes.len(), 1)))
    }

    /// The number of a scope of atomic operations, such as `workgroup`.
    pub fn sync_scope(self, name: &str) -> u32 {
        ffi!(LLVMGetSyncScopeID(self.0, name.as_ptr().cast(), name.len()))
    }

    pub fn metadata_kind(self, name: &str) -> u32 {
        ffi!(LLVMGetMDKindIDInContext(self.0, name.as_ptr().cast(), name.len() as u32))
    }

    pub fn metadata_string(self, text: &str) -> Value {
        Value(ffi!(LLVMMetadataAsValue(self.0, LLVMMDStringInContext2(self.0, text.as_ptr().cast(), text.len()))))
    }

    /// The `llvm.loop` node for one property. Such a node is its own first operand.
    pub fn loop_properties(self, property: &[Value]) -> Value {
        let placeholder = ffi!(llvm_sys::debuginfo::LLVMTemporaryMDNode(self.0, std::ptr::null_mut(), 0));
        let mut operands = [placeholder, ffi!(LLVMValueAsMetadata(self.metadata_node(property).0))];
        let node = ffi!(LLVMMDNodeInContext2(self.0, operands.as_mut_ptr(), operands.len()));
        ffi!(llvm_sys::debuginfo::LLVMMetadataReplaceAllUsesWith(placeholder, node));
        Value(ffi!(LLVMMetadataAsValue(self.0, node)))
    }

    pub fn metadata_node(self, operands: &[Value]) -> Value {
        let mut operands: Vec<_> = operands.iter().map(|operand| ffi!(LLVMValueAsMetadata(operand.0))).collect();
        Value(ffi!(LLVMMetadataAsValue(self.0, LLVMMDNodeInContext2(self.0, operands.as_mut_ptr(), operands.len()))))
    }
}
