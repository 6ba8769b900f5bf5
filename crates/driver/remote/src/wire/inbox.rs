//! Reads frames. Memory is taken as bytes arrive, and never because a length has promised them.

use std::io::{self, BufRead, BufReader, ErrorKind, Read};

use serde::de::DeserializeOwned;

use super::{HEADER_BYTES, MESSAGE_LIMIT, PAYLOAD_LIMIT, printable, require, violation};
use crate::protocol::{PIECE_BYTES, VERSION};

/// Small, so that most of a large payload goes straight to its place.
const BUFFER_BYTES: usize = 16 << 10;
/// What a login shell may print before the greeting.
const MOST_CHATTER: u64 = 64 << 10;

pub struct Inbox {
    input: BufReader<Box<dyn Read + Send>>,
    message: Vec<u8>,
    /// The bytes of the latest payload, until it is read.
    payload_bytes: u64,
}

fn lengths(header: [u8; HEADER_BYTES]) -> (u32, u32) {
    let both = u64::from_le_bytes(header);
    (both as u32, (both >> 32) as u32)
}

fn read_into(input: &mut impl Read, length: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
    bytes.clear();
    bytes.reserve(length.min(PIECE_BYTES) as usize);
    let is_whole = input.take(length).read_to_end(bytes)? as u64 == length;
    if is_whole { Ok(()) } else { Err(ErrorKind::UnexpectedEof.into()) }
}

impl Inbox {
    pub fn new(input: impl Read + Send + 'static) -> Self {
        Self { input: BufReader::with_capacity(BUFFER_BYTES, Box::new(input)), message: Vec::new(), payload_bytes: 0 }
    }

    /// Skips to the greeting of an end with this `role`, and refuses another version.
    pub fn receive_greeting(&mut self, role: &str) -> io::Result<()> {
        let mut input = (&mut self.input).take(MOST_CHATTER);
        let mut line = Vec::new();
        while input.read_until(b'\n', &mut line)? > 0 {
            let text = String::from_utf8_lossy(&line);
            let words: Vec<_> = text.split_whitespace().collect();
            match words[..] {
                [first, version, ..] if first == role && version.parse() == Ok(VERSION) => return Ok(()),
                [first, version, release, ..] if first == role => {
                    let (version, release) = (printable(version, 20), printable(release, 40));
                    let own_release = env!("CARGO_PKG_VERSION");
                    return Err(io::Error::other(format!(
                        "it has Ferrocl {release} with protocol version {version}, and this is {own_release} with \
                         version {VERSION}"
                    )));
                }
                _ => line.clear(),
            }
        }
        Err(if input.limit() == 0 { violation("much text and no greeting") } else { ErrorKind::UnexpectedEof.into() })
    }

    /// The next message. Its payload must be read before the one after it.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<T> {
        require(self.payload_bytes == 0, "a payload with a message that takes none")?;
        let mut header = [0; HEADER_BYTES];
        self.input.read_exact(&mut header)?;
        let (message_bytes, payload_bytes) = lengths(header);
        require(message_bytes <= MESSAGE_LIMIT && payload_bytes <= PAYLOAD_LIMIT, "a message that is too long")?;
        read_into(&mut self.input, message_bytes.into(), &mut self.message)?;
        self.payload_bytes = payload_bytes.into();
        match postcard::take_from_bytes(&self.message) {
            Ok((message, [])) => Ok(message),
            _ => Err(violation("a damaged message")),
        }
    }

    pub fn payload_bytes(&self) -> u64 {
        self.payload_bytes
    }

    pub fn payload(&mut self, most_bytes: u64) -> io::Result<Vec<u8>> {
        require(self.payload_bytes <= most_bytes, "a payload that is too long")?;
        let mut payload = Vec::new();
        read_into(&mut self.input, std::mem::take(&mut self.payload_bytes), &mut payload)?;
        Ok(payload)
    }

    /// # Safety
    /// The [payload's bytes](Self::payload_bytes) must be writable at `address`.
    pub unsafe fn payload_to(&mut self, address: u64) -> io::Result<()> {
        let length = std::mem::take(&mut self.payload_bytes) as usize;
        // SAFETY: by the caller's promise.
        self.input.read_exact(unsafe { std::slice::from_raw_parts_mut(address as *mut u8, length) })
    }

    /// Whether all that was taken from the input has been used.
    pub fn is_empty(&self) -> bool {
        self.input.buffer().is_empty()
    }

    /// Whether the next message and its payload can be read without waiting.
    pub fn has_whole_frame(&self) -> bool {
        self.input.buffer().split_first_chunk().is_some_and(|(&header, rest)| {
            let (message_bytes, payload_bytes) = lengths(header);
            message_bytes as usize + payload_bytes as usize <= rest.len()
        })
    }
}
