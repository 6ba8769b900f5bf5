//! Cuts a module, as Clang prints it, into small ones: loading a module lazily still costs time for each function.
//!
//! A part holds its own external definitions, a copy of the internal ones that they reach, and declarations.

use std::collections::{BTreeSet, HashMap};

const FUNCTIONS_PER_PART: usize = 80;
/// The input is for `spirv64`, which differs in that Clang keeps the scopes of atomics and fences.
const TARGET: &str = r#"
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64"
"#;

pub struct Part {
    pub symbols: Vec<String>,
    pub ir: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Exported,
    /// Declarations, internal functions and constants.
    Copied,
}

struct Item<'a> {
    name: &'a str,
    kind: Kind,
    text: &'a str,
}

#[derive(Default)]
struct Module<'a> {
    /// Types, attribute groups and numbered metadata.
    shared: String,
    items: Vec<Item<'a>>,
    by_name: HashMap<&'a str, usize>,
}

pub fn split(ir: &str) -> Vec<Part> {
    let ir = opaque_types_as_pointers(ir);
    let module = Module::parse(&ir);
    let exported = (0..module.items.len()).filter(|&index| module.items[index].kind == Kind::Exported);
    // Most kernels call scalar functions only.
    let (vector, scalar): (Vec<_>, Vec<_>) = exported.partition(|&index| module.items[index].name.contains("Dv"));
    scalar.chunks(FUNCTIONS_PER_PART).chain(vector.chunks(FUNCTIONS_PER_PART)).map(|own| module.part(own)).collect()
}

fn opaque_types_as_pointers(ir: &str) -> String {
    let mut pieces = ir.split("target(\"spirv.");
    let mut result = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        result += "ptr addrspace(1)";
        result += piece.split_once(')').expect("a target type ends").1;
    }
    result
}

fn references(text: &str) -> impl Iterator<Item = &str> {
    let ends_name = |c: char| !(c.is_ascii_alphanumeric() || "_.$".contains(c));
    text.split('@').skip(1).filter_map(move |rest| rest.split(ends_name).next())
}

impl<'a> Module<'a> {
    fn parse(mut ir: &'a str) -> Self {
        let mut module = Self::default();
        while !ir.is_empty() {
            let end = if ir.starts_with("define ") { "\n}\n" } else { "\n" };
            let (text, rest) = ir.split_at(ir.find(end).expect("an item ends") + end.len());
            module.add(text);
            ir = rest;
        }
        module
    }

    fn add(&mut self, text: &'a str) {
        let starts = |prefixes: &[&str]| prefixes.iter().any(|prefix| text.starts_with(prefix));
        if starts(&["define ", "declare ", "@"]) {
            let copied = starts(&["define internal ", "define private ", "declare ", "@"]);
            let name = references(text).next().expect("an item has a name");
            self.by_name.insert(name, self.items.len());
            self.items.push(Item { name, text, kind: if copied { Kind::Copied } else { Kind::Exported } });
        } else if starts(&["attributes "]) && text.contains("memory(none)") {
            // Clang takes every function for convergent, but one that touches no memory is no collective.
            self.shared += &text.replace("convergent ", "");
        } else if starts(&["attributes ", "%"]) || is_numbered_metadata(text) {
            self.shared += text;
        }
    }

    fn part(&self, own: &[usize]) -> Part {
        let is_whole = |index: usize| self.items[index].kind == Kind::Copied || own.contains(&index);
        let mut reached = BTreeSet::new();
        let mut pending = own.to_vec();
        while let Some(index) = pending.pop() {
            if reached.insert(index) && is_whole(index) {
                pending.extend(references(self.items[index].text).filter_map(|name| self.by_name.get(name)));
            }
        }
        let mut ir = TARGET.to_owned() + &self.shared;
        for index in reached {
            let text = self.items[index].text;
            ir += &if is_whole(index) { text.to_owned() } else { declaration(text) };
        }
        Part { symbols: own.iter().map(|&index| self.items[index].name.to_owned()).collect(), ir }
    }
}

fn is_numbered_metadata(line: &str) -> bool {
    line.strip_prefix('!').is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
}

fn declaration(definition: &str) -> String {
    let header = definition.split_once(" {\n").expect("a function has a body").0;
    let without_metadata = header.split(" !").next().unwrap_or(header);
    without_metadata.replacen("define ", "declare ", 1) + "\n"
}
