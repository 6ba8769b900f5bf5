//! Numbers the instructions that a report may name, with their places and the text of their lines.

use std::collections::HashMap;

use ferrocl_abi::check::{Form, Label, Line, Object, Plan, Site, Source, Variable};
use ferrocl_llvm::{Position, SourceFile, Value};
use ferrocl_text::decode;

/// Characters.
const LONGEST_TEXT: usize = 200;

#[derive(Default)]
pub struct Sites {
    plan: Plan,
    lines: HashMap<(Option<SourceFile>, u32, u32), u32>,
    texts: HashMap<SourceFile, HashMap<u32, Vec<u8>>>,
}

impl Sites {
    /// Gives the site's number, as a constant.
    pub fn add(&mut self, instruction: Value, site: Site) -> Value {
        let line = self.line_of(instruction);
        self.plan.sites.push(Site { line, ..site });
        instruction.context().i64(self.plan.sites.len() as i64 - 1)
    }

    /// Gives the label for a read of `variable`, or else for a division by zero.
    pub fn add_source(&mut self, instruction: Value, variable: Option<Variable>) -> Label {
        let form = if variable.is_some() { Form::Value } else { Form::Division };
        self.add(instruction, Site { form, reads: variable.is_some(), ..Site::default() });
        self.plan.sources.push(Source { site: self.plan.sites.len() as u32 - 1, variable });
        Label::of_source(self.plan.sources.len() - 1)
    }

    pub fn into_plan(self, objects: Vec<Object>) -> Plan {
        Plan { objects, ..self.plan }
    }

    fn line_of(&mut self, instruction: Value) -> u32 {
        let (file, Position { line, column }) =
            instruction.positions().first().map(|&(file, at)| (Some(file), at)).unwrap_or_default();
        *self.lines.entry((file, line, column)).or_insert_with(|| {
            let describe = |file: SourceFile| {
                let text = self.texts.entry(file).or_insert_with(|| by_number(&file.bytes())).get(&line);
                let source = text.map(|text| decode(text).trim().chars().take(LONGEST_TEXT).collect());
                let source_offset = text.and_then(|text| characters_before(text, column));
                Line { file: file.name(), line, column, source, source_offset }
            };
            self.plan.lines.push(file.map(describe).unwrap_or_default());
            self.plan.lines.len() as u32 - 1
        })
    }
}

/// The indentation does not count.
fn characters_before(text: &[u8], column: u32) -> Option<u32> {
    let before = decode(text.get(..column.checked_sub(1)? as usize)?);
    let count = before.trim_start().chars().take(LONGEST_TEXT).count();
    (count < LONGEST_TEXT).then_some(count as u32)
}

/// Numbers lines as the preprocessor does.
fn by_number(source: &[u8]) -> HashMap<u32, Vec<u8>> {
    let (mut lines, mut number) = (HashMap::new(), 1_u32);
    for line in source.split(|&byte| byte == b'\n') {
        lines.insert(number, line.into());
        let rest = line.trim_ascii().strip_prefix(b"#line");
        let stated = rest.and_then(|rest| decode(rest).split_whitespace().next()?.parse().ok());
        number = stated.unwrap_or(number.saturating_add(1));
    }
    lines
}
