//! Arithmetic, logic and comparisons.

use spirv::{Capability, FPFastMathMode, Op};

use super::Translator;
use super::calls::Argument;
use super::dispatch::Operation;
use super::types::Number;
use super::value::Value;
use crate::Result;

pub fn binary_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::IAdd => "add",
        Op::ISub => "sub",
        Op::IMul => "mul",
        Op::UDiv => "udiv",
        Op::SDiv => "sdiv",
        Op::UMod => "urem",
        Op::SRem => "srem",
        Op::FAdd => "fadd",
        Op::FSub => "fsub",
        Op::FMul | Op::VectorTimesScalar => "fmul",
        Op::FDiv => "fdiv",
        Op::BitwiseAnd | Op::LogicalAnd => "and",
        Op::BitwiseOr | Op::LogicalOr => "or",
        Op::BitwiseXor => "xor",
        _ => return None,
    })
}

pub fn comparison_name(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => "icmp eq",
        Op::INotEqual | Op::LogicalNotEqual | Op::PtrNotEqual => "icmp ne",
        Op::UGreaterThan => "icmp ugt",
        Op::SGreaterThan => "icmp sgt",
        Op::UGreaterThanEqual => "icmp uge",
        Op::SGreaterThanEqual => "icmp sge",
        Op::ULessThan => "icmp ult",
        Op::SLessThan => "icmp slt",
        Op::ULessThanEqual => "icmp ule",
        Op::SLessThanEqual => "icmp sle",
        Op::FOrdEqual => "fcmp oeq",
        Op::FUnordEqual => "fcmp ueq",
        Op::FOrdNotEqual | Op::LessOrGreater => "fcmp one",
        Op::FUnordNotEqual => "fcmp une",
        Op::FOrdLessThan => "fcmp olt",
        Op::FUnordLessThan => "fcmp ult",
        Op::FOrdGreaterThan => "fcmp ogt",
        Op::FUnordGreaterThan => "fcmp ugt",
        Op::FOrdLessThanEqual => "fcmp ole",
        Op::FUnordLessThanEqual => "fcmp ule",
        Op::FOrdGreaterThanEqual => "fcmp oge",
        Op::FUnordGreaterThanEqual => "fcmp uge",
        Op::Ordered => "fcmp ord",
        Op::Unordered => "fcmp uno",
        _ => return None,
    })
}

