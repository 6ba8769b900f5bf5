//! What the source calls the memory that a kernel reaches.

use ferrocl_abi::code::{Remark, RemarkKind};
use ferrocl_llvm::{Opcode, Position, Value};
use rustc_hash::FxHashMap;

use super::{Subject, placed};
use crate::ARENA;
use crate::analysis::address::object_of;
use crate::analysis::effect::{Effect, effect, pointer_of};

/// In bytes for each work-item. Smaller arrays are not worth a remark.
const NOTABLE_ARRAY: u64 = 256;
/// The copies of 16 lanes then take half of the usual first-level cache.
const LARGE_ARRAY: u64 = 1024;

#[derive(Clone, PartialEq, Eq)]
pub enum Object {
    /// Of the item function.
    Parameter(u32),
    /// A variable of the module, by its symbol.
    Variable(String),
    Private,
}

#[derive(Clone)]
pub struct Name {
    pub object: Object,
    pub text: String,
    pub holds_structs: bool,
    /// Whether the driver may give each thread a copy to count in.
    pub is_privatized: bool,
}

#[derive(Clone, Default)]
pub struct Names {
    shared: Vec<Name>,
    /// By the position of each access, which outlasts the move to the arena.
    private: FxHashMap<Position, Name>,
    /// With the place of the declaration, and the size.
    arrays: Vec<(String, Position, u64)>,
}

impl Name {
    pub fn new(object: Object, text: &str) -> Self {
        Self { object, text: text.into(), holds_structs: false, is_privatized: false }
    }
}

impl Names {
    pub fn new(shared: Vec<Name>) -> Self {
        Self { shared, ..Self::default() }
    }

    /// The item function must still have its arrays on the stack.
    pub(crate) fn add_private_arrays(&mut self, item: Value) {
        let mut declarations = FxHashMap::default();
        for at in item.instructions().into_iter().filter(|at| at.line() != 0) {
            let array = match effect(at) {
                Effect::Load | Effect::Store => array_of(pointer_of(at)),
                Effect::Hint => at.arguments().pop().and_then(array_of),
                _ => None,
            };
            let Some(array) = array.filter(|array| !array.name().is_empty()) else { continue };
            // Inlining and splitting add to a name after a dot.
            let name = Name::new(Object::Private, array.name().split('.').next().unwrap_or_default());
            declarations.entry(array).or_insert_with(|| (name.text.clone(), at.position()));
            self.private.insert(at.position(), name);
        }
        let size = |array: Value| item.module().size_of(array.allocated_type());
        self.arrays.extend(declarations.into_iter().map(|(array, (name, position))| (name, position, size(array))));
    }

    pub(super) fn large_arrays(&self) -> impl Iterator<Item = Remark> {
        self.arrays.iter().filter(|&&(_, _, size)| size >= NOTABLE_ARRAY).map(|(name, position, size)| {
            let text = format!("`{name}` takes {size} bytes of memory for each work-item");
            let hint = (*size >= LARGE_ARRAY).then(|| {
                format!("the copies of `{name}` crowd the cache: shrink it, or work through it in shorter pieces")
            });
            placed(Remark { hint, ..Remark::new(RemarkKind::LargePrivateArray, text) }.about(Some(name)), *position)
        })
    }
}

fn array_of(mut pointer: Value) -> Option<Value> {
    while matches!(pointer.opcode(), Some(Opcode::LLVMGetElementPtr | Opcode::LLVMAddrSpaceCast)) {
        pointer = pointer.operand(0);
    }
    pointer.is(Opcode::LLVMAlloca).then_some(pointer)
}

/// Such as " of `x`", or nothing.
pub(super) fn phrase(preposition: &str, name: Option<&Name>) -> String {
    name.map(|name| format!(" {preposition} `{}`", name.text)).unwrap_or_default()
}

impl Subject<'_> {
    pub(super) fn is_private(&self, access: Value) -> bool {
        object_of(pointer_of(access)) == Some(self.body.function.parameter(ARENA))
    }

    pub(super) fn name_of(&self, access: Value) -> Option<&Name> {
        if self.is_private(access) {
            return self.names.private.get(&access.position());
        }
        self.name_of_value(object_of(pointer_of(access))?)
    }

    pub(super) fn name_of_value(&self, value: Value) -> Option<&Name> {
        self.names.shared.iter().find(|name| match &name.object {
            Object::Parameter(index) => self.body.function.parameter(*index) == value,
            Object::Variable(symbol) => value.is_variable() && value.name() == *symbol,
            Object::Private => false,
        })
    }
}
