//! The ledger: compiles that kernels have earned, written down so that they reach the cache even if the program ends.
//!
//! It is a file in memory, which every compiler of a program inherits as [`DESCRIPTOR`]. The driver appends an
//! [`Order`] for each version that is earned, and empties the file when it has made them all by itself. A compiler that
//! has lost its driver works off what is left. The driver may be rewriting the file while it is read, so each record is
//! sealed by itself.

use std::ffi::OsString;
use std::io;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::message::KernelVersion;
use crate::program::Program;
use crate::sealed::Seal;
use crate::wire::{self, Greeting};

pub const DESCRIPTOR: i32 = 3;

/// An entry of the disk cache is its key and its value under this seal.
pub const CACHE_ENTRY: Seal = Seal { tag: *b"FERROCLc", version: 1 };
const RECORD: Seal = Seal { tag: *b"FERROCLl", version: 1 };

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    /// It comes once, before the orders that name it.
    Program {
        hash: [u8; 32],
        program: Program,
    },
    Order(Order),
    /// Withdraws the earlier orders with this [`Destination::key`].
    Closed([u8; 32]),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Order {
    /// The compiler that the cache's key stands for. Any other leaves the order alone.
    pub compiler: Greeting,
    /// The hash in a [`Record::Program`].
    pub program: [u8; 32],
    pub wanted: KernelVersion,
    pub destination: Destination,
    /// How long a compiler may spend on the whole ledger.
    pub seconds: u32,
}

/// Where the code belongs in the disk cache.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Destination {
    pub folder: OsString,
    /// The entry is written under the first name, and then renamed.
    pub draft_name: String,
    pub name: String,
    pub key: [u8; 32],
    pub most_bytes: u64,
}

impl Record {
    pub fn append_to(&self, ledger: &mut Vec<u8>) -> io::Result<()> {
        wire::send(ledger, &ByteBuf::from(RECORD.write(self)))
    }

    /// The records up to the first that is not whole.
    pub fn read_all(mut ledger: &[u8]) -> Vec<Self> {
        std::iter::from_fn(|| RECORD.read(&wire::receive::<ByteBuf>(&mut ledger).ok()?).ok()).collect()
    }
}
