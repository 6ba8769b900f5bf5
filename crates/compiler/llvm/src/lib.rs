//! The parts of LLVM's C API that the compiler uses, as methods on copyable handles.
//!
//! Handles are not checked: each must belong to a living [`Context`] and be of the kind that the method names. That is
//! acceptable here alone, because the compiler is a process of its own whose crash is a build error.

/// Calls into LLVM. It is private, since the contract above is all that makes it sound.
macro_rules! ffi {
    ($call:expr) => {{
        // SAFETY: handles are live and of the right kind, by this crate's contract.
        #[allow(unused_unsafe, clippy::macro_metavars_in_unsafe)]
        let result = unsafe { $call };
        result
    }};
}

mod block;
mod builder;
mod context;
mod debug;
mod function;
mod instruction;
mod machine;
mod module;
pub mod pipeline;
mod position;
mod types;
mod value;

use std::ffi::{CStr, CString, c_char};

pub use block::Block;
pub use builder::Builder;
pub use context::{Context, OwnedContext};
pub use debug::SourceFile;
pub use function::Place;
pub use llvm_sys as sys;
pub use llvm_sys::{
    LLVMAtomicOrdering as Ordering, LLVMAtomicRMWBinOp as AtomicOp, LLVMIntPredicate as IntPredicate,
    LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMRealPredicate as FloatPredicate, LLVMTypeKind as TypeKind,
};
pub use machine::{Effort, Machine, Output, set_options};
pub use module::Module;
pub use position::Position;
pub use types::Type;
pub use value::Value;

const UNNAMED: *const c_char = c"".as_ptr();

fn c_string(text: &str) -> CString {
    CString::new(text).expect("names hold no NUL")
}

fn borrowed_text(start: *const c_char, length: usize) -> String {
    if length == 0 {
        return String::new();
    }
    String::from_utf8_lossy(ffi!(std::slice::from_raw_parts(start.cast(), length))).into_owned()
}

fn take_message(message: *mut c_char) -> String {
    let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
    ffi!(sys::core::LLVMDisposeMessage(message));
    text
}

fn take_buffer(buffer: sys::prelude::LLVMMemoryBufferRef) -> Vec<u8> {
    use sys::core::{LLVMDisposeMemoryBuffer, LLVMGetBufferSize, LLVMGetBufferStart};
    let bytes = ffi!(std::slice::from_raw_parts(LLVMGetBufferStart(buffer).cast(), LLVMGetBufferSize(buffer))).to_vec();
    ffi!(LLVMDisposeMemoryBuffer(buffer));
    bytes
}

/// Walks one of LLVM's linked lists. The result is a snapshot, so the list may change while it is read.
fn list<T, H>(first: *mut T, next: unsafe extern "C" fn(*mut T) -> *mut T, wrap: fn(*mut T) -> H) -> Vec<H> {
    let live = |item: *mut T| (!item.is_null()).then_some(item);
    std::iter::successors(live(first), |&item| live(ffi!(next(item)))).map(wrap).collect()
}

/// `llvm::PassPluginLibraryInfo`.
#[repr(C)]
struct Plugin {
    version: u32,
    name: *const c_char,
    release: *const c_char,
    register: extern "C" fn(*mut ()),
    before_code_generation: usize,
}

/// Debian's LLVM refers to Polly, which it does not ship as a static library.
#[unsafe(export_name = "_Z18getPollyPluginInfov")]
extern "C" fn polly_plugin() -> Plugin {
    extern "C" fn register(_: *mut ()) {}
    Plugin { version: 2, name: UNNAMED, release: UNNAMED, register, before_code_generation: 0 }
}
