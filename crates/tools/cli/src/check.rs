//! `ferrocl check`: runs a program with checked kernels, and reports what the driver found.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use ferrocl_abi::check::Space;
use ferrocl_check::record::{Buffer, Finding, Record, Witness};
use ferrocl_os::settings::CHECK_VARIABLE;
use serde::Serialize;

use crate::output::{self, BAD, BOLD, Destination, FAINT, GOOD, printable};
use crate::units::count;
use crate::{child, run};

/// Run a program on Ferrocl's CPU device, and find bad accesses, data races and divergent barriers in its kernels
#[derive(clap::Args)]
#[command(
    after_help = "The report goes to standard error. The exit status is the program's if it fails, and otherwise 1 \
    if anything was found.\n\nExample:\n  ferrocl check -- python3 -m pytest"
)]
pub struct Arguments {
    #[command(flatten)]
    destination: Destination,
    /// The program and its arguments
    #[arg(required = true, last = true)]
    program: Vec<OsString>,
}

#[derive(Default, Serialize)]
struct Report {
    launches: u64,
    findings: Vec<Finding>,
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        self.destination.check()?;
        let mut command = run::on_ferrocl(&self.program)?;
        // The binaries in PyOpenCL's cache were built without source lines.
        command.env("PYOPENCL_NO_CACHE", "1");
        let (status, records) = child::record(command, CHECK_VARIABLE)?;
        let (mut report, mut places) = (Report::default(), HashSet::new());
        for record in records {
            match record {
                Record::Launch => report.launches += 1,
                Record::Found(finding) => report.findings.extend(places.insert(finding.place()).then_some(*finding)),
            }
        }
        self.destination.deliver(&report, write_report)?;
        if report.launches == 0 {
            output::note("the program launched no kernel on Ferrocl, so nothing was checked")?;
        }
        Ok(if status.success() && !report.findings.is_empty() { ExitCode::FAILURE } else { child::end_like(status) })
    }
}

fn write_report(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    for Finding { kernel, message, at, other, buffer, .. } in &report.findings {
        writeln!(out, "\n{BAD}error{BAD:#}: {BOLD}{message} in kernel {}{BOLD:#}", printable(kernel))?;
        buffer.iter().try_for_each(|buffer| writeln!(out, "  {}", printable(&describe(buffer))))?;
        [at].into_iter().chain(other).try_for_each(|witness| write_witness(out, witness))?;
    }
    let (style, found) = match report.findings.len() {
        0 => (GOOD, "No faults".into()),
        number => (BAD, count(number as u64, "fault")),
    };
    writeln!(out, "\n{style}{found}{style:#} in {}", count(report.launches, "launch"))
}

fn describe(Buffer { name, space, argument, size, offset, length }: &Buffer) -> String {
    let space = match space {
        Space::Global => "global",
        Space::Constant => "constant",
        Space::Local => "local",
        Space::Private => "private",
    };
    let name = if name.is_empty() { "a buffer".into() } else { format!("`{name}`") };
    let facts = [argument.map(|at| format!("argument {at}")), size.map(|size| count(size, "byte"))];
    let facts: String = facts.into_iter().flatten().map(|fact| format!(", {fact}")).collect();
    format!("{} at offset {offset} of {name} ({space} memory{facts})", count(*length, "byte"))
}

fn write_witness(out: &mut dyn Write, witness: &Witness) -> io::Result<()> {
    let Witness { action, file, line, source, .. } = witness;
    let numbers = |id: &Vec<u64>| id.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
    let [global, local, group] = [&witness.global_id, &witness.local_id, &witness.group_id].map(numbers);
    let place = if *line == 0 { "an unknown line".into() } else { format!("{}:{line}", printable(file)) };
    writeln!(out, "  {action} at {place} by work-item ({global}), which is ({local}) in work-group ({group})")?;
    source.iter().try_for_each(|text| writeln!(out, "  {FAINT}{line:5} |{FAINT:#} {}", printable(text)))
}
