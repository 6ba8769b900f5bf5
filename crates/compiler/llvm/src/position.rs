//! Lines and columns of instructions, and the files that debug information names.

use llvm_sys::core::{LLVMGetNamedMetadataNumOperands, LLVMGetNamedMetadataOperands, LLVMMetadataAsValue};
use llvm_sys::core::{LLVMReplaceMDNodeOperandWith, LLVMValueAsMetadata};
use llvm_sys::debuginfo::*;

use crate::{Context, Module, SourceFile, Value};

/// Both count from one, and zero is unknown. A column counts bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

impl Value {
    /// The place of an instruction, and then that of each call that it was inlined through.
    pub fn positions(self) -> Vec<(SourceFile, Position)> {
        let present = |location: *mut _| (!<*mut _>::is_null(location)).then_some(location);
        let own = present(ffi!(LLVMInstructionGetDebugLoc(self.0)));
        let describe = |at| {
            let position = ffi!(Position { line: LLVMDILocationGetLine(at), column: LLVMDILocationGetColumn(at) });
            (SourceFile(ffi!(LLVMDIScopeGetFile(LLVMDILocationGetScope(at)))), position)
        };
        std::iter::successors(own, |&inner| present(ffi!(LLVMDILocationGetInlinedAt(inner)))).map(describe).collect()
    }

    /// The place in the function's own file. Code from a header counts for the place that calls it.
    pub fn position(self) -> Position {
        let positions = self.positions();
        let own_file = positions.last().map(|&(file, _)| file);
        let is_own = |(file, position): &(SourceFile, Position)| Some(*file) == own_file && position.line > 0;
        positions.into_iter().find(is_own).map(|(_, position)| position).unwrap_or_default()
    }
}

impl SourceFile {
    /// The embedded text, which need not be UTF-8.
    pub fn bytes(self) -> Vec<u8> {
        let mut length = 0;
        let start = ffi!(LLVMDIFileGetSource(self.0, &mut length));
        if length == 0 { Vec::new() } else { ffi!(std::slice::from_raw_parts(start.cast(), length as usize)).to_vec() }
    }

    /// Changes the file for all that refers to it.
    pub fn rename(self, context: Context, name: &str, folder: &str) {
        let node = ffi!(LLVMMetadataAsValue(context.0, self.0));
        for (index, text) in (0..).zip([name, folder]) {
            ffi!(LLVMReplaceMDNodeOperandWith(node, index, LLVMValueAsMetadata(context.metadata_string(text).0)));
        }
    }
}

impl Module {
    /// The file of each compile unit. A debugger looks for relative names in its folder.
    pub fn compile_unit_files(self) -> Vec<SourceFile> {
        let name = c"llvm.dbg.cu".as_ptr();
        let mut units = vec![std::ptr::null_mut(); ffi!(LLVMGetNamedMetadataNumOperands(self.0, name)) as usize];
        ffi!(LLVMGetNamedMetadataOperands(self.0, name, units.as_mut_ptr()));
        units.into_iter().map(|unit| SourceFile(ffi!(LLVMDIScopeGetFile(LLVMValueAsMetadata(unit))))).collect()
    }

    pub fn has_line_tables(self) -> bool {
        self.has_flag("llvm.dbg.cu")
    }
}
