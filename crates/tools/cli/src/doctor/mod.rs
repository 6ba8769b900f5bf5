//! `ferrocl doctor`: follows the way from a program to a device, as the ICD loader does.

mod probe;
mod wheel;
mod wrapped;

use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fmt};

use anyhow::Result;
use ferrocl::{Context, Program};
use ferrocl_jit::compiler::cache::Cache;
use probe::{LOADER, Outcome, probe};
use serde::Serialize;
use wheel::PyOpenCl;

use crate::output::{self, BAD, GOOD, NOTABLE, printable};
use crate::{hosts, install, units};

const VENDORS: &str = "/etc/OpenCL/vendors";

/// Find out why a program sees no OpenCL device, and how to fix it
#[derive(clap::Args)]
#[command(after_help = "The exit status is 1 if programs see no device, or there is another problem.\n\n\
    Example:\n  ferrocl doctor")]
pub struct Arguments {
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[arg(long, hide = true)]
    probe: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Note,
    Problem,
}

#[derive(Serialize)]
struct Check {
    status: Status,
    subject: String,
    finding: String,
    fix: Option<String>,
}

#[derive(Default, Serialize)]
struct Report {
    /// How many the loader offers.
    devices: usize,
    checks: Vec<Check>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        if let Some(library) = self.probe {
            return probe::answer(&library);
        }
        let mut report = Report::default();
        let hosts = hosts::keep_reachable();
        let platforms = report.loader()?;
        report.vendors()?;
        report.wrapped_drivers()?;
        report.ferrocl(platforms.iter().any(|name| name == install::PLATFORM_NAME));
        for hosts::Host { name, finding, fix } in hosts {
            report.add(if fix.is_some() { Status::Problem } else { Status::Ok }, name, finding, fix.as_deref());
        }
        output::print(self.json, &report, write_report)?;
        Ok(ExitCode::from(u8::from(report.checks.iter().any(|check| check.status == Status::Problem))))
    }
}

fn variable(name: &str) -> Option<PathBuf> {
    env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

fn is_icd(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "icd")
}

fn for_shell(path: &Path) -> String {
    format!("'{}'", path.display().to_string().replace('\'', r"'\''"))
}

impl Report {
    fn add(&mut self, status: Status, subject: impl fmt::Display, finding: impl fmt::Display, fix: Option<&str>) {
        let (subject, finding) = (subject.to_string(), finding.to_string());
        self.checks.push(Check { status, subject, finding, fix: fix.map(Into::into) });
    }

    fn problem(&mut self, subject: impl fmt::Display, finding: impl fmt::Display, fix: &str) {
        self.add(Status::Problem, subject, finding, Some(fix));
    }

    /// Gives the platform of each device that programs see.
    fn loader(&mut self) -> Result<Vec<String>> {
        const SUBJECT: &str = "ICD loader";
        if let Some(wheel) = PyOpenCl::beside_us() {
            let finding = format!("this looks at PyOpenCL's own, in {}", wheel.libraries.display());
            self.add(Status::Note, SUBJECT, finding, Some("start other programs with `ferrocl run --`"));
        }
        match probe(LOADER)? {
            Outcome::Unloadable(cause) => {
                self.problem(
                    SUBJECT,
                    cause,
                    "install a loader: ocl-icd-libopencl1 on Debian and Ubuntu, ocl-icd elsewhere",
                );
            }
            Outcome::Failed(cause) => self.problem(SUBJECT, cause, "repair or remove the driver that fails below"),
            Outcome::Devices(devices) if devices.is_empty() => {
                self.problem(SUBJECT, "programs see no device", "repair or register a driver, as below");
            }
            Outcome::Devices(devices) => {
                self.devices = devices.len();
                self.add(
                    Status::Ok,
                    SUBJECT,
                    format!("programs see {}", units::count(devices.len() as u64, "device")),
                    None,
                );
                return Ok(devices.into_iter().map(|(platform, _)| platform).collect());
            }
        }
        Ok(Vec::new())
    }

    fn vendors(&mut self) -> Result<()> {
        let mut place = PathBuf::from(VENDORS);
        for name in ["OPENCL_VENDOR_PATH", "OCL_ICD_VENDORS"] {
            if let Some(path) = variable(name) {
                let finding = format!("the loader looks at {} instead of {}", path.display(), place.display());
                self.add(Status::Note, name, finding, Some(&format!("to see the other drivers: unset {name}")));
                let is_bare_name = is_icd(&path) && path.components().count() == 1;
                place = Some(place.join(&path)).filter(|within| is_bare_name && within.exists()).unwrap_or(path);
            }
        }
        if is_icd(&place) && !place.is_dir() {
            self.icd_file(&place)?;
        } else if variable("OCL_ICD_VENDORS").is_some() && !place.is_dir() {
            self.library("OCL_ICD_VENDORS", place.as_ref())?;
        } else {
            self.folder(&place)?;
        }
        for layer in env::split_paths(&variable("OPENCL_LAYERS").unwrap_or_default()) {
            if layer.is_absolute() && !layer.exists() {
                self.problem("OPENCL_LAYERS", format!("{} is missing", layer.display()), "take it off the list");
            }
        }
        Ok(())
    }

