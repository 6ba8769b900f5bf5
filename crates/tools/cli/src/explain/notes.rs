//! The remarks on one kernel, as the reports show them.

use std::collections::BTreeSet;

use anyhow::Result;
use ferrocl_abi::code::{Code, Remark, RemarkKind, Version};
use ferrocl_abi::target::Target;
use serde::Serialize;

use super::columns;

#[derive(Default, Serialize)]
pub struct Explained {
    pub name: String,
    /// The one that the kernel is defined in, and that the remarks' lines are of.
    pub file: Option<String>,
    /// In the order of their places.
    pub remarks: Vec<Note>,
    /// Of that file.
    #[serde(skip)]
    pub lines: Vec<String>,
}

#[derive(Serialize)]
pub struct Note {
    /// None if it is about the whole kernel.
    pub line: Option<u32>,
    /// In characters from one. None if it is about the whole line.
    pub column: Option<u32>,
    pub kind: &'static str,
    pub array: Option<String>,
    pub text: String,
    pub hint: Option<String>,
    /// What the text report calls the kind.
    pub label: &'static str,
    /// Whether it tells of something that takes time.
    pub is_costly: bool,
}

impl Note {
    fn new(Remark { line, column, kind, array, text, hint }: Remark) -> Self {
        let (kind, label, is_costly) = match kind {
            RemarkKind::Gang => ("gang", "gang", false),
            RemarkKind::Contiguous => ("contiguous", "contiguous", false),
            RemarkKind::Shuffled => ("shuffled", "strided", false),
            RemarkKind::TestedAtRunTime => ("tested_at_run_time", "run-time stride check", false),
            RemarkKind::BarrierState => ("barrier_state", "live across the barrier", false),
            RemarkKind::DivergentBranch => ("divergent_branch", "divergent branch", true),
            RemarkKind::DivergentLoop => ("divergent_loop", "divergent loop", hint.is_some()),
            RemarkKind::Gather => ("gather", "gather", true),
            RemarkKind::Scatter => ("scatter", "scatter", true),
            RemarkKind::Serialized => ("serialized", "serialized", true),
            RemarkKind::DoubleLiteral => ("double_literal", "double literal", true),
            RemarkKind::WideDivision => ("wide_division", "64-bit division", true),
            RemarkKind::LargePrivateArray => ("private_array", "private array", hint.is_some()),
        };
        let known = |number: u32| (number > 0).then_some(number);
        Self { line: known(line), column: known(column), kind, array, text, hint, label, is_costly }
    }

    /// The others are about the CPU's vectors.
    pub fn holds_on_a_gpu(&self) -> bool {
        matches!(self.kind, "double_literal" | "wide_division" | "private_array")
    }
}

pub fn explain(
    name: &str,
    version: Version,
    target: &Target,
    generate: impl Fn(Version) -> Result<Code>,
) -> Result<Explained> {
    use RemarkKind::*;
    let Code { mut remarks, sources, headroom, .. } = generate(version.clone())?;
    // Scalar code has nothing to remark on, and the reader wants to know what stood in the way of vectors.
    let is_scalar = remarks.iter().all(|it| matches!(it.kind, Gang | BarrierState | DoubleLiteral | LargePrivateArray));
    if is_scalar && !headroom.is_final {
        let forced = generate(Version { width: Some(target.sub_group_size()), ..version })?.remarks;
        let costly = forced.into_iter().filter(|it| matches!(it.kind, Gather | Scatter | DivergentLoop | WideDivision));
        remarks.extend(costly.map(|it| Remark { text: format!("if it were vectorized: {}", it.text), ..it }));
    }
    // The test before a loop is part of the loop.
    let loops: BTreeSet<_> = remarks.iter().filter(|it| it.kind == DivergentLoop).map(|it| it.line).collect();
    remarks.retain(|remark| remark.kind != DivergentBranch || !loops.contains(&remark.line));

    let own = sources.into_iter().next();
    let text = own.as_ref().map_or(&[][..], |source| &source.text);
    let lines: Vec<_> = text.strip_suffix(b"\n").unwrap_or(text).split(|&byte| byte == b'\n').collect();
    let place = |remark: Remark| match lines.get((remark.line as usize).wrapping_sub(1)) {
        Some(line) => columns::place(remark, line),
        None => Some(remark),
    };
    let remarks: BTreeSet<_> = remarks.into_iter().filter_map(place).collect();
    Ok(Explained {
        name: name.into(),
        remarks: remarks.into_iter().map(Note::new).collect(),
        lines: lines.into_iter().map(ferrocl_text::decode).collect(),
        file: own.map(|source| source.name),
    })
}
