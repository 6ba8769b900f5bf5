//! Types, and the constants of a type.

use std::fmt;

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::{Context, TypeKind, Value, take_message};

#[repr(transparent)]
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(pub LLVMTypeRef);

impl fmt::Debug for Type {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&take_message(ffi!(LLVMPrintTypeToString(self.0))))
    }
}

impl Type {
    pub fn context(self) -> Context {
        Context(ffi!(LLVMGetTypeContext(self.0)))
    }

    pub fn kind(self) -> TypeKind {
        ffi!(LLVMGetTypeKind(self.0))
    }

    pub fn is_void(self) -> bool {
        self.kind() == TypeKind::LLVMVoidTypeKind
    }

    pub fn is_int(self) -> bool {
        self.kind() == TypeKind::LLVMIntegerTypeKind
    }

    pub fn is_bool(self) -> bool {
        self.is_int() && self.bits() == 1
    }

    pub fn is_float(self) -> bool {
        matches!(self.kind(), TypeKind::LLVMHalfTypeKind | TypeKind::LLVMFloatTypeKind | TypeKind::LLVMDoubleTypeKind)
    }

    pub fn is_pointer(self) -> bool {
        self.kind() == TypeKind::LLVMPointerTypeKind
    }

    pub fn is_vector(self) -> bool {
        self.kind() == TypeKind::LLVMVectorTypeKind
    }

    pub fn is_array(self) -> bool {
        self.kind() == TypeKind::LLVMArrayTypeKind
    }

    pub fn is_struct(self) -> bool {
        self.kind() == TypeKind::LLVMStructTypeKind
    }

    /// Whether the type can be the element of a vector.
    pub fn is_scalar(self) -> bool {
        self.is_int() || self.is_float() || self.is_pointer()
    }

    /// The width of a scalar or a vector. Pointers have 64 bits on every target.
    pub fn bits(self) -> u32 {
        match self.kind() {
            TypeKind::LLVMIntegerTypeKind => ffi!(LLVMGetIntTypeWidth(self.0)),
            TypeKind::LLVMHalfTypeKind => 16,
            TypeKind::LLVMFloatTypeKind => 32,
            TypeKind::LLVMVectorTypeKind => self.length() as u32 * self.element().bits(),
            _ => 64,
        }
    }

    /// The number of elements of a vector or array, or of fields of a struct.
    pub fn length(self) -> u64 {
        match self.kind() {
            TypeKind::LLVMVectorTypeKind => ffi!(LLVMGetVectorSize(self.0)).into(),
            TypeKind::LLVMArrayTypeKind => ffi!(LLVMGetArrayLength2(self.0)),
            _ => ffi!(LLVMCountStructElementTypes(self.0)).into(),
        }
    }

    pub fn element(self) -> Self {
        Self(ffi!(LLVMGetElementType(self.0)))
    }

    /// The element of a vector, and any other type itself.
    pub fn scalar(self) -> Self {
        if self.is_vector() { self.element() } else { self }
    }

    /// A field of a struct, or the element of an array or vector.
    pub fn member(self, index: u32) -> Self {
        if self.is_struct() { Self(ffi!(LLVMStructGetTypeAtIndex(self.0, index))) } else { self.element() }
    }

    pub fn address_space(self) -> u32 {
        ffi!(LLVMGetPointerAddressSpace(self.0))
    }

    pub fn vector(self, length: u32) -> Self {
        Self(ffi!(LLVMVectorType(self.0, length)))
    }

    pub fn array(self, length: u64) -> Self {
        Self(ffi!(LLVMArrayType2(self.0, length)))
    }

    /// `scalar`, as a vector if this type is one.
    pub fn with_scalar(self, scalar: Self) -> Self {
        if self.is_vector() { scalar.vector(self.length() as u32) } else { scalar }
    }

    /// The type of a function that returns this type.
    pub fn function(self, parameters: &[Self]) -> Self {
        Self(ffi!(LLVMFunctionType(self.0, parameters.as_ptr() as _, parameters.len() as u32, 0)))
    }

    pub fn result(self) -> Self {
        Self(ffi!(LLVMGetReturnType(self.0)))
    }

    pub fn zero(self) -> Value {
        Value(ffi!(LLVMConstNull(self.0)))
    }

    pub fn poison(self) -> Value {
        Value(ffi!(LLVMGetPoison(self.0)))
    }

    pub fn undef(self) -> Value {
        Value(ffi!(LLVMGetUndef(self.0)))
    }

    /// An integer, truncated or sign-extended to this type, in every element if it is a vector.
    pub fn constant(self, value: i64) -> Value {
        let scalar = self.scalar();
        let bits = if scalar.bits() < 64 { value as u64 & ((1 << scalar.bits()) - 1) } else { value as u64 };
        self.repeat(Value(ffi!(LLVMConstInt(scalar.0, bits, (scalar.bits() > 64).into()))))
    }

    pub fn float_constant(self, value: f64) -> Value {
        self.repeat(Value(ffi!(LLVMConstReal(self.scalar().0, value))))
    }

    fn repeat(self, element: Value) -> Value {
        if self.is_vector() { Value::vector(&vec![element; self.length() as usize]) } else { element }
    }
}