    fn folder(&mut self, folder: &Path) -> Result<()> {
        let listing = fs::read_dir(folder).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
        let mut files: Vec<PathBuf> = match listing {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            Err(error) => {
                self.problem(folder.display(), error, "make it a folder that all users can read");
                return Ok(());
            }
            Ok(files) => files,
        };
        files.sort();
        if !files.iter().any(|file| is_icd(file)) {
            self.add(Status::Note, folder.display(), "no .icd file here registers a driver", None);
        }
        files.iter().filter(|file| is_icd(file)).try_for_each(|file| self.icd_file(file))
    }

    fn icd_file(&mut self, file: &Path) -> Result<()> {
        let mut text = Vec::new();
        let read = fs::metadata(file).and_then(|status| {
            if !status.is_file() {
                return Err(io::Error::other("it is not a file"));
            }
            File::open(file)?.take(libc::PATH_MAX as u64).read_to_end(&mut text)
        });
        let line = text.strip_suffix(b"\n").unwrap_or(&text);
        let name = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(line).trim_ascii();
        let fix = "leave only the library's path in it, on one line";
        match read {
            Err(error) => self.problem(file.display(), error, "make it a file that all users can read, or remove it"),
            Ok(_) if name.is_empty() || name.iter().any(u8::is_ascii_control) => {
                self.problem(file.display(), "it does not name one library", fix);
            }
            Ok(_) if name != line => {
                let finding = "the loader takes its byte-order mark, carriage return or spaces for part of the name";
                self.problem(file.display(), finding, fix);
            }
            Ok(_) => self.library(file.display(), OsStr::from_bytes(name))?,
        }
        Ok(())
    }

    fn library(&mut self, subject: impl fmt::Display, library: &OsStr) -> Result<()> {
        let name = library.display().to_string();
        match probe(library)? {
            Outcome::Devices(devices) if devices.is_empty() => {
                let fix = "if its hardware is present, load the kernel module and check your access to /dev/dri or /dev/nvidia*";
                self.add(Status::Note, subject, format!("{name} loads, but finds no device"), Some(fix));
            }
            Outcome::Devices(devices) => {
                let names: Vec<_> =
                    devices.iter().map(|(platform, device)| format!("{device} on {platform}")).collect();
                self.add(Status::Ok, subject, names.join(", "), None);
            }
            Outcome::Unloadable(cause) => {
                let fix = match cause.split_once(": cannot open shared object file") {
                    Some((missing, _)) if missing == name => {
                        "correct the library's path, or install the driver again".into()
                    }
                    Some((missing, _)) => format!("install {missing}, or add its folder to LD_LIBRARY_PATH"),
                    None => "install a build of the driver for this system, or remove the entry".to_owned(),
                };
                let cause = cause.strip_prefix(&format!("{name}: ")).unwrap_or(&cause);
                self.problem(subject, format!("{name} does not load: {cause}"), &fix);
            }
            Outcome::Failed(cause) => self.problem(subject, format!("{name}: {cause}"), "update or remove this driver"),
        }
        Ok(())
    }

    fn ferrocl(&mut self, is_registered: bool) {
        let build = || -> Result<PathBuf> {
            let devices = install::open_driver()?.devices()?;
            anyhow::ensure!(!devices.is_empty(), "it has no device here; its CPU device needs SSE4.2");
            // The time keeps the cache from answering for a broken compiler.
            Program::build(&Context::new(&devices[..1])?, "kernel void f(global char *c) { *c = __TIME__[0]; }")?;
            install::driver()
        };
        match build() {
            Err(error) => self.problem("Ferrocl", format!("{error:#}").trim(), "install Ferrocl again"),
            Ok(_) if is_registered => self.add(Status::Ok, "Ferrocl", "it is registered, and builds kernels", None),
            Ok(driver) => {
                let register =
                    format!("sudo mkdir -p {VENDORS} && echo {} | sudo tee {VENDORS}/ferrocl.icd", for_shell(&driver));
                let fix = format!("start programs with `ferrocl run --`, or: {register}");
                self.add(Status::Note, "Ferrocl", "it builds kernels, but the loader does not offer it", Some(&fix));
            }
        }
        if let Some(cache) = Cache::get()
            && let Err(error) = cache.check_folder()
            && error.kind() != io::ErrorKind::NotFound
        {
            let fix = format!("chmod go-w {}, or set FERROCL_CACHE_DIR", for_shell(&cache.folder));
            self.add(Status::Note, "Ferrocl's cache", error, Some(&fix));
        }
        for obstacle in ferrocl_cuda::obstacles() {
            self.add(Status::Note, "NVIDIA GPUs", obstacle, None);
        }
        for obstacle in ferrocl_vulkan::obstacles() {
            self.add(Status::Note, "Vulkan GPUs", obstacle, None);
        }
    }
}

fn write_report(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    for Check { status, subject, finding, fix } in &report.checks {
        let (style, word) = match status {
            Status::Ok => (GOOD, "ok"),
            Status::Note => (NOTABLE, "note"),
            Status::Problem => (BAD, "problem"),
        };
        writeln!(out, "{style}{word:7}{style:#}  {}: {}", printable(subject), printable(&finding.replace('\n', " ")))?;
        fix.iter().try_for_each(|fix| writeln!(out, "         fix: {}", printable(fix)))?;
    }
    Ok(())
}
