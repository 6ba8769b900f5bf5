//! `ferrocl check`: runs a program with checked kernels, and reports what the driver found.

mod suppressions;
mod text;

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result};
use ferrocl::Code;
use ferrocl_abi::wire;
use ferrocl_check::gpu::Gpu;
use ferrocl_check::record::{FailedCall, Finding, Record, Warning};
use ferrocl_check::settings::{self, Settings, Suppression};
use ferrocl_os::settings::CHECK_VARIABLE;
use serde::Serialize;
use tempfile::NamedTempFile;

use crate::output::{self, Destination};
use crate::{child, run};

/// Run a program on Ferrocl's CPU device, and find bad accesses, unset values and races
#[derive(clap::Args)]
#[command(
    after_help = "The report goes to standard error. The exit status is the program's if it fails, and otherwise 1 \
    if there is an error. Notes and warnings leave it alone.\n\nExample:\n  ferrocl check -- python3 -m pytest"
)]
pub struct Arguments {
    #[command(flatten)]
    destination: Destination,
    /// Check only the kernels of this name, which may have wildcards, and run the others at full speed
    #[arg(long = "kernel", value_name = "NAME")]
    kernels: Vec<String>,
    /// Leave out the faults that match "KIND [KERNEL [FILE[:LINE]]]", where * stands for any
    #[arg(long, value_name = "RULE", value_parser = suppressions::parse)]
    suppress: Vec<Suppression>,
    /// Read such rules from a file, one on each line
    #[arg(long, value_name = "FILE")]
    suppressions: Vec<PathBuf>,
    /// End the program at its first fault
    #[arg(long)]
    stop_at_first: bool,
    /// Report work-items that store the same value to one place as a race too
    #[arg(long)]
    same_value_races: bool,
    /// Warn of launches that a GPU would refuse
    #[arg(long, value_name = "GPU", num_args = 0..=1, default_missing_value = "nvidia")]
    gpu_limits: Option<GpuLimits>,
    /// The program and its arguments
    #[arg(required = true, last = true)]
    program: Vec<OsString>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum GpuLimits {
    Nvidia,
    Portable,
}

#[derive(Default, Serialize)]
struct Report {
    launches: u64,
    findings: Vec<Finding>,
    /// How many findings were left out.
    suppressed: u64,
    warnings: Vec<Warning>,
    notes: Vec<Note>,
}

#[derive(Serialize)]
struct Note {
    #[serde(flatten)]
    call: FailedCall,
    /// The name of the code.
    error: String,
    count: u64,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        self.destination.check()?;
        let settings = self.settings()?;
        let mut file = NamedTempFile::with_prefix("ferrocl-").context("cannot make a temporary file")?;
        wire::send(&mut file, &settings).context("cannot write a temporary file")?;
        let mut command = run::on_ferrocl(&self.program)?;
        command.env(settings::VARIABLE, std::path::absolute(file.path())?);
        child::build_from_source(&mut command);
        let (status, records) = child::record(command, CHECK_VARIABLE)?;
        drop(file);

        let report = Report::of(records, &settings);
        self.destination.deliver(&report, text::write_report)?;
        if settings.stops_at_first && !report.findings.is_empty() {
            output::note("the program was stopped at its first fault")?;
        } else if report.launches == 0 {
            let which = if settings.kernels.is_empty() { "on Ferrocl" } else { "that --kernel names" };
            output::note(&format!("the program launched no kernel {which}, so nothing was checked"))?;
        }
        Ok(if status.success() && !report.findings.is_empty() { ExitCode::FAILURE } else { child::end_like(status) })
    }

    fn settings(&self) -> Result<Settings> {
        let mut rules = self.suppress.clone();
        for path in &self.suppressions {
            rules.extend(suppressions::read(path)?);
        }
        Ok(Settings {
            kernels: self.kernels.clone(),
            suppressions: rules,
            stops_at_first: self.stop_at_first,
            has_same_value_races: self.same_value_races,
            gpu: self.gpu_limits.map(|limits| match limits {
                GpuLimits::Nvidia => Gpu::Nvidia,
                GpuLimits::Portable => Gpu::Portable,
            }),
        })
    }
}

impl Report {
    /// What several processes have found counts once.
    fn of(records: impl Iterator<Item = Record>, settings: &Settings) -> Self {
        let (mut report, mut places, mut limits) = (Self::default(), HashSet::new(), HashSet::new());
        for record in records {
            match record {
                Record::Launch => report.launches += 1,
                Record::Found(finding) if !places.insert(finding.place()) => {}
                Record::Found(finding) if settings.suppresses(&finding) => report.suppressed += 1,
                Record::Found(finding) => report.findings.push(*finding),
                Record::Warning(warning) if !limits.insert((warning.kernel.clone(), warning.limit)) => {}
                Record::Warning(warning) => report.warnings.push(warning),
                Record::FailedCall(call) => match report.notes.iter_mut().find(|note| note.call == call) {
                    Some(note) => note.count += 1,
                    None => report.notes.push(Note { error: Code(call.code).to_string(), call, count: 1 }),
                },
            }
        }
        if settings.stops_at_first {
            report.findings.truncate(1);
        }
        report
    }
}
