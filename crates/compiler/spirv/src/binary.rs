//! Cuts a module into instructions, and an instruction into operands.

use std::collections::HashMap;

use spirv::{MAGIC_NUMBER, Op};

use crate::{Error, Result, limits};

pub type Id = u32;

const HEADER_WORDS: usize = 5;

/// The words of a module in either byte order.
pub fn words_of(bytes: &[u8]) -> Result<Vec<u32>> {
    if bytes.len() > limits::MODULE_BYTES {
        return Err(invalid!("the module is over the limit of {} MiB", limits::MODULE_BYTES >> 20));
    }
    let (words, []) = bytes.as_chunks() else {
        return Err(invalid!("the module's length, {} bytes, is not a whole number of words", bytes.len()));
    };
    let is_big_endian = words.first() == Some(&MAGIC_NUMBER.to_be_bytes());
    Ok(words.iter().copied().map(if is_big_endian { u32::from_be_bytes } else { u32::from_le_bytes }).collect())
}

/// The major and minor version.
pub fn version(words: &[u32]) -> Result<(u8, u8)> {
    match words {
        [MAGIC_NUMBER, version, _, _, _, ..] => Ok(((version >> 16) as u8, (version >> 8) as u8)),
        [MAGIC_NUMBER, ..] => Err(invalid!("the module ends inside its header")),
        _ => Err(invalid!("the module does not start with SPIR-V's magic number")),
    }
}

pub fn instructions(words: &[u32]) -> impl Iterator<Item = Result<Instruction<'_>>> {
    let mut next = HEADER_WORDS;
    std::iter::from_fn(move || {
        let (position, first) = (next, *words.get(next)?);
        let end = position + (first >> 16) as usize;
        let (opcode, op) = (first as u16, Op::from_u32(first & 0xffff));
        let unknown_opcode = op.is_none().then_some(opcode);
        let instruction = match words.get(position + 1..end) {
            Some(operands) => Ok(Instruction { op: op.unwrap_or(Op::Nop), unknown_opcode, position, operands }),
            None if end == position => Err(invalid!("the instruction at word {position} has no length")),
            None => Err(invalid!("the module ends inside the instruction at word {position}")),
        };
        next = if instruction.is_ok() { end } else { words.len() };
        Some(instruction)
    })
}

/// The operands of the instructions that go on in the following ones, as `SPV_INTEL_long_composites` allows.
pub struct LongOperands(HashMap<usize, Vec<u32>>);

impl LongOperands {
    pub fn of(instructions: &[Instruction]) -> Self {
        let long = instructions.chunk_by(|_, next| next.is_continuation()).filter(|parts| parts.len() > 1);
        let joined = |parts: &[Instruction]| parts.iter().flat_map(|part| part.operands).copied().collect();
        Self(long.map(|parts| (parts[0].position, joined(parts))).collect())
    }

    /// Makes one instruction of each of them.
    pub fn join<'a>(&'a self, instructions: &mut Vec<Instruction<'a>>) {
        if self.0.is_empty() {
            return;
        }
        instructions.retain(|instruction| !instruction.is_continuation());
        for instruction in instructions {
            if let Some(operands) = self.0.get(&instruction.position) {
                instruction.operands = operands;
            }
        }
    }
}

/// An instruction, with the operands that have not been read yet.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    /// An extension may have instructions that are in no public grammar. Their `op` is `Nop`, and reading them fails.
    pub unknown_opcode: Option<u16>,
    position: usize,
    operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// Reads a copy of the instruction, and adds its name and place to an error.
    pub fn read<T>(mut self, reader: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (op, position) = (self.op, self.position);
        let message = match self.unknown_opcode {
            Some(opcode) => format!("the opcode {opcode} at word {position} is unknown"),
            None => match reader(&mut self) {
                Err(cause) if !cause.has_place => format!("Op{op:?} at word {position}: {cause}"),
                outcome => return outcome,
            },
        };
        Err(Error { message, has_place: true })
    }

    fn is_continuation(&self) -> bool {
        matches!(
            self.op,
            Op::TypeStructContinuedINTEL
                | Op::ConstantCompositeContinuedINTEL
                | Op::SpecConstantCompositeContinuedINTEL
                | Op::CompositeConstructContinuedINTEL
        )
    }

    pub fn optional(&mut self) -> Option<u32> {
        self.operands.split_off_first().copied()
    }

    pub fn word(&mut self) -> Result<u32> {
        self.optional().ok_or_else(|| invalid!("an operand is missing"))
    }

    pub fn words<const N: usize>(&mut self) -> Result<[u32; N]> {
        let mut words = [0; N];
        for word in &mut words {
            *word = self.word()?;
        }
        Ok(words)
    }

    pub fn rest(&mut self) -> &'a [u32] {
        std::mem::take(&mut self.operands)
    }

    pub fn is_finished(&self) -> bool {
        self.operands.is_empty()
    }

    /// A number of one or two words, without the bits above its width.
    pub fn literal(&mut self, bits: u32) -> Result<u64> {
        let (low, high) = (self.word()?, if bits > 32 { self.word()? } else { 0 });
        Ok((u64::from(high) << 32 | u64::from(low)) & (u64::MAX >> (64 - bits)))
    }

    pub fn choice<T>(&mut self, from_word: fn(u32) -> Option<T>) -> Result<T> {
        let word = self.word()?;
        let kind = std::any::type_name::<T>().rsplit(':').next().unwrap_or_default();
        from_word(word).ok_or_else(|| invalid!("{word} is not a known {kind}"))
    }

    pub fn string(&mut self) -> Result<String> {
        let mut bytes = Vec::new();
        while let Some(word) = self.optional() {
            for byte in word.to_le_bytes() {
                if byte == 0 {
                    return Ok(String::from_utf8_lossy(&bytes).into_owned());
                }
                bytes.push(byte);
            }
        }
        Err(invalid!("a string has no end"))
    }
}
