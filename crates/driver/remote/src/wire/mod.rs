//! How messages travel, in both directions.
//!
//! Each end first sends a line of text with its role and version, whose form never changes. Then come frames: the
//! length of a message and that of its payload, each in four bytes with the least first, and then the two.

mod background;
mod inbox;
mod outbox;

use std::io;

pub use background::Background;
pub use inbox::Inbox;
pub use outbox::{BATCH_BYTES, Outbox};

const HEADER_BYTES: usize = 8;
const MESSAGE_LIMIT: u32 = 16 << 20;
/// Only programs come near it.
pub const PAYLOAD_LIMIT: u32 = 1 << 30;

/// The first word of each end's greeting.
pub const CLIENT: &str = "ferrocl-client";
pub const SERVER: &str = "ferrocl-server";

/// The other end has broken the protocol.
pub fn violation(what: &str) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, format!("it has sent {what}"))
}

pub fn require(holds: bool, otherwise: &str) -> io::Result<()> {
    if holds { Ok(()) } else { Err(violation(otherwise)) }
}

/// Text from the other end as part of one line, with nothing that would steer a terminal.
pub fn printable(text: &str, most_characters: usize) -> String {
    text.trim().chars().take(most_characters).map(|it| if it.is_control() { ' ' } else { it }).collect()
}
