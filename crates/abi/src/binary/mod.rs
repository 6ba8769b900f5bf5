//! Program binaries. They hold portable IR and no machine code, so they load on any device and in later releases.

mod version_1;

use crate::program::{Argument, ArgumentKind, Kernel, Program, Variables};
pub use crate::sealed::Error;
use crate::sealed::Seal;

/// Any change to [`Program`] needs a new version, and a reader for the old one.
const SEAL: Seal = Seal { tag: *b"FERROCL\0", version: 2 };

pub fn encode(program: &Program) -> Vec<u8> {
    SEAL.write(program)
}

pub fn decode(bytes: &[u8]) -> Result<Program, Error> {
    let program: Program = match SEAL.read(bytes) {
        Err(Error::Version(1)) => Seal { version: 1, ..SEAL }.read::<version_1::Program>(bytes)?.into(),
        outcome => outcome?,
    };
    let is_whole = program.kernels.iter().all(arguments_fit) && variables_fit(&program.variables);
    if is_whole { Ok(program) } else { Err(Error::Damaged) }
}

fn variables_fit(variables: &Variables) -> bool {
    variables.named.iter().all(|named| named.offset.checked_add(named.size).is_some_and(|end| end <= variables.size))
}

fn arguments_fit(kernel: &Kernel) -> bool {
    kernel.members as usize <= kernel.arguments.len()
        && kernel.arguments.iter().all(|&Argument { kind, offset, size, .. }| {
            let bytes = if matches!(kind, ArgumentKind::Value { .. }) { size } else { size.max(8) };
            offset.checked_add(bytes).is_some_and(|end| end <= kernel.arguments_size)
        })
}
