//! Puts each header in the place of its `#include`, so that a compiler on another machine gets the client's headers.
//!
//! Only that compiler knows its own macros, so no condition is evaluated: every header that can be found is put in, and
//! one that cannot becomes an `#error`, which counts only if the compiler gets there. `#line` keeps the log right.

use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use ferrocl_abi::message::{Compile, Source};

const MOST_BYTES: usize = 64 << 20;
const MOST_INCLUDES: usize = 100_000;
const DEEPEST: usize = 200;

/// The same request with one text, no headers and no option that names a file.
pub fn expand(request: &Compile) -> Result<Compile, String> {
    let Source::Text { name, text } = &request.source else { return Ok(request.clone()) };
    let mut expander =
        Expander { request, folders: Vec::new(), open: Vec::new(), once: Vec::new(), includes: 0, out: Vec::new() };
    let (options, forced) = expander.take_options();
    for header in &forced {
        expander.include(&[b"\"", &header[..], b"\""].concat(), Path::new(name))?;
    }
    expander.copy(Path::new(name), text, !forced.is_empty())?;
    let source = Source::Text { name: name.clone(), text: expander.out.into() };
    let (link, dialect) = (request.link, request.dialect.clone());
    Ok(Compile { source, options, headers: Vec::new(), link, dialect, working_folder: "/".into() })
}

fn path_of(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}

/// The words of the options, with their quotes.
fn words(options: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (mut is_quoted, mut previous) = (false, 0);
    let is_gap = move |&byte: &u8| {
        let is_escaped = std::mem::replace(&mut previous, byte) == b'\\';
        is_quoted ^= byte == b'"' && !is_escaped;
        byte.is_ascii_whitespace() && !is_quoted && !is_escaped
    };
    options.split(is_gap).filter(|word| !word.is_empty())
}

fn unquoted(word: &[u8]) -> Vec<u8> {
    let is_kept = |&at: &usize| word[at] != b'"' && !word[at..].starts_with(b"\\ ");
    (0..word.len()).filter(is_kept).map(|at| word[at]).collect()
}

/// The name of the directive that a line holds, and what follows it.
fn directive(line: &[u8]) -> Option<(&[u8], &[u8])> {
    let rest = line.trim_ascii_start().strip_prefix(b"#")?.trim_ascii_start();
    let (name, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_lowercase()).count());
    Some((name, rest.trim_ascii_start()))
}

/// Tells whether a block comment is open at the end of a line.
fn ends_in_comment(mut line: &[u8], mut is_in_comment: bool) -> bool {
    let mut quote = None;
    loop {
        let taken = match (line, quote, is_in_comment) {
            ([], ..) | ([b'/', b'/', ..], None, false) => return is_in_comment,
            ([b'*', b'/', ..], _, true) | ([b'/', b'*', ..], None, false) => {
                is_in_comment = !is_in_comment;
                2
            }
            ([b'\\', _, ..], Some(_), _) => 2,
            ([byte @ (b'"' | b'\''), ..], _, false) if quote.is_none_or(|open| open == *byte) => {
                quote = quote.xor(Some(*byte));
                1
            }
            _ => 1,
        };
        line = &line[taken..];
    }
}

/// Lines as the preprocessor sees them: with no byte-order mark, and joined after a backslash.
fn logical_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut last = [0; 2];
    text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).split_inclusive(move |&byte| {
        let is_continued = matches!(last, [_, b'\\'] | [b'\\', b'\r']);
        last = [last[1], byte];
        byte == b'\n' && !is_continued
    })
}

fn is_pragma_once(line: &[u8]) -> bool {
    directive(line).is_some_and(|(name, rest)| name == b"pragma" && rest.starts_with(b"once"))
}

struct Expander<'a> {
    request: &'a Compile,
    /// Those of `-I`.
    folders: Vec<PathBuf>,
    /// The headers that are being copied, and those that have `#pragma once`.
    open: Vec<PathBuf>,
    once: Vec<PathBuf>,
    includes: usize,
    out: Vec<u8>,
}

