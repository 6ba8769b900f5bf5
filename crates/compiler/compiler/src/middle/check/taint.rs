//! Follows unset bits through the kernel's values, as MemorySanitizer does.
//!
//! Reading unset memory is no fault by itself: programs copy padding, and compute on the edge of a tile what they then
//! throw away. So each value that may depend on such a read gets a [`Taint`], and the driver hears of it only where the
//! value matters. A quotient by zero is treated alike, since OpenCL only leaves its value open.

use std::collections::{HashMap, HashSet};

use ferrocl_abi::check::Label;
use ferrocl_llvm::{Builder, Opcode, Type, Value};
use ferrocl_spmd::primitive::Primitive;

/// Code is written for both masks, and the one that nothing needs is removed later.
#[derive(Clone, Copy)]
pub struct Taint {
    /// The unset bits, as integers in the shape of the value.
    pub bits: Value,
    /// For each component, whether any bit is unset.
    pub lanes: Value,
    /// A [`Label`], which has a meaning only if some bit is unset.
    pub label: Value,
}

/// Structs and arrays in registers always count as set.
pub fn can_be_tainted(ty: Type) -> bool {
    ty.scalar().is_scalar()
}

pub fn mask_type(ty: Type) -> Type {
    ty.with_scalar(ty.context().int(ty.scalar().bits()))
}

/// The components of a vector, or a scalar alone.
pub fn parts(builder: &Builder, value: Value) -> Vec<Value> {
    if !value.ty().is_vector() {
        return vec![value];
    }
    (0..value.ty().length() as u32).map(|index| builder.lane(value, index)).collect()
}

fn any(builder: &Builder, lanes: Value) -> Value {
    parts(builder, lanes).into_iter().reduce(|a, b| builder.or(a, b)).expect("a vector is not empty")
}

/// One truth for each component of `ty`: their own if they are as many, and otherwise whether any holds.
fn spread(builder: &Builder, lanes: Value, ty: Type) -> Value {
    if lanes.ty() == ty.with_scalar(lanes.ty().scalar()) {
        lanes
    } else if ty.is_vector() {
        builder.splat(any(builder, lanes), ty.length() as u32)
    } else {
        any(builder, lanes)
    }
}

pub fn constant(builder: &Builder, label: Label) -> Value {
    builder.context().i32(label.0.into())
}

impl Taint {
    pub fn of_bits(builder: &Builder, bits: Value, label: Value) -> Self {
        Self { bits, lanes: builder.is_not_zero(bits), label }
    }

    /// For a value of type `ty`, each of whose components is wholly set or wholly unset.
    pub fn of_lanes(builder: &Builder, ty: Type, lanes: Value, label: Value) -> Self {
        let lanes = spread(builder, lanes, ty);
        Self { bits: builder.resize(lanes, mask_type(ty), true), lanes, label }
    }

    pub fn is_unset(self, builder: &Builder) -> Value {
        any(builder, self.lanes)
    }

    /// As the driver takes it.
    pub fn label_or_none(self, builder: &Builder) -> Value {
        builder.select(self.is_unset(builder), self.label, constant(builder, Label::NONE))
    }

    fn computed(self, builder: &Builder) -> Self {
        Self { label: builder.or(self.label, constant(builder, Label(Label::COMPUTED))), ..self }
    }
}

/// The label of the first of these that is unset.
fn first_label(builder: &Builder, taints: impl DoubleEndedIterator<Item = Taint>) -> Option<Value> {
    let mut from_last = taints.rev();
    let last = from_last.next()?.label;
    Some(from_last.fold(last, |later, taint| builder.select(taint.is_unset(builder), taint.label, later)))
}

/// Of a result of type `ty` that depends on all bits of its operands.
fn mixed(builder: &Builder, ty: Type, taints: &[Taint]) -> Option<Taint> {
    let lanes = taints.iter().map(|taint| spread(builder, taint.lanes, ty)).reduce(|a, b| builder.or(a, b))?;
    Some(Taint::of_lanes(builder, ty, lanes, first_label(builder, taints.iter().copied())?).computed(builder))
}

/// A value without an entry is always set.
#[derive(Default)]
pub struct Taints {
    taints: HashMap<Value, Taint>,
    phis: Vec<Value>,
}

