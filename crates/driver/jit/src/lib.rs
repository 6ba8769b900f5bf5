//! The driver's side of the just-in-time (JIT) compiler, shared by all devices.
//!
//! A built program is portable IR. Machine code is made for one kernel at a time, when that is launched, and may rely
//! on [facts](ferrocl_abi::code::Facts) about the launch: its local size, say, or that its buffers do not overlap. So a
//! kernel has several *versions*, and each launch takes the best one whose facts hold.
//!
//! | Module | Job |
//! | --- | --- |
//! | [`versions`] | The state machine of one kernel: choose, compile in the background, fall back, give up |
//! | [`policy`] | Which version to make, and when. It does no I/O and reads no clock |
//! | [`facts`] | What is true of a launch |
//! | [`gpu`] | The accounting and the autotuner that all GPUs share |
//! | [`compiler`] | The client of the compiler process, and the disk cache |
//! | [`journal`] | Tells a profiler when code was made |
//!
//! A device supplies a [`Loader`](versions::Loader), which turns the compiler's output into something that it can run,
//! and says what each launch cost. Autotuning, which picks between equally specialized code by timing it, differs
//! between processors and GPUs: the CPU device has its own.

pub mod compiler;
pub mod facts;
pub mod gpu;
pub mod journal;
pub mod policy;
pub mod versions;
