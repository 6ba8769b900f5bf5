//! Pointers as integer offsets from the object that they point into.
//!
//! Normalization uses this to keep each address traceable to its object, and the interleaving of private arrays to find
//! the element that an access means.

use ferrocl_llvm::{Builder, Opcode, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::address::{gep_terms, object_of};
use crate::analysis::effect::pointer_of;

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
                add_offset(&Builder::before(pointer), self.of(pointer.operand(0)), pointer)
            }
            Some(Opcode::LLVMSelect) => {
                let [then, otherwise] = [1, 2].map(|index| self.of(pointer.operand(index)));
                Builder::before(pointer).select(pointer.operand(0), then, otherwise)
            }
            Some(Opcode::LLVMPHI) => {
                let phi = Builder::before(pointer).phi(self.ty, &[]);
                self.known.insert(pointer, phi);
                for (value, block) in pointer.incoming() {
                    phi.add_incoming(self.of(value), block);
                }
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
        let offset =
            if small.contains(&object) && is_only_followed(choice) { narrow.of(choice) } else { wide.of(choice) };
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

/// Whether a pointer serves only to make addresses. An offset that is followed lies in the object, and so its low 32
/// bits are enough. One that is compared, as at the end of a loop, may lie any distance beyond.
fn is_only_followed(pointer: Value) -> bool {
    use Opcode::*;
    let (mut pending, mut seen) = (vec![pointer], FxHashSet::default());
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            match user.opcode() {
                Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMPHI | LLVMSelect) => {
                    if seen.insert(user) {
                        pending.push(user);
                    }
                }
                Some(LLVMLoad | LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg) => {
                    let uses = user.operands().filter(|&operand| operand == pointer).count();
                    if pointer_of(user) != pointer || uses > 1 {
                        return false;
                    }
                }
                _ => return false,
            }
        }
    }
    true
}

/// `base` plus the bytes by which a `getelementptr` moves.
fn add_offset(builder: &Builder, base: Value, gep: Value) -> Value {
    let (ty, (terms, constant)) = (base.ty(), gep_terms(gep));
    let scaled = |(index, scale)| builder.mul(builder.resize(index, ty, true), ty.constant(scale));
    builder.add(terms.into_iter().map(scaled).fold(base, |a, b| builder.add(a, b)), ty.constant(constant))
}
