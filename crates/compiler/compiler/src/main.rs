//! The compiler process. The driver starts it; it is not meant to be run by hand.

use std::process::ExitCode;

fn main() -> ExitCode {
    let Err(error) = ferrocl_compiler::server::run();
    eprintln!("ferrocl-compiler: {error}. Only the driver runs this program; `ferrocl build` compiles a file.");
    ExitCode::FAILURE
}
