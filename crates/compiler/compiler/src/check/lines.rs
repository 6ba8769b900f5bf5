//! The source lines of instructions, with their text where the program has kept it.

use std::collections::HashMap;
use std::ffi::c_char;
use std::slice;

use ferrocl_abi::check::Line;
use ferrocl_llvm::sys::debuginfo::*;
use ferrocl_llvm::sys::prelude::LLVMMetadataRef;
use ferrocl_llvm::{Value, ffi};

/// Characters.
const LONGEST_TEXT: usize = 200;

#[derive(Default)]
pub struct Lines {
    list: Vec<Line>,
    indices: HashMap<(Option<LLVMMetadataRef>, u32), u32>,
    texts: HashMap<LLVMMetadataRef, HashMap<u32, String>>,
}

impl Lines {
    pub fn index_of(&mut self, instruction: Value) -> u32 {
        let (file, line) = instruction.locations().first().map_or((None, 0), |&(file, line)| (Some(file), line));
        *self.indices.entry((file, line)).or_insert_with(|| {
            let describe = |file| {
                let texts = self.texts.entry(file).or_insert_with(|| by_number(&text(file, LLVMDIFileGetSource)));
                Line { file: text(file, LLVMDIFileGetFilename), line, source: texts.get(&line).cloned() }
            };
            self.list.push(file.map(describe).unwrap_or_default());
            self.list.len() as u32 - 1
        })
    }

    pub fn into_list(self) -> Vec<Line> {
        self.list
    }
}

fn text(file: LLVMMetadataRef, get: unsafe extern "C" fn(LLVMMetadataRef, *mut u32) -> *const c_char) -> String {
    let mut length = 0;
    let start = ffi!(get(file, &mut length));
    if length == 0 {
        return String::new();
    }
    String::from_utf8_lossy(ffi!(slice::from_raw_parts(start.cast(), length as usize))).into_owned()
}

/// Numbers lines as the preprocessor does.
fn by_number(source: &str) -> HashMap<u32, String> {
    let (mut lines, mut number) = (HashMap::new(), 1_u32);
    for line in source.lines().map(str::trim) {
        lines.insert(number, line.chars().take(LONGEST_TEXT).collect());
        let stated = line.strip_prefix("#line").and_then(|rest| rest.split_whitespace().next()?.parse().ok());
        number = stated.unwrap_or(number.saturating_add(1));
    }
    lines
}
