//! Program binaries. They hold portable IR and no machine code, so they load on any device and in later releases.

use crate::program::{Argument, ArgumentKind, Kernel, Program};
pub use crate::sealed::Error;
use crate::sealed::Seal;

/// Any change to [`Program`] needs a new version, and a reader for the old one.
const SEAL: Seal = Seal { tag: *b"FERROCL\0", version: 1 };

pub fn encode(program: &Program) -> Vec<u8> {
    SEAL.write(program)
}

pub fn decode(bytes: &[u8]) -> Result<Program, Error> {
    let program: Program = SEAL.read(bytes)?;
    if program.kernels.iter().all(arguments_fit) { Ok(program) } else { Err(Error::Damaged) }
}

fn arguments_fit(kernel: &Kernel) -> bool {
    kernel.arguments.iter().all(|&Argument { kind, offset, size, .. }| {
        let bytes = if matches!(kind, ArgumentKind::Value { .. }) { size } else { size.max(8) };
        offset.checked_add(bytes).is_some_and(|end| end <= kernel.arguments_size)
    })
}
