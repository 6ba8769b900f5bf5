//! Puts headers in place of their `#include` lines, so that a Rust program needs no files when it runs.
//!
//! Conditions are left as they are: only the driver knows how they turn out on its device.

use std::fs;
use std::path::{Path, PathBuf};

use crate::Error;
use crate::token::{self, Line};

const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 200;

struct Inliner<'a> {
    folders: &'a [PathBuf],
    text: String,
    files: Vec<PathBuf>,
    open: Vec<PathBuf>,
}

pub fn inline(source: &[u8], path: &Path, folders: &[PathBuf]) -> Result<(String, Vec<PathBuf>), Error> {
    let mut inliner = Inliner { folders, text: String::new(), files: Vec::new(), open: Vec::new() };
    inliner.add(source, path)?;
    Ok((inliner.text, inliner.files))
}

fn is_pragma_once(line: &Line) -> bool {
    matches!(line.directive(), Some(("pragma", [word])) if &**word == "once")
}

impl Inliner<'_> {
    fn find(&self, line: &Line, from: &Path) -> Option<(PathBuf, Vec<u8>)> {
        let name = line.directive().filter(|(name, _)| *name == "include")?.1.concat();
        let folders = from.parent().into_iter().chain(self.folders.iter().map(PathBuf::as_path));
        let mut paths =
            folders.filter_map(|folder| folder.join(name.trim_matches(['"', '<', '>'])).canonicalize().ok());
        paths.find(|path| path.is_file()).and_then(|path| fs::read(&path).ok().map(|bytes| (path, bytes)))
    }

    fn add(&mut self, source: &[u8], path: &Path) -> Result<(), Error> {
        if self.text.len() + source.len() > MAX_BYTES || self.open.len() > MAX_DEPTH {
            return Err(Error::Limit("16 MiB with its headers, which nest at most 200 deep"));
        }
        let source = ferrocl_text::decode(source);
        let name = path.file_name().unwrap_or_default().to_string_lossy().replace(['"', '\\', '\n'], "_");
        let once = token::lines(&source).any(|line| is_pragma_once(&line));
        if once {
            let number = self.files.iter().position(|file| file == path).map_or(0, |place| place + 1);
            self.text += &format!("#ifndef FERROCL_HEADER_{number}\n#define FERROCL_HEADER_{number}\n");
        }
        self.open.push(path.canonicalize().unwrap_or_default());
        self.text += &format!("#line 1 \"{name}\"\n");
        let (mut start, mut number) = (0, 1);
        for line in token::lines(&source) {
            let text = &source[std::mem::replace(&mut start, line.end)..line.end];
            number += text.matches('\n').count();
            match self.find(&line, path) {
                // A header that includes itself has a guard, which leaves nothing of it the second time.
                Some((header, _)) if self.open.contains(&header) => {}
                Some((header, bytes)) => {
                    if !self.files.contains(&header) {
                        self.files.push(header.clone());
                    }
                    self.add(&bytes, &header)?;
                }
                None if is_pragma_once(&line) => {}
                None => {
                    self.text += text;
                    continue;
                }
            }
            self.text += &format!("#line {number} \"{name}\"\n");
        }
        self.open.pop();
        self.text += if once { "\n#endif\n" } else { "\n" };
        Ok(())
    }
}
