//! Addresses in affine form: a root, a sum of scaled values and a constant.
//!
//! Access groups compare addresses in this form, and widening computes them from it. Where the root lies in an object
//! of less than 2 GiB, every valid offset from it fits 32 bits, and so it is enough to know the offset modulo 2³². Then
//! `int i = get_global_id(0)` needs no overflow check as an index, and gathers take 32-bit offsets.

use ferrocl_llvm::{Opcode, Value, pipeline};
use rustc_hash::FxHashSet;

use super::Body;
use super::shape::{Shape, Shapes};
use super::stride::Stride;

/// Keeps the time for one address constant.
const MOST_STEPS: u32 = 48;

#[derive(Clone, PartialEq, Eq)]
pub struct Address {
    /// The same in all lanes. Without one, the sum is the address itself.
    pub root: Option<Value>,
    /// Whether the sum is taken in 32 bits.
    pub is_narrow: bool,
    /// Integers or pointers with their factors, in the order in which they are defined.
    pub terms: Vec<(Value, i64)>,
}

impl Address {
    /// The address, and its constant part.
    pub fn of(pointer: Value, body: &Body, shapes: &Shapes) -> (Self, i64) {
        let object = object_of(pointer).filter(|&object| body.is_small(object) && pipeline::allows("narrow-offsets"));
        let mut sum = Sum { bits: if object.is_some() { 32 } else { 64 }, terms: Vec::new(), constant: 0, steps: 0 };
        let mut base = pointer;
        loop {
            match base.opcode() {
                Some(Opcode::LLVMAddrSpaceCast) => {}
                Some(Opcode::LLVMGetElementPtr) => {
                    let (terms, constant) = gep_terms(base);
                    sum.constant = sum.constant.wrapping_add(constant);
                    for (index, scale) in terms {
                        sum.add(index, scale);
                    }
                }
                _ => break,
            }
            base = base.operand(0);
        }
        let root = match object {
            _ if base.is_constant() => Some(base),
            Some(object) => Some(object),
            None => Some(base).filter(|&base| shapes.stride(base) == Stride::UNIFORM),
        };
        if root != Some(base) {
            sum.add_term(base, 1);
            if let Some(root) = root {
                sum.add_term(root, -1);
            }
        }
        let wrap = |number: i64| if object.is_some() { i64::from(number as i32) } else { number };
        let mut terms: Vec<_> = sum.terms.into_iter().map(|(value, scale)| (value, wrap(scale))).collect();
        terms.retain(|&(_, scale)| scale != 0);
        terms.sort_by_key(|&(value, _)| body.position(value));
        (Self { root, is_narrow: object.is_some(), terms }, wrap(sum.constant))
    }

    pub fn bits(&self) -> u32 {
        if self.is_narrow { 32 } else { 64 }
    }

    /// The stride of one term, once it has the width of the sum.
    pub fn stride_of(&self, term: Value, shapes: &Shapes) -> Stride {
        let stride = shapes.stride(term);
        if term.ty().bits() < self.bits() { stride.extended(term.ty()) } else { stride.truncated(self.bits()) }
    }

    pub fn shape(&self, shapes: &Shapes) -> Shape {
        let scaled = self.terms.iter().map(|&(term, scale)| self.stride_of(term, shapes).times(scale));
        let mut values = self.terms.iter().map(|&(term, _)| term).chain(self.root);
        Shape {
            stride: scaled.fold(Stride::UNIFORM, Stride::plus).truncated(self.bits()),
            per_row: values.any(|value| shapes.of(value).per_row),
        }
    }
}

struct Sum {
    bits: u32,
    terms: Vec<(Value, i64)>,
    constant: i64,
    steps: u32,
}

impl Sum {
    /// Adds `scale` times the value, which is sign-extended if it is narrower than the sum.
    fn add(&mut self, value: Value, scale: i64) {
        use Opcode::*;
        if let Some(constant) = value.as_int() {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(scale));
            return;
        }
        self.steps += 1;
        let literal = || value.operand(1).as_int();
        match value.opcode().filter(|_| value.ty().bits() >= self.bits && self.steps < MOST_STEPS) {
            Some(opcode @ (LLVMAdd | LLVMSub | LLVMOr)) if opcode != LLVMOr || value.is_disjoint() => {
                self.add(value.operand(0), scale);
                self.add(value.operand(1), if opcode == LLVMSub { scale.wrapping_neg() } else { scale });
            }
            Some(LLVMMul) if literal().is_some() => {
                self.add(value.operand(0), scale.wrapping_mul(literal().unwrap_or(0)))
            }
            Some(LLVMShl) if literal().is_some() => {
                self.add(value.operand(0), scale.wrapping_shl(literal().unwrap_or(0) as u32))
            }
            Some(LLVMSExt | LLVMZExt | LLVMTrunc) if value.operand(0).ty().bits() >= self.bits => {
                self.add(value.operand(0), scale)
            }
            _ => self.add_term(value, scale),
        }
    }

    fn add_term(&mut self, value: Value, scale: i64) {
        match self.terms.iter_mut().find(|(known, _)| *known == value) {
            Some((_, total)) => *total = total.wrapping_add(scale),
            None => self.terms.push((value, scale)),
        }
    }
}

/// The variable indices of a `getelementptr` with their sizes, and its constant bytes.
pub fn gep_terms(gep: Value) -> (Vec<(Value, i64)>, i64) {
    let module = gep.block().function().module();
    let (mut terms, mut constant, mut ty) = (Vec::new(), 0_i64, gep.indexed_type());
    for (position, index) in gep.operands().skip(1).enumerate() {
        if position > 0 && ty.is_struct() {
            let field = index.as_int().unwrap_or(0) as u32;
            constant = constant.wrapping_add(module.offset_of(ty, field) as i64);
            ty = ty.member(field);
            continue;
        }
        ty = if position > 0 { ty.element() } else { ty };
        let size = module.size_of(ty) as i64;
        match index.as_int() {
            Some(index) => constant = constant.wrapping_add(index.wrapping_mul(size)),
            None => terms.push((index, size)),
        }
    }
    (terms, constant)
}

/// The one parameter or global variable that a pointer is derived from, if there is such.
pub fn object_of(pointer: Value) -> Option<Value> {
    use Opcode::*;
    let (mut pending, mut seen, mut object) = (vec![pointer], FxHashSet::default(), None);
    while let Some(value) = pending.pop() {
        match value.opcode().or(value.constant_opcode()) {
            Some(LLVMGetElementPtr | LLVMAddrSpaceCast) => pending.push(value.operand(0)),
            Some(LLVMPHI | LLVMSelect) if !seen.insert(value) => {}
            Some(LLVMPHI | LLVMSelect) if seen.len() < MOST_STEPS as usize => {
                pending.extend(value.operands().filter(|operand| operand.ty().is_pointer() && !operand.is_undefined()));
            }
            None if (value.is_argument() || value.is_variable()) && *object.get_or_insert(value) == value => {}
            _ => return None,
        }
    }
    object
}
