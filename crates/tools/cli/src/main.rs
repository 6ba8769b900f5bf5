//! The `ferrocl` command. Each subcommand is a module with its `Arguments` and their `run`.
//!
//! `build` and `explain` talk to Ferrocl's compiler directly, so a file needs no device. `run`, `explain`, `profile` and
//! `check` start the user's program with variables that choose the driver, the layer or checked kernels, and the last
//! three then read the records that it left. `devices` and `doctor` look at all installed drivers.

mod build;
mod cache;
mod check;
mod child;
mod devices;
mod doctor;
mod explain;
mod hosts;
mod install;
mod output;
mod profile;
mod recording;
mod run;
mod serve;
mod source;
mod table;
mod units;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;

/// Tools for OpenCL programs, on Ferrocl and on other vendors' drivers
#[derive(Parser)]
#[command(name = "ferrocl", version, after_help = "Example:\n  ferrocl run -- clinfo --list")]
enum Command {
    Devices(devices::Arguments),
    Run(run::Arguments),
    Build(build::Arguments),
    Explain(explain::Arguments),
    Profile(profile::Arguments),
    Check(check::Arguments),
    Cache(cache::Arguments),
    Doctor(doctor::Arguments),
    Serve(serve::Arguments),
}

fn main() -> ExitCode {
    let outcome = match Command::parse() {
        Command::Devices(arguments) => arguments.run(),
        Command::Run(arguments) => arguments.run(),
        Command::Build(arguments) => arguments.run(),
        Command::Explain(arguments) => arguments.run(),
        Command::Profile(arguments) => arguments.run(),
        Command::Check(arguments) => arguments.run(),
        Command::Cache(arguments) => arguments.run(),
        Command::Doctor(arguments) => arguments.run(),
        Command::Serve(arguments) => arguments.run(),
    };
    outcome.unwrap_or_else(|error| {
        let reader_left =
            error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe);
        if !reader_left {
            // There is nobody to tell if standard error is closed.
            let _ = writeln!(anstream::stderr(), "ferrocl: {error:#}");
        }
        error.downcast_ref().map_or(ExitCode::FAILURE, child::NotStarted::exit_code)
    })
}
