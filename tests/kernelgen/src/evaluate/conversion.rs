//! Conversions, and reinterpretations of bits.

use std::cmp::Ordering;

use super::Undefined;
use super::memory::little_endian;
use crate::tree::{INT, Rounding, Type, Value};

/// Converts one component. From float to integer, Ferrocl always saturates and turns NaN into zero, but unless it is
/// asked to saturate, a narrow type takes the low bits of the `int`.
pub fn convert(from: Type, to: Type, bits: u64, saturates: bool, rounding: Option<Rounding>) -> u64 {
    match (from.is_float(), to.is_float()) {
        (false, false) if saturates => to.saturate(from.integer(bits)),
        (false, false) => to.wrap(from.integer(bits)),
        (true, false) if to.bits < 32 && !saturates => to.wrap(convert(from, INT, bits, true, rounding).into()),
        (true, false) => {
            let real = from.real(bits);
            to.saturate(match rounding {
                Some(Rounding::Nearest) => real.round_ties_even(),
                Some(Rounding::Up) => real.ceil(),
                Some(Rounding::Down) => real.floor(),
                Some(Rounding::ToZero) | None => real.trunc(),
            } as i128)
        }
        (false, true) => {
            let (number, nearest) = (from.integer(bits), to.encode(from.integer(bits)));
            directed(to, nearest, Some((to.real(nearest) as i128).cmp(&number)), rounding)
        }
        (true, true) => {
            let nearest = to.round(from.real(bits));
            directed(to, nearest, to.real(nearest).partial_cmp(&from.real(bits)), rounding)
        }
    }
}

/// Moves from the nearest float to its neighbour if it lies on the wrong `side` of the exact value.
fn directed(ty: Type, nearest: u64, side: Option<Ordering>, rounding: Option<Rounding>) -> u64 {
    let Some(side @ (Ordering::Less | Ordering::Greater)) = side else { return nearest };
    let is_too_far_out = side.is_lt() == ty.real(nearest).is_sign_negative();
    let is_wrong = match rounding {
        Some(Rounding::ToZero) => is_too_far_out,
        Some(Rounding::Up) => side.is_lt(),
        Some(Rounding::Down) => side.is_gt(),
        Some(Rounding::Nearest) | None => false,
    };
    match (is_wrong, is_too_far_out) {
        (false, _) => nearest,
        (true, true) => nearest - 1,
        (true, false) => nearest + 1,
    }
}

/// The types have the same size, and either both or neither have three components.
pub fn reinterpret(from: Type, to: Type, value: Value) -> Result<Value, Undefined> {
    let mut bytes = [0; 128];
    for (chunk, bits) in bytes.chunks_mut(from.component_bytes()).zip(value).take(from.lanes) {
        if from.is_some_nan(bits) {
            return Err(Undefined::UnspecifiedBits);
        }
        chunk.copy_from_slice(&bits.to_le_bytes()[..chunk.len()]);
    }
    let mut result = [0; 16];
    for (bits, chunk) in result.iter_mut().zip(bytes.chunks(to.component_bytes())) {
        *bits = little_endian(chunk);
    }
    Ok(result)
}
