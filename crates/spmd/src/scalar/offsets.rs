//! Pointers as integer offsets from the object that they point into.

use ferrocl_llvm::{Builder, Opcode, Type, Value};
use rustc_hash::FxHashMap;

use crate::analysis::address::{gep_terms, object_of};

/// Writes the offset of each pointer beside the pointer itself.
pub struct Offsets {
    ty: Type,
    known: FxHashMap<Value, Value>,
}

impl Offsets {
    pub fn new(ty: Type) -> Self {
        Self { ty, known: FxHashMap::default() }
    }

    /// Only for a pointer that is derived from one object.
    pub fn of(&mut self, pointer: Value) -> Value {
        if let Some(&known) = self.known.get(&pointer) {
            return known;
        }
        let offset = match pointer.opcode() {
            Some(Opcode::LLVMAddrSpaceCast) => self.of(pointer.operand(0)),
            Some(Opcode::LLVMGetElementPtr) => {
                let (base, builder) = (self.of(pointer.operand(0)), Builder::before(pointer));
                let (terms, constant) = gep_terms(pointer);
                let scaled =
                    |(index, scale)| builder.mul(builder.resize(index, self.ty, true), self.ty.constant(scale));
                builder
                    .add(terms.into_iter().map(scaled).fold(base, |a, b| builder.add(a, b)), self.ty.constant(constant))
            }
            Some(Opcode::LLVMSelect) => {
                let [then, otherwise] = [1, 2].map(|index| self.of(pointer.operand(index)));
                Builder::before(pointer).select(pointer.operand(0), then, otherwise)
            }
            Some(Opcode::LLVMPHI) => {
                let phi = Builder::before(pointer).phi(self.ty, &[]);
                self.known.insert(pointer, phi);
                pointer.incoming().into_iter().for_each(|(value, block)| phi.add_incoming(self.of(value), block));
                phi
            }
            _ if pointer.is_undefined() => self.ty.poison(),
            None if pointer.constant_opcode().is_some() => {
                let builder = pointer.context().builder();
                let [end, start] = [pointer, object_of(pointer).unwrap_or(pointer)]
                    .map(|at| builder.cast(Opcode::LLVMPtrToInt, at, self.ty));
                builder.sub(end, start)
            }
            _ => self.ty.zero(),
        };
        self.known.insert(pointer, offset);
        offset
    }
}

/// Makes each phi or select of pointers into one parameter choose between offsets instead. So no such pointer has to
/// be kept across a barrier, where its origin would be lost.
pub fn choose_offsets(function: Value, small: &[Value]) {
    let context = function.context();
    let [mut narrow, mut wide] = [32, 64].map(|bits| Offsets::new(context.int(bits)));
    let is_choice =
        |at: &Value| at.ty().is_pointer() && matches!(at.opcode(), Some(Opcode::LLVMPHI | Opcode::LLVMSelect));
    let rewritten = |choice: Value| {
        let object = object_of(choice).filter(|object| object.is_argument())?;
        let offset = if small.contains(&object) { narrow.of(choice) } else { wide.of(choice) };
        Some((choice, object, offset))
    };
    let choices: Vec<_> = function.instructions().into_iter().filter(is_choice).filter_map(rewritten).collect();
    for (choice, object, offset) in choices {
        let builder = Builder::before(if choice.is(Opcode::LLVMPHI) { choice.block().after_phis() } else { choice });
        choice.replace_and_erase(
            builder.reinterpret(builder.offset(object, builder.resize(offset, context.int(64), true)), choice.ty()),
        );
    }
}
