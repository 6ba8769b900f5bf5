//! Running passes and generating code for a target.

use std::ffi::{CStr, CString};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, Once};

use llvm_sys::core::LLVMSetTarget;
use llvm_sys::error::{LLVMDisposeErrorMessage, LLVMErrorRef, LLVMGetErrorMessage};
use llvm_sys::target::*;
use llvm_sys::target_machine::*;
pub use llvm_sys::target_machine::{LLVMCodeGenFileType as Output, LLVMCodeGenOptLevel as Effort};
use llvm_sys::transforms::pass_builder::*;

use crate::{Module, Value, c_string, take_buffer, take_message};

pub struct Machine {
    raw: LLVMTargetMachineRef,
    triple: CString,
}

/// Sets LLVM's command-line options for the whole process.
pub fn set_options(options: &[&CStr]) {
    static PARSER: Mutex<()> = Mutex::new(());
    let _alone = PARSER.lock();
    let arguments: Vec<_> = [c"ferrocl"].iter().chain(options).map(|option| option.as_ptr()).collect();
    ffi!(llvm_sys::support::LLVMParseCommandLineOptions(arguments.len() as i32, arguments.as_ptr(), null()));
}

fn register_targets() {
    ffi!({
        LLVMInitializeX86TargetInfo();
        LLVMInitializeX86Target();
        LLVMInitializeX86TargetMC();
        LLVMInitializeX86AsmPrinter();
        LLVMInitializeX86AsmParser();
        LLVMInitializeNVPTXTargetInfo();
        LLVMInitializeNVPTXTarget();
        LLVMInitializeNVPTXTargetMC();
        LLVMInitializeNVPTXAsmPrinter();
    });
}

fn register_aarch64() {
    ffi!({
        LLVMInitializeAArch64TargetInfo();
        LLVMInitializeAArch64Target();
        LLVMInitializeAArch64TargetMC();
        LLVMInitializeAArch64AsmPrinter();
    });
}

fn run_passes(passes: &str, run: impl FnOnce(&CStr, LLVMPassBuilderOptionsRef) -> LLVMErrorRef) {
    let options = ffi!(LLVMCreatePassBuilderOptions());
    let error = run(&c_string(passes), options);
    ffi!(LLVMDisposePassBuilderOptions(options));
    if !error.is_null() {
        let message = ffi!(LLVMGetErrorMessage(error));
        let text = ffi!(CStr::from_ptr(message)).to_string_lossy().into_owned();
        ffi!(LLVMDisposeErrorMessage(message));
        panic!("bad pipeline {passes}: {text}");
    }
}

impl Machine {
    /// A machine that generates position-independent code.
    pub fn new(triple: &str, processor: &str, features: &str, effort: Effort) -> Self {
        static REGISTERED: Once = Once::new();
        static REGISTERED_AARCH64: Once = Once::new();
        REGISTERED.call_once(register_targets);
        if triple.starts_with("aarch64") {
            REGISTERED_AARCH64.call_once(register_aarch64);
        }
        let triple = c_string(triple);
        let (mut target, mut message) = (null_mut(), null_mut());
        if ffi!(LLVMGetTargetFromTriple(triple.as_ptr(), &mut target, &mut message)) != 0 {
            panic!("{}", take_message(message));
        }
        let raw = ffi!(LLVMCreateTargetMachine(
            target,
            triple.as_ptr(),
            c_string(processor).as_ptr(),
            c_string(features).as_ptr(),
            effort,
            LLVMRelocMode::LLVMRelocPIC,
            LLVMCodeModel::LLVMCodeModelDefault,
        ));
        Self { raw, triple }
    }

    /// Selects instructions as x86 does. Unoptimized AArch64 code would use GlobalISel, which handles few long vectors.
    pub fn without_global_isel(self) -> Self {
        ffi!(LLVMSetTargetMachineGlobalISel(self.raw, 0));
        self
    }

    pub fn raw(&self) -> LLVMTargetMachineRef {
        self.raw
    }

    /// Gives the module this machine's triple and data layout.
    pub fn adopt(&self, module: Module) {
        ffi!(LLVMSetTarget(module.0, self.triple.as_ptr()));
        let layout = ffi!(LLVMCreateTargetDataLayout(self.raw));
        ffi!(LLVMSetModuleDataLayout(module.0, layout));
        ffi!(LLVMDisposeTargetData(layout));
    }

    /// Runs a pipeline in `opt`'s syntax, with this machine's costs.
    pub fn optimize(&self, module: Module, passes: &str) {
        run_passes(passes, |passes, options| ffi!(LLVMRunPasses(module.0, passes.as_ptr(), self.raw, options)));
    }

    pub fn optimize_function(&self, function: Value, passes: &str) {
        run_passes(passes, |passes, options| {
            ffi!(LLVMRunPassesOnFunction(function.0, passes.as_ptr(), self.raw, options))
        });
    }

    pub fn emit(&self, module: Module, output: Output) -> Result<Vec<u8>, String> {
        let (mut buffer, mut message) = (null_mut(), null_mut());
        if ffi!(LLVMTargetMachineEmitToMemoryBuffer(self.raw, module.0, output, &mut message, &mut buffer)) != 0 {
            return Err(take_message(message));
        }
        let (bytes, errors) = (take_buffer(buffer), module.context().take_errors());
        if errors.is_empty() { Ok(bytes) } else { Err(errors) }
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        ffi!(LLVMDisposeTargetMachine(self.raw));
    }
}

impl Module {
    /// Runs a pipeline in `opt`'s syntax, for no particular machine.
    pub fn optimize(self, passes: &str) {
        run_passes(passes, |passes, options| ffi!(LLVMRunPasses(self.0, passes.as_ptr(), null_mut(), options)));
    }
}

impl Value {
    /// Runs function passes on this function, for no particular machine.
    pub fn optimize(self, passes: &str) {
        run_passes(passes, |passes, options| {
            ffi!(LLVMRunPassesOnFunction(self.0, passes.as_ptr(), null_mut(), options))
        });
    }
}
