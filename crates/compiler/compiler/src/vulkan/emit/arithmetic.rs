//! Arithmetic, comparisons and conversions of scalars.

use ferrocl_llvm::{FloatPredicate, IntPredicate, Opcode, Type, Value};
use ferrocl_spmd::intrinsic_name;
use rspirv::spirv::{Decoration, GlslStd450Op, Op, Word};

use super::{Emitter, Result, register_bits};

impl Emitter<'_> {
    pub fn operation(&mut self, at: Value, opcode: Opcode) -> Result<Word> {
        use Opcode::*;
        let (ty, x) = (self.ty(at.ty())?, self.operands(at.operands())?);
        let mut logical = |op| Ok(self.out.op(op, ty, &x));
        let op = match opcode {
            LLVMSelect => return logical(Op::Select),
            LLVMAnd if at.ty().is_bool() => return logical(Op::LogicalAnd),
            LLVMOr if at.ty().is_bool() => return logical(Op::LogicalOr),
            LLVMXor if at.ty().is_bool() => return logical(Op::LogicalNotEqual),
            LLVMGetElementPtr if at.indexed_type() == at.context().int(8) && x.len() == 2 => return logical(Op::IAdd),
            LLVMICmp => return Ok(self.compare(at, [x[0], x[1]])),
            LLVMFCmp => return Ok(self.compare_floats(at.float_predicate(), [x[0], x[1]])),
            LLVMFNeg => return self.change_sign(at, x[0]),
            LLVMFAdd => Op::FAdd,
            LLVMFSub => Op::FSub,
            LLVMFMul => Op::FMul,
            LLVMFDiv => Op::FDiv,
            _ if x.len() == 1 => return self.convert(at, opcode, x[0]),
            _ => return self.on_integers(at, opcode, &x).ok_or_else(|| format!("it has the instruction `{at:?}`")),
        };
        let result = self.out.op(op, ty, &x);
        Ok(self.as_written(result))
    }

    /// Forbids the driver to fuse, reorder or cancel an operation, such as a conversion and its opposite.
    pub fn as_written(&mut self, result: Word) -> Word {
        self.out.decorate(result, Decoration::NoContraction, None);
        result
    }

    /// Applies an operation to an integer of `bits` and a constant.
    fn with_constant(&mut self, op: Op, bits: u32, value: Word, constant: u64) -> Word {
        let (ty, constant) = (self.out.int(register_bits(bits)), self.out.integer(register_bits(bits), constant));
        self.out.op(op, ty, &[value, constant])
    }

    /// Clears the bits of the register beyond an integer's width.
    fn masked(&mut self, value: Word, bits: u32) -> Word {
        if bits == register_bits(bits) {
            value
        } else {
            self.with_constant(Op::BitwiseAnd, bits, value, (1 << bits) - 1)
        }
    }

    /// Fills those bits with its sign.
    fn signed(&mut self, value: Word, bits: u32) -> Word {
        let spare = u64::from(register_bits(bits) - bits);
        if spare == 0 {
            return value;
        }
        let at_top = self.with_constant(Op::ShiftLeftLogical, bits, value, spare);
        self.with_constant(Op::ShiftRightArithmetic, bits, at_top, spare)
    }

    /// The bits of a scalar, in an integer register.
    fn bits_of(&mut self, value: Word, ty: Type) -> Word {
        let register = self.out.int(register_bits(ty.bits()));
        if ty.is_bool() {
            let [one, zero] = [1, 0].map(|bit| self.out.word(bit));
            return self.out.op(Op::Select, register, &[value, one, zero]);
        }
        if !self.is_real(ty) {
            return value;
        }
        if ty.bits() > 16 {
            return self.out.op(Op::Bitcast, register, &[value]);
        }
        let half = self.out.float(16);
        let (pair, zero) = (self.out.vector(half, 2), self.out.constant(half, 16, 0));
        let padded = self.out.op(Op::CompositeConstruct, pair, &[value, zero]);
        self.out.op(Op::Bitcast, register, &[padded])
    }

    /// The opposite. The register may hold more bits.
    fn with_bits(&mut self, bits: Word, ty: Type) -> Word {
        if ty.is_bool() {
            let (bool, lowest, zero) = (self.out.bool(), self.masked(bits, 1), self.out.word(0));
            return self.out.op(Op::INotEqual, bool, &[lowest, zero]);
        }
        if !self.is_real(ty) {
            return self.masked(bits, ty.bits());
        }
        let real = self.out.float(ty.bits());
        if ty.bits() > 16 {
            return self.out.op(Op::Bitcast, real, &[bits]);
        }
        let pair = self.out.vector(real, 2);
        let both = self.out.op(Op::Bitcast, pair, &[bits]);
        self.out.lane(real, both, 0)
    }

    fn number(&mut self, value: Word, ty: Type, is_signed: bool) -> Word {
        let bits = self.bits_of(value, ty);
        if is_signed { self.signed(bits, ty.bits()) } else { bits }
    }

    fn on_integers(&mut self, at: Value, opcode: Opcode, x: &[Word]) -> Option<Word> {
        use Opcode::*;
        // The last tells whether the result may have bits beyond the width.
        let (op, is_signed, overflows) = match opcode {
            LLVMAdd => (Op::IAdd, false, true),
            LLVMSub => (Op::ISub, false, true),
            LLVMMul => (Op::IMul, false, true),
            LLVMShl => (Op::ShiftLeftLogical, false, true),
            LLVMUDiv => (Op::UDiv, false, false),
            LLVMURem => (Op::UMod, false, false),
            LLVMLShr => (Op::ShiftRightLogical, false, false),
            LLVMAnd => (Op::BitwiseAnd, false, false),
            LLVMOr => (Op::BitwiseOr, false, false),
            LLVMXor => (Op::BitwiseXor, false, false),
            LLVMSDiv | LLVMSRem => (Op::SDiv, true, true),
            LLVMAShr => (Op::ShiftRightArithmetic, true, true),
            _ => return None,
        };
        let (ty, register) = (at.ty(), self.out.int(register_bits(at.ty().bits())));
        let [left, right] = [self.number(x[0], ty, is_signed), self.number(x[1], ty, is_signed && opcode != LLVMAShr)];
        let mut result = self.out.op(op, register, &[left, right]);
        // Vulkan leaves `OpSRem` undefined for negative operands.
        if opcode == LLVMSRem {
            let multiple = self.out.op(Op::IMul, register, &[result, right]);
            result = self.out.op(Op::ISub, register, &[left, multiple]);
        }
        Some(if overflows || ty.is_bool() { self.with_bits(result, ty) } else { result })
    }

    fn compare(&mut self, at: Value, operands: [Word; 2]) -> Word {
        use IntPredicate::*;
        let (op, is_signed) = match at.int_predicate() {
            LLVMIntEQ => (Op::IEqual, false),
            LLVMIntNE => (Op::INotEqual, false),
            LLVMIntUGT => (Op::UGreaterThan, false),
            LLVMIntUGE => (Op::UGreaterThanEqual, false),
            LLVMIntULT => (Op::ULessThan, false),
            LLVMIntULE => (Op::ULessThanEqual, false),
            LLVMIntSGT => (Op::SGreaterThan, true),
            LLVMIntSGE => (Op::SGreaterThanEqual, true),
            LLVMIntSLT => (Op::SLessThan, true),
            LLVMIntSLE => (Op::SLessThanEqual, true),
        };
        let (bool, numbers) =
            (self.out.bool(), operands.map(|value| self.number(value, at.operand(0).ty(), is_signed)));
        self.out.op(op, bool, &numbers)
    }

    /// An unordered comparison is written as the negation of an ordered one, which is what shaders mostly have.
    fn compare_floats(&mut self, predicate: FloatPredicate, operands: [Word; 2]) -> Word {
        use FloatPredicate::*;
        let bool = self.out.bool();
        let (op, is_negated) = match predicate {
            LLVMRealPredicateFalse | LLVMRealPredicateTrue => {
                return self.out.truth(predicate == LLVMRealPredicateTrue);
            }
            LLVMRealOEQ => (Op::FOrdEqual, false),
            LLVMRealUNE => (Op::FUnordNotEqual, false),
            LLVMRealOGT | LLVMRealULE => (Op::FOrdGreaterThan, predicate == LLVMRealULE),
            LLVMRealOGE | LLVMRealULT => (Op::FOrdGreaterThanEqual, predicate == LLVMRealULT),
            LLVMRealOLT | LLVMRealUGE => (Op::FOrdLessThan, predicate == LLVMRealUGE),
            LLVMRealOLE | LLVMRealUGT => (Op::FOrdLessThanEqual, predicate == LLVMRealUGT),
            LLVMRealONE | LLVMRealUEQ => (Op::FOrdNotEqual, predicate == LLVMRealUEQ),
            LLVMRealUNO | LLVMRealORD => (Op::IsNan, predicate == LLVMRealORD),
        };
        let result = if op == Op::IsNan {
            let each = operands.map(|value| self.out.op(op, bool, &[value]));
            self.out.op(Op::LogicalOr, bool, &each)
        } else {
            self.out.op(op, bool, &operands)
        };
        if is_negated { self.out.op(Op::LogicalNot, bool, &[result]) } else { result }
    }

    /// Negates, or takes the absolute value. The instructions for that are free within arithmetic, but they may flush a
    /// denormal or change a NaN, which other users would see.
    pub fn change_sign(&mut self, at: Value, value: Word) -> Result<Word> {
        use Opcode::*;
        let computes = |user: &Value| {
            matches!(user.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFCmp))
                || matches!(intrinsic_name(*user).as_deref(), Some("fma" | "arithmetic.fence"))
        };
        let (ty, negates) = (at.ty(), at.is(LLVMFNeg));
        if self.is_real(ty) && at.users().iter().all(computes) {
            let real = self.ty(ty)?;
            return Ok(match negates {
                true => self.out.op(Op::FNegate, real, &[value]),
                false => self.out.extended(GlslStd450Op::FAbs, real, &[value]),
            });
        }
        let (bits, sign) = (self.bits_of(value, ty), 1 << (ty.bits() - 1));
        let (op, constant) = if negates { (Op::BitwiseXor, sign) } else { (Op::BitwiseAnd, sign - 1) };
        let changed = self.with_constant(op, ty.bits(), bits, constant);
        Ok(self.with_bits(changed, ty))
    }

    fn convert(&mut self, at: Value, opcode: Opcode, value: Word) -> Result<Word> {
        use Opcode::*;
        let (from, to, ty) = (at.operand(0).ty(), at.ty(), self.ty(at.ty())?);
        let register = self.out.int(register_bits(to.bits()));
        Ok(match opcode {
            LLVMFPExt | LLVMFPTrunc => {
                let result = self.out.op(Op::FConvert, ty, &[value]);
                self.as_written(result)
            }
            LLVMUIToFP | LLVMSIToFP => {
                let number = self.number(value, from, opcode == LLVMSIToFP);
                let op = if opcode == LLVMSIToFP { Op::ConvertSToF } else { Op::ConvertUToF };
                let result = self.out.op(op, ty, &[number]);
                self.as_written(result)
            }
            LLVMFPToUI | LLVMFPToSI => {
                let op = if opcode == LLVMFPToSI { Op::ConvertFToS } else { Op::ConvertFToU };
                let whole = self.out.op(op, register, &[value]);
                let whole = self.as_written(whole);
                self.with_bits(whole, to)
            }
            LLVMBitCast if from.is_vector() || to.is_vector() => self.out.op(Op::Bitcast, ty, &[value]),
            LLVMBitCast | LLVMTrunc | LLVMZExt | LLVMSExt | LLVMPtrToInt | LLVMIntToPtr | LLVMAddrSpaceCast => {
                let mut number = self.number(value, from, opcode == LLVMSExt);
                if register_bits(from.bits()) != register_bits(to.bits()) {
                    let op = if opcode == LLVMSExt { Op::SConvert } else { Op::UConvert };
                    number = self.out.op(op, register, &[number]);
                }
                if opcode == LLVMZExt { number } else { self.with_bits(number, to) }
            }
            _ => return Err(format!("it has the instruction `{at:?}`")),
        })
    }
}
