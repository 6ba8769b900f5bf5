//! Tries a library in a process of its own, since a broken driver may crash or hang.

use std::env;
use std::ffi::OsStr;
use std::io::{self, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;
use ferrocl::{Driver, Error};
use serde::{Deserialize, Serialize};

use super::wheel::PyOpenCl;

/// Stands for the ICD loader: PyOpenCL's in a wheel's environment, and else the system's.
pub const LOADER: &str = "libOpenCL.so.1";
const SECONDS: u32 = 30;

#[derive(Serialize, Deserialize)]
pub enum Outcome {
    /// Each device's platform and name.
    Devices(Vec<(String, String)>),
    /// The system's words.
    Unloadable(String),
    Failed(String),
}

pub fn probe(library: impl AsRef<OsStr>) -> Result<Outcome> {
    let mut command = Command::new(env::current_exe()?);
    command.envs(PyOpenCl::beside_us().map(|wheel| ("PYOPENCL_HOME", wheel.home)));
    let ended = command.args(["doctor", "--probe"]).arg(library).output()?;
    let answer = ended.stdout.split(|&byte| byte == b'\n').find_map(|line| serde_json::from_slice(line).ok());
    Ok(answer.unwrap_or_else(|| match ended.status.signal() {
        Some(libc::SIGALRM) => Outcome::Failed(format!("it does not answer in {SECONDS} s")),
        _ => Outcome::Failed(format!("it ends the program that loads it ({})", ended.status)),
    }))
}

/// The child's side.
pub fn answer(library: &Path) -> Result<ExitCode> {
    // SAFETY: `alarm` has no preconditions.
    unsafe { libc::alarm(SECONDS) };
    let loader = || PyOpenCl::beside_us().map_or(LOADER.into(), |wheel| wheel.loader);
    let driver = if library == Path::new(LOADER) { Driver::loader(loader()) } else { Driver::open(library) };
    let names = |driver: Driver| driver.devices()?.iter().map(|it| Ok((it.platform()?.name()?, it.name()?))).collect();
    let outcome = match driver.and_then(names) {
        Ok(devices) => Outcome::Devices(devices),
        Err(Error::NoDriver { reason, .. }) if reason.contains("no platform") => Outcome::Devices(Vec::new()),
        Err(Error::NoDriver { reason, .. }) => Outcome::Unloadable(reason),
        Err(other) => Outcome::Failed(other.to_string()),
    };
    // The driver may have printed part of a line.
    writeln!(io::stdout(), "\n{}", serde_json::to_string(&outcome)?)?;
    Ok(ExitCode::SUCCESS)
}
