//! Modules.

use std::ffi::CStr;
use std::fmt;
use std::ptr::null_mut;

use llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use llvm_sys::core::*;
use llvm_sys::prelude::*;
use llvm_sys::target::*;

use crate::{Context, Type, Value, c_string, list, take_buffer, take_message};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Module(pub LLVMModuleRef);

impl fmt::Display for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&take_message(ffi!(LLVMPrintModuleToString(self.0))))
    }
}

impl Module {
    pub fn context(self) -> Context {
        Context(ffi!(LLVMGetModuleContext(self.0)))
    }

    pub fn bitcode(self) -> Vec<u8> {
        take_buffer(ffi!(llvm_sys::bit_writer::LLVMWriteBitcodeToMemoryBuffer(self.0)))
    }

    pub fn verify(self) -> Result<(), String> {
        let mut message = null_mut();
        let broken = ffi!(LLVMVerifyModule(self.0, LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut message));
        let message = take_message(message);
        if broken == 0 { Ok(()) } else { Err(message) }
    }

    /// Moves `other` into this module.
    pub fn link(self, other: Self) -> Result<(), String> {
        let failed = ffi!(llvm_sys::linker::LLVMLinkModules2(self.0, other.0));
        if failed == 0 { Ok(()) } else { Err(self.context().take_errors()) }
    }

    pub fn strip_debug_info(self) {
        ffi!(llvm_sys::debuginfo::LLVMStripModuleDebugInfo(self.0));
    }

    /// Adds named metadata with no operands.
    pub fn set_flag(self, name: &str) {
        ffi!(LLVMGetOrInsertNamedMetadata(self.0, c_string(name).as_ptr(), name.len()));
    }

    pub fn has_flag(self, name: &str) -> bool {
        !ffi!(LLVMGetNamedMetadata(self.0, c_string(name).as_ptr(), name.len())).is_null()
    }

    /// The assembly that stands outside any function.
    pub fn assembly(self) -> String {
        let mut length = 0;
        let start = ffi!(LLVMGetModuleInlineAsm(self.0, &mut length));
        crate::borrowed_text(start, length)
    }

    pub fn triple(self) -> String {
        ffi!(CStr::from_ptr(LLVMGetTarget(self.0))).to_string_lossy().into_owned()
    }

    pub fn functions(self) -> Vec<Value> {
        list(ffi!(LLVMGetFirstFunction(self.0)), LLVMGetNextFunction, Value)
    }

    pub fn defined_functions(self) -> impl Iterator<Item = Value> {
        self.functions().into_iter().filter(|function| !function.is_declaration())
    }

    /// Those of each function are listed when it is reached, so the ones that are met may be replaced.
    pub fn instructions(self) -> impl Iterator<Item = Value> {
        self.functions().into_iter().flat_map(Value::instructions)
    }

    pub fn function(self, name: &str) -> Option<Value> {
        Value::from_nullable(ffi!(LLVMGetNamedFunctionWithLength(self.0, name.as_ptr().cast(), name.len())))
    }

    pub fn add_function(self, name: &str, ty: Type) -> Value {
        Value(ffi!(LLVMAddFunction(self.0, c_string(name).as_ptr(), ty.0)))
    }

    /// The function of this name, which is declared if there is none.
    pub fn declare(self, name: &str, ty: Type) -> Value {
        self.function(name).unwrap_or_else(|| self.add_function(name, ty))
    }

    /// The calls of the function of this name.
    pub fn calls(self, name: &str) -> Vec<Value> {
        self.function(name).map(Value::users).unwrap_or_default()
    }

    /// The intrinsic `name`, given without suffixes, for the types on which it is overloaded.
    pub fn intrinsic(self, name: &str, overloads: &[Type]) -> Value {
        let id = ffi!(LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len()));
        assert_ne!(id, 0, "no intrinsic {name}");
        Value(ffi!(LLVMGetIntrinsicDeclaration(self.0, id, overloads.as_ptr() as _, overloads.len())))
    }

    pub fn variables(self) -> Vec<Value> {
        list(ffi!(LLVMGetFirstGlobal(self.0)), LLVMGetNextGlobal, Value)
    }

    pub fn variable(self, name: &str) -> Option<Value> {
        Value::from_nullable(ffi!(LLVMGetNamedGlobalWithLength(self.0, name.as_ptr().cast(), name.len())))
    }

    pub fn add_variable(self, name: &str, ty: Type, address_space: u32) -> Value {
        Value(ffi!(LLVMAddGlobalInAddressSpace(self.0, ty.0, c_string(name).as_ptr(), address_space)))
    }

    fn layout(self) -> LLVMTargetDataRef {
        ffi!(LLVMGetModuleDataLayout(self.0))
    }

    /// The distance between two elements of an array.
    pub fn size_of(self, ty: Type) -> u64 {
        ffi!(LLVMABISizeOfType(self.layout(), ty.0))
    }

    /// The bytes that a store writes.
    pub fn stored_size_of(self, ty: Type) -> u64 {
        ffi!(LLVMStoreSizeOfType(self.layout(), ty.0))
    }

    pub fn alignment_of(self, ty: Type) -> u32 {
        ffi!(LLVMABIAlignmentOfType(self.layout(), ty.0))
    }

    /// The offset of a field of a struct, or of an element of an array or vector.
    pub fn offset_of(self, ty: Type, index: u32) -> u64 {
        if ty.is_struct() {
            ffi!(LLVMOffsetOfElement(self.layout(), ty.0, index))
        } else {
            self.size_of(ty.element()) * u64::from(index)
        }
    }
}
