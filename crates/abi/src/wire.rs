//! How messages travel between the driver and a compiler.
//!
//! The compiler's standard input is a stream socket, used in both directions. The compiler sends a [`Greeting`], and
//! then answers each message with one response. It may end between two messages at any time.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::path::Path;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

/// The most bytes in one message.
pub const MESSAGE_LIMIT: u32 = 1 << 30;

/// Changes with every definition that a driver and a compiler must share.
pub const PROTOCOL: u64 = fingerprint(&[
    include_bytes!("check.rs"),
    include_bytes!("code.rs"),
    include_bytes!("launch.rs"),
    include_bytes!("ledger.rs"),
    include_bytes!("message.rs"),
    include_bytes!("optimization.rs"),
    include_bytes!("program.rs"),
    include_bytes!("target.rs"),
    include_bytes!("vulkan.rs"),
]);

/// FNV-1a, since a constant cannot call BLAKE3.
const fn fingerprint(mut files: &[&[u8]]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    while let [file, other_files @ ..] = files {
        let mut bytes = *file;
        while let [byte, other_bytes @ ..] = bytes {
            hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
            bytes = other_bytes;
        }
        files = other_files;
    }
    hash
}

/// A compiler's first message. Its layout never changes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Greeting {
    pub protocol: u64,
    pub build: BuildId,
}

impl Greeting {
    /// The greeting of the running executable.
    pub fn own() -> io::Result<Self> {
        Ok(Self { protocol: PROTOCOL, build: BuildId::of(Path::new("/proc/self/exe"))? })
    }
}

/// The linker's hash of an executable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BuildId(pub Vec<u8>);

impl BuildId {
    /// Reads the GNU build-id note, which linkers place in the first page.
    pub fn of(executable: &Path) -> io::Result<Self> {
        const TYPE_AND_NAME: &[u8] = b"\x03\0\0\0GNU\0";
        let mut page = [0; 4096];
        File::open(executable)?.read_exact_at(&mut page, 0)?;
        let id_at = |offset: usize| {
            let (length, note) = page[offset..].strip_prefix(&4_u32.to_le_bytes())?.split_first_chunk()?;
            note.strip_prefix(TYPE_AND_NAME)?.get(..u32::from_le_bytes(*length) as usize)
        };
        let id = (0..page.len()).step_by(4).find_map(id_at).ok_or_else(|| invalid("the executable has no build id"))?;
        Ok(Self(id.to_vec()))
    }
}

/// Writes a message after its length.
pub fn send(stream: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; 4]).map_err(invalid)?;
    let length = checked_length(frame.len() as u64 - 4)?;
    frame[..4].copy_from_slice(&length.to_le_bytes());
    stream.write_all(&frame)
}

/// Reads one message. A closed stream gives [`io::ErrorKind::UnexpectedEof`].
pub fn receive<T: DeserializeOwned>(stream: &mut impl Read) -> io::Result<T> {
    let mut header = [0; 4];
    stream.read_exact(&mut header)?;
    let length = checked_length(u32::from_le_bytes(header).into())?;
    let mut body = Vec::new();
    body.try_reserve_exact(length as usize)?;
    if stream.take(length.into()).read_to_end(&mut body)? < length as usize {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    postcard::from_bytes(&body).map_err(invalid)
}

fn checked_length(length: u64) -> io::Result<u32> {
    let allowed = u32::try_from(length).ok().filter(|&length| length <= MESSAGE_LIMIT);
    allowed.ok_or_else(|| invalid(format!("a message is over the limit of {} MiB", MESSAGE_LIMIT >> 20)))
}

fn invalid(cause: impl ToString) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.to_string())
}