impl Taints {
    /// Gives a taint to each phi that one of the `sources` can reach. [`Self::finish`] fills those in.
    pub fn new(sources: impl Iterator<Item = Value>, instructions: &[Value]) -> Self {
        let (mut reached, mut pending) = (HashSet::new(), Vec::from_iter(sources));
        while let Some(value) = pending.pop() {
            if can_be_tainted(value.ty()) && reached.insert(value) {
                pending.extend(value.users());
            }
        }
        let mut all = Self::default();
        for &phi in instructions.iter().filter(|at| at.is(Opcode::LLVMPHI) && reached.contains(at)) {
            let [bits, label] =
                [mask_type(phi.ty()), phi.context().int(32)].map(|ty| Builder::before(phi).phi(ty, &[]));
            all.set(phi, Taint::of_bits(&Builder::before(phi.block().after_phis()), bits, label));
            all.phis.push(phi);
        }
        all
    }

    pub fn finish(&self) {
        for &phi in &self.phis {
            let own = self.taints[&phi];
            for (value, block) in phi.incoming() {
                own.bits.add_incoming(self.bits(value), block);
                own.label.add_incoming(self.label(value), block);
            }
        }
    }

    pub fn of(&self, value: Value) -> Option<Taint> {
        self.taints.get(&value).copied()
    }

    pub fn set(&mut self, value: Value, taint: Taint) {
        self.taints.insert(value, taint);
    }

    fn bits(&self, value: Value) -> Value {
        self.of(value).map_or_else(|| mask_type(value.ty()).zero(), |taint| taint.bits)
    }

    fn label(&self, value: Value) -> Value {
        self.of(value).map_or_else(|| value.context().i32(0), |taint| taint.label)
    }

    fn all_of(&self, values: impl IntoIterator<Item = Value>) -> Vec<Taint> {
        values.into_iter().filter_map(|value| self.of(value)).collect()
    }

    /// `division` is unset where its divisor is zero.
    pub fn divide(&mut self, division: Value, label: Label) {
        let (builder, ty) = (Builder::before(division), division.ty());
        let is_zero = builder.equal(builder.freeze(division.operand(1)), ty.zero());
        let mut taints = self.all_of(division.operands().rev());
        // An unset divisor is the better explanation.
        taints.push(Taint::of_lanes(&builder, ty, is_zero, constant(&builder, label)));
        self.set(division, mixed(&builder, ty, &taints).expect("there is a taint"));
    }

    /// `read` is the marker of a read of a variable, and gives its label to bits that have none yet.
    pub fn name(&mut self, read: Value, label: Label) {
        let Some(taint) = self.of(read.operand(0)) else { return };
        let builder = Builder::before(read);
        let is_fresh = builder.equal(taint.label, constant(&builder, Label::FRESH));
        self.set(read, Taint { label: builder.select(is_fresh, constant(&builder, label), taint.label), ..taint });
    }

    /// For an instruction that has no effect but its result.
    pub fn propagate(&mut self, at: Value) {
        if can_be_tainted(at.ty())
            && at.operands().any(|operand| self.taints.contains_key(&operand))
            && let Some(taint) = self.of_result(&Builder::before(at), at)
        {
            self.set(at, taint);
        }
    }

