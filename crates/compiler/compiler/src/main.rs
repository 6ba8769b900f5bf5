//! The compiler process. The driver starts it; it is not meant to be run by hand.

use std::process::ExitCode;

/// Constructors with a priority run before those without, such as LLVM's.
#[used]
// SAFETY: the section is a list of such functions, and this one needs only the C library.
#[unsafe(link_section = ".init_array.00101")]
static FORK_EARLY: extern "C" fn() = ferrocl_compiler::server::fork_early;

fn main() -> ExitCode {
    let Err(error) = ferrocl_compiler::server::run();
    eprintln!("ferrocl-compiler: {error}. Only the driver runs this program; `ferrocl build` compiles a file.");
    ExitCode::FAILURE
}
