//! The report for a terminal.

use std::io::{self, Write};

use ferrocl_layer::record::Kind;

use super::summary::{Summary, Total, Unreleased};
use crate::output::{BOLD, printable};
use crate::table;
use crate::units::{self, bytes, count, time};

const MOST_QUEUES: usize = 20;

pub fn write(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    writeln!(out, "\n{BOLD}Profile of {}{BOLD:#}", printable(&summary.program))?;
    let of_kind = |kind| summary.commands.iter().filter(move |total| total.kind == kind);
    let all_ns = summary.commands.iter().map(|total| total.total_ns).sum::<u64>().max(1);
    let cells = |total: &Total, [third, fourth]: [String; 2]| {
        let share = format!("{:.1}%", 100.0 * total.total_ns as f64 / all_ns as f64);
        [total.name.clone(), total.count.to_string(), time(total.total_ns), share, time(total.mean_ns), third, fourth]
    };
    let extremes = |total| cells(total, [time(total.min_ns), time(total.max_ns)]);
    let volume = |total| cells(total, [bytes(total.bytes), total.bytes_per_second.map_or("-".into(), units::rate)]);
    let headings = |first, second, [third, fourth]: [_; 2]| [first, second, ">Time", ">Share", ">Mean", third, fourth];
    section(out, headings("Kernel", ">Launches", [">Min", ">Max"]), of_kind(Kind::Kernel).map(extremes))?;
    section(out, headings("Transfer", ">Count", [">Bytes", ">Bandwidth"]), of_kind(Kind::Transfer).map(volume))?;
    section(out, headings("Other", ">Count", [">Min", ">Max"]), of_kind(Kind::Other).map(extremes))?;

    let queues = (1..).zip(&summary.queues).take(MOST_QUEUES).map(|(number, load)| {
        let [busy, idle, gap] = [load.busy_ns, load.idle_ns, load.longest_gap_ns].map(time);
        [format!("{number}: {} on {}", load.device, load.platform), load.commands.to_string(), busy, idle, gap]
    });
    section(out, ["Queue", ">Commands", ">Busy", ">Idle", ">Longest gap"], queues)?;
    if summary.queues.len() > MOST_QUEUES {
        writeln!(out, "and {} more, which --json lists", summary.queues.len() - MOST_QUEUES)?;
    }
    writeln!(out)?;
    facts(summary).iter().try_for_each(|(name, value)| writeln!(out, "{name:16}{value}"))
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

/// What the report and the page say about the whole run.
pub fn facts(summary: &Summary) -> Vec<(&'static str, String)> {
    let mut facts = vec![
        ("Wall time", time(summary.wall_ns)),
        ("Build time", format!("{} in {}", time(summary.build_ns), count(summary.builds, "build"))),
    ];
    if summary.queues.len() > 1 {
        facts.push(("Queues overlap", time(summary.overlap_ns)));
    }
    if summary.untimed > 0 {
        facts.push(("Without times", format!("{} that failed or had not ended", count(summary.untimed, "command"))));
    }
    let left: Vec<_> = summary.unreleased.iter().map(describe).collect();
    facts.push(("Never released", if left.is_empty() { "nothing".into() } else { left.join(", ") }));
    facts
}

fn describe(left: &Unreleased) -> String {
    let objects = count(left.count, left.class.noun());
    if left.bytes > 0 { format!("{objects} ({})", bytes(left.bytes)) } else { objects }
}
