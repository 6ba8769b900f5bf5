//! The report for a terminal.

use std::io::{self, Write};

use ferrocl_check::record::{Buffer, FailedCall, Finding, Limit, Warning, Witness};

use super::{Note, Report};
use crate::output::{BAD, BOLD, FAINT, GOOD, NOTABLE, printable};
use crate::units::count;

pub fn write_report(out: &mut dyn Write, report: &Report) -> io::Result<()> {
    for Note { call: FailedCall { function, reason, .. }, error, count } in &report.notes {
        let times = if *count > 1 { format!(" {count} times") } else { String::new() };
        writeln!(out, "\n{NOTABLE}note{NOTABLE:#}: {function} returned {error}{times}: {reason}")?;
    }
    for warning in &report.warnings {
        write_warning(out, warning)?;
    }
    for finding in &report.findings {
        write_finding(out, finding)?;
    }
    let (style, found) = match report.findings.len() {
        0 => (GOOD, "No faults".into()),
        number => (BAD, count(number as u64, "fault")),
    };
    let suppressed =
        if report.suppressed > 0 { format!(", and {} suppressed", report.suppressed) } else { String::new() };
    writeln!(out, "\n{style}{found}{style:#} in {}{suppressed}", count(report.launches, "launch"))
}

fn write_warning(out: &mut dyn Write, Warning { kernel, limit, needed, allowed }: &Warning) -> io::Result<()> {
    let what = match limit {
        Limit::LocalMemory => "bytes of local memory",
        Limit::WorkGroupSize => "work-items in a group",
        Limit::WorkGroupDepth => "work-items in dimension 2 of a group",
        Limit::ConstantBuffer => "bytes in a constant buffer",
        Limit::ConstantArguments => "constant arguments",
        Limit::ArgumentSize => "bytes of arguments",
        Limit::PrivateMemory => "bytes of private memory",
    };
    writeln!(out, "\n{NOTABLE}warning{NOTABLE:#}: {BOLD}a GPU would refuse kernel {}{BOLD:#}", printable(kernel))?;
    writeln!(out, "  it has {needed} {what}, and the limit is {allowed}")
}

fn write_finding(out: &mut dyn Write, finding: &Finding) -> io::Result<()> {
    let Finding { kernel, message, at, other, buffer, detail, used, .. } = finding;
    let within = if kernel.is_empty() { String::new() } else { format!(" in kernel {}", printable(kernel)) };
    writeln!(out, "\n{BAD}error{BAD:#}: {BOLD}{message}{within}{BOLD:#}")?;
    for fact in buffer.iter().map(describe).chain(detail.clone()) {
        writeln!(out, "  {}", printable(&fact))?;
    }
    for witness in [at].into_iter().chain(other) {
        write_witness(out, "", witness)?;
    }
    match used {
        Some(used) if (&used.file, used.line) != (&at.file, at.line) => {
            write_witness(out, "the value reaches the ", used)
        }
        _ => Ok(()),
    }
}

fn describe(Buffer { name, space, argument, size, offset, length }: &Buffer) -> String {
    let name = if name.is_empty() { "a buffer".into() } else { format!("`{name}`") };
    let facts = [argument.map(|at| format!("argument {at}")), size.map(|size| count(size, "byte"))];
    let facts: String = facts.into_iter().flatten().map(|fact| format!(", {fact}")).collect();
    format!("{} at offset {offset} of {name} ({space} memory{facts})", count(*length, "byte"))
}

fn write_witness(out: &mut dyn Write, lead: &str, witness: &Witness) -> io::Result<()> {
    let Witness { action, file, line, column, command, queue, .. } = witness;
    let place = match (line, column) {
        (0, _) if command.is_some() => String::new(),
        (0, _) => " at an unknown line".into(),
        (_, 0) => format!(" at {}:{line}", printable(file)),
        _ => format!(" at {}:{line}:{column}", printable(file)),
    };
    let numbers = |id: &Vec<u64>| id.iter().map(u64::to_string).collect::<Vec<_>>().join(", ");
    let [global, local, group] = [&witness.global_id, &witness.local_id, &witness.group_id].map(numbers);
    let who = match (command, queue) {
        (Some(command), Some(queue)) => format!("{} on queue {queue}", printable(command)),
        (Some(command), None) => printable(command),
        (None, _) => format!("work-item ({global}), which is ({local}) in work-group ({group})"),
    };
    writeln!(out, "  {lead}{action}{place} by {who}")?;
    let Some(source) = &witness.source else { return Ok(()) };
    writeln!(out, "  {FAINT}{line:5} |{FAINT:#} {}", printable(source))?;
    let Some(offset) = witness.source_offset else { return Ok(()) };
    let indent = printable(&source.chars().take(offset as usize).collect::<String>()).chars().count();
    let margin = format!("{line:5}").len();
    writeln!(out, "  {FAINT}{:margin$} |{FAINT:#} {:indent$}{BAD}^{BAD:#}", "", "")
}
