//! What the driver needs to know of a module before it is built.

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv::{Capability, Decoration, Op};

use crate::Result;
use crate::binary::{self, Id, Instruction};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Summary {
    /// The module in the host's byte order.
    pub words: Vec<u32>,
    /// The size in bytes of each specialisation constant, by its id.
    pub constants: BTreeMap<u32, usize>,
}

/// Checks that the bytes are a whole module. Whether it is valid and supported shows when it is translated.
pub fn inspect(bytes: &[u8]) -> Result<Summary> {
    let words = binary::words_of(bytes)?;
    let constants = check(&words)?;
    Ok(Summary { words, constants })
}

pub(crate) fn check(words: &[u32]) -> Result<BTreeMap<u32, usize>> {
    binary::version(words)?;
    let mut outline = Outline::default();
    for instruction in binary::instructions(words) {
        let instruction = instruction?;
        if instruction.unknown_opcode.is_none() || !outline.has_extensions {
            instruction.read(|instruction| outline.add(instruction))?;
        }
    }
    if !outline.has_memory_model {
        Err(invalid!("the module has no OpMemoryModel"))
    } else if !outline.has_purpose {
        Err(invalid!("the module has neither an entry point nor the Linkage capability"))
    } else if outline.in_function {
        Err(invalid!("the module ends inside a function"))
    } else if let Some(id) = outline.awaited_kernels.iter().min() {
        Err(invalid!("the module ends before the entry point %{id}"))
    } else {
        Ok(outline.constants)
    }
}

#[derive(Default)]
struct Outline {
    has_memory_model: bool,
    has_purpose: bool,
    has_extensions: bool,
    in_function: bool,
    awaited_kernels: HashSet<Id>,
    specialization_ids: HashMap<Id, u32>,
    type_sizes: HashMap<Id, usize>,
    constants: BTreeMap<u32, usize>,
}

impl Outline {
    fn add(&mut self, instruction: &mut Instruction) -> Result<()> {
        match instruction.op {
            Op::MemoryModel => self.has_memory_model = true,
            Op::Extension => self.has_extensions = true,
            Op::Capability => self.has_purpose |= instruction.word()? == Capability::Linkage as u32,
            Op::EntryPoint => {
                self.has_purpose = true;
                self.awaited_kernels.insert(instruction.words::<2>()?[1]);
            }
            Op::Decorate => {
                let [target, decoration] = instruction.words()?;
                if decoration == Decoration::SpecId as u32 {
                    self.specialization_ids.insert(target, instruction.word()?);
                }
            }
            Op::GroupDecorate => {
                if let Some(&id) = self.specialization_ids.get(&instruction.word()?) {
                    self.specialization_ids.extend(instruction.rest().iter().map(|&target| (target, id)));
                }
            }
            Op::TypeBool => _ = self.type_sizes.insert(instruction.word()?, 1),
            Op::TypeInt | Op::TypeFloat => {
                let [id, bits] = instruction.words()?;
                self.type_sizes.insert(id, bits.div_ceil(8).next_power_of_two() as usize);
            }
            Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse => {
                let [ty, id] = instruction.words()?;
                let size = *self.type_sizes.get(&ty).ok_or_else(|| invalid!("%{ty} is not a scalar type"))?;
                self.constants.extend(self.specialization_ids.get(&id).map(|&id| (id, size)));
            }
            Op::Function if self.in_function => return Err(invalid!("the function before it has no end")),
            Op::Function => {
                self.in_function = true;
                self.awaited_kernels.remove(&instruction.words::<2>()?[1]);
            }
            Op::FunctionEnd => self.in_function = false,
            _ => {}
        }
        Ok(())
    }
}
