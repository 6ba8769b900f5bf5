//! The Ferrocl compiler: OpenCL C, C++ for OpenCL and SPIR-V in, machine code, PTX or Vulkan's SPIR-V out.
//!
//! It runs as a process of its own, and takes four requests. *Compile* and *link* make portable IR, *estimate* measures
//! a launch, and *generate* makes one version of one kernel. Data flows one way, and a back end imports the middle and
//! nothing of another:
//!
//! ```text
//! front ─ link ─ middle ─┬─ cpu
//!                        └─ gpu ─┬─ nvidia
//!                                └─ vulkan
//! ```
//!
//! The middle and each back end are a list of [named passes](ferrocl_llvm::pipeline), at the top of their `mod.rs`.
//! Each pass has a test in `filetests`.

mod cpu;
mod estimate;
mod front;
mod gpu;
pub mod limits;
mod link;
mod middle;
mod native;
mod nvidia;
mod portable;
pub mod server;
pub mod shared_object;
mod vulkan;

use ferrocl_abi::code::Code;
use ferrocl_abi::message::{Cause, Failure, Generate, Request, Response};
use ferrocl_abi::target::Target;
use ferrocl_llvm::{Context, OwnedContext};
pub use front::options;

/// Answers a request. The context holds all the IR that it made.
pub fn answer(context: &OwnedContext, request: &Request) -> Response {
    let context = **context;
    let result = match request {
        Request::Compile(request) => front::compile::compile(context, request).map(Response::Built),
        Request::Link(request) => link::link(context, request).map(Response::Built),
        Request::Estimate(program, launch) => estimate::work(context, program, launch)
            .map(Response::Estimated)
            .map_err(|log| failure(Cause::Program, &log)),
        Request::Generate(request) => {
            generate(context, request).map(Response::Generated).map_err(|log| failure(Cause::Program, &log))
        }
    };
    result.unwrap_or_else(Response::Failed)
}

fn generate(context: Context, request: &Generate) -> Result<Code, String> {
    let unit = middle::run(context, request)?;
    match request.target {
        Target::Cpu(processor) => cpu::generate(unit, processor, request.format),
        Target::Nvidia { compute_capability } => nvidia::generate(unit, compute_capability, request.format),
        Target::Vulkan(profile) => vulkan::generate(unit, profile, request.format),
    }
}

fn failure(cause: Cause, message: &str) -> Failure {
    Failure { cause, log: format!("error: {}\n", message.trim_end()) }
}
