//! Widens the program's own vectors without splitting them, in a gang that [keeps them whole](crate::analysis::whole).
//!
//! Those of a part's work-items stand end to end, as they do in memory, in one long vector.

use ferrocl_llvm::{Opcode, Type, Value};

use super::Emitter;
use super::serial::leaf_types;
use super::shuffles::{concatenate, interleave};
use crate::analysis::effect::{Effect, effect, inputs};
use crate::analysis::stride::Stride;
use crate::analysis::whole::{Treatment, treatment};

impl Emitter<'_> {
    pub(super) fn is_whole(&self, ty: Type) -> bool {
        self.gang.keeps_vectors && ty.is_vector()
    }

    /// The pieces of a type that each become one vector.
    pub(super) fn leaf_types(&self, ty: Type) -> Vec<Type> {
        if self.is_whole(ty) { vec![ty] } else { leaf_types(ty) }
    }

    /// The same vector for each lane.
    pub(super) fn repeated(&self, vector: Value) -> Value {
        let length = length(vector.ty());
        self.builder.permute(vector, (0..length * self.gang.lanes as i32).map(|at| at % length))
    }

    /// Each lane's scalar, as many times as it takes to go with `wide`.
    pub(super) fn spread(&self, scalars: Value, wide: Type) -> Value {
        let times = length(wide) / self.gang.lanes as i32;
        if scalars.ty().length() == wide.length() {
            return scalars;
        }
        self.builder.permute(scalars, (0..length(wide)).map(|at| at / times))
    }

    /// One of the scalars that a value is made of, for each lane.
    pub(super) fn component(&self, value: Value, index: usize, part: usize) -> Value {
        if !self.is_whole(value.ty()) {
            return self.leaf(value, index, part);
        }
        let places = (0..self.gang.lanes as i32).map(|lane| lane * length(value.ty()) + index as i32);
        self.builder.permute(self.vector(value, part), places)
    }

    /// `components` has a vector for each part of each scalar in the value.
    pub(super) fn set_components(&mut self, value: Value, components: Vec<Vec<Value>>) {
        if !self.is_whole(value.ty()) || components.is_empty() {
            return self.set_leaves(value, components);
        }
        let join = |part: usize| {
            let fields: Vec<_> = components.iter().map(|parts| parts[part]).collect();
            let all = concatenate(self.builder, &interleave(self.builder, &fields));
            self.builder.permute(all, 0..length(self.vector_type(value.ty())))
        };
        let parts = (0..components[0].len()).map(join).collect();
        self.set_leaves(value, vec![parts]);
    }

    /// Whether an instruction is one for [`Self::emit_whole`].
    pub(super) fn computes_with_whole(&self, instruction: Value) -> bool {
        let is_varying = |input| self.shape(input).stride != Stride::UNIFORM;
        instruction.operands().chain([instruction]).any(|value| self.is_whole(value.ty()))
            && match effect(instruction) {
                Effect::Arithmetic => inputs(instruction).any(is_varying),
                effect => effect == Effect::PureCall && !self.plan.shapes.is_uniform(instruction),
            }
    }

    pub(super) fn emit_whole(&mut self, instruction: Value) {
        let widen = match treatment(instruction) {
            Treatment::ByElement => Self::vector_operation,
            Treatment::Rearranged => Self::rearrange,
            Treatment::Serial => return self.emit_for_each_item(instruction),
        };
        let parts = self.parts(self.shape(instruction).per_row).map(|part| widen(self, instruction, part)).collect();
        self.set_leaves(instruction, vec![parts]);
    }

    fn rearrange(&self, instruction: Value, part: usize) -> Value {
        let (builder, lanes) = (self.builder, self.gang.lanes as i32);
        let (source, length) = (instruction.operand(0), length(instruction.operand(0).ty()));
        let index = |operand| instruction.operand(operand).as_unsigned().unwrap_or(0) as i32;
        let (second, picks): (_, Vec<_>) = match instruction.opcode() {
            Some(Opcode::LLVMExtractElement) => return self.component(source, index(1) as usize, part),
            Some(Opcode::LLVMInsertElement) => (
                self.spread(self.vector(instruction.operand(1), part), self.vector_type(source.ty())),
                (0..length).map(|at| if at == index(2) { length } else { at }).collect(),
            ),
            _ => (self.vector(instruction.operand(1), part), instruction.shuffle_indices()),
        };
        let place = |lane: i32, pick: i32| match pick {
            ..0 => -1,
            _ => (pick / length * lanes + lane) * length + pick % length,
        };
        let places = (0..lanes).flat_map(|lane| picks.iter().map(move |&pick| place(lane, pick)));
        builder.shuffle(self.vector(source, part), second, places)
    }
}

fn length(vector: Type) -> i32 {
    vector.length() as i32
}
