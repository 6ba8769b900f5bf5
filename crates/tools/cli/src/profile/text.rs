//! The report for a terminal.

use std::io::{self, Write};

use ferrocl_layer::record::Kind;

use super::summary::{Summary, Total, Unreleased};
use crate::output::{BOLD, NOTABLE, printable};
use crate::table;
use crate::units::{self, bytes, count, time};

/// In the tables that can grow without telling more.
const MOST_ROWS: usize = 20;

pub fn write(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    writeln!(out, "\n{BOLD}Profile of {}{BOLD:#}", printable(&summary.program))?;
    write_commands(out, summary)?;
    let queues = (1..).zip(&summary.queues).map(|(number, load)| {
        let [busy, idle, gap] = [load.busy_ns, load.idle_ns, load.longest_gap_ns].map(time);
        [format!("{number}: {} on {}", load.device, load.platform), load.commands.to_string(), busy, idle, gap]
    });
    short_section(out, ["Queue", ">Commands", ">Busy", ">Idle", ">Longest gap"], queues)?;
    write_host(out, summary)?;
    writeln!(out)?;
    facts(summary).iter().try_for_each(|(name, value)| writeln!(out, "{name:16}{value}"))?;
    if !summary.advice.is_empty() {
        writeln!(out)?;
    }
    summary.advice.iter().try_for_each(|advice| writeln!(out, "{NOTABLE}hint{NOTABLE:#}: {}", printable(&advice.text)))
}

fn write_commands(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    let of_kind = |kind| summary.commands.iter().filter(move |total| total.kind == kind);
    let all_ns = summary.commands.iter().map(|total| total.total_ns).sum::<u64>().max(1);
    let cells = |total: &Total, [sixth, seventh, last]: [String; 3]| {
        let (name, number) = (total.name.clone(), total.count.to_string());
        let share = format!("{:.1}%", 100.0 * total.total_ns as f64 / all_ns as f64);
        [name, number, time(total.total_ns), share, time(total.mean_ns), sixth, seventh, last]
    };
    let extremes = |total: &Total| cells(total, [time(total.min_ns), time(total.max_ns), summary.shape_of(total)]);
    let volume = |total: &Total| {
        cells(total, [bytes(total.bytes), total.bytes_per_second.map_or("-".into(), units::rate), String::new()])
    };
    let headings = |first, second, [sixth, seventh, last]: [_; 3]| {
        [first, second, ">Time", ">Share", ">Mean", sixth, seventh, last]
    };
    section(
        out,
        headings("Kernel", ">Launches", [">Min", ">Max", "Global / local size"]),
        of_kind(Kind::Kernel).map(extremes),
    )?;
    let replays = of_kind(Kind::CommandBuffer).map(extremes);
    section(out, headings("Command buffer", ">Replays", [">Min", ">Max", "Holds"]), replays)?;
    section(out, headings("Transfer", ">Count", [">Bytes", ">Bandwidth", ""]), of_kind(Kind::Transfer).map(volume))?;
    section(out, headings("Other", ">Count", [">Min", ">Max", ""]), of_kind(Kind::Other).map(extremes))
}

fn write_host(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    let code = summary.making_code.kernels.iter().map(|kernel| {
        [kernel.name.clone(), kernel.waits.to_string(), time(kernel.awaited_ns), time(kernel.background_ns)]
    });
    short_section(out, ["Making code for", ">Waits", ">Waited", ">In the background"], code)?;
    let waits = summary.waits.calls.iter();
    let waits = waits.map(|call| [call.name.clone(), call.count.to_string(), time(call.total_ns), time(call.max_ns)]);
    section(out, ["Host waits in", ">Calls", ">Time", ">Max"], waits)?;
    let allocations = summary.allocations.iter().map(|all| {
        [all.class.noun().into(), all.count.to_string(), bytes(all.bytes), bytes(all.largest_bytes), time(all.total_ns)]
    });
    section(out, ["Allocation", ">Count", ">Bytes", ">Largest", ">Time"], allocations)?;
    let failures = summary.failed_calls.iter().map(|call| {
        let kernel = call.kernel.clone().unwrap_or_default();
        [call.name.clone(), call.error.clone(), call.count.to_string(), time(call.first_ns), kernel]
    });
    short_section(out, ["Failed call", "Error", ">Count", ">First at", "Kernel"], failures)
}

fn section<const N: usize>(
    out: &mut dyn Write,
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut rows = rows.peekable();
    if rows.peek().is_none() {
        return Ok(());
    }
    writeln!(out)?;
    table::write(out, headings, rows)
}

fn short_section<const N: usize>(
    out: &mut dyn Write,
    headings: [&str; N],
    mut rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    section(out, headings, rows.by_ref().take(MOST_ROWS))?;
    match rows.count() {
        0 => Ok(()),
        more => writeln!(out, "and {more} more, which --json lists"),
    }
}

/// What the report and the page say about the whole run.
pub fn facts(summary: &Summary) -> Vec<(&'static str, String)> {
    let Summary { making_code, waits, .. } = summary;
    let mut facts = vec![
        ("Wall time", time(summary.wall_ns)),
        ("Build time", format!("{} in {}", time(summary.build_ns), count(summary.builds, "build"))),
    ];
    if !making_code.kernels.is_empty() {
        let [awaited, background] = [making_code.awaited_ns, making_code.background_ns].map(time);
        facts.push(("Making code", format!("{awaited} that launches waited for, {background} in the background")));
    }
    if !waits.calls.is_empty() {
        facts.push((
            "Host waits",
            format!("{}, {} of it while no command ran", time(waits.total_ns), time(waits.idle_ns)),
        ));
    }
    if summary.queues.len() > 1 {
        facts.push(("Queues overlap", time(summary.overlap_ns)));
    }
    if summary.untimed > 0 {
        facts.push(("Without times", format!("{} that failed or had not ended", count(summary.untimed, "command"))));
    }
    if summary.peak_bytes > 0 {
        facts.push(("Peak memory", bytes(summary.peak_bytes)));
    }
    let left: Vec<_> = summary.unreleased.iter().map(describe).collect();
    facts.push(("Never released", if left.is_empty() { "nothing".into() } else { left.join(", ") }));
    facts
}

fn describe(left: &Unreleased) -> String {
    let objects = count(left.count, left.class.noun());
    if left.bytes > 0 { format!("{objects} ({})", bytes(left.bytes)) } else { objects }
}
