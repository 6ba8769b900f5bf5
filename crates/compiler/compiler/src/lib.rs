//! The Ferrocl compiler: OpenCL C, C++ for OpenCL and SPIR-V in, machine code or PTX out.
//!
//! It runs as a child of the driver, and takes three requests. *Compile* and *link* make portable IR, and *generate*
//! makes one version of one kernel from it.

mod check;
mod clang;
mod compile;
mod cpu;
mod generate;
mod inspect;
pub mod limits;
mod link;
mod native;
mod nvidia;
pub mod options;
mod portable;
mod prepare;
pub mod server;
pub mod shared_object;
mod spirv;

use ferrocl_abi::message::{Cause, Failure, Request, Response};
use ferrocl_llvm::OwnedContext;

/// Answers a request. The context holds all the IR that it made.
pub fn answer(context: &OwnedContext, request: &Request) -> Response {
    let context = **context;
    let result = match request {
        Request::Compile(request) => compile::compile(context, request).map(Response::Built),
        Request::Link(request) => link::link(context, request).map(Response::Built),
        Request::Generate(request) => {
            generate::generate(context, request).map(Response::Generated).map_err(|log| failure(Cause::Program, &log))
        }
    };
    result.unwrap_or_else(Response::Failed)
}

fn failure(cause: Cause, message: &str) -> Failure {
    Failure { cause, log: format!("error: {}\n", message.trim_end()) }
}