impl Expander<'_> {
    /// Notes the folders, and gives the other options and the headers of `-include`.
    fn take_options(&mut self) -> (Vec<u8>, Vec<Vec<u8>>) {
        let (mut kept, mut forced) = (Vec::new(), Vec::new());
        let mut words = words(&self.request.options);
        while let Some(word) = words.next() {
            let flag = [&b"-I"[..], b"-isystem", b"-include"].into_iter().find(|flag| word.starts_with(flag));
            let value =
                flag.and_then(|flag| Some(&word[flag.len()..]).filter(|it| !it.is_empty()).or_else(|| words.next()));
            match (flag, value) {
                (Some(b"-include"), Some(header)) => forced.push(unquoted(header)),
                (_, Some(folder)) => self.folders.push(path_of(&unquoted(folder)).into()),
                (_, None) => kept.push(word),
            }
        }
        (kept.join(&b' '), forced)
    }

    fn mark_line(&mut self, number: usize, path: &Path) {
        self.out.extend(format!("#line {number} \"{}\"\n", path.display().to_string().escape_debug()).bytes());
    }

    fn copy(&mut self, path: &Path, text: &[u8], mut needs_mark: bool) -> Result<(), String> {
        let (mut number, mut is_in_comment) = (1, false);
        for line in logical_lines(text) {
            if !is_in_comment && std::mem::take(&mut needs_mark) {
                self.mark_line(number, path);
            }
            let mut kept = line;
            match directive(line).filter(|_| !is_in_comment) {
                Some((b"include", rest)) => {
                    kept = self.include(rest, path)?;
                    self.mark_line(number, path);
                }
                // A compiler passes over the marks in a branch that it skips.
                Some((b"else" | b"elif" | b"endif", _)) => needs_mark = self.includes > 0,
                Some(_) if is_pragma_once(line) && !self.open.is_empty() => kept = b"\n",
                _ => {}
            }
            self.out.extend(kept);
            is_in_comment = ends_in_comment(kept, is_in_comment);
            number += line.iter().filter(|&&byte| byte == b'\n').count();
        }
        Ok(())
    }

    /// Handles what follows `#include` in the file `from`, and gives the rest of the line.
    fn include<'a>(&mut self, operand: &'a [u8], from: &Path) -> Result<&'a [u8], String> {
        self.includes += 1;
        if self.includes > MOST_INCLUDES || self.open.len() > DEEPEST || self.out.len() > MOST_BYTES {
            let mebibytes = MOST_BYTES >> 20;
            return Err(format!("the headers pass {mebibytes} MiB, {MOST_INCLUDES} includes or a depth of {DEEPEST}"));
        }
        let closing = [(b'"', b'"'), (b'<', b'>')].into_iter().find(|(opening, _)| operand.first() == Some(opening));
        let Some(length) = closing.and_then(|(_, closing)| operand[1..].iter().position(|&byte| byte == closing))
        else {
            self.out.extend(b"#error a macro cannot name a header for another vendor's device on another machine\n");
            return Ok(b"\n");
        };
        let (quoted, rest) = operand.split_at(length + 2);
        let is_angled = quoted[0] == b'<';
        match self.find(path_of(&quoted[1..=length]), from.parent().filter(|_| !is_angled)) {
            // Only a guard lets a header include itself, and that leaves nothing of it.
            Some((path, _)) if self.open.contains(&path) => {}
            Some((path, text)) => self.copy_header(path, &text)?,
            // It may be one of the compiler's own.
            None if is_angled => self.out.extend([b"#include ", quoted, b"\n"].concat()),
            None => self.out.extend([b"#error ", quoted, b" file not found\n"].concat()),
        }
        Ok(rest)
    }

    fn copy_header(&mut self, path: PathBuf, text: &[u8]) -> Result<(), String> {
        let is_once = logical_lines(text).any(is_pragma_once);
        if is_once {
            let number = self.once.iter().position(|known| *known == path).unwrap_or(self.once.len());
            if number == self.once.len() {
                self.once.push(path.clone());
            }
            self.out.extend(format!("#ifndef __ferrocl_once_{number}\n#define __ferrocl_once_{number}\n").bytes());
        }
        self.open.push(path.clone());
        self.copy(&path, text, true)?;
        self.open.pop();
        self.out.extend(if is_once { &b"\n\n#endif\n"[..] } else { b"\n\n" });
        Ok(())
    }

    /// Embedded headers come first, then the including file's folder, those of `-I` and the working folder.
    fn find(&self, name: &Path, beside: Option<&Path>) -> Option<(PathBuf, Vec<u8>)> {
        let embedded = |path: PathBuf| {
            let (_, text) = self.request.headers.iter().find(|(name, _)| path_of(name) == path)?;
            Some((path, text.to_vec()))
        };
        let on_disk = |folder: &Path| {
            let path = Path::new(&self.request.working_folder).join(folder).join(name).canonicalize().ok()?;
            let mut text = Vec::new();
            // Opening a pipe would wait.
            let file = path.is_file().then(|| File::open(&path).ok())??;
            file.take(MOST_BYTES as u64 + 1).read_to_end(&mut text).ok()?;
            Some((path, text))
        };
        let here = [Path::new("")];
        let found = beside.into_iter().chain(here).find_map(|folder| embedded(folder.join(name)));
        found.or_else(|| {
            beside.into_iter().chain(self.folders.iter().map(PathBuf::as_path)).chain(here).find_map(on_disk)
        })
    }
}
