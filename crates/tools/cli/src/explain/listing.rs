//! Lays out a kernel's source with its remarks, for a terminal and for the profile's page.

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::ops::RangeInclusive;

use serde::Serialize;

use super::notes::{Explained, Note};
use crate::output::{BOLD, FAINT, GOOD, NOTABLE, printable};

/// Lines of source around those with remarks.
const NEARBY: usize = 2;

/// Which lines are shown besides those near remarks.
#[derive(PartialEq)]
pub enum Context {
    Nothing,
    WholeKernel,
}

#[derive(Serialize)]
pub struct Line<'a> {
    pub number: usize,
    /// Without tabs and control characters.
    pub text: String,
    /// With the characters of `text` that come before each.
    pub notes: Vec<(usize, &'a Note)>,
}

/// Gives the remarks about the whole kernel, and the lines.
pub fn arrange(kernel: &Explained, context: Context) -> (Vec<&Note>, Vec<Line<'_>>) {
    let last = kernel.lines.len();
    let line_of = |note: &Note| note.line.map(|line| line as usize).filter(|&line| line <= last);
    let (placed, general): (Vec<_>, Vec<_>) = kernel.remarks.iter().partition(|note| line_of(note).is_some());
    let around = |line: usize| line.saturating_sub(NEARBY).max(1)..=(line + NEARBY).min(last);
    let mut shown: BTreeSet<_> = placed.iter().filter_map(|note| line_of(note)).flat_map(around).collect();
    if context == Context::WholeKernel {
        shown.extend(definition(kernel).into_iter().flatten());
    }
    let mut placed = placed.into_iter().peekable();
    let line = |number: usize| {
        let source = &kernel.lines[number - 1];
        let indent = source.chars().take_while(|letter| letter.is_whitespace()).count();
        let offset = |note: &Note| {
            let before = note.column.map_or(indent, |column| column as usize - 1);
            printable(&source.chars().take(before).collect::<String>()).chars().count()
        };
        let notes = std::iter::from_fn(|| placed.next_if(|note| line_of(note) == Some(number)));
        Line { number, text: printable(source), notes: notes.map(|note| (offset(note), note)).collect() }
    };
    (general, shown.into_iter().map(line).collect())
}

/// The lines from the kernel's name to its closing brace, as far as the bare text shows them.
fn definition(kernel: &Explained) -> Option<RangeInclusive<usize>> {
    let code = |line: &'_ String| line.split("//").next().unwrap_or_default().to_owned();
    let is_head = |line: &String| {
        let line = code(line);
        let Some((before, after)) = line.split_once(&kernel.name) else { return false };
        let is_whole = !before.ends_with(|letter: char| letter.is_alphanumeric() || letter == '_');
        is_whole && after.trim_start().starts_with('(') && !after.trim_end().ends_with(");")
    };
    let first = kernel.lines.iter().position(is_head)?;
    let mut depth = 0;
    let length = kernel.lines[first..].iter().map(code).position(|line| {
        let [opened, closed] = ['{', '}'].map(|brace| line.matches(brace).count() as isize);
        depth += opened - closed;
        closed > 0 && depth <= 0
    })?;
    Some(first + 1..=first + 1 + length)
}

pub fn write(out: &mut dyn Write, kernel: &Explained) -> io::Result<()> {
    let mut hinted = BTreeSet::new();
    let mut write_note = |out: &mut dyn Write, [margin, below]: [&str; 2], note: &Note| {
        let style = if note.is_costly { NOTABLE } else { GOOD };
        writeln!(out, "{margin}{style}{}{style:#}: {}", note.label, printable(&note.text))?;
        // Each hint is given once for a kernel.
        match &note.hint {
            Some(hint) if hinted.insert(hint.clone()) => {
                writeln!(out, "{below}{BOLD}hint{BOLD:#}: {}", printable(hint))
            }
            _ => Ok(()),
        }
    };
    let (general, lines) = arrange(kernel, Context::Nothing);
    for note in general {
        write_note(out, ["  "; 2], note)?;
    }
    let mut previous = None;
    for Line { number, text, notes } in lines {
        if previous.replace(number) != Some(number - 1) {
            writeln!(out)?;
        }
        writeln!(out, "{FAINT}{number:5} |{FAINT:#}{}", format!(" {text}").trim_end())?;
        for (offset, note) in notes {
            let margin = format!("      {FAINT}|{FAINT:#} {}", " ".repeat(offset));
            write_note(out, [&format!("{margin}^ "), &format!("{margin}  ")], note)?;
        }
    }
    Ok(())
}
