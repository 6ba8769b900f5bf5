//! Writes the sources that a program built into a folder, byte for byte. No file that is there already is changed, since
//! the user may have edited it.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result};

use super::ran::{Kernel, Ran};
use crate::recording::launches::sides;
use crate::recording::programs::{Programs, Recipe};

/// In characters, of the name of a kernel that names a file.
const LONGEST_STEM: usize = 100;

/// Finds a bad path before a long run.
pub fn prepare(folder: &Path) -> Result<()> {
    let tried = fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
    tried.map(drop).with_context(|| format!("cannot write into {}", folder.display()))
}

/// Each source is named after the first of its kernels.
pub fn sources(folder: &Path, programs: &Programs, kernels: &[Kernel], explained: &mut [Ran]) -> Result<()> {
    let mut saver = Saver { folder, programs, paths: HashMap::new() };
    for (kernel, ran) in kernels.iter().zip(explained) {
        let Some(recipe) = kernel.recipe() else { continue };
        let is_plain = |letter: &char| letter.is_ascii_alphanumeric() || *letter == '_';
        let stem: String = kernel.name().chars().filter(is_plain).take(LONGEST_STEM).collect();
        let saved = saver.save(recipe, &stem).with_context(|| format!("cannot write into {}", folder.display()))?;
        ran.saved = saved.iter().map(|path| path.display().to_string()).collect();
        if let (Recipe::Compiled { .. }, [file]) = (&programs.recipes[recipe], &ran.saved[..]) {
            ran.command = command(file, ran);
        }
    }
    Ok(())
}

fn command(file: &str, ran: &Ran) -> Option<String> {
    let mut words = ["ferrocl", "explain", file, "--kernel", &ran.explained.name].map(String::from).to_vec();
    if !ran.options.is_empty() {
        words.extend(["--options".into(), ran.options.clone()]);
    }
    if !ran.local_size.is_empty() {
        words.extend(["--local-size".into(), sides(&ran.local_size)]);
    }
    for argument in ran.arguments.iter().filter(|argument| argument.is_fixed) {
        let number = argument.value.as_deref().and_then(|value| value.split(' ').next()?.parse::<i128>().ok());
        words
            .extend(number.into_iter().flat_map(|number| ["--argument".into(), format!("{}={number}", argument.name)]));
    }
    shlex::try_join(words.iter().map(String::as_str)).ok()
}

struct Saver<'a> {
    folder: &'a Path,
    programs: &'a Programs,
    /// By content.
    paths: HashMap<u64, PathBuf>,
}

impl Saver<'_> {
    /// Gives the files of the program, without its headers.
    fn save(&mut self, recipe: usize, stem: &str) -> io::Result<Vec<PathBuf>> {
        let (content, headers) = match &self.programs.recipes[recipe] {
            Recipe::Compiled { content, headers, .. } => (content, headers),
            Recipe::Linked { inputs, .. } => {
                let parts: io::Result<Vec<_>> = inputs.iter().map(|&input| self.save(input, stem)).collect();
                return Ok(parts?.concat());
            }
        };
        for (name, header) in headers {
            let parts = Path::new(OsStr::from_bytes(name)).components().filter(|it| matches!(it, Component::Normal(_)));
            if let (Some(text), name) = (self.programs.sources.get(header), parts.collect::<PathBuf>())
                && name.file_name().is_some()
            {
                write_beside(&self.folder.join(name), text)?;
            }
        }
        let Some(text) = self.programs.sources.get(content) else { return Ok(Vec::new()) };
        if !self.paths.contains_key(content) {
            self.paths.insert(*content, write_beside(&self.folder.join(format!("{stem}.cl")), text)?);
        }
        Ok(vec![self.paths[content].clone()])
    }
}

/// Gives the file that holds the text: `wanted`, or if that holds another, one with a number in its name.
fn write_beside(wanted: &Path, text: &[u8]) -> io::Result<PathBuf> {
    fs::create_dir_all(wanted.parent().unwrap_or(wanted))?;
    let [stem, ending] = [wanted.file_stem(), wanted.extension()].map(|part| part.unwrap_or_default().display());
    let (mut path, mut number) = (wanted.to_owned(), 1);
    loop {
        match File::create_new(&path) {
            Ok(mut file) => return file.write_all(text).map(|()| path),
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            Err(_) if path.is_file() && fs::read(&path).is_ok_and(|there| there == text) => return Ok(path),
            Err(_) => number += 1,
        }
        path = wanted.with_file_name(format!("{stem}-{number}.{ending}"));
    }
}
