//! Keeps what a device lacks from spoiling a whole module.
//!
//! One module may hold the kernels of a library for many devices. If it declares a capability or an extension that this
//! device lacks, a declaration that cannot be translated is left out, and a function that cannot be becomes a stub with
//! the cause. The linker then drops the kernels that reach a stub. Any other module fails at its first fault.

use spirv::Op;

use super::Translator;
use super::value::quoted;
use crate::binary::{Id, Instruction};
use crate::{Error, Result};

/// The property of a function that could not be translated. Its value says why.
pub const REFUSAL: &str = "ferrocl-refusal";

impl Translator<'_> {
    /// Returns the fault if it cannot be put down to something that the device lacks.
    fn tolerate(&mut self, cause: Error) -> Result<Error> {
        self.body = None;
        if self.preamble.lacking.is_empty() {
            return Err(cause);
        }
        self.spend(cause.message.len() as u64)?;
        Ok(cause)
    }

    /// Makes each later use of `id` fail with this cause.
    pub fn refuse(&mut self, id: Id, cause: Error) -> Result<()> {
        let cause = self.tolerate(cause)?;
        self.types.refused.entry(id).or_insert(cause);
        Ok(())
    }

    pub fn refuse_declaration(&mut self, mut instruction: Instruction, cause: Error) -> Result<()> {
        let op = instruction.op;
        let is_required = matches!(
            op,
            Op::Capability | Op::Extension | Op::MemoryModel | Op::EntryPoint | Op::ExecutionMode | Op::ExecutionModeId
        );
        if is_required || op.is_annotation() {
            return Err(cause);
        }
        // The result follows its type, if it has one.
        let first = instruction.optional().unwrap_or(0);
        let is_typed = !op.is_type() && self.types.is_declared(first);
        self.refuse(if is_typed { instruction.optional().unwrap_or(0) } else { first }, cause)
    }

    /// Defines a function that only says why it has no code.
    pub fn stub(&mut self, header: &str, cause: Error) -> Result<()> {
        let cause = self.tolerate(cause)?;
        let lacking = self.preamble.lacking.join(", ");
        let text = quoted(&format!("{cause}. Of what the module declares, the device lacks the {lacking}"));
        self.write(format_args!("define {header} \"{REFUSAL}\"={text} {{ unreachable }}"))
    }
}