impl Translator<'_> {
    /// The name of an instruction, with the flags that the decorations allow.
    fn flagged(&self, name: &str, operation: &Operation) -> String {
        let decorations = self.annotations.of(operation.id);
        let can_wrap = matches!(name, "add" | "sub" | "mul" | "shl");
        let is_float = name.starts_with('f');
        let allows = |mode| is_float && decorations.fast_math.is_some_and(|modes| modes.contains(mode));
        // Nothing is moved across a fence if nothing is rearranged at all.
        let has_fences = self.preamble.declares(Capability::ArithmeticFenceEXT);
        // With that capability, an instruction's own flags are all that it allows.
        let has_own_flags = decorations.fast_math.is_some() && self.preamble.declares(Capability::FloatControls2);
        let contracts = allows(FPFastMathMode::ALLOW_CONTRACT) || (self.preamble.may_contract() && !has_own_flags);
        let flags = [
            (can_wrap && decorations.no_unsigned_wrap, " nuw"),
            (can_wrap && decorations.no_signed_wrap, " nsw"),
            (allows(FPFastMathMode::NOT_NAN), " nnan"),
            (allows(FPFastMathMode::NOT_INF), " ninf"),
            (allows(FPFastMathMode::NSZ), " nsz"),
            (allows(FPFastMathMode::ALLOW_RECIP), " arcp"),
            (allows(FPFastMathMode::FAST) && !has_fences, " fast"),
            (is_float && name != "fdiv" && contracts && !has_fences, " contract"),
        ];
        flags.iter().filter(|flag| flag.0).fold(name.to_owned(), |text, flag| text + flag.1)
    }

    pub fn arithmetic(&mut self, name: &str, operation: &mut Operation) -> Result<Value> {
        let [left, mut right] = self.operands(operation)?;
        self.annotations.check_error(operation.id, if operation.op == Op::FDiv { 2.5 } else { 0.5 })?;
        if operation.op == Op::VectorTimesScalar {
            right = self.assemble(left.ty, &vec![right; left.number()?.lanes as usize])?;
        }
        self.binary(&self.flagged(name, operation), &left, &right)
    }

    pub fn fused_product(&mut self, operation: &mut Operation) -> Result<Value> {
        let operands = self.operands::<3>(operation)?;
        let arguments = operands.iter().map(Argument::signed).collect::<Result<Vec<_>>>()?;
        self.built_in(operation.ty, "fma", &arguments)
    }

    pub fn unary(&mut self, operation: &mut Operation) -> Result<Value> {
        let value = self.operand(operation)?;
        match operation.op {
            Op::SNegate => self.binary(&self.flagged("sub", operation), &Value::zero(value.ty), &value),
            Op::FNegate => self.emit(value.ty, format_args!("fneg {value}")),
            _ => self.binary_with("xor", &value, u64::MAX),
        }
    }

    /// Too long a shift gives an undefined value, which must not become poison.
    pub fn shift(&mut self, operation: &mut Operation) -> Result<Value> {
        let [value, amount] = self.operands(operation)?;
        let bits = value.number()?.bits;
        let amount = self.resize(&amount, bits, false)?;
        let amount = if bits.is_power_of_two() {
            self.binary_with("and", &amount, u64::from(bits) - 1)?
        } else {
            self.binary_with("urem", &amount, bits.into())?
        };
        let name = match operation.op {
            Op::ShiftLeftLogical => "shl",
            Op::ShiftRightLogical => "lshr",
            _ => "ashr",
        };
        self.binary(&self.flagged(name, operation), &value, &amount)
    }

    /// A modulus takes the sign of the divisor.
    pub fn remainder(&mut self, operation: &mut Operation) -> Result<Value> {
        let [dividend, divisor] = self.operands(operation)?;
        let (remainder, [differs, below, add]) = match operation.op {
            Op::SMod => (self.binary("srem", &dividend, &divisor)?, ["icmp ne", "icmp slt", "add"]),
            _ => (self.built_in_binary("fmod", &dividend, &divisor, true)?, ["fcmp one", "fcmp olt", "fadd"]),
        };
        if operation.op == Op::FRem {
            return Ok(remainder);
        }
        let signs = (self.compare_with(below, &remainder, 0)?, self.compare_with(below, &divisor, 0)?);
        let (opposite, nonzero) = (self.binary("xor", &signs.0, &signs.1)?, self.compare_with(differs, &remainder, 0)?);
        let (is_wrong, moved) = (self.binary("and", &opposite, &nonzero)?, self.binary(add, &remainder, &divisor)?);
        let modulus = self.select(&is_wrong, &moved, &remainder)?;
        if operation.op == Op::FMod { self.built_in_binary("copysign", &modulus, &divisor, true) } else { Ok(modulus) }
    }

    pub fn two_results(&mut self, operation: &mut Operation) -> Result<Value> {
        let [left, right] = self.operands(operation)?;
        let (low, carry) = match operation.op {
            Op::IAddCarry => {
                let sum = self.binary("add", &left, &right)?;
                (sum.clone(), self.compare("icmp ult", &sum, &left)?)
            }
            Op::ISubBorrow => (self.binary("sub", &left, &right)?, self.compare("icmp ult", &left, &right)?),
            op => (
                self.binary("mul", &left, &right)?,
                self.built_in_binary("mul_hi", &left, &right, op == Op::SMulExtended)?,
            ),
        };
        let high = self.resize(&carry, left.number()?.bits, false)?;
        self.assemble(operation.ty, &[low, high])
    }

    pub fn classify(&mut self, operation: &mut Operation) -> Result<Value> {
        let value = self.operand(operation)?;
        let ty = value.number()?;
        let smallest_normal: u64 = match (ty.is_float, ty.bits) {
            (true, 16) => 1 << 10,
            (true, 32) => 1 << 23,
            (true, _) => 1 << 52,
            _ => return Err(invalid!("expected floating-point numbers")),
        };
        let infinity = (ty.mask() >> 1) + 1 - smallest_normal;
        let bits = self.cast("bitcast", &value, ty.as_integers())?;
        let magnitude = self.binary_with("and", &bits, ty.mask() >> 1)?;
        match operation.op {
            Op::SignBitSet => self.compare_with("icmp slt", &bits, 0),
            Op::IsNan => self.compare_with("icmp ugt", &magnitude, infinity),
            Op::IsInf => self.compare_with("icmp eq", &magnitude, infinity),
            Op::IsFinite => self.compare_with("icmp ult", &magnitude, infinity),
            _ => {
                let above_denormals = self.binary_with("sub", &magnitude, smallest_normal)?;
                self.compare_with("icmp ult", &above_denormals, infinity - smallest_normal)
            }
        }
    }

    pub fn bits(&mut self, operation: &mut Operation) -> Result<Value> {
        let (name, numbers) = match operation.op {
            Op::BitCount => ("popcount", 1),
            Op::BitReverse => ("bit_reverse", 1),
            Op::BitFieldInsert => ("bitfield_insert", 2),
            Op::BitFieldSExtract => ("bitfield_extract_signed", 1),
            _ => ("bitfield_extract_unsigned", 1),
        };
        let base = self.operand(operation)?;
        let mut arguments = vec![Argument::unsigned(&base)?];
        while !operation.is_finished() {
            let value = self.operand(operation)?;
            let is_position = arguments.len() >= numbers;
            arguments.push(Argument::unsigned(&if is_position { self.resize(&value, 32, false)? } else { value })?);
        }
        let result = self.built_in(base.ty, name, &arguments)?;
        self.resize(&result, operation.ty.number()?.bits, false)
    }

    pub fn across_lanes(&mut self, operation: &mut Operation) -> Result<Value> {
        let vector = self.operand(operation)?;
        match operation.op {
            Op::Any => self.reduce("or", &vector),
            Op::All => self.reduce("and", &vector),
            _ => {
                let other = self.operand(operation)?;
                if vector.number()?.lanes <= 4 {
                    return self.built_in(
                        operation.ty,
                        "dot",
                        &[Argument::signed(&vector)?, Argument::signed(&other)?],
                    );
                }
                let products = self.binary(&self.flagged("fmul", operation), &vector, &other)?;
                self.reduce(&self.flagged("fadd", operation), &products)
            }
        }
    }

    pub fn reduce(&mut self, name: &str, vector: &Value) -> Result<Value> {
        let lanes = self.lanes(vector)?;
        lanes[1..].iter().try_fold(lanes[0].clone(), |total, lane| self.binary(name, &total, lane))
    }

    pub fn integer_dot(&mut self, operation: &mut Operation) -> Result<Value> {
        let (op, bits) = (operation.op, operation.ty.number()?.bits);
        let is_signed = !matches!(op, Op::UDot | Op::UDotAccSat);
        let mut factor = |is_signed| {
            let mut vector = self.operand(operation)?;
            if vector.number()?.lanes == 1 {
                vector = self.cast("bitcast", &vector, Number::integer(8).with_lanes(4))?;
            }
            self.resize(&vector, bits, is_signed)
        };
        let (left, right) = (factor(is_signed)?, factor(matches!(op, Op::SDot | Op::SDotAccSat))?);
        let products = self.binary("mul", &left, &right)?;
        let sum = self.reduce("add", &products)?;
        if matches!(op, Op::SDot | Op::UDot | Op::SUDot) {
            return Ok(sum);
        }
        let accumulator = self.operand(operation)?;
        self.built_in_binary("add_sat", &sum, &accumulator, is_signed)
    }
}
