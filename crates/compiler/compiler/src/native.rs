//! The C++ side of the compiler, in `native/`.

use std::ffi::{CString, c_char, c_void};

use ferrocl_llvm::sys::prelude::{LLVMContextRef, LLVMModuleRef, LLVMValueRef};
use ferrocl_llvm::sys::target_machine::LLVMTargetMachineRef;
use ferrocl_llvm::{Context, Machine, Module, Value};

use crate::front::clang::{Files, extensions};

#[repr(C)]
#[derive(Clone, Copy)]
struct Bytes {
    start: *const u8,
    length: usize,
}

impl From<&[u8]> for Bytes {
    fn from(bytes: &[u8]) -> Self {
        Self { start: bytes.as_ptr(), length: bytes.len() }
    }
}

#[repr(C)]
struct Found {
    content: Bytes,
    identity: u64,
}

unsafe extern "C" {
    fn ferrocl_clang(
        context: LLVMContextRef,
        arguments: *const *const c_char,
        count: usize,
        name: Bytes,
        files: *mut c_void,
        log: *mut c_void,
        uses_time: *mut bool,
    ) -> LLVMModuleRef;
    fn ferrocl_lld(arguments: *const *const c_char, count: usize, log: *mut c_void) -> bool;
    fn ferrocl_link_needed(into: LLVMModuleRef, from: LLVMModuleRef) -> bool;
    fn ferrocl_expand_constant_users(constants: *const LLVMValueRef, count: u32);
    fn ferrocl_renumber_spaces(module: LLVMModuleRef, spaces: *const u32, count: usize);
    fn ferrocl_choose_unrolling(function: LLVMValueRef, budget: u64, array_budget: u64, largest_array: u64);
    fn ferrocl_keep_wrapping_loops_scalar(function: LLVMValueRef);
    fn ferrocl_optimize_without_vector_loops(module: LLVMModuleRef, machine: LLVMTargetMachineRef);
    fn ferrocl_copy_function(function: LLVMValueRef) -> LLVMValueRef;
    fn ferrocl_promote_variables(function: LLVMValueRef);
    fn ferrocl_outline(function: LLVMValueRef, piece: u64, block_weight: u64);
    fn ferrocl_dissolve(function: LLVMValueRef);
    fn ferrocl_drop_variable_records(module: LLVMModuleRef);
    fn ferrocl_strip_debug_info(function: LLVMValueRef);
    fn ferrocl_describe_as_local(variable: LLVMValueRef, address: LLVMValueRef, before: LLVMValueRef);
    fn ferrocl_gather_variables(item: LLVMValueRef) -> LLVMValueRef;
    fn ferrocl_describe_group(group: LLVMValueRef, boundary: LLVMValueRef, show_frame: LLVMValueRef, file: Bytes);
    fn ferrocl_demangle(name: Bytes, result: *mut c_void);
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferrocl_append(vector: &mut Vec<u8>, start: *const u8, length: usize) {
    // SAFETY: the caller passes the bytes of a `std::string`.
    vector.extend_from_slice(unsafe { std::slice::from_raw_parts(start, length) });
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferrocl_open(files: &mut Files, path: Bytes, found: *mut Found) -> i32 {
    // SAFETY: the caller passes the bytes of a `std::string`.
    match files.open(unsafe { std::slice::from_raw_parts(path.start, path.length) }) {
        Ok((identity, content)) => {
            // SAFETY: `found` is the caller's place for the result.
            unsafe { found.write(Found { content: content.into(), identity }) };
            0
        }
        Err(error) => error.raw_os_error(),
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn ferrocl_is_extension(name: Bytes) -> bool {
    // SAFETY: the caller passes the bytes of an identifier.
    extensions::exists(&String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(name.start, name.length) }))
}

/// Calls `write` with a vector that C++ appends to, and returns its text too.
fn with_text<T>(write: impl FnOnce(*mut c_void) -> T) -> (T, String) {
    let mut bytes = Vec::<u8>::new();
    let result = write((&raw mut bytes).cast());
    (result, String::from_utf8_lossy(&bytes).into_owned())
}

fn pointers(arguments: &[CString]) -> Vec<*const c_char> {
    arguments.iter().map(|argument| argument.as_ptr()).collect()
}

pub struct Translation {
    pub module: Option<Module>,
    pub log: String,
    pub uses_time: bool,
}

/// Runs `clang -cc1` on the file `name`.
pub fn clang(context: Context, arguments: &[CString], name: &str, files: &mut Files) -> Translation {
    let (arguments, name, files) = (pointers(arguments), name.as_bytes().into(), (&raw mut *files).cast());
    let mut uses_time = false;
    let (module, log) = with_text(|log| {
        // SAFETY: the arguments are C strings, and the files and the log outlive the call.
        unsafe { ferrocl_clang(context.0, arguments.as_ptr(), arguments.len(), name, files, log, &mut uses_time) }
    });
    Translation { module: (!module.is_null()).then_some(Module(module)), log, uses_time }
}

pub fn lld(arguments: &[CString]) -> Result<(), String> {
    let arguments = pointers(arguments);
    // SAFETY: the arguments are C strings, and the log outlives the call.
    let (linked, log) = with_text(|log| unsafe { ferrocl_lld(arguments.as_ptr(), arguments.len(), log) });
    if linked { Ok(()) } else { Err(log) }
}

/// Moves what `into` declares, and all that this needs, out of `from`, and frees the rest.
pub fn link_needed(into: Module, from: Module) -> Result<(), String> {
    // SAFETY: both modules are alive, and the caller gives up the second.
    if unsafe { ferrocl_link_needed(into.0, from.0) } { Ok(()) } else { Err(into.context().take_errors()) }
}

/// Turns the constant expressions through which instructions use `constants` into instructions.
pub fn expand_constant_users(constants: &[Value]) {
    // SAFETY: a `Value` is the handle itself, and each is a live constant.
    unsafe { ferrocl_expand_constant_users(constants.as_ptr().cast(), constants.len() as u32) };
}

/// Makes address space `n` into `spaces[n]`. All functions and variables are replaced.
pub fn renumber_spaces(module: Module, spaces: &[u32]) {
    // SAFETY: the module is alive, and the list is only read.
    unsafe { ferrocl_renumber_spaces(module.0, spaces.as_ptr(), spaces.len()) };
}

/// Asks for loops to be unrolled completely if they then have at most `budget` instructions, or `array_budget` where
/// they index a private array of at most `largest_array` bytes. Short loops with more steps are unrolled in
/// part.
pub fn choose_unrolling(function: Value, budget: u64, array_budget: u64, largest_array: u64) {
    // SAFETY: the handle is that of a live function.
    unsafe { ferrocl_choose_unrolling(function.0, budget, array_budget, largest_array) };
}

/// LLVM 22's loop vectorizer drops its test that a short counter, such as `(i + 3) % 64`, does not wrap round, if it
/// also tests a longer one.
pub fn keep_wrapping_loops_scalar(function: Value) {
    // SAFETY: the handle is that of a live function.
    unsafe { ferrocl_keep_wrapping_loops_scalar(function.0) };
}

/// Runs `default<O3>` without the loop vectorizer. A GPU gains nothing from it, and it may
/// [lose an index that wraps round](keep_wrapping_loops_scalar).
pub fn optimize_without_vector_loops(module: Module, machine: &Machine) {
    // SAFETY: the handles are those of a live module and machine.
    unsafe { ferrocl_optimize_without_vector_loops(module.0, machine.raw()) };
}

pub fn copy_function(function: Value) -> Value {
    // SAFETY: the handle is that of a live function.
    Value(unsafe { ferrocl_copy_function(function.0) })
}

/// Control must reach all the function's blocks.
pub fn promote_variables(function: Value) {
    // SAFETY: the handle is that of a live function.
    unsafe { ferrocl_promote_variables(function.0) };
}

/// Moves pieces that weigh about `piece` into new functions at the module's end. An instruction weighs one.
pub fn outline(function: Value, piece: u64, block_weight: u64) {
    // SAFETY: the handle is that of a live function.
    unsafe { ferrocl_outline(function.0, piece, block_weight) };
}

/// Inlines all calls of a function that has no other use, and erases it.
pub fn dissolve(function: Value) {
    // SAFETY: the handle is that of a live function.
    unsafe { ferrocl_dissolve(function.0) };
}

/// Leaves only the lines of the debug information in the functions.
pub fn drop_variable_records(module: Module) {
    // SAFETY: the module is alive.
    unsafe { ferrocl_drop_variable_records(module.0) };
}

pub fn strip_debug_info(function: Value) {
    // SAFETY: the handle is that of a live function.
    unsafe { ferrocl_strip_debug_info(function.0) };
}

/// Tells a debugger that the function of `before` finds a variable at `address`, if both have debug information.
pub fn describe_as_local(variable: Value, address: Value, before: Value) {
    // SAFETY: the handles are those of a live variable, pointer and instruction.
    unsafe { ferrocl_describe_as_local(variable.0, address.0, before.0) };
}

/// Moves the variables that have debug information into one `alloca`, which is the function's first instruction.
pub fn gather_variables(item: Value) -> Value {
    // SAFETY: the handle is that of a live function.
    Value(unsafe { ferrocl_gather_variables(item.0) })
}

/// Describes what [`gather_variables`] has moved, and removes the calls of the two markers.
pub fn describe_group(group: Value, boundary: Value, show_frame: Value, file: &str) {
    // SAFETY: the handles are those of live functions, and the name is only read.
    unsafe { ferrocl_describe_group(group.0, boundary.0, show_frame.0, file.as_bytes().into()) };
}

/// A symbol as the source spells it.
pub fn demangle(name: &str) -> String {
    // SAFETY: the name is only read, and the result outlives the call.
    with_text(|result| unsafe { ferrocl_demangle(name.as_bytes().into(), result) }).1
}
