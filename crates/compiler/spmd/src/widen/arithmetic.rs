//! Widens instructions that only compute.
//!
//! Most become the same instruction on vectors, or stay scalar if their stride is exact. Integer division goes through
//! floating point, since processors have no vector instruction for it, and so that inactive lanes cannot trap.

use ferrocl_llvm::{Opcode, Type, Value, pipeline};

use super::Emitter;
use super::serial::leaf_types;
use crate::analysis::address::gep_terms;
use crate::analysis::effect::{Overload, inputs, intrinsic_name, may_trap, overload};
use crate::analysis::stride::Stride;
use crate::edit::{is_division, is_harmless_divisor, safe_divisor};
use crate::primitive::declare_pure;

impl Emitter<'_> {
    pub(super) fn emit_arithmetic(&mut self, instruction: Value) {
        let shape = self.shape(instruction);
        let takes_scalars = instruction.operands().all(|operand| operand.ty().is_scalar());
        let lanes_agree = inputs(instruction).all(|input| self.shape(input).stride == Stride::UNIFORM);
        if lanes_agree || (shape.stride != Stride::Varying && takes_scalars && instruction.ty().is_scalar()) {
            let firsts =
                self.rows(shape.per_row).map(|row| self.scalar_operation(instruction, row, lanes_agree)).collect();
            self.set_firsts(instruction, firsts);
        }
        if shape.stride.is_exact() {
            return;
        }
        if !takes_scalars {
            match self.rearranged(instruction) {
                Some(leaves) => self.set_leaves(instruction, leaves),
                None => self.emit_for_each_item(instruction),
            }
            return;
        }
        let results: Vec<_> = self.parts(shape.per_row).map(|part| self.vector_operation(instruction, part)).collect();
        let leaves = match instruction.ty() {
            ty if ty.is_struct() => (0..ty.length() as u32)
                .map(|field| results.iter().map(|&all| self.builder.member(all, field)).collect())
                .collect(),
            _ => vec![results],
        };
        self.set_leaves(instruction, leaves);
    }

    /// The first lane may be inactive, and then what the program promises about its values need not hold.
    fn scalar_operation(&self, instruction: Value, row: usize, lanes_agree: bool) -> Value {
        let first = |operand| self.first(operand, row);
        let is_promised = lanes_agree && !self.is_speculating;
        if !is_promised && instruction.is(Opcode::LLVMOr) && instruction.is_disjoint() {
            return self.builder.add(first(instruction.operand(0)), first(instruction.operand(1)));
        }
        let is_reached = is_promised && (self.is_full || !self.shape(instruction).per_row);
        if let Some(opcode) = instruction.opcode().filter(|_| may_trap(instruction) && !is_reached) {
            let [dividend, divisor] = [0, 1].map(|index| self.builder.freeze(first(instruction.operand(index))));
            return self.builder.binary(opcode, dividend, safe_divisor(self.builder, opcode, dividend, divisor));
        }
        let copy = self.copy(instruction, first);
        if !is_promised {
            copy.drop_promises();
        }
        copy
    }

    pub(super) fn vector_operation(&self, instruction: Value, part: usize) -> Value {
        use Opcode::*;
        let builder = self.builder;
        let vector = |index| self.vector(instruction.operand(index), part);
        let opcode = instruction.opcode().expect("only instructions are widened");
        // With shorter vectors, scalar multiplications are faster.
        if instruction.ty().is_int()
            && self.gang.lanes >= 8
            && self.library.target.multiplies_by_halves
            && pipeline::allows("long-products")
        {
            let by_halves = match opcode {
                LLVMMul => self.long_product(instruction, part),
                _ if is_division(opcode) => self.long_division(instruction, part),
                _ => None,
            };
            if let Some(result) = by_halves {
                return result;
            }
        }
        match opcode {
            LLVMICmp => builder.compare(instruction.int_predicate(), vector(0), vector(1)),
            LLVMFCmp => builder.compare_floats(instruction.float_predicate(), vector(0), vector(1)),
            // With a scalar condition, LLVM would branch for each vector.
            LLVMSelect => builder.select(self.spread(vector(0), vector(1).ty()), vector(1), vector(2)),
            LLVMFNeg => builder.fneg(vector(0)),
            LLVMFreeze => builder.freeze(vector(0)),
            LLVMGetElementPtr => self.vector_address(instruction, part),
            LLVMCall => self.vector_intrinsic(instruction, part),
            LLVMOr if instruction.is_disjoint() && self.shape(instruction).stride != Stride::Varying => {
                builder.add(vector(0), vector(1))
            }
            opcode if is_division(opcode) => self.divide(opcode, vector(0), vector(1)),
            opcode if instruction.operand_count() == 1 => {
                builder.cast(opcode, vector(0), self.vector_type(instruction.ty()))
            }
            opcode => builder.binary(opcode, vector(0), vector(1)),
        }
    }

    /// Works with integers. LLVM 22 writes invalid code when it compares or subtracts vectors of addresses that a
    /// `getelementptr` has derived from a scalar one.
    fn vector_address(&self, gep: Value, part: usize) -> Value {
        let (builder, (terms, constant)) = (self.builder, gep_terms(gep));
        let ty = self.vector_type(builder.context().int(64));
        let mut sum = builder.add(builder.reinterpret(self.vector(gep.operand(0), part), ty), ty.constant(constant));
        for (index, scale) in terms {
            sum = builder.add(sum, builder.mul(builder.resize(self.vector(index, part), ty, true), ty.constant(scale)));
        }
        builder.reinterpret(sum, self.vector_type(gep.ty()))
    }

    /// Processors divide vectors of floats only. A reciprocal can be shared by the parts and hoisted from loops. It is
    /// raised by more than two roundings can take off, and too little to lift a quotient to the next integer.
    fn divide(&self, opcode: Opcode, dividend: Value, divisor: Value) -> Value {
        use Opcode::*;
        let (builder, ty) = (self.builder, dividend.ty());
        if is_harmless_divisor(divisor) {
            return builder.binary(opcode, dividend, divisor);
        }
        let by_reciprocal = pipeline::allows("divide-by-reciprocal");
        let (float, excess) = match ty.scalar().bits() {
            ..=16 if by_reciprocal => (builder.context().float(), -20),
            17..=32 if by_reciprocal => (builder.context().double(), -40),
            _ => {
                let dividend = builder.freeze(dividend);
                return builder.binary(opcode, dividend, safe_divisor(builder, opcode, dividend, divisor));
            }
        };
        let (there, back) =
            if matches!(opcode, LLVMSDiv | LLVMSRem) { (LLVMSIToFP, LLVMFPToSI) } else { (LLVMUIToFP, LLVMFPToUI) };
        let [top, bottom] = [dividend, divisor].map(|value| builder.cast(there, value, ty.with_scalar(float)));
        let reciprocal = builder.fdiv(top.ty().float_constant(1.0 + 2_f64.powi(excess)), bottom);
        let quotient = builder.freeze(builder.cast(back, builder.fmul(top, reciprocal), ty));
        if matches!(opcode, LLVMSDiv | LLVMUDiv) {
            quotient
        } else {
            builder.sub(dividend, builder.mul(quotient, divisor))
        }
    }

    fn vector_intrinsic(&self, call: Value, part: usize) -> Value {
        let builder = self.builder;
        let mut arguments: Vec<_> = call.arguments().into_iter().map(|argument| self.vector(argument, part)).collect();
        let types: Vec<Type> = arguments.iter().map(|argument| argument.ty()).collect();
        let Some((name, overload)) =
            intrinsic_name(call).and_then(|name| Some((format!("llvm.{name}"), overload(&name)?)))
        else {
            let name = format!("{}.{}", call.callee().map(Value::name).unwrap_or_default(), self.gang.lanes);
            return builder
                .call(declare_pure(builder.module(), &name, self.vector_type(call.ty()).function(&types)), &arguments);
        };
        let overloads = match overload {
            Overload::Argument => vec![types[0]],
            Overload::ArgumentWithLiteral => {
                arguments[1] = call.operand(1);
                vec![types[0]]
            }
            Overload::ResultAndArgument => vec![self.vector_type(call.ty()), types[0]],
            Overload::BothArguments => types,
        };
        builder.intrinsic(&name, &overloads, &arguments)
    }

    /// The leaves of an instruction that only takes a vector or struct apart, or puts one together.
    fn rearranged(&self, instruction: Value) -> Option<Vec<Vec<Value>>> {
        use Opcode::*;
        let opcode = instruction.opcode()?;
        let whole = instruction.operand(0);
        let path = match opcode {
            LLVMExtractValue | LLVMInsertValue => instruction.member_path(),
            LLVMExtractElement | LLVMInsertElement => {
                vec![instruction.operands().last()?.as_unsigned().filter(|&index| index < whole.ty().length())? as u32]
            }
            _ => return None,
        };
        let (mut ty, mut start) = (whole.ty(), 0);
        for index in path {
            start += (0..index).map(|earlier| leaf_types(ty.member(earlier)).len()).sum::<usize>();
            ty = ty.member(index);
        }
        let member = start..start + leaf_types(ty).len();
        let vectors = |value, leaf| {
            self.parts(self.shape(instruction).per_row).map(|part| self.leaf(value, leaf, part)).collect()
        };
        let after_insertion = |leaf| {
            if member.contains(&leaf) { vectors(instruction.operand(1), leaf - start) } else { vectors(whole, leaf) }
        };
        Some(match opcode {
            LLVMExtractValue | LLVMExtractElement => member.clone().map(|leaf| vectors(whole, leaf)).collect(),
            _ => (0..leaf_types(whole.ty()).len()).map(after_insertion).collect(),
        })
    }
}
