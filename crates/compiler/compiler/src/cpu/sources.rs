//! Takes the text of a kernel's files out of its debug information, for `ferrocl explain` and for debuggers. gdb reads
//! source only from the disk, so the driver writes each file into a folder that the code names.

use std::collections::{BTreeMap, HashSet};
use std::path::{Component, Path};

use ferrocl_abi::code::{Debugging, SourceText};
use ferrocl_llvm::{Module, SourceFile, Value};

use super::debugging::LOOP_FILE;

/// A directive may state any number. No editor shows a file with more lines than this.
const MOST_LINES: usize = 1 << 20;

/// The files in which the kernel has code. Its own comes first.
pub fn files(kernel: Value) -> Vec<SourceFile> {
    let instructions = kernel.instructions().into_iter().chain(kernel.module().instructions());
    let mut seen = HashSet::new();
    instructions.flat_map(Value::positions).map(|(file, _)| file).filter(|&file| seen.insert(file)).collect()
}

/// With `debugging`, relative names become distinct paths within its folder.
pub fn extract(module: Module, files: &[SourceFile], debugging: Option<&Debugging>) -> Vec<SourceText> {
    let describe =
        |file: &SourceFile| SourceText { name: file.name(), text: lines_named(&file.name(), &file.bytes()).into() };
    let mut sources: Vec<_> = files.iter().map(describe).collect();
    let Some(debugging) = debugging.filter(|_| !files.is_empty()) else { return sources };
    let mut taken = HashSet::from([LOOP_FILE.0.to_owned()]);
    for (source, file) in sources.iter_mut().zip(files).filter(|(source, _)| !source.name.starts_with('/')) {
        let plain = plain_name(&source.name);
        // Each part of a linked program has the same name.
        let numbered = (2..).map(|number| format!("{number}/{plain}"));
        source.name = [plain.clone()].into_iter().chain(numbered).find(|it| taken.insert(it.clone())).unwrap_or(plain);
        file.rename(module.context(), &source.name, "");
    }
    for file in module.compile_unit_files() {
        file.rename(module.context(), "<kernels>", &debugging.source_folder);
    }
    sources.push(SourceText { name: LOOP_FILE.0.into(), text: LOOP_FILE.1.as_bytes().to_vec().into() });
    sources
}

/// Without the parts that could lead out of a folder.
fn plain_name(name: &str) -> String {
    let parts = Path::new(name).components().filter(|part| matches!(part, Component::Normal(_)));
    let parts: Vec<_> = parts.map(|part| part.as_os_str().to_string_lossy()).collect();
    if parts.is_empty() { "unnamed".into() } else { parts.join("/") }
}

/// The number and the file that a `#line` directive or a preprocessor's line marker states.
fn directive(line: &[u8]) -> Option<(usize, Option<&str>)> {
    let rest = str::from_utf8(line.trim_ascii().strip_prefix(b"#")?).ok()?.trim_start();
    let rest = rest.strip_prefix("line").unwrap_or(rest).trim_start();
    let number = rest.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()?;
    Some((number, rest.split('"').nth(1)))
}

/// The file that the directives in `text` call `name`, with each line at its stated number.
fn lines_named(name: &str, text: &[u8]) -> Vec<u8> {
    let lines = || text.split(|&byte| byte == b'\n');
    let mut is_inside = !lines().filter_map(directive).any(|(_, file)| file == Some(name));
    let (mut found, mut number) = (BTreeMap::new(), 1_usize);
    for line in lines() {
        if let Some((stated, file)) = directive(line) {
            (number, is_inside) = (stated, file.map_or(is_inside, |file| file == name));
            continue;
        }
        if is_inside && number <= MOST_LINES {
            found.insert(number, line);
        }
        number = number.saturating_add(1);
    }
    let last = found.last_key_value().map_or(0, |(&number, _)| number);
    (1..=last).map(|number| found.get(&number).copied().unwrap_or_default()).collect::<Vec<_>>().join(&b'\n')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn directives_divide_a_text_into_files() {
        let text = b"top\n#line 1 \"a.cl\"\none\n# 2 \"b.h\" 1\nheader\n#line 3 \"a.cl\"\nthree\n#line 5\nfive";
        assert_eq!(lines_named("program.cl", text), b"top");
        assert_eq!(lines_named("a.cl", text), b"one\n\nthree\n\nfive");
        assert_eq!(lines_named("b.h", text), b"\nheader");
        assert_eq!(lines_named("program.cl", b"#if 1\n\xe9\n"), b"#if 1\n\xe9\n");
        assert_eq!(lines_named("far", b"#line 4000000000 \"far\"\nx"), b"");
    }

    #[test]
    fn a_name_stays_within_its_folder() {
        assert_eq!(["./a/b.h", "../../b.h", ".."].map(plain_name), ["a/b.h", "b.h", "unnamed"]);
    }
}
