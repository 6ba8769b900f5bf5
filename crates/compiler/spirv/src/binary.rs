//! Cuts a module into instructions, and an instruction into operands.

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
        let instruction = match (Op::from_u32(first & 0xffff), words.get(position + 1..end)) {
            (Some(op), Some(operands)) => Ok(Instruction { op, position, operands }),
            _ if end == position => Err(invalid!("the instruction at word {position} has no length")),
            (_, None) => Err(invalid!("the module ends inside the instruction at word {position}")),
            (None, _) => Err(invalid!("the opcode {} at word {position} is unknown", first & 0xffff)),
        };
        next = if instruction.is_ok() { end } else { words.len() };
        Some(instruction)
    })
}

/// An instruction, with the operands that have not been read yet.
#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub op: Op,
    position: usize,
    operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// Reads a copy of the instruction, and adds its name and place to an error.
    pub fn read<T>(mut self, reader: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let (op, position) = (self.op, self.position);
        reader(&mut self).map_err(|Error(cause)| invalid!("Op{op:?} at word {position}: {cause}"))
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
