//! `ferrocl run`: starts a program with Ferrocl as its only driver.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

use anyhow::Result;

use crate::child::{self, NotStarted};
use crate::install;

/// Run a program with Ferrocl as its only OpenCL driver, with nothing installed
#[derive(clap::Args)]
#[command(after_help = "Example:\n  ferrocl run -- python3 simulate.py --steps 100")]
pub struct Arguments {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    program: Vec<OsString>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        let mut command = on_ferrocl(&self.program)?;
        let cause = command.exec();
        Err(NotStarted::new(&command, cause).into())
    }
}

pub fn on_ferrocl(program: &[OsString]) -> Result<Command> {
    let (mut command, driver) = (child::command(program), install::driver()?);
    // The ocl-icd loader takes a library in the first. Khronos's finds no folder there, and reads the second.
    command.env("OCL_ICD_VENDORS", &driver).env("OCL_ICD_FILENAMES", &driver);
    Ok(command)
}
