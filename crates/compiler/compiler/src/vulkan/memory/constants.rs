//! Moves tables and strings into one block of global memory, since a shader cannot point into its own constants.

use std::collections::HashMap;
use std::mem::offset_of;

use ferrocl_abi::vulkan::{Constants, Dispatch};
use ferrocl_llvm::{Builder, Module, Opcode, Value};

use crate::gpu::entry::Entry;
use crate::native;
use crate::portable::{GLOBAL, LOCAL};

pub fn place(entry: &Entry<'_>) -> Result<Constants, String> {
    let (module, function) = (entry.unit.module, entry.function);
    module.optimize("globaldce");
    native::expand_constant_users(&module.variables());
    let mut variables = module.variables();
    variables.retain(|variable| variable.ty().address_space() != LOCAL && !variable.is_declaration());
    let (mut offsets, mut end) = (HashMap::new(), 0_u64);
    for &variable in &variables {
        let ty = variable.content_type();
        let offset = end.next_multiple_of(variable.alignment().max(module.alignment_of(ty)).into());
        offsets.insert(variable, offset);
        end = offset + module.size_of(ty);
    }
    let mut block = Constants { bytes: vec![0; end.next_multiple_of(16) as usize], relocations: Vec::new() };
    for &variable in &variables {
        let value = variable.initializer().expect("it is a definition");
        write(module, &offsets, &mut block, offsets[&variable] as usize, value)
            .ok_or_else(|| format!("the value of `{}` cannot be stored on this GPU", variable.name()))?;
    }

    let builder = Builder::before(function.entry().after_phis());
    let field = builder.offset_by(entry.grid(), offset_of!(Dispatch, constants) as i64);
    let base = builder.load(module.context().pointer(GLOBAL), field);
    for &variable in &variables {
        let users = variable.users();
        let address = builder.reinterpret(builder.offset_by(base, offsets[&variable] as i64), variable.ty());
        users.into_iter().filter(|user| user.is_instruction()).for_each(|user| user.replace_operand(variable, address));
    }
    module.optimize("globaldce");
    Ok(block)
}

fn write(module: Module, offsets: &HashMap<Value, u64>, block: &mut Constants, at: usize, value: Value) -> Option<()> {
    let ty = value.ty();
    if value.is_zero() || value.is_undefined() {
        return Some(());
    }
    if !ty.is_scalar() {
        for index in 0..ty.length() as u32 {
            write(module, offsets, block, at + module.offset_of(ty, index) as usize, value.member(index)?)?;
        }
        return Some(());
    }
    let folder = module.context().builder();
    for (index, bytes) in (0..).zip(block.bytes[at..][..module.stored_size_of(ty) as usize].chunks_mut(8)) {
        let limb = match ty.bits() {
            ..=64 => value,
            _ => folder.resize(folder.lshr(value, ty.constant(64 * index)), module.context().int(64), false),
        };
        let (variable, mut number) = evaluate(module, limb)?;
        if let Some(variable) = variable {
            number = number.wrapping_add(*offsets.get(&variable)?);
            block.relocations.push(at.try_into().ok().filter(|_| bytes.len() == 8)?);
        }
        bytes.copy_from_slice(&number.to_le_bytes()[..bytes.len()]);
    }
    Some(())
}

/// The bits of a scalar constant, as a number that may be added to the address of a variable.
pub fn evaluate(module: Module, value: Value) -> Option<(Option<Value>, u64)> {
    use Opcode::*;
    let (ty, operand) = (value.ty(), |index| evaluate(module, value.operand(index)));
    let (variable, number) = match value.constant_opcode() {
        None if value.is_variable() => (Some(value), 0),
        None if value.is_zero() || value.is_undefined() => (None, 0),
        // LLVM leaves some casts of vectors unfolded.
        None if ty.is_vector() && ty.bits() <= 64 => {
            let lane = |index: u32| Some(evaluate(module, value.member(index)?)?.1 << (index * ty.element().bits()));
            (None, (0..ty.length() as u32).map(lane).sum::<Option<u64>>()?)
        }
        None => (None, value.context().builder().bitcast(value, ty.context().int(ty.bits())).as_unsigned()?),
        Some(LLVMIntToPtr | LLVMPtrToInt | LLVMAddrSpaceCast | LLVMBitCast | LLVMTrunc) => operand(0)?,
        Some(opcode @ (LLVMAdd | LLVMSub | LLVMXor)) => match (opcode, operand(0)?, operand(1)?) {
            (LLVMAdd, (variable, left), (None, right)) => (variable, left.wrapping_add(right)),
            (LLVMSub, (variable, left), (None, right)) => (variable, left.wrapping_sub(right)),
            (LLVMSub, (first, left), (second, right)) if first == second => (None, left.wrapping_sub(right)),
            (LLVMXor, (None, left), (None, right)) => (None, left ^ right),
            _ => return None,
        },
        Some(LLVMGetElementPtr) => {
            let ((variable, mut address), mut within) = (operand(0)?, value.indexed_type().array(0));
            for index in value.operands().skip(1) {
                let index = index.as_int()?;
                let step = match within.is_struct() {
                    true => module.offset_of(within, index as u32),
                    false => module.size_of(within.element()).wrapping_mul(index as u64),
                };
                (address, within) = (address.wrapping_add(step), within.member(index as u32));
            }
            (variable, address)
        }
        Some(_) => return None,
    };
    Some((variable, number & u64::MAX >> (64 - ty.bits().min(64))))
}

#[cfg(test)]
mod tests {
    use ferrocl_llvm::OwnedContext;

    use super::*;

    #[test]
    fn a_cast_of_a_vector_has_the_bits_of_its_lanes() {
        let context = OwnedContext::default();
        let lanes = Value::vector(&[1, 2, 3, -4].map(|lane| context.int(16).constant(lane)));
        let cast = context.builder().bitcast(lanes, context.double());
        assert_eq!(evaluate(context.module("test"), cast), Some((None, 0xfffc_0003_0002_0001)));
    }
}
