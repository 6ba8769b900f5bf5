//! Every file that the preprocessor asks for comes from here, so the cache learns all that a build depends on.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::File;
use std::io::Read;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

use ferrocl_abi::message::FileUse;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;

use crate::limits;

/// An index into `Files::texts`.
type Identity = usize;

#[derive(Default)]
pub struct Files {
    working_folder: PathBuf,
    /// Each ends in a NUL, as Clang's lexer demands.
    texts: Vec<Vec<u8>>,
    bytes: usize,
    embedded: HashMap<PathBuf, Identity>,
    by_path: HashMap<PathBuf, Result<Identity, Errno>>,
    by_inode: HashMap<(u64, u64), (Identity, [u8; 32])>,
    pub uses: Vec<FileUse>,
    pub passed_limit: Option<String>,
}

impl Files {
    pub fn new(working_folder: &OsStr) -> Self {
        Self { working_folder: working_folder.into(), ..Self::default() }
    }

    /// Adds a file that hides any other of its name, unless that was embedded too.
    pub fn embed(&mut self, name: &[u8], content: &[u8]) {
        let identity = self.keep(content);
        self.embedded.entry(simplified(Path::new(OsStr::from_bytes(name)))).or_insert(identity);
    }

    /// The file's identity and its text, which is followed by a NUL.
    pub fn open(&mut self, path: &[u8]) -> Result<(u64, &[u8]), Errno> {
        let path = Path::new(OsStr::from_bytes(path));
        let identity = match (self.embedded.get(&simplified(path)), self.by_path.get(path)) {
            (Some(&identity), _) => identity,
            (None, Some(&known)) => known?,
            (None, None) => {
                let result = self.read(path);
                self.uses.push(FileUse { path: path.into(), hash: result.ok().map(|(_, hash)| hash) });
                let identity = result.map(|(identity, _)| identity);
                self.by_path.insert(path.into(), identity);
                identity?
            }
        };
        if self.passed_limit.is_some() {
            return Err(Errno::FBIG);
        }
        let text = &self.texts[identity];
        Ok((identity as u64, &text[..text.len() - 1]))
    }

    /// Of all files so far, in the order in which they were embedded or read.
    pub fn texts(&self) -> impl Iterator<Item = &[u8]> {
        self.texts.iter().map(Vec::as_slice)
    }

    fn read(&mut self, path: &Path) -> Result<(Identity, [u8; 32]), Errno> {
        let errno = |error| Errno::from_io_error(&error).unwrap_or(Errno::IO);
        // Opening a named pipe would otherwise wait for a writer.
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC | OFlags::NOCTTY;
        let file = File::from(rustix::fs::open(self.working_folder.join(path), flags, Mode::empty())?);
        let metadata = file.metadata().map_err(errno)?;
        if !metadata.is_file() {
            return Err(if metadata.is_dir() { Errno::ISDIR } else { Errno::NOTSUP });
        }
        let inode = (metadata.dev(), metadata.ino());
        if let Some(&known) = self.by_inode.get(&inode) {
            return Ok(known);
        }
        let mut content = Vec::new();
        file.take(limits::SOURCE_BYTES as u64 + 1).read_to_end(&mut content).map_err(errno)?;
        let known = (self.keep(&content), blake3::hash(&content).into());
        self.by_inode.insert(inode, known);
        Ok(known)
    }

    fn keep(&mut self, content: &[u8]) -> Identity {
        self.bytes += content.len();
        if self.bytes > limits::SOURCE_BYTES {
            self.passed_limit = Some(format!("the source is over the limit of {} MiB", limits::SOURCE_BYTES >> 20));
        } else if self.texts.len() > limits::INCLUDED_FILES {
            self.passed_limit = Some(format!("the source is over the limit of {} files", limits::INCLUDED_FILES));
        }
        let mut text = if self.passed_limit.is_none() { ferrocl_text::normalize(content) } else { Vec::new() };
        text.push(0);
        self.texts.push(text);
        self.texts.len() - 1
    }
}

/// Without `.` and `folder/..`, for names that exist on no disk.
fn simplified(path: &Path) -> PathBuf {
    let mut result = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if result.file_name().is_some() => drop(result.pop()),
            _ => result.push(component),
        }
    }
    result
}
