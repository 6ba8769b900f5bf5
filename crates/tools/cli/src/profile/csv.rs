//! The totals, for a spreadsheet.

use std::io::{self, Write};

use super::summary::{Summary, Total};

pub fn write(out: &mut dyn Write, summary: &Summary) -> io::Result<()> {
    writeln!(out, "kind,name,count,total_ns,mean_ns,min_ns,max_ns,bytes,bytes_per_second")?;
    for Total { kind, name, count, total_ns, mean_ns, min_ns, max_ns, bytes, bytes_per_second } in &summary.commands {
        let (kind, name) = (kind.noun(), as_text(name));
        let rate = bytes_per_second.map(|rate| rate.to_string()).unwrap_or_default();
        writeln!(out, "{kind},{name},{count},{total_ns},{mean_ns},{min_ns},{max_ns},{bytes},{rate}")?;
    }
    Ok(())
}

/// A kernel from SPIR-V can have any name, and a spreadsheet would take some for formulas.
fn as_text(name: &str) -> String {
    let guard = if name.starts_with(['=', '+', '-', '@', '\t', '\r']) { "'" } else { "" };
    if name.contains([',', ';', '"', '\t', '\r', '\n']) {
        format!("\"{guard}{}\"", name.replace('"', "\"\""))
    } else {
        format!("{guard}{name}")
    }
}
