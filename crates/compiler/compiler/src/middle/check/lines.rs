//! The source lines of instructions, with their text where the program has kept it.

use std::collections::HashMap;

use ferrocl_abi::check::Line;
use ferrocl_llvm::{SourceFile, Value};

/// Characters.
const LONGEST_TEXT: usize = 200;

#[derive(Default)]
pub struct Lines {
    list: Vec<Line>,
    indices: HashMap<(Option<SourceFile>, u32), u32>,
    texts: HashMap<SourceFile, HashMap<u32, String>>,
}

impl Lines {
    pub fn index_of(&mut self, instruction: Value) -> u32 {
        let (file, line) = instruction.locations().first().map_or((None, 0), |&(file, line)| (Some(file), line));
        *self.indices.entry((file, line)).or_insert_with(|| {
            let describe = |file: SourceFile| {
                let texts = self.texts.entry(file).or_insert_with(|| by_number(&file.text()));
                Line { file: file.name(), line, source: texts.get(&line).cloned() }
            };
            self.list.push(file.map(describe).unwrap_or_default());
            self.list.len() as u32 - 1
        })
    }

    pub fn into_list(self) -> Vec<Line> {
        self.list
    }
}

/// Numbers lines as the preprocessor does.
fn by_number(source: &str) -> HashMap<u32, String> {
    let (mut lines, mut number) = (HashMap::new(), 1_u32);
    for line in source.lines().map(str::trim) {
        lines.insert(number, line.chars().take(LONGEST_TEXT).collect());
        let stated = line.strip_prefix("#line").and_then(|rest| rest.split_whitespace().next()?.parse().ok());
        number = stated.unwrap_or(number.saturating_add(1));
    }
    lines
}
