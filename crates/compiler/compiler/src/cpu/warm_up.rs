//! Runs the code generator once on another core, while Clang reads a process's first program.
//!
//! Its first use registers its passes and faults in its pages, which is half of a short kernel's quick compile.

use std::thread::{self, JoinHandle};

use ferrocl_abi::code::Tier;
use ferrocl_abi::target::CpuLevel;
use ferrocl_llvm::{Output, OwnedContext};

use super::{arch, optimize};

const USUAL_LEVEL: CpuLevel = if cfg!(target_arch = "aarch64") { CpuLevel::Armv82 } else { CpuLevel::V3 };

const KERNEL: &str = "
define void @warm_up(ptr %data, i64 %count, <8 x i1> %mask) {
entry:
  br label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %place = getelementptr <8 x i32>, ptr %data, i64 %index
  %old = load <8 x i32>, ptr %place
  %square = mul <8 x i32> %old, %old
  %new = select <8 x i1> %mask, <8 x i32> %square, <8 x i32> %old
  store <8 x i32> %new, ptr %place
  %next = add i64 %index, 1
  %is_done = icmp eq i64 %next, %count
  br i1 %is_done, label %end, label %loop
end:
  ret void
}";

/// The thread must be joined before the next compile for any target. None if it would not run beside this one.
pub fn start() -> Option<JoinHandle<()>> {
    if thread::available_parallelism().ok()?.get() == 1 {
        return None;
    }
    optimize::set_usual_options();
    let compile = || {
        let (context, machine) = (OwnedContext::default(), arch::machine(USUAL_LEVEL, Tier::Quick));
        let module = context.parse(KERNEL.as_bytes()).expect("the IR is valid");
        machine.adopt(module);
        machine.optimize(module, optimize::QUICK_GROUP);
        drop(machine.emit(module, Output::LLVMObjectFile));
    };
    thread::Builder::new().spawn(compile).ok()
}
