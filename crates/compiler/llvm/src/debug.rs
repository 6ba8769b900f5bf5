//! Where instructions come from in the source.

use std::ffi::c_char;

use llvm_sys::debuginfo::*;
use llvm_sys::prelude::LLVMMetadataRef;

use crate::{Value, borrowed_text};

/// A source file, as the line tables know it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct SourceFile(pub(crate) LLVMMetadataRef);

impl SourceFile {
    pub fn name(self) -> String {
        self.read(LLVMDIFileGetFilename)
    }

    /// Empty unless the program has embedded it.
    pub fn text(self) -> String {
        self.read(LLVMDIFileGetSource)
    }

    fn read(self, get: unsafe extern "C" fn(LLVMMetadataRef, *mut u32) -> *const c_char) -> String {
        let mut length = 0;
        let start = ffi!(get(self.0, &mut length));
        borrowed_text(start, length as usize)
    }
}

impl Value {
    /// The line in the function's own file, or zero. Code from a header counts for the line that calls it.
    pub fn line(self) -> u32 {
        self.position().line
    }
}