    fn of_result(&self, builder: &Builder, at: Value) -> Option<Taint> {
        use Opcode::*;
        let (opcode, ty, mask) = (at.opcode()?, at.ty(), mask_type(at.ty()));
        let bits = |index| self.bits(at.operand(index));
        // What is put into a vector comes before the rest of it.
        let moved = |bits, from: &[u32]| {
            let taints = self.all_of(from.iter().map(|&index| at.operand(index)));
            Some(Taint::of_bits(builder, bits, first_label(builder, taints.into_iter())?))
        };
        let computed = |bits, from: &[u32]| Some(moved(bits, from)?.computed(builder));
        // An operand that steers the others spoils all of the result.
        let steered = |taint: Option<Taint>, by: u32| {
            let Some(steering) = mixed(builder, ty, &self.all_of([at.operand(by)])) else { return taint };
            let Some(taint) = taint else { return Some(steering) };
            let label = first_label(builder, [steering, taint].into_iter())?;
            Some(Taint::of_bits(builder, builder.or(steering.bits, taint.bits), label))
        };
        let within = |index: u32, vector: Type| {
            let index = builder.freeze(at.operand(index));
            builder.urem(index, index.ty().constant(vector.length() as i64))
        };
        match opcode {
            LLVMFreeze | LLVMAddrSpaceCast => self.of(at.operand(0)),
            LLVMBitCast => moved(builder.bitcast(bits(0), mask), &[0]),
            LLVMPtrToInt | LLVMIntToPtr => moved(builder.resize(bits(0), mask, false), &[0]),
            LLVMTrunc | LLVMZExt | LLVMSExt => computed(builder.resize(bits(0), mask, opcode == LLVMSExt), &[0]),
            LLVMAdd | LLVMSub | LLVMXor => computed(builder.or(bits(0), bits(1)), &[0, 1]),
            LLVMAnd | LLVMOr | LLVMMul => computed(self.unless_absorbed(builder, at), &[0, 1]),
            LLVMShl | LLVMLShr | LLVMAShr => {
                let amount = builder.urem(builder.freeze(at.operand(1)), ty.constant(ty.scalar().bits().into()));
                steered(computed(builder.binary(opcode, bits(0), amount), &[0]), 1)
            }
            LLVMSelect => {
                let condition = builder.freeze(at.operand(0));
                let mut chosen = moved(builder.select(condition, bits(1), bits(2)), &[1, 2]);
                if let Some(chosen) = chosen.as_mut().filter(|_| !condition.ty().is_vector()) {
                    chosen.label = builder.select(condition, self.label(at.operand(1)), self.label(at.operand(2)));
                }
                steered(chosen, 0)
            }
            LLVMExtractElement => steered(moved(builder.extract(bits(0), within(1, at.operand(0).ty())), &[0]), 1),
            LLVMInsertElement => steered(moved(builder.with_element(bits(0), bits(1), within(2, ty)), &[1, 0]), 2),
            LLVMShuffleVector => moved(builder.shuffle(bits(0), bits(1), defined_indices(at)), &[1, 0]),
            LLVMCall if Primitive::of(at) == Some(Primitive::Shuffle) => steered(self.of_other_lane(builder, at), 1),
            _ => mixed(builder, ty, &self.all_of(at.operands())),
        }
    }

    /// A bit that is set to zero decides an `and` whatever the other is, and so on.
    fn unless_absorbed(&self, builder: &Builder, at: Value) -> Value {
        let leaves_open = |index| {
            let value = builder.freeze(at.operand(index));
            match at.opcode() {
                Some(Opcode::LLVMAnd) => value,
                Some(Opcode::LLVMOr) => builder.not(value),
                _ => builder.resize(builder.is_not_zero(value), at.ty(), true),
            }
        };
        let [left, right] = [0, 1].map(|index| self.bits(at.operand(index)));
        builder.or(builder.and(left, builder.or(right, leaves_open(1))), builder.and(right, leaves_open(0)))
    }

    /// The taint takes the same way through the sub-group as its value.
    fn of_other_lane(&self, builder: &Builder, shuffle: Value) -> Option<Taint> {
        let (taint, function) = (self.of(shuffle.operand(0))?, shuffle.callee()?);
        let fetch = |own| builder.call(function, &[builder.resize(own, shuffle.ty(), false), shuffle.operand(1)]);
        Some(Taint::of_bits(builder, fetch(taint.bits), builder.resize(fetch(taint.label), taint.label.ty(), false)))
    }
}

/// A component without meaning, such as the fourth of a `float3`, is as set as the first that has one.
fn defined_indices(shuffle: Value) -> Vec<i32> {
    let length = shuffle.operand(0).ty().length() as i32;
    let is_defined = |index: i32| index >= 0 && !shuffle.operand((index / length) as u32).is_undefined();
    let indices = shuffle.shuffle_indices();
    let first = indices.iter().copied().find(|&index| is_defined(index)).unwrap_or(0);
    indices.into_iter().map(|index| if is_defined(index) { index } else { first }).collect()
}
