//! Functions, and the attributes of functions and calls.

use llvm_sys::core::*;
use llvm_sys::debuginfo::{LLVMGetSubprogram, LLVMSetSubprogram};
use llvm_sys::prelude::LLVMAttributeRef;

use crate::{Block, Type, Value, borrowed_text, list};

/// What an attribute describes.
#[derive(Clone, Copy)]
pub enum Place {
    Function,
    Result,
    Parameter(u32),
}

impl Place {
    fn index(self) -> u32 {
        match self {
            Self::Function => u32::MAX,
            Self::Result => 0,
            Self::Parameter(index) => index + 1,
        }
    }
}

fn attribute_kind(name: &str) -> u32 {
    ffi!(LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
}

impl Value {
    pub fn parameters(self) -> Vec<Self> {
        list(ffi!(LLVMGetFirstParam(self.0)), LLVMGetNextParam, Self)
    }

    pub fn parameter(self, index: u32) -> Self {
        Self(ffi!(LLVMGetParam(self.0, index)))
    }

    /// The function that a parameter belongs to.
    pub fn parent_function(self) -> Self {
        Self(ffi!(LLVMGetParamParent(self.0)))
    }

    pub fn blocks(self) -> Vec<Block> {
        list(ffi!(LLVMGetFirstBasicBlock(self.0)), LLVMGetNextBasicBlock, Block)
    }

    pub fn entry(self) -> Block {
        Block(ffi!(LLVMGetEntryBasicBlock(self.0)))
    }

    /// All the instructions of a function.
    pub fn instructions(self) -> Vec<Self> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    pub fn is_intrinsic(self) -> bool {
        ffi!(LLVMGetIntrinsicID(self.0)) != 0
    }

    /// Of a function or a call.
    pub fn set_calling_convention(self, convention: u32) {
        if self.is_function() {
            ffi!(LLVMSetFunctionCallConv(self.0, convention));
        } else {
            ffi!(LLVMSetInstructionCallConv(self.0, convention));
        }
    }

    pub fn calling_convention(self) -> u32 {
        ffi!(LLVMGetFunctionCallConv(self.0))
    }

    /// Gives this function the debug description of `from`, which loses it.
    pub fn take_subprogram(self, from: Self) {
        ffi!(LLVMSetSubprogram(self.0, LLVMGetSubprogram(from.0)));
        from.remove_subprogram();
    }

    pub fn remove_subprogram(self) {
        ffi!(LLVMSetSubprogram(self.0, std::ptr::null_mut()));
    }

    fn attach(self, place: Place, attribute: LLVMAttributeRef) {
        if self.is_function() {
            ffi!(LLVMAddAttributeAtIndex(self.0, place.index(), attribute));
        } else {
            ffi!(LLVMAddCallSiteAttribute(self.0, place.index(), attribute));
        }
    }

    fn attribute(self, place: Place, name: &str) -> Option<LLVMAttributeRef> {
        let get = if self.is_function() { LLVMGetEnumAttributeAtIndex } else { LLVMGetCallSiteEnumAttribute };
        Some(ffi!(get(self.0, place.index(), attribute_kind(name)))).filter(|attribute| !attribute.is_null())
    }

    /// Adds one of LLVM's own attributes to a function or call. `value` is zero for those that take none.
    pub fn add_attribute(self, place: Place, name: &str, value: u64) {
        self.attach(place, ffi!(LLVMCreateEnumAttribute(self.context().0, attribute_kind(name), value)));
    }

    /// Adds an attribute such as `byval`.
    pub fn add_type_attribute(self, place: Place, name: &str, ty: Type) {
        self.attach(place, ffi!(LLVMCreateTypeAttribute(self.context().0, attribute_kind(name), ty.0)));
    }

    pub fn remove_attribute(self, place: Place, name: &str) {
        let remove = if self.is_function() { LLVMRemoveEnumAttributeAtIndex } else { LLVMRemoveCallSiteEnumAttribute };
        ffi!(remove(self.0, place.index(), attribute_kind(name)));
    }

    pub fn has_attribute(self, place: Place, name: &str) -> bool {
        self.attribute(place, name).is_some()
    }

    pub fn attribute_value(self, place: Place, name: &str) -> Option<u64> {
        self.attribute(place, name).map(|attribute| ffi!(LLVMGetEnumAttributeValue(attribute)))
    }

    /// The type in an attribute such as `byval`.
    pub fn attribute_type(self, place: Place, name: &str) -> Option<Type> {
        self.attribute(place, name).map(|attribute| Type(ffi!(LLVMGetTypeAttributeValue(attribute))))
    }

    /// Adds a `"key"="value"` attribute to a function or call.
    pub fn set_property(self, key: &str, value: &str) {
        let (context, key_length, length) = (self.context().0, key.len() as u32, value.len() as u32);
        let attribute =
            ffi!(LLVMCreateStringAttribute(context, key.as_ptr().cast(), key_length, value.as_ptr().cast(), length));
        self.attach(Place::Function, attribute);
    }

    pub fn property(self, key: &str) -> Option<String> {
        let get = if self.is_function() { LLVMGetStringAttributeAtIndex } else { LLVMGetCallSiteStringAttribute };
        let attribute = ffi!(get(self.0, u32::MAX, key.as_ptr().cast(), key.len() as u32));
        (!attribute.is_null()).then(|| {
            let mut length = 0;
            let start = ffi!(LLVMGetStringAttributeValue(attribute, &mut length));
            borrowed_text(start, length as usize)
        })
    }

    /// Adds a function for code that is made from this one's. It has the same denormal mode, without which an optimizer
    /// would fold the code in another way.
    pub fn add_derived_function(self, name: &str, ty: Type) -> Value {
        let function = self.module().add_function(name, ty);
        for key in ["denormal-fp-math", "denormal-fp-math-f32"] {
            if let Some(mode) = self.property(key) {
                function.set_property(key, &mode);
            }
        }
        function
    }

    pub fn remove_property(self, key: &str) {
        let remove =
            if self.is_function() { LLVMRemoveStringAttributeAtIndex } else { LLVMRemoveCallSiteStringAttribute };
        ffi!(remove(self.0, u32::MAX, key.as_ptr().cast(), key.len() as u32));
    }
}
